/* What a sum leaves for choosing the points at which to measure its error. */
#ifndef NBC_DATA_EVIDENCE_H
#define NBC_DATA_EVIDENCE_H

#include "data/plan.h"

/* A tree in single precision has three indicators, of which the last is of rounding alone. */
enum { NBC_ROUNDING_INDICATOR = 2, NBC_MOST_INDICATORS };

static inline int nbc_count_indicators(const nbc_plan *tree) {
    return tree->variant.is_double ? NBC_ROUNDING_INDICATOR : NBC_MOST_INDICATORS;
}

/* Arrays over a run of all ranks' field points. Those of one output are on one device. */
typedef struct {
    nbc_range points;
    void *sorted_rows; /* if the points are sorted, the int32 rows that they belong to */
    bool is_double;    /* the precision whose kernels are built */
    bool is_of_a_part; /* of a divided sum, which other parts may cancel */
    int indicators;    /* arrays that are large where the error is likely to be */
    struct {
        nbc_view result;
        double factors[2]; /* that bring it to the caller's units */
        nbc_view indicator[NBC_MOST_INDICATORS];
        double rounding_unit; /* of the rounding indicator, in the units of `result` */
    } of[NBC_OUTPUTS];
} nbc_evidence;

#endif
