/* What a whole warp does together, and the products of cuda/tensor/warp.cuh. */
#pragma once

#include <cstdint>
#include <cstring>

namespace standin {

constexpr int warp_size = 32;

struct offer {
    alignas(8) char bytes[24];
};

/* Waits for the warp's other lanes, and gives what each offered. It lasts until the next call. */
const offer *meet_warp(const offer &mine);
int my_lane();

template <typename Value>
struct offers {
    const offer *all;

    explicit offers(const Value &mine) {
        offer made = {};
        static_assert(sizeof mine <= sizeof made);
        std::memcpy(&made, &mine, sizeof mine);
        all = meet_warp(made);
    }

    Value operator[](int lane) const {
        Value value;
        std::memcpy(&value, all + lane, sizeof value);
        return value;
    }
};

} // namespace standin

template <typename Value>
Value __shfl_sync(unsigned, Value value, int lane) {
    return standin::offers<Value>(value)[lane];
}

template <typename Value>
Value __shfl_xor_sync(unsigned mask, Value value, int flips) {
    return __shfl_sync(mask, value, standin::my_lane() ^ flips);
}

inline uint32_t __float_as_uint(float value) {
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

inline float __uint_as_float(uint32_t bits) {
    float value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(16) double2 {
    double x, y;
};

struct alignas(8) uint2 {
    uint32_t x, y;
};

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

template <typename Value>
Value __ldg(const Value *place) {
    return *place;
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

void __syncwarp();
unsigned __ballot_sync(unsigned mask, bool vote);

uint32_t as_halves(float first, float second);
float first_half(uint32_t word);
void multiply_halves(float sums[4], const uint32_t left[4], uint32_t right, uint32_t further);
void multiply_doubles(double sums[4], double upper, double lower, double right);
