/* The downward pass: l2l starts a cell's local expansion from its parent's, m2l adds the cells of
 * its interaction list, and l2p evaluates it at the field points. m2l itself is in each device's
 * own file: see item_list.h. */
#ifndef NBC_KERNELS_DOWNWARD_H
#define NBC_KERNELS_DOWNWARD_H

#include "kernels/expansions.h"
#include "physics/variant.h"

/* Adds `count` vectors to those of the lower and of the upper children along an axis, given the
 * transfer table's entry (a, b). */
DEVICE_FUNCTION void add_to_halves(GLOBAL const real *transfer, int a, int b, int count,
                                   const real *from, real *to) {
    const real upper = transfer[a * POWERS + b];
    const real lower = mirrored(upper, a, b);
    UNROLL
    for (int at = 0; at < 3 * count; at++) {
        const int place = at / 3 * 6 + at % 3;
        to[place] = madd(lower, from[at], to[place]);
        to[place + 3] = madd(upper, from[at], to[place + 3]);
    }
}

/* An item is a parent and a term, which it gives to all its children. The factor 1/2 is the ratio
 * of the two cells' half widths. */
DEVICE_FUNCTION void l2l(const nbc_downward_job *job, int64_t item, l2l_buffers buffers) {
    const int64_t index = item / job->coefficients;
    const int number = (int)(item - index * job->coefficients);
    GLOBAL const nbc_cell *parent = buffers.parents + index;
    if (parent->points == 0 || !parent->splits_points) return;
    GLOBAL const real *expansion = buffers.parent_locals + index * job->coefficients * 3;
    const term t = term_at(number);
    const int order = (int)job->order;
    real sums[8 * 3] = {REAL(0.0)};
    for (int a = t.power[0]; a + t.power[1] + t.power[2] <= order; a++) {
        real plane[4 * 3] = {REAL(0.0)};
        for (int b = t.power[1]; a + b + t.power[2] <= order; b++) {
            real line[2 * 3] = {REAL(0.0)};
            int at = 3 * term_index(a, b, t.power[2]);
            for (int c = t.power[2]; a + b + c <= order; at += 3 * term_stride(a, b, c++)) {
                const real own[3] = {expansion[at], expansion[at + 1], expansion[at + 2]};
                add_to_halves(buffers.transfer, c, t.power[2], 1, own, line);
            }
            add_to_halves(buffers.transfer, b, t.power[1], 2, line, plane);
        }
        add_to_halves(buffers.transfer, a, t.power[0], 4, plane, sums);
    }
    int32_t children[8];
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        children[octant] = parent->child[octant];
    }
    UNROLL
    for (int at = 0; at < 8 * 3; at++) {
        if (children[at / 3] >= 0)
            buffers.locals[(children[at / 3] * job->coefficients + number) * 3 + at % 3] =
                REAL(0.5) * sums[at];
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

/* l2p takes this many points at once, and its arrays have a last index for them. It tabulates a run
 * of the powers of z, as long as a GPU's registers can hold. */
enum { POINT_LANES = VECTOR_LANES, Z_RUN = 9 };

/* Chebyshev's recurrence for T_n(x) and its first two derivatives, by a variable along which x has
 * this slope. */
typedef struct {
    real twice_x[POINT_LANES], current[3][POINT_LANES], previous[3][POINT_LANES];
    real slope;
} powers;

DEVICE_FUNCTION void begin_powers(const real x[POINT_LANES], real slope, powers *t) {
    t->slope = slope;
    EACH_LANE
    for (int p = 0; p < POINT_LANES; p++) {
        t->twice_x[p] = x[p] + x[p];
        t->previous[0][p] = x[p];
        t->previous[1][p] = slope;
        t->current[0][p] = REAL(1.0);
        t->previous[2][p] = t->current[1][p] = t->current[2][p] = REAL(0.0);
    }
}

DEVICE_FUNCTION void next_power(int most, powers *t) {
    UNROLL
    for (int d = most; d >= 0; d--) {
        EACH_LANE
        for (int p = 0; p < POINT_LANES; p++) {
            const real rest = d == 0 ? -t->previous[0][p]
                                     : madd((real)(2 * d) * t->slope,
                                            t->current[d > 0 ? d - 1 : 0][p], -t->previous[d][p]);
            t->previous[d][p] = t->current[d][p];
            t->current[d][p] = madd(t->twice_x[p], t->current[d][p], rest);
        }
    }
}

DEVICE_FUNCTION void add_products(const real a[POINT_LANES], const real b[POINT_LANES],
                                  real sums[POINT_LANES]) {
    EACH_LANE
    for (int p = 0; p < POINT_LANES; p++) {
        sums[p] = madd(a[p], b[p], sums[p]);
    }
}

/* table[c][k] is T_(first + c)(z), differentiated k times. */
typedef struct {
    int first;
    real table[Z_RUN][3][POINT_LANES];
} z_powers;

/* line[k] is the sum of the run's terms with these powers of x and y, differentiated k times by z.
 */
DEVICE_FUNCTION void sum_line(GLOBAL const real *expansion, int a, int b, int order, int most,
                              const z_powers *z, real line[3][3][POINT_LANES]) {
    const int degree = a + b + z->first;
    int at = 3 * term_index(a, b, z->first);
    int stride = 3 * term_stride(a, b, z->first);
    UNROLL
    for (int c = 0; c < Z_RUN; c++) {
        if (degree + c > order) return;
        GLOBAL const real *terms = expansion + at;
        UNROLL
        for (int n = 0; n < 3 * (most + 1); n++) {
            EACH_LANE
            for (int p = 0; p < POINT_LANES; p++) {
                line[n / 3][n % 3][p] =
                    madd(z->table[c][n / 3][p], terms[n % 3], line[n / 3][n % 3][p]);
            }
        }
        at += stride;
        stride += 3 * (degree + c + 3); /* as term_stride grows */
    }
}

/* The derivatives up to the second, numbered as the terms with those powers are. */
enum { DERIVATIVES = 10 };

/* Adds the terms that have the run's powers of z. */
DEVICE_FUNCTION void add_run(GLOBAL const real *expansion, int order, int most, const z_powers *z,
                             real place[3][POINT_LANES], const real stretch[3],
                             real slopes[DERIVATIVES][3][POINT_LANES]) {
    powers x;
    begin_powers(place[0], stretch[0], &x);
    for (int a = 0; a + z->first <= order; a++, next_power(most, &x)) {
        real plane[3][3][3][POINT_LANES] = {{{{REAL(0.0)}}}};
        powers y;
        begin_powers(place[1], stretch[1], &y);
        for (int b = 0; a + b + z->first <= order; b++, next_power(most, &y)) {
            real line[3][3][POINT_LANES] = {{{REAL(0.0)}}};
            sum_line(expansion, a, b, order, most, z, line);
            UNROLL
            for (int n = 0; n < 27; n++) {
                const int j = n / 9;
                const int k = n / 3 % 3;
                if (j + k <= most) add_products(y.current[j], line[k][n % 3], plane[j][k][n % 3]);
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
                add_products(x.current[i], plane[j][k][axis], slopes[term_index(i, j, k)][axis]);
            }
        }
    }
}

/* slopes[term_index(i, j, k)] gains the expansion differentiated i times by x, j by y and k by z,
 * up to `most` times in all. */
DEVICE_FUNCTION void differentiate(GLOBAL const real *expansion, int order, int most,
                                   real place[3][POINT_LANES], const real stretch[3],
                                   real slopes[DERIVATIVES][3][POINT_LANES]) {
    powers z;
    z_powers run;
    begin_powers(place[2], stretch[2], &z);
    for (run.first = 0; run.first <= order; run.first += Z_RUN) {
        UNROLL
        for (int c = 0; c < Z_RUN; c++, next_power(most, &z)) {
            UNROLL
            for (int n = 0; n < (most + 1) * POINT_LANES; n++) {
                run.table[c][n / POINT_LANES][n % POINT_LANES] =
                    z.current[n / POINT_LANES][n % POINT_LANES];
            }
        }
        add_run(expansion, order, most, &run, place, stretch, slopes);
    }
}

/* Component a of the curl at a lane, differentiated along `along` unless that is 3. */
DEVICE_FUNCTION real curl_of(real slopes[DERIVATIVES][3][POINT_LANES], int a, int along, int p) {
    const int b = (a + 1) % 3;
    const int c = (a + 2) % 3;
    const int by_b =
        term_index((b == 0) + (along == 0), (b == 1) + (along == 1), (b == 2) + (along == 2));
    const int by_c =
        term_index((c == 0) + (along == 0), (c == 1) + (along == 1), (c == 2) + (along == 2));
    return slopes[by_b][c][p] - slopes[by_c][b][p];
}

/* Gives zero, after reading a number from every 32 bytes of an expansion, with the work shared
 * among a task's items. A GPU would otherwise wait for each of those in turn, as the sum reaches
 * it. */
DEVICE_FUNCTION real fetch_ahead(GLOBAL const real *expansion, int numbers, int item, int items) {
    const int step = 32 / (int)sizeof(real);
    real zero = REAL(0.0);
    for (int at = item * step; at < numbers && POINT_LANES == 1; at += items * step) {
        zero = madd(REAL(0.0), expansion[at], zero);
    }
    return zero;
}

/* Writes the far field as the first value of a point's sums; the near field is added later. An item
 * is a task and POINT_LANES of its points. */
DEVICE_FUNCTION void l2p(const nbc_downward_job *job, int64_t item, l2p_buffers buffers) {
    const int64_t t = job->first_task + item / job->items_of_task;
    const nbc_range points = buffers.tasks[t].points;
    const int64_t first = points.first + item % job->items_of_task * POINT_LANES;
    const int count = (int)smaller(POINT_LANES, points.first + points.count - first);
    if (count <= 0) return;
    const int64_t index = buffers.task_cells[t];
    GLOBAL const real *expansion = buffers.locals + index * job->coefficients * 3;
    const real zero = fetch_ahead(expansion, 3 * (int)job->coefficients,
                                  (int)(first - points.first), (int)points.count);
    cell_frame frame;
    find_frame(&job->grid, buffers.cells + index, &frame);
    const real scale = (real)(2 / widen(job->grid.width));
    real place[3][POINT_LANES];
    real stretch[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        stretch[axis] = frame.inverse_half_side[axis] / scale;
        for (int p = 0; p < POINT_LANES; p++) {
            const int64_t point = first + (p < count ? p : 0);
            place[axis][p] = within_cell(&frame, buffers.points[point * NBC_POINT + axis], axis);
        }
    }
    real slopes[DERIVATIVES][3][POINT_LANES] = {{{zero}}};
    if (job->mode & NBC_WITH_GRADIENT) {
        differentiate(expansion, (int)job->order, 2, place, stretch, slopes);
    } else {
        differentiate(expansion, (int)job->order, 1, place, stretch, slopes);
    }

    for (int p = 0; p < POINT_LANES && p < count; p++) {
        GLOBAL real *sums = buffers.sums + first + p;
        UNROLL
        for (int a = 0; a < 3; a++) {
            sums[plane_of(job->points, 0, 0, a)] = curl_of(slopes, a, 3, p) * scale * scale;
            if (job->mode & NBC_WITH_POTENTIAL)
                sums[plane_of(job->points, 0, 0, NBC_POTENTIAL_AT + a)] = slopes[0][a][p] * scale;
            if (!(job->mode & NBC_WITH_GRADIENT)) continue;
            UNROLL
            for (int b = 0; b < 3; b++) {
                sums[plane_of(job->points, 0, 0, NBC_GRADIENT_AT(job->mode) + 3 * a + b)] =
                    curl_of(slopes, a, b, p) * scale * scale * scale;
            }
        }
    }
}

#endif
