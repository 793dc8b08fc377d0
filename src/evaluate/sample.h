/* Choosing the field points at which the error is measured, so that it cannot hide at a few.
 *
 * The points are dealt into strata. From each, the sample takes for certain the point with the
 * largest result, and those with the largest indicators of error. It also draws two points, from
 * all but the one with the largest first indicator: one in proportion to the square of that
 * indicator, and one by chance. Weighting those two by the inverse of their probability estimates
 * the squared error of all the others without bias. */
#ifndef NBC_EVALUATE_SAMPLE_H
#define NBC_EVALUATE_SAMPLE_H

#include "data/evidence.h"

/* A divided sum has a draw for each tree, and one for the whole. With clumps
 * (evaluate/clumps.h) it has the most: two trees for each, and one for the other points. */
enum {
    NBC_MOST_CLUMPS = 4,
    NBC_LARGEST_DRAW = NBC_OUTPUTS * NBC_STRATA * (NBC_PICKS + NBC_MOST_INDICATORS),
    NBC_LARGEST_SAMPLE = (2 * NBC_MOST_CLUMPS + 2) * NBC_LARGEST_DRAW
};

/* A point that was taken for certain stands for itself, and any other for `weight` points. */
typedef struct {
    int64_t row, place; /* as in nbc_candidate */
    bool is_certain;
    double weight[NBC_OUTPUTS];
} nbc_sampled_point;

typedef struct {
    int64_t count;
    nbc_sampled_point point[NBC_LARGEST_SAMPLE];
    double norm[NBC_OUTPUTS]; /* of the result, over all points of all ranks */
    struct {
        nbc_buffer of_runs[2][2];    /* on a device, and on the host */
        nbc_buffer own, all, sorted; /* on the host */
    } strata;
} nbc_sample;

/* Collective. Adds a draw to the sample. Every rank gets all of it, with its rows numbered as in
 * the evidence. */
nbc_status nbc_draw_sample(nbc_context *context, const nbc_plan *plan, const nbc_evidence *evidence,
                           nbc_sample *sample);

/* Leaves each row once. Each of so many `draws` estimates the whole error, and they are averaged.
 * The points end in the order of their places. A tree's order keeps neighbours together, so that
 * fewer of a GPU's warps have a lane within a particle's core. */
void nbc_merge_draws(nbc_sample *sample, int draws);

#endif
