/* The downward pass: l2l starts a cell's local expansion from its parent's, m2l adds the cells of
 * its interaction list, and l2p evaluates it at the field points. m2l itself is in each device's
 * own file: see item_list.h. */
#ifndef NBC_KERNELS_DOWNWARD_H
#define NBC_KERNELS_DOWNWARD_H

#include "kernels/expansions.h"
#include "physics/variant.h"

/* Entry (a, b) of the transfer table for this child, along one axis. */
DEVICE_FUNCTION real transfer_of(GLOBAL const real *transfer, GLOBAL const nbc_cell *child,
                                 int axis, int a, int b) {
    const real entry = transfer[a * POWERS + b];
    return child->at[axis] & 1 ? entry : mirrored(entry, a, b);
}

/* An item is a cell and a term. Low terms take far more work than high ones, so items go [run of
 * cells][term][cell], which gives a GPU's neighbouring threads the same. The factor 1/2 is the
 * ratio of the two cells' half widths. */
DEVICE_FUNCTION void l2l(const nbc_downward_job *job, int64_t item, l2l_buffers buffers) {
    const int64_t run = item / NBC_CELL_RUN / job->coefficients;
    const int64_t index = run * NBC_CELL_RUN + item % NBC_CELL_RUN;
    const int number = (int)(item / NBC_CELL_RUN - run * job->coefficients);
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    GLOBAL const real *transfer = buffers.transfer;
    if (index >= job->cells || cell->points == 0) return;
    const term t = term_at(number);
    const int order = job->has_parent ? (int)job->order : -1;
    real sum[3] = {REAL(0.0), REAL(0.0), REAL(0.0)};
    for (int a = t.power[0]; a + t.power[1] + t.power[2] <= order; a++) {
        for (int b = t.power[1]; a + b + t.power[2] <= order; b++) {
            const real across = transfer_of(transfer, cell, 0, a, t.power[0]) *
                                transfer_of(transfer, cell, 1, b, t.power[1]);
            int64_t at = cell->parent * job->coefficients + term_index(a, b, t.power[2]);
            for (int c = t.power[2]; a + b + c <= order; at += term_stride(a, b, c++)) {
                add_scaled(sum, across * transfer_of(transfer, cell, 2, c, t.power[2]),
                           buffers.parent_locals + 3 * at);
            }
        }
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        buffers.locals[(index * job->coefficients + number) * 3 + axis] = REAL(0.5) * sum[axis];
    }
}

/* A GPU's m2l works on batches of NBC_CELL_RUN target cells. Returns the cell at a place in a
 * batch, or -1 if the last batch does not reach that far. */
DEVICE_FUNCTION int32_t target_in_batch(const nbc_m2l_job *job, GLOBAL const int32_t *targets,
                                        int64_t batch, int place) {
    const int64_t at = batch * NBC_CELL_RUN + place;
    return at < job->cells.count ? targets[job->cells.first + at] : -1;
}

/* Adds the slots that a GPU's m2l has filled to the locals. An item is one number of one target's
 * expansion. Items go [eight targets][number][target], so that neighbouring threads touch nearby
 * memory both in the slots and in the locals. */
DEVICE_FUNCTION void add_slots(const nbc_m2l_job *job, int64_t item, add_slots_buffers buffers) {
    const int64_t numbers = 3 * job->coefficients;
    const int64_t number = item / 8 % numbers;
    const int64_t target = item / 8 / numbers * 8 + item % 8;
    const int64_t batch = target / NBC_CELL_RUN;
    const int place = (int)(target % NBC_CELL_RUN);
    const int64_t index = target_in_batch(job, buffers.targets, batch, place);
    if (index < 0) return;
    GLOBAL const real *slots = buffers.slots + (batch * numbers + number) * NBC_CELL_RUN + place;
    real sum = REAL(0.0);
    UNROLL_BY_4
    for (int64_t slot = 0; slot < job->slots; slot++) {
        sum += slots[slot * job->batches * numbers * NBC_CELL_RUN];
    }
    buffers.locals[index * numbers + number] += sum;
}

/* T_n(x) and its first two derivatives, by a variable along which x has this slope. */
DEVICE_FUNCTION void tabulate(int order, real x, real slope, real table[POWERS][3]) {
    real previous[3] = {x, slope, REAL(0.0)};
    real current[3] = {REAL(1.0), REAL(0.0), REAL(0.0)};
    for (int n = 0; n <= order; n++) {
        const real next[3] = {
            madd(x + x, current[0], -previous[0]),
            madd(x + x, current[1], REAL(2.0) * slope * current[0] - previous[1]),
            madd(x + x, current[2], REAL(4.0) * slope * current[1] - previous[2])};
        UNROLL
        for (int d = 0; d < 3; d++) {
            table[n][d] = previous[d] = current[d];
            current[d] = next[d];
        }
    }
}

/* slopes[i][j][k] is the expansion differentiated i times by x, j by y and k by z, up to `most`. */
DEVICE_FUNCTION void differentiate(GLOBAL const real *expansion, int order, int most,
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
DEVICE_FUNCTION real curl_of(real slopes[3][3][3][3], int a, int along) {
    const int b = (a + 1) % 3;
    const int c = (a + 2) % 3;
    return slopes[(b == 0) + (along == 0)][(b == 1) + (along == 1)][(b == 2) + (along == 2)][c] -
           slopes[(c == 0) + (along == 0)][(c == 1) + (along == 1)][(c == 2) + (along == 2)][b];
}

/* Writes the far field as the first value of a point's sums; the near field is added later. An item
 * is a task and one of its points. */
DEVICE_FUNCTION void l2p(const nbc_downward_job *job, int64_t item, l2p_buffers buffers) {
    const int64_t t = job->first_task + item / job->span;
    const nbc_range points = buffers.tasks[t].points;
    if (item % job->span >= points.count) return;
    const int64_t point = points.first + item % job->span;
    const int64_t index = buffers.task_cells[t];
    cell_frame frame;
    find_frame(&job->grid, buffers.cells + index, &frame);
    GLOBAL const real *expansion = buffers.locals + index * job->coefficients * 3;
    real tables[3][POWERS][3];
    real slopes[3][3][3][3] = {{{{REAL(0.0)}}}};
    const real scale = (real)(2 / widen(job->grid.width));
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        tabulate((int)job->order,
                 within_cell(&frame, buffers.points[point * NBC_POINT + axis], axis),
                 frame.inverse_half_side[axis] / scale, tables[axis]);
    }
    if (job->mode & NBC_WITH_GRADIENT) {
        differentiate(expansion, (int)job->order, 2, tables, slopes);
    } else {
        differentiate(expansion, (int)job->order, 1, tables, slopes);
    }

    GLOBAL real *sums = buffers.sums + point;
    UNROLL
    for (int a = 0; a < 3; a++) {
        sums[plane_of(job->points, 0, 0, a)] = curl_of(slopes, a, 3) * scale * scale;
        if (job->mode & NBC_WITH_POTENTIAL)
            sums[plane_of(job->points, 0, 0, NBC_POTENTIAL_AT + a)] = slopes[0][0][0][a] * scale;
        for (int b = 0; b < 3 && job->mode & NBC_WITH_GRADIENT; b++) {
            sums[plane_of(job->points, 0, 0, NBC_GRADIENT_AT(job->mode) + 3 * a + b)] =
                curl_of(slopes, a, b) * scale * scale * scale;
        }
    }
}

#endif
