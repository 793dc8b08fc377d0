#include "fmm/slices.h"

#include "runtime/launch.h"

enum { MOST_SLICES = 4096 }; /* as one thread adds up a number from all of them */

/* Only the device knows how full each cell is. So there are as many slices as if the level held all
 * the sources, which takes no more memory than a level of full leaves. */
int64_t nbc_count_slices(const nbc_attempt *attempt, const nbc_tree *tree, int level) {
    if (!tree->flags[level].has_crowded_leaves) return 1;
    return nbc_clamp(attempt->sources / (tree->count[level] * NBC_LEAF_SOURCES), 1, MOST_SLICES);
}

nbc_status nbc_slice_level(const nbc_attempt *attempt, const nbc_tree *tree, int level,
                           int64_t numbers, const nbc_buffer *totals, nbc_slice_buffers *buffers,
                           nbc_sliced_level *sliced) {
    nbc_device *device = attempt->context->device;
    const nbc_slice_job job = {nbc_count_slices(attempt, tree, level), numbers};
    const int64_t count = tree->count[level] * job.slices;
    void *leaves = nbc_cells(tree, level);
    *sliced = (nbc_sliced_level){count, leaves, totals->handle, job, leaves, totals->handle};
    if (job.slices == 1) return NBC_OK;
    NBC_TRY(nbc_reserve_ample(&buffers->cells, device, (size_t)count * sizeof(nbc_cell)));
    NBC_TRY(nbc_reserve_ample(&buffers->values, device, nbc_real_bytes(attempt, count * numbers)));
    sliced->cells = buffers->cells.handle;
    sliced->values = buffers->values.handle;
    return NBC_FMM_LAUNCH(attempt, slice_leaf, count, &job, .leaves = leaves,
                          .slices = sliced->cells);
}

nbc_status nbc_add_up_slices(const nbc_attempt *attempt, const nbc_sliced_level *sliced) {
    const nbc_slice_job *job = &sliced->job;
    if (job->slices == 1) return NBC_OK;
    return NBC_FMM_LAUNCH(attempt, add_up_slices, sliced->count / job->slices * job->numbers, job,
                          .leaves = sliced->leaves, .parts = sliced->values,
                          .totals = sliced->totals);
}
