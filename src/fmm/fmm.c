#include "fmm/fmm.h"

#include "runtime/pacing.h"
#include "runtime/self_test.h"

#include <math.h>

static nbc_status vacate(void *owner) {
    nbc_fmm *fmm = owner;
    NBC_RELEASE_ALL(fmm->sources.buffers);
    NBC_RELEASE_ALL(fmm->points.buffers);
    NBC_RELEASE_ALL(fmm->tree.buffers);
    NBC_RELEASE_ALL(fmm->lists.buffers);
    NBC_RELEASE_ALL(fmm->moments.now.of_level);
    NBC_RELEASE_ALL(fmm->scratch);
    nbc_release_moments_set_aside(&fmm->moments);
    nbc_forget_moments(&fmm->moments);
    nbc_release_operators(&fmm->operators);
    fmm->sources = fmm->points = (nbc_fmm_side){0};
    fmm->has_tree = fmm->has_lists = false;
    return NBC_OK;
}

static size_t cached_bytes(const void *owner) {
    const nbc_fmm *fmm = owner;
    return NBC_BYTES_IN(fmm->sources.buffers) + NBC_BYTES_IN(fmm->points.buffers) +
           NBC_BYTES_IN(fmm->tree.buffers) + NBC_BYTES_IN(fmm->lists.buffers) +
           NBC_BYTES_IN(fmm->moments.now.of_level) + NBC_BYTES_IN(fmm->scratch) +
           nbc_bytes_set_aside(&fmm->moments) + nbc_operator_bytes(&fmm->operators);
}

void nbc_open_fmm(nbc_fmm *fmm, nbc_context *context) {
    *fmm = (nbc_fmm){.context = context, .tenant = {fmm, vacate, cached_bytes, NULL}};
    nbc_add_tenant(context, &fmm->tenant);
}

void nbc_close_fmm(nbc_fmm *fmm) {
    (void)vacate(fmm);
    nbc_remove_tenant(fmm->context, &fmm->tenant);
}

nbc_status nbc_begin_attempt(nbc_context *context, const nbc_plan *plan, int64_t sources,
                             int64_t points, nbc_attempt *attempt) {
    *attempt = (nbc_attempt){context, plan, sources, points, false};
    return nbc_may_use_tensor_cores(context, plan->variant.is_double, &attempt->on_tensor_cores);
}

nbc_status nbc_ready_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t *leaf) {
    NBC_TRY(nbc_ready_variant(fmm->context, attempt->plan->variant, true, &fmm->shape));
    *leaf = nbc_model_leaf(attempt, fmm->shape.span);
    return NBC_OK;
}

nbc_need nbc_fmm_need(const nbc_fmm *fmm, const nbc_attempt *attempt, int64_t part) {
    nbc_need need = nbc_need_for_points(attempt, (double)part);
    nbc_add_need_for_tree(attempt, &fmm->tree, &fmm->cores,
                          nbc_most_tasks(&fmm->tree, part, fmm->shape.span), &need);
    return need;
}

/* What the attempt leaves of the budget is shared by the other caches, the moments that were set
 * aside and the operators. Each of the first two goes if it takes over half. */
static nbc_status share_budget(nbc_fmm *fmm, nbc_need need) {
    nbc_context *context = fmm->context;
    double left = (double)nbc_memory_budget(context) - need.total;
    if ((double)nbc_other_caches(context, &fmm->tenant) > left / 2)
        NBC_TRY(nbc_evict_other_caches(context, &fmm->tenant));
    left -= (double)nbc_other_caches(context, &fmm->tenant);
    if ((double)nbc_bytes_set_aside(&fmm->moments) > left / 2)
        nbc_release_moments_set_aside(&fmm->moments);
    fmm->operators.budget = left - (double)nbc_bytes_set_aside(&fmm->moments);
    return NBC_OK;
}

static bool is_sorted(const nbc_fmm_side *side) {
    return nbc_same_bytes(&side->sorted, &side->wanted, sizeof side->wanted);
}

static nbc_order_key order_key(const nbc_plan *plan, nbc_grid root, const nbc_set *set) {
    return (nbc_order_key){plan->frame, root, plan->variant.is_double,
                           set->summary.column[NBC_POSITIONS].version};
}

/* Drops the tree unless it would grow just as it is. */
static void choose_tree(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_grid root,
                        const nbc_set *sources, const nbc_set *points) {
    const nbc_order_key keys[2] = {order_key(attempt->plan, root, sources),
                                   order_key(attempt->plan, root, points)};
    nbc_split_job splits[NBC_LEVELS];
    fmm->cores = nbc_model_cores(attempt->plan, &sources->summary, root.width);
    for (int level = 0; level < NBC_LEVELS; level++) {
        splits[level] = nbc_model_split(attempt, &fmm->cores, level, fmm->shape.span);
    }
    fmm->has_tree &= nbc_same_bytes(&keys[0], &fmm->sources.wanted, sizeof *keys) &&
                     nbc_same_bytes(&keys[1], &fmm->points.wanted, sizeof *keys) &&
                     nbc_same_bytes(splits, fmm->tree.splits, sizeof splits);
    fmm->points_are_sources = points == sources;
    fmm->sources.wanted = keys[0];
    fmm->points.wanted = keys[1];
    fmm->tree.root = root;
    memcpy(fmm->tree.splits, splits, sizeof splits);
}

static nbc_status load(const nbc_attempt *attempt, const nbc_set *set, bool as_sources,
                       nbc_fmm_side *side) {
    const nbc_range all = {0, set->summary.count};
    const size_t bytes = nbc_real_bytes(attempt, all.count * (as_sources ? NBC_RECORD : NBC_POINT));
    if (side->buffers.packed.capacity < bytes) side->packed = (nbc_contents){0};
    NBC_TRY(nbc_reserve(&side->buffers.packed, attempt->context->device, bytes));
    return (as_sources ? nbc_pack_sources : nbc_pack_points)(
        attempt->context, attempt->plan, set, all, &side->buffers.packed, &side->packed);
}

nbc_status nbc_load_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, const nbc_set *sources,
                        const nbc_set *points, int64_t leaf, double part) {
    const nbc_grid root = nbc_choose_root(attempt, &sources->summary.column[NBC_POSITIONS].survey,
                                          &points->summary.column[NBC_POSITIONS].survey, leaf);
    const nbc_need need = nbc_need_for_points(attempt, part);
    choose_tree(fmm, attempt, root, sources, points);
    if (!fmm->has_tree &&
        (double)cached_bytes(fmm) + need.total > (double)nbc_memory_budget(fmm->context)) {
        NBC_TRY(vacate(fmm));
        choose_tree(fmm, attempt, root, sources, points);
    }
    NBC_TRY(share_budget(fmm, need));
    NBC_TRY(load(attempt, points, false, &fmm->points));
    return load(attempt, sources, true, &fmm->sources);
}

static nbc_status sort(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_fmm_side *side, int64_t count,
                       int64_t width) {
    if (is_sorted(side)) return NBC_OK;
    side->sorted = (nbc_order_key){0};
    side->permuted = (nbc_contents){0};
    NBC_TRY(nbc_sort(attempt, &fmm->scratch.sorter, fmm->tree.root, &side->buffers, count, width));
    side->sorted = side->wanted;
    return NBC_OK;
}

static bool is_permuted(const nbc_fmm_side *side) {
    return nbc_same_bytes(&side->permuted, &side->packed, sizeof side->packed);
}

nbc_status nbc_grow_fmm(nbc_fmm *fmm, const nbc_attempt *attempt) {
    NBC_TRY(sort(fmm, attempt, &fmm->sources, attempt->sources, NBC_RECORD));
    if (!is_permuted(&fmm->sources)) nbc_forget_moments(&fmm->moments);
    if (fmm->has_tree) return NBC_OK;
    if (!fmm->points_are_sources)
        NBC_TRY(sort(fmm, attempt, &fmm->points, attempt->points, NBC_POINT));
    fmm->has_lists = false;
    nbc_set_moments_aside(&fmm->moments, &fmm->tree, attempt->plan->order);
    NBC_TRY(nbc_grow_tree(attempt, &fmm->scratch.sorter, &fmm->sources.buffers.keys,
                          &nbc_point_order(fmm)->keys, &fmm->tree));
    fmm->has_tree = true;
    return NBC_OK;
}

static nbc_status permute(const nbc_attempt *attempt, nbc_fmm_side *side, const nbc_buffer *rows,
                          nbc_range part, int64_t width) {
    if (is_permuted(side)) return NBC_OK;
    side->permuted = (nbc_contents){0};
    NBC_TRY(nbc_permute(attempt, &side->buffers, rows, part, width));
    side->permuted = side->packed;
    return NBC_OK;
}

static nbc_status ready_part(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_range part) {
    nbc_lists *lists = &fmm->lists;
    if (!fmm->has_lists || !nbc_same_bytes(&part, &lists->part, sizeof part) ||
        lists->span != fmm->shape.span) {
        fmm->has_lists = false;
        fmm->points.permuted = (nbc_contents){0};
        lists->part = part;
        lists->span = fmm->shape.span;
        NBC_TRY(nbc_make_lists(attempt, &fmm->scratch.sorter, &fmm->tree, lists));
        fmm->has_lists = true;
    }
    NBC_TRY(permute(attempt, &fmm->points, &nbc_point_order(fmm)->rows, part, NBC_POINT));
    return permute(attempt, &fmm->sources, &fmm->sources.buffers.rows,
                   (nbc_range){0, attempt->sources}, NBC_RECORD);
}

static nbc_status sum_far_field(nbc_fmm *fmm, const nbc_attempt *attempt, double progress_goal,
                                nbc_usage *usage) {
    const nbc_tree *tree = &fmm->tree;
    nbc_downward pass = {tree,
                         &fmm->lists,
                         &fmm->cores,
                         &fmm->moments,
                         &fmm->operators,
                         &fmm->scratch.locals,
                         &fmm->points.buffers.sorted,
                         &fmm->scratch.sums,
                         .progress_goal = progress_goal};
    int deepest = 0;
    int last_leaves = 0;
    for (int l = NBC_FIRST_FAR_LEVEL; l < tree->levels; l++) {
        if (tree->flags[l].has_translations && pass.first == 0) pass.first = l;
        if (tree->flags[l].has_translations) deepest = l;
        if (fmm->lists.tasks_of[l].count > 0) last_leaves = l;
    }
    if (pass.first == 0 || fmm->lists.tasks == 0) return NBC_OK;
    usage->used_tensor_cores = attempt->on_tensor_cores && last_leaves >= pass.first;
    NBC_TRY(nbc_upload_transfer(attempt, &fmm->operators));
    NBC_TRY(nbc_go_up(attempt, tree, &fmm->cores, &fmm->sources.buffers.sorted,
                      &fmm->operators.transfer, pass.first, deepest, &fmm->moments));
    for (int l = pass.first; l <= last_leaves; l++) {
        NBC_TRY(nbc_go_down(attempt, &pass, l));
    }
    return nbc_finish(fmm->context->device);
}

nbc_status nbc_sum_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_range part, double cost,
                       nbc_sum *sum, nbc_usage *usage) {
    const nbc_variant variant = attempt->plan->variant;
    const nbc_lists *lists = &fmm->lists;
    *usage = (nbc_usage){.block_size = fmm->shape.block_size, .levels = fmm->tree.levels};
    NBC_TRY(share_budget(fmm, nbc_fmm_need(fmm, attempt, part.count)));
    NBC_TRY(ready_part(fmm, attempt, part));
    const double *cost_before = lists->buffers.cost_before.handle;
    const double far_cost = fmax(cost - cost_before[lists->tasks], 0);
    nbc_expect_work(fmm->context, far_cost + cost_before[lists->tasks]);

    const size_t bytes = nbc_real_bytes(attempt, part.count * 2 * NBC_COMPONENTS(variant.mode));
    NBC_TRY(nbc_reserve(&fmm->scratch.sums, fmm->context->device, bytes));
    NBC_TRY(nbc_zero(&fmm->scratch.sums, bytes));
    NBC_TRY(sum_far_field(fmm, attempt, far_cost, usage));

    const nbc_range sources = {0, attempt->sources};
    *sum = (nbc_sum){.variant = variant,
                     .shape = fmm->shape,
                     .job = {.listed = 1,
                             .span = lists->span,
                             .points = part.count,
                             .splits = 1,
                             .tasks = {0, lists->tasks},
                             .sources = sources,
                             .window = sources},
                     .sources = fmm->sources.buffers.sorted.handle,
                     .points = fmm->points.buffers.sorted.handle,
                     .tasks = lists->buffers.tasks.handle,
                     .ranges = lists->buffers.ranges.handle,
                     .sums = fmm->scratch.sums.handle};
    return nbc_run_listed(fmm->context, *sum, cost_before, 1);
}
