/* One attempt of the fast multipole method, at a given order. */
#include "fmm/fmm.h"

#include <math.h>
#include <string.h>

/* Every field is eight bytes wide, so there is no padding to compare. */
static bool same_recipe(const void *a, const void *b) {
    return memcmp(a, b, sizeof(nbc_tree_recipe)) == 0;
}

/* Collective: all ranks must sort alike, whatever their devices. It goes by the first attempt's
 * order, as only errors on the same cells show what a higher order gains. */
static nbc_status choose_root(nbc_solver *solver, nbc_sum *sum, nbc_grid *root) {
    const int order = nbc_order_for(solver->plan.tolerance, solver->plan.outputs);
    nbc_status status = nbc_ready_variant(solver, sum->variant, true, &sum->shape);
    if (status == NBC_OK)
        status =
            nbc_may_use_tensor_cores(solver, sum->variant.is_double, &solver->fmm->on_tensor_cores);
    const int64_t leaf = status == NBC_OK ? nbc_model_leaf(solver, order, sum->shape.span) : 0;
    NBC_TRY(nbc_agree_and_tell(solver, status, leaf));
    *root = nbc_choose_root(solver, nbc_lowest_vote(solver));
    return NBC_OK;
}

/* Collective: all ranks keep their trees, or none does. */
static nbc_status choose_recipe(nbc_solver *solver, int order, nbc_sum *sum, nbc_cores *cores) {
    nbc_fmm *fmm = solver->fmm;
    nbc_grid root;
    NBC_TRY(choose_root(solver, sum, &root));
    nbc_tree_recipe recipe = {solver->plan.frame,
                              solver->plan.coincidence,
                              root,
                              sum->variant.is_double,
                              sum->shape.span,
                              solver->whole.sets[NBC_PARTICLES].column[NBC_POSITIONS].version,
                              solver->whole.sets[NBC_FIELD].column[NBC_POSITIONS].version,
                              {{0}}};
    nbc_model_cores(solver, order, recipe.root.width, cores);
    for (int level = 0; level < NBC_LEVELS; level++) {
        recipe.splits[level] = nbc_model_split(solver, order, cores, level, recipe.span);
    }
    const bool is_kept = fmm->has_tree && same_recipe(&recipe, &fmm->recipe);
    fmm->has_tree = false;
    fmm->recipe = recipe;
    NBC_TRY(nbc_agree_and_tell(solver, NBC_OK, is_kept));
    fmm->has_tree = nbc_lowest_vote(solver);
    return NBC_OK;
}

static nbc_status load(nbc_solver *solver, const nbc_set *set, nbc_sorted_set *to,
                       bool as_sources) {
    const nbc_range all = {0, set->summary.count};
    NBC_TRY(nbc_reserve(&to->packed, solver->device,
                        (size_t)all.count *
                            (as_sources ? nbc_record_bytes : nbc_point_bytes)(&solver->plan)));
    return (as_sources ? nbc_pack_sources : nbc_pack_points)(solver, set, all, &to->packed, NULL);
}

/* Collective. */
static nbc_status load_inputs(nbc_solver *solver) {
    nbc_fmm *fmm = solver->fmm;
    const nbc_set *sources = nbc_acting_sources(solver, NBC_PARTICLES);
    const nbc_set *points = nbc_field(solver);
    nbc_status status = NBC_OK;
    if (!fmm->has_tree) {
        fmm->points_are_sources = !solver->whole.has_field;
        if (fmm->points_are_sources) {
            points = sources;
        } else if (solver->comm.size > 1) {
            NBC_TRY(nbc_gather_set(solver, points, NBC_FIELD, &fmm->all_points, &points));
        }
        status = load(solver, points, &fmm->points, false);
    }
    return nbc_agree(solver,
                     status == NBC_OK ? load(solver, sources, &fmm->sources, true) : status);
}

static nbc_status sort_and_grow(nbc_solver *solver) {
    nbc_fmm *fmm = solver->fmm;
    NBC_TRY(nbc_sort(solver, &fmm->sources, solver->whole.sets[NBC_PARTICLES].count, NBC_RECORD));
    if (!fmm->points_are_sources)
        NBC_TRY(nbc_sort(solver, &fmm->points, solver->whole.sets[NBC_FIELD].count, NBC_POINT));
    return nbc_grow_tree(solver);
}

static nbc_status sum_part(nbc_solver *solver, int order, const nbc_cores *cores, nbc_sum *sum) {
    nbc_fmm *fmm = solver->fmm;
    nbc_buffer *buffers = fmm->buffer;
    const nbc_range sources = {0, solver->whole.sets[NBC_PARTICLES].count};
    if (!fmm->has_tree) {
        NBC_TRY(
            nbc_permute(solver, &fmm->points, &nbc_point_order(fmm)->rows, fmm->part, NBC_POINT));
        NBC_TRY(nbc_list_near_field(solver));
        if (solver->device != solver->host) NBC_TRY(nbc_list_targets(solver));
        fmm->has_tree = true;
    }
    const double *cost_before = buffers[NBC_NEAR_COSTS].handle;
    fmm->near_pairs = cost_before[fmm->tasks];
    nbc_begin_pace(solver, fmax(fmm->cost / solver->comm.size, fmm->near_pairs));

    const size_t sums_bytes = (size_t)(fmm->part.count * 2 * NBC_COMPONENTS(sum->variant.mode)) *
                              nbc_real_size(sum->variant.is_double);
    NBC_TRY(nbc_permute(solver, &fmm->sources, &fmm->sources.rows, sources, NBC_RECORD));
    NBC_TRY(nbc_reserve(&buffers[NBC_NEAR_SUMS], solver->device, sums_bytes));
    NBC_TRY(nbc_zero(&buffers[NBC_NEAR_SUMS], sums_bytes));
    NBC_TRY(nbc_sum_far_field(solver, order, cores));
    NBC_TRY(nbc_finish(solver->device));

    sum->job = (nbc_sum_job){.listed = 1,
                             .span = fmm->recipe.span,
                             .points = fmm->part.count,
                             .splits = 1,
                             .tasks = {0, fmm->tasks},
                             .sources = sources,
                             .window = sources};
    sum->sources = fmm->sources.sorted.handle;
    sum->points = fmm->points.sorted.handle;
    sum->tasks = buffers[NBC_NEAR_TASKS].handle;
    sum->ranges = buffers[NBC_NEAR_RANGES].handle;
    sum->sums = buffers[NBC_NEAR_SUMS].handle;
    return nbc_run_listed(solver, *sum, cost_before, 1);
}

/* Collective. */
static nbc_status judge_tree(nbc_solver *solver, int order, const nbc_cores *cores,
                             nbc_fmm_outcome *outcome) {
    bool fits = false;
    *outcome = NBC_FMM_IS_SLOWER;
    if (solver->whole.physics.method == NBC_AUTO && solver->fmm->cost >= nbc_all_pairs(solver))
        return NBC_OK;
    NBC_TRY(nbc_check_room(solver, order, cores, &fits));
    *outcome = fits ? NBC_FMM_RAN : NBC_FMM_IS_TOO_LARGE;
    if (fits) nbc_make_way_for_fmm(solver, order, cores);
    return NBC_OK;
}

nbc_status nbc_fmm_sum(nbc_solver *solver, int order, const nbc_view outputs[NBC_OUTPUTS],
                       nbc_fmm_outcome *outcome) {
    nbc_fmm *fmm = solver->fmm;
    nbc_facts *facts = &solver->facts;
    nbc_sum sum = {.variant = solver->plan.variant};
    nbc_cores cores;
    bool fits = false;
    *outcome = NBC_FMM_IS_TOO_LARGE;
    NBC_TRY(nbc_check_room(solver, order, NULL, &fits));
    if (!fits) return NBC_OK;
    NBC_TRY(choose_recipe(solver, order, &sum, &cores));
    nbc_make_way_for_fmm(solver, order, NULL);

    const double start = nbc_now();
    NBC_TRY(load_inputs(solver));
    const nbc_facts before = *facts;
    const double resident = nbc_now();
    if (!fmm->has_tree) NBC_TRY(nbc_divide_points(solver, sort_and_grow(solver)));
    NBC_TRY(judge_tree(solver, order, &cores, outcome));
    const bool runs = *outcome == NBC_FMM_RAN;
    nbc_status status = runs ? sum_part(solver, order, &cores, &sum) : NBC_OK;
    const double on_operators = facts->setup - before.setup;
    facts->device = before.device + nbc_now() - resident - on_operators;
    if (runs) status = nbc_return_results(solver, status, &sum, outputs);
    facts->compute += nbc_now() - start - on_operators;
    facts->levels = fmm->levels;
    solver->plan.shape = sum.shape;
    return status;
}
