/* The upward pass: p2m makes the leaves' moments from their sources, and m2m makes the other cells'
 * from their children's. */
#ifndef NBC_KERNELS_UPWARD_H
#define NBC_KERNELS_UPWARD_H

#include "kernels/channels.h"
#include "kernels/expansions.h"

/* p2m sums this many powers of z at once, which is what the registers can hold. */
enum { POWER_RUN = 11 };

enum { SOURCES_TO_A_PARTIAL_SUM = 512 }; /* limits the growth of rounding errors */

/* Chebyshev's recurrence for several sources: `current` is a factor times T_n(x), and `previous` is
 * the same factor times T_(n-1)(x). */
typedef struct {
    real twice_x[SOURCE_LANES], current[SOURCE_LANES], previous[SOURCE_LANES];
} recurrence;

DEVICE_FUNCTION void raise_power(recurrence *t) {
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        const real next = madd(t->twice_x[s], t->current[s], -t->previous[s]);
        t->previous[s] = t->current[s];
        t->current[s] = next;
    }
}

/* Multiplies `current` by T_power(x), and leaves the recurrence ready for the next power of x. */
DEVICE_FUNCTION void times_chebyshev(recurrence *t, int power, const real x[SOURCE_LANES]) {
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

/* Particles in a cell's frame. A spare lane repeats the first, and has no share. */
typedef struct {
    real position[3][SOURCE_LANES], strength[SOURCE_LANES][4], share[SOURCE_LANES];
} source_lanes;

/* Takes up to SOURCE_LANES of the `left` remaining records. */
DEVICE_FUNCTION void load_particles(const nbc_upward_job *job, int64_t channel,
                                    const cell_frame *frame, GLOBAL const real *records, int left,
                                    source_lanes *lanes) {
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        real record[NBC_RECORD];
        load_quads(record, records + (s < left ? s * NBC_RECORD : 0), NBC_RECORD);
        UNROLL
        for (int axis = 0; axis < 4; axis++) {
            if (axis < 3) lanes->position[axis][s] = within_cell(frame, record[axis], axis);
            lanes->strength[s][axis] = record[4 + axis];
        }
        lanes->share[s] = s < left ? REAL(1.0) : REAL(0.0);
    }
    if (job->channels.count > 1) {
        wide cores[SOURCE_LANES];
        UNROLL
        for (int s = 0; s < SOURCE_LANES; s++) {
            cores[s] = records[(s < left ? s * NBC_RECORD : 0) + 3];
        }
        take_shares(&job->channels, (int)channel, cores, lanes->share);
    }
}

/* The same for the particles that stand for segments at one Gauss node. */
DEVICE_FUNCTION void load_nodes(GLOBAL const real *node, const cell_frame *frame,
                                GLOBAL const real *records, int left, source_lanes *lanes) {
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        GLOBAL const real *record = records + (s < left ? s * NBC_RECORD : 0);
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const real along = record[4 + axis] - record[axis];
            lanes->position[axis][s] = madd(node[0] * frame->inverse_half_side[axis], along,
                                            within_cell(frame, record[axis], axis));
            lanes->strength[s][axis] = record[7] * along;
        }
        lanes->strength[s][3] = REAL(0.0);
        lanes->share[s] = s < left ? node[1] : REAL(0.0);
    }
}

/* Adds to `count` moments: those of the term `lowest`, and of the terms that follow it with higher
 * powers of z. */
DEVICE_FUNCTION void add_lanes(const source_lanes *lanes, term lowest, int count,
                               real sums[POWER_RUN][4]) {
    recurrence t;
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        t.current[s] = lanes->share[s];
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        times_chebyshev(&t, lowest.power[axis], lanes->position[axis]);
    }
    UNROLL
    for (int c = 0; c < POWER_RUN; c++) {
        if (c >= count) continue;
        UNROLL
        for (int s = 0; s < SOURCE_LANES; s++) {
            EACH_LANE
            for (int axis = 0; axis < 4; axis++) {
                sums[c][axis] = madd(t.current[s], lanes->strength[s][axis], sums[c][axis]);
            }
        }
        raise_power(&t);
    }
}

DEVICE_FUNCTION int needs_p2m(const nbc_upward_job *job, p2m_buffers buffers,
                              GLOBAL const nbc_cell *cell) {
    return cell->sources > 0 && !cell->splits_sources &&
           !(job->has_twins && buffers.twins[cell - buffers.cells] >= 0);
}

/* The lowest term with a pair of powers of x and y. */
DEVICE_FUNCTION term pair_term(int index) {
    term t = {{0, 0, 0}};
    t.power[0] = pair_at(index, &t.power[1]);
    return t;
}

/* Stores or adds the sums of the term t, and of those after it with higher powers of z. */
DEVICE_FUNCTION void keep_moments(int order, term t, int adds, real sums[POWER_RUN][4],
                                  GLOBAL real *moments) {
    int at = 3 * term_index(t.power[0], t.power[1], t.power[2]);
    UNROLL
    for (int c = 0; c < POWER_RUN; c++) {
        if (degree_of(t) + c > order) break;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            moments[at + axis] = adds ? moments[at + axis] + sums[c][axis] : sums[c][axis];
        }
        at += 3 * term_stride(t.power[0], t.power[1], t.power[2] + c);
    }
}

/* An item is a leaf, a channel and a pair of powers of x and y. It sums every power of z. The
 * sources are segments if they have `nodes`. */
DEVICE_FUNCTION void make_leaf_moments(const nbc_upward_job *job, int64_t item, p2m_buffers buffers,
                                       int nodes, GLOBAL const real *rule) {
    const int order = (int)job->order;
    const int64_t pairs = NBC_POWER_PAIRS(job->order);
    const int64_t channel = item / pairs % job->channels.count;
    GLOBAL const nbc_cell *cell = buffers.cells + item / pairs / job->channels.count;
    if (!needs_p2m(job, buffers, cell)) return;
    cell_frame frame;
    find_frame(&job->grid, cell, &frame);
    GLOBAL real *moments = buffers.moments + item / pairs * job->coefficients * 3;
    GLOBAL const real *records = buffers.sources + (int64_t)cell->first_source * NBC_RECORD;

    for (term lowest = pair_term((int)(item % pairs)); degree_of(lowest) <= order;
         lowest.power[2] += POWER_RUN) {
        const int count = order + 1 - degree_of(lowest);
        for (int64_t first = 0; first < cell->sources; first += SOURCES_TO_A_PARTIAL_SUM) {
            const int sources = (int)smaller(SOURCES_TO_A_PARTIAL_SUM, cell->sources - first);
            real sums[POWER_RUN][4] = {{REAL(0.0)}};
            for (int j = 0; j < sources; j += SOURCE_LANES) {
                GLOBAL const real *next = records + (first + j) * NBC_RECORD;
                source_lanes lanes;
                if (nodes == 0) {
                    load_particles(job, channel, &frame, next, sources - j, &lanes);
                    add_lanes(&lanes, lowest, count, sums);
                }
                for (int64_t node = 0; node < nodes; node++) {
                    load_nodes(rule + 2 * node, &frame, next, sources - j, &lanes);
                    add_lanes(&lanes, lowest, count, sums);
                }
            }
            keep_moments(order, lowest, first > 0, sums, moments);
        }
    }
}

DEVICE_FUNCTION void p2m(const nbc_upward_job *job, int64_t item, p2m_buffers buffers) {
    make_leaf_moments(job, item, buffers, 0, 0);
}

DEVICE_FUNCTION void p2m_of_segments(const nbc_upward_job *job, int64_t item,
                                     p2m_of_segments_buffers buffers) {
    const p2m_buffers shared = {buffers.cells, buffers.moments, buffers.sources, buffers.twins};
    make_leaf_moments(job, item, shared, nodes_for((int)job->order), buffers.rule);
}

/* Adds the parts of term t that `pairs` pairs of expansions give to the cells around them. Pair p
 * is from[p] and from[pairs + p], which are the lower and the upper one along the axis. Each counts
 * with its weight. There is no branch for an absent one, so that a device can overlap the reads. */
DEVICE_FUNCTION void merge_along(int axis, int pairs, GLOBAL const real *transfer,
                                 GLOBAL const real *from[8], const real weights[8], term t,
                                 real sums[4][3]) {
    const int power = t.power[axis];
    for (t.power[axis] = 0; t.power[axis] <= power; t.power[axis]++) {
        const int at = 3 * term_index(t.power[0], t.power[1], t.power[2]);
        const real upper = transfer[power * POWERS + t.power[axis]];
        const real lower = mirrored(upper, power, t.power[axis]);
        UNROLL
        for (int p = 0; p < pairs; p++) {
            add_scaled(sums[p], weights[p] * lower, from[p] + at);
            add_scaled(sums[p], weights[pairs + p] * upper, from[pairs + p] + at);
        }
    }
}

/* A child's channel is dealt out to its parent's channels as a source of that core size would be.
 */
DEVICE_FUNCTION real share_of_child(const nbc_upward_job *job, int channel, int from) {
    if (job->channels.count == 1) return REAL(1.0);
    if (job->has_child_channels) return channel == from ? REAL(1.0) : REAL(0.0);
    const wide cores[SOURCE_LANES] = {core_of(&job->child_channels, from)};
    real shares[SOURCE_LANES] = {REAL(1.0)};
    take_shares(&job->channels, channel, cores, shares);
    return shares[0];
}

DEVICE_FUNCTION void store_terms(GLOBAL real *to, int64_t numbers, int count, real sums[4][3]) {
    UNROLL
    for (int at = 0; at < 3 * count; at++) {
        to[at / 3 * numbers + at % 3] = sums[at / 3][at % 3];
    }
}

/* Merges the eight children into four along z, those into two along y, and those into the cell
 * along x. An item is a cell, a channel and a term. The channel is a child's, but for the last. */
DEVICE_FUNCTION void m2m(const nbc_upward_job *job, int64_t item, m2m_buffers buffers) {
    const int64_t children = job->child_channels.count;
    const int64_t channels = job->axis == 0 ? job->channels.count : children;
    const int64_t in_run = item / job->coefficients / channels;
    const int64_t channel = item / job->coefficients - in_run * channels;
    const int64_t index = job->first_cell + in_run;
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    if (!cell->splits_sources || (job->has_twins && buffers.twins[index] >= 0)) return;
    const int64_t numbers = 3 * job->coefficients;
    const int64_t number = item % job->coefficients * 3;
    const term t = term_at((int)(item % job->coefficients));
    GLOBAL real *merged = buffers.merged + in_run * children * NBC_MERGED * numbers;
    GLOBAL const real *from[8];
    real weights[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    real sums[4][3] = {{REAL(0.0)}};
    if (job->axis == 0) {
        for (int child = 0; child < children; child++, merged += NBC_MERGED * numbers) {
            from[0] = merged + 4 * numbers;
            from[1] = merged + 5 * numbers;
            weights[0] = weights[1] = share_of_child(job, (int)channel, child);
            if (weights[0] != 0) merge_along(0, 1, buffers.transfer, from, weights, t, sums);
        }
        store_terms(buffers.moments + (index * channels + channel) * numbers + number, 0, 1, sums);
        return;
    }
    merged += channel * NBC_MERGED * numbers;
    if (job->axis == 1) {
        UNROLL
        for (int at = 0; at < 4; at++) {
            from[at] = merged + at * numbers;
        }
        merge_along(1, 2, buffers.transfer, from, weights, t, sums);
        store_terms(merged + 4 * numbers + number, numbers, 2, sums);
        return;
    }
    int32_t present = -1; /* is read in place of an absent child */
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        if (cell->own_octants >> octant & 1) present = cell->child[octant];
    }
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        const int is_own = cell->own_octants >> octant & 1;
        const int64_t child = is_own ? cell->child[octant] : present < 0 ? 0 : present;
        from[octant] = buffers.child_moments + (child * children + channel) * numbers;
        weights[octant] = is_own ? REAL(1.0) : REAL(0.0);
    }
    if (present >= 0) merge_along(2, 4, buffers.transfer, from, weights, t, sums);
    store_terms(merged + number, numbers, 4, sums);
}

#endif
