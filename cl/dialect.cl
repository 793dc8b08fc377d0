/* The shared kernel text's dialect for OpenCL 1.2. The host defines NBC_DOUBLE, NBC_HAS_DOUBLE,
 * NBC_ON_GPU and NBC_NVIDIA as 0 or 1. */
#define DEVICE_FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local
#define GROUP ((long)get_group_id(0))
#define THREAD ((long)get_local_id(0))
#define THREADS ((long)get_local_size(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#define DO_NOT_UNROLL _Pragma("nounroll")
#define EACH_LANE UNROLL
#if NBC_ON_GPU
#define UNROLL_BY_4 _Pragma("unroll 4")
#else
#define UNROLL_BY_4 DO_NOT_UNROLL /* it would only slow the build */
#endif

#define int32_t int
#define int64_t long
#define uint64_t ulong

#if NBC_HAS_DOUBLE

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double wide;
typedef double nbc_number;

DEVICE_FUNCTION wide widen(nbc_number x) {
    return x;
}
DEVICE_FUNCTION nbc_number as_number(wide x) {
    return x;
}

#else

/* Without a double type, the host's doubles are converted to and from float by their bits. */
typedef float wide;
typedef ulong nbc_number;

DEVICE_FUNCTION wide widen(nbc_number bits) {
    const float mantissa = (float)((bits & 0xfffffffffffffUL) | 0x10000000000000UL);
    return ldexp(bits >> 63 ? -mantissa : mantissa, (int)((bits >> 52) & 0x7ff) - 1075);
}

DEVICE_FUNCTION nbc_number as_number(wide x) {
    const ulong bits = as_uint(x);
    const ulong exponent = (bits >> 23) & 0xff;
    if (exponent == 0) return 0;
    return (bits >> 31) << 63 | (exponent == 0xff ? 0x7ff : exponent + 896) << 52 |
           (bits & 0x7fffff) << 29;
}

#endif

#include "kernels/one_lane.h"

#if NBC_DOUBLE
typedef double4 real4;
#else
typedef float4 real4;
#endif

DEVICE_FUNCTION real madd(real a, real b, real c) {
    return fma(a, b, c);
}

/* The standard does not bound the error of the native_ functions, so other vendors' devices use the
 * accurate ones. */
#if NBC_NVIDIA
/* PoCL also drives NVIDIA's cards, and its compiler knows only this spelling. */
#define asm __asm__
#include "kernels/nvidia_roots.h"
#else
DEVICE_FUNCTION real inverse_root(real x) {
    return rsqrt(x);
}
DEVICE_FUNCTION real square_root(real x) {
    return sqrt(x);
}
DEVICE_FUNCTION real reciprocal(real x) {
    return REAL(1.0) / x;
}
#endif
