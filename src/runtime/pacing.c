#include "runtime/pacing.h"

#include "runtime/collective.h"

#include <math.h>

static const double launch_seconds = 0.1;
static const double fastest_growth = 16;

void nbc_expect_work(nbc_context *context, double pairs) {
    context->progress.done = 0;
    context->progress.total = pairs;
}

nbc_status nbc_report_work(nbc_context *context, double pairs) {
    nbc_progress *progress = &context->progress;
    bool heard = false;
    progress->done += pairs;
    if (context->comm.size > 1) NBC_TRY(context->comm.hear_alarm(&context->comm, &heard));
    if (heard) return NBC_HALTED;
    const double now = nbc_now();
    if (!progress->function || now - progress->last_call < launch_seconds / 2) return NBC_OK;
    progress->last_call = now;
    const double part = progress->total > 0 ? fmin(progress->done / progress->total, 1) : 1;
    const double fraction = progress->span.start + part * progress->span.share;
    if (progress->function(progress->argument, fmin(fraction, 1)) == 0) return NBC_OK;
    nbc_explain(&context->error, "cancelled");
    return NBC_CANCELLED;
}

/* Until a launch has been timed, assume a slow device. */
static double *launch_pairs(nbc_context *context, nbc_variant variant) {
    double *pairs = &context->known.launch_pairs[variant.is_double][variant.law][variant.mode];
    if (*pairs == 0) *pairs = context->device->info.kind == NBC_GPU_DEVICE ? 0x1p27 : 0x1p23;
    return pairs;
}

static nbc_status launch(nbc_context *context, const nbc_sum *sum, double pairs) {
    nbc_device *device = context->device;
    double *budget = launch_pairs(context, sum->variant);
    const double start = nbc_now();
    NBC_TRY(device->backend->sum(device, sum));
    NBC_TRY(nbc_finish(device));
    const double seconds = nbc_now() - start;
    context->seconds.device += seconds;
    /* A small launch says little of the rate, unless it was slow. */
    if (pairs > *budget / 2 || seconds > launch_seconds)
        *budget = fmin(*budget * fastest_growth, pairs * launch_seconds / seconds);
    return nbc_report_work(context, pairs);
}

static int64_t whole_units(double amount, int64_t unit, int64_t most) {
    return nbc_min(most, nbc_max(1, (int64_t)fmin(amount / (double)unit, (double)most)) * unit);
}

/* A launch is shortened first by taking fewer sources, which keeps every group busy, and only then
 * by taking fewer tasks. */
nbc_status nbc_run_dense(nbc_context *context, nbc_sum sum) {
    const nbc_range window = sum.job.window;
    const int64_t tasks = nbc_divide_up(sum.job.points, sum.job.span);
    const int64_t narrowest = sum.job.splits * NBC_TILE * 16;
    const int64_t fewest = nbc_divide_up(sum.shape.groups_wanted, sum.job.splits);
    const double *budget = launch_pairs(context, sum.variant);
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
            NBC_TRY(launch(context, &sum, (double)points * (double)sum.job.window.count));
        }
    }
    return NBC_OK;
}

nbc_status nbc_run_listed(nbc_context *context, nbc_sum sum, const double *cost_before,
                          int64_t bundle, double share) {
    const int64_t end_of_tasks = sum.job.tasks.first + sum.job.tasks.count;
    const int64_t end = nbc_divide_up(end_of_tasks, bundle);
    const double *budget = launch_pairs(context, sum.variant);
    for (int64_t first = sum.job.tasks.first / bundle, last = 0; first < end; first = last) {
        last = nbc_min(end, first + nbc_divide_up(sum.shape.groups_wanted, 4 * bundle));
        if ((cost_before[end] - cost_before[first]) * share <= *budget) last = end;
        while (last < end && (cost_before[last + 1] - cost_before[first]) * share <= *budget) {
            last++;
        }
        sum.job.tasks =
            (nbc_range){first * bundle, nbc_min(last * bundle, end_of_tasks) - first * bundle};
        NBC_TRY(launch(context, &sum, (cost_before[last] - cost_before[first]) * share));
    }
    return NBC_OK;
}
