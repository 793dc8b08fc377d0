/* Building the embedded OpenCL text, and launching its kernels. */
#include "opencl.h"

#include "cl/items_text.h"
#include "cl/sum_text.h"
#include "runtime/launch.h"

#include <stdlib.h>

#define LINES(text) (text), (cl_uint)(sizeof(text) / sizeof *(text))
#define DESCRIBE_ITEM_KERNEL(name, job_type, grain)                                                \
    {"run_" #name, sizeof(job_type), sizeof(nbc_handles_of_##name)},

enum { ITEM_BLOCK = 64 };

static const struct {
    const char *name;
    size_t job_size, handles_size;
} item_kernels[] = {NBC_EACH_KERNEL(DESCRIBE_ITEM_KERNEL)};

static nbc_status explain_build(nbc_cl_device *cl, cl_program program, cl_int result) {
    size_t size = 0;
    char *log = NULL;
    if (nbc_icd.clGetProgramBuildInfo(program, cl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) ==
        CL_SUCCESS)
        log = calloc(size + 1, 1);
    const bool has_log = log && nbc_icd.clGetProgramBuildInfo(program, cl->id, CL_PROGRAM_BUILD_LOG,
                                                              size, log, NULL) == CL_SUCCESS;
    nbc_explain(cl->base.error, "%s cannot build the kernels (OpenCL error %d): %s",
                cl->base.info.name, result, has_log ? log : "no log");
    free(log);
    return NBC_ERROR_RUNTIME;
}

static nbc_status build(nbc_cl_device *cl, const char **lines, cl_uint line_count,
                        nbc_variant variant, bool is_narrow, cl_program *built) {
    char options[256];
    (void)snprintf(options, sizeof options,
                   "-cl-std=CL1.2 -w -DNBC_DOUBLE=%d -DNBC_HAS_DOUBLE=%d -DNBC_ON_GPU=%d "
                   "-DNBC_NVIDIA=%d -DNBC_LAW=%d -DNBC_MODE=%d -DNBC_NARROW=%d",
                   variant.is_double, cl->base.info.has_double,
                   cl->base.info.kind == NBC_GPU_DEVICE, cl->is_nvidia, variant.law, variant.mode,
                   is_narrow);
    cl_int result = CL_SUCCESS;
    cl_program program =
        nbc_icd.clCreateProgramWithSource(cl->context, line_count, lines, NULL, &result);
    NBC_TRY(nbc_cl_check(cl->base.error, result, "to take the kernels' text"));
    result = nbc_icd.clBuildProgram(program, 1, &cl->id, options, NULL, NULL);
    if (result != CL_SUCCESS) {
        const nbc_status status = explain_build(cl, program, result);
        (void)nbc_icd.clReleaseProgram(program);
        return status;
    }
    *built = program;
    return NBC_OK;
}

static nbc_status largest_block(nbc_cl_device *cl, cl_kernel kernel, size_t *threads) {
    const cl_int result = nbc_icd.clGetKernelWorkGroupInfo(
        kernel, cl->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof *threads, threads, NULL);
    return nbc_cl_check(cl->base.error, result, "to describe a kernel");
}

static nbc_status sum_kernel(nbc_cl_device *cl, nbc_variant variant, bool is_narrow,
                             cl_kernel *kernel) {
    cl_kernel *kept = &cl->sums[variant.is_double][is_narrow][variant.law][variant.mode];
    cl_int result = CL_SUCCESS;
    if (!*kept) {
        cl_program program = NULL;
        NBC_TRY(build(cl, LINES(sum_text), variant, is_narrow, &program));
        *kept = nbc_icd.clCreateKernel(program, "sum", &result);
        (void)nbc_icd.clReleaseProgram(program); /* the kernel holds it */
    }
    *kernel = *kept;
    return nbc_cl_check(cl->base.error, result, "to make a kernel");
}

static nbc_status make_item_kernel(nbc_cl_device *cl, nbc_item_kernel which, bool is_double) {
    cl_program *program = &cl->item_programs[is_double];
    cl_kernel *kernel = &cl->items[is_double][which];
    cl_int result = CL_SUCCESS;
    size_t largest = 0;
    if (!*program)
        NBC_TRY(
            build(cl, LINES(items_text), (nbc_variant){.is_double = is_double}, false, program));
    if (!*kernel) *kernel = nbc_icd.clCreateKernel(*program, item_kernels[which].name, &result);
    NBC_TRY(nbc_cl_check(cl->base.error, result, "to make a kernel"));
    NBC_TRY(largest_block(cl, *kernel, &largest));
    size_t block = which == NBC_RUN_m2l ? NBC_M2L_GROUP : ITEM_BLOCK;
    if (which == NBC_RUN_m2l && block > largest) {
        return NBC_FAIL(cl->base.error,
                        "%s runs at most %zu threads to a group, and the fast multipole method "
                        "needs %zu: use method direct",
                        cl->base.info.name, largest, block);
    }
    while (block > largest) {
        block /= 2;
    }
    cl->item_blocks[is_double][which] = block;
    return NBC_OK;
}

/* `handles` is `size` bytes of buffer handles. They are the kernel's arguments from `first` on. */
static nbc_status launch(nbc_cl_device *cl, cl_kernel kernel, cl_uint first, const void *handles,
                         size_t size, size_t threads, size_t block) {
    cl_int result = CL_SUCCESS;
    for (size_t at = 0; at < size && result == CL_SUCCESS; at += sizeof(cl_mem)) {
        result =
            nbc_icd.clSetKernelArg(kernel, first++, sizeof(cl_mem), (const char *)handles + at);
    }

    if (result == CL_SUCCESS)
        result = nbc_icd.clEnqueueNDRangeKernel(cl->queue, kernel, 1, NULL, &threads, &block, 0,
                                                NULL, NULL);
    return nbc_cl_check(cl->base.error, result, "to launch a kernel");
}

static nbc_status set_value(nbc_device *device, cl_kernel kernel, cl_uint index, size_t size,
                            const void *value) {
    return nbc_cl_check(device->error, nbc_icd.clSetKernelArg(kernel, index, size, value),
                        "to set a kernel's argument");
}

nbc_status nbc_cl_shape(nbc_device *device, nbc_variant variant, bool listed, int block_size,
                        nbc_shape *shape) {
    nbc_cl_device *cl = (nbc_cl_device *)device;
    cl_kernel kernel = NULL;
    size_t largest = 0;
    NBC_TRY(sum_kernel(cl, variant, nbc_is_narrow(device, listed), &kernel));
    NBC_TRY(largest_block(cl, kernel, &largest));
    return nbc_gpu_shape(device, variant, listed, block_size, (int)largest, shape);
}

nbc_status nbc_cl_sum(nbc_device *device, const nbc_sum *sum) {
    nbc_cl_device *cl = (nbc_cl_device *)device;
    void *const buffers[] = {sum->sources, sum->points, sum->tasks, sum->ranges, sum->sums};
    cl_kernel kernel = NULL;
    NBC_TRY(sum_kernel(cl, sum->variant, sum->shape.is_narrow, &kernel));
    NBC_TRY(set_value(device, kernel, 0, sizeof sum->job, &sum->job));
    return launch(cl, kernel, 1, buffers, sizeof buffers,
                  (size_t)(sum->job.tasks.count * sum->job.splits * sum->shape.block_size),
                  (size_t)sum->shape.block_size);
}

nbc_status nbc_cl_run(nbc_device *device, const nbc_items *items) {
    nbc_cl_device *cl = (nbc_cl_device *)device;
    const size_t *block = &cl->item_blocks[items->is_double][items->kernel];
    if (*block == 0) NBC_TRY(make_item_kernel(cl, items->kernel, items->is_double));
    cl_kernel kernel = cl->items[items->is_double][items->kernel];
    NBC_TRY(set_value(device, kernel, 0, item_kernels[items->kernel].job_size, items->job));
    NBC_TRY(set_value(device, kernel, 1, sizeof items->items, &items->items));
    return launch(cl, kernel, 2, items->handles, item_kernels[items->kernel].handles_size,
                  ((size_t)items->items + ITEM_BLOCK - 1) & ~(size_t)(ITEM_BLOCK - 1), *block);
}

static void release_each(const cl_kernel *kernels, int count) {
    for (int k = 0; k < count; k++) {
        if (kernels[k]) (void)nbc_icd.clReleaseKernel(kernels[k]);
    }
}

void nbc_cl_release_kernels(nbc_cl_device *cl) {
    for (int is_double = 0; is_double < 2; is_double++) {
        for (int law = 0; law < NBC_LAWS; law++) {
            release_each(cl->sums[is_double][false][law], NBC_MODES);
            release_each(cl->sums[is_double][true][law], NBC_MODES);
        }
        release_each(cl->items[is_double], NBC_ITEM_KERNELS);
        if (cl->item_programs[is_double])
            (void)nbc_icd.clReleaseProgram(cl->item_programs[is_double]);
    }
}
