/* Finding and describing OpenCL devices, over all platforms. */
#include "opencl.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 16,
    MAX_DEVICES = 256,
    DEVICE_UUID = 0x106A /* cl_khr_device_uuid, which older headers lack */
};

typedef struct {
    cl_device_id id[MAX_DEVICES];
    int count;
} device_list;

/* A platform whose query fails is skipped, so that the other platforms' devices stay usable. */
static void add_devices(cl_platform_id platform, bool gpus, device_list *list) {
    cl_device_id found[MAX_DEVICES];
    cl_uint count = 0;
    if (nbc_icd.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, found, &count) !=
        CL_SUCCESS)
        return;
    for (cl_uint d = 0; d < count && d < MAX_DEVICES && list->count < MAX_DEVICES; d++) {
        cl_device_type type = 0;
        if (nbc_icd.clGetDeviceInfo(found[d], CL_DEVICE_TYPE, sizeof type, &type, NULL) ==
                CL_SUCCESS &&
            ((type & CL_DEVICE_TYPE_GPU) != 0) == gpus) {
            list->id[list->count++] = found[d];
        }
    }
}

static nbc_status list_devices(device_list *list, nbc_error *error) {
    /* PoCL's start-up, which the first query causes, is not safe on two threads at once. */
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    list->count = 0;
    NBC_TRY(nbc_cl_load(error));
    if (pthread_mutex_lock(&one_at_a_time) != 0) return NBC_FAIL(error, "cannot take a lock");
    if (nbc_icd.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS) count = 0;
    for (int gpus = 1; gpus >= 0; gpus--) {
        for (cl_uint p = 0; p < count && p < MAX_PLATFORMS; p++) {
            add_devices(platforms[p], gpus, list);
        }
    }
    (void)pthread_mutex_unlock(&one_at_a_time);
    if (count == 0) return NBC_FAIL(error, "no OpenCL platform is installed");
    if (list->count == 0) return NBC_FAIL(error, "no OpenCL platform has a device");
    return NBC_OK;
}

nbc_status nbc_cl_count(int *count, nbc_error *error) {
    device_list list;
    const nbc_status status = list_devices(&list, error);
    *count = list.count;
    return status;
}

nbc_status nbc_cl_find(int index, cl_device_id *id, nbc_error *error) {
    device_list list;
    NBC_TRY(list_devices(&list, error));
    if (index >= list.count) return NBC_FAIL(error, "OpenCL device %d has gone", index);
    *id = list.id[index];
    return NBC_OK;
}

static nbc_status ask(cl_device_id id, cl_device_info what, size_t size, void *answer,
                      nbc_error *error) {
    return nbc_cl_check(error, nbc_icd.clGetDeviceInfo(id, what, size, answer, NULL),
                        "to describe a device");
}

static bool has_extension(cl_device_id id, const char *name) {
    char extensions[16384];
    return nbc_icd.clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL) ==
               CL_SUCCESS &&
           strstr(extensions, name);
}

nbc_status nbc_cl_describe(int index, nbc_device_info *info, nbc_error *error) {
    cl_device_id id = NULL;
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_ulong memory = 0;
    cl_ulong largest = 0;
    char name[1024];
    NBC_TRY(nbc_cl_find(index, &id, error));
    NBC_TRY(ask(id, CL_DEVICE_NAME, sizeof name, name, error));
    NBC_TRY(ask(id, CL_DEVICE_TYPE, sizeof type, &type, error));
    NBC_TRY(ask(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, error));
    NBC_TRY(ask(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, error));
    NBC_TRY(ask(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, error));
    *info = (nbc_device_info){
        .kind = NBC_OTHER_DEVICE, .units = (int)units, .memory = memory, .largest_buffer = largest};
    (void)snprintf(info->name, sizeof info->name, "%.255s", name);
    if (type & CL_DEVICE_TYPE_CPU) info->kind = NBC_CPU_DEVICE;
    if (type & CL_DEVICE_TYPE_GPU) info->kind = NBC_GPU_DEVICE;

    /* On a device that lacks one of these features, the query for it fails. */
    cl_device_fp_config doubles = 0;
    unsigned char uuid[16];
    info->has_double = nbc_icd.clGetDeviceInfo(id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles,
                                               &doubles, NULL) == CL_SUCCESS &&
                       doubles != 0 && !getenv("NBC_OPENCL_NO_FP64");
    if (info->kind == NBC_GPU_DEVICE && has_extension(id, "cl_khr_device_uuid") &&
        nbc_icd.clGetDeviceInfo(id, DEVICE_UUID, sizeof uuid, uuid, NULL) == CL_SUCCESS) {
        nbc_write_uuid(info, uuid);
    }
    return NBC_OK;
}
