/* Item kernels that bring data into the tuned sum's frame and form, and results out again. */
#ifndef NBC_KERNELS_PACK_H
#define NBC_KERNELS_PACK_H

#include "kernels/rows.h"
#include "physics/interaction.h"
#include "physics/motion.h"

PHYSICS void pack_position(const nbc_pack_job *job, const item_buffers *buffers, int column,
                           int64_t row, GLOBAL real *to) {
    UNROLL
    for (int c = 0; c < 3; c++) {
        const wide x = load_element(buffers->at[column], &job->column[column], row, c);
        to[c] = (real)((x - widen(job->frame.origin[c])) * widen(job->frame.length_scale));
    }
}

/* Buffers: the set's NBC_MAX_COLUMNS columns, then the packed points. */
PHYSICS void pack_point(const nbc_pack_job *job, int64_t row, item_buffers buffers) {
    GLOBAL real *point =
        (GLOBAL real *)buffers.at[NBC_MAX_COLUMNS] + (job->first_packed + row) * NBC_POINT;
    pack_position(job, &buffers, 0, row, point);
    wide largest = 0;
    UNROLL
    for (int c = 0; c < 3; c++) {
        const wide x = load_element(buffers.at[0], &job->column[0], row, c);
        largest = fmax(largest, fmin(fabs(x), widen(job->coincidence.cap[c])));
    }
    largest *= widen(job->frame.length_scale);
    const wide radius =
        fmax(largest > 0 ? ldexp(widen(job->coincidence.factor), ilogb(largest)) : 0,
             widen(job->coincidence.least) * widen(job->frame.length_scale));
    point[3] = (real)(radius * radius);
}

PHYSICS real packed_size(const nbc_pack_job *job, const item_buffers *buffers, int column,
                         int64_t row) {
    const wide size = job->has_sizes
                          ? load_element(buffers->at[column], &job->column[column], row, 0)
                          : widen(job->core_size);
    return (real)(size * widen(job->frame.length_scale));
}

PHYSICS real packed_strength(const nbc_pack_job *job, const item_buffers *buffers, int column,
                             int64_t row, int c) {
    return (real)(load_element(buffers->at[column], &job->column[column], row, c) *
                  widen(job->strength_scale));
}

/* Buffers: the set's NBC_MAX_COLUMNS columns, in the order of nbc_set_forms; the packed sources. */
PHYSICS void pack_source(const nbc_pack_job *job, int64_t row, item_buffers buffers) {
    GLOBAL real *record =
        (GLOBAL real *)buffers.at[NBC_MAX_COLUMNS] + (job->first_packed + row) * NBC_RECORD;
    pack_position(job, &buffers, 0, row, record);
    if (job->law == NBC_SEGMENT) {
        record[3] = packed_size(job, &buffers, 3, row);
        pack_position(job, &buffers, 1, row, record + 4);
        record[7] = packed_strength(job, &buffers, 2, row, 0);
    } else if (job->law == NBC_CIRCLE) {
        wide normal[3];
        UNROLL
        for (int c = 0; c < 3; c++) {
            normal[c] = load_element(buffers.at[1], &job->column[1], row, c);
        }
        normalize_wide(normal);
        record[3] = packed_size(job, &buffers, 2, row);
        UNROLL
        for (int c = 0; c < 3; c++) {
            record[4 + c] = (real)normal[c];
        }
        record[7] = packed_strength(job, &buffers, 3, row, 0);
    } else {
        record[3] = packed_core((int)job->law, packed_size(job, &buffers, 2, row));
        UNROLL
        for (int c = 0; c < 3; c++) {
            record[4 + c] = packed_strength(job, &buffers, 1, row, c);
        }
        record[7] = REAL(0.0);
    }
}

/* Adds a point's slots in a fixed order. Buffers: the sums, the output, an int32 that is set if a
 * value is not finite, and the rows that sorted points belong to. */
PHYSICS void finish_point(const nbc_finish_job *job, int64_t point, item_buffers buffers) {
    GLOBAL const real *sums = (GLOBAL const real *)buffers.at[0] + point;
    const int64_t row = job->is_sorted ? ((GLOBAL const int32_t *)buffers.at[3])[point] : point;
    for (int64_t c = 0; c < job->wanted.count; c++) {
        real total = REAL(0.0);
        real partial = REAL(0.0);
        UNROLL_BY_4
        for (int64_t slot = 0; slot < job->splits; slot++) {
            const int64_t at = plane_of(job->points, job->components, slot, job->wanted.first + c);
            partial += sums[at] + sums[at + job->points];
            carry_over(&total, &partial);
        }
        if (!store_element(buffers.at[1], &job->to, row, c,
                           (wide)total * widen(job->factors[0]) * widen(job->factors[1]))) {
            *(GLOBAL int32_t *)buffers.at[2] = 1;
        }
    }
}

#endif
