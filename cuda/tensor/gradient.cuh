/* A far tile's curl and gradient, in single precision. With g = k'/rho and T = W x s,
 *
 *   sum g (W x d)_a d_b = (sum g W x r - sum g T)_a r_b - (sum g W s_b x r)_a + sum g T_a s_b
 *
 * So g multiplies the curl's moments, and two more blocks of second moments. It is scaled and split
 * as k is in halves.cuh. */
#pragma once

/* W_a s_a, then W_a s_(a+1), then T_a s_b. The other three W_a s_b follow from T. */
enum { ALONG = 0, ACROSS = 3, OF_TURNING = 6, SECOND_MOMENTS = 15, SECOND_BLOCKS = 2 };

struct second_moments {
    uint4 steps[STEPS][SECOND_BLOCKS][WARP];
    real totals[SECOND_BLOCKS * COLUMNS];
};

DEVICE_FUNCTION real second_moment(const tile_values *tile, int source, int column) {
    if (column >= SECOND_MOMENTS) return 0;
    const real *moments = tile->moments[source];
    const real *s = tile->terms[source];
    if (column < OF_TURNING) return moments[column % 3] * s[(column + column / 3) % 3];
    return moments[3 + (column - OF_TURNING) / 3] * s[column % 3];
}

/* The whole block calls it, with a thread for each source. */
DEVICE_FUNCTION void make_second_moments(const tile_values *tile, second_moments *made) {
    for (int column = 0; column < SECOND_BLOCKS * COLUMNS; column++) {
        const wide total = over_block((wide)second_moment(tile, (int)THREAD, column), added());
        if (THREAD == 0) made->totals[column] = (real)total;
    }
    for (int at = (int)THREAD / WARP; at < STEPS * SECOND_BLOCKS; at += TILE / WARP) {
        const int step = at / SECOND_BLOCKS, block = at % SECOND_BLOCKS;
        made->steps[step][block][lane_in_warp()] = moment_operands([&](int source, int column) {
            return second_moment(tile, step * STEP + source, block * COLUMNS + column);
        });
    }
}

struct k_and_g {
    float k, g;
};

DEVICE_FUNCTION k_and_g distant_k_and_g(int law, real q, real core) {
    const radial f = distant_radial(law, q, core);
    return {f.k, f.steep * f.reach};
}

struct gradient_products {
    real by_k[ROW_SETS][4], by_g[1 + SECOND_BLOCKS][ROW_SETS][4];
};

/* `excess(q, set, which)` is k - 1 and g - 1 for a pair in that row. */
template <typename Excess>
DEVICE_FUNCTION void
multiply_with_gradient(const step_operands *steps, const second_moments *second,
                       const uint32_t left[ROW_SETS][4], gradient_products *sums, Excess excess) {
    UNROLL_BY_4
    for (int step = 0; step < STEPS; step++) {
        const uint4 terms = __ldg(&steps[step].terms[lane_in_warp()]);
        const uint4 moments[] = {__ldg(&steps[step].moments[lane_in_warp()]),
                                 __ldg(&second->steps[step][0][lane_in_warp()]),
                                 __ldg(&second->steps[step][1][lane_in_warp()])};
        UNROLL
        for (int set = 0; set < ROW_SETS; set++) {
            float q[8];
            squared_distances(left[set], terms, q);
            split_factor k, g;
            UNROLL
            for (int at = 0; at < 4; at++) {
                const k_and_g even = excess(q[2 * at], set, at % 2);
                const k_and_g odd = excess(q[2 * at + 1], set, at % 2);
                split(even.k, odd.k, &k.high[at], &k.low[at]);
                split(even.g, odd.g, &g.high[at], &g.low[at]);
            }
            multiply_split(sums->by_k[set], k, moments[0]);
            UNROLL
            for (int block = 0; block < 1 + SECOND_BLOCKS; block++) {
                multiply_split(sums->by_g[block][set], g, moments[block]);
            }
        }
    }
}

/* Runs the products with the law's own k and g. Returns those at the tile's centre, in units of the
 * distance to it. */
DEVICE_FUNCTION k_and_g multiply_gradient_by_law(int law, const tile_head *head, real inverse,
                                                 const step_operands *steps,
                                                 const second_moments *second,
                                                 const uint32_t left[ROW_SETS][4],
                                                 gradient_products *sums) {
    if (is_power_when_far(law)) {
        multiply_with_gradient(steps, second, left, sums, [](float q, int, int) {
            const float y = inverse_root(q);
            return k_and_g{madd(y * y, y, -1.0F), madd((y * y) * (y * y), y, -1.0F)};
        });
        return {1, -3};
    }
    const real core = scaled_core(law, head, inverse);
    const k_and_g centre = distant_k_and_g(law, 1, core);
    const by_row cores(core), over_k(1 / centre.k), over_g(1 / centre.g);
    multiply_with_gradient(steps, second, left, sums, [&](float q, int set, int which) {
        const k_and_g pair = distant_k_and_g(law, q, cores.of[set][which]);
        return k_and_g{madd(pair.k, over_k.of[set][which], -1.0F),
                       madd(pair.g, over_g.of[set][which], -1.0F)};
    });
    return centre;
}

/* sum g W s_b, for the second moments `m`, given sum g T. */
DEVICE_FUNCTION vec3 weighted_by_axis(const real *m, const real *turning, int b) {
    const int next = (b + 1) % 3, last = (b + 2) % 3;
    real w[3];
    w[b] = m[ALONG + b];
    w[next] = m[ACROSS + b] - turning[last];
    w[last] = m[ACROSS + last];
    return vec(w[0], w[1], w[2]);
}

/* Sets the tile's curl and gradient at r, where q is the law's squared distance from the centre. */
DEVICE_FUNCTION void far_curl_and_gradient(int law, const tile_head *head,
                                           const step_operands *steps, const second_moments *second,
                                           vec3 r, real q, warp_exchange *exchange, real *result) {
    uint32_t left[ROW_SETS][4];
    const real inverse = make_left_factor(head, r, q, exchange, left);
    gradient_products sums = {};
    const k_and_g centre = multiply_gradient_by_law(law, head, inverse, steps, second, left, &sums);

    real by_k[MOMENTS], by_g[MOMENTS], m[SECOND_BLOCKS * COLUMNS];
    collect_with_totals<MOMENTS>(sums.by_k, head->totals, head->mass, exchange, by_k);
    collect_with_totals<MOMENTS>(sums.by_g[0], head->totals, head->mass, exchange, by_g);
    UNROLL
    for (int block = 0; block < SECOND_BLOCKS; block++) {
        collect_with_totals<COLUMNS>(sums.by_g[1 + block], second->totals + block * COLUMNS,
                                     head->mass, exchange, m + block * COLUMNS);
    }

    /* Lengths are divided by the distance, as its fifth power would overflow. */
    const real cube = inverse * inverse * inverse;
    const real ratio = head->length * inverse;
    const real along[3] = {r.x * inverse, r.y * inverse, r.z * inverse};
    const vec3 unit = vec(along[0], along[1], along[2]);
    const vec3 swirl = curl_of_moments(by_g, unit, ratio);
    real *gradient = result + NBC_GRADIENT_AT(NBC_WITH_GRADIENT);
    UNROLL
    for (int b = 0; b < 3; b++) {
        const vec3 of_turning =
            vec(m[OF_TURNING + b], m[OF_TURNING + 3 + b], m[OF_TURNING + 6 + b]);
        const vec3 rest =
            times_plus(ratio, of_turning, crossed(unit, weighted_by_axis(m, by_g + 3, b)));
        const vec3 column = times(cube * centre.g, times_plus(along[b], swirl, times(ratio, rest)));
        gradient[b] = column.x;
        gradient[3 + b] = column.y;
        gradient[6 + b] = column.z;
    }
    accumulate_turn(gradient, cube * centre.k, vec(by_k[0], by_k[1], by_k[2]));
    store_vec(result, times(cube * centre.k, curl_of_moments(by_k, r, head->length)));
}
