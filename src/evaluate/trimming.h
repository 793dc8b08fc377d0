/* The range of the cores sets the channels of every cell. So a few particles with far wider or
 * narrower cores than the rest are cheaper in the direct sum. */
#ifndef NBC_EVALUATE_TRIMMING_H
#define NBC_EVALUATE_TRIMMING_H

#include "evaluate/sifting.h"

/* Collective. `side` is that of the particles' bulk. If it repays, the sieve is made to set such
 * particles apart too, and then has a `radius_factor`. */
nbc_status nbc_trim_cores(nbc_context *context, const nbc_plan *plan, nbc_sifting *sifting,
                          const nbc_set *particles, double side, nbc_sieve *sieve);

#endif
