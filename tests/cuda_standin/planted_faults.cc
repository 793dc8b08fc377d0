/* Reverses an array, with the mistake that is named, to show that the stand-in notices each. */
#include "cuda_runtime.h"

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

constexpr int count = 62;

struct mistakes {
    bool no_barrier, partial_barrier;
    int shift;
};

__global__ void reverse(int *values, mistakes made) {
    __shared__ int staged[count];
    const int i = static_cast<int>(threadIdx.x);
    staged[i] = values[i];
    if (!made.no_barrier && !(made.partial_barrier && i == 7)) __syncthreads();
    values[i + made.shift] = staged[count - 1 - i];
}

void check(cudaError_t result) {
    if (result == cudaSuccess) return;
    std::puts(cudaGetErrorString(result));
    std::exit(1);
}

} // namespace

int main(int argc, char **argv) {
    const std::string fault = argc > 1 ? argv[1] : "none";
    int host[count];
    for (int i = 0; i < count; i++)
        host[i] = i + 1;
    void *memory = nullptr;
    check(cudaMalloc(&memory, sizeof host));
    int *values = static_cast<int *>(memory);
    check(cudaMemcpyAsync(values, host, sizeof host, cudaMemcpyHostToDevice));
    if (fault == "host_read") std::printf("%d\n", values[0]);
    if (fault == "other_device") check(cudaSetDevice(1));

    cudaLaunchConfig_t config = {};
    config.gridDim = fault == "empty_grid" ? 0 : 1;
    config.blockDim = fault == "large_block" ? 1056 : count;
    config.dynamicSmemBytes = fault == "large_shared" ? 50000 : 0;
    mistakes made = {fault == "no_barrier", fault == "partial_barrier", 0};
    if (fault == "overrun") made.shift = 4;
    if (fault == "underrun") made.shift = -1;
    check(cudaLaunchKernelEx(&config, reverse, values, made));
    if (fault != "no_wait") check(cudaStreamSynchronize(nullptr));

    cudaStream_t other = nullptr;
    check(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    check(cudaMemcpyAsync(host, values, sizeof host, cudaMemcpyDeviceToHost, other));
    check(cudaFree(values));
    bool right = true;
    for (int i = 0; i < count; i++)
        right = right && host[i] == count - i;
    std::puts(right ? "reversed" : "wrong values");
    return right ? 0 : 1;
}
