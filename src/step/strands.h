/* A bound segment with a smooth core acts as a strand of particles, which have the flow's kernel.
 * So every method, boundary and device can sum it, and the segments' own loop stays as it is. */
#ifndef NBC_STEP_STRANDS_H
#define NBC_STEP_STRANDS_H

#include "step/state.h"

/* Collective, once the state is planned: makes the strands, if the options ask for them. */
nbc_status nbc_lay_strands(nbc_simulation *sim);

/* Puts the strands in place of the segments, if there are any. The particles become a copy, which
 * lasts until the next such call. */
nbc_status nbc_use_strands(nbc_simulation *sim, nbc_sources *sources);

#endif
