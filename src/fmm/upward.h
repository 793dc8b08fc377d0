/* The upward pass, p2m and m2m, and keeping its moments. While the sources stay the same, a new
 * tree takes over the moments of every cell that it shares with the old one. */
#ifndef NBC_FMM_UPWARD_H
#define NBC_FMM_UPWARD_H

#include "fmm/operators.h"
#include "fmm/slices.h"

typedef struct {
    nbc_buffer of_level[NBC_LEVELS];      /* [cell][channel][term][3] */
    nbc_upward_job made_with[NBC_LEVELS]; /* the order is 0 where a level has none */
} nbc_moment_levels;

typedef struct {
    nbc_moment_levels now, before;
    nbc_buffer cells_before[NBC_LEVELS];
    nbc_buffer twins[NBC_LEVELS]; /* for each cell, the same one in the tree before, or -1 */
} nbc_moments;

/* In a cell's moments, at a level that may translate. */
int64_t nbc_moment_numbers(const nbc_plan *plan, const nbc_cores *cores, int level);

/* Makes the moments of the levels from the first that translates down, unless it has them. */
nbc_status nbc_go_up(const nbc_attempt *attempt, const nbc_tree *tree, const nbc_cores *cores,
                     const nbc_buffer *sources, const nbc_operators *operators, nbc_levels far,
                     nbc_slice_buffers *slices, nbc_buffer *scratch, nbc_moments *moments);

/* Before the tree is grown again over the same sorted sources. It takes the tree's cells, if the
 * moments are of this order. */
void nbc_set_moments_aside(nbc_moments *moments, nbc_tree *tree, int order);

/* For when the sorted sources change. */
void nbc_forget_moments(nbc_moments *moments);

size_t nbc_bytes_set_aside(const nbc_moments *moments);
void nbc_release_moments_set_aside(nbc_moments *moments);

#endif
