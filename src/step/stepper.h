/* The stepper's state, and what its files offer each other. */
#ifndef NBC_STEP_STEPPER_H
#define NBC_STEP_STEPPER_H

#include "core/solver.h"

enum { NBC_VORTEX_MODEL, NBC_BALLISTIC_MODEL };
enum { NBC_VELOCITIES = 1 };                 /* the ballistic particles' second column */
enum { NBC_HALF_WIDTHS, NBC_ACCELERATIONS }; /* the boxes' columns */

typedef struct {
    int model, is_reformulated, is_per_system, copy_back;
    double relaxation, viscosity, freestream[3], step;
} nbc_step_options;

struct nbc_stepper {
    nbc_solver *solver;
    nbc_step_options options;
    bool has_ballistic, is_saved;
    bool is_double;     /* the state, once adopted */
    nbc_set boxes;      /* on the host */
    nbc_set parked;     /* its ballistic particles, while the solver holds another stepper's */
    nbc_buffer fetched; /* on the host */
};

nbc_status nbc_enter_stepper(nbc_stepper *stepper);

/* ---- state.c ---- */

nbc_set *nbc_state(const nbc_stepper *stepper);
bool nbc_state_is_double(const nbc_stepper *stepper);

/* Where the particles have no cores of their own, that column repeats the option. */
nbc_view nbc_state_column(const nbc_stepper *stepper, int column);

/* Collective: brings the state to the solver's device, all in one type, and gives vortex particles
 * cores of their own. If any rank fails, or has failed (`status`), none changes its state. */
nbc_status nbc_adopt_state(nbc_stepper *stepper, nbc_status status, bool is_double);

/* Refuses values that single precision would turn into zero or infinity. */
nbc_status nbc_check_narrowing(nbc_stepper *stepper, const char *name, double size);

/* A copy on the device to fall back to. Restoring keeps the message of `status`, and returns it. */
nbc_status nbc_save_state(nbc_stepper *stepper);
nbc_status nbc_restore_state(nbc_stepper *stepper, nbc_status status);

/* After a kernel has changed the state: surveys it, and fails on a value that is not sound. */
nbc_status nbc_review_state(nbc_stepper *stepper, int64_t first_particle);
nbc_status nbc_copy_back(nbc_stepper *stepper, nbc_range rows);

/* Collective: the number of this rank's first particle among all ranks'. */
nbc_status nbc_number_particles(nbc_stepper *stepper, nbc_status status, int64_t *first_particle);

/* ---- vortex.c, ballistic.c: all collective ---- */

nbc_status nbc_advance_vortex(nbc_stepper *stepper, double dt, int64_t steps);
nbc_status nbc_advance_ballistic(nbc_stepper *stepper, double dt, int64_t steps);

/* Evaluates at the particles, into the device's buffers: *vectors is the curl or the potential. */
nbc_status nbc_evaluate_state(nbc_stepper *stepper, nbc_status status, int outputs,
                              nbc_view *vectors, nbc_view *gradient);

#endif
