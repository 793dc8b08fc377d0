/* The vortex particle method: Williamson's low-storage third-order Runge-Kutta scheme. */
#ifndef NBC_STEP_VORTEX_H
#define NBC_STEP_VORTEX_H

#include "step/sums.h"

/* The evaluations that a step takes. */
int nbc_vortex_stages(const nbc_step_options *options);

/* Collective: checks the particles, and gives them to the device. Each of the two below needs it
 * first. */
nbc_status nbc_ready_vortices(nbc_simulation *sim);

/* Collective. Zero steps test the drift. */
nbc_status nbc_advance_vortices(nbc_simulation *sim, double dt, int64_t steps);
nbc_status nbc_sum_vortices(nbc_simulation *sim, nbc_vortex_sums *sums);

#endif
