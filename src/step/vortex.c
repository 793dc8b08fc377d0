/* The vortex particle method: Williamson's low-storage third-order Runge-Kutta scheme. */
#include "runtime/launch.h"
#include "step/stepper.h"

#include <math.h>

enum { STAGES = 3 };
static const double keep[STAGES] = {0, -5.0 / 9, -153.0 / 128};
static const double weight[STAGES] = {1.0 / 3, 15.0 / 16, 8.0 / 15};

static nbc_status reserve_view(nbc_stepper *stepper, int buffer, int64_t columns, nbc_view *view) {
    nbc_solver *solver = stepper->solver;
    const size_t bytes = (size_t)(nbc_state(stepper)->summary.count * columns) * sizeof(double);
    NBC_TRY(nbc_reserve(&solver->on_device.buffer[buffer], nbc_state_device(stepper), bytes));
    *view = nbc_view_of(&solver->on_device.buffer[buffer], true, columns);
    return NBC_OK;
}

nbc_status nbc_evaluate_state(nbc_stepper *stepper, nbc_status status, int outputs,
                              nbc_view *vectors, nbc_view *gradient) {
    nbc_view views[NBC_OUTPUTS] = {{0}};
    if (status == NBC_OK) status = reserve_view(stepper, NBC_VECTORS_BUFFER, 3, vectors);
    if (status == NBC_OK && gradient)
        status = reserve_view(stepper, NBC_GRADIENT_BUFFER, 9, gradient);
    if (status == NBC_OK) {
        views[outputs & NBC_POTENTIAL ? 1 : 0] = *vectors;
        if (gradient) views[2] = *gradient;
    }
    return nbc_evaluate_views(stepper->solver, status, views);
}

/* The same on every rank. */
static nbc_status check_physics(const nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const nbc_set_summary *particles = &solver->whole.sets[NBC_PARTICLES];
    const int law = solver->plan.variant.law;
    const double thinnest = particles->column[NBC_CORES].is_given
                                ? particles->column[NBC_CORES].survey.lowest[0]
                                : solver->plan.core_size;
    if (nbc_has_filaments(&solver->whole))
        return NBC_REFUSE(&solver->error, "the vortex model moves particles alone, not filaments");
    if (law <= NBC_SINGULAR) {
        return NBC_REFUSE(&solver->error,
                          "the vortex model needs a smooth kernel (rosenhead, winckelmans or "
                          "gaussian-erf), not %s",
                          nbc_kernel_words[law]);
    }
    if (thinnest <= 0 && particles->count > 0)
        return NBC_REFUSE(&solver->error,
                          "the vortex model needs a positive core size for every particle");
    if (stepper->options.viscosity > 0 && law != NBC_GAUSSIAN_ERF) {
        return NBC_REFUSE(
            &solver->error,
            "viscosity by core spreading holds only for the gaussian-erf kernel, not %s",
            nbc_kernel_words[law]);
    }
    return NBC_OK;
}

static nbc_status set_up(nbc_stepper *stepper, int64_t *first_particle) {
    nbc_solver *solver = stepper->solver;
    NBC_TRY(nbc_enter_drift(stepper));
    if (stepper->options.began_single)
        nbc_state(stepper)->summary.column[NBC_POSITIONS].came_double = false;
    stepper->options.began_single = false;
    NBC_TRY(nbc_make_plan(solver, NBC_CURL | NBC_GRADIENT));
    stepper->began_single = !nbc_has_double_positions(&solver->whole);
    nbc_status status = check_physics(stepper);
    if (status == NBC_OK && solver->has_field)
        status = NBC_REFUSE(
            &solver->error,
            "the vortex model needs the field at the sources: call nbc_set_field_at_sources");
    NBC_TRY(nbc_adopt_state(stepper, status));
    return nbc_number_particles(stepper, NBC_OK, first_particle);
}

static nbc_status move(nbc_stepper *stepper, nbc_item_kernel kernel, const void *job,
                       int64_t first_particle, double dt) {
    const nbc_set *state = nbc_state(stepper);
    const nbc_buffer *buffers = stepper->solver->on_device.buffer;
    nbc_view increments;
    NBC_TRY(reserve_view(stepper, NBC_INCREMENTS_BUFFER, 7, &increments));
    if (kernel == NBC_RUN_vortex_stage) {
        NBC_TRY(NBC_LAUNCH(
            nbc_state_device(stepper), false, vortex_stage, state->summary.count,
            (const nbc_stage_job *)job, .positions = state->column[NBC_POSITIONS].handle,
            .strengths = state->column[NBC_STRENGTHS].handle,
            .cores = state->column[NBC_CORES].handle,
            .gradients = buffers[NBC_GRADIENT_BUFFER].handle,
            .curls = buffers[NBC_VECTORS_BUFFER].handle, .increments = increments.handle));
    } else {
        NBC_TRY(NBC_LAUNCH(nbc_state_device(stepper), false, vortex_settle, state->summary.count,
                           (const nbc_settle_job *)job,
                           .strengths = state->column[NBC_STRENGTHS].handle,
                           .cores = state->column[NBC_CORES].handle,
                           .gradients = buffers[NBC_GRADIENT_BUFFER].handle));
    }
    return nbc_review_state(stepper, first_particle, dt);
}

/* For the advice that a failure gives. Later, a flow that diverges is fast whatever the cause. */
static nbc_status note_rate(nbc_stepper *stepper, nbc_view gradient) {
    nbc_survey survey;
    gradient.columns = gradient.layout.row_stride = 3;
    NBC_TRY(nbc_survey_view(stepper->solver, gradient, 3 * nbc_state(stepper)->summary.count,
                            NBC_STRENGTH, &survey));
    stepper->drift.rate = survey.first_unsound < 0 ? nbc_survey_peak(&survey) : 0;
    return NBC_OK;
}

/* A rank's own failure is carried into the next evaluation, which tells the others. */
static nbc_status take_step(nbc_stepper *stepper, double dt, int64_t first_particle) {
    const nbc_step_options *options = &stepper->options;
    nbc_stepping *stepping = &stepper->solver->stepping;
    const bool is_sound = stepper->drift.untested == 0 &&
                          stepper->drift.worst.size <=
                              (options->max_drift > 0 ? options->max_drift : NBC_DEFAULT_MAX_DRIFT);
    nbc_view curl;
    nbc_view gradient;
    nbc_status status = nbc_save_state(stepper);
    for (int stage = 0; stage < STAGES; stage++) {
        stepping->is_checked = stage > 0;
        NBC_TRY(nbc_evaluate_state(stepper, status, NBC_CURL, &curl, &gradient));
        stepping->done += stepping->share;
        const nbc_stage_job job = {
            dt,
            keep[stage],
            weight[stage],
            {options->freestream[0], options->freestream[1], options->freestream[2]},
            stage == 0,
            options->is_reformulated};
        if (stage == 0 && is_sound) status = note_rate(stepper, gradient);
        if (status == NBC_OK)
            status = move(stepper, NBC_RUN_vortex_stage, &job, first_particle, dt);
    }
    if (options->relaxation > 0) {
        NBC_TRY(nbc_evaluate_state(stepper, status, NBC_CURL, &curl, &gradient));
        stepping->done += stepping->share;
    }
    const nbc_settle_job job = {options->relaxation, sqrt(2 * options->viscosity * fabs(dt))};
    if (status == NBC_OK && (job.relaxation > 0 || job.spread > 0))
        status = move(stepper, NBC_RUN_vortex_settle, &job, first_particle, dt);
    if (status == NBC_OK)
        status = nbc_copy_back(stepper, (nbc_range){0, nbc_state(stepper)->summary.count});
    return nbc_agree(stepper->solver, status);
}

static nbc_status take_steps(nbc_stepper *stepper, double dt, int64_t steps,
                             int64_t first_particle) {
    nbc_solver *solver = stepper->solver;
    const nbc_step_options *options = &stepper->options;
    solver->stepping.share = 1 / ((double)steps * (STAGES + (options->relaxation > 0)));
    NBC_TRY(nbc_need_baseline(stepper));
    for (int64_t step = 0; step < steps; step++) {
        const nbc_status status = take_step(stepper, dt, first_particle);
        if (status != NBC_OK) return nbc_restore_state(stepper, status);
        stepper->options.step++;
        solver->cores_have_evolved |= options->is_reformulated || options->viscosity > 0;
        NBC_TRY(nbc_watch_drift(stepper, dt));
    }
    /* A test after each short call would slow a caller who takes one step at a time. */
    return steps < NBC_STEPS_BETWEEN_TESTS ? NBC_OK : nbc_test_drift(stepper);
}

nbc_status nbc_advance_vortex(nbc_stepper *stepper, double dt, int64_t steps) {
    nbc_solver *solver = stepper->solver;
    const nbc_set_summary *state = &nbc_state(stepper)->summary;
    const bool had_no_cores = !state->column[NBC_CORES].is_given;
    const bool were_stepped = state->column[NBC_CORES].version == solver->stepped_cores;
    int64_t first_particle = 0;
    NBC_TRY(set_up(stepper, &first_particle));
    const nbc_status status = steps > 0 ? take_steps(stepper, dt, steps, first_particle) : NBC_OK;
    if (steps > 0 || had_no_cores || were_stepped)
        solver->stepped_cores = state->column[NBC_CORES].version;
    nbc_leave_drift(stepper);
    return status;
}
