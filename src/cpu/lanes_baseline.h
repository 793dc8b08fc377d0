/* 128-bit vectors: NEON on Arm, SSE2 on x86-64, and whatever the compiler makes of them elsewhere.
 */
#ifndef NBC_CPU_LANES_BASELINE_H
#define NBC_CPU_LANES_BASELINE_H

#if defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

DEVICE_FUNCTION int any_of(mask condition) {
    int any = 0;
    for (int lane = 0; lane < LANES; lane++) {
        any |= condition[lane] != 0;
    }
    return any;
}

DEVICE_FUNCTION real madd(real a, real b, real c) {
#if defined(__aarch64__) && NBC_DOUBLE
    return vfmaq_f64(c, a, b);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

DEVICE_FUNCTION real nearest_root(real x) {
#if defined(__aarch64__) && NBC_DOUBLE
    return vsqrtq_f64(x);
#elif defined(__aarch64__)
    return vsqrtq_f32(x);
#elif defined(__SSE2__) && NBC_DOUBLE
    return _mm_sqrt_pd(x);
#elif defined(__SSE2__)
    return _mm_sqrt_ps(x);
#else
    for (int lane = 0; lane < LANES; lane++) {
        x[lane] = (scalar)sqrt((double)x[lane]);
    }
    return x;
#endif
}

DEVICE_FUNCTION real square_root(real x) {
    return nearest_root(x);
}

DEVICE_FUNCTION real reciprocal(real x) {
    return REAL(1.0) / x;
}
DEVICE_FUNCTION real inverse_root(real x) {
    return reciprocal(square_root(x));
}

#endif
