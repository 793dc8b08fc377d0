/* Steppers for the tests, and where their particles should be. */
#ifndef TESTS_MOTION_H
#define TESTS_MOTION_H

#include "problem.h"

/* A state is compared as an answer: positions, then strengths or velocities, then the core sizes in
 * the first of nine columns. */
enum { POSITIONS = CURL, VECTORS = POTENTIAL, CORES = GRADIENT };

typedef struct run {
    nbc_solver *solver;
    nbc_stepper *stepper;
    int64_t count;
    bool is_vortex;
} run;

/* Weak particles with positive cores, whose values single precision holds exactly. */
problem vortices(const variant *kind, int64_t count);

run start_vortices(nbc_solver *solver, const problem *task);

/* The strengths serve as velocities. */
run start_ballistic(nbc_solver *solver, const problem *task);

void set_stepping(const run *moving, const char *name, const char *value);
double stepper_number(const run *moving, const char *name);
answer current_state(const run *moving);
answer state_after(const run *moving, double dt, int64_t steps);

/* The problem that starts from a state. */
problem resumed(const problem *task, answer state);

/* One classic step, from the exact sums. */
answer exact_step(const problem *task, double dt);

#endif
