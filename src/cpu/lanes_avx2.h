/* AVX2 with FMA. Only single precision has an estimate of the root, good to 12 bits. */
#ifndef NBC_CPU_LANES_AVX2_H
#define NBC_CPU_LANES_AVX2_H

#include <immintrin.h>

#define PREFERS_DIVISION

#if NBC_DOUBLE
#define AVX2(name) _mm256_##name##_pd
#else
#define AVX2(name) _mm256_##name##_ps
#endif

DEVICE_FUNCTION int any_of(mask condition) {
    return AVX2(movemask)((real)condition);
}
DEVICE_FUNCTION real madd(real a, real b, real c) {
    return AVX2(fmadd)(a, b, c);
}
DEVICE_FUNCTION real nearest_root(real x) {
    return AVX2(sqrt)(x);
}
DEVICE_FUNCTION real square_root(real x) {
    return nearest_root(x);
}
DEVICE_FUNCTION real reciprocal(real x) {
    return REAL(1.0) / x;
}

DEVICE_FUNCTION real inverse_root(real x) {
#if NBC_DOUBLE
    return reciprocal(square_root(x));
#else
    const real guess = _mm256_rsqrt_ps(x);
    return madd(guess * madd(-(x * guess), guess, REAL(1.0)), REAL(0.5), guess);
#endif
}

#endif
