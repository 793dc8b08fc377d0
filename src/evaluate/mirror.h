/* Copies on the device of a caller's host arrays, so that these cross the bus only once. They are
 * made only where there is room to spare, and never under a memory limit. */
#ifndef NBC_EVALUATE_MIRROR_H
#define NBC_EVALUATE_MIRROR_H

#include "data/plan.h"

typedef struct {
    nbc_set particles;
    nbc_buffer outputs[NBC_OUTPUTS];
} nbc_mirror;

void nbc_release_mirror(nbc_mirror *mirror);

/* Collective. The fast multipole method and its check each pack all particles. `particles` becomes
 * their copy, if one is made. */
nbc_status nbc_mirror_particles(nbc_context *context, nbc_mirror *mirror, const nbc_plan *plan,
                                const nbc_set **particles);

/* Collective. Each part of a divided sum adds to the outputs, and its check scans them. `near` gets
 * the arrays that they should use, which may be `outputs` themselves. */
nbc_status nbc_mirror_outputs(nbc_context *context, nbc_mirror *mirror, const nbc_plan *plan,
                              int64_t points, const nbc_view outputs[NBC_OUTPUTS],
                              nbc_view near[NBC_OUTPUTS]);

/* Collective: fills the outputs for which `near` has stood in. */
nbc_status nbc_fetch_outputs(nbc_context *context, int64_t points,
                             const nbc_view outputs[NBC_OUTPUTS], const nbc_view near[NBC_OUTPUTS]);

#endif
