/* Morton order: by the back end's own sort where it has one, else by item kernels. */
#include "fmm/fmm.h"

enum { KEY_BITS = 3 * NBC_KEY_LEVELS, MOST_SCAN_LEVELS = 8 };

static nbc_chunk_job chunks_of(int64_t count, int64_t chunk) {
    return (nbc_chunk_job){.count = count, .chunk = chunk, .chunks = nbc_divide_up(count, chunk)};
}

/* The chunks' totals are scanned in the same way, each level after the last in one buffer. */
nbc_status nbc_scan(nbc_solver *solver, const nbc_buffer *values, int64_t count, int64_t *total) {
    nbc_buffer *totals = &solver->fmm->buffer[NBC_CHUNK_TOTALS];
    const int64_t chunk = solver->device->info.kind == NBC_GPU_DEVICE ? 32 : 4096;
    nbc_chunk_job jobs[MOST_SCAN_LEVELS] = {chunks_of(count, chunk)};
    NBC_TRY(nbc_reserve_ample(solver, totals,
                              (size_t)(2 * (jobs[0].chunks + MOST_SCAN_LEVELS)) * sizeof(int32_t)));
    int level = 0;
    for (; jobs[level].chunks > 1; level++) {
        const nbc_chunk_job *job = &jobs[level];
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, total_chunk, job->chunks,
                           job, .values = (level > 0 ? totals : values)->handle,
                           .totals = totals->handle));
        jobs[level + 1] = chunks_of(job->chunks, chunk);
        jobs[level + 1].first_value = job->first_total;
        jobs[level + 1].first_total = job->first_total + job->chunks + 1;
    }
    for (; level >= 0; level--) {
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, scan_chunk,
                           jobs[level].chunks, &jobs[level],
                           .values = (level > 0 ? totals : values)->handle,
                           .totals = totals->handle));
    }
    if (!total) return NBC_OK;
    int32_t sum = 0;
    NBC_TRY(nbc_read(values, (size_t)count * sizeof sum, &sum, sizeof sum));
    *total = sum;
    return NBC_OK;
}

/* An item walks a chunk: a GPU wants many, and a CPU few. */
static nbc_chunk_job sorting_chunks(const nbc_solver *solver, int64_t count) {
    const bool is_gpu = solver->device->info.kind == NBC_GPU_DEVICE;
    return chunks_of(count,
                     nbc_max(is_gpu ? 128 : 4096, nbc_divide_up(count, is_gpu ? 16384 : 61)));
}

size_t nbc_sort_bytes(const nbc_solver *solver, int64_t count) {
    return (size_t)(sorting_chunks(solver, count).chunks * NBC_DIGITS + 1) * sizeof(int32_t);
}

/* The passes are even in number, so the result ends where it began. */
static nbc_status sort_by_items(nbc_solver *solver, const nbc_sorting *sorting) {
    nbc_chunk_job job = sorting_chunks(solver, sorting->count);
    nbc_buffer *counters = &solver->fmm->buffer[NBC_COUNTERS];
    const size_t counter_bytes = nbc_sort_bytes(solver, sorting->count);
    NBC_TRY(nbc_reserve(counters, solver->device, counter_bytes));
    for (int from = 0; job.shift < sorting->bits; job.shift += 8, from = 1 - from) {
        NBC_TRY(nbc_zero(counters, counter_bytes));
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, count_digits, job.chunks,
                           &job, .counters = counters->handle, .keys = sorting->keys[from]));
        NBC_TRY(nbc_scan(solver, counters, job.chunks * NBC_DIGITS, NULL));
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, place_digits, job.chunks,
                           &job, .counters = counters->handle, .keys = sorting->keys[from],
                           .rows = sorting->rows[from], .sorted_keys = sorting->keys[1 - from],
                           .sorted_rows = sorting->rows[1 - from]));
    }
    return NBC_OK;
}

static nbc_status sort_by_backend(nbc_solver *solver, const nbc_sorting *sorting) {
    nbc_device *device = solver->device;
    nbc_buffer *scratch = &solver->fmm->buffer[NBC_COUNTERS];
    size_t bytes = 0;
    NBC_TRY(device->backend->sort(device, sorting, NULL, &bytes));
    NBC_TRY(nbc_reserve(scratch, device, bytes));
    return device->backend->sort(device, sorting, scratch->handle, &bytes);
}

nbc_status nbc_sort(nbc_solver *solver, nbc_sorted_set *set, int64_t count, int64_t width) {
    nbc_buffer *buffers = solver->fmm->buffer;
    nbc_buffer *keys[2] = {&set->keys, &buffers[NBC_SPARE_KEYS]};
    nbc_buffer *rows[2] = {&set->rows, &buffers[NBC_SPARE_ROWS]};
    nbc_sorting sorting = {.count = count, .bits = KEY_BITS};
    for (int side = 0; side < 2; side++) {
        NBC_TRY(nbc_reserve(keys[side], solver->device, (size_t)count * sizeof(uint64_t)));
        NBC_TRY(nbc_reserve(rows[side], solver->device, (size_t)count * sizeof(int32_t)));
        sorting.keys[side] = keys[side]->handle;
        sorting.rows[side] = rows[side]->handle;
    }
    const nbc_key_job key_job = {nbc_grid_of(solver->fmm, NBC_KEY_LEVELS), width};
    NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, make_key, count, &key_job,
                       .packed = set->packed.handle, .keys = set->keys.handle,
                       .rows = set->rows.handle));
    return (solver->device->backend->sort ? sort_by_backend : sort_by_items)(solver, &sorting);
}

nbc_status nbc_permute(nbc_solver *solver, nbc_sorted_set *set, const nbc_buffer *rows,
                       nbc_range part, int64_t width) {
    const nbc_permute_job job = {part.first, width == NBC_RECORD};
    NBC_TRY(
        nbc_reserve(&set->sorted, solver->device,
                    (size_t)(part.count * width) * nbc_real_size(solver->plan.variant.is_double)));
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, permute_quad,
                      part.count * width / 4, &job, .rows = rows->handle,
                      .packed = set->packed.handle, .sorted = set->sorted.handle);
}
