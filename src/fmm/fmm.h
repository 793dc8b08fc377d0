/* The fast multipole method on one rank's sources and points; docs/fmm.md describes it. It knows
 * nothing of other ranks or of tolerances. An attempt is the four calls below, in their order, and
 * each skips what the last attempt left in place:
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

    bool has_tree, has_lists;
    nbc_tree tree;
    nbc_lists lists;
    nbc_moments moments;
    nbc_operators operators;
    struct {
        nbc_sorter sorter;
        nbc_locals locals;
        nbc_buffer sums, summaries, indicators;
    } scratch;
} nbc_fmm;

void nbc_open_fmm(nbc_fmm *fmm, nbc_context *context);
void nbc_close_fmm(nbc_fmm *fmm);

nbc_status nbc_begin_attempt(nbc_context *context, const nbc_plan *plan, int64_t sources,
                             int64_t points, nbc_attempt *attempt);

/* Builds the near field's loop, and gives the leaf that suits this device. */
nbc_status nbc_ready_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, int64_t *leaf);

/* Chooses the root, and brings both sets to the device. They are the same set for a field at the
 * sources. `part` is about how many of the points will be summed here. */
nbc_status nbc_load_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, const nbc_set *sources,
                        const nbc_set *points, int64_t leaf, double part);

/* Sorts both sets and grows the tree. */
nbc_status nbc_grow_fmm(nbc_fmm *fmm, const nbc_attempt *attempt);

/* Sums a part of the sorted points, which is modelled to cost so many pairs, and leaves `sum` ready
 * for nbc_deliver. */
nbc_status nbc_sum_fmm(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_range part, double cost,
                       nbc_sum *sum, nbc_usage *usage);

/* For a part of the points, once the tree has grown. */
nbc_need nbc_fmm_need(const nbc_fmm *fmm, const nbc_attempt *attempt, int64_t part);

/* The keys of the sorted points, and the rows that they came from. */
static inline const nbc_sorted_set *nbc_point_order(const nbc_fmm *fmm) {
    return &(fmm->points_are_sources ? &fmm->sources : &fmm->points)->buffers;
}

#endif
