/* p2m of particles. In the item kernel, every pair of powers works out each source's polynomials
 * again. Here a warp takes 32 pairs of one leaf and channel, and its lanes share that work. */
#pragma once

enum { TABLED_SOURCES = 128 / sizeof(real), RUN_QUADS = (POWER_RUN + 3) / 4 };

/* T_n of each coordinate: every power of x and y, and one run of the powers of z. */
struct source_tables {
    real4 strength[TABLED_SOURCES], z[TABLED_SOURCES][RUN_QUADS];
    real x[TABLED_SOURCES][POWERS], y[TABLED_SOURCES][POWERS];
};

DEVICE_FUNCTION void tabulate_powers(real x, int first, int count, real *table) {
    real previous = x;
    real current = REAL(1.0);
    for (int n = 0; n < first + count; n++) {
        if (n >= first) table[n - first] = current;
        const real next = madd(x + x, current, -previous);
        previous = current;
        current = next;
    }
}

template <int quads>
DEVICE_FUNCTION void add_tabled(const source_tables &tables, int sources, term lowest, int count,
                                real sums[POWER_RUN][4]) {
    if constexpr (quads > 1) {
        if (count <= 4 * (quads - 1))
            return add_tabled<quads - 1>(tables, sources, lowest, count, sums);
    }
    UNROLL_BY_4
    for (int s = 0; s < sources; s++) {
        const real across = tables.x[s][lowest.power[0]] * tables.y[s][lowest.power[1]];
        const real4 strength = tables.strength[s];
        const vec3 weight = times(across, vec(strength.x, strength.y, strength.z));
        UNROLL
        for (int c = 0; c < 4 * quads && c < POWER_RUN; c++) {
            const real4 quad = tables.z[s][c / 4];
            const real z[4] = {quad.x, quad.y, quad.z, quad.w};
            accumulate(sums[c], z[c % 4], weight);
        }
    }
}

__host__ __device__ inline int warps_for_a_leaf(int order) {
    return (NBC_POWER_PAIRS(order) + WARP - 1) / WARP;
}

__global__ void p2m_by_warps_kernel(nbc_upward_job job, int64_t threads, p2m_buffers buffers) {
    __shared__ source_tables of_warp[NBC_M2L_GROUP / WARP];
    source_tables &tables = of_warp[THREAD / WARP];
    const int order = (int)job.order, lane = (int)THREAD % WARP;
    const int64_t warp = (GROUP * THREADS + THREAD) / WARP;
    const int64_t expansion = warp / warps_for_a_leaf(order);
    const int first_pair = (int)(warp % warps_for_a_leaf(order)) * WARP;
    const nbc_cell *cell = buffers.cells + expansion / job.channels.count;
    if (warp * WARP >= threads || !needs_p2m(&job, buffers, cell)) return;
    cell_frame frame;
    find_frame(&job.grid, cell, &frame);
    const real *records = buffers.sources + (int64_t)cell->first_source * NBC_RECORD;
    const int all = cell->sources;

    /* Pairs go by degree, so the warp's first has the most powers of z. */
    const int most = order + 1 - degree_of(pair_term(first_pair));
    const bool is_spare = first_pair + lane >= NBC_POWER_PAIRS(order);
    for (term lowest = pair_term(is_spare ? 0 : first_pair + lane); lowest.power[2] < most;
         lowest.power[2] += POWER_RUN) {
        const int count = (int)smaller(POWER_RUN, most - lowest.power[2]);
        for (int first = 0; first < all; first += SOURCES_TO_A_PARTIAL_SUM) {
            const int end = (int)smaller((int64_t)first + SOURCES_TO_A_PARTIAL_SUM, all);
            real sums[POWER_RUN][4] = {};
            for (int tile = first; tile < end; tile += TABLED_SOURCES) {
                const int sources = (int)smaller(TABLED_SOURCES, end - tile);
                if (lane < sources) {
                    source_lanes own;
                    load_particles(&job, expansion % job.channels.count, &frame,
                                   records + (int64_t)(tile + lane) * NBC_RECORD, 1, &own);
                    const real *strength = own.strength[0], share = own.share[0];
                    tables.strength[lane] = {share * strength[0], share * strength[1],
                                             share * strength[2], 0};
                    tabulate_powers(own.position[0][0], 0, order + 1, tables.x[lane]);
                    tabulate_powers(own.position[1][0], 0, order + 1, tables.y[lane]);
                    tabulate_powers(own.position[2][0], lowest.power[2], count,
                                    reinterpret_cast<real *>(tables.z[lane]));
                }
                __syncwarp();
                add_tabled<RUN_QUADS>(tables, sources, lowest, count, sums);
                __syncwarp();
            }
            if (!is_spare)
                keep_moments(order, lowest, first > 0, sums,
                             buffers.moments + expansion * job.coefficients * 3);
        }
    }
}

cudaError_t launch_p2m(const nbc_items *items, cudaStream_t stream) {
    const int order = (int)static_cast<const nbc_upward_job *>(items->job)->order;
    nbc_items by_warps = *items;
    by_warps.items = items->items / NBC_POWER_PAIRS(order) * warps_for_a_leaf(order) * WARP;
    return nbc_cuda_launch_items(p2m_by_warps_kernel, &by_warps, stream);
}
