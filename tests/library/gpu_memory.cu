#include "gpu_memory.h"

#include <cuda_runtime.h>

static bool copy_now(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    void *handle = nullptr;
    if (!gpu_create_stream(&handle)) return false;
    cudaStream_t stream = static_cast<cudaStream_t>(handle);
    bool done = cudaMemcpyAsync(to, from, bytes, kind, stream) == cudaSuccess &&
                cudaStreamSynchronize(stream) == cudaSuccess;
    return cudaStreamDestroy(stream) == cudaSuccess && done;
}

bool gpu_allocate(void **memory, size_t bytes) {
    return cudaMalloc(memory, bytes) == cudaSuccess;
}

void gpu_free(void *memory) {
    cudaFree(memory);
}

bool gpu_upload(void *device, const void *host, size_t bytes) {
    return copy_now(device, host, bytes, cudaMemcpyHostToDevice);
}

bool gpu_download(void *host, const void *device, size_t bytes) {
    return copy_now(host, device, bytes, cudaMemcpyDeviceToHost);
}

bool gpu_create_stream(void **stream) {
    cudaStream_t created = nullptr;
    bool done = cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking) == cudaSuccess;
    *stream = created;
    return done;
}

void gpu_destroy_stream(void *stream) {
    cudaStreamDestroy(static_cast<cudaStream_t>(stream));
}

bool gpu_queue_copy(void *to_device, const void *from_device, size_t bytes, void *stream) {
    return cudaMemcpyAsync(to_device, from_device, bytes, cudaMemcpyDeviceToDevice,
                           static_cast<cudaStream_t>(stream)) == cudaSuccess;
}

bool gpu_current_device(int *device) {
    return cudaGetDevice(device) == cudaSuccess;
}

bool gpu_finish(void *stream) {
    return cudaStreamSynchronize(static_cast<cudaStream_t>(stream)) == cudaSuccess;
}

bool gpu_choose_device(int device) {
    return cudaSetDevice(device) == cudaSuccess;
}

bool gpu_capability(int device, int *capability) {
    cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, device) != cudaSuccess) return false;
    *capability = 10 * properties.major + properties.minor;
    return true;
}
