/* How the back end reaches the kernels, which are compiled once for each precision. */
#pragma once

#include "runtime/backend.h"

#include <cuda_runtime.h>
#include <string.h>

#define NBC_CUDA_TRY(call)                                                                         \
    do {                                                                                           \
        const cudaError_t tried = (call);                                                          \
        if (tried != cudaSuccess) return tried;                                                    \
    } while (0)

template <typename... Parameters, typename... Arguments>
cudaError_t nbc_cuda_launch(void (*kernel)(Parameters...), int64_t groups, int threads,
                            cudaStream_t stream, Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)groups);
    config.blockDim = dim3((unsigned)threads);
    config.stream = stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* Every item kernel runs in groups of the size that m2l needs. */
template <typename Job, typename Buffers>
cudaError_t nbc_cuda_launch_items(void (*kernel)(Job, int64_t, Buffers), const nbc_items *items,
                                  cudaStream_t stream) {
    const int threads = NBC_M2L_GROUP;
    Buffers buffers;
    memcpy(&buffers, items->handles, sizeof buffers);
    return nbc_cuda_launch(kernel, (items->items + threads - 1) / threads, threads, stream,
                           *static_cast<const Job *>(items->job), items->items, buffers);
}

struct nbc_cuda_kernels {
    cudaError_t (*largest_block)(nbc_variant variant, bool is_narrow, int *threads);
    cudaError_t (*sum)(const nbc_sum *sum, cudaStream_t stream);
    cudaError_t (*run)(const nbc_items *items, cudaStream_t stream);
};

nbc_cuda_kernels nbc_cuda_single_kernels();
nbc_cuda_kernels nbc_cuda_double_kernels();

struct nbc_cuda_tensor_kernels {
    cudaError_t (*can_run)(bool *answer);
    cudaError_t (*size_tiles)(const nbc_sum *sum, size_t *bytes);
    cudaError_t (*make_tiles)(const nbc_sum *sum, size_t bytes, const nbc_grid *box,
                              nbc_tensor_trial *trial, cudaStream_t stream);
    cudaError_t (*sum)(const nbc_sum *sum, cudaStream_t stream);
    cudaError_t (*m2l)(const nbc_items *items, cudaStream_t stream);
};

nbc_cuda_tensor_kernels nbc_cuda_single_tensor_kernels();
nbc_cuda_tensor_kernels nbc_cuda_double_tensor_kernels();

/* As nbc_backend's sort. */
cudaError_t nbc_cuda_sort(const nbc_sorting *sorting, void *scratch, size_t *bytes,
                          cudaStream_t stream);
