/* The item kernels on the CPU: their dialect, and a loop over each. */
#ifndef NBC_CPU_ITEMS_H
#define NBC_CPU_ITEMS_H

#include "cpu/kernels.h"

#include <string.h>
#include <tgmath.h>

#define DEVICE_FUNCTION static inline __attribute__((always_inline))
#define GLOBAL
#define UNROLL _Pragma("GCC unroll 32")
#define UNROLL_BY_4
#define DO_NOT_UNROLL
#define EACH_LANE _Pragma("omp simd")
#define VECTOR_LANES NBC_HOST_LANES

#include "kernels/one_lane.h"

typedef double wide;

DEVICE_FUNCTION wide widen(nbc_number x) {
    return x;
}
DEVICE_FUNCTION nbc_number as_number(wide x) {
    return x;
}
DEVICE_FUNCTION real square_root(real x) {
    return sqrt(x);
}
DEVICE_FUNCTION real reciprocal(real x) {
    return REAL(1.0) / x;
}
DEVICE_FUNCTION real inverse_root(real x) {
    return reciprocal(sqrt(x));
}

DEVICE_FUNCTION real madd(real a, real b, real c) {
#if defined(__FMA__) || defined(__aarch64__)
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

#include "cpu/m2l.h"
#include "kernels/items.h"

#define DEFINE_LOOP(name, job_type, grain)                                                         \
    static void loop_##name(const nbc_items *items, int64_t first, int64_t end) {                  \
        const job_type job = *(const job_type *)items->job;                                        \
        name##_buffers buffers;                                                                    \
        memcpy(&buffers, items->handles, sizeof buffers);                                          \
        for (int64_t item = first; item < end; item++) {                                           \
            name(&job, item, buffers);                                                             \
        }                                                                                          \
    }
#define LIST_LOOP(name, job_type, grain) loop_##name,

NBC_EACH_KERNEL(DEFINE_LOOP)

void (*const TABLE[])(const nbc_items *, int64_t, int64_t) = {NBC_EACH_KERNEL(LIST_LOOP)};

#endif
