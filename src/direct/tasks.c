#include "direct/tasks.h"

#include "runtime/pacing.h"

static nbc_status make_tasks(nbc_context *context, nbc_system_tasks *list,
                             const nbc_systems *systems, nbc_range points, int64_t span) {
    const size_t most = (size_t)nbc_min(points.count, systems->count + points.count / span + 1);
    NBC_TRY(nbc_reserve(&list->buffers.host_tasks, context->host, most * sizeof(nbc_task)));
    NBC_TRY(nbc_reserve(&list->buffers.host_ranges, context->host, most * sizeof(nbc_range)));
    NBC_TRY(nbc_reserve(&list->buffers.costs, context->host, (most + 1) * sizeof(double)));
    nbc_task *tasks = list->buffers.host_tasks.handle;
    nbc_range *ranges = list->buffers.host_ranges.handle;
    double *cost_before = list->buffers.costs.handle;

    int64_t t = 0;
    cost_before[0] = 0;
    for (int64_t done = 0; done < points.count; done += tasks[t++].points.count) {
        ranges[t] = nbc_system_of(systems, points.first + done);
        const int64_t left =
            nbc_min(points.count, ranges[t].first + ranges[t].count - points.first) - done;
        tasks[t] = (nbc_task){{done, nbc_min(span, left)}, {t, 1}};
        cost_before[t + 1] =
            cost_before[t] + (double)tasks[t].points.count * (double)ranges[t].count;
    }
    list->count = t;
    NBC_TRY(nbc_upload(&list->buffers.tasks, context->device, tasks, (size_t)t * sizeof *tasks));
    return nbc_upload(&list->buffers.ranges, context->device, ranges, (size_t)t * sizeof *ranges);
}

nbc_status nbc_list_system_tasks(nbc_context *context, nbc_system_tasks *list,
                                 const nbc_systems *systems, nbc_range points, nbc_sum *sum) {
    const struct nbc_tasks_key key = {systems->version, sum->job.span, points};
    if (!nbc_same_bytes(&key, &list->made_for, sizeof key)) {
        list->made_for.version = 0;
        NBC_TRY(make_tasks(context, list, systems, points, sum->job.span));
        list->made_for = key;
    }
    const int64_t first = nbc_system_of(systems, points.first).first;
    const nbc_range last = nbc_system_of(systems, points.first + points.count - 1);
    sum->job.listed = 1;
    sum->job.sources = (nbc_range){first, last.first + last.count - first};
    sum->job.tasks = (nbc_range){0, list->count};
    sum->tasks = list->buffers.tasks.handle;
    sum->ranges = list->buffers.ranges.handle;
    return NBC_OK;
}

nbc_status nbc_run_system_tasks(nbc_context *context, const nbc_system_tasks *list, nbc_sum sum,
                                bool one_at_a_time) {
    const nbc_range *ranges = list->buffers.host_ranges.handle;
    const double share = (double)sum.job.window.count / (double)sum.job.sources.count;
    for (int64_t first = 0, end = one_at_a_time ? 0 : list->count; first < list->count;
         first = end) {
        while (end < list->count && ranges[end].first == ranges[first].first) {
            end++;
        }
        sum.job.tasks = (nbc_range){first, end - first};
        NBC_TRY(nbc_run_listed(context, sum, list->buffers.costs.handle, 1, share));
    }
    return NBC_OK;
}

void nbc_release_system_tasks(nbc_system_tasks *list) {
    NBC_RELEASE_ALL(list->buffers);
    list->made_for.version = 0;
}
