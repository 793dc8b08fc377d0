/* One direction of a grid: evenly spaced points, both ends included. */
#ifndef IO_AXIS_H
#define IO_AXIS_H

#include <stdbool.h>
#include <stdint.h>

struct axis {
    double from, to;
    int64_t points;
};

static inline bool axis_rises(const struct axis *axis) {
    return axis->points == 1 || axis->from < axis->to;
}

#endif
