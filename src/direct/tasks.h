/* The direct sum of independent systems: tasks in which each system's points meet its own sources.
 */
#ifndef NBC_DIRECT_TASKS_H
#define NBC_DIRECT_TASKS_H

#include "data/systems.h"

/* Task t has range t. */
typedef struct {
    struct {
        nbc_buffer tasks, ranges;                  /* on the device */
        nbc_buffer host_tasks, host_ranges, costs; /* the last as nbc_run_listed takes them */
    } buffers;
    struct nbc_tasks_key {
        uint64_t version;
        int64_t span;
        nbc_range points;
    } made_for;
    int64_t count;
} nbc_system_tasks;

/* Gives `sum` the tasks of these points, and the range of sources that they need. */
nbc_status nbc_list_system_tasks(nbc_context *context, nbc_system_tasks *list,
                                 const nbc_systems *systems, nbc_range points, nbc_sum *sum);
nbc_status nbc_run_system_tasks(nbc_context *context, const nbc_system_tasks *list, nbc_sum sum,
                                bool one_at_a_time);
void nbc_release_system_tasks(nbc_system_tasks *list);

#endif
