/* The loop over tiles. A thread owns a field point, whose sum does not depend on any other's. */
#pragma once

struct second_moments;

/* The sorted tiles. The last is padded with sources of zero strength. `steps` has one spare
 * element, because the loop reads a step ahead. */
struct tiled_sources {
    tile_head *heads;
    step_operands *steps;
    real4 *records;
    second_moments *second; /* only for the gradient */
    bool is_careful;        /* see variant.h */
};

/* A point that `is_outside` the tile is on none of its sources, which spares the test for that. */
template <int mode>
DEVICE_FUNCTION void add_near_tile(int law, bool is_careful, const real4 *records,
                                   field_point point, bool is_outside, real *sum) {
    if (mode == 0 && !is_careful && tests_apartness(law, 0) && is_outside) {
        UNROLL_BY_4
        for (int pass = 0; pass < TILE / WARP; pass++, records += 2 * WARP) {
            const source from = source_in(records);
            const vec3 d = minus(point.position, from.position);
            accumulate(sum, distant_k(law, inner(d, d), from.size), crossed(from.vector, d));
        }
    } else if (mode != 0 || !is_careful) {
        UNROLL_BY_4
        for (int pass = 0; pass < TILE / WARP; pass++, records += 2 * WARP) {
            add_particle(law, mode, point, source_in(records), sum);
        }
    } else {
        DO_NOT_UNROLL
        for (int pass = 0; pass < TILE / WARP; pass++, records += 2 * WARP) {
            add_particle(law, NBC_CAREFUL, point, source_in(records), sum);
        }
    }
}

/* The plain formula for one point. The lanes divide the tile's sources, and all get the sums. */
template <int mode>
DEVICE_FUNCTION void near_sums(int law, bool is_careful, const real4 *records, field_point point,
                               bool is_outside, real *sums) {
    add_near_tile<mode>(law, is_careful, records + 2 * lane_in_warp(), point, is_outside, sums);
    UNROLL
    for (int c = 0; c < NBC_COMPONENTS(mode); c++) {
        sums[c] = over_warp(sums[c], added());
    }
}

template <int mode>
DEVICE_FUNCTION void far_sums(int law, tiled_sources tiles, int64_t tile, vec3 r, real squared,
                              warp_exchange *exchange, real *sums) {
    const tile_head *head = tiles.heads + tile;
    const step_operands *steps = tiles.steps + tile * STEPS;
    const real q = is_softened(law) ? squared + head->core : squared;
#if !NBC_DOUBLE
    if (mode == NBC_WITH_GRADIENT)
        return far_curl_and_gradient(law, head, steps, tiles.second + tile, r, q, exchange, sums);
#endif
    store_vec(sums, far_curl(law, head, steps, r, q, exchange));
}

template <int mode>
DEVICE_FUNCTION void tile_sums(int law, tiled_sources tiles, int64_t tile, real4 point,
                               warp_exchange *exchange, real *sums) {
    const tile_head *head = tiles.heads + tile;
    const vec3 r = minus(vec(point.x, point.y, point.z), head->centre);
    const real squared = inner(r, r);
    unsigned near = __ballot_sync(WHOLE_WARP, !is_far_from(head->far_from, squared, point));
    /* The rows of near points are multiplied too, and dropped. */
    if (near != WHOLE_WARP) far_sums<mode>(law, tiles, tile, r, squared, exchange, sums);
    if (near == 0) return;
    const unsigned outside =
        __ballot_sync(WHOLE_WARP, is_outside_tile(head->far_from, squared, point));
    for (; near != 0; near &= near - 1) {
        const int owner = __ffs((int)near) - 1;
        const field_point at = {vec(__shfl_sync(WHOLE_WARP, point.x, owner),
                                    __shfl_sync(WHOLE_WARP, point.y, owner),
                                    __shfl_sync(WHOLE_WARP, point.z, owner)),
                                __shfl_sync(WHOLE_WARP, point.w, owner), REAL(0.0), REAL(0.0)};
        real theirs[NBC_COMPONENTS(mode)] = {};
        near_sums<mode>(law, tiles.is_careful, tiles.records + tile * TILE * 2, at,
                        outside >> owner & 1, theirs);
        UNROLL
        for (int c = 0; c < NBC_COMPONENTS(mode); c++) {
            if (lane_in_warp() == owner) sums[c] = theirs[c];
        }
    }
}

/* Runs a dense nbc_sum_job over the sorted tiles, which have NBC_TENSOR_TILE sources each. */
template <int law, int mode>
__global__ void __launch_bounds__(NBC_TENSOR_BLOCK, mode         ? 3
                                                    : NBC_DOUBLE ? 4
                                                                 : 6)
    tensor_kernel(nbc_sum_job job, tiled_sources tiles, const real4 *points, real *sums) {
    __shared__ warp_exchange exchanges[NBC_TENSOR_BLOCK / WARP];
    /* Blocks that run together have one slot, so that they share its tiles in the caches. */
    const int64_t slot = GROUP / job.tasks.count;
    const int64_t index = (job.tasks.first + GROUP % job.tasks.count) * NBC_TENSOR_BLOCK + THREAD;
    const int64_t row = smaller(index, job.points - 1);
    const real4 point = points[row];
    const int components = NBC_COMPONENTS(mode);
    real total[components], partial[components];
    sums += plane_of(job.points, components, slot, 0) + row;
    UNROLL
    for (int c = 0; c < components; c++) {
        total[c] = index == row ? sums[plane_of(job.points, 0, 0, c)] : REAL(0.0);
        partial[c] = index == row ? sums[plane_of(job.points, 0, 0, c) + job.points] : REAL(0.0);
    }

    const int splits = (int)job.splits;
    const int first = (int)((job.window.first + TILE - 1) / TILE);
    const int end = (int)((job.window.first + job.window.count + TILE - 1) / TILE);
    for (int tile = first + ((int)slot + splits - first % splits) % splits; tile < end;
         tile += splits) {
        real of_tile[components] = {};
        tile_sums<mode>(law, tiles, tile, point, &exchanges[THREAD / WARP], of_tile);
        UNROLL
        for (int c = 0; c < components; c++) {
            partial[c] += of_tile[c];
            carry_over(&total[c], &partial[c]);
        }
    }

    if (index != row) return;
    UNROLL
    for (int c = 0; c < components; c++) {
        sums[plane_of(job.points, 0, 0, c)] = total[c];
        sums[plane_of(job.points, 0, 0, c) + job.points] = partial[c];
    }
}
