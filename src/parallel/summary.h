#ifndef NBC_PARALLEL_SUMMARY_H
#define NBC_PARALLEL_SUMMARY_H

#include "data/plan.h"

/* Collective: fills the plan's global summary and this rank's place in it, and refuses ranks whose
 * data do not go together. */
nbc_status nbc_summarize(nbc_context *context, const nbc_sources *sources, const nbc_set *targets,
                         int outputs, nbc_plan *plan);

/* How many sources of each kind a rank holds. */
typedef struct {
    int64_t of[NBC_SOURCE_KINDS];
} nbc_counts;

/* Collective: every rank's. They last until the next nbc_allgather. */
nbc_status nbc_count_sources(nbc_context *context, const nbc_sources *sources,
                             const nbc_counts **counts);

#endif
