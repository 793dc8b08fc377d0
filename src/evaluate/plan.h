/* Options and data become a plan. */
#ifndef NBC_EVALUATE_PLAN_H
#define NBC_EVALUATE_PLAN_H

#include "evaluate/sum.h"

/* Collective: the part of a plan that needs no device. The ranks' physics must be the same. */
nbc_status nbc_plan_physics(nbc_context *context, const nbc_physics *physics,
                            const nbc_sources *sources, const nbc_set *targets, int outputs,
                            nbc_plan *plan);

/* Collective: the whole plan, with the device started, its kernels built and the method chosen. */
nbc_status nbc_make_plan(nbc_context *context, const nbc_physics *physics,
                         const nbc_sources *sources, const nbc_set *targets, int outputs,
                         nbc_plan *plan);

#endif
