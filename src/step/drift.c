/* Stops a vortex run that has gone wrong, by the growth of its energy and the drift of its impulse.
 * The energy comes from an evaluation of its own, so no test touches the bits of the trajectory. */
#include "step/stepper.h"

#include <math.h>
#include <string.h>

/* A sum this far below the size of its terms is taken for rounding. */
static const double noise = 1e-6;

/* Vortex lines count as closed if the strengths cancel to this part of their sizes. */
static const double closed = 1e-3;

/* Growth of the largest strength by this factor brings the next test forward. */
static const double surge = 1.25;

static const nbc_view absent = {0};

static double length(const double *v) {
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

/* Collective: the largest of the ranks' values, none negative. Their bits are in the same order. */
static nbc_status find_largest(nbc_solver *solver, double *value) {
    int64_t bits = 0;
    memcpy(&bits, value, sizeof bits);
    NBC_TRY(nbc_agree_and_tell(solver, NBC_OK, bits & INT64_MAX));
    bits = nbc_highest_vote(solver);
    memcpy(value, &bits, sizeof bits);
    return NBC_OK;
}

/* Collective. */
static nbc_status find_peak(nbc_stepper *stepper, double *peak) {
    const nbc_set_summary *state = &nbc_state(stepper)->summary;
    *peak = state->count > 0 ? nbc_survey_peak(&state->column[NBC_STRENGTHS].survey) : 0;
    return find_largest(stepper->solver, peak);
}

/* ---- When a baseline holds ---- */

static int64_t version_of(const nbc_solver *solver) {
    return nbc_set_version(&solver->sets[NBC_PARTICLES].summary) + solver->systems_version;
}

static bool flow_has_changed(const nbc_stepper *stepper) {
    const nbc_drift *drift = &stepper->drift;
    const nbc_physics *physics = &stepper->solver->options.physics;
    return drift->version != version_of(stepper->solver) ||
           drift->physics.kernel != physics->kernel || drift->physics.scale != physics->scale ||
           drift->physics.magnetic != physics->magnetic ||
           drift->is_reformulated != stepper->options.is_reformulated;
}

static const nbc_baseline no_baseline = {NAN, {NAN, NAN, NAN}, NAN};

nbc_baseline nbc_current_baseline(const nbc_stepper *stepper) {
    if (!isnan(stepper->options.baseline.energy)) return stepper->options.baseline;
    return stepper->drift.has_baseline && !flow_has_changed(stepper) ? stepper->drift.whole
                                                                     : no_baseline;
}

nbc_status nbc_enter_drift(nbc_stepper *stepper) {
    nbc_drift *drift = &stepper->drift;
    const bool is_given = !isnan(stepper->options.baseline.energy);
    NBC_TRY(nbc_agree_and_tell(stepper->solver, NBC_OK, is_given || flow_has_changed(stepper)));
    if (nbc_highest_vote(stepper->solver)) *drift = (nbc_drift){.systems = drift->systems};
    return NBC_OK;
}

void nbc_leave_drift(nbc_stepper *stepper) {
    stepper->drift.version = version_of(stepper->solver);
    stepper->drift.physics = stepper->solver->options.physics;
    stepper->drift.is_reformulated = stepper->options.is_reformulated;
}

/* ---- Measuring ---- */

/* About the centroid, so that no uniform motion can change it. */
static void find_impulse(const nbc_vortex_sums *sums, double *centroid, double *impulse) {
    for (int c = 0; c < 3; c++) {
        centroid[c] = sums->weight > 0 ? sums->weighted_position[c] / sums->weight : 0;
    }
    nbc_cross(centroid, sums->strength, impulse);
    for (int c = 0; c < 3; c++) {
        impulse[c] = sums->impulse[c] - impulse[c] / 2;
    }
}

/* Systems do not act on each other, so each has its own centroid, and the whole adds them up. */
typedef struct {
    nbc_baseline baseline;
    double centroid[3];
    bool keeps_impulse;
} system_record;

typedef struct {
    nbc_stepper *stepper;
    int64_t system, end; /* the one that the rows have reached, and where it ends */
    nbc_vortex_sums own; /* of that system so far */
    struct {
        nbc_vortex_sums all;
        double impulse[3]; /* of the systems that conserve it */
    } sums;
    double scales[2], own_scales[2]; /* sum |x cross W|/2 and sum |x| |W|/2: of all, and of that */
} tally;

static system_record *record_of(const nbc_stepper *stepper, int64_t system) {
    return (system_record *)stepper->drift.systems.handle + system;
}

static void note(nbc_drift *drift, double size, bool is_energy, int64_t system) {
    if (isnan(size)) size = INFINITY;
    if (size <= drift->worst.size) return;
    drift->worst.size = size;
    drift->worst.is_energy = is_energy;
    drift->worst.system = system;
}

static void compare(nbc_drift *drift, const nbc_baseline *from, double energy,
                    const double *impulse, int64_t system) {
    const double moved[3] = {impulse[0] - from->impulse[0], impulse[1] - from->impulse[1],
                             impulse[2] - from->impulse[2]};
    if (from->energy != 0) note(drift, energy / from->energy - 1, true, system);
    if (from->impulse_scale > 0) note(drift, length(moved) / from->impulse_scale, false, system);
}

/* The energy, or 0 if the particles cancel each other. */
static double energy_to_test(const nbc_stepper *stepper, const nbc_vortex_sums *sums) {
    const nbc_solver *solver = stepper->solver;
    const double core = solver->whole.sets[NBC_PARTICLES].column[NBC_CORES].survey.highest[0];
    const double own_energies = fabs(solver->plan.scale) * sums->squares / (8 * M_PI * core);
    return isfinite(sums->energy) && fabs(sums->energy) > noise * own_energies ? sums->energy : 0;
}

/* Its scale is left for add_scales. */
static system_record begin_record(const nbc_stepper *stepper, const nbc_vortex_sums *sums) {
    system_record record = {.baseline.energy = energy_to_test(stepper, sums)};
    find_impulse(sums, record.centroid, record.baseline.impulse);
    record.keeps_impulse = !stepper->options.is_reformulated && isfinite(sums->weight) &&
                           length(sums->strength) <= closed * sums->weight;
    return record;
}

/* Returns whether `row` is the last of its system. */
static bool reach(tally *count, int64_t row) {
    while (row >= count->end) {
        count->end += nbc_rows_of(count->stepper, ++count->system).count;
    }
    return row == count->end - 1 && count->stepper->solver->systems > 0;
}

static void add_particle(void *context, int64_t row, const nbc_particle *particle) {
    tally *count = context;
    nbc_stepper *stepper = count->stepper;
    nbc_add_vortex(&count->sums.all, particle);
    if (stepper->solver->systems == 0) return;
    nbc_add_vortex(&count->own, particle);
    if (!reach(count, row)) return;

    system_record *record = record_of(stepper, count->system);
    const system_record now = begin_record(stepper, &count->own);
    if (!stepper->drift.has_baseline) *record = now;
    compare(&stepper->drift, &record->baseline, count->own.energy, now.baseline.impulse,
            count->system);
    for (int c = 0; c < 3 && record->keeps_impulse; c++) {
        count->sums.impulse[c] += now.baseline.impulse[c];
    }
    count->own = (nbc_vortex_sums){0};
}

/* 0 if all strengths point along their offsets, as on a line. */
static double scale_to_test(const double *scales) {
    return isfinite(scales[1]) && scales[0] > noise * scales[1] ? scales[0] : 0;
}

static void add_scales(void *context, int64_t row, const nbc_particle *particle) {
    tally *count = context;
    const bool is_last = reach(count, row);
    system_record *record = record_of(count->stepper, count->system);
    if (!record->keeps_impulse) return;
    double offset[3];
    double moment[3];
    for (int c = 0; c < 3; c++) {
        offset[c] = particle->position[c] - record->centroid[c];
    }
    nbc_cross(offset, particle->vector, moment);
    const double terms[2] = {length(moment) / 2, length(offset) * length(particle->vector) / 2};
    for (int i = 0; i < 2; i++) {
        count->scales[i] += terms[i];
        count->own_scales[i] += terms[i];
    }
    if (!is_last) return;
    record->baseline.impulse_scale = scale_to_test(count->own_scales);
    count->own_scales[0] = count->own_scales[1] = 0;
}

/* Collective. */
static nbc_status set_baseline(nbc_stepper *stepper, const tally *sums) {
    nbc_drift *drift = &stepper->drift;
    tally count = {.stepper = stepper, .system = -1};
    if (!stepper->solver->plan.has_systems)
        *record_of(stepper, 0) = begin_record(stepper, &sums->sums.all);
    NBC_TRY(nbc_sum_particles(
        stepper, &(nbc_summation){absent, absent, add_scales, &count, count.scales, 2, true}));
    drift->whole.energy = energy_to_test(stepper, &sums->sums.all);
    drift->whole.impulse_scale = scale_to_test(count.scales);
    for (int c = 0; c < 3; c++) {
        drift->whole.impulse[c] = drift->whole.impulse_scale > 0 ? sums->sums.impulse[c] : 0;
    }
    if (!isnan(stepper->options.baseline.energy)) drift->whole = stepper->options.baseline;
    stepper->options.baseline = (nbc_baseline){.energy = NAN};
    drift->has_baseline = true;
    return NBC_OK;
}

nbc_status nbc_measure_drift(nbc_stepper *stepper, nbc_view potential, nbc_view gradient,
                             nbc_vortex_sums *sums) {
    nbc_solver *solver = stepper->solver;
    nbc_drift *drift = &stepper->drift;
    const size_t bytes = (size_t)nbc_systems_of(stepper) * sizeof(system_record);
    NBC_TRY(nbc_agree(solver, nbc_reserve(&drift->systems, solver->host, bytes)));

    /* The diagnostics, which bring a gradient, promise the same bits on any number of ranks. */
    const bool is_in_order = gradient.device || solver->whole.physics.reproducible;
    tally count = {.stepper = stepper, .system = -1};
    drift->worst.size = 0;
    NBC_TRY(nbc_sum_particles(
        stepper, &(nbc_summation){potential, gradient, add_particle, &count, (double *)&count.sums,
                                  sizeof count.sums / sizeof(double), is_in_order}));
    double centroid[3];
    if (!solver->plan.has_systems) find_impulse(&count.sums.all, centroid, count.sums.impulse);
    if (!drift->has_baseline) NBC_TRY(set_baseline(stepper, &count));
    compare(drift, &drift->whole, count.sums.all.energy, count.sums.impulse, -1);
    *sums = count.sums.all;
    drift->untested = 0;
    return find_peak(stepper, &drift->peak);
}

/* The caller sees the facts and the progress of the steps, and not of this evaluation. */
static nbc_status measure(nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const nbc_stepping stepping = solver->stepping;
    const nbc_plan plan = solver->plan;
    nbc_facts facts = solver->facts;
    nbc_view potential;
    nbc_vortex_sums sums;
    solver->stepping.is_checked = false;
    solver->stepping.share = 0;
    NBC_TRY(nbc_evaluate_state(stepper, NBC_OK, NBC_POTENTIAL, &potential, NULL));
    NBC_TRY(nbc_measure_drift(stepper, potential, absent, &sums));
    facts.setup = solver->facts.setup;
    solver->stepping = stepping;
    solver->plan = plan;
    solver->facts = facts;
    return NBC_OK;
}

/* ---- Testing ---- */

/* Collective. */
static nbc_status report(nbc_stepper *stepper, double size) {
    nbc_solver *solver = stepper->solver;
    const nbc_drift *drift = &stepper->drift;
    double rate = drift->rate;
    NBC_TRY(find_largest(solver, &rate));

    /* Ranks may differ in the system that is worst, so the first with the largest drift tells. */
    int64_t system = drift->worst.system;
    for (int rank = 0; rank < solver->comm.rank && system >= 0; rank++) {
        system += nbc_census_of(solver, rank)->systems;
    }
    NBC_TRY(nbc_agree_and_tell(solver, NBC_OK, drift->worst.size == size));
    int teller = 0;
    while (!nbc_vote_of(solver, teller)) {
        teller++;
    }

    char owner[40] = "";
    char cause[300];
    if (system >= 0) (void)snprintf(owner, sizeof owner, " of system %lld", (long long)system);
    if (nbc_is_too_long(drift->dt, rate)) {
        (void)snprintf(cause, sizeof cause,
                       "The step is too long for velocity gradients of %.3g: try a smaller dt",
                       rate);
    } else {
        (void)snprintf(cause, sizeof cause,
                       "The particles' field is distorted, which a shorter step will not cure: end "
                       "the run sooner, or use more particles, whose cores overlap and whose "
                       "strengths follow the vorticity");
    }
    nbc_explain(&solver->error,
                "step %.0f: the %s%s has %s by %.3g%%, and max_drift allows %.3g%%. %s",
                stepper->options.step, drift->worst.is_energy ? "energy" : "impulse", owner,
                drift->worst.is_energy ? "grown" : "drifted", 100 * size,
                100 * stepper->options.max_drift, cause);
    if (solver->comm.size > 1)
        NBC_TRY(
            solver->comm.broadcast(&solver->comm, &solver->error, sizeof solver->error, teller));
    return NBC_ERROR_TOLERANCE;
}

/* Collective: by the last measurement. */
static nbc_status judge(nbc_stepper *stepper) {
    double size = stepper->drift.worst.size;
    NBC_TRY(find_largest(stepper->solver, &size));
    return size > stepper->options.max_drift ? report(stepper, size) : NBC_OK;
}

nbc_status nbc_test_drift(nbc_stepper *stepper) {
    if (stepper->options.max_drift == 0 || !stepper->drift.has_baseline) return NBC_OK;
    if (stepper->drift.untested > 0) NBC_TRY(measure(stepper));
    return judge(stepper);
}

nbc_status nbc_need_baseline(nbc_stepper *stepper) {
    if (stepper->options.max_drift == 0) return NBC_OK;
    if (!stepper->drift.has_baseline) NBC_TRY(measure(stepper));
    return judge(stepper);
}

/* A flow that blows up does so in its strengths, whose peak is known for nothing. */
nbc_status nbc_watch_drift(nbc_stepper *stepper, double dt) {
    nbc_drift *drift = &stepper->drift;
    double peak = 0;
    drift->dt = dt;
    drift->untested++;
    if (stepper->options.max_drift == 0) return NBC_OK;
    NBC_TRY(find_peak(stepper, &peak));
    const bool is_due = drift->untested >= NBC_STEPS_BETWEEN_TESTS || peak > surge * drift->peak;
    return is_due ? nbc_test_drift(stepper) : NBC_OK;
}
