/* What devices there are, and starting the one that a rank takes. */
#ifndef NBC_RUNTIME_DEVICES_H
#define NBC_RUNTIME_DEVICES_H

#include "runtime/context.h"

/* Having no device is a failure, whose message is the reason. */
nbc_status nbc_count_devices(nbc_context *context, int backend, int *count);
nbc_status nbc_describe_device(nbc_context *context, int backend, int index, nbc_device_info *info);

/* The device of the rank that has this number within its node. */
nbc_status nbc_pick_device(nbc_context *context, int backend, int local_rank, int *index);

/* Starts the device that the options ask for, unless it is running. For the back end `fastest`,
 * `gpu_saving` is the modelled seconds that a GPU gains on each evaluation. */
nbc_status nbc_start_device(nbc_context *context, double gpu_saving);
double nbc_model_gpu_saving(const nbc_context *context, double pairs, nbc_variant variant);

/* The modelled pairs a second of the direct sum on the running device. */
double nbc_model_rate(const nbc_context *context, nbc_variant variant);

/* Starts the CUDA device that holds a caller's array. */
nbc_status nbc_start_device_of(nbc_context *context, const void *cuda_pointer);

#endif
