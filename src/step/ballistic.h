/* The ballistic model: particles that bounce in their systems' boxes, all moved by one launch. */
#ifndef NBC_STEP_BALLISTIC_H
#define NBC_STEP_BALLISTIC_H

#include "step/state.h"

/* Collective. Zero steps check the particles, and give them to the device. */
nbc_status nbc_advance_ballistic(nbc_simulation *sim, double dt, int64_t steps);

#endif
