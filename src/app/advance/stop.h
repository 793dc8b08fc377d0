/* When a run must save and leave early: on a signal, or before its wall time runs out. */
#ifndef APP_STOP_H
#define APP_STOP_H

#include "app/common/job.h"

struct stop {
    double deadline;     /* for stepping and saving, as clock_now() tells time; may be infinite */
    double not_before;   /* the wall time does not count until then */
    double save_seconds; /* the longest that a save has taken, or a guess */
    int cause;           /* this rank's: a signal's number, STOP_WALL_TIME, or 0 */
};

enum { STOP_WALL_TIME = 1000 };

struct stop stop_plan(const struct job *job, const struct options *options);

/* Makes SIGUSR1, SIGUSR2 and SIGTERM ask for a stop. OpenCL's compilers replace handlers when they
 * start, so this is called again after whatever may start one. */
void stop_listen(struct job *job);

/* Whether this rank wants to stop. */
bool stop_is_due(struct stop *stop);

/* Whether any rank wants to stop; all then have the same cause. Collective. */
bool stop_is_agreed(struct stop *stop, const struct job *job);

/* As in "SIGUSR1" or "--wall-time". */
const char *stop_cause(const struct stop *stop);

#endif
