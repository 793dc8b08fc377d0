#include "app/solve/norms.h"

#include <math.h>

/* A NaN, once met, stays in both norms. */
static void add(struct norm *norm, double value) {
    const double size = fabs(value);
    norm->count++;
    if (size > norm->largest || isnan(size)) {
        const double ratio = norm->largest / size;
        norm->squares = 1 + norm->squares * ratio * ratio;
        norm->largest = size;
    } else if (size > 0) {
        const double ratio = size / norm->largest;
        norm->squares += ratio * ratio;
    }
}

void norms_add(struct norm norms[NORM_COUNT], double reference, double result) {
    add(&norms[NORM_REFERENCE], reference);
    add(&norms[NORM_RESULT], result);
    add(&norms[NORM_DIFFERENCE], result - reference);
    if (reference != 0) add(&norms[NORM_RELATIVE], (result - reference) / reference);
}

double norm_l2(const struct norm *norm) {
    return norm->count ? norm->largest * sqrt(norm->squares / (double)norm->count) : 0;
}

double normalized_l2(const struct norm norms[NORM_COUNT]) {
    const double difference = norm_l2(&norms[NORM_DIFFERENCE]);
    return difference == 0 ? 0 : difference / norm_l2(&norms[NORM_REFERENCE]);
}
