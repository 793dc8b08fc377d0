/* Running a sum in launches of about a tenth of a second, with progress reported in between. That
 * is short enough for a display's watchdog and for stopping, and long enough to cost nothing. The
 * cuts change no bits. */
#ifndef NBC_RUNTIME_PACING_H
#define NBC_RUNTIME_PACING_H

#include "runtime/context.h"

/* Starts the progress of a sum of so many pairs. */
void nbc_expect_work(nbc_context *context, double pairs);

/* Counts pairs as done, tells the caller now and then, and listens for other ranks' failures. */
nbc_status nbc_report_work(nbc_context *context, double pairs);

/* Runs a sum over its job's window, and waits for it. */
nbc_status nbc_run_dense(nbc_context *context, nbc_sum sum);

/* The same over its job's tasks, which are launched in whole bundles and must start with one.
 * cost_before[b] counts the pairs before bundle b, of which `share` lie in the window. */
nbc_status nbc_run_listed(nbc_context *context, nbc_sum sum, const double *cost_before,
                          int64_t bundle, double share);

#endif
