#include "step/drift.h"

#include "runtime/collective.h"
#include "step/records.h"
#include "step/remesh.h"
#include "step/scheme.h"

#include <math.h>

/* A sum this far below the size of its terms is taken for rounding. */
static const double noise = 1e-6;

/* Vortex lines count as closed if the strengths cancel to this part of their sizes. */
static const double closed = 1e-3;

/* Growth of the largest strength by this factor brings the next test forward. */
static const double surge = 1.25;

static bool is_driven(const nbc_simulation *sim) {
    return !isnan(sim->history.excess_energy);
}

static double length(const double *v) {
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

/* Collective. */
static nbc_status find_peak(nbc_simulation *sim, double *peak) {
    const nbc_set_summary *state = &nbc_state(sim)->summary;
    *peak = state->count > 0 ? nbc_survey_peak(&state->column[NBC_STRENGTHS].survey) : 0;
    return nbc_allreduce(sim->context, NBC_OK, NBC_MAX, peak);
}

/* ---- When a baseline holds ---- */

static uint64_t version_of(const nbc_simulation *sim) {
    return nbc_set_version(&sim->vortices.summary) + sim->systems->version;
}

static bool flow_has_changed(const nbc_simulation *sim) {
    const nbc_drift *drift = &sim->drift;
    const nbc_physics *physics = sim->physics;
    return drift->version != version_of(sim) || drift->physics.kernel != physics->kernel ||
           drift->physics.scale != physics->scale || drift->physics.magnetic != physics->magnetic ||
           !nbc_same_bytes(&drift->physics.wall, &physics->wall, sizeof physics->wall) ||
           !nbc_same_bytes(drift->physics.period, physics->period, sizeof physics->period) ||
           drift->is_reformulated != sim->options.is_reformulated;
}

static const nbc_baseline no_baseline = {NAN, {NAN, NAN, NAN}, NAN};

nbc_baseline nbc_current_baseline(const nbc_simulation *sim) {
    if (!isnan(sim->options.baseline.energy)) return sim->options.baseline;
    return sim->drift.has_baseline && !flow_has_changed(sim) ? sim->drift.whole : no_baseline;
}

nbc_status nbc_enter_drift(nbc_simulation *sim) {
    nbc_drift *drift = &sim->drift;
    const bool is_given = !isnan(sim->options.baseline.energy);
    bool holds = !is_given && !flow_has_changed(sim);
    NBC_TRY(nbc_on_all_ranks(sim->context, NBC_OK, &holds));
    if (!holds) *drift = (nbc_drift){.systems = drift->systems};
    return NBC_OK;
}

void nbc_leave_drift(nbc_simulation *sim) {
    sim->drift.version = version_of(sim);
    sim->drift.physics = *sim->physics;
    sim->drift.is_reformulated = sim->options.is_reformulated;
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
    nbc_simulation *sim;
    int64_t system, end; /* the one that the rows have reached, and where it ends */
    nbc_vortex_sums own; /* of that system so far */
    struct {
        nbc_vortex_sums all;
        double impulse[3]; /* of the systems that conserve it */
    } sums;
    double scales[2], own_scales[2]; /* sum |x cross W|/2 and sum |x| |W|/2: of all, and of that */
} tally;

static system_record *record_of(const nbc_simulation *sim, int64_t system) {
    return (system_record *)sim->drift.systems.handle + system;
}

static void note(nbc_drift *drift, double size, bool is_energy, int64_t system) {
    if (isnan(size)) size = INFINITY;
    if (size <= drift->worst.size) return;
    drift->worst.size = size;
    drift->worst.is_energy = is_energy;
    drift->worst.system = system;
}

/* With one or two periods an energy may be negative, and then still grows upwards. */
static void compare(nbc_simulation *sim, const nbc_baseline *from, double energy,
                    const double *impulse, int64_t system) {
    const double moved[3] = {impulse[0] - from->impulse[0], impulse[1] - from->impulse[1],
                             impulse[2] - from->impulse[2]};
    nbc_drift *drift = &sim->drift;
    if (from->energy != 0)
        note(drift, (energy - from->energy) / copysign(from->energy, sim->plan.scale), true,
             system);
    if (from->impulse_scale > 0) note(drift, length(moved) / from->impulse_scale, false, system);
}

/* The energy, or 0 if the particles cancel each other. A net strength with one or two periods adds
 * a constant that is only a convention, and may also cancel it. */
static double energy_to_test(const nbc_simulation *sim, const nbc_vortex_sums *sums) {
    const double core = sim->plan.global.sets[NBC_PARTICLES].column[NBC_CORES].survey.highest[0];
    const double own_energies = fabs(sim->plan.scale) * sums->squares / (8 * M_PI * core);
    const double net = nbc_count_periods(sim->physics) % 3 ? length(sums->strength) : 0;
    const double constant =
        fabs(sim->plan.scale) * net * net / (8 * M_PI * nbc_shortest_period(sim->physics));
    return isfinite(sums->energy) && fabs(sums->energy) > noise * own_energies + constant / 100
               ? sums->energy
               : 0;
}

/* Its scale is left for add_scales. */
static system_record begin_record(const nbc_simulation *sim, const nbc_vortex_sums *sums) {
    system_record record = {.baseline.energy = energy_to_test(sim, sums)};
    find_impulse(sums, record.centroid, record.baseline.impulse);
    record.keeps_impulse = !sim->options.is_reformulated && !sim->physics->wall.exists &&
                           !nbc_is_periodic(&sim->plan) && isfinite(sums->weight) &&
                           length(sums->strength) <= closed * sums->weight;
    return record;
}

/* Returns whether `row` is the last of its system. */
static bool reach(tally *count, int64_t row) {
    while (row >= count->end) {
        count->end += nbc_rows_of(count->sim, ++count->system).count;
    }
    return row == count->end - 1 && count->sim->systems->count > 0;
}

static void add_particle(void *context, int64_t row, const nbc_particle *particle) {
    tally *count = context;
    nbc_simulation *sim = count->sim;
    nbc_add_vortex(&count->sums.all, particle);
    if (sim->systems->count == 0) return;
    nbc_add_vortex(&count->own, particle);
    if (!reach(count, row)) return;

    system_record *record = record_of(sim, count->system);
    const system_record now = begin_record(sim, &count->own);
    if (!sim->drift.has_baseline) *record = now;
    compare(sim, &record->baseline, count->own.energy, now.baseline.impulse, count->system);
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
    system_record *record = record_of(count->sim, count->system);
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
static nbc_status set_baseline(nbc_simulation *sim, const tally *sums) {
    nbc_drift *drift = &sim->drift;
    tally count = {.sim = sim, .system = -1};
    if (!sim->plan.has_systems) *record_of(sim, 0) = begin_record(sim, &sums->sums.all);
    NBC_TRY(
        nbc_sum_particles(sim, &(nbc_summation){NULL, add_scales, &count, count.scales, 2, true}));
    drift->whole.energy = energy_to_test(sim, &sums->sums.all);
    drift->whole.impulse_scale = scale_to_test(count.scales);
    for (int c = 0; c < 3; c++) {
        drift->whole.impulse[c] = drift->whole.impulse_scale > 0 ? sums->sums.impulse[c] : 0;
    }
    if (!isnan(sim->options.baseline.energy)) drift->whole = sim->options.baseline;
    sim->options.baseline = (nbc_baseline){.energy = NAN};
    drift->has_baseline = true;
    return NBC_OK;
}

static void add_to_sums(void *sums, int64_t row, const nbc_particle *particle) {
    (void)row;
    nbc_add_vortex(sums, particle);
}

nbc_status nbc_measure_drift(nbc_simulation *sim, const nbc_view fields[NBC_OUTPUTS],
                             nbc_vortex_sums *sums) {
    nbc_context *context = sim->context;
    nbc_drift *drift = &sim->drift;
    const size_t bytes = (size_t)nbc_systems_of(sim) * sizeof(system_record);
    NBC_TRY(nbc_agree(context, nbc_reserve(&drift->systems, context->host, bytes)));

    /* The diagnostics, which bring a gradient, promise the same bits on any number of ranks. */
    const bool is_in_order = fields[NBC_GRADIENT_OUTPUT].device || sim->physics->reproducible;
    *sums = (nbc_vortex_sums){0};
    if (is_driven(sim))
        return nbc_sum_particles(sim, &(nbc_summation){fields, add_to_sums, sums, (double *)sums,
                                                       sizeof *sums / sizeof(double), is_in_order});
    tally count = {.sim = sim, .system = -1};
    drift->worst.size = 0;
    NBC_TRY(
        nbc_sum_particles(sim, &(nbc_summation){fields, add_particle, &count, (double *)&count.sums,
                                                sizeof count.sums / sizeof(double), is_in_order}));
    double centroid[3];
    if (!sim->plan.has_systems) find_impulse(&count.sums.all, centroid, count.sums.impulse);
    if (!drift->has_baseline) NBC_TRY(set_baseline(sim, &count));
    compare(sim, &drift->whole, count.sums.all.energy, count.sums.impulse, -1);
    *sums = count.sums.all;
    drift->untested = 0;
    return find_peak(sim, &drift->peak);
}

static nbc_status measure_state(nbc_simulation *sim, nbc_vortex_sums *sums) {
    const nbc_state_request request = {
        .outputs = NBC_POTENTIAL, .leaves_out_filaments = true, .allows_overflow = true};
    nbc_view fields[NBC_OUTPUTS];
    NBC_TRY(nbc_evaluate_state(sim, NBC_OK, request, fields, &(nbc_outcome){0}));
    return nbc_measure_drift(sim, fields, sums);
}

typedef struct {
    double dt, rate;
    double weights[2]; /* the sum of |W|: of all, and of those that the step is too long for */
} stiffness;

static void add_stiffness(void *context, int64_t row, const nbc_particle *particle) {
    stiffness *s = context;
    const double rate = nbc_rate_of(particle->gradient);
    const double weight = length(particle->vector);
    (void)row;
    s->weights[0] += weight;
    if (weight == 0 || !nbc_is_too_long(s->dt, rate)) return;
    s->weights[1] += weight;
    s->rate = fmax(s->rate, rate);
}

/* Collective, and it mutes the static particles. The trial step leaves out what drives the flow, so
 * the step must be short enough for that. A few particles may pass closer to a bound vortex. */
static nbc_status check_driving(nbc_simulation *sim, nbc_set *bound) {
    nbc_context *context = sim->context;
    const nbc_state_request request = {.outputs = NBC_GRADIENT,
                                       .particles = bound,
                                       .points = &sim->vortices,
                                       .allows_overflow = true};
    stiffness s = {.dt = sim->drift.dt};
    nbc_view fields[NBC_OUTPUTS];
    nbc_status status = NBC_OK;
    if (sim->has_bound) {
        status = nbc_mirror_set(bound, &sim->vortices, nbc_state_device(sim), &context->staging);
        if (status == NBC_OK) status = nbc_mute_particles(sim, bound, false);
        if (status == NBC_OK) status = nbc_mute_particles(sim, &sim->vortices, true);
        NBC_TRY(nbc_evaluate_state(sim, status, request, fields, &(nbc_outcome){0}));
        NBC_TRY(nbc_sum_particles(
            sim, &(nbc_summation){fields, add_stiffness, &s, s.weights, 2, false}));
    }
    double rate = fmax(sim->drift.outside_rate,
                       s.weights[1] > sim->options.max_drift * s.weights[0] ? s.rate : 0);
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_MAX, &rate));
    if (!nbc_is_too_long(s.dt, rate)) return NBC_OK;
    nbc_explain(&context->error,
                "step %.0f: the step is too long for the velocity gradients of %.3g that drive the "
                "flow: try a smaller dt",
                sim->options.step, rate);
    return NBC_ERROR_TOLERANCE;
}

/* Leaves the state changed. The step stands for all that were taken since the last test. */
static nbc_status try_step(nbc_simulation *sim) {
    nbc_drift *drift = &sim->drift;
    double *excess = &sim->history.excess_energy;
    double strain = 0;
    nbc_step step = {.dt = drift->dt, .is_free = true};
    nbc_vortex_sums before;
    nbc_vortex_sums after;
    nbc_set bound = {0};
    const nbc_status status = check_driving(sim, &bound);
    nbc_release_set(&bound);
    NBC_TRY(status);
    NBC_TRY(measure_state(sim, &before));
    const double energy = energy_to_test(sim, &before);
    const double steps = (double)drift->untested;
    drift->untested = 0;
    if (energy == 0) return NBC_OK;
    NBC_TRY(nbc_number_particles(sim, &step.first_particle));
    NBC_TRY(nbc_take_step(sim, step, &strain));
    NBC_TRY(measure_state(sim, &after));
    const double gain = isfinite(after.energy)
                            ? (after.energy - energy) * copysign(steps, sim->plan.scale)
                            : fabs(energy);
    *excess = fmax(*excess + gain / fabs(energy), 0);
    drift->worst.size = 0;
    note(drift, *excess, true, -1);
    return NBC_OK;
}

static nbc_status measure_by_trial(nbc_simulation *sim) {
    const nbc_outcome outcome = sim->outcome;
    nbc_records kept = {sim->buffers.records, 0};
    nbc_status status = nbc_agree(sim->context, nbc_pack_state(sim, &kept));
    sim->buffers.records = kept.buffer;
    NBC_TRY(status);
    status = try_step(sim);
    const nbc_error cause = sim->context->error;
    sim->outcome = outcome;
    NBC_TRY(nbc_unpack_state(sim, NBC_OK, &kept));
    sim->context->error = cause;
    return status == NBC_OK ? find_peak(sim, &sim->drift.peak) : status;
}

/* The caller sees the outcome and the progress of the steps, and not of these evaluations. */
static nbc_status measure(nbc_simulation *sim) {
    const nbc_span span = sim->context->progress.span;
    sim->context->progress.span.share = 0;
    NBC_TRY(is_driven(sim) ? measure_by_trial(sim) : measure_state(sim, &(nbc_vortex_sums){0}));
    sim->context->progress.span = span;
    return NBC_OK;
}

/* ---- Testing ---- */

/* Collective. */
static nbc_status report(nbc_simulation *sim, double size) {
    nbc_context *context = sim->context;
    const nbc_drift *drift = &sim->drift;
    double rate = drift->rate;
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_MAX, &rate));

    /* Each rank has its own worst system. The first rank with the largest drift writes the message.
     */
    const int64_t system =
        drift->worst.system < 0 ? -1 : sim->plan.first_system + drift->worst.system;
    double message_owner = drift->worst.size == size ? context->comm.rank : context->comm.size;
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_MIN, &message_owner));

    char owner[40] = "";
    char cause[300];
    if (system >= 0) (void)snprintf(owner, sizeof owner, " of system %lld", (long long)system);
    if (nbc_is_too_long(drift->dt, rate)) {
        (void)snprintf(cause, sizeof cause,
                       "The step is too long for velocity gradients of %.3g: try a smaller dt",
                       rate);
    } else {
        (void)snprintf(
            cause, sizeof cause,
            "The particles' field is distorted, which a shorter step will not cure: %s",
            nbc_is_on_mesh(sim)
                ? "use more particles, whose strengths follow the vorticity, or remesh more often"
                : "set remesh (--remesh) to the particles' spacing, or use more particles, whose "
                  "cores overlap "
                  "and whose strengths follow the vorticity");
    }
    nbc_explain(&context->error,
                "step %.0f: the %s%s has %s by %.3g%%, and max_drift allows %.3g%%. %s",
                sim->options.step, drift->worst.is_energy ? "energy" : "impulse", owner,
                drift->worst.is_energy ? "grown" : "drifted", 100 * size,
                100 * sim->options.max_drift, cause);
    NBC_TRY(nbc_broadcast(context, &context->error, sizeof context->error, (int)message_owner));
    return NBC_ERROR_TOLERANCE;
}

/* Collective: by the last measurement. */
static nbc_status judge(nbc_simulation *sim) {
    double size = sim->drift.worst.size;
    NBC_TRY(nbc_allreduce(sim->context, NBC_OK, NBC_MAX, &size));
    return size > sim->options.max_drift ? report(sim, size) : NBC_OK;
}

nbc_status nbc_test_drift(nbc_simulation *sim) {
    if (sim->options.max_drift == 0 || !(sim->drift.has_baseline || is_driven(sim))) return NBC_OK;
    if (sim->drift.untested > 0) NBC_TRY(measure(sim));
    return judge(sim);
}

nbc_status nbc_need_baseline(nbc_simulation *sim) {
    if (sim->options.max_drift == 0) return NBC_OK;
    if (!sim->drift.has_baseline && !is_driven(sim)) NBC_TRY(measure(sim));
    return judge(sim);
}

/* A flow that blows up does so in its strengths, whose peak costs nothing to know. */
nbc_status nbc_watch_drift(nbc_simulation *sim, double dt) {
    nbc_drift *drift = &sim->drift;
    double peak = 0;
    drift->dt = dt;
    drift->untested++;
    if (sim->options.max_drift == 0) return NBC_OK;
    NBC_TRY(find_peak(sim, &peak));
    const bool is_due = drift->untested >= NBC_STEPS_BETWEEN_TESTS || peak > surge * drift->peak;
    return is_due ? nbc_test_drift(sim) : NBC_OK;
}
