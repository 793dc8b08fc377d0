#define NBC_DOUBLE 1
#include "launches.cuh"

nbc_cuda_tensor_kernels nbc_cuda_double_tensor_kernels() {
    return {can_run, size_tiles, make_tiles, launch_tiled_sum, launch_m2l};
}
