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

PHYSICS real chebyshev(int power, real x) {
    real previous = x;
    real current = REAL(1.0);
    for (int n = 0; n < power; n++) {
        const real next = madd(x + x, current, -previous);
        previous = current;
        current = next;
    }
    return current;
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

    for (int64_t first = 0; first < cell->sources; first += SOURCES_TO_A_PARTIAL_SUM) {
        real sums[POWERS][4];
        for (int c = 0; c <= order - a - b; c++) {
            sums[c][0] = sums[c][1] = sums[c][2] = sums[c][3] = REAL(0.0);
        }
        for (int64_t j = first; j < smaller(first + SOURCES_TO_A_PARTIAL_SUM, cell->sources); j++) {
            GLOBAL const real *record =
                (GLOBAL const real *)buffers.at[2] + (cell->first_source + j) * NBC_RECORD;
            const real z = within_cell(&frame, record, 2);
            real current = chebyshev(a, within_cell(&frame, record, 0)) *
                           chebyshev(b, within_cell(&frame, record, 1));
            if (job->channels.count > 1) {
                current *= share_of_channel(&job->channels, channel,
                                            ((wide)record[3] - widen(job->core_middle)) *
                                                widen(job->core_scale));
            }
            real previous = current * z;
            for (int c = 0; c <= order - a - b; c++) {
                for (int axis = 0; axis < 4; axis++) {
                    sums[c][axis] = madd(current, record[4 + axis], sums[c][axis]);
                }
                const real next = madd(z + z, current, -previous);
                previous = current;
                current = next;
            }
        }
        for (int c = 0; c <= order - a - b; c++) {
            GLOBAL real *moment = moments + (int64_t)term_index(a, b, c) * 3;
            UNROLL
            for (int axis = 0; axis < 3; axis++) {
                moment[axis] = first == 0 ? sums[c][axis] : moment[axis] + sums[c][axis];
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

PHYSICS void add_scaled(real *sum, real factor, GLOBAL const real *vector) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        sum[axis] = madd(factor, vector[axis], sum[axis]);
    }
}

PHYSICS void lift_child(GLOBAL const real *transfer, GLOBAL const nbc_cell *child,
                        GLOBAL const real *moments, term t, real share, real *sum) {
    for (int a = 0; a <= t.power[0]; a++) {
        for (int b = 0; b <= t.power[1]; b++) {
            const real across = share * transfer_of(transfer, child, 0, t.power[0], a) *
                                transfer_of(transfer, child, 1, t.power[1], b);
            int64_t at = term_index(a, b, 0);
            for (int c = 0; c <= t.power[2]; at += term_stride(a, b, c++)) {
                add_scaled(sum, across * transfer_of(transfer, child, 2, t.power[2], c),
                           moments + 3 * at);
            }
        }
    }
}

/* An item is a cell, a channel and a term. Buffers: cells, moments, the same of the level below,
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
        for (int octant = 0; octant < 8 && share != 0; octant++) {
            const int64_t index = cell->child[octant];
            if (index < 0) continue;
            GLOBAL const nbc_cell *child = (GLOBAL const nbc_cell *)buffers.at[2] + index;
            GLOBAL const real *moments =
                (GLOBAL const real *)buffers.at[3] +
                (index * job->child_channels.count + from) * job->coefficients * 3;
            if (child->sources > 0)
                lift_child((GLOBAL const real *)buffers.at[4], child, moments, t, share, sum);
        }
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

/* Adds what gpu_translate.h left in its slots to the locals. An item is a batch, a number of the
 * expansion and a place in the batch. Buffers: targets, locals, the slots. */
PHYSICS void add_slots(const nbc_translate_job *job, int64_t item, item_buffers buffers) {
    const int64_t numbers = 3 * job->coefficients;
    const int64_t index =
        target_in_batch(job, (GLOBAL const int32_t *)buffers.at[0], item / NBC_CELL_RUN / numbers,
                        (int)(item % NBC_CELL_RUN));
    if (index < 0) return;
    real sum = REAL(0.0);
    for (int64_t slot = 0; slot < NBC_PERMUTATIONS * job->parts; slot++) {
        sum += ((GLOBAL const real *)
                    buffers.at[2])[slot * job->batches * numbers * NBC_CELL_RUN + item];
    }
    ((GLOBAL real *)buffers.at[1])[index * numbers + item / NBC_CELL_RUN % numbers] += sum;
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
