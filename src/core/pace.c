/* Cutting a sum into launches of about a tenth of a second: short enough for a display's watchdog,
 * for progress and for stopping, and long enough to cost nothing. The cuts change no bits. */
#include "core/solver.h"

#include <math.h>

static const double launch_seconds = 0.1;
static const double fastest_growth = 16;

void nbc_begin_pace(nbc_solver *solver, double pairs) {
    nbc_pace *pace = &solver->pace;
    pace->done = 0;
    pace->total = pairs;
    if (!solver->stepping.is_on) pace->last_call = nbc_now();
}

nbc_status nbc_keep_going(nbc_solver *solver) {
    nbc_pace *pace = &solver->pace;
    bool heard = false;
    if (solver->comm.size > 1) NBC_TRY(solver->comm.hear_alarm(&solver->comm, &heard));
    if (heard) return NBC_HALTED;
    const double now = nbc_now();
    if (!pace->function || now - pace->last_call < launch_seconds / 2) return NBC_OK;
    pace->last_call = now;
    double fraction = pace->total > 0 ? pace->done / pace->total : 1;
    if (pace->is_held) fraction = 1;
    if (solver->stepping.is_on)
        fraction = solver->stepping.done + fraction * solver->stepping.share;
    if (pace->function(pace->context, fmin(fraction, 1)) == 0) return NBC_OK;
    nbc_explain(&solver->error, "cancelled");
    return NBC_CANCELLED;
}

nbc_status nbc_alarm_on_failure(nbc_solver *solver, nbc_status status) {
    if (status != NBC_OK && status != NBC_HALTED && solver->comm.size > 1 &&
        !solver->pace.raised_alarm) {
        solver->pace.raised_alarm = solver->comm.raise_alarm(&solver->comm) == NBC_OK;
    }
    return status;
}

/* Until a launch has been timed, assume a slow device. */
static double *launch_pairs(nbc_solver *solver, nbc_variant variant) {
    double *pairs = &solver->on_device.launch_pairs[variant.is_double][variant.law][variant.mode];
    if (*pairs == 0) *pairs = solver->device->info.kind == NBC_GPU_DEVICE ? 0x1p27 : 0x1p23;
    return pairs;
}

static nbc_status launch(nbc_solver *solver, const nbc_sum *sum, double pairs) {
    nbc_device *device = solver->device;
    double *budget = launch_pairs(solver, sum->variant);
    const double start = nbc_now();
    NBC_TRY(device->backend->sum(device, sum));
    NBC_TRY(nbc_finish(device));
    const double seconds = nbc_now() - start;
    solver->facts.device += seconds;
    solver->pace.done += pairs;
    /* A small launch says little of the rate, unless it was slow. */
    if (pairs > *budget / 2 || seconds > launch_seconds)
        *budget = fmin(*budget * fastest_growth, pairs * launch_seconds / seconds);
    return nbc_keep_going(solver);
}

static int64_t whole_units(double amount, int64_t unit, int64_t most) {
    return nbc_min(most, nbc_max(1, (int64_t)fmin(amount / (double)unit, (double)most)) * unit);
}

/* Narrow windows come first, as they keep every group busy; then fewer tasks. */
nbc_status nbc_run_dense(nbc_solver *solver, nbc_sum sum) {
    const nbc_range window = sum.job.window;
    const int64_t tasks = nbc_divide_up(sum.job.points, sum.job.span);
    const int64_t narrowest = sum.job.splits * NBC_TILE * 16;
    const int64_t fewest = nbc_divide_up(sum.shape.groups_wanted, sum.job.splits);
    const double *budget = launch_pairs(solver, sum.variant);
    for (int64_t done = 0; done < window.count; done += sum.job.window.count) {
        sum.job.window =
            (nbc_range){window.first + done, whole_units(*budget / (double)sum.job.points,
                                                         narrowest, window.count - done)};
        for (int64_t task = 0; task < tasks; task += sum.job.tasks.count) {
            const double task_pairs = (double)sum.job.window.count * (double)sum.job.span;
            const bool is_all = (double)sum.job.window.count * (double)sum.job.points <= *budget;
            sum.job.tasks =
                (nbc_range){task, is_all ? tasks - task
                                         : whole_units(*budget / task_pairs,
                                                       nbc_divide_up(fewest, 4), tasks - task)};
            const int64_t points =
                nbc_min(sum.job.tasks.count * sum.job.span, sum.job.points - task * sum.job.span);
            NBC_TRY(launch(solver, &sum, (double)points * (double)sum.job.window.count));
        }
    }
    return NBC_OK;
}

nbc_status nbc_run_listed(nbc_solver *solver, nbc_sum sum, const double *cost_before,
                          double share) {
    const int64_t end = sum.job.tasks.first + sum.job.tasks.count;
    const double *budget = launch_pairs(solver, sum.variant);
    for (int64_t task = sum.job.tasks.first; task < end; task += sum.job.tasks.count) {
        int64_t last = nbc_min(end, task + nbc_divide_up(sum.shape.groups_wanted, 4));
        if ((cost_before[end] - cost_before[task]) * share <= *budget) last = end;
        while (last < end && (cost_before[last + 1] - cost_before[task]) * share <= *budget) {
            last++;
        }
        sum.job.tasks = (nbc_range){task, last - task};
        NBC_TRY(launch(solver, &sum, (cost_before[last] - cost_before[task]) * share));
    }
    return NBC_OK;
}
