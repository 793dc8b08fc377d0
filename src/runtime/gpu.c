/* What the CUDA and OpenCL back ends share on the host. */
#include "kernels/gpu_shape.h"
#include "runtime/backend.h"

enum {
    DENSE_BLOCK = 128,
    LISTED_BLOCK = 32,   /* listed tasks are small systems and tree leaves */
    GROUPS_PER_UNIT = 64 /* many waves, so that the last, partly empty one costs little */
};

nbc_status nbc_gpu_shape(const nbc_device *device, nbc_variant variant, bool listed, int block_size,
                         int largest_block, nbc_shape *shape) {
    if (block_size > largest_block) {
        return NBC_REFUSE(
            device->error,
            "block_size %d is too large: %s runs this kernel with at most %d threads to a block",
            block_size, device->info.name, largest_block);
    }
    if (block_size == 0) block_size = listed ? LISTED_BLOCK : DENSE_BLOCK;
    shape->block_size = block_size < largest_block ? block_size : largest_block;
    shape->is_narrow = nbc_is_narrow(device, listed);
    shape->span = (int64_t)shape->block_size *
                  NBC_POINTS_PER_THREAD(variant.law, variant.mode, shape->is_narrow);
    shape->groups_wanted =
        (int64_t)device->info.units * (device->info.kind == NBC_GPU_DEVICE ? GROUPS_PER_UNIT : 4);
    return NBC_OK;
}

void nbc_write_uuid(nbc_device_info *info, const unsigned char *uuid) {
    size_t at = 0;
    for (int b = 0; b < 16; b++) {
        const bool dash = b == 4 || b == 6 || b == 8 || b == 10;
        at +=
            (size_t)snprintf(info->id + at, sizeof info->id - at, dash ? "-%02x" : "%02x", uuid[b]);
    }
}
