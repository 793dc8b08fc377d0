/* The stepper's state, and what its files offer each other. */
#ifndef NBC_STEP_STEPPER_H
#define NBC_STEP_STEPPER_H

#include "core/solver.h"

enum { NBC_VORTEX_MODEL, NBC_BALLISTIC_MODEL };
enum { NBC_VELOCITIES = 1 };                 /* the ballistic particles' second column */
enum { NBC_HALF_WIDTHS, NBC_ACCELERATIONS }; /* the boxes' columns */

/* Of one system, or of all together: what drift is measured from. An energy or a scale of 0 is
 * not tested. */
typedef struct {
    double energy, impulse[3], impulse_scale;
} nbc_baseline;

typedef struct {
    int model, is_reformulated, is_per_system, copy_back, began_single;
    double relaxation, viscosity, freestream[3], step, max_drift;
    nbc_baseline baseline; /* of a run that is to go on; its energy is NaN once taken up */
} nbc_step_options;

/* Sums over some vortex particles. The first NBC_DIAGNOSTICS are public, in this order. */
enum { NBC_DIAGNOSTICS = 11 };
typedef struct {
    double strength[3], impulse[3], angular_impulse[3], energy, enstrophy;
    double weight, weighted_position[3], squares; /* |W|, |W| x and |W|^2 */
} nbc_vortex_sums;

typedef struct {
    /* What the baselines hold for. */
    int64_t version;
    nbc_physics physics;
    int is_reformulated;

    bool has_baseline;
    nbc_baseline whole;
    nbc_buffer systems; /* on the host: a baseline for each of this rank's */

    int64_t untested; /* steps since the last measurement */
    double peak;      /* the largest component of any strength at that time */
    double rate;      /* the largest velocity gradient on this rank while the run was sound */
    double dt;        /* of the last step */
    struct {
        double size;    /* the largest on this rank, as a fraction */
        bool is_energy; /* or else the impulse */
        int64_t system; /* of this rank's; -1 for the whole */
    } worst;
} nbc_drift;

struct nbc_stepper {
    nbc_solver *solver;
    nbc_step_options options;
    nbc_drift drift;
    bool has_ballistic, is_saved;
    bool began_single;  /* on all ranks, as of the last call that advanced */
    nbc_set boxes;      /* on the host */
    nbc_set parked;     /* its ballistic particles, while the solver holds another stepper's */
    nbc_buffer fetched; /* on the host */
};

nbc_status nbc_enter_stepper(nbc_stepper *stepper);

/* Collective: nbc_stepper_advance by no steps, without the test of the drift. */
nbc_status nbc_ready_stepper(nbc_stepper *stepper);

/* ---- state.c ---- */

nbc_set *nbc_state(const nbc_stepper *stepper);

/* Where the state is kept and moved: the solver's device, or the host if that has no doubles. */
nbc_device *nbc_state_device(const nbc_stepper *stepper);

/* Particles without systems are one. */
int64_t nbc_systems_of(const nbc_stepper *stepper);
nbc_range nbc_rows_of(const nbc_stepper *stepper, int64_t system);

/* Where the particles have no cores of their own, that column repeats the option. */
nbc_view nbc_state_column(const nbc_stepper *stepper, int column);

/* Collective: brings the state to its device, in double precision, and gives vortex particles
 * cores of their own. If any rank fails, or has failed (`status`), none changes its state. */
nbc_status nbc_adopt_state(nbc_stepper *stepper, nbc_status status);

/* A copy on the device to fall back to. Restoring keeps the message of `status`, and returns it. */
nbc_status nbc_save_state(nbc_stepper *stepper);
nbc_status nbc_restore_state(nbc_stepper *stepper, nbc_status status);

/* After a kernel has changed the state: surveys it, and fails on a value that is not sound. */
nbc_status nbc_review_state(nbc_stepper *stepper, int64_t first_particle, double dt);
nbc_status nbc_copy_back(nbc_stepper *stepper, nbc_range rows);

/* Collective: the number of this rank's first particle among all ranks'. */
nbc_status nbc_number_particles(nbc_stepper *stepper, nbc_status status, int64_t *first_particle);

/* ---- vortex.c, ballistic.c: all collective ---- */

nbc_status nbc_advance_vortex(nbc_stepper *stepper, double dt, int64_t steps);
nbc_status nbc_advance_ballistic(nbc_stepper *stepper, double dt, int64_t steps);

/* Evaluates at the particles, into the state's device. *vectors is the curl or the potential, and
 * `gradient` may be NULL. */
nbc_status nbc_evaluate_state(nbc_stepper *stepper, nbc_status status, int outputs,
                              nbc_view *vectors, nbc_view *gradient);

/* ---- diagnostics.c ---- */

typedef struct {
    double position[3], vector[3], potential[3], gradient[9];
} nbc_particle;

/* Fetches this rank's particles in turn, with those of the two fields that are present. */
typedef void nbc_visitor(void *context, int64_t row, const nbc_particle *particle);
nbc_status nbc_visit_particles(nbc_stepper *stepper, nbc_view potential, nbc_view gradient,
                               nbc_visitor *visit, void *context);

enum { NBC_MOST_SUMS = 32 };

/* Collective: `visit` adds to `count` sums over all ranks' particles. Only a sum in order, which
 * the ranks take in turn, has the same bits however the particles are shared out. */
typedef struct {
    nbc_view potential, gradient;
    nbc_visitor *visit;
    void *context;
    double *sums;
    size_t count; /* at most NBC_MOST_SUMS */
    bool is_in_order;
} nbc_summation;
nbc_status nbc_sum_particles(nbc_stepper *stepper, const nbc_summation *summation);

void nbc_add_vortex(nbc_vortex_sums *sums, const nbc_particle *particle);

static inline void nbc_cross(const double *a, const double *b, double *product) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

/* ---- drift.c: all collective but the first two ---- */

/* Of all systems together. Its energy is NaN if there is none yet. */
nbc_baseline nbc_current_baseline(const nbc_stepper *stepper);

/* Around a call. The baseline is dropped if the caller has changed the flow since the last one. */
void nbc_leave_drift(nbc_stepper *stepper);
nbc_status nbc_enter_drift(nbc_stepper *stepper);

/* Sums the state with these fields, and notes its drift; or takes it as the baseline. */
nbc_status nbc_measure_drift(nbc_stepper *stepper, nbc_view potential, nbc_view gradient,
                             nbc_vortex_sums *sums);

/* Before the first step of a call, after each, and whenever the state must be known to be sound. */
nbc_status nbc_need_baseline(nbc_stepper *stepper);
nbc_status nbc_watch_drift(nbc_stepper *stepper, double dt);
nbc_status nbc_test_drift(nbc_stepper *stepper);

enum { NBC_STEPS_BETWEEN_TESTS = 10 };
#define NBC_DEFAULT_MAX_DRIFT 0.1

/* The scheme is stable for a rotation of up to the root of 3 radians in a step. */
static inline bool nbc_is_too_long(double dt, double rate) {
    return dt * rate * dt * rate > 3;
}

#endif
