/* Item kernels that bring data into the tuned sum's frame and form, and results out again. */
#ifndef NBC_KERNELS_PACK_H
#define NBC_KERNELS_PACK_H

#include "kernels/rows.h"
#include "kernels/tiles.h"
#include "physics/interaction.h"
#include "physics/motion.h"

/* The whole periods that bring a coordinate into the box. */
DEVICE_FUNCTION wide turns_of(const nbc_frame *frame, int c, wide x) {
    const wide period = widen(frame->period[c]);
    return period > 0 ? floor((x - widen(frame->corner[c])) / period) : 0;
}

DEVICE_FUNCTION real in_frame(const nbc_frame *frame, int c, wide x, wide turns) {
    if (turns != 0) x = fma(-turns, widen(frame->period[c]), x);
    return (real)((x - widen(frame->origin[c])) * widen(frame->length_scale));
}

DEVICE_FUNCTION void pack_position(const nbc_pack_job *job, GLOBAL const void *array, int64_t row,
                                   real *to) {
    UNROLL
    for (int c = 0; c < 3; c++) {
        const wide x = load_element(array, &job->column[0], row, c);
        to[c] = in_frame(&job->frame, c, x, turns_of(&job->frame, c, x));
    }
}

/* A segment is wrapped whole, by its middle. */
DEVICE_FUNCTION void pack_ends(const nbc_pack_job *job, GLOBAL const void *starts,
                               GLOBAL const void *ends, int64_t row, real *record) {
    UNROLL
    for (int c = 0; c < 3; c++) {
        const wide start = load_element(starts, &job->column[0], row, c);
        const wide end = load_element(ends, &job->column[1], row, c);
        const wide turns = turns_of(&job->frame, c, (start + end) / 2);
        record[c] = in_frame(&job->frame, c, start, turns);
        record[4 + c] = in_frame(&job->frame, c, end, turns);
    }
}

/* Narrowing can merge a point with a source that it was close to, and the sum then leaves out their
 * large term. To let the check tell such a pair from one that truly coincides, the last 15 bits of
 * the blur become a hash of the position in double precision. */
DEVICE_FUNCTION real marked(const nbc_pack_job *job, GLOBAL const void *positions, int64_t row,
                            real blur) {
    uint64_t hash = 0;
    for (int c = 0; c < 3; c++) {
        const wide x = load_element(positions, &job->column[0], row, c);
        hash = scrambled(hash + (uint64_t)(x == 0 ? 0 : (int64_t)ldexp(x, 52 - ilogb(x))));
    }
    return fmax(blur, REAL(0x1p-125)) * (1 + (real)(int32_t)(hash >> 49) * REAL(0x1p-23));
}

DEVICE_FUNCTION real blur_of(const nbc_pack_job *job, GLOBAL const void *positions, int64_t row) {
    wide largest = 0;
    UNROLL
    for (int c = 0; c < 3; c++) {
        const wide x = load_element(positions, &job->column[0], row, c);
        largest = fmax(largest, fmin(fabs(x), widen(job->coincidence.cap[c])));
    }
    largest *= widen(job->frame.length_scale);
    const wide radius =
        fmax(largest > 0 ? ldexp(widen(job->coincidence.factor), ilogb(largest)) : 0,
             widen(job->coincidence.least) * widen(job->frame.length_scale));
    const real blur = (real)(radius * radius);
    return job->marks_blur ? marked(job, positions, row, blur) : blur;
}

DEVICE_FUNCTION void pack_point(const nbc_pack_job *job, int64_t row, pack_point_buffers buffers) {
    real point[NBC_POINT];
    pack_position(job, buffers.positions, row, point);
    point[3] = blur_of(job, buffers.positions, row);
    store_quads(buffers.packed + (job->first_packed + row) * NBC_POINT, point, NBC_POINT);
}

DEVICE_FUNCTION real packed_size(const nbc_pack_job *job, GLOBAL const void *array, int column,
                                 int64_t row) {
    const wide size =
        job->has_sizes ? load_element(array, &job->column[column], row, 0) : widen(job->core_size);
    return (real)(size * widen(job->frame.length_scale));
}

DEVICE_FUNCTION real packed_strength(const nbc_pack_job *job, GLOBAL const void *array, int column,
                                     int64_t row, int c) {
    return (real)(load_element(array, &job->column[column], row, c) * widen(job->strength_scale));
}

DEVICE_FUNCTION void pack_source(const nbc_pack_job *job, int64_t row,
                                 pack_source_buffers buffers) {
    real record[NBC_RECORD];
    if (job->law != NBC_SEGMENT) pack_position(job, buffers.column_0, row, record);
    if (job->law == NBC_SEGMENT) {
        record[3] = packed_size(job, buffers.column_3, 3, row);
        pack_ends(job, buffers.column_0, buffers.column_1, row, record);
        record[7] = packed_strength(job, buffers.column_2, 2, row, 0);
    } else if (job->law == NBC_CIRCLE) {
        wide normal[3];
        UNROLL
        for (int c = 0; c < 3; c++) {
            normal[c] = load_element(buffers.column_1, &job->column[1], row, c);
        }
        normalize_wide(normal);
        record[3] = packed_size(job, buffers.column_2, 2, row);
        UNROLL
        for (int c = 0; c < 3; c++) {
            record[4 + c] = (real)normal[c];
        }
        record[7] = packed_strength(job, buffers.column_3, 3, row, 0);
    } else {
        record[3] = packed_core((int)job->law, packed_size(job, buffers.column_2, 2, row));
        UNROLL
        for (int c = 0; c < 3; c++) {
            record[4 + c] = packed_strength(job, buffers.column_1, 1, row, c);
        }
        record[7] = job->has_blur ? blur_of(job, buffers.column_0, row) : REAL(0.0);
    }
    store_quads(buffers.packed + (job->first_packed + row) * NBC_RECORD, record, NBC_RECORD);
}

/* Adds a component's slots from `first` on, at every `step`, in a fixed order. Returns the total,
 * and leaves what rounding lost in `partial`. `sums` starts at the component's place in slot 0. */
DEVICE_FUNCTION real add_up_slots(GLOBAL const real *sums, int64_t points, int64_t components,
                                  int64_t first, int64_t step, int64_t splits, real *partial) {
    real total = REAL(0.0);
    *partial = REAL(0.0);
    UNROLL_BY_4
    for (int64_t slot = first; slot < splits; slot += step) {
        const int64_t at = plane_of(points, components, slot, 0);
        *partial += sums[at] + sums[at + points];
        carry_over(&total, partial);
    }
    return total;
}

/* An item is a slot that is kept, a component and a point. */
DEVICE_FUNCTION void fold_slots(const nbc_fold_job *job, int64_t item, fold_slots_buffers buffers) {
    const int64_t plane = item / job->points;
    const int64_t slot = plane / job->components;
    GLOBAL real *sums =
        buffers.sums + plane_of(job->points, 0, 0, plane % job->components) + item % job->points;
    const int64_t at = plane_of(job->points, job->components, slot, 0);
    real partial;
    sums[at] =
        add_up_slots(sums, job->points, job->components, slot, job->kept, job->splits, &partial);
    sums[at + job->points] = partial;
}

/* An item is a point. On a GPU it is one number of a point, so that a row is written at once. */
DEVICE_FUNCTION void finish_point(const nbc_finish_job *job, int64_t item,
                                  finish_point_buffers buffers) {
    const int64_t point = job->item_is_number ? item / job->wanted.count : item;
    const int64_t first = job->item_is_number ? item - point * job->wanted.count : 0;
    const int64_t row = job->is_sorted ? buffers.rows[point] : point;
    for (int64_t c = first; c < (job->item_is_number ? first + 1 : job->wanted.count); c++) {
        const int64_t component = job->wanted.first + c;
        real lost;
        const real total =
            job->splits > 0
                ? add_up_slots(buffers.sums + plane_of(job->points, 0, 0, component) + point,
                               job->points, job->components, 0, 1, job->splits, &lost)
                : buffers.sums[point * job->components + component];
        wide value = (wide)total * widen(job->factors[0]) * widen(job->factors[1]);
        if (job->adds) value += load_element(buffers.output, &job->to, row, c);
        if (!store_element(buffers.output, &job->to, row, c, value)) *buffers.overflowed = 1;
    }
}

#endif
