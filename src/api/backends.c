/* The back ends of this build. */
#include "config.h"
#include "runtime/backend.h"

const nbc_backend *const nbc_backends[NBC_BACKENDS] = {
#ifdef NBC_HAVE_CUDA
    [NBC_CUDA_BACKEND] = &nbc_cuda_backend,
#endif
#ifdef NBC_HAVE_OPENCL
    [NBC_OPENCL_BACKEND] = &nbc_opencl_backend,
#endif
    [NBC_CPU_BACKEND] = &nbc_cpu_backend,
};
