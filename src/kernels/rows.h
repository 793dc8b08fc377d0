/* Item kernels over arrays as callers hold them: either type, any strides. */
#ifndef NBC_KERNELS_ROWS_H
#define NBC_KERNELS_ROWS_H

#include "kernels/buffers.h"
#include "kernels/tiles.h"

DEVICE_FUNCTION int64_t element_at(const nbc_layout *layout, int64_t row, int64_t column) {
    return layout->offset + row * layout->row_stride + column * layout->column_stride;
}

DEVICE_FUNCTION wide load_element(GLOBAL const void *array, const nbc_layout *layout, int64_t row,
                                  int64_t column) {
    const int64_t at = element_at(layout, row, column);
    return layout->is_double ? ((GLOBAL const wide *)array)[at] : ((GLOBAL const float *)array)[at];
}

/* Returns whether the value is finite as stored. */
DEVICE_FUNCTION int store_element(GLOBAL void *array, const nbc_layout *layout, int64_t row,
                                  int64_t column, wide value) {
    const int64_t at = element_at(layout, row, column);
    if (layout->is_double) {
        ((GLOBAL wide *)array)[at] = value;
        return isfinite(value);
    }
    ((GLOBAL float *)array)[at] = (float)value;
    return isfinite((float)value);
}

/* Records and packed points are made of quads, which are four reals that start on a multiple of
 * four. A dialect with QUAD, a type that holds one, moves each in one instruction. */
DEVICE_FUNCTION void load_quads(real *to, GLOBAL const real *from, int reals) {
    UNROLL
    for (int at = 0; at < reals; at += 4) {
#ifdef QUAD
        const QUAD quad = *(GLOBAL const QUAD *)(from + at);
        const real values[4] = {quad.x, quad.y, quad.z, quad.w};
#else
        GLOBAL const real *values = from + at;
#endif
        UNROLL
        for (int c = 0; c < 4; c++) {
            to[at + c] = values[c];
        }
    }
}

DEVICE_FUNCTION void store_quads(GLOBAL real *to, const real *from, int reals) {
#ifdef QUAD
    UNROLL
    for (int at = 0; at < reals; at += 4) {
        const QUAD quad = {from[at], from[at + 1], from[at + 2], from[at + 3]};
        *(GLOBAL QUAD *)(to + at) = quad;
    }
#else
    UNROLL
    for (int at = 0; at < reals; at++) {
        to[at] = from[at];
    }
#endif
}

DEVICE_FUNCTION void copy_row(const nbc_copy_job *job, int64_t row, copy_row_buffers buffers) {
    for (int64_t c = 0; c < job->columns; c++) {
        store_element(buffers.to, &job->to, row, c, load_element(buffers.from, &job->from, row, c));
    }
}

#endif
