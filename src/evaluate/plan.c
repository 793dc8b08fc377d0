/* What follows from the global summary alone is the same on every rank, and needs no agreement. */
#include "evaluate/plan.h"

#include "evaluate/periods.h"
#include "parallel/summary.h"
#include "runtime/collective.h"
#include "runtime/devices.h"

#include <math.h>

static const double mu0 = 4e-7 * M_PI;

static const double widest_unnamed_core = 1e-3;
static const double default_tolerance = 1e-5;
static const double default_periodic_tolerances[2] = {1e-5, 1e-10}; /* single, double */
static const double tightest_single_tolerance = 1e-5;

/* In open space a tree's rounding stays within half of this on the tests' shapes. */
static const double tightest_single_tree_tolerance = 3e-6;

/* With a tolerance, a job is sized for ranks that hold only their shares. So where few field points
 * make the direct sum the faster, more sources than this go round a ring. */
enum { MOST_REPLICATED = 1 << 20 };

static nbc_status choose_law(nbc_context *context, nbc_plan *plan) {
    const nbc_physics *physics = &plan->physics;
    const nbc_set_summary *particles = &plan->global.sets[NBC_PARTICLES];
    const bool own_cores = particles->column[NBC_CORES].is_given;
    if (own_cores && physics->kernel == NBC_AUTO) {
        return NBC_REFUSE(&context->error, "the sources have core sizes of their own, so a kernel "
                                           "must be named, such as gaussian-erf");
    }
    /* The error of `offset` falls only as 2 c/rho, so it is no default for a core that matters. */
    if (physics->kernel == NBC_AUTO && particles->count > 0 &&
        physics->core_size > widest_unnamed_core * nbc_diagonal(&plan->global)) {
        return NBC_REFUSE(&context->error,
                          "a core size of %g is over %g of the problem's extent, so the result "
                          "depends on the kernel, which must be named: gaussian-erf, winckelmans, "
                          "rosenhead, offset or singular",
                          physics->core_size, widest_unnamed_core);
    }
    const int law = physics->kernel == NBC_AUTO ? NBC_OFFSET : physics->kernel;
    plan->variant.law = law;
    plan->core_size = own_cores || law == NBC_SINGULAR ? 0 : physics->core_size;
    return NBC_OK;
}

/* What the fast multipole method cannot be used with here, or NULL. */
static const char *obstacle_to_fmm(const nbc_plan *plan) {
    if (plan->physics.distribute == NBC_RING) return "distribute ring";
    if (plan->physics.reproducible) return "reproducible";
    return plan->global.systems > 0 ? "systems" : NULL;
}

/* A direct sum never narrows doubles unasked, as that spoils close pairs. */
static bool starts_in_double(const nbc_plan *plan) {
    const bool is_tight = plan->tolerance > 0 && plan->tolerance < tightest_single_tolerance;
    return plan->physics.precision == NBC_AUTO ? nbc_has_double_positions(&plan->global) || is_tight
                                               : plan->physics.precision == NBC_DOUBLE_PRECISION;
}

static nbc_status check_combination(nbc_context *context, const nbc_plan *plan) {
    const nbc_physics *physics = &plan->physics;
    if (nbc_is_periodic(plan) && obstacle_to_fmm(plan))
        return NBC_REFUSE(&context->error, "periods cannot be used with %s", obstacle_to_fmm(plan));
    if (physics->method == NBC_FMM && obstacle_to_fmm(plan)) {
        return NBC_REFUSE(
            &context->error,
            "method fmm cannot be used with %s; method auto would take the direct sum",
            obstacle_to_fmm(plan));
    }
    if (plan->global.systems > 0 && nbc_has_filaments(&plan->global))
        return NBC_REFUSE(&context->error,
                          "systems are made of particles alone, so they cannot go with filaments");
    if (plan->global.systems > 0 && physics->wall.exists)
        return NBC_REFUSE(&context->error, "systems cannot go with a wall: sum each on its own");
    if (physics->reproducible && physics->distribute == NBC_RING) {
        return NBC_REFUSE(&context->error,
                          "reproducible cannot be used with distribute ring, whose "
                          "order of summing depends on the ranks");
    }
    return NBC_OK;
}

static nbc_status check_systems(nbc_context *context, const nbc_sources *sources,
                                const nbc_set *targets) {
    const nbc_set *particles = sources->of[NBC_PARTICLES];
    if (sources->systems->count > 0 && targets != particles)
        return NBC_REFUSE(&context->error, "systems are evaluated at their own particles, so they "
                                           "cannot have separate field points");
    return nbc_check_system_sizes(context, sources->systems, particles->summary.count);
}

nbc_status nbc_plan_physics(nbc_context *context, const nbc_physics *physics,
                            const nbc_sources *sources, const nbc_set *targets, int outputs,
                            nbc_plan *plan) {
    *plan = (nbc_plan){.physics = *physics,
                       .outputs = outputs,
                       .scale = physics->scale * (physics->magnetic ? mu0 : 1)};
    NBC_TRY(nbc_summarize(context, sources, targets, outputs, plan));
    plan->has_systems = plan->global.systems > 0;
    plan->is_ring = physics->distribute == NBC_RING && context->comm.size > 1 && !plan->has_systems;
    NBC_TRY(check_combination(context, plan));
    NBC_TRY(choose_law(context, plan));
    plan->tolerance = physics->tolerance;
    if (plan->tolerance == 0 && nbc_needs_tree(plan))
        plan->tolerance = nbc_is_periodic(plan)
                              ? default_periodic_tolerances[starts_in_double(plan)]
                              : default_tolerance;
    plan->stops_at_top = nbc_is_periodic(plan) && physics->method == NBC_DIRECT;
    /* Ranks then sum, or pack sources, for each other. */
    if (plan->tolerance > 0 || plan->is_ring) plan->outputs = plan->global.outputs;
    *plan = nbc_plan_in_precision(plan, starts_in_double(plan));
    return plan->has_systems ? nbc_agree(context, check_systems(context, sources, targets))
                             : NBC_OK;
}

static nbc_status ready_device(nbc_context *context, double pairs, double points, nbc_plan *plan) {
    /* The fast multipole method costs roughly as much as this many pairs a point. */
    if (plan->tolerance > 0 && !obstacle_to_fmm(plan) && !nbc_has_filaments(&plan->global))
        pairs = fmin(pairs, 2e4 * points);
    NBC_TRY(nbc_start_device(context, nbc_model_gpu_saving(context, pairs, plan->variant)));
    plan->all_have_double = context->device->info.has_double;
    if (plan->variant.is_double && !plan->all_have_double) {
        return NBC_FAIL(&context->error,
                        "%s has no double precision: ask for precision single, or another device",
                        context->device->info.name);
    }
    nbc_shape shape = {0};
    NBC_TRY(nbc_ready_direct(context, plan, &shape));
    plan->block_size = shape.block_size;
    return NBC_OK;
}

/* The fast multipole method's check finds the pairs that narrowing spoils. So it starts in single
 * precision where the closest pair of a random cloud would keep its distance to the tolerance. */
static bool fmm_may_narrow(const nbc_plan *plan) {
    const double extent = nbc_diagonal(&plan->global) / sqrt(3);
    const double closest = fmax(nbc_narrowest_core(plan), extent / cbrt(nbc_all_pairs(plan)));
    const double tightest =
        nbc_is_periodic(plan) ? tightest_single_tolerance : tightest_single_tree_tolerance;
    return plan->physics.precision == NBC_AUTO && plan->all_have_double &&
           plan->tolerance >= tightest &&
           (!nbc_has_double_positions(&plan->global) ||
            0x1p-24 * extent <= plan->tolerance * closest);
}

/* Collective: fills in `has_tree` for a kind of source, unless that tree does not fit. */
static nbc_status weigh_tree(nbc_context *context, const nbc_set *sources, const nbc_set *targets,
                             nbc_plan *plan, bool *fits) {
    const nbc_plan tree = nbc_plan_for_tree(plan, sources->kind);
    bool *repays = &plan->has_tree[sources->kind];
    nbc_attempt attempt;
    if (nbc_all_pairs(&tree) == 0) return NBC_OK;
    NBC_TRY(nbc_fmm_may_fit(context, &tree, sources, targets, &attempt, fits));
    *repays = nbc_needs_tree(plan) || nbc_model_cost(&attempt) < nbc_all_pairs(&tree);
    return nbc_on_all_ranks(context, NBC_OK, repays);
}

/* Collective. */
static nbc_status choose_method(nbc_context *context, const nbc_sources *sources,
                                const nbc_set *targets, nbc_plan *plan) {
    if (nbc_is_periodic(plan)) {
        NBC_TRY(nbc_check_periods(context, plan));
    } else if (plan->tolerance == 0 || plan->physics.method == NBC_DIRECT ||
               obstacle_to_fmm(plan)) {
        return NBC_OK;
    }
    const nbc_plan direct = *plan;
    bool fits = true;
    if (fmm_may_narrow(plan) && !plan->stops_at_top) *plan = nbc_plan_in_precision(plan, false);
    plan->order = nbc_order_for(plan->tolerance, plan->outputs);
    for (int kind = 0; kind < NBC_TREE_KINDS && fits; kind++) {
        NBC_TRY(weigh_tree(context, sources->of[kind], targets, plan, &fits));
    }
    if (!fits) {
        nbc_give_up_fmm(context, plan);
        return nbc_allow_for_want_of_memory(context, plan);
    }
    if (plan->has_tree[NBC_PARTICLES]) return NBC_OK;
    if (plan->has_tree[NBC_SEGMENTS]) {
        *plan = nbc_plan_in_precision(plan, direct.variant.is_double);
        return NBC_OK;
    }
    *plan = direct;
    if (plan->global.sets[NBC_PARTICLES].count + plan->global.sets[NBC_SEGMENTS].count >
        MOST_REPLICATED)
        nbc_give_up_fmm(context, plan);
    return NBC_OK;
}

nbc_status nbc_make_plan(nbc_context *context, const nbc_physics *physics,
                         const nbc_sources *sources, const nbc_set *targets, int outputs,
                         nbc_plan *plan) {
    NBC_TRY(nbc_plan_physics(context, physics, sources, targets, outputs, plan));
    const nbc_status status = ready_device(context, nbc_count_pairs(plan, sources, targets),
                                           (double)targets->summary.count, plan);
    NBC_TRY(nbc_on_all_ranks(context, status, &plan->all_have_double));
    return choose_method(context, sources, targets, plan);
}
