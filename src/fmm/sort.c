/* Morton order, by the same item kernels on every device. */
#include "fmm/fmm.h"

/* An item walks a chunk: a GPU wants many, and a CPU few. */
static nbc_chunk_job chunks_of(const nbc_solver *solver, int64_t count) {
    const bool is_gpu = solver->device->info.kind == NBC_GPU_DEVICE;
    const int64_t chunk = nbc_max(is_gpu ? 256 : 4096, nbc_divide_up(count, is_gpu ? 16384 : 61));
    return (nbc_chunk_job){.count = count, .chunk = chunk, .chunks = nbc_divide_up(count, chunk)};
}

nbc_status nbc_scan(nbc_solver *solver, const nbc_buffer *values, int64_t count, int64_t *total) {
    nbc_buffer *totals = &solver->fmm->buffer[NBC_CHUNK_TOTALS];
    nbc_chunk_job job = chunks_of(solver, count);
    job.has_base = job.chunks > 1;
    if (job.has_base) {
        const nbc_chunk_job of_totals = {.count = job.chunks, .chunk = job.chunks, .chunks = 1};
        NBC_TRY(nbc_reserve(totals, solver->device, (size_t)(job.chunks + 1) * sizeof(int32_t)));
        NBC_TRY(NBC_LAUNCH(solver, total_chunk, job.chunks, &job, values->handle, totals->handle));
        NBC_TRY(NBC_LAUNCH(solver, scan_chunk, 1, &of_totals, totals->handle));
    }
    NBC_TRY(NBC_LAUNCH(solver, scan_chunk, job.chunks, &job, values->handle, totals->handle));
    if (!total) return NBC_OK;
    int32_t sum = 0;
    NBC_TRY(nbc_read(values, (size_t)count * sizeof sum, &sum, sizeof sum));
    *total = sum;
    return NBC_OK;
}

/* An even number of passes, so the result ends where it began. */
nbc_status nbc_sort(nbc_solver *solver, nbc_sorted_set *set, int64_t count, int64_t width) {
    nbc_buffer *buffers = solver->fmm->buffer;
    nbc_chunk_job job = chunks_of(solver, count);
    const size_t counter_bytes = (size_t)(job.chunks * NBC_DIGITS + 1) * sizeof(int32_t);
    nbc_buffer *keys[2] = {&set->keys, &buffers[NBC_SPARE_KEYS]};
    nbc_buffer *rows[2] = {&set->rows, &buffers[NBC_SPARE_ROWS]};
    for (int side = 0; side < 2; side++) {
        NBC_TRY(nbc_reserve(keys[side], solver->device, (size_t)count * sizeof(uint64_t)));
        NBC_TRY(nbc_reserve(rows[side], solver->device, (size_t)count * sizeof(int32_t)));
    }
    NBC_TRY(nbc_reserve(&buffers[NBC_COUNTERS], solver->device, counter_bytes));
    void *counters = buffers[NBC_COUNTERS].handle;

    const nbc_key_job key_job = {nbc_grid_of(solver->fmm, NBC_KEY_LEVELS), width};
    NBC_TRY(NBC_LAUNCH(solver, make_key, count, &key_job, set->packed.handle, set->keys.handle,
                       set->rows.handle));
    for (int from = 0; job.shift < 64; job.shift += 8, from = 1 - from) {
        NBC_TRY(nbc_zero(&buffers[NBC_COUNTERS], counter_bytes));
        NBC_TRY(NBC_LAUNCH(solver, count_digits, job.chunks, &job, counters, keys[from]->handle));
        NBC_TRY(nbc_scan(solver, &buffers[NBC_COUNTERS], job.chunks * NBC_DIGITS, NULL));
        NBC_TRY(NBC_LAUNCH(solver, place_digits, job.chunks, &job, counters, keys[from]->handle,
                           rows[from]->handle, keys[1 - from]->handle, rows[1 - from]->handle));
    }
    return NBC_OK;
}

nbc_status nbc_permute(nbc_solver *solver, nbc_sorted_set *set, const nbc_buffer *rows,
                       nbc_range part, int64_t width) {
    const nbc_permute_job job = {part.first, width};
    NBC_TRY(
        nbc_reserve(&set->sorted, solver->device,
                    (size_t)(part.count * width) * nbc_real_size(solver->plan.variant.is_double)));
    return NBC_LAUNCH(solver, permute_row, part.count, &job, rows->handle, set->packed.handle,
                      set->sorted.handle);
}
