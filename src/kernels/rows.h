/* Item kernels over arrays as callers hold them: either type, any strides. */
#ifndef NBC_KERNELS_ROWS_H
#define NBC_KERNELS_ROWS_H

#include "kernels/item_list.h"
#include "kernels/tiles.h"

typedef struct {
    GLOBAL void *at[NBC_ITEM_BUFFERS];
} item_buffers;

PHYSICS int64_t element_at(const nbc_layout *layout, int64_t row, int64_t column) {
    return layout->offset + row * layout->row_stride + column * layout->column_stride;
}

PHYSICS wide load_element(GLOBAL const void *array, const nbc_layout *layout, int64_t row,
                          int64_t column) {
    const int64_t at = element_at(layout, row, column);
    return layout->is_double ? ((GLOBAL const wide *)array)[at] : ((GLOBAL const float *)array)[at];
}

/* Returns whether the value is finite as stored. */
PHYSICS int store_element(GLOBAL void *array, const nbc_layout *layout, int64_t row, int64_t column,
                          wide value) {
    const int64_t at = element_at(layout, row, column);
    if (layout->is_double) {
        ((GLOBAL wide *)array)[at] = value;
        return isfinite(value);
    }
    ((GLOBAL float *)array)[at] = (float)value;
    return isfinite((float)value);
}

/* Buffers: from, to. */
PHYSICS void copy_row(const nbc_copy_job *job, int64_t row, item_buffers buffers) {
    for (int64_t c = 0; c < job->columns; c++) {
        store_element(buffers.at[1], &job->to, row, c,
                      load_element(buffers.at[0], &job->from, row, c));
    }
}

/* An item is a run of rows. Buffers: the array, a survey for each item. */
PHYSICS void survey_rows(const nbc_survey_job *job, int64_t item, item_buffers buffers) {
    GLOBAL nbc_survey *survey = (GLOBAL nbc_survey *)buffers.at[1] + item;
    const int64_t first = item * job->rows_each;
    const int64_t end = smaller(first + job->rows_each, job->rows);
    int64_t unsound = end;
    int64_t negative = end;
    wide finest = INFINITY;
    for (int64_t c = 0; c < 3; c++) {
        wide lowest = INFINITY;
        wide highest = -INFINITY;
        for (int64_t row = first; row < end && c < job->columns; row++) {
            const wide value = load_element(buffers.at[0], &job->layout, row, c);
            const wide size = fabs(value);
            if (!isfinite(value)) unsound = smaller(unsound, row);
            negative = value < 0 && row < negative ? row : negative;
            lowest = value < lowest ? value : lowest;
            highest = value > highest ? value : highest;
            if (size < finest && size > 0) finest = size;
        }
        survey->lowest[c] = as_number(lowest);
        survey->highest[c] = as_number(highest);
    }
    for (int64_t row = first; row < unsound && job->is_direction; row++) {
        int is_zero = 1;
        for (int64_t c = 0; c < 3; c++) {
            is_zero &= load_element(buffers.at[0], &job->layout, row, c) == 0;
        }
        if (is_zero) unsound = row;
    }
    survey->finest = as_number(finest);
    survey->first_unsound = unsound < end ? unsound : -1;
    survey->first_negative = negative < end ? negative : -1;
}

#endif
