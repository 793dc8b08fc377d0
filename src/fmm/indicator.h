/* Where an attempt's error is likely to be. kernels/indicator.h has the model. */
#ifndef NBC_FMM_INDICATOR_H
#define NBC_FMM_INDICATOR_H

#include "data/evidence.h"
#include "fmm/fmm.h"

/* Of the sum that has just run under this plan. */
nbc_status nbc_fmm_evidence(nbc_fmm *fmm, const nbc_plan *plan, nbc_evidence *evidence);

#endif
