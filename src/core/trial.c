/* Made-up sums: to check a device before trusting it, and to time it. */
#include "core/solver.h"

#include <math.h>
#include <string.h>

enum { CHECK_POINTS = 70, CHECK_SOURCES = 150, CHECK_SPLITS = 2 };
enum { SOURCES, POINTS, SUMS, TILES, TRIAL_BUFFERS };

static const double agreement[2] = {1e-4,
                                    1e-11}; /* single, double: to catch faults, not rounding */
static const double timing_seconds = 0.25;

static double get(const void *array, bool is_double, int64_t at) {
    return is_double ? ((const double *)array)[at] : ((const float *)array)[at];
}

/* Numbers in (0, 1), which make a sound source of any kind. Cores are narrow, as they mostly are,
 * and alike unless the real ones differ. */
static nbc_status make_up(nbc_solver *solver, nbc_buffer *buffer, nbc_device *device,
                          bool is_double, int64_t rows, int width) {
    nbc_buffer *staging = &solver->on_host[NBC_STAGING_BUFFER];
    const size_t bytes = (size_t)(rows * width) * nbc_real_size(is_double);
    NBC_TRY(nbc_reserve(staging, solver->host, bytes));
    const double size = width == NBC_POINT ? 0 : 0x1p-20; /* or a point's blur */
    const bool sizes_differ = nbc_has_filaments(&solver->whole) ||
                              solver->whole.sets[NBC_PARTICLES].column[NBC_CORES].is_given;
    uint64_t state = (uint64_t)width;
    for (int64_t at = 0; at < rows * width; at++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double number = ((double)(state >> 44) + 0.5) * 0x1p-20;
        nbc_put_real(staging->handle, is_double, at,
                     at % width != 3 ? number
                     : sizes_differ  ? number * size * 0x1p13
                                     : size);
    }
    return nbc_upload(buffer, device, staging->handle, bytes);
}

static size_t sums_bytes(const nbc_sum *sum) {
    return (size_t)(sum->job.points * sum->job.splits * 2 * NBC_COMPONENTS(sum->variant.mode)) *
           nbc_real_size(sum->variant.is_double);
}

static nbc_status set_up(nbc_solver *solver, nbc_device *device, nbc_sum *sum, int64_t points,
                         int64_t sources, int64_t splits, nbc_buffer *buffers) {
    sum->job = (nbc_sum_job){.span = sum->shape.span,
                             .points = points,
                             .splits = splits,
                             .tasks = {0, nbc_divide_up(points, sum->shape.span)},
                             .sources = {0, sources},
                             .window = {0, sources}};
    NBC_TRY(
        make_up(solver, &buffers[SOURCES], device, sum->variant.is_double, sources, NBC_RECORD));
    NBC_TRY(make_up(solver, &buffers[POINTS], device, sum->variant.is_double, points, NBC_POINT));
    NBC_TRY(nbc_reserve(&buffers[SUMS], device, sums_bytes(sum)));
    sum->sources = buffers[SOURCES].handle;
    sum->points = buffers[POINTS].handle;
    sum->sums = buffers[SUMS].handle;
    NBC_TRY(nbc_zero(&buffers[SUMS], sums_bytes(sum)));
    return nbc_finish(device);
}

static nbc_status small_sum(nbc_solver *solver, nbc_device *device, nbc_sum *sum,
                            nbc_buffer *buffers) {
    NBC_TRY(set_up(solver, device, sum, CHECK_POINTS, CHECK_SOURCES, CHECK_SPLITS, buffers));
    return device->backend->sum(device, sum);
}

static nbc_status check_against_host(nbc_solver *solver, nbc_sum sum, nbc_buffer *there,
                                     nbc_buffer *here) {
    const bool is_double = sum.variant.is_double;
    nbc_buffer *fetched = &solver->on_host[NBC_STAGING_BUFFER];
    NBC_TRY(small_sum(solver, solver->device, &sum, there));
    NBC_TRY(solver->host->backend->shape(solver->host, sum.variant, false, 0, &sum.shape));
    NBC_TRY(small_sum(solver, solver->host, &sum, here));
    NBC_TRY(nbc_reserve(fetched, solver->host, sums_bytes(&sum)));
    NBC_TRY(nbc_read(&there[SUMS], 0, fetched->handle, sums_bytes(&sum)));

    double difference = 0;
    double size = 0;
    for (int64_t at = 0; at < (int64_t)(sums_bytes(&sum) / nbc_real_size(is_double)); at++) {
        const double expected = get(here[SUMS].handle, is_double, at);
        difference = hypot(difference, get(fetched->handle, is_double, at) - expected);
        size = hypot(size, expected);
    }
    if (difference <= agreement[is_double] * size) return NBC_OK;
    return NBC_FAIL(&solver->error,
                    "%s got a test sum wrong, by %.1e of its size, so it cannot be trusted: use "
                    "another back end",
                    solver->device->info.name, difference / size);
}

/* The check is also the first launch, on which some runtimes finish compiling. */
static nbc_status try_variant(nbc_solver *solver, nbc_variant variant, nbc_shape shape) {
    nbc_buffer there[TRIAL_BUFFERS] = {{0}};
    nbc_buffer here[TRIAL_BUFFERS] = {{0}};
    const nbc_status status =
        check_against_host(solver, (nbc_sum){.variant = variant, .shape = shape}, there, here);
    nbc_release_all(there, TRIAL_BUFFERS);
    nbc_release_all(here, TRIAL_BUFFERS);
    return status;
}

nbc_status nbc_ready_variant(nbc_solver *solver, nbc_variant variant, bool listed,
                             nbc_shape *shape) {
    nbc_device *device = solver->device;
    bool *tried = &solver->on_device.tried[variant.is_double][variant.law][variant.mode][listed];
    const double start = nbc_now();
    NBC_TRY(device->backend->shape(device, variant, listed, solver->options.block_size, shape));
    if (*tried || device == solver->host) return NBC_OK;
    NBC_TRY(try_variant(solver, variant, *shape));
    *tried = true;
    solver->facts.setup += nbc_now() - start;
    return NBC_OK;
}

static nbc_status tile_if_large(nbc_solver *solver, nbc_sum *sum, nbc_buffer *tiles) {
    size_t bytes = 0;
    NBC_TRY(nbc_size_tiles(solver, sum->job.sources.count, sum->job.points, &bytes));
    if (bytes == 0) return NBC_OK;
    NBC_TRY(nbc_reserve(tiles, solver->device, bytes));
    return nbc_try_tensor_cores(solver, sum, tiles, (nbc_grid){.width = 1});
}

/* Grows the sum until one launch is long enough to time, then repeats it. */
static nbc_status time_device(nbc_solver *solver, nbc_buffer *buffers, double *rate) {
    nbc_device *device = solver->device;
    int commonest = NBC_PARTICLES;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        if (solver->whole.sets[kind].count > solver->whole.sets[commonest].count) commonest = kind;
    }
    nbc_sum plain = {.variant = nbc_variant_for(&solver->plan, commonest)};
    NBC_TRY(nbc_ready_variant(solver, plain.variant, false, &plain.shape));
    size_t tiles = 0;
    NBC_TRY(nbc_size_tiles(solver, solver->whole.sets[NBC_PARTICLES].count, solver->plan.points,
                           &tiles));
    /* Many sources make small tiles, as a long sum has. */
    const int64_t lopsided = tiles > 0 ? 8 : 1;
    double seconds = 0;
    double pairs = 0;
    for (int64_t size = 1024; seconds < timing_seconds;) {
        const int64_t points = size / lopsided;
        const int64_t splits =
            nbc_clamp(nbc_divide_up(plain.shape.groups_wanted * plain.shape.span, points), 1,
                      size / NBC_TILE);
        nbc_sum sum = plain;
        NBC_TRY(set_up(solver, device, &sum, points, size * lopsided, splits, buffers));
        if (tiles > 0) NBC_TRY(tile_if_large(solver, &sum, &buffers[TILES]));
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

nbc_status nbc_measure_rate(nbc_solver *solver, double *interactions_per_second) {
    NBC_TRY(nbc_enter(solver));
    if (!interactions_per_second)
        return NBC_REFUSE(&solver->error, "the place for the rate is NULL");
    if (!solver->facts.are_known)
        return NBC_REFUSE(&solver->error, "call nbc_prepare before measuring the rate");
    nbc_buffer buffers[TRIAL_BUFFERS] = {{0}};
    const nbc_status status = time_device(solver, buffers, interactions_per_second);
    nbc_release_all(buffers, TRIAL_BUFFERS);
    return status;
}
