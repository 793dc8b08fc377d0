/* Item kernels that choose the field points at which an error is measured. Point i belongs to
 * stratum i mod NBC_STRATA, and its weight is its row's magnitude in some array. The choice depends
 * on i and the weights alone, however the points are cut into items and ranks. */
#ifndef NBC_KERNELS_SAMPLE_H
#define NBC_KERNELS_SAMPLE_H

#include "kernels/rows.h"

/* A GPU's thread waits for a read only when it uses the value, so it reads so many before that. */
enum { READ_AHEAD = 8 };

/* Reads a column at every `step`th row from `first`. Any row past `last` is read as that one. */
DEVICE_FUNCTION void load_elements(wide to[READ_AHEAD], GLOBAL const void *array,
                                   const nbc_layout *layout, int64_t first, int64_t step,
                                   int64_t last, int64_t column) {
    if (layout->is_double) {
        UNROLL
        for (int k = 0; k < READ_AHEAD; k++) {
            to[k] = ((GLOBAL const wide *)
                         array)[element_at(layout, smaller(first + k * step, last), column)];
        }
        return;
    }
    UNROLL
    for (int k = 0; k < READ_AHEAD; k++) {
        to[k] = ((GLOBAL const float *)
                     array)[element_at(layout, smaller(first + k * step, last), column)];
    }
}

/* A sum of squares that can neither overflow nor underflow. Each value is first multiplied by
 * `scale`, a power of two that brings the largest so far near 1. */
typedef struct {
    wide scale, sum;
    wide limit; /* a larger value calls for a new scale */
} scaled_squares;

enum { HIGHEST_SCALE = sizeof(wide) == 8 ? 1000 : 120 }; /* its exponent, near the type's limit */

/* The values may not be negative. */
DEVICE_FUNCTION void add_squares(scaled_squares *squares, const wide values[READ_AHEAD]) {
    wide largest = 0;
    UNROLL
    for (int k = 0; k < READ_AHEAD; k++) {
        largest = values[k] > largest ? values[k] : largest;
    }
    if (largest > squares->limit) {
        const wide scale = ldexp((wide)1, (int)smaller(-(int64_t)ilogb(largest), HIGHEST_SCALE));
        const wide ratio = squares->limit > 0 ? scale / squares->scale : 0;
        squares->sum *= ratio * ratio;
        squares->scale = scale;
        squares->limit = largest * 0x1p20F;
    }
    UNROLL
    for (int k = 0; k < READ_AHEAD; k++) {
        const wide scaled = values[k] * squares->scale;
        squares->sum += scaled * scaled;
    }
}

DEVICE_FUNCTION nbc_number norm_of(const scaled_squares *squares) {
    return as_number(sqrt(squares->sum) / squares->scale);
}

/* The row or run with the highest score so far. Of equal ones the first stays. */
typedef struct {
    int64_t at;
    wide score;
} leader;

DEVICE_FUNCTION void offer(leader *best, int64_t at, wide score) {
    if (score <= best->score) return;
    best->at = at;
    best->score = score;
}

/* Gives the weights of the next rows of a stratum, which are 0 from `end` on. */
DEVICE_FUNCTION void weigh_rows(const nbc_strata_job *job, GLOBAL const void *array, int64_t first,
                                int64_t end, wide weights[READ_AHEAD], scaled_squares *squares) {
    UNROLL
    for (int k = 0; k < READ_AHEAD; k++) {
        weights[k] = 0;
    }
    for (int64_t c = 0; c < job->columns; c++) {
        wide values[READ_AHEAD];
        load_elements(values, array, &job->layout, first, NBC_STRATA, end - 1, c);
        UNROLL
        for (int k = 0; k < READ_AHEAD; k++) {
            values[k] = first + (int64_t)k * NBC_STRATA < end ? fabs(values[k]) : 0;
            weights[k] += values[k];
        }
        add_squares(squares, values);
    }
}

/* To draw by weight, each weight is divided by the root of an exponential variate, and the largest
 * quotient wins. A point then wins with a probability in proportion to its squared weight. */
DEVICE_FUNCTION wide score_in_draw(int64_t pick, int64_t point, wide weight) {
    const uint64_t bits = scrambled((uint64_t)point);
    if (pick == NBC_BY_CHANCE) return (wide)((bits & 0xffffffffffUL) + 1);
    const float exponential = -log1p(-((float)(bits >> 41) + 0.5F) * 0x1p-23F);
    return weight * inverse_root((real)exponential);
}

/* The entrant's score is its weight. */
DEVICE_FUNCTION void offer_to_draws(const nbc_strata_job *job, leader entrant,
                                    leader best[NBC_PICKS], wide best_weights[NBC_PICKS]) {
    if (entrant.at < 0) return;
    UNROLL
    for (int pick = NBC_BY_WEIGHT; pick < NBC_PICKS; pick++) {
        offer(&best[pick], entrant.at,
              score_in_draw(pick, job->points.first + entrant.at, entrant.score));
        if (best[pick].at == entrant.at) best_weights[pick] = entrant.score;
    }
}

/* An item is a run of rows and a stratum. */
DEVICE_FUNCTION void scan_stratum(const nbc_strata_job *job, int64_t item,
                                  scan_stratum_buffers buffers) {
    const int64_t start = item / NBC_STRATA * job->rows_each * NBC_STRATA;
    const int64_t first =
        start + (item % NBC_STRATA + NBC_STRATA - job->points.first % NBC_STRATA) % NBC_STRATA;
    const int64_t end = smaller(start + job->rows_each * NBC_STRATA, job->points.count);
    leader best[NBC_PICKS] = {{-1, 0}, {-1, 0}, {-1, 0}};
    wide best_weights[NBC_PICKS] = {0, 0, 0};
    scaled_squares squares = {1, 0, 0};
    scaled_squares in_a_draw = {1, 0, 0};
    for (int64_t i = first; i < end; i += (int64_t)READ_AHEAD * NBC_STRATA) {
        wide weights[READ_AHEAD];
        weigh_rows(job, buffers.array, i, end, weights, &squares);
        UNROLL
        for (int k = 0; k < READ_AHEAD; k++) {
            const int64_t row = i + (int64_t)k * NBC_STRATA;
            if (row >= end) continue;
            const leader largest = best[NBC_LARGEST];
            leader entrant = {row, weights[k]};
            offer(&best[NBC_LARGEST], row, weights[k]);
            if (!job->draws) continue;
            if (job->spares_largest && best[NBC_LARGEST].at == row) entrant = largest;
            offer_to_draws(job, entrant, best, best_weights);
            weights[k] = entrant.score;
        }
        if (job->draws) add_squares(&in_a_draw, weights);
    }
    best_weights[NBC_LARGEST] = best[NBC_LARGEST].score;

    nbc_stratum found;
    found.norm = norm_of(&squares);
    found.in_a_draw = norm_of(&in_a_draw);
    UNROLL
    for (int pick = 0; pick < NBC_PICKS; pick++) {
        const int64_t at = best[pick].at;
        found.pick[pick].place = at < 0 ? -1 : job->points.first + at;
        found.pick[pick].row = at >= 0 && job->is_sorted ? job->points.first + buffers.rows[at]
                                                         : found.pick[pick].place;
        found.pick[pick].weight = as_number(best_weights[pick]);
        found.pick[pick].score = as_number(best[pick].score);
    }
    buffers.strata[item / NBC_STRATA * job->width + job->place + item % NBC_STRATA] = found;
}

/* Of the runs from `first` to `last`, whose strata are `width` apart, returns the one with the
 * largest row, and gives their norm. */
DEVICE_FUNCTION int64_t find_largest(GLOBAL const nbc_stratum *from, int64_t width, int64_t first,
                                     int64_t last, nbc_number *norm) {
    leader best = {first, 0};
    scaled_squares squares = {1, 0, 0};
    for (int64_t run = first; run <= last; run += READ_AHEAD) {
        wide norms[READ_AHEAD];
        wide scores[READ_AHEAD];
        UNROLL
        for (int k = 0; k < READ_AHEAD; k++) {
            GLOBAL const nbc_stratum *next = from + smaller(run + k, last) * width;
            norms[k] = widen(next->norm);
            scores[k] = widen(next->pick[NBC_LARGEST].score);
        }
        UNROLL
        for (int k = 0; k < READ_AHEAD; k++) {
            if (run + k > last) norms[k] = 0;
            offer(&best, smaller(run + k, last), scores[k]);
        }
        add_squares(&squares, norms);
    }
    *norm = norm_of(&squares);
    return best.at;
}

/* Merges every `runs_each` runs of strata into one. Both arrays are [run][width]. An item is an
 * element of `to` and one of its picks. A run's largest row joins the draws once another's beats
 * it.
 */
DEVICE_FUNCTION void merge_strata(const nbc_merge_job *job, int64_t item,
                                  merge_strata_buffers buffers) {
    const int64_t element = item / NBC_PICKS;
    const int64_t pick = item % NBC_PICKS;
    GLOBAL const nbc_stratum *from = buffers.from + element % job->width;
    GLOBAL nbc_stratum *to = buffers.to + element;
    const int64_t first = element / job->width * job->runs_each;
    const int64_t last = smaller(first + job->runs_each, job->runs) - 1;
    nbc_number norm;
    const int64_t largest = find_largest(from, job->width, first, last, &norm);
    if (pick == NBC_LARGEST) {
        to->norm = norm;
        to->pick[pick] = from[largest * job->width].pick[pick];
        return;
    }
    leader best = {2 * first, 0}; /* twice the run, and one more for its largest row */
    scaled_squares in_a_draw = {1, 0, 0};
    for (int64_t run = first; run <= last; run += READ_AHEAD / 2) {
        wide norms[READ_AHEAD];
        wide scores[READ_AHEAD];
        UNROLL
        for (int k = 0; k < READ_AHEAD; k += 2) {
            const int64_t at = run + k / 2;
            GLOBAL const nbc_stratum *next = from + smaller(at, last) * job->width;
            const int64_t place = next->pick[NBC_LARGEST].place;
            const wide weight = widen(next->pick[NBC_LARGEST].weight);
            const int joins = (at <= last) & (at != largest) & (place >= 0);
            norms[k] = at <= last ? widen(next->in_a_draw) : 0;
            scores[k] = at <= last ? widen(next->pick[pick].score) : 0;
            norms[k + 1] = joins ? weight : 0;
            scores[k + 1] = joins ? score_in_draw(pick, place, weight) : 0;
        }
        UNROLL
        for (int k = 0; k < READ_AHEAD; k++) {
            offer(&best, 2 * run + k, scores[k]);
        }
        add_squares(&in_a_draw, norms);
    }
    to->pick[pick] = from[best.at / 2 * job->width].pick[best.at % 2 ? (int64_t)NBC_LARGEST : pick];
    to->pick[pick].score = as_number(best.score);
    if (pick == NBC_BY_WEIGHT) to->in_a_draw = norm_of(&in_a_draw);
}

#endif
