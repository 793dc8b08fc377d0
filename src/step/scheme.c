#include "step/scheme.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "runtime/launch.h"
#include "step/remesh.h"

enum { STAGES = 3 };
static const double keep[STAGES] = {0, -5.0 / 9, -153.0 / 128};
static const double weight[STAGES] = {1.0 / 3, 15.0 / 16, 8.0 / 15};
static const double lead[STAGES] = {0, 1.0 / 3, 3.0 / 4}; /* a stage's time, in steps */

int nbc_vortex_stages(const nbc_step_options *options) {
    return STAGES + (options->relaxation > 0);
}

/* Has the caller's function fill `buffers.outside` with the velocities at the points of a set, and
 * then with their gradients if it is the particles'. */
static nbc_status ask_outside(nbc_simulation *sim, const nbc_set *set, double time) {
    nbc_context *context = sim->context;
    const int64_t count = set->summary.count;
    const int64_t width = set->kind == NBC_PARTICLES ? 12 : 3;
    const size_t bytes = (size_t)(count * (3 + width)) * sizeof(double);
    nbc_buffer *host = &sim->buffers.fetched;
    NBC_TRY(nbc_reserve_ample(host, context->host, bytes));
    NBC_TRY(nbc_zero(host, bytes));
    NBC_TRY(nbc_copy(nbc_view_of(host, true, 3), nbc_column(set, NBC_POSITIONS), count, NULL));
    double *velocities = (double *)host->handle + 3 * count;
    if (sim->outside.function(sim->outside.argument, time, count, host->handle, velocities,
                              width > 3 ? velocities + 3 * count : NULL) != 0) {
        nbc_explain(&context->error, "the function of the outside velocity stopped the step");
        return NBC_CANCELLED;
    }
    for (int64_t i = 0; i < count * width; i++) {
        if (!isfinite(velocities[i]))
            return NBC_REFUSE(&context->error, "the outside %s is not finite at time %g",
                              i < 3 * count ? "velocity" : "gradient", time);
    }
    for (int64_t i = 0; i < count && width > 3; i++) {
        sim->drift.outside_rate =
            fmax(sim->drift.outside_rate, nbc_rate_of(velocities + 3 * count + 9 * i));
    }
    return nbc_upload(&sim->buffers.outside, nbc_state_device(sim), velocities,
                      (size_t)(count * width) * sizeof(double));
}

static nbc_status begin_stage(nbc_simulation *sim, const nbc_step *step, int stage,
                              const nbc_set *set, nbc_stage_job *job) {
    const double *freestream = sim->options.freestream;
    *job = (nbc_stage_job){.dt = step->dt,
                           .keep = keep[stage],
                           .weight = weight[stage],
                           .freestream = {freestream[0], freestream[1], freestream[2]},
                           .is_first = stage == 0,
                           .is_reformulated = sim->options.is_reformulated,
                           .wall_axis = sim->physics->wall.axis,
                           .side = stage == STAGES - 1 ? sim->side : 0,
                           .wall_at = sim->physics->wall.at,
                           .count = set->summary.count,
                           .has_outside = sim->outside.function && !step->is_free,
                           .measures_strain = step->measures_strain && stage == 0};
    if (!job->has_outside || job->count == 0) return NBC_OK;
    return ask_outside(sim, set, sim->options.time + lead[stage] * step->dt);
}

static nbc_status move_particles(nbc_simulation *sim, const nbc_step *step, int stage,
                                 const nbc_view fields[NBC_OUTPUTS]) {
    const nbc_buffer *columns = sim->vortices.column;
    nbc_device *device = nbc_state_device(sim);
    nbc_stage_job job;
    NBC_TRY(begin_stage(sim, step, stage, &sim->vortices, &job));
    NBC_TRY(nbc_reserve_ample(&sim->buffers.increments, device,
                              (size_t)job.count * (7 + step->measures_strain) * sizeof(double)));
    NBC_TRY(NBC_LAUNCH(
        device, false, vortex_stage, job.count, &job, .positions = columns[NBC_POSITIONS].handle,
        .strengths = columns[NBC_STRENGTHS].handle, .cores = columns[NBC_CORES].handle,
        .marks = sim->marks.column[0].handle, .gradients = fields[NBC_GRADIENT_OUTPUT].handle,
        .curls = fields[NBC_CURL_OUTPUT].handle, .outside = sim->buffers.outside.handle,
        .increments = sim->buffers.increments.handle));
    return nbc_review_state(sim, step->first_particle, step->dt);
}

/* The first stage has left the rates after the increments. */
static nbc_status find_strain(nbc_simulation *sim, double dt, double *strain) {
    const int64_t count = nbc_particle_count(sim);
    nbc_survey survey;
    NBC_TRY(nbc_survey_view(
        sim->context, nbc_view_from(nbc_view_of(&sim->buffers.increments, true, 1), 7 * count),
        count, NBC_STRENGTH, &survey));
    *strain = fabs(dt) * nbc_survey_peak(&survey);
    return NBC_OK;
}

static nbc_status push_tracers(nbc_simulation *sim, const nbc_step *step, int stage,
                               nbc_view curls) {
    nbc_set *tracers = &sim->tracers;
    nbc_buffer *increments = &sim->buffers.tracer_increments;
    nbc_stage_job job;
    NBC_TRY(begin_stage(sim, step, stage, tracers, &job));
    if (job.count == 0) return NBC_OK;
    NBC_TRY(nbc_reserve(increments, nbc_state_device(sim), (size_t)job.count * sizeof(double[3])));
    NBC_TRY(NBC_LAUNCH(nbc_state_device(sim), false, tracer_stage, job.count, &job,
                       .positions = tracers->column[NBC_POSITIONS].handle, .curls = curls.handle,
                       .outside = sim->buffers.outside.handle, .increments = increments->handle));
    NBC_TRY(nbc_review_column(sim->context, tracers, NBC_POSITIONS));
    if (tracers->summary.column[NBC_POSITIONS].survey.first_unsound < 0) return NBC_OK;
    return NBC_FAIL(&sim->context->error, "step %.0f: the position of a tracer is not finite",
                    sim->options.step + 1);
}

/* Collective, and given this rank's status so far. It goes before the particles' stage, which
 * changes their field. */
static nbc_status move_tracers(nbc_simulation *sim, nbc_status status, const nbc_step *step,
                               int stage, nbc_outcome *first) {
    const nbc_state_request request = {.outputs = NBC_CURL,
                                       .points = &sim->tracers,
                                       .allows_overflow = true,
                                       .like = stage > 0 ? first : NULL};
    nbc_view fields[NBC_OUTPUTS];
    nbc_outcome outcome;
    const nbc_span span = sim->context->progress.span;
    sim->context->progress.span.share = 0;
    NBC_TRY(nbc_evaluate_state(sim, status, request, fields, stage > 0 ? &outcome : first));
    sim->context->progress.span = span;
    return nbc_agree(sim->context, push_tracers(sim, step, stage, fields[NBC_CURL_OUTPUT]));
}

static nbc_status settle(nbc_simulation *sim, const nbc_set *particles, nbc_settle_job job,
                         nbc_view gradient) {
    return NBC_LAUNCH(nbc_state_device(sim), false, vortex_settle, particles->summary.count, &job,
                      .strengths = particles->column[NBC_STRENGTHS].handle,
                      .cores = particles->column[NBC_CORES].handle,
                      .marks = sim->marks.column[0].handle, .gradients = gradient.handle);
}

nbc_status nbc_widen_cores(nbc_simulation *sim, nbc_set *particles, double length) {
    if (particles->summary.count == 0) return NBC_OK;
    NBC_TRY(settle(sim, particles, (nbc_settle_job){.spread = length, .spreads_static = true},
                   (nbc_view){0}));
    return nbc_review_column(sim->context, particles, NBC_CORES);
}

nbc_status nbc_mute_particles(nbc_simulation *sim, nbc_set *particles, bool those_static) {
    const nbc_settle_job job = {.mutes_static = those_static, .mutes_free = !those_static};
    if (particles->summary.count == 0) return NBC_OK;
    NBC_TRY(settle(sim, particles, job, (nbc_view){0}));
    return nbc_review_column(sim->context, particles, NBC_STRENGTHS);
}

/* What a step adds to the squared cores before its stages, and after them. On a mesh each is half,
 * which is of second order in dt, less what remeshing has already diffused. */
static double widening_of(const nbc_simulation *sim, const nbc_step *step, bool is_before) {
    const double whole = 2 * sim->options.viscosity * fabs(step->dt);
    if (!nbc_is_on_mesh(sim)) return is_before ? 0 : whole;
    const double done = fmax(-sim->history.widening, 0);
    const double before = fmax(whole / 2 - done, 0);
    return is_before ? before : fmax(whole - done, 0) - before;
}

static nbc_status begin_step(nbc_simulation *sim, const nbc_step *step) {
    const nbc_settle_job job = {.spread = sqrt(widening_of(sim, step, true))};
    NBC_TRY(nbc_save_state(sim));
    if (job.spread == 0 || nbc_particle_count(sim) == 0) return NBC_OK;
    NBC_TRY(settle(sim, &sim->vortices, job, (nbc_view){0}));
    return nbc_review_column(sim->context, &sim->vortices, NBC_CORES);
}

/* Relaxation and core spreading. */
static nbc_status end_step(nbc_simulation *sim, const nbc_step *step, nbc_view gradient) {
    const nbc_settle_job job = {.relaxation = sim->options.relaxation,
                                .spread = sqrt(widening_of(sim, step, false))};
    if (job.relaxation > 0 || job.spread > 0) {
        NBC_TRY(settle(sim, &sim->vortices, job, gradient));
        NBC_TRY(nbc_review_state(sim, step->first_particle, step->dt));
    }
    return nbc_copy_back(sim, (nbc_range){0, nbc_particle_count(sim)});
}

/* A failure's advice goes by the largest velocity gradient while the run was still sound. Once a
 * flow diverges its gradients are large whatever the cause. */
static nbc_status note_rate(nbc_simulation *sim, nbc_view gradient) {
    const double limit =
        sim->options.max_drift > 0 ? sim->options.max_drift : NBC_DEFAULT_MAX_DRIFT;
    nbc_survey survey;
    if (sim->drift.untested > 0 || sim->drift.worst.size > limit) return NBC_OK;
    gradient.columns = gradient.layout.row_stride = 3;
    NBC_TRY(nbc_survey_view(sim->context, gradient, 3 * nbc_particle_count(sim), NBC_STRENGTH,
                            &survey));
    sim->drift.rate = survey.first_unsound < 0 ? nbc_survey_peak(&survey) : 0;
    return NBC_OK;
}

/* A rank's own failure is carried into the next evaluation, which tells the others. Only the first
 * evaluation checks a tolerance; the later ones take what it found to be enough. */
static nbc_status run_stages(nbc_simulation *sim, const nbc_step *step, double *strain) {
    nbc_span *span = &sim->context->progress.span;
    nbc_state_request request = {.outputs = NBC_CURL | NBC_GRADIENT,
                                 .leaves_out_filaments = step->is_free,
                                 .allows_overflow = true};
    nbc_view fields[NBC_OUTPUTS] = {{0}};
    nbc_outcome first;
    nbc_outcome first_at_tracers;
    nbc_status status = begin_step(sim, step);
    for (int stage = 0; stage < nbc_vortex_stages(&sim->options); stage++) {
        if (sim->has_tracers && !step->is_free && stage < STAGES)
            NBC_TRY(move_tracers(sim, status, step, stage, &first_at_tracers));
        NBC_TRY(nbc_evaluate_state(sim, status, request, fields, &sim->outcome));
        span->start += span->share;
        if (stage == 0) {
            first = sim->outcome;
            request.like = &first;
            status = note_rate(sim, fields[NBC_GRADIENT_OUTPUT]);
        }
        if (status == NBC_OK && stage < STAGES) status = move_particles(sim, step, stage, fields);
        if (status == NBC_OK && stage == 0 && step->measures_strain)
            status = find_strain(sim, step->dt, strain);
    }
    if (status == NBC_OK) status = end_step(sim, step, fields[NBC_GRADIENT_OUTPUT]);
    return nbc_allreduce(sim->context, status, NBC_MAX, strain);
}

nbc_status nbc_take_step(nbc_simulation *sim, nbc_step step, double *strain) {
    *strain = 0;
    if (!step.is_free) sim->drift.outside_rate = 0;
    const nbc_status status = run_stages(sim, &step, strain);
    return status == NBC_OK ? NBC_OK : nbc_restore_state(sim, status);
}
