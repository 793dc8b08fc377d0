/* The error of a sum, measured at a sample of its targets against the direct sum in double
 * precision. */
#ifndef NBC_EVALUATE_CHECK_H
#define NBC_EVALUATE_CHECK_H

#include "evaluate/exact.h"
#include "evaluate/sample.h"

typedef struct {
    nbc_workspace *work;
    nbc_tenant tenant;
    nbc_sample sample; /* of this rank's targets */
    int draws;         /* that it has had since the sum began */
    nbc_exact_sum expected;
    nbc_set thinned[NBC_SOURCE_KINDS];
    struct {
        nbc_buffer found, indicators[NBC_OUTPUTS];
    } buffers;
    bool has_every_point; /* `expected` then serves an evaluation's later attempts too */
} nbc_check;

void nbc_open_check(nbc_check *check, nbc_workspace *work);
void nbc_close_check(nbc_check *check);

/* Before each sum. `is_retry` says that the last was of the same sources and targets. */
void nbc_begin_check(nbc_check *check, bool is_retry);

/* Collective, after the fast multipole method has summed a part of a divided sum. */
nbc_status nbc_sample_part(nbc_check *check, const nbc_plan *whole, const nbc_plan *part,
                           int64_t points);

/* Collective: the normalized L2 error of each of the plan's outputs, over all ranks, for the sum
 * that has just run. */
nbc_status nbc_measure_error(nbc_check *check, const nbc_plan *plan, const nbc_sources *sources,
                             const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                             double errors[NBC_OUTPUTS]);

#endif
