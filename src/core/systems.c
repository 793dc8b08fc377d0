/* Independent systems: a task list in which each system's points meet its own sources alone. */
#include "core/solver.h"

static const int64_t *starts(const nbc_solver *solver) {
    return solver->on_host[NBC_SYSTEMS_BUFFER].handle;
}

nbc_status nbc_set_systems(nbc_solver *solver, int64_t count, const int64_t *size) {
    NBC_TRY(nbc_enter(solver));
    NBC_TRY(nbc_check_count(solver, "system", count));
    if (count > 0 && !size) return NBC_REFUSE(&solver->error, "the systems' sizes are NULL");
    int64_t total = 0;
    for (int64_t s = 0; s < count; s++) {
        if (size[s] < 0 || size[s] > INT64_MAX - total) {
            return NBC_REFUSE(&solver->error, "system %lld cannot have the size %lld", (long long)s,
                              (long long)size[s]);
        }
        total += size[s];
    }
    nbc_buffer *kept = &solver->on_host[NBC_SYSTEMS_BUFFER];
    const size_t bytes = (size_t)(count + 1) * sizeof total;
    if (kept->capacity < bytes) {
        nbc_buffer larger = {0};
        NBC_TRY(nbc_reserve(&larger, solver->host, bytes));
        nbc_release(kept);
        *kept = larger;
    }
    int64_t *start = kept->handle;
    start[0] = 0;
    for (int64_t s = 0; s < count; s++) {
        start[s + 1] = start[s] + size[s];
    }
    solver->systems = count;
    solver->systems_version++;
    return NBC_OK;
}

nbc_range nbc_system_rows(const nbc_solver *solver, int64_t system) {
    return (nbc_range){starts(solver)[system], starts(solver)[system + 1] - starts(solver)[system]};
}

nbc_status nbc_check_system_sizes(nbc_solver *solver, int64_t particles) {
    if (solver->systems == 0 || starts(solver)[solver->systems] == particles) return NBC_OK;
    return NBC_REFUSE(&solver->error,
                      "the systems' sizes add up to %lld, but there are %lld particles",
                      (long long)starts(solver)[solver->systems], (long long)particles);
}

nbc_status nbc_check_systems(nbc_solver *solver, double *pairs) {
    if (solver->systems > 0 && solver->has_field)
        return NBC_REFUSE(&solver->error, "systems are evaluated at their own particles, so they "
                                          "cannot have separate field points");
    for (int64_t s = 0; s < solver->systems; s++) {
        const double size = (double)nbc_system_rows(solver, s).count;
        *pairs += size * size;
    }
    return nbc_check_system_sizes(solver, solver->sets[NBC_PARTICLES].summary.count);
}

nbc_range nbc_system_of(const nbc_solver *solver, int64_t row) {
    int64_t low = 0;
    int64_t high = solver->systems;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(starts(solver)[middle] <= row ? &low : &high) = middle;
    }
    return nbc_system_rows(solver, low);
}

/* Task t has range t. */
static nbc_status make_tasks(nbc_solver *solver, nbc_range points, int64_t span, int64_t *count) {
    nbc_buffer *host = solver->on_host;
    const size_t most = (size_t)nbc_min(points.count, solver->systems + points.count / span + 1);
    NBC_TRY(nbc_reserve(&host[NBC_HOST_TASKS_BUFFER], solver->host, most * sizeof(nbc_task)));
    NBC_TRY(nbc_reserve(&host[NBC_HOST_RANGES_BUFFER], solver->host, most * sizeof(nbc_range)));
    NBC_TRY(nbc_reserve(&host[NBC_COSTS_BUFFER], solver->host, (most + 1) * sizeof(double)));
    nbc_task *tasks = host[NBC_HOST_TASKS_BUFFER].handle;
    nbc_range *ranges = host[NBC_HOST_RANGES_BUFFER].handle;
    double *cost_before = host[NBC_COSTS_BUFFER].handle;

    int64_t t = 0;
    cost_before[0] = 0;
    for (int64_t done = 0; done < points.count; done += tasks[t++].points.count) {
        ranges[t] = nbc_system_of(solver, points.first + done);
        const int64_t left =
            nbc_min(points.count, ranges[t].first + ranges[t].count - points.first) - done;
        tasks[t] = (nbc_task){{done, nbc_min(span, left)}, {t, 1}};
        cost_before[t + 1] =
            cost_before[t] + (double)tasks[t].points.count * (double)ranges[t].count;
    }
    *count = t;
    NBC_TRY(nbc_upload(&solver->on_device.buffer[NBC_TASKS_BUFFER], solver->device, tasks,
                       (size_t)t * sizeof *tasks));
    return nbc_upload(&solver->on_device.buffer[NBC_RANGES_BUFFER], solver->device, ranges,
                      (size_t)t * sizeof *ranges);
}

nbc_status nbc_list_systems(nbc_solver *solver, nbc_range points, nbc_sum *sum,
                            const double **cost_before) {
    nbc_device_state *state = &solver->on_device;
    if (state->tasks.version != solver->systems_version || state->tasks.span != sum->job.span ||
        state->tasks.points.first != points.first || state->tasks.points.count != points.count) {
        state->tasks.version = 0;
        NBC_TRY(make_tasks(solver, points, sum->job.span, &state->tasks.count));
        state->tasks.version = solver->systems_version;
        state->tasks.span = sum->job.span;
        state->tasks.points = points;
    }
    const int64_t first = nbc_system_of(solver, points.first).first;
    const nbc_range last = nbc_system_of(solver, points.first + points.count - 1);
    sum->job.listed = 1;
    sum->job.sources = (nbc_range){first, last.first + last.count - first};
    sum->job.tasks = (nbc_range){0, state->tasks.count};
    sum->tasks = state->buffer[NBC_TASKS_BUFFER].handle;
    sum->ranges = state->buffer[NBC_RANGES_BUFFER].handle;
    *cost_before = solver->on_host[NBC_COSTS_BUFFER].handle;
    return NBC_OK;
}

nbc_status nbc_run_systems(nbc_solver *solver, nbc_sum sum, const double *cost_before,
                           double share) {
    if (!solver->stepping.is_per_system) return nbc_run_listed(solver, sum, cost_before, share);
    const nbc_range *ranges = solver->on_host[NBC_HOST_RANGES_BUFFER].handle;
    const int64_t tasks = sum.job.tasks.count;
    for (int64_t first = 0, end = 0; first < tasks; first = end) {
        while (end < tasks && ranges[end].first == ranges[first].first) {
            end++;
        }
        sum.job.tasks = (nbc_range){first, end - first};
        NBC_TRY(nbc_run_listed(solver, sum, cost_before, share));
    }
    return NBC_OK;
}
