/* Item kernels that choose the field points at which an error is measured. Point i belongs to
 * stratum i mod NBC_STRATA, and its weight is its row's magnitude in some array. The choice depends
 * on i and the weights alone, however the points are cut into items and ranks. */
#ifndef NBC_KERNELS_SAMPLE_H
#define NBC_KERNELS_SAMPLE_H

#include "kernels/rows.h"

DEVICE_FUNCTION wide weight_of_row(const nbc_strata_job *job, GLOBAL const void *array,
                                   int64_t row) {
    wide weight = 0;
    for (int64_t c = 0; c < job->columns; c++) {
        weight += fabs(load_element(array, &job->layout, row, c));
    }
    return weight;
}

DEVICE_FUNCTION void offer(nbc_candidate *best, int64_t row, int64_t place, wide weight,
                           wide score) {
    if (score <= widen(best->score)) return;
    best->row = row;
    best->place = place;
    best->weight = as_number(weight);
    best->score = as_number(score);
}

DEVICE_FUNCTION void clear_stratum(nbc_stratum *stratum) {
    stratum->norm = as_number(0);
    UNROLL
    for (int pick = 0; pick < NBC_PICKS; pick++) {
        stratum->pick[pick].row = stratum->pick[pick].place = -1;
        stratum->pick[pick].weight = stratum->pick[pick].score = as_number(0);
    }
}

/* An item is a run of rows and a stratum. To draw by weight, each weight is divided by the root of
 * an exponential variate, and the largest quotient wins. A point then wins with a probability in
 * proportion to its squared weight. */
DEVICE_FUNCTION void scan_stratum(const nbc_strata_job *job, int64_t item,
                                  scan_stratum_buffers buffers) {
    const int64_t start = item / NBC_STRATA * job->rows_each * NBC_STRATA;
    const int64_t first =
        start + (item % NBC_STRATA + NBC_STRATA - job->points.first % NBC_STRATA) % NBC_STRATA;
    const int64_t end = smaller(start + job->rows_each * NBC_STRATA, job->points.count);
    nbc_stratum found;
    clear_stratum(&found);
    for (int64_t i = first; i < end; i += NBC_STRATA) {
        const int64_t point = job->points.first + i;
        const wide weight = weight_of_row(job, buffers.array, i);
        offer(&found.pick[NBC_LARGEST], point, point, weight, weight);
        if (!job->draws) continue;
        const uint64_t bits = scrambled((uint64_t)point);
        const float exponential = -log1p(-((float)(bits >> 41) + 0.5F) * 0x1p-23F);
        offer(&found.pick[NBC_BY_WEIGHT], point, point, weight, weight / sqrt(exponential));
        offer(&found.pick[NBC_BY_CHANCE], point, point, weight,
              (wide)((bits & 0xffffffffffUL) + 1));
    }

    /* Values are divided by the largest weight, so that their squares cannot overflow. */
    const wide unit = found.pick[NBC_LARGEST].row < 0 ? 1 : widen(found.pick[NBC_LARGEST].weight);
    wide squares = 0;
    for (int64_t i = first; i < end; i += NBC_STRATA) {
        for (int64_t c = 0; c < job->columns; c++) {
            const wide value = load_element(buffers.array, &job->layout, i, c) / unit;
            squares += value * value;
        }
    }
    found.norm = as_number(unit * sqrt(squares));
    UNROLL
    for (int pick = 0; pick < NBC_PICKS; pick++) {
        if (job->is_sorted && found.pick[pick].row >= 0)
            found.pick[pick].row =
                job->points.first + buffers.rows[found.pick[pick].row - job->points.first];
    }
    buffers.strata[item / NBC_STRATA * job->width + job->place + item % NBC_STRATA] = found;
}

/* Merges every `runs_each` runs of strata into one. Both arrays are [run][width], and an item is an
 * element of `to`. */
DEVICE_FUNCTION void merge_strata(const nbc_merge_job *job, int64_t item,
                                  merge_strata_buffers buffers) {
    GLOBAL const nbc_stratum *from = buffers.from + item % job->width;
    const int64_t first = item / job->width * job->runs_each;
    nbc_stratum merged;
    clear_stratum(&merged);
    for (int64_t run = first; run < smaller(first + job->runs_each, job->runs); run++) {
        const nbc_stratum next = from[run * job->width];
        merged.norm = as_number(hypot(widen(merged.norm), widen(next.norm)));
        UNROLL
        for (int pick = 0; pick < NBC_PICKS; pick++) {
            offer(&merged.pick[pick], next.pick[pick].row, next.pick[pick].place,
                  widen(next.pick[pick].weight), widen(next.pick[pick].score));
        }
    }
    buffers.to[item] = merged;
}

#endif
