/* A clump is so small beside the whole that a tree runs out of levels in it, and would sum its
 * pairs one by one. So the points of each clump get two trees: one over the clump's own particles,
 * which has its own frame, and one over all the others, which are far off and cost little. */
#ifndef NBC_EVALUATE_CLUMPS_H
#define NBC_EVALUATE_CLUMPS_H

#include "evaluate/glimpse.h"
#include "evaluate/groups.h"
#include "evaluate/sample.h"

typedef struct {
    int count;                        /* the same on every rank, */
    nbc_sieve zones[NBC_MOST_CLUMPS]; /* as are these, which do not overlap */
    nbc_groups particles, points;
    nbc_buffer outputs[NBC_OUTPUTS]; /* at one group of points */
} nbc_clumps;

void nbc_release_clumps(nbc_clumps *clumps);

/* Fills in the zones of the costliest clumps, for a tree over a box with this longest side. A clump
 * must hold at least this share of all pairs of a particle and a point. */
void nbc_find_clumps(const nbc_glimpse *particles, const nbc_glimpse *points, double side,
                     double least_share, nbc_clumps *clumps);

#endif
