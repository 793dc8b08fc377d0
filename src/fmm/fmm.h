/* The fast multipole method on one rank's sources and points; docs/fmm.md describes it. It sends
 * no messages and knows no tolerance. An attempt is the calls below, in their order, and each skips
 * what the last attempt left in place:
 *
 *   what has changed     what is done again
 *   the strengths        the moments
 *   the points           their sort, the tree, and the moments of the cells that are new in it
 *   the sources' places  everything
 *
 * The root follows from the box around both sets and from their counts, so that no result depends
 * on what came before. Points that change it have the sources sorted again.
 */
#ifndef NBC_FMM_FMM_H
#define NBC_FMM_FMM_H

#include "data/packing.h"
#include "fmm/budget.h"
#include "fmm/downward.h"

/* What the order of a sorted set follows from. */
typedef struct {
    nbc_frame frame;
    nbc_grid root;
    int64_t is_double;
    uint64_t version;
} nbc_order_key;

typedef struct {
    nbc_sorted_set buffers;
    nbc_contents packed, permuted;
    nbc_order_key wanted, sorted;
} nbc_fmm_side;

typedef struct {
    nbc_context *context;
    nbc_tenant tenant;
    nbc_fmm_side sources, points;
    bool points_are_sources;
    nbc_shape shape; /* of the near field's loop */
    nbc_cores cores;
    nbc_keying keying;

    bool has_tree, has_lists;
    nbc_tree tree;
    nbc_lists lists;
    nbc_moments moments;
    nbc_operators operators;
    struct {
        nbc_sorter sorter;
        nbc_locals locals;
        nbc_slice_buffers slices;
        nbc_buffer sums, strengths[NBC_LEVELS], summaries, indicators;
    } scratch;
} nbc_fmm;

void nbc_open_fmm(nbc_fmm *fmm, nbc_context *context);
void nbc_close_fmm(nbc_fmm *fmm);

nbc_status nbc_begin_attempt(nbc_context *context, const nbc_plan *plan, int64_t sources,
                             int64_t points, nbc_attempt *attempt);

/* Builds the near field's loop, and gives the leaf that suits this device. */
nbc_status nbc_ready_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t *leaf);

/* Chooses the root, and brings both sets to the device. They are the same set for a field at the
 * sources. */
nbc_status nbc_load_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, const nbc_set *sources,
                        const nbc_set *points, int64_t leaf);

/* Instead of that, for a caller that fills each side's `packed` itself: chooses the root, and keeps
 * nothing of the last attempt. */
nbc_status nbc_clear_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t leaf);

/* Sorts both sets, and gives what the tree grows from. */
nbc_status nbc_sort_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_growth *growth);

/* Grows the tree where there are no other ranks. */
nbc_status nbc_grow_fmm(nbc_fmm *fmm, const nbc_growth *growth);

nbc_need nbc_fmm_need(const nbc_fmm *fmm, const nbc_attempt *attempt);

/* Puts the sources in order, with room for the ghosts after them. */
nbc_status nbc_ready_sources(nbc_fmm *fmm, const nbc_attempt *attempt);

/* Makes the moments that the translations of these levels need. */
nbc_status nbc_make_moments(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_levels far);

/* Puts the points in order, and lists their work. */
nbc_status nbc_ready_points(nbc_fmm *fmm, const nbc_attempt *attempt);

/* Sums the far and the near field, and leaves `sum` ready for nbc_deliver. */
nbc_status nbc_sum_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_sum *sum, nbc_usage *usage);

/* The keys of the sorted points, and the rows that they came from. */
static inline const nbc_sorted_set *nbc_point_order(const nbc_fmm *fmm) {
    return &(fmm->points_are_sources ? &fmm->sources : &fmm->points)->buffers;
}

#endif
