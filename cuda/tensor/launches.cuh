/* The tensor cores' kernels in one precision, and their launches. */
#pragma once

#include "../kernel_table.cuh"

#include <math.h>

namespace {

#include "../dialect.cuh"
#include "kernels/gpu_sum.h"
#include "kernels/m2l_share.h"
#include "kernels/order.h"
#include "warp.cuh"

#include "tile.cuh"
#if NBC_DOUBLE
#include "doubles.cuh"
#else
#include "halves.cuh"

#include "gradient.cuh"
#endif
#include "sum.cuh"

#if NBC_DOUBLE
#include "m2l_doubles.cuh"
#else
#include "kernels/halves.h"
#include "m2l_halves.cuh"
#endif
#include "prepare.cuh"
#include "trial.cuh"

const int64_t most_sample_splits = 1024;

/* The full key separates clumps down to 2^-16 of the extent. With few field points its longer sort
 * would cost more than it saves. */
int key_bits(const nbc_sum *sum) {
    return sum->job.points < (1 << 16) ? 32 : 3 * CURVE_LEVELS;
}

bool has_gradient(const nbc_sum *sum) {
    return sum->variant.mode & NBC_WITH_GRADIENT;
}

/* The parts of the sum's `tiles` buffer. With no buffer, this only measures its size. */
struct workspace {
    char *start;
    size_t used = 0;
    int64_t count, sample_splits;
    int components;
    tiled_sources tiles;
    nbc_sorting sorting;
    real4 *sample;
    real *weights, *sample_sums;
    double *stands_for;
    compared_point *found;
    void *scratch; /* for the sort: the rest of the buffer */

    template <typename Element>
    Element *take(int64_t elements) {
        const size_t at = used;
        used += ((size_t)elements * sizeof(Element) + 255) / 256 * 256;
        return start ? reinterpret_cast<Element *>(start + at) : nullptr;
    }

    int64_t sample_numbers() const {
        return 2 * sample_splits * components * 2 * SAMPLE;
    }

    explicit workspace(const nbc_sum *sum) : start(static_cast<char *>(sum->tiles)) {
        const int64_t sources = sum->job.sources.count;
        count = (sources + TILE - 1) / TILE;
        sample_splits = count < most_sample_splits ? count : most_sample_splits;
        components = NBC_COMPONENTS(sum->variant.mode);
        tiles = {take<tile_head>(count), take<step_operands>(count * STEPS + 1),
                 take<real4>(count * TILE * 2), nullptr, (sum->variant.mode & NBC_CAREFUL) != 0};
#if !NBC_DOUBLE
        if (has_gradient(sum)) tiles.second = take<second_moments>(count);
#endif
        sorting = {sources,
                   key_bits(sum),
                   {take<uint64_t>(sources), take<uint64_t>(sources)},
                   {take<int32_t>(sources), take<int32_t>(sources)}};
        sample = take<real4>(SAMPLE);
        sample_sums = take<real>(sample_numbers());
        weights = take<real>(sum->job.points + STRATA);
        stands_for = take<double>(SAMPLE);
        found = take<compared_point>(SAMPLE);
        scratch = take<char>(0);
    }
};

template <int mode>
auto kernel_of_law(int law) {
    return law == NBC_OFFSET        ? tensor_kernel<NBC_OFFSET, mode>
           : law == NBC_SINGULAR    ? tensor_kernel<NBC_SINGULAR, mode>
           : law == NBC_ROSENHEAD   ? tensor_kernel<NBC_ROSENHEAD, mode>
           : law == NBC_WINCKELMANS ? tensor_kernel<NBC_WINCKELMANS, mode>
                                    : tensor_kernel<NBC_GAUSSIAN_ERF, mode>;
}

auto tensor_kernel_for(const nbc_sum *sum) {
    const int gradient_mode = NBC_DOUBLE ? 0 : NBC_WITH_GRADIENT;
    return (has_gradient(sum) ? kernel_of_law<gradient_mode> : kernel_of_law<0>)(sum->variant.law);
}

/* The tensor kernels need code for compute capability 8.0 or later. This empty kernel is compiled
 * with them, so it tells which code the card would run, and is much cheaper to load. */
__global__ void probe_kernel() {}

cudaError_t can_run(bool *answer) {
    cudaFuncAttributes attributes = {};
    NBC_CUDA_TRY(cudaFuncGetAttributes(&attributes, probe_kernel));
    *answer = attributes.ptxVersion >= 80;
    return cudaSuccess;
}

cudaError_t size_tiles(const nbc_sum *sum, size_t *bytes) {
    const workspace room(sum);
    NBC_CUDA_TRY(nbc_cuda_sort(&room.sorting, nullptr, bytes, nullptr));
    *bytes += room.used;
    return cudaSuccess;
}

cudaError_t launch_tiled_sum(const nbc_sum *sum, cudaStream_t stream) {
    return nbc_cuda_launch(tensor_kernel_for(sum), sum->job.tasks.count * sum->job.splits,
                           NBC_TENSOR_BLOCK, stream, sum->job, workspace(sum).tiles,
                           (const real4 *)sum->points, (real *)sum->sums);
}

/* Estimates the norms over all points from the sample. One sampled point with a very close source
 * would inflate the size and hide any difference. So the point that adds the most to the size is
 * counted only once. */
void add_up(compared_point found[SAMPLE], int output, nbc_tensor_trial *trial) {
    compared_point *largest = found;
    for (compared_point *point = found; point < found + SAMPLE; point++) {
        if (point->size * sqrt(point->stands_for) > largest->size * sqrt(largest->stands_for))
            largest = point;
    }
    largest->stands_for = fmin(largest->stands_for, 1.0);
    double &difference = trial->difference[output], &size = trial->size[output];
    for (const compared_point *point = found; point < found + SAMPLE; point++) {
        difference = hypot(difference, point->difference * sqrt(point->stands_for));
        size = hypot(size, point->size * sqrt(point->stands_for));
        if (output == 0) trial->near_share += point->near_share;
    }
}

cudaError_t compare(const workspace &room, nbc_tensor_trial *trial, cudaStream_t stream) {
    const nbc_range outputs[] = {{0, 3}, {3, 9}};
    *trial = {};
    for (int output = 0; output < (room.components > 3 ? 2 : 1); output++) {
        compared_point found[SAMPLE];
        NBC_CUDA_TRY(nbc_cuda_launch(compare_kernel, SAMPLE, 4 * WARP, stream, room.sample_sums,
                                     room.sample_splits, room.components, outputs[output],
                                     room.stands_for, room.tiles.heads, room.count, room.found));
        NBC_CUDA_TRY(
            cudaMemcpyAsync(found, room.found, sizeof found, cudaMemcpyDeviceToHost, stream));
        NBC_CUDA_TRY(cudaStreamSynchronize(stream));
        add_up(found, output, trial);
    }
    return cudaSuccess;
}

cudaError_t try_on_sample(const nbc_sum *whole, const workspace &room, nbc_tensor_trial *trial,
                          cudaStream_t stream) {
    const real4 *points = static_cast<const real4 *>(whole->points);
    const int64_t count = whole->job.points;
    NBC_CUDA_TRY(nbc_cuda_launch(weigh_kernel, (count + NBC_TENSOR_BLOCK - 1) / NBC_TENSOR_BLOCK,
                                 NBC_TENSOR_BLOCK, stream, room.tiles.heads, room.count, points,
                                 count, room.weights));
    NBC_CUDA_TRY(nbc_cuda_launch(draw_kernel, STRATA, 4 * WARP, stream, room.weights, points, count,
                                 room.sample, room.stands_for));
    nbc_sum sum = *whole;
    sum.job.points = sum.job.span = SAMPLE;
    sum.job.splits = room.sample_splits;
    sum.job.tasks = {0, 1};
    sum.job.window = sum.job.sources;
    sum.points = room.sample;
    sum.sums = room.sample_sums;
    NBC_CUDA_TRY(
        cudaMemsetAsync(sum.sums, 0, (size_t)room.sample_numbers() * sizeof(real), stream));
    NBC_CUDA_TRY(launch_tiled_sum(&sum, stream));
    sum.shape.is_narrow = true;
    sum.shape.block_size = SAMPLE / NBC_POINTS_PER_THREAD(sum.variant.law, sum.variant.mode, true);
    sum.sums = room.sample_sums + room.sample_numbers() / 2;
    NBC_CUDA_TRY(
        (NBC_DOUBLE ? nbc_cuda_double_kernels : nbc_cuda_single_kernels)().sum(&sum, stream));
    return compare(room, trial, stream);
}

cudaError_t make_tiles(const nbc_sum *sum, size_t bytes, const nbc_grid *box,
                       nbc_tensor_trial *trial, cudaStream_t stream) {
    const workspace room(sum);
    const real4 *records = static_cast<const real4 *>(sum->sources);
    size_t scratch_bytes = bytes - room.used;
    NBC_CUDA_TRY(
        nbc_cuda_launch(key_kernel, room.count, TILE, stream, *box, records, room.sorting));
    NBC_CUDA_TRY(nbc_cuda_sort(&room.sorting, room.scratch, &scratch_bytes, stream));
    NBC_CUDA_TRY(nbc_cuda_launch(tile_kernel, room.count, TILE, stream, sum->variant.law, records,
                                 room.sorting, room.tiles, (const real4 *)sum->points,
                                 sum->job.points));
    return try_on_sample(sum, room, trial, stream);
}

} // namespace
