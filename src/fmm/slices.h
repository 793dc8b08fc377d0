/* A leaf of the last level can hold any number of sources, such as all of a far cluster. A pass
 * that gives each leaf to a few threads would then leave the others idle. So it runs over slices
 * instead, which are copies of the leaves with a part of their sources, and the slices' results are
 * added up. */
#ifndef NBC_FMM_SLICES_H
#define NBC_FMM_SLICES_H

#include "fmm/tree.h"

typedef struct {
    nbc_buffer cells, values;
} nbc_slice_buffers;

/* What a pass over a level's leaves is launched on: the slices, or else the level's own cells. */
typedef struct {
    int64_t count;
    void *cells, *values;
    nbc_slice_job job;
    void *leaves, *totals;
} nbc_sliced_level;

/* To each cell of a level; 1 if it is not sliced. */
int64_t nbc_count_slices(const nbc_attempt *attempt, const nbc_tree *tree, int level);

/* These go before and after a pass that is to leave so many numbers for each cell in `totals`. */
nbc_status nbc_slice_level(const nbc_attempt *attempt, const nbc_tree *tree, int level,
                           int64_t numbers, const nbc_buffer *totals, nbc_slice_buffers *buffers,
                           nbc_sliced_level *sliced);
nbc_status nbc_add_up_slices(const nbc_attempt *attempt, const nbc_sliced_level *sliced);

#endif
