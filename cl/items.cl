/* Every item kernel. OpenCL 1.2 cannot pass pointers in a struct, so each takes all its buffers. */
#include "dialect.cl"

#include "kernels/items.h"

#define DEFINE_ITEM_KERNEL(name, job_type, grain)                                                  \
    __kernel void run_##name(job_type job, long items, __global void *b0, __global void *b1,       \
                             __global void *b2, __global void *b3, __global void *b4,              \
                             __global void *b5, __global void *b6, __global void *b7) {            \
        const item_buffers buffers = {{b0, b1, b2, b3, b4, b5, b6, b7}};                           \
        const long item = (long)get_global_id(0);                                                  \
        if (item < items) name(&job, item, buffers);                                               \
    }
NBC_EACH_ITEM_KERNEL(DEFINE_ITEM_KERNEL)
