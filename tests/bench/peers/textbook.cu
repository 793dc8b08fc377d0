/* The textbook kernel: a thread for each field point, and tiles of sources in shared memory. */
#include "plain_pair.h"

constexpr int tile_size = 256;

struct alignas(16) quad {
    real x, y, z, unused;
};

/* `sources` holds a position and a strength for each. Blocks have tile_size threads. */
extern "C" __global__ void textbook(int count, const quad *sources, const real *field, real core,
                                    real *curl) {
    __shared__ quad position[tile_size], strength[tile_size];
    const int i = min((int)(blockIdx.x * tile_size + threadIdx.x), count - 1);
    const real x = field[3 * i], y = field[3 * i + 1], z = field[3 * i + 2];
    real vx = 0, vy = 0, vz = 0;
    for (int first = 0; first < count; first += tile_size) {
        const int mine = first + (int)threadIdx.x;
        position[threadIdx.x] = sources[2 * min(mine, count - 1)];
        strength[threadIdx.x] = mine < count ? sources[2 * mine + 1] : quad{};
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < tile_size; j++) {
            const quad s = position[j], w = strength[j];
            const real dx = x - s.x, dy = y - s.y, dz = z - s.z;
            const real k = weight(dx * dx + dy * dy + dz * dz, core);
            vx += k * (w.y * dz - w.z * dy);
            vy += k * (w.z * dx - w.x * dz);
            vz += k * (w.x * dy - w.y * dx);
        }
        __syncthreads();
    }
    if ((int)(blockIdx.x * tile_size + threadIdx.x) >= count) return;
    curl[3 * i] = vx * ONE_OVER_4_PI;
    curl[3 * i + 1] = vy * ONE_OVER_4_PI;
    curl[3 * i + 2] = vz * ONE_OVER_4_PI;
}
