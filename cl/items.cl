/* Every item kernel. OpenCL 1.2 cannot pass pointers in a struct, so each buffer is a parameter. */
#include "dialect.cl"

#include "kernels/gpu_m2l.h"
#include "kernels/items.h"

#define AS_PARAMETER(type, name) , __global type *name
#define AS_MEMBER(type, name) name,

#define DEFINE_ITEM_KERNEL(name, job_type, grain)                                                  \
    __kernel void run_##name(job_type job, long items NBC_BUFFERS_##name(AS_PARAMETER)) {          \
        const name##_buffers buffers = {NBC_BUFFERS_##name(AS_MEMBER)};                            \
        const long item = (long)get_global_id(0);                                                  \
        if (item < items) name(&job, item, buffers);                                               \
    }
NBC_EACH_ITEM_KERNEL(DEFINE_ITEM_KERNEL)

__attribute__((reqd_work_group_size(NBC_M2L_GROUP, 1, 1))) __kernel void
run_m2l(nbc_m2l_job job, long items NBC_BUFFERS_m2l(AS_PARAMETER)) {
    __local m2l_stage stage;
    const m2l_buffers buffers = {NBC_BUFFERS_m2l(AS_MEMBER)};
    m2l_on_gpu(&job, buffers, &stage);
}
