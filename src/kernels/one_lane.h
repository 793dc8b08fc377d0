/* The part of a dialect that is the same wherever `real` is a single number. */
#ifndef NBC_KERNELS_ONE_LANE_H
#define NBC_KERNELS_ONE_LANE_H

#include "kernels/precision.h"

typedef scalar real;
typedef int mask;

DEVICE_FUNCTION real splat(scalar x) {
    return x;
}
DEVICE_FUNCTION real magnitude(real x) {
    return fabs(x);
}
DEVICE_FUNCTION real nearest_root(real x) {
    return sqrt(x);
}
DEVICE_FUNCTION real log_one_plus(real x) {
    return log1p(x);
}
DEVICE_FUNCTION mask less(real a, real b) {
    return a < b;
}
DEVICE_FUNCTION mask both(mask a, mask b) {
    return a && b;
}
DEVICE_FUNCTION mask either(mask a, mask b) {
    return a || b;
}
DEVICE_FUNCTION real choose(mask condition, real yes, real no) {
    return condition ? yes : no;
}
DEVICE_FUNCTION int any_of(mask condition) {
    return condition;
}

#endif
