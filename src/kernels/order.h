/* Item kernels that put points in Morton order: keys, a scan, a stable radix sort, and gathers. */
#ifndef NBC_KERNELS_ORDER_H
#define NBC_KERNELS_ORDER_H

#include "kernels/rows.h"

/* Moves bit i to bit 3 i. */
DEVICE_FUNCTION uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 32) & 0x1f00000000ffffUL;
    bits = (bits | bits << 16) & 0x1f0000ff0000ffUL;
    bits = (bits | bits << 8) & 0x100f00f00f00f00fUL;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3UL;
    return (bits | bits << 2) & 0x1249249249249249UL;
}

/* Moves bit 3 i to bit i. */
DEVICE_FUNCTION uint64_t gather_bits(uint64_t bits) {
    bits &= 0x1249249249249249UL;
    bits = (bits | bits >> 2) & 0x10c30c30c30c30c3UL;
    bits = (bits | bits >> 4) & 0x100f00f00f00f00fUL;
    bits = (bits | bits >> 8) & 0x1f0000ff0000ffUL;
    bits = (bits | bits >> 16) & 0x1f00000000ffffUL;
    return (bits | bits >> 32) & 0x1fffffUL;
}

/* How many of the sorted keys are less than `key`. */
DEVICE_FUNCTION int64_t keys_before(GLOBAL const uint64_t *keys, int64_t count, uint64_t key) {
    int64_t before = 0;
    for (; count > 0; count /= 2) {
        const int64_t stride = count - count / 2;
        before += keys[before + stride - 1] < key ? stride : 0;
    }
    return before;
}

DEVICE_FUNCTION wide side_of(const nbc_grid *grid, int axis) {
    return widen(grid->width) * widen(grid->aspect[axis]);
}

DEVICE_FUNCTION void make_key(const nbc_key_job *job, int64_t item, make_key_buffers buffers) {
    int64_t row = item * job->step;
    if (job->step > 1)
        row += (int64_t)(scrambled((uint64_t)item) % (uint64_t)smaller(job->step, job->rows - row));
    GLOBAL const real *position = buffers.packed + row * job->stride;
    uint64_t key = 0;
    for (int axis = 0; axis < 3; axis++) {
        wide x = position[axis];
        if (job->are_segments) x = (x + position[4 + axis]) / 2;
        const wide cell = (x - widen(job->grid.corner[axis])) / side_of(&job->grid, axis);
        const wide last = widen(job->grid.filled[axis]) * (1 << NBC_KEY_LEVELS) - 1;
        key |= spread_bits((uint64_t)(int32_t)(cell < 0 ? 0 : cell < last ? cell : last)) << axis;
    }
    if (key < (uint64_t)job->first_key) key = (uint64_t)job->first_key;
    if (key > (uint64_t)job->last_key) key = (uint64_t)job->last_key;
    buffers.keys[item] = key;
    buffers.rows[item] = (int32_t)row;
}

DEVICE_FUNCTION int64_t end_of_chunk(const nbc_chunk_job *job, int64_t chunk) {
    return smaller((chunk + 1) * job->chunk, job->count);
}

/* A GPU waits for each batch of loads, and not for each load, if no branch parts them. So a
 * batch that passes the end reads its first value again. */
enum { SCAN_BATCH = 16 };

DEVICE_FUNCTION int32_t total_of(GLOBAL const int32_t *values, int32_t count) {
    int32_t total = 0;
    for (int32_t first = 0; first < count; first += SCAN_BATCH) {
        UNROLL
        for (int i = 0; i < SCAN_BATCH; i++) {
            const int32_t value = values[first + i < count ? first + i : first];
            total += first + i < count ? value : 0;
        }
    }
    return total;
}

DEVICE_FUNCTION void total_chunk(const nbc_chunk_job *job, int64_t chunk,
                                 total_chunk_buffers buffers) {
    const int64_t first = chunk * job->chunk;
    buffers.totals[job->first_total + chunk] = total_of(
        buffers.values + job->first_value + first, (int32_t)(end_of_chunk(job, chunk) - first));
}

/* An exclusive scan: replaces each value by the sum of those before it, and writes the grand total
 * after the last. `totals` has those of the chunks, then those of their chunks, and so on until one
 * chunk holds them all. */
DEVICE_FUNCTION void scan_chunk(const nbc_chunk_job *job, int64_t chunk,
                                scan_chunk_buffers buffers) {
    const int32_t length = (int32_t)job->chunk;
    GLOBAL const int32_t *totals = buffers.totals;
    int32_t before = 0;
    for (int32_t at = (int32_t)chunk, all = (int32_t)job->chunks; at > 0; at /= length) {
        before += total_of(totals + at - at % length, at % length);
        totals += all;
        all = (all + length - 1) / length;
    }
    const int64_t end = end_of_chunk(job, chunk);
    for (int64_t first = chunk * job->chunk; first < end; first += SCAN_BATCH) {
        int32_t values[SCAN_BATCH];
        UNROLL
        for (int i = 0; i < SCAN_BATCH; i++) {
            values[i] = buffers.values[first + i < end ? first + i : first];
        }
        UNROLL
        for (int i = 0; i < SCAN_BATCH; i++) {
            if (first + i < end) buffers.values[first + i] = before;
            before += first + i < end ? values[i] : 0;
        }
    }
    if (chunk == job->chunks - 1) buffers.values[job->count] = before;
}

DEVICE_FUNCTION int64_t counter_of(const nbc_chunk_job *job, uint64_t key, int64_t chunk) {
    return (int64_t)(key >> job->shift & (NBC_DIGITS - 1)) * job->chunks + chunk;
}

DEVICE_FUNCTION void count_digits(const nbc_chunk_job *job, int64_t chunk,
                                  count_digits_buffers buffers) {
    for (int64_t i = chunk * job->chunk; i < end_of_chunk(job, chunk); i++) {
        buffers.counters[counter_of(job, buffers.keys[i], chunk)]++;
    }
}

DEVICE_FUNCTION void place_digits(const nbc_chunk_job *job, int64_t chunk,
                                  place_digits_buffers buffers) {
    for (int64_t i = chunk * job->chunk; i < end_of_chunk(job, chunk); i++) {
        const uint64_t key = buffers.keys[i];
        const int32_t to = buffers.counters[counter_of(job, key, chunk)]++;
        buffers.sorted_keys[to] = key;
        buffers.sorted_rows[to] = buffers.rows[i];
    }
}

/* An item is four numbers of a row. */
DEVICE_FUNCTION void permute_quad(const nbc_permute_job *job, int64_t item,
                                  permute_quad_buffers buffers) {
    const int64_t row = buffers.rows[item >> job->is_record];
    GLOBAL const real *from =
        buffers.packed + 4 * ((row << job->is_record) + (item & job->is_record));
    real quad[4];
    load_quads(quad, from, 4);
    store_quads(buffers.sorted + 4 * item, quad, 4);
}

/* For a field at the sources, whose records then end with the point's blur. */
DEVICE_FUNCTION void point_of_source(const nbc_permute_job *job, int64_t row,
                                     point_of_source_buffers buffers) {
    (void)job;
    GLOBAL const real *record = buffers.sources + row * NBC_RECORD;
    const real point[NBC_POINT] = {record[0], record[1], record[2], record[NBC_RECORD - 1]};
    store_quads(buffers.points + row * NBC_POINT, point, NBC_POINT);
}

DEVICE_FUNCTION void pick_row(const nbc_pick_job *job, int64_t i, pick_row_buffers buffers) {
    const nbc_layout packed = {job->from.is_double, 0, job->columns, 1};
    const int64_t row = buffers.rows[i];
    for (int64_t c = 0; c < job->columns; c++) {
        store_element(buffers.picked, &packed, i, c,
                      load_element(buffers.from, &job->from, row, c));
    }
}

#endif
