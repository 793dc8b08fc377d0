/* Filaments for the tests, with the library's plain loop as the answer. tests/python holds that
 * loop and the tuned ones against many-digit formulas. */
#ifndef TESTS_WIRES_H
#define TESTS_WIRES_H

#include "problem.h"

/* Each row serves as a segment and as a circle. */
typedef struct wires {
    double *first, *second, *strength, *size;
} wires;

/* Clear of the unit cube, so that no field point of a cloud is ill-conditioned. */
wires random_wires(int64_t count);

void give_wires(nbc_solver *solver, const wires *all, int64_t first, int64_t segments,
                int64_t circles);

/* The particles of `task` and the first of the wires. */
answer plain_sum(const problem *task, const wires *all, int64_t segments, int64_t circles);

#endif
