#include "fmm/sort.h"

#include "runtime/launch.h"

static nbc_chunk_job chunks_of(int64_t count, int64_t chunk) {
    return (nbc_chunk_job){.count = count, .chunk = chunk, .chunks = nbc_divide_up(count, chunk)};
}

/* A scan puts its total after the last. */
nbc_status nbc_reserve_counters(const nbc_attempt *attempt, nbc_sorter *sorter, int64_t count) {
    return nbc_reserve_ample(&sorter->counters, attempt->context->device,
                             (size_t)(count + 1) * sizeof(int32_t));
}

nbc_status nbc_scan_counters(const nbc_attempt *attempt, nbc_sorter *sorter, int64_t count,
                             int64_t *total) {
    const nbc_buffer *values = &sorter->counters;
    nbc_buffer *totals = &sorter->chunk_totals;
    const int64_t chunk = nbc_is_on_gpu(attempt) ? 32 : 4096;
    const nbc_chunk_job all = chunks_of(count, chunk);
    NBC_TRY(nbc_reserve_ample(totals, attempt->context->device,
                              (size_t)(2 * all.chunks) * sizeof(int32_t)));
    for (nbc_chunk_job job = all; job.chunks > 1;) {
        NBC_TRY(NBC_FMM_LAUNCH(attempt, total_chunk, job.chunks, &job,
                               .values = (job.first_total > 0 ? totals : values)->handle,
                               .totals = totals->handle));
        const nbc_chunk_job below = job;
        job = chunks_of(below.chunks, chunk);
        job.first_value = below.first_total;
        job.first_total = below.first_total + below.chunks;
    }
    NBC_TRY(NBC_FMM_LAUNCH(attempt, scan_chunk, all.chunks, &all, .values = values->handle,
                           .totals = totals->handle));
    if (!total) return NBC_OK;
    int32_t sum = 0;
    NBC_TRY(nbc_read(values, (size_t)count * sizeof sum, &sum, sizeof sum));
    *total = sum;
    return NBC_OK;
}

/* An item walks a chunk: a GPU wants many, and a CPU few. */
static nbc_chunk_job sorting_chunks(const nbc_attempt *attempt, int64_t count) {
    const bool is_gpu = nbc_is_on_gpu(attempt);
    return chunks_of(count,
                     nbc_max(is_gpu ? 128 : 4096, nbc_divide_up(count, is_gpu ? 16384 : 61)));
}

size_t nbc_sort_bytes(const nbc_attempt *attempt, int64_t count) {
    return (size_t)(sorting_chunks(attempt, count).chunks * NBC_DIGITS + 1) * sizeof(int32_t);
}

/* The passes are even in number, so the result ends where it began. */
static nbc_status sort_by_items(const nbc_attempt *attempt, nbc_sorter *sorter,
                                const nbc_sorting *sorting) {
    nbc_chunk_job job = sorting_chunks(attempt, sorting->count);
    NBC_TRY(nbc_reserve_counters(attempt, sorter, job.chunks * NBC_DIGITS));
    void *counters = sorter->counters.handle;
    for (int from = 0; job.shift < sorting->bits; job.shift += 8, from = 1 - from) {
        NBC_TRY(nbc_zero(&sorter->counters, nbc_sort_bytes(attempt, sorting->count)));
        NBC_TRY(NBC_FMM_LAUNCH(attempt, count_digits, job.chunks, &job, .counters = counters,
                               .keys = sorting->keys[from]));
        NBC_TRY(nbc_scan_counters(attempt, sorter, job.chunks * NBC_DIGITS, NULL));
        NBC_TRY(NBC_FMM_LAUNCH(attempt, place_digits, job.chunks, &job, .counters = counters,
                               .keys = sorting->keys[from], .rows = sorting->rows[from],
                               .sorted_keys = sorting->keys[1 - from],
                               .sorted_rows = sorting->rows[1 - from]));
    }
    return NBC_OK;
}

static nbc_status sort_by_backend(nbc_device *device, nbc_buffer *scratch,
                                  const nbc_sorting *sorting) {
    size_t bytes = 0;
    NBC_TRY(device->backend->sort(device, sorting, NULL, &bytes));
    NBC_TRY(nbc_reserve(scratch, device, bytes));
    return device->backend->sort(device, sorting, scratch->handle, &bytes);
}

nbc_status nbc_make_keys(const nbc_attempt *attempt, nbc_keying keying, const nbc_buffer *packed,
                         int64_t count, int64_t width, int64_t step, nbc_buffer *keys,
                         nbc_buffer *rows) {
    const int64_t items = nbc_divide_up(count, step);
    const nbc_key_job job = {nbc_grid_at(keying.root, NBC_KEY_LEVELS),
                             width,
                             count,
                             step,
                             keying.first_key,
                             keying.last_key,
                             width == NBC_RECORD && nbc_takes_segments(attempt)};
    NBC_TRY(nbc_reserve_rows(attempt, keys, (size_t)items * sizeof(uint64_t)));
    NBC_TRY(nbc_reserve_rows(attempt, rows, (size_t)items * sizeof(int32_t)));
    return NBC_FMM_LAUNCH(attempt, make_key, items, &job, .packed = packed->handle,
                          .keys = keys->handle, .rows = rows->handle);
}

nbc_status nbc_sort(const nbc_attempt *attempt, nbc_sorter *sorter, const nbc_buffer *keys,
                    const nbc_buffer *rows, int64_t count, int bits) {
    nbc_device *device = attempt->context->device;
    if (count == 0) return NBC_OK;
    NBC_TRY(nbc_reserve_rows(attempt, &sorter->spare_keys, (size_t)count * sizeof(uint64_t)));
    NBC_TRY(nbc_reserve_rows(attempt, &sorter->spare_rows, (size_t)count * sizeof(int32_t)));
    const nbc_sorting sorting = {count,
                                 bits,
                                 {keys->handle, sorter->spare_keys.handle},
                                 {rows->handle, sorter->spare_rows.handle}};
    return device->backend->sort ? sort_by_backend(device, &sorter->counters, &sorting)
                                 : sort_by_items(attempt, sorter, &sorting);
}

nbc_status nbc_permute(const nbc_attempt *attempt, const nbc_buffer *rows, const nbc_buffer *from,
                       const nbc_buffer *to, int64_t count, int64_t width) {
    const nbc_permute_job job = {width == NBC_RECORD};
    return NBC_FMM_LAUNCH(attempt, permute_quad, count * width / 4, &job, .rows = rows->handle,
                          .packed = from->handle, .sorted = to->handle);
}
