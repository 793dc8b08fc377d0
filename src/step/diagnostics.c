/* What a flow conserves, or should: summed on the host, particle by particle and rank after rank.
 */
#include "step/stepper.h"

#include <string.h>

enum { STRENGTH = 0, IMPULSE = 3, ANGULAR_IMPULSE = 6, ENERGY = 9, ENSTROPHY, VORTEX_VALUES };
enum { FETCHED_ROWS = 4096, FIELDS = 4 };

typedef struct {
    double position[3], vector[3], potential[3], gradient[9];
} particle;

static void cross(const double *a, const double *b, double *product) {
    for (int c = 0; c < 3; c++) {
        product[c] = a[(c + 1) % 3] * b[(c + 2) % 3] - a[(c + 2) % 3] * b[(c + 1) % 3];
    }
}

static double half_dot(const double *a, const double *b) {
    return (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) / 2;
}

static void add_vortex(const particle *p, double *sums) {
    const double *g = p->gradient;
    const double vorticity[3] = {g[7] - g[5], g[2] - g[6], g[3] - g[1]};
    double moment[3];
    double second_moment[3];
    cross(p->position, p->vector, moment);
    cross(p->position, moment, second_moment);
    for (int c = 0; c < 3; c++) {
        sums[STRENGTH + c] += p->vector[c];
        sums[IMPULSE + c] += moment[c] / 2;
        sums[ANGULAR_IMPULSE + c] += second_moment[c] / 3;
    }
    sums[ENERGY] += half_dot(p->vector, p->potential);
    sums[ENSTROPHY] += half_dot(p->vector, vorticity);
}

/* `fields` are those of a particle, in order; the last two are absent in the ballistic model. */
static nbc_status add_particles(nbc_stepper *stepper, const nbc_view fields[FIELDS], double *sums) {
    nbc_solver *solver = stepper->solver;
    const int64_t count = nbc_state(stepper)->summary.count;
    NBC_TRY(nbc_reserve(&stepper->fetched, solver->host, FETCHED_ROWS * sizeof(particle)));
    const particle *particles = stepper->fetched.handle;
    for (int64_t first = 0; first < count; first += FETCHED_ROWS) {
        const int64_t rows = nbc_min(FETCHED_ROWS, count - first);
        for (int64_t f = 0; f < FIELDS && fields[f].device; f++) {
            const nbc_view to = {solver->host,
                                 stepper->fetched.handle,
                                 {true, 3 * f, sizeof(particle) / sizeof(double), 1},
                                 fields[f].columns};
            NBC_TRY(nbc_copy(to, nbc_view_from(fields[f], first), rows,
                             &solver->on_host[NBC_STAGING_BUFFER]));
        }
        for (const particle *p = particles; p < particles + rows; p++) {
            if (stepper->options.model == NBC_VORTEX_MODEL) {
                add_vortex(p, sums);
            } else {
                sums[0] += half_dot(p->vector, p->vector);
            }
        }
    }
    return NBC_OK;
}

nbc_status nbc_stepper_diagnostics(nbc_stepper *stepper, int room, double *values) {
    NBC_TRY(nbc_stepper_advance(stepper, 0, 0));
    nbc_solver *solver = stepper->solver;
    const bool is_vortex = stepper->options.model == NBC_VORTEX_MODEL;
    const int count = is_vortex ? VORTEX_VALUES : 1;
    NBC_TRY(nbc_agree(solver, values && room >= count
                                  ? NBC_OK
                                  : NBC_REFUSE(&solver->error,
                                               "the diagnostics need room for %d values", count)));

    nbc_view fields[FIELDS] = {nbc_column(nbc_state(stepper), 0),
                               nbc_column(nbc_state(stepper), 1)};
    if (is_vortex)
        NBC_TRY(nbc_evaluate_state(stepper, NBC_OK, NBC_POTENTIAL, &fields[2], &fields[3]));
    double sums[VORTEX_VALUES] = {0};
    nbc_status status = NBC_OK;
    for (int rank = 0; rank < solver->comm.size; rank++) {
        if (rank == solver->comm.rank) status = add_particles(stepper, fields, sums);
        if (solver->comm.size > 1)
            NBC_TRY(solver->comm.broadcast(&solver->comm, sums, sizeof sums, rank));
    }
    NBC_TRY(nbc_agree(solver, status));
    if (values) memcpy(values, sums, (size_t)count * sizeof *sums);
    return NBC_OK;
}
