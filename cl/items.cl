/* Every item kernel. OpenCL 1.2 cannot pass pointers in a struct, so each takes all its buffers. */
#include "dialect.cl"

#include "kernels/gpu_translate.h"
#include "kernels/items.h"

#define ITEM_KERNEL(name, job_type)                                                                \
    __kernel void run_##name(job_type job, long items, __global void *b0, __global void *b1,       \
                             __global void *b2, __global void *b3, __global void *b4,              \
                             __global void *b5, __global void *b6, __global void *b7,              \
                             __global void *b8)

#define DEFINE_ITEM_KERNEL(name, job_type, grain)                                                  \
    ITEM_KERNEL(name, job_type) {                                                                  \
        const item_buffers buffers = {{b0, b1, b2, b3, b4, b5, b6, b7, b8}};                       \
        const long item = (long)get_global_id(0);                                                  \
        if (item < items) name(&job, item, buffers);                                               \
    }
NBC_EACH_ITEM_KERNEL(DEFINE_ITEM_KERNEL)

__attribute__((reqd_work_group_size(NBC_TRANSLATING_GROUP, 1, 1)))
ITEM_KERNEL(translate, nbc_translate_job) {
    __local translation_stage stage;
    const item_buffers buffers = {{b0, b1, b2, b3, b4, b5, b6, b7, b8}};
    translate_on_gpu(&job, buffers, &stage);
}
