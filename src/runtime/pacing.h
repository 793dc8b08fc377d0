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

/* Each runs a sum and waits for it. A dense sum covers its job's window. A listed one covers its
 * job's tasks: cost_before[t] counts the pairs before task t, of which `share` lie in the window.
 */
nbc_status nbc_run_dense(nbc_context *context, nbc_sum sum);
nbc_status nbc_run_listed(nbc_context *context, nbc_sum sum, const double *cost_before,
                          double share);

/* As a listed sum from task 0 on, where cost_before has an entry for each `bundle` of tasks. */
nbc_status nbc_run_bundled(nbc_context *context, nbc_sum sum, const double *cost_before,
                           int64_t bundle);

#endif
