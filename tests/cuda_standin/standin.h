/* What the parts of the stand-in share. */
#pragma once

#include "cuda_runtime.h"

#include <mutex>

namespace standin {

constexpr int device_count = 2;
constexpr size_t device_bytes = size_t{1} << 30;

/* Held through every call, so that the devices do one thing at a time. */
std::unique_lock<std::mutex> lock();

int current_device();

/* Keeps a failure for cudaGetLastError. */
cudaError_t report(cudaError_t error);

/* Aborts. This is for mistakes that a real GPU would not report. */
[[noreturn]] void die(const char *why);

/* Both refuse a stream that is gone, or not of the current device. */
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t enqueue_and_wait(cudaStream_t stream, std::function<void()> work);
void finish_device(int device);

/* Does the work with that device's memory open to it. */
void with_memory_of(int device, const std::function<void()> &work);

} // namespace standin
