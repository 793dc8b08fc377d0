/* The item kernel that finds the range of an array, and its first bad rows. */
#ifndef NBC_KERNELS_SURVEY_H
#define NBC_KERNELS_SURVEY_H

#include "kernels/rows.h"

enum { SURVEY_LANES = 12 }; /* whole rows, of one column or of three */

/* The values from `row` on, with the last row repeated past `end`. Packed ones load as vectors. */
PHYSICS void load_lanes(const nbc_survey_job *job, GLOBAL const void *array, int64_t row,
                        int64_t end, wide *values) {
    const int64_t at = element_at(&job->layout, row, 0);
    const int columns = (int)job->columns;
    if (job->layout.row_stride != columns || job->layout.column_stride != 1 ||
        (end - row) * columns < SURVEY_LANES) {
        UNROLL
        for (int lane = 0; lane < SURVEY_LANES; lane++) {
            const int down = columns == 1 ? lane : lane / 3;
            values[lane] = load_element(array, &job->layout, smaller(row + down, end - 1),
                                        columns == 1 ? 0 : lane % 3);
        }
    } else if (job->layout.is_double) {
        EACH_LANE
        for (int lane = 0; lane < SURVEY_LANES; lane++) {
            values[lane] = ((GLOBAL const wide *)array)[at + lane];
        }
    } else {
        EACH_LANE
        for (int lane = 0; lane < SURVEY_LANES; lane++) {
            values[lane] = ((GLOBAL const float *)array)[at + lane];
        }
    }
}

PHYSICS wide lower(wide a, wide b) {
    return a < b ? a : b;
}

PHYSICS wide higher(wide a, wide b) {
    return a > b ? a : b;
}

/* Returns whether every value is finite. */
PHYSICS int find_range(const nbc_survey_job *job, GLOBAL const void *array, int64_t first,
                       int64_t end, GLOBAL nbc_survey *survey) {
    wide lowest[SURVEY_LANES];
    wide highest[SURVEY_LANES];
    wide finest[SURVEY_LANES];
    wide zero[SURVEY_LANES]; /* NaN after a value that is not finite */
    EACH_LANE
    for (int lane = 0; lane < SURVEY_LANES; lane++) {
        lowest[lane] = finest[lane] = INFINITY;
        highest[lane] = -INFINITY;
        zero[lane] = 0;
    }
    const int64_t step = SURVEY_LANES / job->columns;
    for (int64_t row = first; row < end; row += step) {
        wide values[SURVEY_LANES];
        load_lanes(job, array, row, end, values);
        EACH_LANE
        for (int lane = 0; lane < SURVEY_LANES; lane++) {
            const wide value = values[lane];
            lowest[lane] = lower(value, lowest[lane]);
            highest[lane] = higher(value, highest[lane]);
            finest[lane] = lower(value == 0 ? (wide)INFINITY : fabs(value), finest[lane]);
            zero[lane] += value - value; /* NOLINT(misc-redundant-expression) */
        }
    }
    UNROLL
    for (int lane = SURVEY_LANES - 1; lane > 0; lane--) {
        finest[0] = lower(finest[lane], finest[0]);
        zero[0] += zero[lane];
        if (lane >= 3) {
            lowest[lane % 3] = lower(lowest[lane], lowest[lane % 3]);
            highest[lane % 3] = higher(highest[lane], highest[lane % 3]);
        } else if (job->columns == 1) {
            lowest[0] = lower(lowest[lane], lowest[0]);
            highest[0] = higher(highest[lane], highest[0]);
        }
    }
    UNROLL
    for (int c = 0; c < 3; c++) {
        survey->lowest[c] = as_number(c < job->columns ? lowest[c] : INFINITY);
        survey->highest[c] = as_number(c < job->columns ? highest[c] : -INFINITY);
    }
    survey->finest = as_number(finest[0]);
    return zero[0] == 0;
}

/* An item is a run of rows. Buffers: the array, a survey for each item. */
PHYSICS void survey_rows(const nbc_survey_job *job, int64_t item, item_buffers buffers) {
    GLOBAL nbc_survey *survey = (GLOBAL nbc_survey *)buffers.at[1] + item;
    const int64_t first = item * job->rows_each;
    const int64_t end = smaller(first + job->rows_each, job->rows);
    const int is_finite = find_range(job, buffers.at[0], first, end, survey);
    const int has_negative = job->columns == 1 && widen(survey->lowest[0]) < 0;
    survey->first_unsound = survey->first_negative = -1;
    if (is_finite && !has_negative && !job->is_direction) return;
    for (int64_t row = end - 1; row >= first; row--) {
        int is_zero = 1;
        for (int64_t c = 0; c < job->columns; c++) {
            const wide value = load_element(buffers.at[0], &job->layout, row, c);
            if (!isfinite(value)) survey->first_unsound = row;
            if (has_negative && value < 0) survey->first_negative = row;
            is_zero &= value == 0;
        }
        if (is_zero && job->is_direction) survey->first_unsound = row;
    }
}

#endif
