/* Finds out where the ranks run. */
#ifndef APP_PLACEMENT_GATHER_H
#define APP_PLACEMENT_GATHER_H

#include "app/common/placement.h"
#include "app/common/solver.h"

/* Replaces `*places` on rank 0 with those of all ranks, as of their solvers' last preparation or
 * evaluation and with the job's compute time, and warns of what is amiss. Collective. */
bool placement_gather(struct job *job, const struct options *options, nbc_solver *solver,
                      struct placement **places);

#endif
