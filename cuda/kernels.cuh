/* The shared kernel text as CUDA kernels of one precision, and their launches. */
#pragma once

#include "kernel_table.cuh"

#include <math.h>

namespace {

#include "dialect.cuh"
#include "kernels/gpu_m2l.h"
#include "kernels/gpu_sum.h"
#include "kernels/items.h"

#include "p2m.cuh"

/* The threads that a multiprocessor must have registers for, or 0 to leave that to the compiler. It
 * gives the loops that test for coincidence more than they need, which costs them occupancy. */
constexpr int resident_threads(int law, int mode, int each) {
    return law <= NBC_SINGULAR && mode == 0 && each == 4 ? (NBC_DOUBLE ? 512 : 640) : 0;
}

template <int law, int mode, int each>
__global__ void __launch_bounds__(resident_threads(law, mode, each))
    sum_kernel(nbc_sum_job job, const real4 *sources, const real4 *points, const nbc_task *tasks,
               const nbc_range *ranges, real *sums) {
    __shared__ real4 tile[2 * NBC_TILE];
    sum_on_gpu(law, mode, each, &job, sources, points, tasks, ranges, sums, tile);
}

typedef void (*sum_function)(nbc_sum_job, const real4 *, const real4 *, const nbc_task *,
                             const nbc_range *, real *);

#define LIST_VARIANT(law, mode)                                                                    \
    {sum_kernel<law, mode, NBC_POINTS_PER_THREAD(law, mode, false)>,                               \
     sum_kernel<law, mode, NBC_POINTS_PER_THREAD(law, mode, true)>},

sum_function sum_for(nbc_variant variant, bool is_narrow) {
    static const sum_function table[][2] = {NBC_EACH_VARIANT(LIST_VARIANT)};
    return table[NBC_VARIANT_INDEX(variant.law, variant.mode)][is_narrow];
}

cudaError_t largest_block(nbc_variant variant, bool is_narrow, int *threads) {
    cudaFuncAttributes attributes = {};
    const cudaError_t result = cudaFuncGetAttributes(&attributes, sum_for(variant, is_narrow));
    *threads = attributes.maxThreadsPerBlock;
    return result;
}

cudaError_t launch_sum(const nbc_sum *sum, cudaStream_t stream) {
    return nbc_cuda_launch(sum_for(sum->variant, sum->shape.is_narrow),
                           sum->job.tasks.count * sum->job.splits, sum->shape.block_size, stream,
                           sum->job, (const real4 *)sum->sources, (const real4 *)sum->points,
                           (const nbc_task *)sum->tasks, (const nbc_range *)sum->ranges,
                           (real *)sum->sums);
}

#define DEFINE_ITEM_KERNEL(name, job_type, grain)                                                  \
    __global__ void name##_kernel(job_type job, int64_t items, name##_buffers buffers) {           \
        const int64_t item = GROUP * THREADS + THREAD;                                             \
        if (item < items) name(&job, item, buffers);                                               \
    }
NBC_EACH_COMMON_KERNEL(DEFINE_ITEM_KERNEL)

__global__ void __launch_bounds__(NBC_M2L_GROUP, 3)
    m2l_kernel(nbc_m2l_job job, int64_t, m2l_buffers buffers) {
    __shared__ m2l_stage stage;
    m2l_on_gpu(&job, buffers, &stage);
}

#define LAUNCH_ITEM_KERNEL(name, job_type, grain)                                                  \
    case NBC_RUN_##name:                                                                           \
        return nbc_cuda_launch_items(name##_kernel, items, stream);

cudaError_t launch_items(const nbc_items *items, cudaStream_t stream) {
    switch (items->kernel) {
        NBC_EACH_COMMON_KERNEL(LAUNCH_ITEM_KERNEL)
    case NBC_RUN_p2m:
        return launch_p2m(items, stream);
    case NBC_RUN_m2l:
        return nbc_cuda_launch_items(m2l_kernel, items, stream);
    default:
        return cudaErrorInvalidValue;
    }
}

} // namespace
