/* The stand-in for CUB's sort. Like CUB's, its result may end on either side. */
#pragma once

#include "standin.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace cub {

template <typename T>
struct DoubleBuffer {
    T *sides[2];
    int selector = 0;
    DoubleBuffer(T *current, T *other) : sides{current, other} {}
    T *Current() const {
        return sides[selector];
    }
};

struct DeviceRadixSort {
    template <typename Key, typename Value>
    static cudaError_t SortPairs(void *scratch, size_t &bytes, DoubleBuffer<Key> &keys,
                                 DoubleBuffer<Value> &values, int count, int first_bit, int end_bit,
                                 cudaStream_t stream) {
        const size_t needed = static_cast<size_t>(count) + 100;
        if (!scratch) bytes = needed;
        if (!scratch) return cudaSuccess;
        if (bytes < needed) return cudaErrorInvalidValue;
        const auto sort = [=] {
            std::memset(scratch, 0, needed);
            const std::vector<Key> old_keys(keys.Current(), keys.Current() + count);
            const std::vector<Value> old_values(values.Current(), values.Current() + count);
            const auto digits = [&](int row) {
                return old_keys[row] << (64 - end_bit) >> (64 - end_bit + first_bit);
            };
            std::vector<int> order(count);
            std::iota(order.begin(), order.end(), 0);
            std::stable_sort(order.begin(), order.end(),
                             [&](int a, int b) { return digits(a) < digits(b); });
            for (int i = 0; i < count; i++) {
                keys.sides[count % 2][i] = old_keys[order[i]];
                values.sides[count % 2][i] = old_values[order[i]];
            }
        };
        keys.selector = values.selector = count % 2;
        const auto held = standin::lock();
        return standin::enqueue(stream, [sort, device = standin::current_device()] {
            standin::with_memory_of(device, sort);
        });
    }
};

} // namespace cub
