/* The OpenCL back end's queue and memory. */
#include "opencl.h"

#include <stdlib.h>

enum { NVIDIA_VENDOR = 0x10DE };

nbc_status nbc_cl_check(nbc_error *error, cl_int result, const char *doing) {
    if (result == CL_SUCCESS) return NBC_OK;
    const bool is_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                           result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY ||
                           result == CL_INVALID_BUFFER_SIZE;
    return NBC_FAIL(
        error, "OpenCL failed %s: error %d%s", doing, result,
        is_memory ? " (out of memory; a memory limit makes the data go through in pieces)" : "");
}

static cl_command_queue queue_of(nbc_device *device) {
    return ((nbc_cl_device *)device)->queue;
}

/* Failures while giving things back have no remedy. */
static void opencl_close(nbc_device *device) {
    nbc_cl_device *cl = (nbc_cl_device *)device;
    if (cl->queue) (void)clFinish(cl->queue);
    nbc_cl_release_kernels(cl);
    if (cl->queue) (void)clReleaseCommandQueue(cl->queue);
    if (cl->context) (void)clReleaseContext(cl->context);
    free(cl);
}

static nbc_status start(nbc_cl_device *cl) {
    nbc_error *error = cl->base.error;
    NBC_TRY(nbc_cl_describe(cl->base.index, &cl->base.info, error));
    NBC_TRY(nbc_cl_find(cl->base.index, &cl->id, error));
    cl_uint vendor = 0;
    cl_int result = clGetDeviceInfo(cl->id, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    cl->is_nvidia = vendor == NVIDIA_VENDOR;
    if (result == CL_SUCCESS) cl->context = clCreateContext(NULL, 1, &cl->id, NULL, NULL, &result);
    if (result == CL_SUCCESS) cl->queue = clCreateCommandQueue(cl->context, cl->id, 0, &result);
    return nbc_cl_check(error, result, "to start the device");
}

static nbc_status opencl_open(int index, nbc_device **device, nbc_error *error) {
    nbc_cl_device *cl = calloc(1, sizeof *cl);
    if (!cl) return NBC_FAIL(error, "out of memory");
    cl->base = (nbc_device){.backend = &nbc_opencl_backend, .error = error, .index = index};
    const nbc_status status = start(cl);
    if (status != NBC_OK) {
        opencl_close(&cl->base);
        return status;
    }
    *device = &cl->base;
    return NBC_OK;
}

static nbc_status opencl_allocate(nbc_device *device, size_t bytes, void **buffer) {
    cl_int result = CL_SUCCESS;
    *buffer =
        clCreateBuffer(((nbc_cl_device *)device)->context, CL_MEM_READ_WRITE, bytes, NULL, &result);
    return nbc_cl_check(device->error, result, "to allocate device memory");
}

static void opencl_release(nbc_device *device, void *buffer) {
    (void)device;
    (void)clReleaseMemObject(buffer);
}

static nbc_status opencl_write(nbc_device *device, void *buffer, size_t offset, const void *from,
                               size_t bytes) {
    const cl_int result =
        clEnqueueWriteBuffer(queue_of(device), buffer, CL_TRUE, offset, bytes, from, 0, NULL, NULL);
    return nbc_cl_check(device->error, result, "to copy to the device");
}

static nbc_status opencl_read(nbc_device *device, void *buffer, size_t offset, void *to,
                              size_t bytes) {
    const cl_int result =
        clEnqueueReadBuffer(queue_of(device), buffer, CL_TRUE, offset, bytes, to, 0, NULL, NULL);
    return nbc_cl_check(device->error, result, "to copy from the device");
}

static nbc_status opencl_zero(nbc_device *device, void *buffer, size_t bytes) {
    const cl_uint zero = 0;
    const cl_int result =
        clEnqueueFillBuffer(queue_of(device), buffer, &zero, sizeof zero, 0, bytes, 0, NULL, NULL);
    return nbc_cl_check(device->error, result, "to clear memory");
}

static nbc_status opencl_finish(nbc_device *device) {
    return nbc_cl_check(device->error, clFinish(queue_of(device)), "while running");
}

const nbc_backend nbc_opencl_backend = {
    .name = "opencl",
    .count = nbc_cl_count,
    .describe = nbc_cl_describe,
    .open = opencl_open,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .write = opencl_write,
    .read = opencl_read,
    .zero = opencl_zero,
    .finish = opencl_finish,
    .shape = nbc_cl_shape,
    .sum = nbc_cl_sum,
    .run = nbc_cl_run,
};
