/* A sum by the fast multipole method, and copies on the host of what each of its stages left. */
#ifndef TESTS_STAGES_H
#define TESTS_STAGES_H

#include "../library/harness.h"
#include "api/solver.h"

/* Positions and strengths are the sorted ones, in the plan's frame. */
typedef struct {
    nbc_solver *solver;
    nbc_fmm *fmm;
    nbc_attempt attempt;
    const double *sources, *points, *curl;
    const nbc_cell *cells[NBC_LEVELS];
} stages;

enum { SOURCE_COUNT = 1500, POINT_COUNT = 900, STRENGTH_AT = 4 /* in a source's record */ };

/* Points in the unit cube, with two of its corners, and a third of them in a clump. */
double *cloud(int64_t count, double clump_at);

/* A solver of the singular kernel in double precision, with small leaves. */
nbc_solver *solver_of(const double *positions, const double *strengths);
stages sum_at(nbc_solver *solver, const double *points);
stages sum_of_clouds(void);

void *copy_of(const nbc_buffer *buffer, int64_t count, size_t size);

/* A position's coordinate in a cell that is scaled to [-1, 1]. */
double in_cell(const stages *s, int level, const nbc_cell *cell, const double *position, int axis);
bool are_adjacent(const nbc_cell *a, const nbc_cell *b);

extern const test_case tree_cases[], operator_cases[], keeping_cases[];

#endif
