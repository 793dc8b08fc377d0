/* The CUDA back end's devices and memory. It links the static runtime and never the driver, so the
 * library loads on nodes that have none. */
#include "kernel_table.cuh"

#include <new>
#include <string.h>

namespace {

/* Small writes wait their turn in pinned memory, so that the host need not wait for them. */
const size_t outbox_bytes = 1 << 20, largest_posted = outbox_bytes / 4;

struct cuda_device {
    nbc_device base;
    cudaStream_t stream;
    cudaEvent_t callers_work;
    nbc_cuda_kernels kernels[2]; /* single, double */
    void *outbox;
    size_t posted; /* the bytes of it that the stream may have yet to read */
};

cuda_device *self(nbc_device *device) {
    return reinterpret_cast<cuda_device *>(device);
}

nbc_status check(nbc_error *error, cudaError_t result, const char *doing) {
    if (result == cudaSuccess) return NBC_OK;
    (void)cudaGetLastError(); /* or the caller's next check would find it */
    const char *advice = "";
    if (result == cudaErrorMemoryAllocation)
        advice = "; a memory limit makes the data go through in pieces";
    if (result == cudaErrorNoKernelImageForDevice)
        advice = "; configure with this card's --with-cuda-arch";
    return NBC_FAIL(error, "CUDA failed %s: %s%s", doing, cudaGetErrorString(result), advice);
}

/* Does `work` with our device current, and then gives the calling thread its own back. */
template <typename Work>
nbc_status on_device(nbc_device *device, const char *doing, Work work) {
    int callers = 0;
    NBC_TRY(check(device->error, cudaGetDevice(&callers), doing));
    if (callers == device->index) return check(device->error, work(), doing);
    NBC_TRY(check(device->error, cudaSetDevice(device->index), doing));
    const cudaError_t result = work();
    /* A new thread is on device 0, which another process may hold. Then it had nothing to lose. */
    if (cudaSetDevice(callers) != cudaSuccess) (void)cudaGetLastError();
    return check(device->error, result, doing);
}

nbc_status cuda_count(int *count, nbc_error *error) {
    const cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0) return NBC_OK;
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

/* Failures while giving things back have no remedy, and must not replace an earlier message. */
template <typename Work>
void quietly(nbc_device *device, Work work) {
    const nbc_error kept = *device->error;
    (void)on_device(device, "", work);
    *device->error = kept;
}

cudaError_t drain(cuda_device *cuda) {
    cuda->posted = 0;
    return cudaStreamSynchronize(cuda->stream);
}

void cuda_close(nbc_device *device) {
    cuda_device *cuda = self(device);
    if (cuda->callers_work) quietly(device, [&] { return cudaEventDestroy(cuda->callers_work); });
    if (cuda->outbox) {
        quietly(device, [&] { return drain(cuda); });
        quietly(device, [&] { return cudaFreeHost(cuda->outbox); });
    }
    if (cuda->stream) quietly(device, [&] { return cudaStreamDestroy(cuda->stream); });
    delete cuda;
}

/* The caller's device is not restored here on purpose: doing so
 * would start a context on device 0 from every rank of a node. */
cudaError_t start(cuda_device *cuda) {
    size_t total = 0;
    cudaError_t result = cudaSetDevice(cuda->base.index);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking);
    if (result == cudaSuccess)
        result = cudaEventCreateWithFlags(&cuda->callers_work, cudaEventDisableTiming);
    if (result == cudaSuccess) result = cudaMallocHost(&cuda->outbox, outbox_bytes);
    if (result == cudaSuccess) result = cudaMemGetInfo(&cuda->base.info.memory, &total);
    return result;
}

nbc_status cuda_open(int index, nbc_device **device, nbc_error *error) {
    nbc_device_info info;
    NBC_TRY(cuda_describe(index, &info, error));
    cuda_device *cuda = new (std::nothrow) cuda_device{};
    if (!cuda) return NBC_FAIL(error, "out of memory");
    cuda->base = {&nbc_cuda_backend, error, info, index, 1};
    cuda->kernels[0] = nbc_cuda_single_kernels();
    cuda->kernels[1] = nbc_cuda_double_kernels();
    const nbc_status status = check(error, start(cuda), "to start the device");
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

nbc_status transfer(nbc_device *device, void *to, const void *from, size_t bytes,
                    cudaMemcpyKind kind) {
    return on_device(device, "to copy", [&] {
        const cudaError_t result = cudaMemcpyAsync(to, from, bytes, kind, self(device)->stream);
        return result != cudaSuccess ? result : drain(self(device));
    });
}

cudaError_t post(cuda_device *cuda, void *to, const void *from, size_t bytes) {
    const cudaError_t result = cuda->posted + bytes > outbox_bytes ? drain(cuda) : cudaSuccess;
    if (result != cudaSuccess) return result;
    void *letter = memcpy(static_cast<char *>(cuda->outbox) + cuda->posted, from, bytes);
    cuda->posted += (bytes + 255) / 256 * 256;
    return cudaMemcpyAsync(to, letter, bytes, cudaMemcpyHostToDevice, cuda->stream);
}

nbc_status cuda_write(nbc_device *device, void *buffer, size_t offset, const void *from,
                      size_t bytes) {
    void *to = static_cast<char *>(buffer) + offset;
    if (bytes > largest_posted) return transfer(device, to, from, bytes, cudaMemcpyHostToDevice);
    return on_device(device, "to copy", [&] { return post(self(device), to, from, bytes); });
}

nbc_status cuda_read(nbc_device *device, void *buffer, size_t offset, void *to, size_t bytes) {
    return transfer(device, to, static_cast<char *>(buffer) + offset, bytes,
                    cudaMemcpyDeviceToHost);
}

nbc_status cuda_zero(nbc_device *device, void *buffer, size_t bytes) {
    return on_device(device, "to clear memory",
                     [&] { return cudaMemsetAsync(buffer, 0, bytes, self(device)->stream); });
}

nbc_status cuda_finish(nbc_device *device) {
    return on_device(device, "while running", [&] { return drain(self(device)); });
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
        return self(device)->kernels[sum->variant.is_double].sum(sum, self(device)->stream);
    });
}

nbc_status cuda_run(nbc_device *device, const nbc_items *items) {
    return on_device(device, "to launch a kernel", [&] {
        return self(device)->kernels[items->is_double].run(items, self(device)->stream);
    });
}

nbc_status cuda_locate(const void *pointer, int *index, nbc_error *error) {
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
        const cudaError_t result =
            cudaEventRecord(self(device)->callers_work, static_cast<cudaStream_t>(stream));
        return result != cudaSuccess
                   ? result
                   : cudaStreamWaitEvent(self(device)->stream, self(device)->callers_work, 0);
    });
}

nbc_status cuda_sort(nbc_device *device, const nbc_sorting *sorting, void *scratch, size_t *bytes) {
    return on_device(device, "to sort",
                     [&] { return nbc_cuda_sort(sorting, scratch, bytes, self(device)->stream); });
}

} // namespace

const nbc_backend nbc_cuda_backend = {
    "cuda",       cuda_count, cuda_describe, cuda_open,   cuda_close,  cuda_allocate,
    cuda_release, cuda_write, cuda_read,     cuda_zero,   cuda_finish, cuda_shape,
    cuda_sum,     cuda_run,   cuda_locate,   cuda_follow, cuda_sort};
