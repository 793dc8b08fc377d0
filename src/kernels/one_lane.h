/* The part of a dialect that is the same wherever `real` is a single number. */
#ifndef NBC_KERNELS_ONE_LANE_H
#define NBC_KERNELS_ONE_LANE_H

#include "kernels/precision.h"

typedef scalar real;
typedef int mask;

PHYSICS real splat(scalar x) {
    return x;
}
PHYSICS real magnitude(real x) {
    return fabs(x);
}
PHYSICS real nearest_root(real x) {
    return sqrt(x);
}
PHYSICS real log_one_plus(real x) {
    return log1p(x);
}
PHYSICS mask less(real a, real b) {
    return a < b;
}
PHYSICS mask both(mask a, mask b) {
    return a && b;
}
PHYSICS mask either(mask a, mask b) {
    return a || b;
}
PHYSICS real choose(mask condition, real yes, real no) {
    return condition ? yes : no;
}
PHYSICS int any_of(mask condition) {
    return condition;
}

#endif
