/* Whether a direct sum goes to the tensor cores. The choice follows from sizes and from a sample's
 * values, never from a timing. */
#ifndef NBC_DIRECT_TENSOR_H
#define NBC_DIRECT_TENSOR_H

#include "data/plan.h"

/* The bytes are 0 unless the plan and the device allow tiles, and such a sum would repay them. */
nbc_status nbc_size_tiles(nbc_context *context, const nbc_plan *plan, int64_t sources,
                          int64_t points, size_t *bytes);
nbc_grid nbc_cube_around_particles(const nbc_plan *plan);

/* For a sum with all its sources loaded. If the tensor cores prove faster and as accurate, it gets
 * the tiles, their shape, and no more splits than it had. */
nbc_status nbc_try_tensor_cores(nbc_context *context, nbc_sum *sum, const nbc_buffer *tiles,
                                nbc_grid cube);

#endif
