/* Options and data become a plan. What follows from the census alone is the same on every rank, and
 * needs no agreement. */
#include "core/solver.h"

#include <math.h>

static const double mu0 = 4e-7 * M_PI;

static const double widest_unnamed_core = 1e-3;
static const double default_tolerance = 1e-5;
static const double tightest_single_tolerance = 1e-5;

static nbc_status choose_law(nbc_solver *solver, nbc_plan *plan) {
    const nbc_physics *physics = &solver->whole.physics;
    const nbc_set_summary *particles = &solver->whole.sets[NBC_PARTICLES];
    const bool own_cores = particles->column[NBC_CORES].is_given;
    if (own_cores && physics->kernel == NBC_AUTO) {
        return NBC_REFUSE(&solver->error, "the sources have core sizes of their own, so a kernel "
                                          "must be named, such as gaussian-erf");
    }
    /* The error of `offset` falls only as 2 c/rho, so it is no default for a core that matters. */
    if (physics->kernel == NBC_AUTO && particles->count > 0 &&
        physics->core_size > widest_unnamed_core * nbc_diagonal(&solver->whole)) {
        return NBC_REFUSE(&solver->error,
                          "a core size of %g is over %g of the problem's extent, so the result "
                          "depends on the kernel, which must be named: gaussian-erf, winckelmans, "
                          "rosenhead, offset or singular",
                          physics->core_size, widest_unnamed_core);
    }
    const int law = physics->kernel == NBC_AUTO ? NBC_OFFSET : physics->kernel;
    const bool has_core = (own_cores ? nbc_survey_peak(&particles->column[NBC_CORES].survey)
                                     : physics->core_size) > 0;
    if (particles->count > 0 && law == NBC_SINGULAR && has_core)
        nbc_warn(solver, "the singular kernel ignores the core size");
    if (particles->count > 0 && law > NBC_SINGULAR && !has_core) {
        nbc_warn(solver, "the %s kernel has a core size of 0, which makes it singular",
                 nbc_kernel_words[law]);
    }
    plan->variant.law = law;
    plan->core_size = own_cores || law == NBC_SINGULAR ? 0 : physics->core_size;
    return NBC_OK;
}

const char *nbc_obstacle_to_fmm(const nbc_solver *solver) {
    const nbc_census *whole = &solver->whole;
    if (whole->physics.distribute == NBC_RING) return "distribute ring";
    if (whole->physics.reproducible) return "reproducible";
    if (nbc_has_filaments(whole)) return "filaments";
    return whole->systems > 0 ? "systems" : NULL;
}

/* Doubles are never narrowed unasked, as that spoils close pairs. */
static void choose_precision(const nbc_solver *solver, nbc_plan *plan) {
    const int asked = solver->whole.physics.precision;
    const bool is_tight = plan->tolerance > 0 && plan->tolerance < tightest_single_tolerance;
    plan->variant.is_double = asked == NBC_AUTO
                                  ? nbc_has_double_positions(&solver->whole) || is_tight
                                  : asked == NBC_DOUBLE_PRECISION;
}

static nbc_status check_combination(nbc_solver *solver) {
    const nbc_physics *physics = &solver->whole.physics;
    if (physics->method == NBC_FMM && nbc_obstacle_to_fmm(solver)) {
        return NBC_REFUSE(
            &solver->error,
            "method fmm cannot be used with %s; method auto would take the direct sum",
            nbc_obstacle_to_fmm(solver));
    }
    if (solver->whole.systems > 0 && nbc_has_filaments(&solver->whole))
        return NBC_REFUSE(&solver->error,
                          "systems are made of particles alone, so they cannot go with filaments");
    if (physics->reproducible && physics->distribute == NBC_RING) {
        return NBC_REFUSE(&solver->error, "reproducible cannot be used with distribute ring, whose "
                                          "order of summing depends on the ranks");
    }
    return NBC_OK;
}

static nbc_status count_pairs(nbc_solver *solver, nbc_plan *plan) {
    if (!solver->has_sources && solver->comm.size == 1)
        return NBC_REFUSE(&solver->error, "set the sources before evaluating");
    const nbc_set_summary *particles = &solver->sets[NBC_PARTICLES].summary;
    if (solver->cores_have_evolved && particles->count > 0 &&
        !particles->column[NBC_CORES].is_given)
        return NBC_REFUSE(
            &solver->error,
            "stepping had changed the core sizes, and the new sources have none: give them those "
            "of the stepper's state, or set core_size to begin again");
    plan->points = nbc_field(solver)->summary.count;
    if (plan->has_systems) return nbc_check_systems(solver, &plan->pairs);
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        plan->pairs += (double)plan->points * (double)solver->whole.sets[kind].count;
    }
    return NBC_OK;
}

nbc_status nbc_settle_physics(nbc_solver *solver, int outputs) {
    nbc_plan *plan = &solver->plan;
    const nbc_physics *physics = &solver->whole.physics;
    solver->facts.are_known = solver->facts.used_tensor_cores = false;
    solver->facts.warnings = 0;
    NBC_TRY(nbc_take_census(solver, outputs));
    *plan = (nbc_plan){.outputs = outputs,
                       .has_systems = solver->whole.systems > 0,
                       .scale = physics->scale * (physics->magnetic ? mu0 : 1)};
    plan->is_ring = physics->distribute == NBC_RING && solver->comm.size > 1 && !plan->has_systems;
    NBC_TRY(check_combination(solver));
    NBC_TRY(choose_law(solver, plan));
    plan->tolerance = physics->method == NBC_FMM && physics->tolerance == 0 ? default_tolerance
                                                                            : physics->tolerance;
    /* Ranks then sum, or pack sources, for each other. */
    if (plan->tolerance > 0 || plan->is_ring) plan->outputs = solver->whole.outputs;
    choose_precision(solver, plan);
    nbc_choose_frame(plan, &solver->whole);
    return nbc_agree(solver, count_pairs(solver, plan));
}

nbc_variant nbc_variant_for(const nbc_plan *plan, nbc_set_kind kind) {
    if (kind == NBC_PARTICLES) return plan->variant;
    return (nbc_variant){kind == NBC_SEGMENTS ? NBC_SEGMENT : NBC_CIRCLE,
                         plan->variant.mode & ~NBC_CAREFUL, plan->variant.is_double};
}

nbc_status nbc_require_double(nbc_solver *solver) {
    if (solver->device->info.has_double) return NBC_OK;
    return NBC_FAIL(&solver->error,
                    "%s has no double precision: ask for precision single, or another device",
                    solver->device->info.name);
}

nbc_status nbc_ready_direct(nbc_solver *solver) {
    nbc_plan *plan = &solver->plan;
    for (int kind = NBC_SOURCE_KINDS - 1; kind >= 0; kind--) {
        if (solver->whole.sets[kind].count > 0 ||
            (kind == NBC_PARTICLES && !nbc_has_filaments(&solver->whole))) {
            NBC_TRY(nbc_ready_variant(solver, nbc_variant_for(plan, kind), plan->has_systems,
                                      &plan->shape));
        }
    }
    return NBC_OK;
}

static nbc_status ready_device(nbc_solver *solver, nbc_plan *plan) {
    /* The fast multipole method costs roughly as much as this many pairs a point. */
    const double pairs = plan->tolerance > 0 && !nbc_obstacle_to_fmm(solver)
                             ? fmin(plan->pairs, 2e4 * (double)plan->points)
                             : plan->pairs;
    NBC_TRY(nbc_start_device(
        solver, nbc_model_gpu_saving(solver, pairs, plan->variant.mode, plan->variant.is_double)));
    if (plan->variant.is_double) NBC_TRY(nbc_require_double(solver));
    return nbc_ready_direct(solver);
}

nbc_status nbc_make_plan(nbc_solver *solver, int outputs) {
    NBC_TRY(nbc_settle_physics(solver, outputs));
    NBC_TRY(nbc_agree(solver, ready_device(solver, &solver->plan)));
    if (solver->plan.tolerance > 0) NBC_TRY(nbc_choose_method(solver));
    solver->facts.are_known = true;
    return NBC_OK;
}
