/* Random bits that depend on (seed, stream, index) alone, so that any rows can be made without
 * those before them, and are the same on every machine. The mixing is SplitMix64's. */
#ifndef APP_RANDOM_H
#define APP_RANDOM_H

#include <stdint.h>

static inline uint64_t random_step(uint64_t state, uint64_t steps) {
    uint64_t bits = state + (steps + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t random_bits(uint64_t seed, uint64_t stream, uint64_t index) {
    return random_step(random_step(seed, stream), index);
}

#endif
