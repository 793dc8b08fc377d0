/* The fast multipole method over ranks. Every rank builds the whole tree, and sums a run of the
 * sorted points of equal modelled cost. The results then go back to the ranks that brought the
 * points. */
#ifndef NBC_PARALLEL_SHARE_H
#define NBC_PARALLEL_SHARE_H

#include "fmm/fmm.h"

typedef struct {
    nbc_set all_points;
    bool is_divided;
    struct {
        nbc_buffer division, part_results, own_results, block;
    } buffers; /* on the host */
} nbc_share;

typedef enum { NBC_FMM_RAN, NBC_FMM_IS_SLOWER, NBC_FMM_IS_TOO_LARGE } nbc_fmm_verdict;

/* Collective: whether every rank has the memory for the plan's order, as far as is known without a
 * tree. If not, and the options ask for this method by name, that is a failure. */
nbc_status nbc_fmm_may_fit(nbc_context *context, const nbc_plan *plan, nbc_attempt *attempt,
                           bool *fits);

/* Collective. `particles` are those of all ranks, and `targets` this rank's. Under `method auto` it
 * does not run if the tree shows that the direct sum is faster, or if it does not fit. */
nbc_status nbc_share_fmm(nbc_share *share, nbc_fmm *fmm, const nbc_plan *plan,
                         const nbc_set *particles, const nbc_set *targets,
                         const nbc_view outputs[NBC_OUTPUTS], nbc_usage *usage,
                         nbc_fmm_verdict *verdict);

void nbc_release_share(nbc_share *share);

#endif
