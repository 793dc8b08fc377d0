/* Item kernels that share out a crowded leaf's sources; fmm/slices.h says why. */
#ifndef NBC_KERNELS_SLICES_H
#define NBC_KERNELS_SLICES_H

#include "kernels/buffers.h"
#include "kernels/tiles.h"

DEVICE_FUNCTION int64_t slice_length(const nbc_slice_job *job, int64_t sources) {
    const int64_t even = (sources + job->slices - 1) / job->slices;
    return even > NBC_LEAF_SOURCES ? even : (int64_t)NBC_LEAF_SOURCES;
}

/* An item is a leaf and one of its slices. The last slices may be empty. */
DEVICE_FUNCTION void slice_leaf(const nbc_slice_job *job, int64_t item,
                                slice_leaf_buffers buffers) {
    GLOBAL const nbc_cell *leaf = buffers.leaves + item / job->slices;
    GLOBAL nbc_cell *slice = buffers.slices + item;
    const int64_t length = slice_length(job, leaf->sources);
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
    enum { BATCH = 32 }; /* of loads, which a GPU waits for together */
    const int64_t leaf = item / job->numbers;
    const int64_t length = slice_length(job, buffers.leaves[leaf].sources);
    const int64_t filled = (buffers.leaves[leaf].sources + length - 1) / length;
    GLOBAL const real *parts =
        buffers.parts + leaf * job->slices * job->numbers + item % job->numbers;
    wide total = 0;
    for (int64_t first = 0; first < filled; first += BATCH) {
        real batch[BATCH];
        UNROLL
        for (int s = 0; s < BATCH; s++) {
            batch[s] = parts[smaller(first + s, filled - 1) * job->numbers];
        }
        UNROLL
        for (int s = 0; s < BATCH; s++) {
            if (first + s < filled) total += batch[s];
        }
    }
    buffers.totals[item] = (real)total;
}

#endif
