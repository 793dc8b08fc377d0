/* Item kernels that share out a crowded leaf's sources; fmm/slices.h says why. */
#ifndef NBC_KERNELS_SLICES_H
#define NBC_KERNELS_SLICES_H

#include "kernels/buffers.h"
#include "kernels/tiles.h"

/* An item is a leaf and one of its slices. The last slices may be empty. */
DEVICE_FUNCTION void slice_leaf(const nbc_slice_job *job, int64_t item,
                                slice_leaf_buffers buffers) {
    GLOBAL const nbc_cell *leaf = buffers.leaves + item / job->slices;
    GLOBAL nbc_cell *slice = buffers.slices + item;
    const int64_t even = (leaf->sources + job->slices - 1) / job->slices;
    const int64_t length = even > NBC_LEAF_SOURCES ? even : (int64_t)NBC_LEAF_SOURCES;
    const int64_t before = smaller(item % job->slices * length, leaf->sources);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        slice->at[axis] = leaf->at[axis];
    }
    slice->first_source = leaf->first_source + (int32_t)before;
    slice->sources = (int32_t)smaller(length, leaf->sources - before);
    slice->splits_sources = slice->own_octants = 0;
}

/* An item is a leaf and one of its numbers. */
DEVICE_FUNCTION void add_up_slices(const nbc_slice_job *job, int64_t item,
                                   add_up_slices_buffers buffers) {
    const int64_t first = item / job->numbers * job->slices;
    wide total = 0;
    for (int64_t s = first; s < first + job->slices && buffers.slices[s].sources > 0; s++) {
        total += buffers.parts[s * job->numbers + item % job->numbers];
    }
    buffers.totals[item] = (real)total;
}

#endif
