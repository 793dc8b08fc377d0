/* What the files of the OpenCL back end share. */
#ifndef NBC_CL_OPENCL_H
#define NBC_CL_OPENCL_H

#include "runtime/bounce.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define NBC_EACH_CL_FUNCTION(X)                                                                    \
    X(clBuildProgram)                                                                              \
    X(clCreateBuffer)                                                                              \
    X(clCreateCommandQueue)                                                                        \
    X(clCreateContext)                                                                             \
    X(clCreateKernel)                                                                              \
    X(clCreateProgramWithSource)                                                                   \
    X(clEnqueueFillBuffer)                                                                         \
    X(clEnqueueMapBuffer)                                                                          \
    X(clEnqueueNDRangeKernel)                                                                      \
    X(clEnqueueReadBuffer)                                                                         \
    X(clEnqueueUnmapMemObject)                                                                     \
    X(clEnqueueWriteBuffer)                                                                        \
    X(clFinish)                                                                                    \
    X(clFlush)                                                                                     \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)                                                                             \
    X(clGetKernelWorkGroupInfo)                                                                    \
    X(clGetPlatformIDs)                                                                            \
    X(clGetProgramBuildInfo)                                                                       \
    X(clReleaseCommandQueue)                                                                       \
    X(clReleaseContext)                                                                            \
    X(clReleaseKernel)                                                                             \
    X(clReleaseMemObject)                                                                          \
    X(clReleaseProgram)                                                                            \
    X(clSetKernelArg)

typedef struct {
#define NBC_CL_POINTER(name) __typeof__(name) *(name);
    NBC_EACH_CL_FUNCTION(NBC_CL_POINTER)
#undef NBC_CL_POINTER
} nbc_cl_functions;

/* loader.c. Every call of OpenCL goes through nbc_icd, which nbc_cl_load fills if it succeeds. */
extern nbc_cl_functions nbc_icd;
nbc_status nbc_cl_load(nbc_error *error);

/* Programs and kernels are built when first needed, and indexed first by is_double. */
typedef struct {
    nbc_device base;
    cl_device_id id;
    bool is_nvidia;
    bool shares_memory; /* with the host */
    cl_context context;
    cl_command_queue queue;
    nbc_bounce bounce;
    cl_kernel sums[2][2][NBC_LAWS][NBC_MODES]; /* then by is_narrow */
    cl_program item_programs[2];
    cl_kernel items[2][NBC_ITEM_KERNELS];
    size_t item_blocks[2][NBC_ITEM_KERNELS];
} nbc_cl_device;

static inline cl_command_queue queue_of(nbc_device *device) {
    return ((nbc_cl_device *)device)->queue;
}

nbc_status nbc_cl_check(nbc_error *error, cl_int result, const char *doing);

/* copy.c */
extern const nbc_driver_copies nbc_cl_copies;

/* devices.c */
nbc_status nbc_cl_count(int *count, nbc_error *error);
nbc_status nbc_cl_find(int index, cl_device_id *id, nbc_error *error);
nbc_status nbc_cl_describe(int index, nbc_device_info *info, nbc_error *error);

/* launch.c */
nbc_status nbc_cl_shape(nbc_device *device, nbc_variant variant, bool listed, int block_size,
                        nbc_shape *shape);
nbc_status nbc_cl_sum(nbc_device *device, const nbc_sum *sum);
nbc_status nbc_cl_run(nbc_device *device, const nbc_items *items);
void nbc_cl_release_kernels(nbc_cl_device *cl);

#endif
