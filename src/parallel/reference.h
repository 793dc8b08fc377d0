/* The reference: the plain loop of physics/plain.h, spread over threads and ranks. Sources come in
 * blocks, each from the rank that holds it, so it needs no more memory than a ring does. */
#ifndef NBC_PARALLEL_REFERENCE_H
#define NBC_PARALLEL_REFERENCE_H

#include "data/plan.h"

/* Collective: at the `count` targets that `rows` lists, or at the first `count` if it is NULL. It
 * needs no device, and the outputs are on the host. */
nbc_status nbc_reference_sum(nbc_context *context, const nbc_plan *plan, const nbc_sources *sources,
                             const nbc_set *targets, int64_t count, const int64_t *rows,
                             const nbc_view outputs[NBC_OUTPUTS]);

#endif
