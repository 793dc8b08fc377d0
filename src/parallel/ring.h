/* `distribute ring`: each rank keeps its own sources, and packed blocks of them pass from rank to
 * rank while the devices compute. */
#ifndef NBC_PARALLEL_RING_H
#define NBC_PARALLEL_RING_H

#include "direct/direct.h"

/* Collective. `blocks` are two buffers on the host. */
nbc_status nbc_ring_sum(nbc_direct *direct, nbc_buffer blocks[2], const nbc_plan *plan,
                        const nbc_sources *sources, const nbc_set *targets,
                        const nbc_view outputs[NBC_OUTPUTS], nbc_usage *usage);

#endif
