/* What a warp does together: matrix products on the tensor cores, and reductions.
 *
 * In a product, lane 4 g + t holds rows g and g + 8 of the left factor and of the result, and
 * column g of the right factor. Of the result it has columns 2 t and 2 t + 1: sums[] is those of
 * row g, then those of row g + 8. */
#pragma once

#define WHOLE_WARP 0xffffffffU

DEVICE_FUNCTION int lane_in_warp() {
    return (int)(threadIdx.x % WARP);
}

/* Keeps a pointer in a register. The compiler would otherwise recompute it at each use, which costs
 * more than the products do. */
template <typename Element>
DEVICE_FUNCTION const Element *pinned(const Element *pointer) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(pointer));
#endif
    return pointer;
}

/* A reduction over the warp. Every lane gets exactly the same result. */
template <typename Value, typename Combine>
DEVICE_FUNCTION Value over_warp(Value value, Combine combine) {
    UNROLL
    for (int apart = WARP / 2; apart > 0; apart /= 2) {
        value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, apart));
    }
    return value;
}

template <typename Value, typename Combine>
DEVICE_FUNCTION Value over_block(Value value, Combine combine) {
    __shared__ Value of_warp[WARP];
    value = over_warp(value, combine);
    BARRIER;
    if (lane_in_warp() == 0) of_warp[THREAD / WARP] = value;
    BARRIER;
    value = of_warp[0];
    for (int warp = 1; warp < THREADS / WARP; warp++) {
        value = combine(value, of_warp[warp]);
    }
    return value;
}

struct added {
    template <typename Value>
    __device__ Value operator()(Value a, Value b) const {
        return a + b;
    }
};

struct greatest {
    __device__ real operator()(real a, real b) const {
        return fmax(a, b);
    }
};

/* A host compiler gets the rest from the tests' stand-in. */
#ifdef __CUDACC__

#if __CUDA_ARCH__ >= 800
#define TENSOR_ASM asm
#else
#define TENSOR_ASM(...) __trap() /* never launched */
#endif

#if NBC_DOUBLE

/* sums += (16 x 4) (4 x 8). The lane has element t along the inner dimension. */
DEVICE_FUNCTION void multiply_doubles(double sums[4], double upper, double lower, double right) {
#if __CUDA_ARCH__ >= 900
    TENSOR_ASM("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
               "{%0,%1,%2,%3};"
               : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
               : "d"(upper), "d"(lower), "d"(right));
#else
    UNROLL
    for (int at = 0; at < 4; at += 2) {
        TENSOR_ASM("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                   : "+d"(sums[at]), "+d"(sums[at + 1])
                   : "d"(at == 0 ? upper : lower), "d"(right));
    }
#endif
}

#else

/* Two half-precision numbers in a word, rounded to nearest. */
DEVICE_FUNCTION uint32_t as_halves(float first, float second) {
    uint32_t word = 0;
    TENSOR_ASM("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
}

DEVICE_FUNCTION float first_half(uint32_t word) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)word));
    return value;
}

/* sums += (16 x 16) (16 x 8), rounded towards zero. Along the inner dimension, the lane has
 * elements 2 t and 2 t + 1 in left[0] (row g), left[1] and `right`; and the two 8 further on in the
 * rest. */
DEVICE_FUNCTION void multiply_halves(float sums[4], const uint32_t left[4], uint32_t right,
                                     uint32_t further) {
    TENSOR_ASM("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
               "{%8,%9}, {%0,%1,%2,%3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right), "r"(further));
}

#endif
#endif
