/* What a back end provides: opaque buffers, and work that is queued in order. */
#ifndef NBC_RUNTIME_BACKEND_H
#define NBC_RUNTIME_BACKEND_H

#include "kernels/item_list.h"
#include "physics/variant.h"
#include "runtime/error.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { NBC_GPU_DEVICE, NBC_CPU_DEVICE, NBC_OTHER_DEVICE } nbc_device_kind;

typedef struct {
    char name[256];
    char id[64];
    nbc_device_kind kind;
    bool has_double;
    int units;     /* multiprocessors or cores */
    size_t memory; /* for an open device, what was free when it was opened */
    size_t largest_buffer;
} nbc_device_info;

typedef struct nbc_backend nbc_backend;

/* The start of every back end's own state. */
typedef struct {
    const nbc_backend *backend;
    nbc_error *error;
    nbc_device_info info;
    int index;
    int threads; /* of the host: for the CPU back end, and for a GPU's copies */
} nbc_device;

typedef struct {
    int law, mode;
    bool is_double;
} nbc_variant;

typedef struct {
    int block_size;        /* threads to a group; 0 on the CPU */
    bool is_narrow;        /* see gpu_shape.h */
    int64_t span;          /* the most points in a task */
    int64_t groups_wanted; /* how many groups keep the device evenly busy */
} nbc_shape;

typedef struct {
    nbc_variant variant;
    nbc_shape shape;
    nbc_sum_job job;
    void *sources, *points, *tasks, *ranges, *sums;
    void *tiles; /* NULL, or the sources as make_tiles prepared them for the tensor cores */
} nbc_sum;

/* How the tensor cores did on a sample of the points. */
typedef struct {
    /* L2 norms of (tensor - plain) and of plain: for the curl, and for any gradient. */
    double difference[2], size[2];
    double near_share; /* the share of pairs that take the plain formula anyway */
} nbc_tensor_trial;

/* One launch of an item kernel, as NBC_LAUNCH in launch.h makes it. */
typedef struct {
    nbc_item_kernel kernel;
    bool is_double;
    int64_t items;
    const void *job;
    const void *handles; /* a `void *` for each entry of the kernel's NBC_BUFFERS_ list, in order */
} nbc_items;

/* A stable sort of int32 rows by the low bits of uint64 keys. The arrays at [0] are sorted in
 * place, and those at [1] are scratch. */
typedef struct {
    int64_t count;
    int bits;
    void *keys[2], *rows[2];
} nbc_sorting;

/* Sizes and counts given to a back end are never zero. */
struct nbc_backend {
    const char *name;

    /* Devices are numbered with the GPUs first. If there are none, count fails and says why. */
    nbc_status (*count)(int *count, nbc_error *error);
    nbc_status (*describe)(int index, nbc_device_info *info, nbc_error *error);
    nbc_status (*open)(int index, nbc_device **device, nbc_error *error);
    void (*close)(nbc_device *device);

    /* write and read have finished with the host's memory when they return. */
    nbc_status (*allocate)(nbc_device *device, size_t bytes, void **buffer);
    void (*release)(nbc_device *device, void *buffer);
    nbc_status (*write)(nbc_device *device, void *buffer, size_t offset, const void *from,
                        size_t bytes);
    nbc_status (*read)(nbc_device *device, void *buffer, size_t offset, void *to, size_t bytes);
    nbc_status (*zero)(nbc_device *device, void *buffer, size_t bytes);
    nbc_status (*finish)(nbc_device *device);

    /* shape also compiles the tuned loop, if need be. `listed` is as in nbc_sum_job, and a block
     * size of 0 asks for the default. */
    nbc_status (*shape)(nbc_device *device, nbc_variant variant, bool listed, int block_size,
                        nbc_shape *shape);
    nbc_status (*sum)(nbc_device *device, const nbc_sum *sum);
    nbc_status (*run)(nbc_device *device, const nbc_items *items);

    /* Optional, for devices on which callers can hold arrays. locate finds the device that a
     * pointer is on, and follow makes the queue wait for the caller's stream. */
    nbc_status (*locate)(const void *pointer, int *index, nbc_error *error);
    nbc_status (*follow)(nbc_device *device, void *stream);

    /* Optional: the sort of the device's toolkit. If scratch is NULL, it only sets the bytes of
     * scratch that it needs. */
    nbc_status (*sort)(nbc_device *device, const nbc_sorting *sorting, void *scratch,
                       size_t *bytes);

    /* Optional, for tensor cores. Tiles serve only a dense sum whose particles are all on the
     * device: of the curl, and in single precision of the gradient too. `box` is a cube around
     * those particles. */
    nbc_status (*has_tensor_cores)(nbc_device *device, bool is_double, bool *answer);
    nbc_status (*size_tiles)(nbc_device *device, const nbc_sum *sum, size_t *bytes);
    nbc_status (*make_tiles)(nbc_device *device, const nbc_sum *sum, size_t bytes,
                             const nbc_grid *box, nbc_tensor_trial *trial);

    /* Optional: host memory that write and read reach at the full speed of the bus. */
    nbc_status (*allocate_pinned)(nbc_device *device, size_t bytes, void **memory);
    void (*release_pinned)(nbc_device *device, void *memory);
};

/* Whether to use the narrow loop of gpu_shape.h. OpenCL on a CPU would spend longer compiling that
 * second loop than it saves. */
static inline bool nbc_is_narrow(const nbc_device *device, bool listed) {
    return listed && device->info.kind == NBC_GPU_DEVICE;
}

/* The shape of the loop that CUDA and OpenCL share, on a device that can run it with at most
 * `largest_block` threads to a group. */
nbc_status nbc_gpu_shape(const nbc_device *device, nbc_variant variant, bool listed, int block_size,
                         int largest_block, nbc_shape *shape);

/* Sets info->id to 16 bytes in the usual spelling, so that both back ends name a card alike. */
void nbc_write_uuid(nbc_device_info *info, const unsigned char *uuid);

extern const nbc_backend nbc_cpu_backend;
extern const nbc_backend nbc_cuda_backend;
extern const nbc_backend nbc_opencl_backend;

/* In the order of preference; NULL for one that was left out of the build. */
enum { NBC_CUDA_BACKEND, NBC_OPENCL_BACKEND, NBC_CPU_BACKEND, NBC_BACKENDS };
extern const nbc_backend *const nbc_backends[NBC_BACKENDS];

#ifdef __cplusplus
}
#endif

#endif
