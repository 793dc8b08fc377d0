/* The downward pass at one level: l2l from the parents, m2l from the well-separated cells, and l2p
 * at the leaves. */
#ifndef NBC_FMM_DOWNWARD_H
#define NBC_FMM_DOWNWARD_H

#include "fmm/lists.h"
#include "fmm/upward.h"

typedef struct {
    nbc_buffer of_level[NBC_LEVELS]; /* [cell][term][3] */
    nbc_buffer slots, halves;
} nbc_locals;

typedef struct {
    const nbc_tree *tree;
    const nbc_lists *lists;
    const nbc_cores *cores;
    const nbc_moments *moments;
    nbc_operators *operators;
    nbc_locals *locals;
    const nbc_buffer *points, *sums; /* l2p overwrites the sums */
    int first;                       /* the level that has no parent's locals to start from */
    double progress_goal;            /* as for nbc_m2l */
} nbc_downward;

nbc_status nbc_go_down(const nbc_attempt *attempt, const nbc_downward *pass, int level);

#endif
