#include "fmm/lists.h"

#include "runtime/launch.h"

int64_t nbc_most_tasks(const nbc_tree *tree, int64_t points, int64_t span) {
    int64_t tasks = points / span;
    for (int l = 0; l < tree->levels; l++) {
        tasks += tree->count[l];
    }
    return tasks;
}

typedef struct {
    const nbc_attempt *attempt;
    const nbc_tree *tree;
    nbc_lists *lists;
    nbc_list_job tasks[NBC_LEVELS];     /* with no cells, if the level has none */
    nbc_target_job targets[NBC_LEVELS]; /* with no parents, likewise */
    int64_t task_counts, counts, bundles;
} listing;

/* Gives each level its places among the counts. */
static void lay_out(listing *s) {
    const nbc_tree *tree = s->tree;
    for (int l = 0; l < tree->levels; l++) {
        if (!tree->flags[l].has_point_leaves) continue;
        nbc_list_job *job = &s->tasks[l];
        *job = (nbc_list_job){.level = l,
                              .cells = tree->count[l],
                              .lanes = nbc_lanes_for(s->attempt, tree->count[l]),
                              .span = s->lists->span,
                              .first_count = s->counts};
        for (int axis = 0; axis < 3; axis++) {
            if (tree->top.is_periodic[axis])
                job->around[axis] = tree->top.cells[axis] << (l - tree->top.level);
        }
        s->counts += job->cells;
    }
    s->task_counts = s->counts;
    for (int l = 1; l < tree->levels && !nbc_is_on_host(s->attempt); l++) {
        if (!tree->flags[l].has_translations) continue;
        s->targets[l] = (nbc_target_job){l, s->counts, tree->count[l - 1]};
        s->counts += 8 * tree->count[l - 1];
    }
}

static size_t tally_bytes(const listing *s) {
    return (size_t)(NBC_TALLY_OF_PAIRS + s->bundles) * sizeof(int64_t);
}

static nbc_status reserve(listing *s) {
    const nbc_context *context = s->attempt->context;
    nbc_device *device = context->device;
    nbc_lists *lists = s->lists;
    const size_t most = (size_t)nbc_most_tasks(s->tree, s->attempt->points, lists->span);
    s->bundles = nbc_divide_up((int64_t)most, NBC_BUNDLE);
    NBC_TRY(nbc_reserve_ample(&lists->buffers.tasks, device, most * sizeof(nbc_task)));
    NBC_TRY(nbc_reserve_ample(&lists->buffers.ranges, device,
                              most * NBC_NEIGHBOURS * sizeof(nbc_range)));
    NBC_TRY(nbc_reserve_ample(&lists->buffers.task_cells, device, most * sizeof(int32_t)));
    NBC_TRY(nbc_reserve_ample(&lists->buffers.task_pairs, device, most * sizeof(float)));
    for (int l = 0; l < s->tree->levels; l++) {
        if (s->targets[l].parents > 0)
            NBC_TRY(nbc_reserve_ample(&lists->buffers.targets[l], device,
                                      (size_t)s->tree->count[l] * sizeof(int32_t)));
    }
    NBC_TRY(nbc_reserve_ample(&lists->buffers.tally, device, tally_bytes(s)));
    NBC_TRY(nbc_reserve_ample(&lists->buffers.host_tally, context->host, tally_bytes(s)));
    return nbc_reserve_ample(&lists->buffers.cost_before, context->host,
                             (size_t)(s->bundles + 1) * sizeof(double));
}

static nbc_status count_level(const listing *s, int l, void *counts) {
    void *cells = nbc_cells(s->tree, l);
    NBC_TRY(NBC_FMM_LAUNCH(s->attempt, count_tasks, s->tasks[l].cells, &s->tasks[l], .cells = cells,
                           .counts = counts));
    return NBC_FMM_LAUNCH(s->attempt, count_target, 8 * s->targets[l].parents, &s->targets[l],
                          .cells = cells, .counts = counts, .parents = nbc_cells(s->tree, l - 1));
}

static nbc_status list_level(const listing *s, int l, void *offsets) {
    const nbc_lists *lists = s->lists;
    const nbc_list_job *job = &s->tasks[l];
    NBC_TRY(NBC_FMM_LAUNCH(
        s->attempt, make_tasks, job->lanes * job->cells, job, .cells = nbc_cells(s->tree, l),
        .offsets = offsets, .tasks = lists->buffers.tasks.handle,
        .ranges = lists->buffers.ranges.handle, .task_cells = lists->buffers.task_cells.handle,
        .task_pairs = lists->buffers.task_pairs.handle, .tally = lists->buffers.tally.handle));
    return NBC_FMM_LAUNCH(s->attempt, list_target, 8 * s->targets[l].parents, &s->targets[l],
                          .offsets = offsets, .parents = nbc_cells(s->tree, l - 1),
                          .targets = lists->buffers.targets[l].handle,
                          .tally = lists->buffers.tally.handle);
}

static nbc_status list(const listing *s, nbc_sorter *sorter) {
    const nbc_bundle_job job = {s->task_counts};
    NBC_TRY(nbc_reserve_counters(s->attempt, sorter, s->counts));
    for (int l = 0; l < s->tree->levels; l++) {
        NBC_TRY(count_level(s, l, sorter->counters.handle));
    }
    NBC_TRY(nbc_scan_counters(s->attempt, sorter, s->counts, NULL));
    for (int l = 0; l < s->tree->levels; l++) {
        NBC_TRY(list_level(s, l, sorter->counters.handle));
    }
    return NBC_FMM_LAUNCH(
        s->attempt, total_bundle, s->bundles, &job, .offsets = sorter->counters.handle,
        .task_pairs = s->lists->buffers.task_pairs.handle, .tally = s->lists->buffers.tally.handle);
}

static nbc_status read_tally(const listing *s) {
    nbc_lists *lists = s->lists;
    int64_t *tally = lists->buffers.host_tally.handle;
    double *cost_before = lists->buffers.cost_before.handle;
    NBC_TRY(nbc_read(&lists->buffers.tally, 0, tally, tally_bytes(s)));
    lists->tasks = 0;
    for (int l = 0; l < NBC_LEVELS; l++) {
        lists->tasks_of[l] = (nbc_range){lists->tasks, tally[NBC_TALLY_OF_TASKS + l]};
        lists->tasks += lists->tasks_of[l].count;
        lists->target_count[l] = tally[NBC_TALLY_OF_TARGETS + l];
    }
    double pairs = cost_before[0] = 0;
    for (int64_t bundle = 0; bundle * NBC_BUNDLE < lists->tasks; bundle++) {
        pairs += (double)tally[NBC_TALLY_OF_PAIRS + bundle];
        cost_before[bundle + 1] = pairs;
    }
    lists->pairs = pairs;
    return NBC_OK;
}

nbc_status nbc_make_lists(const nbc_attempt *attempt, nbc_sorter *sorter, const nbc_tree *tree,
                          nbc_lists *lists) {
    listing s = {.attempt = attempt, .tree = tree, .lists = lists};
    lay_out(&s);
    NBC_TRY(reserve(&s));
    NBC_TRY(nbc_zero(&lists->buffers.tally, tally_bytes(&s)));
    if (s.counts > 0) NBC_TRY(list(&s, sorter));
    return read_tally(&s);
}
