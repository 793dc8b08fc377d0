/* The OpenCL back end's queue and memory. */
#include "opencl.h"

#include <pthread.h>
#include <stdlib.h>

enum { NVIDIA_VENDOR = 0x10DE };

nbc_status nbc_cl_check(nbc_error *error, cl_int result, const char *doing) {
    if (result == CL_SUCCESS) return NBC_OK;
    const bool is_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                           result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY;
    return NBC_FAIL(error, "OpenCL failed %s: error %d%s", doing, result,
                    is_memory ? " (out of memory; a memory limit makes a sum go through in pieces, "
                                "but a stepper's particles must fit on the device at once)"
                              : "");
}

/* A forked child lacks the OpenCL runtime's threads, and would wait for them for ever. */
static bool watches_forks, is_inherited;

static void note_fork(void) {
    is_inherited = true;
}

static void watch_forks(void) {
    watches_forks = pthread_atfork(NULL, NULL, note_fork) == 0;
}

static nbc_status check_process(nbc_error *error) {
    if (!is_inherited) return NBC_OK;
    return NBC_FAIL(error, "this process was forked after OpenCL had started, which OpenCL does "
                           "not survive; fork before the first sum, or spawn the process instead");
}

/* Counting is what starts the OpenCL runtimes, so the watch for forks begins here. */
static nbc_status opencl_count(int *count, nbc_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *count = 0;
    NBC_TRY(check_process(error));
    NBC_TRY(nbc_cl_count(count, error));
    if (pthread_once(&once, watch_forks) == 0 && watches_forks) return NBC_OK;
    return NBC_FAIL(error, "out of memory");
}

/* A failure to release something has no remedy, so it is ignored. */
static void opencl_close(nbc_device *device) {
    nbc_cl_device *cl = (nbc_cl_device *)device;
    if (!is_inherited) {
        nbc_close_bounce(&cl->bounce); /* which waits for the queue */
        nbc_cl_release_kernels(cl);
        if (cl->queue) (void)nbc_icd.clReleaseCommandQueue(cl->queue);
        if (cl->context) (void)nbc_icd.clReleaseContext(cl->context);
    }
    free(cl);
}

static nbc_status start(nbc_cl_device *cl) {
    nbc_error *error = cl->base.error;
    NBC_TRY(nbc_cl_describe(cl->base.index, &cl->base.info, error));
    NBC_TRY(nbc_cl_find(cl->base.index, &cl->id, error));
    cl_uint vendor = 0;
    cl_bool is_unified = CL_FALSE;
    cl_int result =
        nbc_icd.clGetDeviceInfo(cl->id, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    if (result == CL_SUCCESS)
        result = nbc_icd.clGetDeviceInfo(cl->id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified,
                                         &is_unified, NULL);
    cl->is_nvidia = vendor == NVIDIA_VENDOR;
    cl->shares_memory = is_unified;
    if (result == CL_SUCCESS)
        cl->context = nbc_icd.clCreateContext(NULL, 1, &cl->id, NULL, NULL, &result);
    if (result == CL_SUCCESS)
        cl->queue = nbc_icd.clCreateCommandQueue(cl->context, cl->id, 0, &result);
    NBC_TRY(nbc_cl_check(error, result, "to start the device"));
    return nbc_open_bounce(&cl->bounce, &cl->base, &nbc_cl_copies);
}

static nbc_status opencl_open(int index, nbc_device **device, nbc_error *error) {
    nbc_cl_device *cl = calloc(1, sizeof *cl);
    if (!cl) return NBC_FAIL(error, "out of memory");
    cl->base =
        (nbc_device){.backend = &nbc_opencl_backend, .error = error, .index = index, .threads = 1};
    const nbc_status status = start(cl);
    if (status != NBC_OK) {
        opencl_close(&cl->base);
        return status;
    }
    *device = &cl->base;
    return NBC_OK;
}

static nbc_status opencl_allocate(nbc_device *device, size_t bytes, void **buffer) {
    NBC_TRY(check_process(device->error));
    cl_int result = CL_SUCCESS;
    *buffer = nbc_icd.clCreateBuffer(((nbc_cl_device *)device)->context, CL_MEM_READ_WRITE, bytes,
                                     NULL, &result);
    /* Sums cut their buffers to this limit, so what exceeds it is an array that cannot be cut. The
     * driver is asked all the same, as some grant more than they declare. */
    if (result == CL_INVALID_BUFFER_SIZE) {
        return NBC_FAIL(device->error,
                        "an array of %zu bytes exceeds the %zu that OpenCL allows in one buffer on "
                        "%s: spread the particles over more ranks, or use another back end",
                        bytes, device->info.largest_buffer, device->info.name);
    }
    return nbc_cl_check(device->error, result, "to allocate device memory");
}

static void opencl_release(nbc_device *device, void *buffer) {
    (void)device;
    if (!is_inherited) (void)nbc_icd.clReleaseMemObject(buffer);
}

static nbc_status opencl_write(nbc_device *device, void *buffer, size_t offset, const void *from,
                               size_t bytes) {
    NBC_TRY(check_process(device->error));
    return nbc_bounce_write(&((nbc_cl_device *)device)->bounce, buffer, offset, from, bytes);
}

static nbc_status opencl_read(nbc_device *device, void *buffer, size_t offset, void *to,
                              size_t bytes) {
    NBC_TRY(check_process(device->error));
    return nbc_bounce_read(&((nbc_cl_device *)device)->bounce, buffer, offset, to, bytes);
}

static nbc_status opencl_zero(nbc_device *device, void *buffer, size_t bytes) {
    NBC_TRY(check_process(device->error));
    const cl_uint zero = 0;
    const cl_int result = nbc_icd.clEnqueueFillBuffer(queue_of(device), buffer, &zero, sizeof zero,
                                                      0, bytes, 0, NULL, NULL);
    return nbc_cl_check(device->error, result, "to clear memory");
}

static nbc_status opencl_finish(nbc_device *device) {
    NBC_TRY(check_process(device->error));
    ((nbc_cl_device *)device)->bounce.used = 0;
    return nbc_cl_check(device->error, nbc_icd.clFinish(queue_of(device)), "while running");
}

static nbc_status opencl_shape(nbc_device *device, nbc_variant variant, bool listed, int block_size,
                               nbc_shape *shape) {
    NBC_TRY(check_process(device->error));
    return nbc_cl_shape(device, variant, listed, block_size, shape);
}

static nbc_status opencl_sum(nbc_device *device, const nbc_sum *sum) {
    NBC_TRY(check_process(device->error));
    return nbc_cl_sum(device, sum);
}

static nbc_status opencl_run(nbc_device *device, const nbc_items *items) {
    NBC_TRY(check_process(device->error));
    return nbc_cl_run(device, items);
}

const nbc_backend nbc_opencl_backend = {
    .name = "opencl",
    .count = opencl_count,
    .describe = nbc_cl_describe,
    .open = opencl_open,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .write = opencl_write,
    .read = opencl_read,
    .zero = opencl_zero,
    .finish = opencl_finish,
    .shape = opencl_shape,
    .sum = opencl_sum,
    .run = opencl_run,
};
