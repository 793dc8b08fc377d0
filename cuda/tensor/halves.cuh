/* A far tile in single precision. Each factor is split into two half-precision numbers, which keep
 * 22 bits between them.
 *
 * A point's distances are divided by that to the tile's centre, so that k is near 1 and within
 * half precision's range. The second product then takes k - 1, and the tile's totals are added
 * afterwards: tensor cores truncate, which would bias a sum of the whole k. */
#pragma once

/* The largest strength in a tile becomes about 2^this, well clear of subnormal halves. */
const int mass_exponent = 13;

/* What the lanes need for a step. */
struct step_operands {
    uint4 terms[WARP];   /* for the first eight sources, then for the rest */
    uint4 moments[WARP]; /* high halves for all, then low ones */
};

DEVICE_FUNCTION float high_half(float value) {
    return __uint_as_float(__float_as_uint(value) & 0xffffe000);
}

DEVICE_FUNCTION void split(float first, float second, uint32_t *high, uint32_t *low) {
    *high = as_halves(high_half(first), high_half(second));
    *low = as_halves(first - high_half(first), second - high_half(second));
}

/* Prepares one operand of the product (high, high, low, 1) . (high, low, high, constant), which is
 * a term of a squared distance. The product omits low x low; rounding the high half to nearest
 * keeps that small and unbiased. */
DEVICE_FUNCTION void split_for_distance(float value, bool is_left, float constant, uint32_t *first,
                                        uint32_t *second) {
    const float low = value - first_half(as_halves(value, value));
    *first = as_halves(value, is_left ? value : low);
    *second = as_halves(is_left ? low : value, constant);
}

/* This lane's part of a block of moments. `moment(source, column)` counts from the step's start. */
template <typename Moment>
DEVICE_FUNCTION uint4 moment_operands(Moment moment) {
    const int g = lane_in_warp() / 4;
    const int first = lane_in_warp() % 4 * 2;
    uint4 moments;
    split(moment(first, g), moment(first + 1, g), &moments.x, &moments.z);
    split(moment(first + 8, g), moment(first + 9, g), &moments.y, &moments.w);
    return moments;
}

DEVICE_FUNCTION void make_operands(const tile_values *tile, int first, step_operands *step) {
    const int g = lane_in_warp() / 4;
    const int t = lane_in_warp() % 4;
    uint4 terms;
    split_for_distance(tile->terms[first + g][t], false, t == 0, &terms.x, &terms.y);
    split_for_distance(tile->terms[first + 8 + g][t], false, t == 0, &terms.z, &terms.w);
    step->terms[lane_in_warp()] = terms;
    step->moments[lane_in_warp()] = moment_operands(
        [&](int source, int column) { return tile->moment(first + source, column); });
}

/* The first product, for a set of rows and a step. */
DEVICE_FUNCTION void squared_distances(const uint32_t left[4], uint4 terms, float q[8]) {
    UNROLL
    for (int at = 0; at < 8; at++) {
        q[at] = 0;
    }
    multiply_halves(q, left, terms.x, terms.y);
    multiply_halves(q + 4, left, terms.z, terms.w);
}

struct split_factor {
    uint32_t high[4], low[4];
};

/* The second product. It omits low x low. */
DEVICE_FUNCTION void multiply_split(real sums[4], const split_factor &factor, uint4 moments) {
    multiply_halves(sums, factor.high, moments.x, moments.y);
    multiply_halves(sums, factor.high, moments.z, moments.w);
    multiply_halves(sums, factor.low, moments.x, moments.y);
}

/* `excess(q, set, which)` is k - 1 for a pair in that row. */
template <int unrolled, typename Excess>
DEVICE_FUNCTION void multiply_tile(const step_operands *steps, const uint32_t left[ROW_SETS][4],
                                   real sums[ROW_SETS][4], Excess excess) {
    uint4 next_terms = __ldg(&steps->terms[lane_in_warp()]);
    uint4 next_moments = __ldg(&steps->moments[lane_in_warp()]);
#pragma unroll unrolled
    for (int step = 1; step <= STEPS; step++) {
        const uint4 terms = next_terms;
        const uint4 moments = next_moments;
        next_terms = __ldg(&steps[step].terms[lane_in_warp()]);
        next_moments = __ldg(&steps[step].moments[lane_in_warp()]);
        UNROLL
        for (int set = 0; set < ROW_SETS; set++) {
            float q[8];
            squared_distances(left[set], terms, q);
            split_factor k;
            UNROLL
            for (int at = 0; at < 4; at++) {
                split(excess(q[2 * at], set, at % 2), excess(q[2 * at + 1], set, at % 2),
                      &k.high[at], &k.low[at]);
            }
            multiply_split(sums[set], k, moments);
        }
    }
}

struct by_row {
    float of[ROW_SETS][2];

    __device__ explicit by_row(float mine) {
        UNROLL
        for (int at = 0; at < 2 * ROW_SETS; at++) {
            of[at / 2][at % 2] = __shfl_sync(WHOLE_WARP, mine, row_owner(at / 2, at % 2));
        }
    }
};

DEVICE_FUNCTION bool is_power_when_far(int law) {
    return law != NBC_OFFSET && law != NBC_WINCKELMANS;
}

/* The tile's packed core, in units of the distance whose inverse is given. */
DEVICE_FUNCTION real scaled_core(int law, const tile_head *head, real inverse) {
    return head->core * (law == NBC_OFFSET ? inverse : inverse * inverse);
}

/* Runs both products with the law's own k. Returns k at the tile's centre divided by the singular
 * law's k there. */
DEVICE_FUNCTION real multiply_by_law(int law, const tile_head *head, real inverse,
                                     const step_operands *steps, const uint32_t left[ROW_SETS][4],
                                     real sums[ROW_SETS][4]) {
    if (is_power_when_far(law)) {
        multiply_tile<STEPS>(steps, left, sums, [](float q, int, int) {
            const float y = inverse_root(q);
            return madd(y * y, y, -1.0F);
        });
        return 1;
    }
    const real core = scaled_core(law, head, inverse);
    const by_row cores(core);
    if (law == NBC_OFFSET && offset_is_slight(head->core, head->far_from / 4)) {
        multiply_tile<2>(steps, left, sums, [&](float q, int set, int which) {
            return slight_offset_k_plus(q, cores.of[set][which], -1.0F);
        });
        return 1;
    }
    const real k = distant_k(law, 1, core);
    const by_row over_k(1 / k);
    multiply_tile<2>(steps, left, sums, [&](float q, int set, int which) {
        return madd(distant_k(law, q, cores.of[set][which]), over_k.of[set][which], -1.0F);
    });
    return k;
}

/* Makes the first product's left factor for the warp's points. Returns 1/sqrt(q). */
DEVICE_FUNCTION real make_left_factor(const tile_head *head, vec3 r, real q,
                                      warp_exchange *exchange, uint32_t left[ROW_SETS][4]) {
    real inverse = inverse_root(q);
    inverse = madd(0.5F * inverse, madd(-q * inverse, inverse, 1.0F), inverse);
    const real ratio = head->length * inverse;
    const vec3 along = times(-2 * ratio * inverse, r);
    uint4 *words = reinterpret_cast<uint4 *>(exchange->terms);
    uint4 first, second;
    split_for_distance(along.x, true, 1, &first.x, &second.x);
    split_for_distance(along.y, true, 1, &first.y, &second.y);
    split_for_distance(along.z, true, 1, &first.z, &second.z);
    split_for_distance(ratio * ratio, true, 1, &first.w, &second.w);
    words[lane_in_warp()] = first;
    words[WARP + lane_in_warp()] = second;
    __syncwarp();
    UNROLL
    for (int at = 0; at < 4 * ROW_SETS; at++) {
        left[at / 4][at % 4] =
            (&words[at / 2 % 2 * WARP + row_owner(at / 4, at % 2)].x)[lane_in_warp() % 4];
    }
    return inverse;
}

template <int columns>
DEVICE_FUNCTION void collect_with_totals(const real sums[ROW_SETS][4], const real *totals,
                                         real mass, warp_exchange *exchange, real *moments) {
    collect_moments<columns>(sums, exchange, moments);
    UNROLL
    for (int column = 0; column < columns; column++) {
        moments[column] = (moments[column] + totals[column]) * mass;
    }
}

/* The tile's curl at r, where q is the law's squared distance from the centre. */
DEVICE_FUNCTION vec3 far_curl(int law, const tile_head *head, const step_operands *steps, vec3 r,
                              real q, warp_exchange *exchange) {
    uint32_t left[ROW_SETS][4];
    const real inverse = make_left_factor(head, r, q, exchange, left);
    real sums[ROW_SETS][4] = {};
    const real k = multiply_by_law(law, head, inverse, steps, left, sums);
    real moments[MOMENTS];
    collect_with_totals<MOMENTS>(sums, head->totals, head->mass, exchange, moments);
    return times(inverse * inverse * inverse * k, curl_of_moments(moments, r, head->length));
}
