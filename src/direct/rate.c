#include "direct/rate.h"

#include "direct/tensor.h"
#include "runtime/self_test.h"

static const double timing_seconds = 0.25;

static nbc_status tile_if_large(nbc_context *context, const nbc_plan *plan, nbc_sum *sum,
                                nbc_buffer *tiles) {
    size_t bytes = 0;
    NBC_TRY(nbc_size_tiles(context, plan, sum->job.sources.count, sum->job.points, &bytes));
    if (bytes == 0) return NBC_OK;
    NBC_TRY(nbc_reserve(tiles, context->device, bytes));
    return nbc_try_tensor_cores(context, sum, tiles, (nbc_grid){.width = 1});
}

/* Grows the sum until one launch is long enough to time, then repeats it. */
static nbc_status time_device(nbc_context *context, const nbc_plan *plan, int64_t targets,
                              nbc_sum_buffers *buffers, double *rate) {
    nbc_device *device = context->device;
    int commonest = NBC_PARTICLES;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        if (plan->global.sets[kind].count > plan->global.sets[commonest].count) commonest = kind;
    }
    nbc_sum plain = {.variant = nbc_variant_for(plan, commonest)};
    NBC_TRY(nbc_ready_variant(context, plain.variant, false, &plain.shape));
    size_t tiles = 0;
    NBC_TRY(nbc_size_tiles(context, plan, plan->global.sets[NBC_PARTICLES].count, targets, &tiles));
    /* Many sources make small tiles, as a long sum has. */
    const int64_t lopsided = tiles > 0 ? 8 : 1;
    const bool cores_differ = nbc_has_filaments(&plan->global) ||
                              plan->global.sets[NBC_PARTICLES].column[NBC_CORES].is_given;
    double seconds = 0;
    double pairs = 0;
    for (int64_t size = 1024; seconds < timing_seconds;) {
        const int64_t points = size / lopsided;
        const int64_t splits =
            nbc_clamp(nbc_divide_up(plain.shape.groups_wanted * plain.shape.span, points), 1,
                      size / NBC_TILE);
        nbc_sum sum = plain;
        NBC_TRY(nbc_make_up_sum(context, device,
                                (nbc_made_up_size){points, size * lopsided, splits, cores_differ},
                                buffers, &sum));
        if (tiles > 0) NBC_TRY(tile_if_large(context, plan, &sum, &buffers->tiles));
        const double start = nbc_now();
        NBC_TRY(device->backend->sum(device, &sum));
        NBC_TRY(nbc_finish(device));
        const double took = nbc_now() - start;
        if (took < timing_seconds / 16) {
            size *= 2;
        } else {
            seconds += took;
            pairs += (double)size * (double)size;
        }
    }
    *rate = pairs / seconds;
    return NBC_OK;
}

nbc_status nbc_time_device(nbc_context *context, const nbc_plan *plan, int64_t targets,
                           double *rate) {
    nbc_sum_buffers buffers = {0};
    const nbc_status status = time_device(context, plan, targets, &buffers, rate);
    NBC_RELEASE_ALL(buffers);
    return status;
}
