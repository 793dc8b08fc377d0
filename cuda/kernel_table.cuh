/* How the back end reaches the kernels, which are compiled once for each precision. */
#pragma once

#include "core/backend.h"

#include <cuda_runtime.h>

struct nbc_cuda_kernels {
    cudaError_t (*largest_block)(nbc_variant variant, bool is_narrow, int *threads);
    cudaError_t (*sum)(const nbc_sum *sum, cudaStream_t stream);
    cudaError_t (*run)(const nbc_items *items, cudaStream_t stream);
};

nbc_cuda_kernels nbc_cuda_single_kernels();
nbc_cuda_kernels nbc_cuda_double_kernels();

/* As nbc_backend's sort. */
cudaError_t nbc_cuda_sort(const nbc_sorting *sorting, void *scratch, size_t *bytes,
                          cudaStream_t stream);
