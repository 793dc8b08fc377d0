#define NBC_DOUBLE 1
#include "kernels.cuh"

nbc_cuda_kernels nbc_cuda_double_kernels() {
    return {largest_block, launch_sum, launch_items};
}
