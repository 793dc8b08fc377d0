/* AVX-512. The divider runs in parallel with the multipliers, so some roots and reciprocals use it,
 * and the others refine a 14-bit estimate. AMD's divider takes a root in half the time of Intel's,
 * so with NBC_FAST_DIVIDER it gets more of the work. */
#ifndef NBC_CPU_LANES_AVX512_H
#define NBC_CPU_LANES_AVX512_H

#include <immintrin.h>

#ifndef NBC_FAST_DIVIDER
#define NBC_FAST_DIVIDER 0
#endif

#if NBC_FAST_DIVIDER && !NBC_DOUBLE
#define PREFERS_DIVISION
#endif

#if NBC_DOUBLE
typedef __mmask8 mask;
#define AVX512(name) _mm512_##name##_pd
#define COMPARE _mm512_cmp_pd_mask
#else
typedef __mmask16 mask;
#define AVX512(name) _mm512_##name##_ps
#define COMPARE _mm512_cmp_ps_mask
#endif

DEVICE_FUNCTION mask less(real a, real b) {
    return COMPARE(a, b, _CMP_LT_OQ);
}
DEVICE_FUNCTION mask both(mask a, mask b) {
    return a & b;
}
DEVICE_FUNCTION mask either(mask a, mask b) {
    return a | b;
}
DEVICE_FUNCTION real choose(mask condition, real yes, real no) {
    return AVX512(mask_blend)(condition, no, yes);
}
DEVICE_FUNCTION int any_of(mask condition) {
    return condition != 0;
}
DEVICE_FUNCTION real madd(real a, real b, real c) {
    return AVX512(fmadd)(a, b, c);
}

/* value (1 - error)^(-1/2), by as much of the series as the precision needs. */
DEVICE_FUNCTION real refine_root(real value, real error) {
    real series = REAL(0.5);
    if (NBC_DOUBLE) series = madd(madd(REAL(0.3125), error, REAL(0.375)), error, series);
    return madd(value * error, series, value);
}

DEVICE_FUNCTION real inverse_root(real x) {
    if (NBC_FAST_DIVIDER && !NBC_DOUBLE) return REAL(1.0) / AVX512(sqrt)(x);
    const real guess = AVX512(rsqrt14)(x);
    return refine_root(guess, madd(-(x * guess), guess, REAL(1.0)));
}

DEVICE_FUNCTION real nearest_root(real x) {
    return AVX512(sqrt)(x);
}

DEVICE_FUNCTION real square_root(real x) {
    if (NBC_FAST_DIVIDER) return nearest_root(x);
    const real guess = AVX512(rsqrt14)(x);
    const real root = x * guess;
    return refine_root(root, madd(-root, guess, REAL(1.0)));
}

DEVICE_FUNCTION real reciprocal(real x) {
    if (!(NBC_FAST_DIVIDER && NBC_DOUBLE)) return REAL(1.0) / x;
    const real guess = AVX512(rcp14)(x);
    const real error = madd(-x, guess, REAL(1.0));
    const real better = madd(guess, error, guess);
    return madd(better, error * error, better);
}

#endif
