/* The tuned loop for the NBC_LAW, NBC_MODE and NBC_NARROW that the host defines. */
#include "dialect.cl"

#include "kernels/gpu_sum.h"

__kernel void sum(nbc_sum_job job, __global const real4 *sources, __global const real4 *points,
                  __global const nbc_task *tasks, __global const nbc_range *ranges,
                  __global real *sums) {
    __local real4 tile[2 * NBC_TILE];
    sum_on_gpu(NBC_LAW, NBC_MODE, NBC_POINTS_PER_THREAD(NBC_LAW, NBC_MODE, NBC_NARROW), &job,
               sources, points, tasks, ranges, sums, tile);
}
