/* Item kernels that give every field point cheap indicators of the fast multipole method's error
 * there. They only steer the sample that measures the error, so their scale need not be exact.
 *
 * The first models the error from the moments that reached the point, and from rounding. The second
 * uses the sources' absolute strengths, and so also points at sources whose moments cancel. Single
 * precision has a third, of rounding alone: the first overstates a smooth field's truncation about
 * a hundredfold, which would hide it. */
#ifndef NBC_KERNELS_INDICATOR_H
#define NBC_KERNELS_INDICATOR_H

#include "kernels/expansions.h"
#include "kernels/tree.h"
#include "physics/variant.h"
#include "physics/vector.h"

/* This many of a point's neighbours in Morton order stand in for its closest sources. */
enum { CLOSEST_SOURCES = 8 };

/* One in so many of a crowd of near sources stands in for the rest, up to a limit. */
enum { CROWD_THINNING = 32, MOST_OF_A_CROWD = 64 };

DEVICE_FUNCTION float magnitude_of(vec3 v) {
    return (float)(fabs(v.x) + fabs(v.y) + fabs(v.z));
}

DEVICE_FUNCTION vec3 vec_at(const real *values) {
    return vec(values[0], values[1], values[2]);
}

DEVICE_FUNCTION vec3 offset_between(const real *from, const real *to) {
    return vec(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
}

/* Adds up the magnitudes in a run of three or more numbers. Each thread of a GPU reads its own run,
 * so every load is a transaction, and whole quads take a quarter as many. */
DEVICE_FUNCTION float magnitude_of_run(GLOBAL const real *buffer, int64_t first, int count) {
    const int head = (int)(-first & 3);
    const int quads = (count - head) / 4;
    GLOBAL const real *run = buffer + first;
    real sum = REAL(0.0);
    UNROLL
    for (int at = 0; at < 3; at++) {
        sum += at < head ? fabs(run[at]) : 0;
    }
    UNROLL_BY_4
    for (int at = 0; at < quads; at++) {
        real quad[4];
        load_quads(quad, run + head + (int64_t)4 * at, 4);
        sum = sum + fabs(quad[0]) + fabs(quad[1]) + fabs(quad[2]) + fabs(quad[3]);
    }
    UNROLL
    for (int at = 3; at > 0; at--) {
        sum += at <= (count - head) % 4 ? fabs(run[count - at]) : 0;
    }
    return (float)sum;
}

/* One number for the size of an expansion's moments. The lowest degrees drive the error of the
 * locals, and the two highest stand in for the degrees that the expansion leaves out. */
DEVICE_FUNCTION float size_of_moments(GLOBAL const real *moments, int64_t expansion, int order) {
    const int64_t first = expansion * terms_up_to(order) * 3;
    const int top = terms_up_to(order - 2);
    const int count = terms_up_to(order) - top;
    return magnitude_of_run(moments, first, 3) + magnitude_of_run(moments, first + 3, 9) / 3 +
           4 * magnitude_of_run(moments, first + (int64_t)3 * top, 3 * count) / (float)count;
}

DEVICE_FUNCTION float strength_of_run(int are_segments, GLOBAL const real *records, int count) {
    float total = 0;
    UNROLL_BY_4
    for (int j = 0; j < count; j++) {
        real record[NBC_RECORD];
        load_quads(record, records + (int64_t)j * NBC_RECORD, NBC_RECORD);
        total += are_segments
                     ? (float)fabs(record[7]) * magnitude_of(offset_between(record, record + 4))
                     : magnitude_of(vec_at(record + 4));
    }
    return total;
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
    GLOBAL const real *records = buffers.sources + (int64_t)cell->first_source * NBC_RECORD;
    const int count = cell->splits_sources ? 0 : cell->sources;
    /* With the choice outside the loop, a GPU overlaps its reads. */
    total += job->law == NBC_SEGMENT ? strength_of_run(1, records, count)
                                     : strength_of_run(0, records, count);
    buffers.totals[index] = (real)total;
}

DEVICE_FUNCTION void find_crowds(GLOBAL const nbc_cell *cells, int64_t index,
                                 GLOBAL nbc_cell_summary *summary) {
    int32_t fullest = (int32_t)index;
    int64_t most = 0;
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t other = cells[index].neighbour[n];
        const int64_t sources = sources_of(cells, other == index ? -1 : other);
        fullest = sources > most ? other : fullest;
        most = sources > most ? sources : most;
    }
    summary->crowds[0].first = cells[index].first_near;
    summary->crowds[0].count = (int32_t)cells[index].all_sources;
    summary->crowds[1].first = cells[fullest].first_near;
    summary->crowds[1].count = (int32_t)most;
}

/* An item is a cell. */
DEVICE_FUNCTION void size_sources(const nbc_summary_job *job, int64_t index,
                                  size_sources_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    GLOBAL nbc_cell_summary *summaries = buffers.summaries;
    float size[2] = {0, (float)buffers.totals[index]};
    for (int64_t channel = 0; channel < job->channels && cell->all_sources > 0; channel++) {
        size[0] +=
            size_of_moments(buffers.moments, index * job->channels + channel, (int)job->order);
    }
    GLOBAL nbc_cell_summary *summary = summaries + job->first + index;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        summary->at[axis] = cell->at[axis];
    }
    summary->first_source = cell->first_source;
    summary->sources = cell->sources;
    if (!NBC_DOUBLE && is_point_leaf(cell)) find_crowds(buffers.cells, index, summary);
    summary->parent = job->has_parent ? (int32_t)job->first_parent + cell->parent : -1;
    UNROLL
    for (int kind = 0; kind < 2; kind++) {
        summary->own[kind] = size[kind];
        summary->far[kind][0] = summary->far[kind][1] = summary->far[kind][2] = 0;
    }
}

/* Adds the sizes of the children of three of a parent's neighbours, which form a row along x. The
 * cell is in the `corner` of its parent. Nothing here branches, so that a GPU overlaps the reads: a
 * cell that is absent is read as the first, and left out of the sum. */
DEVICE_FUNCTION void add_row_of_uncles(GLOBAL const nbc_cell *parents,
                                       GLOBAL const nbc_cell_summary *summaries,
                                       const int32_t uncles[3], int row, const int corner[3],
                                       const float weights[2], float far[2]) {
    int32_t children[3][8];
    UNROLL
    for (int n = 0; n < 3; n++) {
        GLOBAL const nbc_cell *uncle = parents + (uncles[n] < 0 ? 0 : uncles[n]);
        const int32_t octants = uncle->source_octants & (uncles[n] < 0 ? 0 : 255);
        UNROLL
        for (int octant = 0; octant < 8; octant++) {
            children[n][octant] = uncle->child[octant] | ((octants >> octant & 1) - 1);
        }
    }
    UNROLL
    for (int at = 0; at < 3 * 8; at++) {
        const int32_t child = children[at / 8][at % 8];
        GLOBAL const nbc_cell_summary *other = summaries + (child < 0 ? 0 : child);
        const float own[2] = {other->own[0], other->own[1]};
        const int x = 2 * (at / 8 - 1) + (at & 1) - corner[0];
        const int y = 2 * (row % 3 - 1) + (at >> 1 & 1) - corner[1];
        const int z = 2 * (row / 3 - 1) + (at >> 2 & 1) - corner[2];
        const int squared = x * x + y * y + z * z;
        const int counts = (squared >= 4) & (child >= 0);
        const float beyond = squared <= 6 ? weights[0] : weights[1];
        const float weight = squared == 4 ? 1.0F : beyond;
        far[0] += weight * (counts ? own[0] : 0);
        far[1] += weight * (counts ? own[1] : 0);
    }
}

/* Adds up the sizes in a cell's interaction list, giving the nearest cells the most weight. An item
 * is a cell and a layer of its parent's neighbours. */
DEVICE_FUNCTION void size_far_sources(const nbc_summary_job *job, int64_t item,
                                      size_far_sources_buffers buffers) {
    const int64_t index = item / NBC_LAYERS;
    const int layer = (int)(item % NBC_LAYERS);
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    GLOBAL nbc_cell_summary *summaries = buffers.summaries + job->first;
    if (cell->points == 0) return;
    const float decay = (float)widen(job->decay);
    /* Of the cells beyond the nearest. The matrices of more distant offsets are truncated, which
     * leaves them about a tenth of the nearest one's error. */
    const float weights[2] = {fmax(decay, 0.1F), fmax(decay * decay, 0.05F)};
    float far[2] = {0, 0};
    for (int64_t other = layer; other < job->top_cells; other += NBC_LAYERS) {
        /* The top of a periodic tree has no parents' neighbours. Every cell acts, by some image. */
        far[0] += weights[0] * summaries[other].own[0];
        far[1] += weights[0] * summaries[other].own[1];
    }
    const int corner[3] = {cell->at[0] & 1, cell->at[1] & 1, cell->at[2] & 1};
    GLOBAL const int32_t *neighbours = buffers.parents[cell->parent].neighbour + (int64_t)9 * layer;
    DO_NOT_UNROLL
    for (int row = 3 * layer; row < 3 * layer + 3; row++, neighbours += 3) {
        const int32_t uncles[3] = {neighbours[0], neighbours[1], neighbours[2]};
        if ((uncles[0] & uncles[1] & uncles[2]) < 0) continue;
        add_row_of_uncles(buffers.parents, summaries, uncles, row, corner, weights, far);
    }
    summaries[index].far[0][layer] = far[0];
    summaries[index].far[1][layer] = far[1];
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
    const float per_order = (float)reciprocal((real)order);
    for (; at >= 0; at = summaries[at].parent) {
        float outermost = 0; /* without fmax, which is a call on some CPUs */
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            outermost = fabs(x[axis]) > outermost ? fabs(x[axis]) : outermost;
        }
        outermost = outermost < 1 ? outermost : 1;
        const float slope =
            inverse_half_width * order *
            (float)inverse_root((real)(1 - outermost * outermost + 4 * per_order * per_order));
        const float unit = (float)widen(job->truncation) * inverse_half_width * per_order;
        UNROLL
        for (int kind = 0; kind < 2; kind++) {
            GLOBAL const float *far = summaries[at].far[kind];
            add_with_slopes(errors[kind], unit * (far[0] + far[1] + far[2]), slope);
        }
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            x[axis] = (x[axis] + (summaries[at].at[axis] & 1 ? 1.0F : -1.0F)) / 2;
        }
        inverse_half_width /= 2;
    }
}

/* Close to a segment, the offset across it is a small difference of products as long as it is. A
 * point on the wire gets nothing, and so no error either. */
DEVICE_FUNCTION void add_segment_rounding(const real *point, const real *from, float per_root,
                                          float moved, float *errors) {
    const vec3 along = times((real)per_root, offset_between(from, from + 4));
    const vec3 start = times((real)per_root, offset_between(from, point));
    const real squared = inner(along, along);
    if (!(squared > 0)) return;
    const real nearest = fmin(fmax(inner(start, along) / squared, REAL(0.0)), REAL(1.0));
    const vec3 d = times_plus(-nearest, along, start);
    const float distance = fmax((float)sqrt(inner(d, d)), (float)from[3] * per_root);
    const float extent = (float)sqrt(squared);
    if (distance <= -(float)from[3] * per_root) return;
    if (distance <= 4 * (float)ROUNDING * magnitude_of(vec_at(point)) * per_root) return;
    add_with_slopes(errors,
                    (float)fabs(from[7]) / per_root * fmin(extent / distance, 2.0F) *
                        (float)ROUNDING * (4 + (moved + extent) / distance),
                    1 / distance);
}

DEVICE_FUNCTION void add_particle_rounding(const nbc_indicator_job *job, const real *point,
                                           const real *from, float moved, float *errors) {
    const float width = (float)widen(job->root_width);
    const vec3 d = offset_between(from, point);
    const real squared = inner(d, d);
    const real core = job->law == NBC_OFFSET ? from[3] * from[3] : from[3];
    /* A source that now coincides with the point may have been apart from it. */
    const int is_marked_apart = from[NBC_RECORD - 1] != point[3];
    const int is_apart = squared > 0;
    const int was_apart = job->has_marks ? is_marked_apart : is_apart;
    const real lost = (real)((float)was_apart * moved * width) * ROUNDING;
    const real least = REAL(0x1p-126); /* keeps the inverse finite */
    const float inverse = width * (float)inverse_root(squared + core + lost * lost + least);
    const float error =
        magnitude_of(vec_at(from + 4)) * inverse * (float)ROUNDING * (4 + moved * inverse);
    const int coincides = (squared <= point[3]) & (lost == 0);
    add_with_slopes(errors, coincides ? 0 : error, inverse);
}

/* Moves a source to its image that is nearest to the point. */
DEVICE_FUNCTION void take_nearest_image(const nbc_indicator_job *job, const real *point,
                                        real *from) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const real period = (real)widen(job->period[axis]);
        const real apart = point[axis] - from[axis];
        const real shift = 2 * apart > period ? period : 2 * apart < -period ? -period : 0;
        from[axis] += shift;
        if (job->law == NBC_SEGMENT) from[4 + axis] += shift;
    }
}

/* For `count` sources that are `step` apart. */
DEVICE_FUNCTION void add_rounding_of_run(const nbc_indicator_job *job, const real *point,
                                         GLOBAL const real *records, int count, int64_t step,
                                         float *errors) {
    const float per_root = (float)reciprocal((real)widen(job->root_width));
    const float moved = job->is_narrowed ? magnitude_of(vec_at(point)) * per_root : 0.0F;
    real from[NBC_RECORD];
    if (job->law == NBC_SEGMENT) {
        for (int j = 0; j < count; j++) {
            load_quads(from, records + j * step * NBC_RECORD, NBC_RECORD);
            take_nearest_image(job, point, from);
            add_segment_rounding(point, from, per_root, moved, errors);
        }
        return;
    }
    UNROLL_BY_4
    for (int j = 0; j < count; j++) {
        load_quads(from, records + j * step * NBC_RECORD, NBC_RECORD);
        take_nearest_image(job, point, from);
        add_particle_rounding(job, point, from, moved, errors);
    }
}

/* Adds the rounding error of a point's closest pairs. Their terms are large, so their rounding
 * remains even if they cancel. They are also the most sensitive to positions that were narrowed
 * from double to single precision. */
DEVICE_FUNCTION void add_closest_rounding(const nbc_indicator_job *job,
                                          GLOBAL const nbc_cell_summary *leaf, int64_t i,
                                          const real *point, indicate_error_buffers buffers,
                                          float *errors) {
    const int64_t middle =
        job->points_are_sources
            ? i
            : leaf->first_source + keys_before(buffers.source_keys + leaf->first_source,
                                               leaf->sources, buffers.point_keys[i]);
    const int64_t start = middle - CLOSEST_SOURCES / 2;
    const int64_t first = start > leaf->first_source ? start : leaf->first_source;
    const int count =
        (int)(smaller(start + CLOSEST_SOURCES, leaf->first_source + leaf->sources) - first);
    add_rounding_of_run(job, point, buffers.sources + first * NBC_RECORD, count, 1, errors);
}

/* A small winding with few points beside it stays in one leaf, where thousands of its terms cancel.
 * Their partial sums are large, and lose about one rounding of each term; a lone pair loses four.
 */
DEVICE_FUNCTION void add_crowd_rounding(const nbc_indicator_job *job,
                                        GLOBAL const nbc_cell_summary *leaf, const real *point,
                                        GLOBAL const real *sources, float *errors) {
    DO_NOT_UNROLL
    for (int crowd = 0; crowd < 2; crowd++) {
        const int taken = (int)smaller(leaf->crowds[crowd].count / CROWD_THINNING, MOST_OF_A_CROWD);
        if (taken == 0) continue;
        const int step = leaf->crowds[crowd].count / taken;
        const int64_t first = (int64_t)leaf->crowds[crowd].first + step / 2;
        float sampled[3] = {0, 0, 0};
        add_rounding_of_run(job, point, sources + first * NBC_RECORD, taken, step, sampled);
        UNROLL
        for (int output = 0; output < 3; output++) {
            errors[output] += sampled[output] * (float)step / 4;
        }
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
    real point[NBC_POINT];
    load_quads(point, buffers.points + i * NBC_POINT, NBC_POINT);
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
            ((wide)point[axis] - widen(job->corner[axis])) * widen(job->per_side[axis]);
        x[axis] = (float)(2 * (along * cells - (wide)summaries[leaf].at[axis]) - 1);
    }
    enum { KINDS = NBC_DOUBLE ? 2 : 3 };
    float errors[3][3] = {{0}};
    if (!NBC_DOUBLE) {
        add_closest_rounding(job, summaries + leaf, i, point, buffers, errors[2]);
        add_crowd_rounding(job, summaries + leaf, point, buffers.sources, errors[2]);
    }
    UNROLL
    for (int output = 0; output < 3; output++) {
        errors[0][output] = errors[2][output];
    }
    add_truncation(job, summaries, leaf, x, (float)(2 * cells), errors);
    GLOBAL float *indicator = buffers.indicators + i;
    UNROLL
    for (int at = 0; at < 3 * KINDS; at++) {
        if (!(job->outputs >> at / KINDS & 1)) continue;
        *indicator = fmin(errors[at % KINDS][at / KINDS], 1e34F);
        indicator += job->points;
    }
}

#endif
