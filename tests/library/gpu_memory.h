/* The few CUDA calls that a caller with device arrays makes. Each returns whether it worked. */
#ifndef TESTS_GPU_MEMORY_H
#define TESTS_GPU_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

bool gpu_allocate(void **memory, size_t bytes);
void gpu_free(void *memory);
bool gpu_upload(void *device, const void *host, size_t bytes);

/* On a stream of its own, so that it waits for no work that the library left unfinished. */
bool gpu_download(void *host, const void *device, size_t bytes);

/* The stream does not wait for the default one. */
bool gpu_create_stream(void **stream);
void gpu_destroy_stream(void *stream);
bool gpu_queue_copy(void *to_device, const void *from_device, size_t bytes, void *stream);
bool gpu_finish(void *stream);

bool gpu_current_device(int *device);
bool gpu_choose_device(int device);

/* As 90 for compute capability 9.0. */
bool gpu_capability(int device, int *capability);

#ifdef __cplusplus
}
#endif

#endif
