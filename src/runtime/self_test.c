#include "runtime/self_test.h"

#include <math.h>

/* In single and double precision. They are to catch faults, and are far above rounding. */
static const double agreement[2] = {1e-4, 1e-11};

/* Numbers in (0, 1), which make a sound source of any kind. The fourth of a row is a core size: it
 * is narrow, as cores mostly are. For a field point it is the blur, and 0. */
static nbc_status make_up_rows(nbc_context *context, nbc_buffer *buffer, nbc_device *device,
                               bool is_double, int64_t rows, int width, bool cores_differ) {
    const size_t bytes = (size_t)(rows * width) * nbc_real_size(is_double);
    NBC_TRY(nbc_reserve(&context->staging, context->host, bytes));
    uint64_t state = (uint64_t)width;
    for (int64_t at = 0; at < rows * width; at++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        double number = ((double)(state >> 44) + 0.5) * 0x1p-20;
        if (at % width == 3) number = cores_differ ? number * 0x1p-7 : 0x1p-20;
        if (at % width == 3 && width == NBC_POINT) number = 0;
        nbc_put_real(context->staging.handle, is_double, at, number);
    }
    return nbc_upload(buffer, device, context->staging.handle, bytes);
}

static size_t sums_bytes(const nbc_sum *sum) {
    return (size_t)(sum->job.points * sum->job.splits * 2 * NBC_COMPONENTS(sum->variant.mode)) *
           nbc_real_size(sum->variant.is_double);
}

nbc_status nbc_make_up_sum(nbc_context *context, nbc_device *device, nbc_made_up_size size,
                           nbc_sum_buffers *buffers, nbc_sum *sum) {
    const bool is_double = sum->variant.is_double;
    sum->job = (nbc_sum_job){.span = sum->shape.span,
                             .points = size.points,
                             .splits = size.splits,
                             .tasks = {0, nbc_divide_up(size.points, sum->shape.span)},
                             .sources = {0, size.sources},
                             .window = {0, size.sources}};
    NBC_TRY(make_up_rows(context, &buffers->sources, device, is_double, size.sources, NBC_RECORD,
                         size.cores_differ));
    NBC_TRY(
        make_up_rows(context, &buffers->points, device, is_double, size.points, NBC_POINT, false));
    NBC_TRY(nbc_reserve(&buffers->sums, device, sums_bytes(sum)));
    sum->sources = buffers->sources.handle;
    sum->points = buffers->points.handle;
    sum->sums = buffers->sums.handle;
    NBC_TRY(nbc_zero(&buffers->sums, sums_bytes(sum)));
    return nbc_finish(device);
}

static nbc_status small_sum(nbc_context *context, nbc_device *device, nbc_sum *sum,
                            nbc_sum_buffers *buffers) {
    NBC_TRY(nbc_make_up_sum(context, device, (nbc_made_up_size){70, 150, 2, true}, buffers, sum));
    return device->backend->sum(device, sum);
}

static nbc_status check_against_host(nbc_context *context, nbc_sum sum, nbc_sum_buffers *there,
                                     nbc_sum_buffers *here) {
    const bool is_double = sum.variant.is_double;
    nbc_buffer *fetched = &context->staging;
    NBC_TRY(small_sum(context, context->device, &sum, there));
    NBC_TRY(context->host->backend->shape(context->host, sum.variant, false, 0, &sum.shape));
    NBC_TRY(small_sum(context, context->host, &sum, here));
    NBC_TRY(nbc_reserve(fetched, context->host, sums_bytes(&sum)));
    NBC_TRY(nbc_read(&there->sums, 0, fetched->handle, sums_bytes(&sum)));

    double difference = 0;
    double size = 0;
    for (int64_t at = 0; at < (int64_t)(sums_bytes(&sum) / nbc_real_size(is_double)); at++) {
        const double expected = nbc_get_real(here->sums.handle, is_double, at);
        difference = hypot(difference, nbc_get_real(fetched->handle, is_double, at) - expected);
        size = hypot(size, expected);
    }
    if (difference <= agreement[is_double] * size) return NBC_OK;
    return NBC_FAIL(&context->error,
                    "%s got a test sum wrong, by %.1e of its size, so it cannot be trusted: use "
                    "another back end",
                    context->device->info.name, difference / size);
}

static nbc_status test_loop(nbc_context *context, nbc_variant variant, nbc_shape shape) {
    nbc_sum_buffers buffers[2] = {0};
    const nbc_status status = check_against_host(
        context, (nbc_sum){.variant = variant, .shape = shape}, &buffers[0], &buffers[1]);
    NBC_RELEASE_ALL(buffers);
    return status;
}

/* The test is also the first launch, on which some runtimes finish compiling. */
nbc_status nbc_ready_variant(nbc_context *context, nbc_variant variant, bool listed,
                             nbc_shape *shape) {
    nbc_device *device = context->device;
    const int block_size = context->options.block_size;
    nbc_tested_loop *loop =
        &context->known.loops[variant.is_double][variant.law][variant.mode][listed];
    if (loop->is_tested && loop->block_size == block_size) {
        *shape = loop->shape;
        return NBC_OK;
    }
    const double start = nbc_now();
    NBC_TRY(device->backend->shape(device, variant, listed, block_size, shape));
    if (device == context->host) return NBC_OK;
    const nbc_status status = loop->is_tested ? NBC_OK : test_loop(context, variant, *shape);
    *loop = (nbc_tested_loop){status == NBC_OK, block_size, *shape};
    context->setup_seconds += nbc_now() - start;
    return status;
}
