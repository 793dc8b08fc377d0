#include "fmm/upward.h"

#include "fmm/m2l.h"
#include "fmm/terms.h"
#include "runtime/launch.h"

/* Levels below the deepest translation only pass moments up, and need no more channels than it. */
static nbc_upward_job job_for(const nbc_attempt *attempt, const nbc_tree *tree,
                              const nbc_cores *cores, int l, int deepest) {
    const nbc_plan *plan = attempt->plan;
    return (nbc_upward_job){.grid = nbc_grid_at(tree->root, l),
                            .order = plan->order,
                            .coefficients = terms_up_to(plan->order),
                            .channels = nbc_channels_of(cores, (int)nbc_min(l, deepest)),
                            .child_channels = nbc_channels_of(cores, (int)nbc_min(l + 1, deepest)),
                            .has_child_channels = l >= deepest && cores->channels[deepest] > 1,
                            .slices = nbc_count_slices(attempt, tree, l)};
}

int64_t nbc_moment_numbers(const nbc_plan *plan, const nbc_cores *cores, int level) {
    return (int64_t)cores->channels[level] * terms_up_to(plan->order) * 3;
}

static bool has_order(const nbc_moment_levels *levels, int order) {
    for (int l = 0; l < NBC_LEVELS; l++) {
        if (levels->made_with[l].order == order) return true;
    }
    return false;
}

static void forget(nbc_moment_levels *levels) {
    memset(levels->made_with, 0, sizeof levels->made_with);
}

void nbc_forget_moments(nbc_moments *moments) {
    forget(&moments->now);
    forget(&moments->before);
}

void nbc_set_moments_aside(nbc_moments *moments, nbc_tree *tree, int order) {
    if (has_order(&moments->now, order)) {
        const nbc_moment_levels spare = moments->before;
        moments->before = moments->now;
        moments->now = spare;
        for (int l = 0; l < NBC_LEVELS; l++) {
            const nbc_buffer cells = moments->cells_before[l];
            moments->cells_before[l] = tree->buffers.cells[l];
            tree->buffers.cells[l] = cells;
        }
    }
    forget(&moments->now);
}

size_t nbc_bytes_set_aside(const nbc_moments *moments) {
    return NBC_BYTES_IN(moments->before.of_level) + NBC_BYTES_IN(moments->cells_before) +
           NBC_BYTES_IN(moments->twins);
}

void nbc_release_moments_set_aside(nbc_moments *moments) {
    NBC_RELEASE_ALL(moments->before.of_level);
    NBC_RELEASE_ALL(moments->cells_before);
    NBC_RELEASE_ALL(moments->twins);
    forget(&moments->before);
}

static nbc_status find_twins(const nbc_attempt *attempt, const nbc_tree *tree,
                             nbc_moments *moments) {
    for (int l = 0; l < tree->levels; l++) {
        const nbc_twin_job job = {.level = l};
        const int above = l > 0 ? l - 1 : 0;
        NBC_TRY(nbc_reserve_ample(&moments->twins[l], attempt->context->device,
                                  (size_t)tree->count[l] * sizeof(int32_t)));
        NBC_TRY(NBC_FMM_LAUNCH(attempt, find_twin, tree->count[l], &job,
                               .cells = nbc_cells(tree, l), .twins = moments->twins[l].handle,
                               .parent_twins = moments->twins[above].handle,
                               .old_parents = moments->cells_before[above].handle));
    }
    return NBC_OK;
}

static nbc_status take_over(const nbc_attempt *attempt, const nbc_tree *tree, int l,
                            const nbc_upward_job *made, nbc_moments *moments) {
    const nbc_twin_job job = {.level = l,
                              .is_usable =
                                  nbc_same_bytes(made, &moments->before.made_with[l], sizeof *made),
                              .numbers = made->channels.count * made->coefficients * 3};
    void *twins = moments->twins[l].handle;
    NBC_TRY(
        NBC_FMM_LAUNCH(attempt, confirm_twin, tree->count[l], &job, .cells = nbc_cells(tree, l),
                       .twins = twins, .old_cells = moments->cells_before[l].handle,
                       .child_twins = l + 1 < tree->levels ? moments->twins[l + 1].handle : NULL));
    return NBC_FMM_LAUNCH(attempt, copy_from_twin, tree->count[l] * job.numbers, &job,
                          .twins = twins, .moments = moments->now.of_level[l].handle,
                          .old_moments = moments->before.of_level[l].handle);
}

static nbc_status start_leaves(const nbc_attempt *attempt, const nbc_sliced_level *leaves,
                               nbc_upward_job job, const nbc_buffer *sources,
                               const nbc_operators *operators, const nbc_buffer *twins) {
    const int64_t pairs = NBC_POWER_PAIRS(job.order);
    const int64_t items = leaves->count * job.channels.count * pairs;
    job.has_twins &= job.slices == 1; /* twins are listed for cells, and not for slices */
    if (nbc_takes_segments(attempt))
        return NBC_FMM_LAUNCH(attempt, p2m_of_segments, items, &job, .cells = leaves->cells,
                              .moments = leaves->values, .sources = sources->handle,
                              .twins = twins->handle, .rule = operators->rule.handle);
    return NBC_FMM_LAUNCH(attempt, p2m, items, &job, .cells = leaves->cells,
                          .moments = leaves->values, .sources = sources->handle,
                          .twins = twins->handle);
}

/* In runs of cells whose partial results stay in the caches. */
static nbc_status merge_children(const nbc_attempt *attempt, const nbc_tree *tree, int l,
                                 nbc_upward_job job, const nbc_operators *operators,
                                 nbc_buffer *scratch, nbc_moments *moments) {
    enum { GPU_CACHE_BYTES = 24 << 20 };
    const size_t cell_bytes =
        nbc_real_bytes(attempt, job.child_channels.count * NBC_MERGED * job.coefficients * 3);
    const int64_t run = nbc_clamp(
        nbc_min(nbc_slot_bytes(attempt), GPU_CACHE_BYTES) / (int64_t)cell_bytes, 1, tree->count[l]);
    NBC_TRY(nbc_reserve(scratch, attempt->context->device, (size_t)run * cell_bytes));
    for (; job.first_cell < tree->count[l]; job.first_cell += run) {
        const int64_t terms = nbc_min(run, tree->count[l] - job.first_cell) * job.coefficients;
        for (job.axis = 2; job.axis >= 0; job.axis--) {
            NBC_TRY(NBC_FMM_LAUNCH(
                attempt, m2m, terms * (job.axis == 0 ? job.channels : job.child_channels).count,
                &job, .cells = nbc_cells(tree, l), .moments = moments->now.of_level[l].handle,
                .child_moments = moments->now.of_level[l + 1].handle, .merged = scratch->handle,
                .transfer = operators->transfer.handle, .twins = moments->twins[l].handle));
        }
    }
    return NBC_OK;
}

nbc_status nbc_go_up(const nbc_attempt *attempt, const nbc_tree *tree, const nbc_cores *cores,
                     const nbc_buffer *sources, const nbc_operators *operators, nbc_levels far,
                     nbc_slice_buffers *slices, nbc_buffer *scratch, nbc_moments *moments) {
    const int order = attempt->plan->order;
    const bool has_twins = has_order(&moments->before, order);
    nbc_moment_levels *now = &moments->now;
    if (has_twins) NBC_TRY(find_twins(attempt, tree, moments));
    bool is_up_to_date = !has_twins;
    for (int l = tree->levels - 1; l >= far.first; l--) {
        const nbc_upward_job made = job_for(attempt, tree, cores, l, far.last);
        is_up_to_date &= nbc_same_bytes(&made, &now->made_with[l], sizeof made);
        if (is_up_to_date) continue;
        memset(now->made_with, 0, (size_t)(l + 1) * sizeof made);

        const int64_t expansions = tree->count[l] * made.channels.count;
        NBC_TRY(nbc_reserve_ample(&now->of_level[l], attempt->context->device,
                                  nbc_real_bytes(attempt, expansions * made.coefficients * 3)));
        if (has_twins) NBC_TRY(take_over(attempt, tree, l, &made, moments));
        nbc_upward_job job = made;
        job.has_twins = has_twins;
        nbc_sliced_level leaves;
        NBC_TRY(nbc_slice_level(attempt, tree, l, job.channels.count * job.coefficients * 3,
                                &now->of_level[l], slices, &leaves));
        NBC_TRY(start_leaves(attempt, &leaves, job, sources, operators, &moments->twins[l]));
        NBC_TRY(nbc_add_up_slices(attempt, &leaves));
        if (l + 1 < tree->levels)
            NBC_TRY(merge_children(attempt, tree, l, job, operators, scratch, moments));
        now->made_with[l] = made;
    }
    forget(&moments->before);
    return NBC_OK;
}
