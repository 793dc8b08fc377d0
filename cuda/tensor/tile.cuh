/* The direct sum on tensor cores. See docs/tensor-cores.md.
 *
 * Sources are sorted into compact tiles. With r and s taken from a tile's centre,
 *
 *   |r - s|^2 = |r|^2 - 2 r.s + |s|^2        sum k W x (r - s) = (sum k W) x r - sum k (W x s)
 *
 * are two matrix products with k in between. Both lose digits by cancellation near the tile, so
 * points there take the plain formula.
 *
 *   prepare.cuh   makes the tiles
 *   trial.cuh     tries them on a sample
 *   sum.cuh       the loop over tiles
 *   halves.cuh    the two products in single precision; doubles.cuh in double
 *   gradient.cuh  the products for the gradient, in single precision alone
 */
#pragma once

enum {
    TILE = NBC_TENSOR_TILE,
    STEP = 16, /* sources to a pass of the inner loop */
    STEPS = TILE / STEP,
    TERMS = 4,   /* s and |s|^2 */
    MOMENTS = 6, /* W and W x s */
    COLUMNS = 8, /* of a product */
    ROW_SETS = 2 /* of 16 points, in a warp */
};

struct alignas(16) tile_head {
    vec3 centre;
    real far_from;     /* points beyond this squared distance use the products */
    real length, mass; /* the units of s and of W in the operands: powers of two */
    real core;         /* the least packed core */
    real strength;     /* the root of the sum of |W|^2 */
    real totals[MOMENTS];
    int near_samples;
};

/* A tile while its operands are made, in its own units. */
struct tile_values {
    real terms[TILE][TERMS];
    real moments[TILE][MOMENTS];

    __device__ real moment(int source, int column) const {
        return column < MOMENTS ? moments[source][column] : REAL(0.0);
    }
};

/* Where a warp trades values between the lane that owns a point and those that hold its row. */
struct alignas(16) warp_exchange {
    real4 terms[NBC_DOUBLE ? WARP : 2 * WARP];
    real sums[WARP][COLUMNS];
};

/* A point is far from a tile beyond this many radii from its centre. It is then at least one radius
 * from every source. */
const real far_radii = 2;

/* Whether a point may use the products. Such a point is at least half as far from every source as
 * from the centre, so the test on point.w ensures that it is on none of them. */
DEVICE_FUNCTION bool is_far_from(real far_from, real squared, real4 point) {
    return squared > fmax(far_from, 4 * point.w);
}

/* Whether a point is sure to be on none of the tile's sources. Beyond 1.1 radii, it is over an
 * eleventh as far from each of them as from the centre. */
DEVICE_FUNCTION bool is_outside_tile(real far_from, real squared, real4 point) {
    return squared > fmax(REAL(1.21) / (far_radii * far_radii) * far_from, 128 * point.w);
}

/* Whether the law's distance has the packed core added to its square. */
DEVICE_FUNCTION bool is_softened(int law) {
    return law == NBC_ROSENHEAD || law == NBC_WINCKELMANS;
}

/* The point whose row this lane holds, of the two in a set. */
DEVICE_FUNCTION int row_owner(int set, int which) {
    return 16 * set + 8 * which + lane_in_warp() / 4;
}

/* Gives each lane the moments of its own point. */
template <int columns>
DEVICE_FUNCTION void collect_moments(const real sums[ROW_SETS][4], warp_exchange *exchange,
                                     real *moments) {
    UNROLL
    for (int at = 0; at < 4 * ROW_SETS; at++) {
        exchange->sums[row_owner(at / 4, at / 2 % 2)][lane_in_warp() % 4 * 2 + at % 2] =
            sums[at / 4][at % 4];
    }
    __syncwarp();
    UNROLL
    for (int column = 0; column < columns; column++) {
        moments[column] = exchange->sums[lane_in_warp()][column];
    }
    __syncwarp(); /* before the next block overwrites them */
}

DEVICE_FUNCTION void store_vec(real *to, vec3 v) {
    to[0] = v.x;
    to[1] = v.y;
    to[2] = v.z;
}

DEVICE_FUNCTION vec3 curl_of_moments(const real moments[MOMENTS], vec3 r, real length) {
    return times_plus(-length, vec(moments[3], moments[4], moments[5]),
                      crossed(vec(moments[0], moments[1], moments[2]), r));
}
