/* Finds out where the ranks run. */
#ifndef APP_SURVEY_H
#define APP_SURVEY_H

#include "app/placement.h"
#include "app/solver.h"

/* Replaces `*places` on rank 0 with those of all ranks, as of their solvers' last preparation or
 * evaluation and with the job's compute time, and warns of what is amiss. Collective. */
bool survey_ranks(struct job *job, const struct options *options, nbc_solver *solver,
                  struct placement **places);

#endif
