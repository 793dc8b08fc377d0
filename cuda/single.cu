#define NBC_DOUBLE 0
#include "kernels.cuh"

nbc_cuda_kernels nbc_cuda_single_kernels() {
    return {largest_block, launch_sum, launch_items};
}
