/* The item kernels that find the range of an array, and its first bad rows. */
#ifndef NBC_KERNELS_SURVEY_H
#define NBC_KERNELS_SURVEY_H

#include "kernels/rows.h"

enum { SURVEY_LANES = 3 * VECTOR_LANES }; /* whole rows, of one column or of three */

typedef struct {
    wide lowest[SURVEY_LANES], highest[SURVEY_LANES], finest[SURVEY_LANES];
    wide zero[SURVEY_LANES]; /* NaN after a value that is not finite */
} survey_lanes;

DEVICE_FUNCTION wide lower(wide a, wide b) {
    return a < b ? a : b;
}

DEVICE_FUNCTION wide higher(wide a, wide b) {
    return a > b ? a : b;
}

DEVICE_FUNCTION void note_value(survey_lanes *seen, int lane, wide value) {
    seen->lowest[lane] = lower(value, seen->lowest[lane]);
    seen->highest[lane] = higher(value, seen->highest[lane]);
    seen->finest[lane] = lower(value == 0 ? (wide)INFINITY : fabs(value), seen->finest[lane]);
    seen->zero[lane] += 0 * value;
}

/* Notes contiguous rows in whole sets of lanes, which a CPU loads as vectors. Returns the first row
 * that is left over. */
DEVICE_FUNCTION int64_t note_packed(const nbc_survey_job *job, GLOBAL const void *array,
                                    int is_double, int64_t row, int64_t end, survey_lanes *seen) {
    const int64_t step = SURVEY_LANES / job->columns;
    for (int64_t at = element_at(&job->layout, row, 0); row + step <= end;
         row += step, at += SURVEY_LANES) {
        UNROLL
        for (int first = 0; first < SURVEY_LANES; first += VECTOR_LANES) {
            EACH_LANE
            for (int lane = first; lane < first + VECTOR_LANES; lane++) {
                note_value(seen, lane,
                           is_double ? ((GLOBAL const wide *)array)[at + lane]
                                     : ((GLOBAL const float *)array)[at + lane]);
            }
        }
    }
    return row;
}

/* Notes so many rows, `step` apart. With no branch in the loop, a GPU overlaps its reads. So a lone
 * column is read three times. */
DEVICE_FUNCTION void note_spaced(const nbc_survey_job *job, GLOBAL const void *array, int is_double,
                                 int64_t first, int64_t count, survey_lanes *seen) {
    const int64_t across = job->columns > 1 ? job->layout.column_stride : 0;
    int64_t at = element_at(&job->layout, first, 0);
    UNROLL_BY_4
    for (int64_t k = 0; k < count; k++, at += job->step * job->layout.row_stride) {
        UNROLL
        for (int c = 0; c < 3; c++) {
            note_value(seen, c,
                       is_double ? ((GLOBAL const wide *)array)[at + c * across]
                                 : ((GLOBAL const float *)array)[at + c * across]);
        }
    }
}

/* Returns whether every value is finite. */
DEVICE_FUNCTION int find_range(const nbc_survey_job *job, GLOBAL const void *array, int64_t first,
                               int64_t count, GLOBAL nbc_survey *survey) {
    survey_lanes seen;
    EACH_LANE
    for (int lane = 0; lane < SURVEY_LANES; lane++) {
        seen.lowest[lane] = seen.finest[lane] = INFINITY;
        seen.highest[lane] = -INFINITY;
        seen.zero[lane] = 0;
    }
    if (job->step == 1 && job->layout.row_stride == job->columns &&
        job->layout.column_stride == 1) {
        const int64_t end = first + count;
        first = job->layout.is_double ? note_packed(job, array, 1, first, end, &seen)
                                      : note_packed(job, array, 0, first, end, &seen);
        count = end - first;
    }
    if (job->layout.is_double) {
        note_spaced(job, array, 1, first, count, &seen);
    } else {
        note_spaced(job, array, 0, first, count, &seen);
    }
    UNROLL
    for (int lane = SURVEY_LANES - 1; lane > 0; lane--) {
        seen.finest[0] = lower(seen.finest[lane], seen.finest[0]);
        seen.zero[0] += seen.zero[lane];
        if (lane >= 3) {
            seen.lowest[lane % 3] = lower(seen.lowest[lane], seen.lowest[lane % 3]);
            seen.highest[lane % 3] = higher(seen.highest[lane], seen.highest[lane % 3]);
        } else if (job->columns == 1) {
            seen.lowest[0] = lower(seen.lowest[lane], seen.lowest[0]);
            seen.highest[0] = higher(seen.highest[lane], seen.highest[0]);
        }
    }
    UNROLL
    for (int c = 0; c < 3; c++) {
        survey->lowest[c] = as_number(c < job->columns ? seen.lowest[c] : INFINITY);
        survey->highest[c] = as_number(c < job->columns ? seen.highest[c] : -INFINITY);
    }
    survey->finest = as_number(seen.finest[0]);
    return seen.zero[0] == 0;
}

/* An item takes a run of rows. On a GPU it takes every `step`th row, so that the threads of a warp
 * read rows that lie together. */
DEVICE_FUNCTION void survey_rows(const nbc_survey_job *job, int64_t item,
                                 survey_rows_buffers buffers) {
    GLOBAL nbc_survey *survey = buffers.surveys + job->first_survey + item;
    const int64_t first = job->step > 1 ? item : item * job->rows_each;
    const int64_t count = smaller(job->rows_each, (job->rows - 1 - first) / job->step + 1);
    const int is_finite = find_range(job, buffers.array, first, count, survey);
    const int has_negative = job->columns == 1 && widen(survey->lowest[0]) < 0;
    survey->first_unsound = survey->first_negative = -1;
    if (is_finite && !has_negative && !job->is_direction) return;
    for (int64_t row = first + (count - 1) * job->step; row >= first; row -= job->step) {
        int is_zero = 1;
        for (int64_t c = 0; c < job->columns; c++) {
            const wide value = load_element(buffers.array, &job->layout, row, c);
            if (!isfinite(value)) survey->first_unsound = row;
            if (has_negative && value < 0) survey->first_negative = row;
            is_zero &= value == 0;
        }
        if (is_zero && job->is_direction) survey->first_unsound = row;
    }
}

/* An item is a merged survey and one of its fields, so that a warp reads whole surveys. */
DEVICE_FUNCTION void merge_surveys(const nbc_merge_surveys_job *job, int64_t item,
                                   merge_surveys_buffers buffers) {
    const int64_t merged = item / NBC_SURVEY_FIELDS;
    const int64_t field = item % NBC_SURVEY_FIELDS;
    GLOBAL const nbc_survey *from = buffers.surveys + job->from.first + merged * job->each;
    GLOBAL nbc_survey *to = buffers.surveys + job->first_merged + merged;
    const int count = (int)smaller(job->each, job->from.count - merged * job->each);
    if (field < NBC_SURVEY_NUMBERS) {
        const wide sign = field / 3 == 1 ? -1 : 1; /* the highest is the lowest of the negatives */
        wide lowest = INFINITY;
        for (int at = 0; at < count; at++) {
            lowest = lower(sign * widen(((GLOBAL const nbc_number *)(from + at))[field]), lowest);
        }
        ((GLOBAL nbc_number *)to)[field] = as_number(sign * lowest);
        return;
    }
    uint64_t earliest = (uint64_t)-1; /* without its sign, "none" comes after every row */
    for (int at = 0; at < count; at++) {
        const uint64_t row = ((GLOBAL const uint64_t *)(from + at))[field];
        earliest = row < earliest ? row : earliest;
    }
    ((GLOBAL uint64_t *)to)[field] = earliest;
}

#endif
