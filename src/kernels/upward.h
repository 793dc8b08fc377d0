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

/* An item is a leaf, a channel and a pair of powers of x and y. It sums every power of z. The
 * sources are segments if they have `nodes`. */
DEVICE_FUNCTION void make_leaf_moments(const nbc_upward_job *job, int64_t item, p2m_buffers buffers,
                                       int nodes, GLOBAL const real *rule) {
    const int order = (int)job->order;
    const int64_t pairs = (order + 1) * (order + 2) / 2;
    const int64_t channel = item / pairs % job->channels.count;
    GLOBAL const nbc_cell *cell = buffers.cells + item / pairs / job->channels.count;
    if (cell->sources == 0 || cell->splits_sources) return;
    if (job->has_twins && buffers.twins[cell - buffers.cells] >= 0) return;
    int b = 0;
    const int a = pair_at((int)(item % pairs), &b);
    cell_frame frame;
    find_frame(&job->grid, cell, &frame);
    GLOBAL real *moments = buffers.moments + item / pairs * job->coefficients * 3;
    GLOBAL const real *records = buffers.sources + (int64_t)cell->first_source * NBC_RECORD;

    for (term lowest = {{a, b, 0}}; a + b + lowest.power[2] <= order;
         lowest.power[2] += POWER_RUN) {
        const int count = order + 1 - a - b - lowest.power[2];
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

DEVICE_FUNCTION void p2m(const nbc_upward_job *job, int64_t item, p2m_buffers buffers) {
    make_leaf_moments(job, item, buffers, 0, 0);
}

DEVICE_FUNCTION void p2m_of_segments(const nbc_upward_job *job, int64_t item,
                                     p2m_of_segments_buffers buffers) {
    const p2m_buffers shared = {buffers.cells, buffers.moments, buffers.sources, buffers.twins};
    make_leaf_moments(job, item, shared, nodes_for((int)job->order), buffers.rule);
}

/* Adds the children's part of the parent's term t to `sum`. `children` has each octant's moments,
 * which count if its bit is set in `octants`. All eight go through one loop without a branch,
 * because their factors differ only in sign and the device can then overlap their reads. */
DEVICE_FUNCTION void add_children(GLOBAL const real *transfer, GLOBAL const real *children[8],
                                  int octants, term t, real share, real *sum) {
    for (int a = 0; a <= t.power[0]; a++) {
        for (int b = 0; b <= t.power[1]; b++) {
            const real across =
                share * transfer[t.power[0] * POWERS + a] * transfer[t.power[1] * POWERS + b];
            int64_t at = term_index(a, b, 0);
            for (int c = 0; c <= t.power[2]; at += term_stride(a, b, c++)) {
                const real lower[3] = {mirrored(REAL(1.0), t.power[0], a),
                                       mirrored(REAL(1.0), t.power[1], b),
                                       mirrored(REAL(1.0), t.power[2], c)};
                const real factor = across * transfer[t.power[2] * POWERS + c];
                UNROLL
                for (int octant = 0; octant < 8; octant++) {
                    const real sign = (octant & 1 ? 1 : lower[0]) * (octant & 2 ? 1 : lower[1]) *
                                      (octant & 4 ? 1 : lower[2]);
                    add_scaled(sum, octants >> octant & 1 ? sign * factor : 0,
                               children[octant] + 3 * at);
                }
            }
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

/* An item is a cell, a channel and a term. */
DEVICE_FUNCTION void m2m(const nbc_upward_job *job, int64_t item, m2m_buffers buffers) {
    const int64_t channel = item / job->coefficients % job->channels.count;
    GLOBAL const nbc_cell *cell = buffers.cells + item / job->coefficients / job->channels.count;
    if (!cell->splits_sources) return;
    if (job->has_twins && buffers.twins[cell - buffers.cells] >= 0) return;
    const term t = term_at((int)(item % job->coefficients));
    real sum[3] = {REAL(0.0), REAL(0.0), REAL(0.0)};
    int32_t present = -1; /* is read in place of an absent child */
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        if (cell->own_octants >> octant & 1) present = cell->child[octant];
    }
    for (int64_t from = 0; from < job->child_channels.count && present >= 0; from++) {
        const real share = share_of_child(job, (int)channel, (int)from);
        GLOBAL const real *children[8];
        UNROLL
        for (int octant = 0; octant < 8; octant++) {
            const int32_t child = cell->own_octants >> octant & 1 ? cell->child[octant] : present;
            const int64_t expansion = child * job->child_channels.count + from;
            children[octant] = buffers.child_moments + expansion * job->coefficients * 3;
        }
        if (share != 0) add_children(buffers.transfer, children, cell->own_octants, t, share, sum);
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        buffers.moments[item * 3 + axis] = sum[axis];
    }
}

#endif
