/* CUB's radix sort, in a file of its own as it is slow to compile. */
#include "kernel_table.cuh"

#include <cub/device/device_radix_sort.cuh>

cudaError_t nbc_cuda_sort(const nbc_sorting *sorting, void *scratch, size_t *bytes,
                          cudaStream_t stream) {
    cub::DoubleBuffer<uint64_t> keys(static_cast<uint64_t *>(sorting->keys[0]),
                                     static_cast<uint64_t *>(sorting->keys[1]));
    cub::DoubleBuffer<int32_t> rows(static_cast<int32_t *>(sorting->rows[0]),
                                    static_cast<int32_t *>(sorting->rows[1]));
    const size_t count = (size_t)sorting->count;
    NBC_CUDA_TRY(cub::DeviceRadixSort::SortPairs(scratch, *bytes, keys, rows, (int)count, 0,
                                                 sorting->bits, stream));
    if (keys.Current() == sorting->keys[0]) return cudaSuccess;
    NBC_CUDA_TRY(cudaMemcpyAsync(sorting->keys[0], keys.Current(), count * sizeof(uint64_t),
                                 cudaMemcpyDeviceToDevice, stream));
    return cudaMemcpyAsync(sorting->rows[0], rows.Current(), count * sizeof(int32_t),
                           cudaMemcpyDeviceToDevice, stream);
}
