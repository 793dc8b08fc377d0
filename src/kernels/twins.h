/* Item kernels that carry moments over to a new tree of the same sources. A cell's twin is the cell
 * of the old tree that has the same sources, split in the same way all the way down. Its moments
 * are then what p2m and m2m would make, to the last bit. A cell without a twin has -1. */
#ifndef NBC_KERNELS_TWINS_H
#define NBC_KERNELS_TWINS_H

#include "kernels/buffers.h"

/* An item is a cell, after its parent. This finds the old cell in the same place. */
DEVICE_FUNCTION void find_twin(const nbc_twin_job *job, int64_t index, find_twin_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    int32_t twin = job->level == 0 ? 0 : buffers.parent_twins[cell->parent];
    if (job->level > 0 && twin >= 0) {
        GLOBAL const nbc_cell *parent = buffers.old_parents + twin;
        const int octant = (cell->at[0] & 1) + 2 * (cell->at[1] & 1) + 4 * (cell->at[2] & 1);
        twin =
            cell->sources > 0 && parent->source_octants >> octant & 1 ? parent->child[octant] : -1;
    }
    buffers.twins[index] = twin;
}

/* An item is a cell, after its children. This drops a twin that was split differently. */
DEVICE_FUNCTION void confirm_twin(const nbc_twin_job *job, int64_t index,
                                  confirm_twin_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    const int32_t twin = buffers.twins[index];
    int is_same = job->is_usable && twin >= 0 &&
                  buffers.old_cells[twin].source_octants == cell->source_octants;
    for (int octant = 0; octant < 8 && is_same; octant++) {
        if (cell->source_octants >> octant & 1)
            is_same = buffers.child_twins[cell->child[octant]] >= 0;
    }
    if (!is_same) buffers.twins[index] = -1;
}

/* An item is a cell and a number of its moments. */
DEVICE_FUNCTION void copy_from_twin(const nbc_twin_job *job, int64_t item,
                                    copy_from_twin_buffers buffers) {
    const int64_t twin = buffers.twins[item / job->numbers];
    if (twin >= 0)
        buffers.moments[item] = buffers.old_moments[twin * job->numbers + item % job->numbers];
}

#endif
