#include "app/common/watch.h"

#include <unistd.h>

static int on_progress(void *context, double fraction) {
    struct watch *watch = context;
    progress_update(&watch->progress, ((double)watch->done + fraction) / (double)watch->evaluations,
                    clock_now() - watch->started);
    return 0;
}

void watch_begin(struct watch *watch, struct job *job, const struct options *options,
                 nbc_solver *solver, const char *label, int64_t evaluations) {
    FILE *stream = job->rank == 0 ? stderr : NULL;
    *watch = (struct watch){progress_begin(stream, isatty(STDERR_FILENO), label), clock_now(), 0,
                            evaluations};
    if (!option_given(options, OPTION_QUIET))
        (void)solver_did(job, solver, nbc_set_progress(solver, on_progress, watch));
}

void watch_end(struct watch *watch, struct job *job, nbc_solver *solver) {
    (void)solver_did(job, solver, nbc_set_progress(solver, NULL, NULL));
    progress_end(&watch->progress);
}
