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

DEVICE_FUNCTION void copy_row(const nbc_copy_job *job, int64_t row, copy_row_buffers buffers) {
    for (int64_t c = 0; c < job->columns; c++) {
        store_element(buffers.to, &job->to, row, c, load_element(buffers.from, &job->from, row, c));
    }
}

#endif
