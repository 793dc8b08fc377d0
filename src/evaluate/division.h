/* Which rows the fast multipole method takes. Particles and segments each get a tree, where the
 * plan says that it repays. These would spoil a tree, and are left to the direct sum:
 *
 *   a few sources or points far from the rest, as the tree would run out of levels;
 *   a few particles with far wider or narrower cores than the rest;
 *   the thickest segments, and the longest where cutting them would not repay;
 *   circles.
 *
 * Clumps get trees of their own instead. */
#ifndef NBC_EVALUATE_DIVISION_H
#define NBC_EVALUATE_DIVISION_H

#include "evaluate/clumps.h"
#include "evaluate/cutting.h"
#include "evaluate/exact.h"

typedef struct {
    /* These are the same on every rank. */
    bool is_divided; /* or else one tree takes everything as it is, and the rest is not set */
    bool has_tree[NBC_TREE_KINDS], has_direct, has_far_points, has_pieces;
    double narrowest_cell, longest_piece; /* of the segments' tree */

    const nbc_set *in_tree[NBC_TREE_KINDS];
    nbc_sources direct;
    const nbc_set *targets; /* in which the far points have been moved in among the rest */
    nbc_exact_sum far;      /* its picker lists those */
    int64_t far_points;
    nbc_clumps clumps;      /* of the particles' tree */
    nbc_exact_sum on_wires; /* for the points that are on a cut segment */

    nbc_picker picker;
    nbc_sifting sifting;
    nbc_set kept[NBC_TREE_KINDS], apart[NBC_TREE_KINDS], kept_points;
    nbc_groups by_core;
} nbc_division;

void nbc_release_division(nbc_division *division);

/* Collective, for a plan that has an order. */
nbc_status nbc_divide(nbc_division *division, nbc_context *context, const nbc_plan *plan,
                      const nbc_sources *sources, const nbc_set *targets, bool cuts_freely);

#endif
