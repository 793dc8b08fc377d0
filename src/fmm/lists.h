/* What a tree asks to be done for its points: the near field, as tasks for the
 * tuned sum, and the cells that need a local expansion. */
#ifndef NBC_FMM_LISTS_H
#define NBC_FMM_LISTS_H

#include "fmm/tree.h"

typedef struct {
    int64_t span, tasks;
    double pairs; /* in all tasks */
    nbc_range tasks_of[NBC_LEVELS];
    int64_t target_count[NBC_LEVELS];
    struct {
        nbc_buffer tasks, ranges, task_cells, task_pairs;
        nbc_buffer targets[NBC_LEVELS]; /* the CPU's m2l needs none */
        nbc_buffer tally, host_tally;
        nbc_buffer cost_before; /* on the host, as nbc_run_listed takes it */
    } buffers;
} nbc_lists;

int64_t nbc_most_tasks(const nbc_tree *tree, int64_t points, int64_t span);

/* For the lists' span. */
nbc_status nbc_make_lists(const nbc_attempt *attempt, nbc_sorter *sorter, const nbc_tree *tree,
                          nbc_lists *lists);

#endif
