/* Launching an item kernel, with its buffers passed by name. */
#ifndef NBC_RUNTIME_LAUNCH_H
#define NBC_RUNTIME_LAUNCH_H

#include "runtime/memory.h"

/* Queues the kernel `name` of kernels/item_list.h for items 0 to items - 1. For example:
 *
 *   NBC_LAUNCH(device, is_double, count_tasks, cell_count, &job, .cells = a, .counts = b)
 *
 * The names are those of the kernel's NBC_BUFFERS_ list, and a buffer that is left out is NULL.
 * An unknown name does not compile, and nor does a job of another type. */
#define NBC_LAUNCH(device, is_double, name, items, job, ...)                                       \
    nbc_run(device,                                                                                \
            &(nbc_items){NBC_RUN_##name, is_double, items, NBC_POINTER_TO(nbc_job_of_##name, job), \
                         &(nbc_handles_of_##name){__VA_ARGS__}})

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and names */
#define NBC_POINTER_TO(type, job) _Generic((job), type * : (job), const type * : (job))

#define NBC_DECLARE_HANDLE(type, name) void *name;
/* NOLINTEND(bugprone-macro-parentheses) */

#define NBC_DECLARE_ARGUMENTS(name, job_type, grain)                                               \
    typedef job_type nbc_job_of_##name;                                                            \
    typedef struct {                                                                               \
        NBC_BUFFERS_##name(NBC_DECLARE_HANDLE)                                                     \
    } nbc_handles_of_##name;
NBC_EACH_KERNEL(NBC_DECLARE_ARGUMENTS)

#endif
