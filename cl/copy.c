/* The driver's copies, and the pinned memory that the bounce buffer needs. */
#include "opencl.h"

/* OpenCL has no call that pins memory, but drivers pin a host buffer while it is mapped. */
static nbc_status pin(nbc_device *device, size_t bytes, nbc_pinned *pinned) {
    cl_int result = CL_SUCCESS;
    cl_mem buffer =
        nbc_icd.clCreateBuffer(((nbc_cl_device *)device)->context,
                               CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &result);
    NBC_TRY(nbc_cl_check(device->error, result, "to allocate pinned memory"));
    pinned->handle = buffer;
    pinned->memory =
        nbc_icd.clEnqueueMapBuffer(queue_of(device), buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                   bytes, 0, NULL, NULL, &result);
    if (result != CL_SUCCESS) (void)nbc_icd.clReleaseMemObject(buffer);
    return nbc_cl_check(device->error, result, "to map pinned memory");
}

static void unpin(nbc_device *device, nbc_pinned pinned) {
    (void)nbc_icd.clEnqueueUnmapMemObject(queue_of(device), pinned.handle, pinned.memory, 0, NULL,
                                          NULL);
    (void)nbc_icd.clFinish(queue_of(device));
    (void)nbc_icd.clReleaseMemObject(pinned.handle);
}

/* Without the flush, a driver may hold a piece back until the host has finished with the next. */
static nbc_status start_copy(nbc_device *device, cl_int queued, const char *doing) {
    return nbc_cl_check(device->error,
                        queued == CL_SUCCESS ? nbc_icd.clFlush(queue_of(device)) : queued, doing);
}

static nbc_status queue_write(nbc_device *device, void *buffer, size_t offset, const void *from,
                              size_t bytes) {
    const cl_int result = nbc_icd.clEnqueueWriteBuffer(queue_of(device), buffer, CL_FALSE, offset,
                                                       bytes, from, 0, NULL, NULL);
    return start_copy(device, result, "to copy to the device");
}

static nbc_status queue_read(nbc_device *device, void *buffer, size_t offset, void *to,
                             size_t bytes) {
    const cl_int result = nbc_icd.clEnqueueReadBuffer(queue_of(device), buffer, CL_FALSE, offset,
                                                      bytes, to, 0, NULL, NULL);
    return start_copy(device, result, "to copy from the device");
}

static nbc_status reaches(nbc_device *device, const void *memory, bool *answer) {
    (void)memory;
    *answer = ((nbc_cl_device *)device)->shares_memory;
    return NBC_OK;
}

const nbc_driver_copies nbc_cl_copies = {pin, unpin, queue_write, queue_read, reaches};
