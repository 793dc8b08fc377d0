/* Item kernels that give every field point two cheap indicators of the fast multipole method's
 * error there. They only steer the sample that measures the error, so their scale need not be
 * exact.
 *
 * The first models the error from the moments that reached the point. The second uses the sources'
 * absolute strengths, and so also points at sources whose moments cancel. */
#ifndef NBC_KERNELS_INDICATOR_H
#define NBC_KERNELS_INDICATOR_H

#include "kernels/expansions.h"
#include "kernels/order.h"
#include "physics/variant.h"
#include "physics/vector.h"

/* This many of a point's neighbours in Morton order stand in for its closest sources. */
enum { CLOSEST_SOURCES = 8 };

DEVICE_FUNCTION float magnitude_of(GLOBAL const real *values, int count) {
    real sum = REAL(0.0);
    for (int at = 0; at < count; at++) {
        sum += fabs(values[at]);
    }
    return (float)sum;
}

/* One number for the size of a cell's moments. The lowest degrees drive the error of the locals,
 * and the two highest stand in for the degrees that the expansion leaves out. */
DEVICE_FUNCTION float size_of_moments(GLOBAL const real *moments, int order) {
    const int top = terms_up_to(order - 2);
    const int count = terms_up_to(order) - top;
    return magnitude_of(moments, 3) + magnitude_of(moments + 3, 9) / 3 +
           4 * magnitude_of(moments + (int64_t)3 * top, 3 * count) / (float)count;
}

DEVICE_FUNCTION vec3 offset_between(GLOBAL const real *from, GLOBAL const real *to) {
    return vec(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
}

DEVICE_FUNCTION float strength_of(int64_t law, GLOBAL const real *record) {
    if (law != NBC_SEGMENT) return magnitude_of(record + 4, 3);
    const vec3 along = offset_between(record, record + 4);
    return (float)(fabs(record[7]) * (fabs(along.x) + fabs(along.y) + fabs(along.z)));
}

/* Adds up the absolute strengths of this rank's sources in a cell. The level below must have been
 * done first. */
DEVICE_FUNCTION void total_strengths(const nbc_summary_job *job, int64_t index,
                                     total_strengths_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    float total = 0;
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        if (cell->own_octants >> octant & 1)
            total += (float)buffers.child_totals[cell->child[octant]];
    }
    UNROLL_BY_4
    for (int64_t j = 0; j < (cell->splits_sources ? 0 : cell->sources); j++) {
        total += strength_of(job->law, buffers.sources + (cell->first_source + j) * NBC_RECORD);
    }
    buffers.totals[index] = (real)total;
}

/* An item is a cell. */
DEVICE_FUNCTION void size_sources(const nbc_summary_job *job, int64_t index,
                                  size_sources_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    GLOBAL nbc_cell_summary *summaries = buffers.summaries;
    float size[2] = {0, (float)buffers.totals[index]};
    for (int64_t channel = 0; channel < job->channels && cell->all_sources > 0; channel++) {
        const int64_t expansion = index * job->channels + channel;
        size[0] += size_of_moments(buffers.moments + expansion * terms_up_to((int)job->order) * 3,
                                   (int)job->order);
    }
    GLOBAL nbc_cell_summary *summary = summaries + job->first + index;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        summary->at[axis] = cell->at[axis];
    }
    summary->first_source = cell->first_source;
    summary->sources = cell->sources;
    summary->parent = job->has_parent ? (int32_t)job->first_parent + cell->parent : -1;
    UNROLL
    for (int kind = 0; kind < 2; kind++) {
        summary->own[kind] = size[kind];
        summary->far[kind] = 0;
    }
}

/* Adds up the sizes in a cell's interaction list, giving the nearest cells the most weight. An item
 * is a cell. */
DEVICE_FUNCTION void size_far_sources(const nbc_summary_job *job, int64_t index,
                                      size_far_sources_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    GLOBAL nbc_cell_summary *summaries = buffers.summaries + job->first;
    GLOBAL const nbc_cell *parents = buffers.parents;
    if (cell->points == 0) return;
    const float decay = (float)widen(job->decay);
    float far[2] = {0, 0};
    for (int64_t other = 0; other < job->top_cells; other++) {
        /* The top of a periodic tree has no parents' neighbours. Every cell acts, by some image. */
        far[0] += fmax(decay, 0.1F) * summaries[other].own[0];
        far[1] += fmax(decay, 0.1F) * summaries[other].own[1];
    }
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t uncle = parents[cell->parent].neighbour[n];
        if (uncle < 0) continue;
        const int direction[3] = {n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
        UNROLL
        for (int octant = 0; octant < 8; octant++) {
            int squared = 0;
            UNROLL
            for (int axis = 0; axis < 3; axis++) {
                const int offset =
                    2 * direction[axis] + (octant >> axis & 1) - (cell->at[axis] & 1);
                squared += offset * offset;
            }
            /* A cell that does not count is read as the first, with no weight. With no branch
             * here, a GPU overlaps the eight reads. */
            const int counts = squared >= 4 && parents[uncle].source_octants >> octant & 1;
            const int32_t child = parents[uncle].child[octant];
            GLOBAL const nbc_cell_summary *other = summaries + (counts ? child : 0);
            const float own[2] = {other->own[0], other->own[1]};
            /* The matrices of more distant offsets are truncated, which leaves them about a tenth
             * of the nearest one's error. */
            const float weight = squared == 4   ? 1.0F
                                 : squared <= 6 ? fmax(decay, 0.1F)
                                                : fmax(decay * decay, 0.05F);
            far[0] += counts ? weight * own[0] : 0;
            far[1] += counts ? weight * own[1] : 0;
        }
    }
    summaries[index].far[0] = far[0];
    summaries[index].far[1] = far[1];
}

/* Adds an error of the potential to the errors of curl, potential and gradient. Each derivative
 * multiplies it by `slope`. */
DEVICE_FUNCTION void add_with_slopes(float *errors, float error, float slope) {
    errors[0] += error * slope;
    errors[1] += error;
    errors[2] += error * slope * slope;
}

/* A polynomial of degree p is up to p / sqrt(1 - x^2) times as steep as it is large, and p^2 times
 * at a face. So the derivatives' errors gather at the faces of every cell that holds the point. */
DEVICE_FUNCTION void add_truncation(const nbc_indicator_job *job,
                                    GLOBAL const nbc_cell_summary *summaries, int32_t at,
                                    float x[3], float inverse_half_width, float errors[2][3]) {
    const float order = (float)job->order;
    for (; at >= 0; at = summaries[at].parent) {
        const float outermost = fmin(fmax(fabs(x[0]), fmax(fabs(x[1]), fabs(x[2]))), 1.0F);
        const float slope =
            inverse_half_width * order / sqrt(1 - outermost * outermost + 4 / (order * order));
        const float unit = (float)widen(job->truncation) * inverse_half_width / order;
        add_with_slopes(errors[0], unit * summaries[at].far[0], slope);
        add_with_slopes(errors[1], unit * summaries[at].far[1], slope);
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            x[axis] = (x[axis] + (summaries[at].at[axis] & 1 ? 1.0F : -1.0F)) / 2;
        }
        inverse_half_width /= 2;
    }
}

/* Close to a segment, the offset across it is a small difference of products as long as it is. A
 * point on the wire gets nothing, and so no error either. */
DEVICE_FUNCTION void add_segment_rounding(GLOBAL const real *point, GLOBAL const real *from,
                                          float per_root, float moved, float *errors) {
    const vec3 along = times((real)per_root, offset_between(from, from + 4));
    const vec3 start = times((real)per_root, offset_between(from, point));
    const real squared = inner(along, along);
    if (!(squared > 0)) return;
    const real nearest = fmin(fmax(inner(start, along) / squared, REAL(0.0)), REAL(1.0));
    const vec3 d = times_plus(-nearest, along, start);
    const float distance = fmax((float)sqrt(inner(d, d)), (float)from[3] * per_root);
    const float extent = (float)sqrt(squared);
    if (distance <= -(float)from[3] * per_root) return;
    if (distance <= 4 * (float)ROUNDING * magnitude_of(point, 3) * per_root) return;
    add_with_slopes(errors,
                    (float)fabs(from[7]) / per_root * fmin(extent / distance, 2.0F) *
                        (float)ROUNDING * (4 + (moved + extent) / distance),
                    1 / distance);
}

/* Adds the rounding error of a point's closest pairs. Their terms are large, so their rounding
 * remains even if they cancel. They are also the most sensitive to positions that were narrowed
 * from double to single precision. */
DEVICE_FUNCTION void add_rounding(const nbc_indicator_job *job, GLOBAL const nbc_cell_summary *leaf,
                                  GLOBAL const real *point, uint64_t key,
                                  GLOBAL const real *sources, GLOBAL const uint64_t *source_keys,
                                  float *errors) {
    const int32_t first =
        leaf->first_source +
        (int32_t)keys_before(source_keys + leaf->first_source, leaf->sources, key);
    const float per_root = (float)(1 / widen(job->root.width));
    const float moved = job->is_narrowed ? magnitude_of(point, 3) * per_root : 0.0F;
    for (int32_t j = first - CLOSEST_SOURCES / 2; j < first + CLOSEST_SOURCES / 2; j++) {
        if (j < leaf->first_source || j >= leaf->first_source + leaf->sources) continue;
        GLOBAL const real *from = sources + (int64_t)j * NBC_RECORD;
        if (job->law == NBC_SEGMENT) {
            add_segment_rounding(point, from, per_root, moved, errors);
            continue;
        }
        const vec3 d = offset_between(from, point);
        const real squared = inner(d, d);
        const real core = job->law == NBC_OFFSET ? from[3] * from[3] : from[3];
        /* A source that now coincides with the point may have been apart from it. */
        const int was_apart =
            job->has_marks ? from[NBC_RECORD - 1] != point[3] : job->is_narrowed && squared > 0;
        const real lost = was_apart ? (real)(moved / per_root) * ROUNDING : 0;
        if (squared <= point[3] && lost == 0) continue;
        const float inverse = 1 / ((float)sqrt(squared + core + lost * lost) * per_root);
        add_with_slopes(
            errors, magnitude_of(from + 4, 3) * inverse * (float)ROUNDING * (4 + moved * inverse),
            inverse);
    }
}

/* Lengths are in the root's width. An item is a task and a point of it. */
DEVICE_FUNCTION void indicate_error(const nbc_indicator_job *job, int64_t item,
                                    indicate_error_buffers buffers) {
    GLOBAL const nbc_cell_summary *summaries = buffers.summaries;
    const int64_t t = item / job->span;
    const nbc_range points = buffers.tasks[t].points;
    if (item % job->span >= points.count) return;
    const int64_t i = points.first + item % job->span;
    GLOBAL const real *point = buffers.points + i * NBC_POINT;
    int level = 0;
    while (t >= job->level[level].end_of_tasks) {
        level++;
    }
    const int32_t leaf = (int32_t)job->level[level].first + buffers.task_cells[t];
    const wide cells = (wide)(1 << level);
    float x[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const wide along =
            ((wide)point[axis] - widen(job->root.corner[axis])) / side_of(&job->root, axis);
        x[axis] = (float)(2 * (along * cells - (wide)summaries[leaf].at[axis]) - 1);
    }
    float errors[2][3] = {{0}};
    add_truncation(job, summaries, leaf, x, (float)(2 * cells), errors);
    if (!NBC_DOUBLE)
        add_rounding(job, summaries + leaf, point, buffers.point_keys[i], buffers.sources,
                     buffers.source_keys, errors[0]);
    GLOBAL float *indicator = buffers.indicators + i;
    UNROLL
    for (int at = 0; at < 6; at++) {
        if (!(job->outputs >> at / 2 & 1)) continue;
        *indicator = fmin(errors[at % 2][at / 2], 1e34F);
        indicator += job->points;
    }
}

#endif
