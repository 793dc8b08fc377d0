#include "standin.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace {

thread_local int chosen_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

bool exists(int device) {
    return device >= 0 && device < standin::device_count;
}

} // namespace

std::unique_lock<std::mutex> standin::lock() {
    static std::mutex mutex;
    return std::unique_lock<std::mutex>(mutex);
}

int standin::current_device() {
    return chosen_device;
}

cudaError_t standin::report(cudaError_t error) {
    return last_error = error;
}

void standin::die(const char *why) {
    std::fprintf(stderr, "CUDA stand-in: %s\n", why);
    std::abort();
}

const char *cudaGetErrorString(cudaError_t error) {
    static const char *const texts[] = {"no error",
                                        "invalid argument",
                                        "out of memory",
                                        "invalid launch configuration",
                                        "invalid device",
                                        "invalid handle",
                                        "no device",
                                        "no kernel image",
                                        "not supported by the stand-in"};
    return texts[error];
}

cudaError_t cudaGetLastError() {
    return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = 13000;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = standin::device_count;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    if (!exists(device)) return standin::report(cudaErrorInvalidDevice);
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "CPU stand-in %d", device);
    properties->uuid.bytes[15] = static_cast<char>(device + 1);
    properties->totalGlobalMem = standin::device_bytes;
    properties->major = 9;
    properties->multiProcessorCount = 2 + device;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr, int device) {
    *value = 2;
    return exists(device) ? cudaSuccess : standin::report(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDevice(int *device) {
    *device = chosen_device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (!exists(device)) return standin::report(cudaErrorInvalidDevice);
    chosen_device = device;
    return cudaSuccess;
}
