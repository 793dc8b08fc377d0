/* The dialect of the CPU's tuned loop: `real` is a vector register, with a field point in each
 * lane. The compiler's flags choose the instruction set. */
#ifndef NBC_CPU_LANES_H
#define NBC_CPU_LANES_H

#include "cpu/kernels.h"
#include "kernels/precision.h"

#include <math.h>
#include <stdint.h>

#define DEVICE_FUNCTION static inline __attribute__((always_inline))
#define GLOBAL
#define UNROLL _Pragma("GCC unroll 16")

typedef scalar real __attribute__((vector_size(VECTOR_BYTES)));
typedef __typeof__((real){0} < (real){0}) lane_bits;
enum { LANES = VECTOR_BYTES / sizeof(scalar) };

DEVICE_FUNCTION real splat(scalar x) {
    return x - (real){0};
}

DEVICE_FUNCTION real magnitude(real x) {
    return (real)((lane_bits)x & ~(lane_bits)REAL(-0.0));
}

#if VECTOR_BYTES == 64
#include "cpu/lanes_avx512.h"
#else

typedef lane_bits mask;

DEVICE_FUNCTION mask less(real a, real b) {
    return a < b;
}
DEVICE_FUNCTION mask both(mask a, mask b) {
    return a & b;
}
DEVICE_FUNCTION mask either(mask a, mask b) {
    return a | b;
}
DEVICE_FUNCTION real choose(mask condition, real yes, real no) {
    return (real)((condition & (lane_bits)yes) | (~condition & (lane_bits)no));
}

#if VECTOR_BYTES == 32
#include "cpu/lanes_avx2.h"
#else
#include "cpu/lanes_baseline.h"
#endif
#endif

DEVICE_FUNCTION real log_one_plus(real x) {
    for (int lane = 0; lane < LANES; lane++) {
        x[lane] = (scalar)log1p((double)x[lane]);
    }
    return x;
}

#endif
