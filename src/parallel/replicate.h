/* Giving every rank the rows of all, on the host and in rank order. */
#ifndef NBC_PARALLEL_REPLICATE_H
#define NBC_PARALLEL_REPLICATE_H

#include "data/plan.h"

/* Collective: *all becomes `replica`, or `own` if that is everything. `global` is the set's entry
 * in a plan. Nothing travels if the replica is up to date. */
nbc_status nbc_replicate(nbc_context *context, const nbc_set *own, const nbc_set_summary *global,
                         nbc_set *replica, const nbc_set **all);

#endif
