/* Kernels that compare the tensor cores with the plain loop on a sample of the points.
 *
 * The products round in proportion to their terms, so a point's squared error goes as the sum of
 * |W|^2 / rho^4 over its far tiles. That is its weight. Point i belongs to stratum i mod STRATA,
 * and each stratum gives the sample one point drawn by weight and one by chance. So a few points
 * that hold most of the error are all but sure to be in it. */
#pragma once

enum { STRATA = SAMPLE / 2 };

/* The weights are stored a stratum at a time. */
DEVICE_FUNCTION int64_t stratum_length(int64_t points) {
    return (points + STRATA - 1) / STRATA;
}

__global__ void __launch_bounds__(NBC_TENSOR_BLOCK)
    weigh_kernel(const tile_head *heads, int64_t tiles, const real4 *points, int64_t count,
                 real *weights) {
    __shared__ real4 places[NBC_TENSOR_BLOCK];
    __shared__ real strengths[NBC_TENSOR_BLOCK];
    const int64_t i = GROUP * NBC_TENSOR_BLOCK + THREAD;
    const real4 point = points[smaller(i, count - 1)];
    real weight = 0;
    for (int64_t first = 0; first < tiles; first += NBC_TENSOR_BLOCK) {
        const tile_head *head = heads + smaller(first + THREAD, tiles - 1);
        places[THREAD] = {head->centre.x, head->centre.y, head->centre.z, head->far_from};
        strengths[THREAD] = head->strength;
        BARRIER;
        const int staged = (int)smaller(NBC_TENSOR_BLOCK, tiles - first);
        UNROLL_BY_4
        for (int t = 0; t < staged; t++) {
            const real4 place = places[t];
            const vec3 r = vec(point.x - place.x, point.y - place.y, point.z - place.z);
            const real term = strengths[t] * reciprocal(inner(r, r));
            if (inner(r, r) > place.w) weight = madd(term, term, weight);
        }
        BARRIER;
    }
    if (i < count) weights[i % STRATA * stratum_length(count) + i / STRATA] = weight;
}

struct latest {
    __device__ int64_t operator()(int64_t a, int64_t b) const {
        return a > b ? a : b;
    }
};

/* A block draws the two points of a stratum. Each weight is divided by an exponential variate and
 * the largest quotient wins, which draws in proportion to weight. `stands_for` is the inverse of a
 * point's probability of being drawn. */
__global__ void draw_kernel(const real *weights, const real4 *points, int64_t count, real4 *sample,
                            double *stands_for) {
    const int64_t members = (count - GROUP + STRATA - 1) / STRATA;
    weights += GROUP * stratum_length(count);
    wide total = 0;
    real best = -1;
    int64_t drawn = 0;
    for (int64_t m = THREAD; m < members; m += THREADS) {
        const uint64_t bits = scrambled((uint64_t)(m * STRATA + GROUP));
        const real score = weights[m] / -log1pf(-((float)(bits >> 41) + 0.5F) * 0x1p-23F);
        total += weights[m];
        if (score > best) drawn = m;
        best = fmax(best, score);
    }
    total = over_block(total, added());
    const bool has_best = best == over_block(best, greatest());
    drawn = over_block(has_best ? drawn : 0, latest());
    if (THREAD >= 2) return;
    const int64_t slot = 2 * GROUP + THREAD;
    if (members == 0) {
        sample[slot] = points[0];
        stands_for[slot] = 0;
        return;
    }
    if (THREAD == 1) drawn = (int64_t)(scrambled((uint64_t)(count + GROUP)) % (uint64_t)members);
    sample[slot] = points[drawn * STRATA + GROUP];
    stands_for[slot] =
        1 / (1 / (wide)members + (total > 0 ? weights[drawn] / total : 1 / (wide)members));
}

/* What the trial finds at a sampled point. */
struct compared_point {
    double difference, size, stands_for;
    double near_share; /* this block's part of the share of near pairs */
};

/* A block adds up the slots of a sampled point for one output, and a share of the tiles' counts.
 * The plain loop's slots follow the tensor cores'. */
__global__ void compare_kernel(const real *sums, int64_t splits, int components, nbc_range output,
                               const double *stands_for, const tile_head *heads, int64_t tiles,
                               compared_point *found) {
    compared_point mine = {0, 0, stands_for[GROUP], 0};
    for (int64_t c = output.first; c < output.first + output.count; c++) {
        wide ways[2] = {};
        for (int64_t slot = THREAD; slot < splits; slot += THREADS) {
            UNROLL
            for (int way = 0; way < 2; way++) {
                const real *plane =
                    sums + plane_of(SAMPLE, components, way * splits + slot, c) + GROUP;
                ways[way] += (wide)plane[0] + (wide)plane[SAMPLE];
            }
        }
        mine.difference = hypot(mine.difference, over_block(ways[0] - ways[1], added()));
        mine.size = hypot(mine.size, over_block(ways[1], added()));
    }
    int near = 0;
    for (int64_t tile = GROUP * THREADS + THREAD; tile < tiles; tile += SAMPLE * THREADS) {
        near += heads[tile].near_samples;
    }
    mine.near_share = over_block(near, added()) / (wide)(tiles * SAMPLE);
    if (THREAD == 0) found[GROUP] = mine;
}
