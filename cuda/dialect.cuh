/* The shared kernel text's dialect for CUDA. Include it inside a namespace, with NBC_DOUBLE set. */
#pragma once

#define DEVICE_FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED
#define GROUP ((int64_t)blockIdx.x)
#define THREAD ((int64_t)threadIdx.x)
#define THREADS ((int64_t)blockDim.x)
#define NBC_ON_GPU 1
#define BARRIER __syncthreads()
#define UNROLL _Pragma("unroll")
#define DO_NOT_UNROLL _Pragma("unroll 1")
#define EACH_LANE UNROLL
#define UNROLL_BY_4 _Pragma("unroll 4")

#include "kernels/one_lane.h"

enum { WARP = 32 };

typedef double wide;

struct alignas(16) real4 {
    real x, y, z, w;
};
#define QUAD real4

DEVICE_FUNCTION wide widen(nbc_number x) {
    return x;
}
DEVICE_FUNCTION nbc_number as_number(wide x) {
    return x;
}
DEVICE_FUNCTION real madd(real a, real b, real c) {
    return fma(a, b, c);
}

#if !defined(__CUDA_ARCH__)

DEVICE_FUNCTION real square_root(real x) {
    return sqrt(x);
}
DEVICE_FUNCTION real reciprocal(real x) {
    return REAL(1.0) / x;
}
DEVICE_FUNCTION real inverse_root(real x) {
    return reciprocal(sqrt(x));
}

#else
#include "kernels/nvidia_roots.h"
#endif
