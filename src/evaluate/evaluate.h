/* An evaluation: a sum and, under a tolerance, its check. If the error is too large the order
 * rises, then the precision, and at last the direct sum takes over. Every evaluation starts from
 * its plan alone, so that its bits do not depend on what came before it. */
#ifndef NBC_EVALUATE_EVALUATE_H
#define NBC_EVALUATE_EVALUATE_H

#include "evaluate/mirror.h"
#include "evaluate/parts.h"
#include "evaluate/wall.h"

enum { NBC_MAX_WARNINGS = 4 };

/* What an evaluation did, or would do, on this rank. */
typedef struct {
    bool is_known;
    nbc_variant variant;
    bool is_narrowed_unasked, is_ring, stops_at_top;
    int order;
    double tolerance;
    int64_t points;
    double pairs;
    nbc_usage usage;
    double sampled_error[NBC_OUTPUTS];
    nbc_seconds seconds;
    int warnings;
    char warning[NBC_MAX_WARNINGS][256];
} nbc_outcome;

__attribute__((format(printf, 2, 3))) void nbc_warn(nbc_outcome *outcome, const char *format, ...);

/* What is known before any sum. */
nbc_outcome nbc_expected_outcome(const nbc_plan *plan, const nbc_sources *sources,
                                 const nbc_set *targets);

typedef struct {
    nbc_workspace work;
    nbc_check check;
    nbc_tenant tenant;
    nbc_division division;
    nbc_images images;
    nbc_mirror mirror;
} nbc_evaluator;

/* It may not move afterwards. */
void nbc_open_evaluator(nbc_evaluator *evaluator, nbc_context *context);
void nbc_close_evaluator(nbc_evaluator *evaluator);

/* Collective. The outcome holds even if the tolerance is not met. */
nbc_status nbc_evaluate_plan(nbc_evaluator *evaluator, const nbc_plan *plan,
                             const nbc_sources *sources, const nbc_set *targets,
                             const nbc_view outputs[NBC_OUTPUTS], nbc_outcome *outcome);

/* Collective, at so many `rows`, or the first if that is NULL. No plain loop can sum all images, so
 * this is a periodic sum of a higher order than the check's. */
nbc_status nbc_periodic_reference(nbc_evaluator *evaluator, const nbc_plan *plan,
                                  const nbc_sources *sources, const nbc_set *targets,
                                  const int64_t *rows, int64_t count,
                                  const nbc_view outputs[NBC_OUTPUTS]);

/* Collective. Fails if a whole output is below the range of its array's type. */
nbc_status nbc_refuse_underflow(nbc_context *context, const nbc_plan *plan, int64_t points,
                                const nbc_view outputs[NBC_OUTPUTS]);

#endif
