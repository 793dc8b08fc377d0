/* Shows a solver's progress through one or more evaluations. Only rank 0's progress is shown. */
#ifndef APP_WATCH_H
#define APP_WATCH_H

#include "app/common/progress.h"
#include "app/common/solver.h"

struct watch {
    struct progress progress;
    double started;
    int64_t done, evaluations; /* the caller counts `done` up */
};

void watch_begin(struct watch *watch, struct job *job, const struct options *options,
                 nbc_solver *solver, const char *label, int64_t evaluations);
void watch_end(struct watch *watch, struct job *job, nbc_solver *solver);

#endif
