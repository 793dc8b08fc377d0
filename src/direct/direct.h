/* The direct sum on one rank: every piece of the targets against every piece of the sources. On a
 * GPU there is usually one piece of each. */
#ifndef NBC_DIRECT_DIRECT_H
#define NBC_DIRECT_DIRECT_H

#include "data/packing.h"
#include "direct/tasks.h"
#include "runtime/self_test.h"

/* What it keeps on the device between sums. */
typedef struct {
    nbc_context *context;
    nbc_tenant tenant;
    nbc_sum_buffers buffers;
    nbc_contents packed_sources, packed_points;
    nbc_system_tasks system_tasks;
} nbc_direct;

void nbc_open_direct(nbc_direct *direct, nbc_context *context);
void nbc_close_direct(nbc_direct *direct);

/* Builds the loop for every kind of source that there is. `shape` is that of the first kind. */
nbc_status nbc_ready_direct(nbc_context *context, const nbc_plan *plan, nbc_shape *shape);

nbc_status nbc_direct_sum(nbc_direct *direct, const nbc_plan *plan, const nbc_sources *sources,
                          const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                          nbc_usage *usage);

/* ---- Its steps, for a ring, which brings the sources itself ---- */

typedef struct {
    int64_t sources, points; /* in a piece */
    int64_t splits;
    bool may_tile;
    nbc_shape shape;
} nbc_pieces;

/* Chooses the pieces, and reserves their buffers. A ring gives the size of its block as `sources`;
 * otherwise that is the most of any kind. */
nbc_status nbc_cut_pieces(nbc_direct *direct, const nbc_plan *plan, int64_t sources, int64_t points,
                          nbc_pieces *pieces);

/* Packs these rows of the targets, and starts their sums at zero. */
nbc_status nbc_begin_piece(nbc_direct *direct, const nbc_plan *plan, const nbc_pieces *pieces,
                           const nbc_set *targets, nbc_range rows, nbc_sum *sum);

/* Gives the sum the variant and the shape for a kind of source. */
nbc_status nbc_choose_loop(nbc_context *context, const nbc_plan *plan, nbc_set_kind kind,
                           nbc_sum *sum);

#endif
