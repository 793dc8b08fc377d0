/* Item kernels that put points in Morton order: keys, a scan, a stable radix sort, and gathers. */
#ifndef NBC_KERNELS_ORDER_H
#define NBC_KERNELS_ORDER_H

#include "kernels/rows.h"

/* Moves bit i to bit 3 i. */
PHYSICS uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 32) & 0x1f00000000ffffUL;
    bits = (bits | bits << 16) & 0x1f0000ff0000ffUL;
    bits = (bits | bits << 8) & 0x100f00f00f00f00fUL;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3UL;
    return (bits | bits << 2) & 0x1249249249249249UL;
}

/* Buffers: packed rows, keys, row numbers. */
PHYSICS void make_key(const nbc_key_job *job, int64_t row, item_buffers buffers) {
    GLOBAL const real *position = (GLOBAL const real *)buffers.at[0] + row * job->stride;
    uint64_t key = 0;
    for (int axis = 0; axis < 3; axis++) {
        const wide cell =
            ((wide)position[axis] - widen(job->grid.corner[axis])) / widen(job->grid.width);
        const wide last = (1 << NBC_KEY_LEVELS) - 1;
        key |= spread_bits((uint64_t)(int32_t)(cell < 0 ? 0 : cell < last ? cell : last)) << axis;
    }
    ((GLOBAL uint64_t *)buffers.at[1])[row] = key;
    ((GLOBAL int32_t *)buffers.at[2])[row] = (int32_t)row;
}

PHYSICS int64_t end_of_chunk(const nbc_chunk_job *job, int64_t chunk) {
    return smaller((chunk + 1) * job->chunk, job->count);
}

/* Buffers: int32 values, a total for each chunk. */
PHYSICS void total_chunk(const nbc_chunk_job *job, int64_t chunk, item_buffers buffers) {
    int32_t total = 0;
    for (int64_t i = chunk * job->chunk; i < end_of_chunk(job, chunk); i++) {
        total += ((GLOBAL const int32_t *)buffers.at[0])[job->first_value + i];
    }
    ((GLOBAL int32_t *)buffers.at[1])[job->first_total + chunk] = total;
}

/* Replaces each value by the sum of those before it, and puts the sum of all after the last.
 * Buffers: the values, each chunk's base. */
PHYSICS void scan_chunk(const nbc_chunk_job *job, int64_t chunk, item_buffers buffers) {
    GLOBAL int32_t *values = (GLOBAL int32_t *)buffers.at[0] + job->first_value;
    int32_t before =
        job->chunks > 1 ? ((GLOBAL const int32_t *)buffers.at[1])[job->first_total + chunk] : 0;
    for (int64_t i = chunk * job->chunk; i < end_of_chunk(job, chunk); i++) {
        const int32_t value = values[i];
        values[i] = before;
        before += value;
    }
    if (chunk == job->chunks - 1) values[job->count] = before;
}

PHYSICS int64_t counter_of(const nbc_chunk_job *job, uint64_t key, int64_t chunk) {
    return (int64_t)(key >> job->shift & (NBC_DIGITS - 1)) * job->chunks + chunk;
}

/* Buffers: counters [digit][chunk], which are zero; keys. */
PHYSICS void count_digits(const nbc_chunk_job *job, int64_t chunk, item_buffers buffers) {
    for (int64_t i = chunk * job->chunk; i < end_of_chunk(job, chunk); i++) {
        ((GLOBAL int32_t *)
             buffers.at[0])[counter_of(job, ((GLOBAL const uint64_t *)buffers.at[1])[i], chunk)]++;
    }
}

/* Buffers: the scanned counters; keys and row numbers; the same, to be written. */
PHYSICS void place_digits(const nbc_chunk_job *job, int64_t chunk, item_buffers buffers) {
    for (int64_t i = chunk * job->chunk; i < end_of_chunk(job, chunk); i++) {
        const uint64_t key = ((GLOBAL const uint64_t *)buffers.at[1])[i];
        const int32_t to = ((GLOBAL int32_t *)buffers.at[0])[counter_of(job, key, chunk)]++;
        ((GLOBAL uint64_t *)buffers.at[3])[to] = key;
        ((GLOBAL int32_t *)buffers.at[4])[to] = ((GLOBAL const int32_t *)buffers.at[2])[i];
    }
}

/* An item is four numbers of a row. Buffers: row numbers, packed rows, sorted rows. */
PHYSICS void permute_quad(const nbc_permute_job *job, int64_t item, item_buffers buffers) {
    const int64_t row =
        ((GLOBAL const int32_t *)buffers.at[0])[job->first + (item >> job->is_record)];
    GLOBAL const real *from = (GLOBAL const real *)buffers.at[1] +
                              4 * ((row << job->is_record) + (item & job->is_record));
    const real quad[4] = {from[0], from[1], from[2], from[3]};
    UNROLL
    for (int c = 0; c < 4; c++) {
        ((GLOBAL real *)buffers.at[2])[4 * item + c] = quad[c];
    }
}

/* Buffers: int64 row numbers, an array, those rows packed and in the array's type. */
PHYSICS void pick_row(const nbc_pick_job *job, int64_t i, item_buffers buffers) {
    const nbc_layout packed = {job->from.is_double, 0, job->columns, 1};
    const int64_t row = ((GLOBAL const int64_t *)buffers.at[0])[i];
    for (int64_t c = 0; c < job->columns; c++) {
        store_element(buffers.at[2], &packed, i, c,
                      load_element(buffers.at[1], &job->from, row, c));
    }
}

#endif
