/* Item kernels of the far field. A cell's moments are sum W T_a T_b T_c over its sources, stored
 * [cell][channel][term][3]. Its local expansion is that of the far sources' potential times its
 * half width, stored [cell][term][3]. Each item owns what it writes, so the order of sums is fixed.
 *
 * `transfer` holds T_a((x + 1)/2) = sum over b <= a of transfer[a][b] T_b(x). */
#ifndef NBC_KERNELS_FAR_FIELD_H
#define NBC_KERNELS_FAR_FIELD_H

#include "kernels/tree.h"
#include "physics/expansion.h"
#include "physics/variant.h"

enum { POWERS = NBC_MAX_ORDER + 1, SOURCES_TO_A_PARTIAL_SUM = 512 };

/* Moments are gathered for this many sources and powers of z at once, which registers can hold. */
enum { SOURCE_LANES = 4, POWER_RUN = 11 };

/* A centre in two parts, so that a point's offset from it is good to rounding in single precision.
 */
typedef struct {
    real centre[3], remainder[3], inverse_half_width;
} cell_frame;

/* Not returned by value, which Oclgrind cannot run. */
PHYSICS void find_frame(const nbc_grid *grid, GLOBAL const nbc_cell *cell, cell_frame *frame) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const wide centre =
            widen(grid->corner[axis]) + (wide)(2 * cell->at[axis] + 1) * widen(grid->width) / 2;
        frame->centre[axis] = (real)centre;
        frame->remainder[axis] = (real)(centre - (wide)frame->centre[axis]);
    }
    frame->inverse_half_width = (real)(2 / widen(grid->width));
}

PHYSICS real within_cell(const cell_frame *frame, GLOBAL const real *position, int axis) {
    return (position[axis] - frame->centre[axis] - frame->remainder[axis]) *
           frame->inverse_half_width;
}

/* Lagrange's weight. */
PHYSICS real share_of_channel(const nbc_channels *channels, int64_t channel, wide t) {
    wide above = 1;
    wide below = 1;
    for (int64_t other = 0; other < channels->count; other++) {
        if (other == channel) continue;
        above *= t - widen(channels->node[other]);
        below *= widen(channels->node[channel]) - widen(channels->node[other]);
    }
    return (real)(above / below);
}

/* A factor times T_n(x) and T_(n-1)(x), for some sources. */
typedef struct {
    real twice_x[SOURCE_LANES], current[SOURCE_LANES], previous[SOURCE_LANES];
} recurrence;

PHYSICS void raise_power(recurrence *t) {
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        const real next = madd(t->twice_x[s], t->current[s], -t->previous[s]);
        t->previous[s] = t->current[s];
        t->current[s] = next;
    }
}

/* What it had becomes the factor. */
PHYSICS void times_chebyshev(recurrence *t, int power, const real x[SOURCE_LANES]) {
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        t->twice_x[s] = x[s] + x[s];
        t->previous[s] = t->current[s] * x[s];
    }
    DO_NOT_UNROLL
    for (int n = 0; n < power; n++) {
        raise_power(t);
    }
}

/* Adds the first SOURCE_LANES of `left` records to `count` moments, from `lowest` up in z. */
PHYSICS void gather_sources(const nbc_upward_job *job, int64_t channel, const cell_frame *frame,
                            GLOBAL const real *records, int left, term lowest, int count,
                            real sums[POWER_RUN][4]) {
    real position[3][SOURCE_LANES];
    real strength[SOURCE_LANES][4];
    recurrence t;
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        GLOBAL const real *record = records + (s < left ? s * NBC_RECORD : 0);
        UNROLL
        for (int axis = 0; axis < 4; axis++) {
            if (axis < 3) position[axis][s] = within_cell(frame, record, axis);
            strength[s][axis] = record[4 + axis];
        }
        t.current[s] = s < left ? REAL(1.0) : REAL(0.0);
    }
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        if (job->channels.count == 1 || s >= left) continue;
        const wide core = (wide)records[s * NBC_RECORD + 3] - widen(job->core_middle);
        t.current[s] = share_of_channel(&job->channels, channel, core * widen(job->core_scale));
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        times_chebyshev(&t, lowest.power[axis], position[axis]);
    }
    UNROLL
    for (int c = 0; c < POWER_RUN; c++) {
        if (c >= count) continue;
        UNROLL
        for (int s = 0; s < SOURCE_LANES; s++) {
            EACH_LANE
            for (int axis = 0; axis < 4; axis++) {
                sums[c][axis] = madd(t.current[s], strength[s][axis], sums[c][axis]);
            }
        }
        raise_power(&t);
    }
}

/* An item is a leaf, a channel and the powers of x and y. Buffers: cells, moments, sources. */
PHYSICS void gather_moments(const nbc_upward_job *job, int64_t item, item_buffers buffers) {
    const int order = (int)job->order;
    const int64_t pairs = (order + 1) * (order + 2) / 2;
    const int64_t channel = item / pairs % job->channels.count;
    GLOBAL const nbc_cell *cell =
        (GLOBAL const nbc_cell *)buffers.at[0] + item / pairs / job->channels.count;
    if (cell->sources == 0 || cell->splits_sources) return;
    int b = 0;
    const int a = pair_at((int)(item % pairs), &b);
    cell_frame frame;
    find_frame(&job->grid, cell, &frame);
    GLOBAL real *moments = (GLOBAL real *)buffers.at[1] + item / pairs * job->coefficients * 3;
    GLOBAL const real *records =
        (GLOBAL const real *)buffers.at[2] + (int64_t)cell->first_source * NBC_RECORD;

    for (term lowest = {{a, b, 0}}; a + b + lowest.power[2] <= order;
         lowest.power[2] += POWER_RUN) {
        const int count = order + 1 - a - b - lowest.power[2];
        for (int64_t first = 0; first < cell->sources; first += SOURCES_TO_A_PARTIAL_SUM) {
            const int sources = (int)smaller(SOURCES_TO_A_PARTIAL_SUM, cell->sources - first);
            real sums[POWER_RUN][4] = {{REAL(0.0)}};
            for (int j = 0; j < sources; j += SOURCE_LANES) {
                gather_sources(job, channel, &frame, records + (first + j) * NBC_RECORD,
                               sources - j, lowest, count, sums);
            }
            UNROLL
            for (int c = 0; c < POWER_RUN; c++) {
                if (c >= count) continue;
                GLOBAL real *moment = moments + (int64_t)term_index(a, b, lowest.power[2] + c) * 3;
                UNROLL
                for (int axis = 0; axis < 3; axis++) {
                    moment[axis] = first == 0 ? sums[c][axis] : moment[axis] + sums[c][axis];
                }
            }
        }
    }
}

/* The part of the parent's T_upper that is the child's T_lower, along an axis. */
PHYSICS real transfer_of(GLOBAL const real *transfer, GLOBAL const nbc_cell *child, int axis,
                         int upper, int lower) {
    const real factor = transfer[upper * POWERS + lower];
    return (child->at[axis] & 1) == 0 && ((upper + lower) & 1) ? -factor : factor;
}

PHYSICS real sign_of_power(int power) {
    return power & 1 ? REAL(-1.0) : REAL(1.0);
}

PHYSICS void add_scaled(real *sum, real factor, GLOBAL const real *vector) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        sum[axis] = madd(factor, vector[axis], sum[axis]);
    }
}

/* `children` has each octant's moments, or NULL. They share all but a sign, and their reads
 * overlap.
 */
PHYSICS void lift_children(GLOBAL const real *transfer, GLOBAL const real *children[8], term t,
                           real share, real *sum) {
    for (int a = 0; a <= t.power[0]; a++) {
        for (int b = 0; b <= t.power[1]; b++) {
            const real across =
                share * transfer[t.power[0] * POWERS + a] * transfer[t.power[1] * POWERS + b];
            int64_t at = term_index(a, b, 0);
            for (int c = 0; c <= t.power[2]; at += term_stride(a, b, c++)) {
                const real mirrored[3] = {sign_of_power(t.power[0] + a),
                                          sign_of_power(t.power[1] + b),
                                          sign_of_power(t.power[2] + c)};
                const real factor = across * transfer[t.power[2] * POWERS + c];
                UNROLL
                for (int octant = 0; octant < 8; octant++) {
                    const real sign = (octant & 1 ? 1 : mirrored[0]) *
                                      (octant & 2 ? 1 : mirrored[1]) *
                                      (octant & 4 ? 1 : mirrored[2]);
                    if (children[octant]) add_scaled(sum, sign * factor, children[octant] + 3 * at);
                }
            }
        }
    }
}

/* An item is a cell, a channel and a term. Buffers: cells, moments, the moments of the level below,
 * transfer. A child has at least its parent's channels, so mixing them down is exact. */
PHYSICS void lift_moments(const nbc_upward_job *job, int64_t item, item_buffers buffers) {
    const int64_t channel = item / job->coefficients % job->channels.count;
    GLOBAL const nbc_cell *cell =
        (GLOBAL const nbc_cell *)buffers.at[0] + item / job->coefficients / job->channels.count;
    if (!cell->splits_sources) return;
    const term t = term_at((int)(item % job->coefficients));
    real sum[3] = {REAL(0.0), REAL(0.0), REAL(0.0)};
    for (int64_t from = 0; from < job->child_channels.count; from++) {
        const real share =
            share_of_channel(&job->channels, channel, widen(job->child_channels.node[from]));
        GLOBAL const real *children[8];
        UNROLL
        for (int octant = 0; octant < 8; octant++) {
            const int64_t expansion = cell->child[octant] * job->child_channels.count + from;
            children[octant] =
                cell->source_octants >> octant & 1
                    ? (GLOBAL const real *)buffers.at[2] + expansion * job->coefficients * 3
                    : 0;
        }
        if (share != 0) lift_children((GLOBAL const real *)buffers.at[3], children, t, share, sum);
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        ((GLOBAL real *)buffers.at[1])[item * 3 + axis] = sum[axis];
    }
}

/* Starts a local expansion from the parent's. An item is a cell and a term. Buffers: cells, locals,
 * the parents' locals, transfer. */
PHYSICS void inherit_local(const nbc_downward_job *job, int64_t item, item_buffers buffers) {
    GLOBAL const nbc_cell *cell = (GLOBAL const nbc_cell *)buffers.at[0] + item / job->coefficients;
    GLOBAL const real *transfer = (GLOBAL const real *)buffers.at[3];
    if (points_within(cell, job->points).count == 0) return;
    const term t = term_at((int)(item % job->coefficients));
    const int order = job->has_parent ? (int)job->order : -1;
    real sum[3] = {REAL(0.0), REAL(0.0), REAL(0.0)};
    for (int a = t.power[0]; a + t.power[1] + t.power[2] <= order; a++) {
        for (int b = t.power[1]; a + b + t.power[2] <= order; b++) {
            const real across = transfer_of(transfer, cell, 0, a, t.power[0]) *
                                transfer_of(transfer, cell, 1, b, t.power[1]);
            int64_t at = cell->parent * job->coefficients + term_index(a, b, t.power[2]);
            for (int c = t.power[2]; a + b + c <= order; at += term_stride(a, b, c++)) {
                add_scaled(sum, across * transfer_of(transfer, cell, 2, c, t.power[2]),
                           (GLOBAL const real *)buffers.at[2] + 3 * at);
            }
        }
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        ((GLOBAL real *)buffers.at[1])[item * 3 + axis] = REAL(0.5) * sum[axis];
    }
}

/* A GPU translates to batches of NBC_CELL_RUN targets. This is -1 past the last. */
PHYSICS int32_t target_in_batch(const nbc_translate_job *job, GLOBAL const int32_t *targets,
                                int64_t batch, int place) {
    const int64_t at = batch * NBC_CELL_RUN + place;
    return at < job->cells.count ? targets[job->cells.first + at] : -1;
}

/* Adds what a GPU's translations left in their slots to the locals. An item is eight places of a
 * batch, a number of the expansion and one of those places, so that neighbouring items are close in
 * both. Buffers: targets, locals, the slots. */
PHYSICS void add_slots(const nbc_translate_job *job, int64_t item, item_buffers buffers) {
    const int64_t numbers = 3 * job->coefficients;
    const int64_t number = item / 8 % numbers;
    const int64_t target = item / 8 / numbers * 8 + item % 8;
    const int64_t batch = target / NBC_CELL_RUN;
    const int place = (int)(target % NBC_CELL_RUN);
    const int64_t index = target_in_batch(job, (GLOBAL const int32_t *)buffers.at[0], batch, place);
    if (index < 0) return;
    GLOBAL const real *slots =
        (GLOBAL const real *)buffers.at[2] + (batch * numbers + number) * NBC_CELL_RUN + place;
    real sum = REAL(0.0);
    for (int64_t part = 0; part < job->parts; part++) {
        UNROLL
        for (int p = 0; p < NBC_PERMUTATIONS; p++) {
            sum += slots[(p * job->parts + part) * job->batches * numbers * NBC_CELL_RUN];
        }
    }
    ((GLOBAL real *)buffers.at[1])[index * numbers + number] += sum;
}

/* T_n(x) and its first two derivatives. */
PHYSICS void tabulate(int order, real x, real table[POWERS][3]) {
    real previous[3] = {x, REAL(1.0), REAL(0.0)};
    real current[3] = {REAL(1.0), REAL(0.0), REAL(0.0)};
    for (int n = 0; n <= order; n++) {
        const real next[3] = {madd(x + x, current[0], -previous[0]),
                              madd(x + x, current[1], REAL(2.0) * current[0] - previous[1]),
                              madd(x + x, current[2], REAL(4.0) * current[1] - previous[2])};
        UNROLL
        for (int d = 0; d < 3; d++) {
            table[n][d] = previous[d] = current[d];
            current[d] = next[d];
        }
    }
}

/* slopes[i][j][k] is the expansion differentiated i times by x, j by y and k by z, up to `most`. */
PHYSICS void differentiate(GLOBAL const real *expansion, int order, int most,
                           real tables[3][POWERS][3], real slopes[3][3][3][3]) {
    for (int a = 0; a <= order; a++) {
        real plane[3][3][3] = {{{REAL(0.0)}}};
        for (int b = 0; a + b <= order; b++) {
            real line[3][3] = {{REAL(0.0)}};
            int64_t at = term_index(a, b, 0);
            for (int c = 0; a + b + c <= order; at += term_stride(a, b, c++)) {
                UNROLL
                for (int k = 0; k <= most; k++) {
                    add_scaled(line[k], tables[2][c][k], expansion + 3 * at);
                }
            }
            UNROLL
            for (int n = 0; n < 27; n++) {
                const int j = n / 9;
                const int k = n / 3 % 3;
                if (j + k <= most)
                    plane[j][k][n % 3] = madd(tables[1][b][j], line[k][n % 3], plane[j][k][n % 3]);
            }
        }
        UNROLL
        for (int n = 0; n < 27; n++) {
            const int i = n / 9;
            const int j = n / 3 % 3;
            const int k = n % 3;
            if (i + j + k > most) continue;
            UNROLL
            for (int axis = 0; axis < 3; axis++) {
                slopes[i][j][k][axis] =
                    madd(tables[0][a][i], plane[j][k][axis], slopes[i][j][k][axis]);
            }
        }
    }
}

/* Component a of the curl, differentiated along `along` unless that is 3. */
PHYSICS real curl_of(real slopes[3][3][3][3], int a, int along) {
    const int b = (a + 1) % 3;
    const int c = (a + 2) % 3;
    return slopes[(b == 0) + (along == 0)][(b == 1) + (along == 1)][(b == 2) + (along == 2)][c] -
           slopes[(c == 0) + (along == 0)][(c == 1) + (along == 1)][(c == 2) + (along == 2)][b];
}

/* Starts a point's sums from its leaf's expansion. An item is a task and a point of it.
 * Buffers: cells, locals, tasks, each task's cell, points, sums. */
PHYSICS void evaluate_local(const nbc_downward_job *job, int64_t item, item_buffers buffers) {
    const int64_t t = job->first_task + item / job->span;
    const nbc_range points = ((GLOBAL const nbc_task *)buffers.at[2])[t].points;
    if (item % job->span >= points.count) return;
    const int64_t point = points.first + item % job->span;
    const int64_t index = ((GLOBAL const int32_t *)buffers.at[3])[t];
    cell_frame frame;
    find_frame(&job->grid, (GLOBAL const nbc_cell *)buffers.at[0] + index, &frame);
    GLOBAL const real *expansion =
        (GLOBAL const real *)buffers.at[1] + index * job->coefficients * 3;
    real tables[3][POWERS][3];
    real slopes[3][3][3][3] = {{{{REAL(0.0)}}}};
    for (int axis = 0; axis < 3; axis++) {
        tabulate((int)job->order,
                 within_cell(&frame, (GLOBAL const real *)buffers.at[4] + point * NBC_POINT, axis),
                 tables[axis]);
    }
    if (job->mode & NBC_WITH_GRADIENT) {
        differentiate(expansion, (int)job->order, 2, tables, slopes);
    } else {
        differentiate(expansion, (int)job->order, 1, tables, slopes);
    }

    GLOBAL real *sums = (GLOBAL real *)buffers.at[5] + point;
    const real scale = frame.inverse_half_width;
    UNROLL
    for (int a = 0; a < 3; a++) {
        sums[plane_of(job->points.count, 0, 0, a)] = curl_of(slopes, a, 3) * scale * scale;
        if (job->mode & NBC_WITH_POTENTIAL)
            sums[plane_of(job->points.count, 0, 0, NBC_POTENTIAL_AT + a)] =
                slopes[0][0][0][a] * scale;
        for (int b = 0; b < 3 && job->mode & NBC_WITH_GRADIENT; b++) {
            sums[plane_of(job->points.count, 0, 0, NBC_GRADIENT_AT(job->mode) + 3 * a + b)] =
                curl_of(slopes, a, b) * scale * scale * scale;
        }
    }
}

#endif
