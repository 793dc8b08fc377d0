/* The CUDA back end's devices and memory. It links the static runtime and never the driver, so the
 * library loads on nodes that have none. */
#include "kernel_table.cuh"
#include "runtime/bounce.h"

#include <new>
#include <pthread.h>
#include <string.h>

namespace {

struct cuda_device {
    nbc_device base;
    cudaStream_t stream;
    cudaEvent_t callers_work;
    nbc_cuda_kernels kernels[2]; /* single, double */
    nbc_cuda_tensor_kernels tensor_kernels[2];
    int double_slowdown; /* against single precision */
    nbc_bounce bounce;
};

cuda_device *self(nbc_device *device) {
    return reinterpret_cast<cuda_device *>(device);
}

/* Whether this process was forked from one that had started CUDA. If so, no CUDA call is safe. */
bool is_inherited;

nbc_status check_process(nbc_error *error) {
    if (!is_inherited) return NBC_OK;
    return NBC_FAIL(error, "this process was forked after CUDA had started, which CUDA does not "
                           "survive; fork before the first sum, or spawn the process instead");
}

nbc_status watch_forks(nbc_error *error) {
    static const int failure = pthread_atfork(nullptr, nullptr, [] { is_inherited = true; });
    return failure ? NBC_FAIL(error, "out of memory") : NBC_OK;
}

nbc_status check(nbc_error *error, cudaError_t result, const char *doing) {
    if (result == cudaSuccess) return NBC_OK;
    (void)cudaGetLastError(); /* clear it, or the caller's own next check would report it */
    const char *advice = "";
    if (result == cudaErrorMemoryAllocation)
        advice = "; a memory limit makes a sum go through in pieces, but a stepper's particles "
                 "must fit on the device at once";
    if (result == cudaErrorNoKernelImageForDevice)
        advice = "; configure with this card's --with-cuda-arch";
    return NBC_FAIL(error, "CUDA failed %s: %s%s", doing, cudaGetErrorString(result), advice);
}

/* Does `work` with our device current, and then restores the calling thread's current device. */
template <typename Work>
nbc_status on_device(nbc_device *device, const char *doing, Work work) {
    NBC_TRY(check_process(device->error));
    int callers = 0;
    NBC_TRY(check(device->error, cudaGetDevice(&callers), doing));
    if (callers == device->index) return check(device->error, work(), doing);
    NBC_TRY(check(device->error, cudaSetDevice(device->index), doing));
    const cudaError_t result = work();
    /* Restoring can fail: a new thread defaults to device 0, which another process may hold
     * exclusively. Such a caller was not using that device, so the failure is ignored. */
    if (cudaSetDevice(callers) != cudaSuccess) (void)cudaGetLastError();
    return check(device->error, result, doing);
}

nbc_status cuda_count(int *count, nbc_error *error) {
    *count = 0;
    NBC_TRY(check_process(error));
    const cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0) return watch_forks(error);
    (void)cudaGetLastError();
    *count = 0;
    int driver = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return NBC_FAIL(error, "no NVIDIA driver is loaded");
    return NBC_FAIL(error, "%s",
                    cudaGetErrorString(result == cudaSuccess ? cudaErrorNoDevice : result));
}

nbc_status cuda_describe(int index, nbc_device_info *info, nbc_error *error) {
    cudaDeviceProp properties;
    NBC_TRY(check(error, cudaGetDeviceProperties(&properties, index), "to describe a device"));
    *info = {};
    (void)snprintf(info->name, sizeof info->name, "%s", properties.name);
    nbc_write_uuid(info, reinterpret_cast<const unsigned char *>(properties.uuid.bytes));
    info->kind = NBC_GPU_DEVICE;
    info->has_double = true;
    info->units = properties.multiProcessorCount;
    info->memory = info->largest_buffer = properties.totalGlobalMem;
    return NBC_OK;
}

/* A failure to release something has no remedy, and must not replace an earlier message. */
template <typename Work>
void quietly(nbc_device *device, Work work) {
    const nbc_error kept = *device->error;
    (void)on_device(device, "", work);
    *device->error = kept;
}

nbc_status cuda_allocate_pinned(nbc_device *device, size_t bytes, void **memory) {
    return on_device(device, "to allocate pinned memory",
                     [&] { return cudaMallocHost(memory, bytes); });
}

void cuda_release_pinned(nbc_device *device, void *memory) {
    quietly(device, [&] { return cudaFreeHost(memory); });
}

nbc_status queue_write(nbc_device *device, void *buffer, size_t offset, const void *from,
                       size_t bytes) {
    return on_device(device, "to copy", [&] {
        return cudaMemcpyAsync(static_cast<char *>(buffer) + offset, from, bytes,
                               cudaMemcpyHostToDevice, self(device)->stream);
    });
}

nbc_status queue_read(nbc_device *device, void *buffer, size_t offset, void *to, size_t bytes) {
    return on_device(device, "to copy", [&] {
        return cudaMemcpyAsync(to, static_cast<char *>(buffer) + offset, bytes,
                               cudaMemcpyDeviceToHost, self(device)->stream);
    });
}

nbc_status is_pinned(nbc_device *device, const void *memory, bool *answer) {
    cudaPointerAttributes attributes = {};
    NBC_TRY(on_device(device, "to copy",
                      [&] { return cudaPointerGetAttributes(&attributes, memory); }));
    *answer = attributes.type != cudaMemoryTypeUnregistered;
    return NBC_OK;
}

nbc_status pin(nbc_device *device, size_t bytes, nbc_pinned *pinned) {
    return cuda_allocate_pinned(device, bytes, &pinned->memory);
}

void unpin(nbc_device *device, nbc_pinned pinned) {
    cuda_release_pinned(device, pinned.memory);
}

const nbc_driver_copies copies = {pin, unpin, queue_write, queue_read, is_pinned};

void cuda_close(nbc_device *device) {
    cuda_device *cuda = self(device);
    if (cuda->callers_work) quietly(device, [&] { return cudaEventDestroy(cuda->callers_work); });
    nbc_close_bounce(&cuda->bounce);
    if (cuda->stream) quietly(device, [&] { return cudaStreamDestroy(cuda->stream); });
    delete cuda;
}

/* The caller's device is not restored here on purpose: doing so
 * would start a context on device 0 from every rank of a node. */
cudaError_t start(cuda_device *cuda) {
    size_t total = 0;
    NBC_CUDA_TRY(cudaSetDevice(cuda->base.index));
    NBC_CUDA_TRY(cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking));
    NBC_CUDA_TRY(cudaEventCreateWithFlags(&cuda->callers_work, cudaEventDisableTiming));
    NBC_CUDA_TRY(cudaDeviceGetAttribute(
        &cuda->double_slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, cuda->base.index));
    return cudaMemGetInfo(&cuda->base.info.memory, &total);
}

nbc_status cuda_open(int index, nbc_device **device, nbc_error *error) {
    nbc_device_info info;
    NBC_TRY(cuda_describe(index, &info, error));
    cuda_device *cuda = new (std::nothrow) cuda_device{};
    if (!cuda) return NBC_FAIL(error, "out of memory");
    cuda->base = {&nbc_cuda_backend, error, info, index, 1};
    cuda->kernels[0] = nbc_cuda_single_kernels();
    cuda->kernels[1] = nbc_cuda_double_kernels();
    cuda->tensor_kernels[0] = nbc_cuda_single_tensor_kernels();
    cuda->tensor_kernels[1] = nbc_cuda_double_tensor_kernels();
    nbc_status status = check(error, start(cuda), "to start the device");
    if (status == NBC_OK) status = nbc_open_bounce(&cuda->bounce, &cuda->base, &copies);
    if (status != NBC_OK) {
        cuda_close(&cuda->base);
        return status;
    }
    *device = &cuda->base;
    return NBC_OK;
}

nbc_status cuda_allocate(nbc_device *device, size_t bytes, void **buffer) {
    return on_device(device, "to allocate device memory",
                     [&] { return cudaMalloc(buffer, bytes); });
}

void cuda_release(nbc_device *device, void *buffer) {
    quietly(device, [&] { return cudaFree(buffer); });
}

nbc_status cuda_write(nbc_device *device, void *buffer, size_t offset, const void *from,
                      size_t bytes) {
    NBC_TRY(check_process(device->error)); /* a child must not even touch the pinned memory */
    return nbc_bounce_write(&self(device)->bounce, buffer, offset, from, bytes);
}

nbc_status cuda_read(nbc_device *device, void *buffer, size_t offset, void *to, size_t bytes) {
    return nbc_bounce_read(&self(device)->bounce, buffer, offset, to, bytes);
}

nbc_status cuda_zero(nbc_device *device, void *buffer, size_t bytes) {
    return on_device(device, "to clear memory",
                     [&] { return cudaMemsetAsync(buffer, 0, bytes, self(device)->stream); });
}

nbc_status cuda_finish(nbc_device *device) {
    self(device)->bounce.used = 0;
    return on_device(device, "while running",
                     [&] { return cudaStreamSynchronize(self(device)->stream); });
}

nbc_status cuda_shape(nbc_device *device, nbc_variant variant, bool listed, int block_size,
                      nbc_shape *shape) {
    int largest = 0;
    NBC_TRY(on_device(device, "to load the kernel", [&] {
        return self(device)->kernels[variant.is_double].largest_block(
            variant, nbc_is_narrow(device, listed), &largest);
    }));
    return nbc_gpu_shape(device, variant, listed, block_size, largest, shape);
}

nbc_status cuda_sum(nbc_device *device, const nbc_sum *sum) {
    return on_device(device, "to launch the sum", [&] {
        const cuda_device *cuda = self(device);
        const bool is_double = sum->variant.is_double;
        return (sum->tiles ? cuda->tensor_kernels[is_double].sum
                           : cuda->kernels[is_double].sum)(sum, cuda->stream);
    });
}

nbc_status cuda_run(nbc_device *device, const nbc_items *items) {
    return on_device(device, "to launch a kernel", [&] {
        const cuda_device *cuda = self(device);
        const bool on_tensor_cores = items->kernel == NBC_RUN_m2l &&
                                     static_cast<const nbc_m2l_job *>(items->job)->on_tensor_cores;
        return (on_tensor_cores ? cuda->tensor_kernels[items->is_double].m2l
                                : cuda->kernels[items->is_double].run)(items, cuda->stream);
    });
}

nbc_status cuda_locate(const void *pointer, int *index, nbc_error *error) {
    NBC_TRY(check_process(error));
    cudaPointerAttributes attributes = {};
    NBC_TRY(check(error, cudaPointerGetAttributes(&attributes, pointer), "to look at an array"));
    if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged) {
        return NBC_REFUSE(error, "an array marked NBC_CUDA is not in device memory");
    }
    *index = attributes.device;
    return NBC_OK;
}

nbc_status cuda_follow(nbc_device *device, void *stream) {
    return on_device(device, "to wait for the caller's stream", [&] {
        NBC_CUDA_TRY(
            cudaEventRecord(self(device)->callers_work, static_cast<cudaStream_t>(stream)));
        return cudaStreamWaitEvent(self(device)->stream, self(device)->callers_work, 0);
    });
}

nbc_status cuda_sort(nbc_device *device, const nbc_sorting *sorting, void *scratch, size_t *bytes) {
    return on_device(device, "to sort",
                     [&] { return nbc_cuda_sort(sorting, scratch, bytes, self(device)->stream); });
}

/* Only cards that are built for double precision have tensor cores that gain in it. */
nbc_status cuda_has_tensor_cores(nbc_device *device, bool is_double, bool *answer) {
    *answer = false;
    if (is_double && self(device)->double_slowdown > 2) return NBC_OK;
    return on_device(device, "to load the kernel",
                     [&] { return self(device)->tensor_kernels[is_double].can_run(answer); });
}

nbc_status cuda_size_tiles(nbc_device *device, const nbc_sum *sum, size_t *bytes) {
    return on_device(device, "to size the sort", [&] {
        return self(device)->tensor_kernels[sum->variant.is_double].size_tiles(sum, bytes);
    });
}

nbc_status cuda_make_tiles(nbc_device *device, const nbc_sum *sum, size_t bytes,
                           const nbc_grid *box, nbc_tensor_trial *trial) {
    return on_device(device, "to prepare for the tensor cores", [&] {
        return self(device)->tensor_kernels[sum->variant.is_double].make_tiles(
            sum, bytes, box, trial, self(device)->stream);
    });
}

} // namespace

const nbc_backend nbc_cuda_backend = {"cuda",
                                      cuda_count,
                                      cuda_describe,
                                      cuda_open,
                                      cuda_close,
                                      cuda_allocate,
                                      cuda_release,
                                      cuda_write,
                                      cuda_read,
                                      cuda_zero,
                                      cuda_finish,
                                      cuda_shape,
                                      cuda_sum,
                                      cuda_run,
                                      cuda_locate,
                                      cuda_follow,
                                      cuda_sort,
                                      cuda_has_tensor_cores,
                                      cuda_size_tiles,
                                      cuda_make_tiles,
                                      cuda_allocate_pinned,
                                      cuda_release_pinned};
