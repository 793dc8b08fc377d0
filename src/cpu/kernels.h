/* The CPU's kernels, which are compiled for each instruction set and precision. */
#ifndef NBC_CPU_KERNELS_H
#define NBC_CPU_KERNELS_H

#include "runtime/backend.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__) && defined(__FMA__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum { NBC_CPU_SPAN = 128 }; /* the most points in a task */

typedef struct {
    /* One group of a launch, at NBC_VARIANT_INDEX. */
    void (*const *sum)(const nbc_sum *sum, int64_t group);
    /* A run of items, at [kernel]. */
    void (*const *items)(const nbc_items *items, int64_t first, int64_t end);
} nbc_cpu_kernels;

#define NBC_JOIN(a, b, c) a##b##c
#define NBC_CPU_TABLE(name, isa, precision) NBC_JOIN(nbc_cpu_##name##_, isa, _##precision)

#define NBC_DECLARE_TABLES(isa, precision)                                                         \
    extern void (*const NBC_CPU_TABLE(sum, isa, precision)[])(const nbc_sum *, int64_t);           \
    extern void (*const NBC_CPU_TABLE(items, isa, precision)[])(const nbc_items *, int64_t, int64_t)

#endif
