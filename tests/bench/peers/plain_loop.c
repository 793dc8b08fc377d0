/* The loop that a user would write, in the layout that suits the compiler's vectorizer best. */
#include "plain_pair.h"

/* `sources` has six rows of `count`: x, y and z, then the strengths. */
void plain_loop(long count, const real *sources, const real *field, double core_size, int threads,
                real *curl);

void plain_loop(long count, const real *sources, const real *field, double core_size, int threads,
                real *curl) {
    const real *x = sources, *y = x + count, *z = y + count;
    const real *wx = z + count, *wy = wx + count, *wz = wy + count;
    const real core = (real)core_size;
#pragma omp parallel for num_threads(threads)
    for (long i = 0; i < count; i++) {
        real vx = 0, vy = 0, vz = 0;
        for (long j = 0; j < count; j++) {
            real dx = field[3 * i] - x[j], dy = field[3 * i + 1] - y[j],
                 dz = field[3 * i + 2] - z[j];
            real k = weight(dx * dx + dy * dy + dz * dz, core);
            vx += k * (wy[j] * dz - wz[j] * dy);
            vy += k * (wz[j] * dx - wx[j] * dz);
            vz += k * (wx[j] * dy - wy[j] * dx);
        }
        curl[3 * i] = vx * ONE_OVER_4_PI;
        curl[3 * i + 1] = vy * ONE_OVER_4_PI;
        curl[3 * i + 2] = vz * ONE_OVER_4_PI;
    }
}
