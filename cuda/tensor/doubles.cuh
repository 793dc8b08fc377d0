/* A far tile in double precision. The tensor cores take doubles, so nothing has to be split. */
#pragma once

const int mass_exponent = 0;

struct alignas(16) double_pair {
    double first, second;
};

/* What the lanes need for a step. */
struct step_operands {
    double_pair terms[WARP];      /* for the first eight sources, and for the rest */
    double_pair moments[2][WARP]; /* likewise, for the even and the odd ones */
};

DEVICE_FUNCTION void make_operands(const tile_values *tile, int first, step_operands *step) {
    const int g = lane_in_warp() / 4;
    const int t = lane_in_warp() % 4;
    step->terms[lane_in_warp()] = {tile->terms[first + g][t], tile->terms[first + 8 + g][t]};
    for (int eight = 0; eight < 2; eight++) {
        const int even = first + 8 * eight + 2 * t;
        step->moments[eight][lane_in_warp()] = {tile->moment(even, g), tile->moment(even + 1, g)};
    }
}

struct row_values {
    real term, q;
};

DEVICE_FUNCTION void multiply_eight(int law, real core, const row_values rows[ROW_SETS][2],
                                    real terms, double_pair moments, real sums[ROW_SETS][4]) {
    UNROLL
    for (int set = 0; set < ROW_SETS; set++) {
        const row_values *row = rows[set];
        real q[4] = {row[0].q, row[0].q, row[1].q, row[1].q};
        multiply_doubles(q, row[0].term, row[1].term, terms);
        multiply_doubles(sums[set], distant_k(law, q[0], core), distant_k(law, q[2], core),
                         moments.first);
        multiply_doubles(sums[set], distant_k(law, q[1], core), distant_k(law, q[3], core),
                         moments.second);
    }
}

/* The tile's curl at r, where q is the law's squared distance from the centre. */
DEVICE_FUNCTION vec3 far_curl(int law, const tile_head *head, const step_operands *steps, vec3 r,
                              real q, warp_exchange *exchange) {
    const int t = lane_in_warp() % 4;
    const vec3 along = times(-2 * head->length, r);
    exchange->terms[lane_in_warp()] = {along.x, along.y, along.z, q};
    __syncwarp();
    row_values rows[ROW_SETS][2];
    UNROLL
    for (int at = 0; at < 2 * ROW_SETS; at++) {
        const real4 *row = &exchange->terms[row_owner(at / 2, at % 2)];
        rows[at / 2][at % 2] = {t < 3 ? (&row->x)[t] : head->length * head->length, row->w};
    }

    real sums[ROW_SETS][4] = {};
    double_pair next_terms = steps->terms[lane_in_warp()];
    for (int step = 0; step < STEPS; step++) {
        const double_pair terms = next_terms;
        next_terms = steps[step + 1].terms[lane_in_warp()];
        multiply_eight(law, head->core, rows, terms.first, steps[step].moments[0][lane_in_warp()],
                       sums);
        multiply_eight(law, head->core, rows, terms.second, steps[step].moments[1][lane_in_warp()],
                       sums);
    }
    real moments[MOMENTS];
    collect_moments<MOMENTS>(sums, exchange, moments);
    return times(head->mass, curl_of_moments(moments, r, head->length));
}
