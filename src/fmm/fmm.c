#include "fmm/fmm.h"

#include "fmm/terms.h"
#include "fmm/top_grid.h"
#include "runtime/launch.h"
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
    *attempt =
        (nbc_attempt){.context = context, .plan = plan, .sources = sources, .points = points};
    return nbc_may_use_tensor_cores(context, plan->variant.is_double, &attempt->on_tensor_cores);
}

nbc_status nbc_ready_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t *leaf) {
    NBC_TRY(nbc_ready_variant(fmm->context, attempt->plan->variant, true, &fmm->shape));
    *leaf = nbc_model_leaf(attempt, fmm->shape.span);
    return NBC_OK;
}

nbc_need nbc_fmm_need(const nbc_fmm *fmm, const nbc_attempt *attempt) {
    nbc_need need = nbc_need_for_points(attempt);
    nbc_add_need_for_tree(attempt, &fmm->tree, &fmm->cores,
                          nbc_most_tasks(&fmm->tree, attempt->points, fmm->shape.span), &need);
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

/* Sets the root and what follows from it. Returns whether cells split as they did before. */
static bool choose_splits(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t leaf) {
    nbc_split_job splits[NBC_LEVELS];
    if (nbc_is_periodic(attempt->plan)) {
        nbc_choose_top_grid(attempt, leaf, &fmm->tree.root, &fmm->tree.top);
    } else {
        fmm->tree.root = nbc_choose_root(attempt, leaf);
        fmm->tree.top = (nbc_top_grid){.cells = {1, 1, 1}};
    }
    fmm->keying = (nbc_keying){fmm->tree.root, 0, INT64_MAX};
    fmm->cores =
        nbc_cores_for(attempt, nbc_narrowest_side(fmm->tree.root), (int)fmm->tree.top.level);
    fmm->points_are_sources = !attempt->plan->global.has_field;
    for (int level = 0; level < NBC_LEVELS; level++) {
        splits[level] = nbc_model_split(attempt, &fmm->cores, level, fmm->shape.span);
        splits[level].top = fmm->tree.top;
    }
    const bool are_same = nbc_same_bytes(splits, fmm->tree.splits, sizeof splits);
    memcpy(fmm->tree.splits, splits, sizeof splits);
    return are_same;
}

/* Returns whether the side's order stays as it is. */
static bool want_order(const nbc_fmm *fmm, const nbc_plan *plan, const nbc_set *set,
                       nbc_fmm_side *side) {
    const nbc_order_key before = side->wanted;
    side->wanted = (nbc_order_key){plan->frame, fmm->tree.root, plan->variant.is_double,
                                   set->summary.column[NBC_POSITIONS].version};
    return nbc_same_bytes(&before, &side->wanted, sizeof before);
}

/* What is cached goes if there is no room to build anew beside it. */
static nbc_status make_room(nbc_fmm *fmm, const nbc_attempt *attempt) {
    const nbc_need need = nbc_need_for_points(attempt);
    if (!fmm->has_tree &&
        (double)cached_bytes(fmm) + need.total > (double)nbc_memory_budget(fmm->context)) {
        const nbc_order_key wanted[2] = {fmm->sources.wanted, fmm->points.wanted};
        NBC_TRY(vacate(fmm));
        fmm->sources.wanted = wanted[0];
        fmm->points.wanted = wanted[1];
    }
    return share_budget(fmm, need);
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
                        const nbc_set *points, int64_t leaf) {
    fmm->has_tree &= choose_splits(fmm, attempt, leaf);
    fmm->has_tree &= want_order(fmm, attempt->plan, sources, &fmm->sources);
    fmm->has_tree &= want_order(fmm, attempt->plan, points, &fmm->points);
    NBC_TRY(make_room(fmm, attempt));
    if (!fmm->points_are_sources) NBC_TRY(load(attempt, points, false, &fmm->points));
    return load(attempt, sources, true, &fmm->sources);
}

nbc_status nbc_clear_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t leaf) {
    (void)choose_splits(fmm, attempt, leaf);
    fmm->sources = (nbc_fmm_side){.buffers = fmm->sources.buffers};
    fmm->points = (nbc_fmm_side){.buffers = fmm->points.buffers};
    fmm->has_tree = fmm->has_lists = false;
    return make_room(fmm, attempt);
}

/* A side that a caller filled has no version, and so is never up to date. */
static bool is_sorted(const nbc_fmm_side *side) {
    return side->wanted.version != 0 &&
           nbc_same_bytes(&side->sorted, &side->wanted, sizeof side->wanted);
}

static bool is_permuted(const nbc_fmm_side *side, const nbc_contents *from) {
    return from->version != 0 && nbc_same_bytes(&side->permuted, from, sizeof *from);
}

static nbc_status sort(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_fmm_side *side, int64_t count,
                       int64_t width) {
    nbc_sorted_set *set = &side->buffers;
    if (is_sorted(side)) return NBC_OK;
    side->sorted = (nbc_order_key){0};
    side->permuted = (nbc_contents){0};
    NBC_TRY(
        nbc_make_keys(attempt, fmm->keying, &set->packed, count, width, 1, &set->keys, &set->rows));
    NBC_TRY(nbc_sort(attempt, &fmm->scratch.sorter, &set->keys, &set->rows, count, NBC_KEY_BITS));
    side->sorted = side->wanted;
    return NBC_OK;
}

nbc_status nbc_sort_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_growth *growth) {
    *growth = (nbc_growth){attempt, &fmm->scratch.sorter, &fmm->sources.buffers.keys,
                           &nbc_point_order(fmm)->keys, &fmm->tree};
    NBC_TRY(sort(fmm, attempt, &fmm->sources, attempt->sources, NBC_RECORD));
    if (!is_permuted(&fmm->sources, &fmm->sources.packed)) nbc_forget_moments(&fmm->moments);
    return fmm->points_are_sources ? NBC_OK
                                   : sort(fmm, attempt, &fmm->points, attempt->points, NBC_POINT);
}

nbc_status nbc_grow_fmm(nbc_fmm *fmm, const nbc_growth *growth) {
    if (fmm->has_tree) return NBC_OK;
    fmm->has_lists = false;
    nbc_set_moments_aside(&fmm->moments, &fmm->tree, growth->attempt->plan->order);
    NBC_TRY(nbc_plant_tree(growth));
    for (int l = 0; l < fmm->tree.levels; l++) {
        NBC_TRY(nbc_link_level(growth, l));
        NBC_TRY(nbc_split_level(growth, l, NULL));
    }
    NBC_TRY(nbc_finish_tree(growth));
    fmm->has_tree = true;
    return NBC_OK;
}

nbc_status nbc_ready_sources(nbc_fmm *fmm, const nbc_attempt *attempt) {
    nbc_fmm_side *side = &fmm->sources;
    nbc_sorted_set *set = &side->buffers;
    NBC_TRY(share_budget(fmm, nbc_fmm_need(fmm, attempt)));
    if (is_permuted(side, &side->packed)) return NBC_OK;
    side->permuted = (nbc_contents){0};
    NBC_TRY(nbc_reserve_rows(
        attempt, &set->sorted,
        nbc_real_bytes(attempt, (attempt->sources + attempt->ghosts) * NBC_RECORD)));
    NBC_TRY(
        nbc_permute(attempt, &set->rows, &set->packed, &set->sorted, attempt->sources, NBC_RECORD));
    side->permuted = side->packed;
    return NBC_OK;
}

nbc_status nbc_make_moments(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_levels far) {
    if (far.first > far.last) return NBC_OK;
    NBC_TRY(nbc_upload_transfer(attempt, &fmm->operators));
    if (nbc_takes_segments(attempt)) NBC_TRY(nbc_upload_rule(attempt, &fmm->operators));
    return nbc_go_up(attempt, &fmm->tree, &fmm->cores, &fmm->sources.buffers.sorted,
                     &fmm->operators, far, &fmm->scratch.slices, &fmm->scratch.locals.slots,
                     &fmm->moments);
}

static nbc_status permute_points(nbc_fmm *fmm, const nbc_attempt *attempt) {
    nbc_fmm_side *side = &fmm->points;
    nbc_sorted_set *set = &side->buffers;
    const nbc_contents *from = &(fmm->points_are_sources ? &fmm->sources : side)->packed;
    const nbc_permute_job job = {0};
    if (is_permuted(side, from)) return NBC_OK;
    side->permuted = (nbc_contents){0};
    NBC_TRY(nbc_reserve_rows(attempt, &set->sorted,
                             nbc_real_bytes(attempt, attempt->points * NBC_POINT)));
    NBC_TRY(fmm->points_are_sources
                ? NBC_FMM_LAUNCH(attempt, point_of_source, attempt->points, &job,
                                 .sources = fmm->sources.buffers.sorted.handle,
                                 .points = set->sorted.handle)
                : nbc_permute(attempt, &set->rows, &set->packed, &set->sorted, attempt->points,
                              NBC_POINT));
    side->permuted = *from;
    return NBC_OK;
}

nbc_status nbc_ready_points(nbc_fmm *fmm, const nbc_attempt *attempt) {
    nbc_lists *lists = &fmm->lists;
    if (!fmm->has_lists || lists->span != fmm->shape.span) {
        fmm->has_lists = false;
        fmm->points.permuted = (nbc_contents){0};
        lists->span = fmm->shape.span;
        NBC_TRY(nbc_make_lists(attempt, &fmm->scratch.sorter, &fmm->tree, lists));
        fmm->has_lists = true;
    }
    return permute_points(fmm, attempt);
}

static nbc_status sum_far_field(nbc_fmm *fmm, const nbc_attempt *attempt, double progress_goal,
                                nbc_usage *usage) {
    const nbc_tree *tree = &fmm->tree;
    const nbc_downward pass = {tree,
                               &fmm->lists,
                               &fmm->cores,
                               &fmm->moments,
                               &fmm->operators,
                               &fmm->scratch.locals,
                               &fmm->points.buffers.sorted,
                               &fmm->scratch.sums,
                               nbc_far_levels(tree).first,
                               progress_goal};
    int last_leaves = 0;
    for (int l = 0; l < tree->levels; l++) {
        if (fmm->lists.tasks_of[l].count > 0) last_leaves = l;
    }
    usage->used_tensor_cores =
        attempt->on_tensor_cores && last_leaves >= pass.first && last_leaves > tree->top.level;
    for (int l = pass.first; l <= last_leaves; l++) {
        NBC_TRY(nbc_go_down(attempt, &pass, l));
    }
    return nbc_finish(fmm->context->device);
}

/* The lowest moment of a cell is the sum of its strengths. */
static nbc_status find_net_strength(nbc_fmm *fmm, const nbc_attempt *attempt, double net[3]) {
    const nbc_plan *plan = attempt->plan;
    const int level = (int)fmm->tree.top.level;
    const int64_t channels = fmm->cores.channels[level];
    const int64_t expansions = fmm->tree.count[level] * channels;
    const int64_t numbers = (int64_t)terms_up_to(plan->order) * 3;
    const size_t cell_bytes = (size_t)fmm->tree.count[level] * sizeof(nbc_cell);
    const size_t moment_bytes = nbc_real_bytes(attempt, expansions * numbers);
    nbc_buffer *staging = &fmm->context->staging;
    NBC_TRY(nbc_reserve(staging, fmm->context->host, cell_bytes + moment_bytes));
    const nbc_cell *cells = staging->handle;
    void *moments = (char *)staging->handle + cell_bytes;
    NBC_TRY(nbc_read(&fmm->tree.buffers.cells[level], 0, staging->handle, cell_bytes));
    NBC_TRY(nbc_read(&fmm->moments.now.of_level[level], 0, moments, moment_bytes));
    for (int64_t at = 0; at < expansions; at++) {
        for (int axis = 0; axis < 3 && cells[at / channels].all_sources > 0; axis++) {
            net[axis] += nbc_get_real(moments, plan->variant.is_double, at * numbers + axis) /
                         plan->strength_scale;
        }
    }
    return NBC_OK;
}

/* A reference has a few points, each with most of the sources in its near field. */
static int64_t splits_for(const nbc_fmm *fmm, const nbc_attempt *attempt) {
    enum { MOST_SPLITS = 64 };
    if (!attempt->plan->is_reference || nbc_is_on_host(attempt)) return 1;
    return nbc_clamp(fmm->shape.groups_wanted / nbc_max(fmm->lists.tasks, 1), 1, MOST_SPLITS);
}

nbc_status nbc_sum_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_sum *sum, nbc_usage *usage) {
    const nbc_variant variant = attempt->plan->variant;
    const nbc_lists *lists = &fmm->lists;
    *usage = (nbc_usage){.block_size = fmm->shape.block_size, .levels = fmm->tree.levels};
    const double far_cost = fmax(fmm->tree.cost - lists->pairs, 0);
    nbc_expect_work(fmm->context, far_cost + lists->pairs);

    if (nbc_count_periods(&attempt->plan->physics) == 3)
        NBC_TRY(find_net_strength(fmm, attempt, usage->net_strength));

    const int64_t splits = splits_for(fmm, attempt);
    const size_t bytes =
        nbc_real_bytes(attempt, splits * attempt->points * 2 * NBC_COMPONENTS(variant.mode));
    NBC_TRY(nbc_reserve_rows(attempt, &fmm->scratch.sums, bytes));
    NBC_TRY(nbc_zero(&fmm->scratch.sums, bytes));
    NBC_TRY(sum_far_field(fmm, attempt, far_cost, usage));

    const nbc_range sources = {0, attempt->sources + attempt->ghosts};
    *sum = (nbc_sum){.variant = variant,
                     .shape = fmm->shape,
                     .job = {.listed = 1,
                             .span = lists->span,
                             .points = attempt->points,
                             .splits = splits,
                             .tasks = {0, lists->tasks},
                             .sources = sources,
                             .window = sources,
                             .rounding = nbc_field_rounding(attempt->plan, variant.is_double)},
                     .sources = fmm->sources.buffers.sorted.handle,
                     .points = fmm->points.buffers.sorted.handle,
                     .tasks = lists->buffers.tasks.handle,
                     .ranges = lists->buffers.ranges.handle,
                     .sums = fmm->scratch.sums.handle};
    for (int axis = 0; axis < 3; axis++) {
        sum->job.period[axis] =
            attempt->plan->frame.period[axis] * attempt->plan->frame.length_scale;
    }
    sum->job.slack = nbc_wire_slack(attempt->plan) * attempt->plan->frame.length_scale;
    return nbc_run_listed(fmm->context, *sum, lists->buffers.cost_before.handle, NBC_BUNDLE, 1);
}
