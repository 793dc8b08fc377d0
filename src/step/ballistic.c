/* The ballistic model: particles that bounce in their systems' boxes, all moved by one launch. */
#include "step/stepper.h"

#include <float.h>
#include <math.h>

enum {
    BOX = 4, /* acceleration and half width */
    PARTICLES_BETWEEN_WAITS = 1 << 24,
    MOST_STEPS_BETWEEN_WAITS = 256
};

/* A model for `fastest`, fitted to the benchmark's `stepping` section: a core's time to move a
 * particle, and a GPU's to queue a launch, to wait for one, and to copy a particle back. */
static const double particle_seconds = 6e-9;
static const double launch_seconds = 4e-6, wait_seconds = 6e-6, copy_seconds = 1.5e-9;

static int64_t systems_of(const nbc_solver *solver) {
    return nbc_max(solver->systems, 1);
}

static nbc_range rows_of(const nbc_solver *solver, int64_t system) {
    return solver->systems > 0 ? nbc_system_rows(solver, system)
                               : (nbc_range){0, solver->sets[NBC_BALLISTIC].summary.count};
}

static nbc_status check_input(const nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const int64_t boxes = stepper->boxes.summary.count;
    if (!stepper->has_ballistic)
        return NBC_REFUSE(&solver->error,
                          "call nbc_stepper_set_ballistic before advancing the ballistic model");
    if (solver->systems > INT32_MAX)
        return NBC_REFUSE(&solver->error, "a rank can step at most %d systems", INT32_MAX);
    if (boxes > 0 && boxes != systems_of(solver)) {
        return NBC_REFUSE(&solver->error, "there are %lld boxes for %lld systems", (long long)boxes,
                          (long long)systems_of(solver));
    }
    return nbc_check_system_sizes(solver, nbc_state(stepper)->summary.count);
}

static nbc_status upload_boxes(nbc_stepper *stepper) {
    static const double plain_box[BOX] = {0, 0, 0, 1};
    nbc_solver *solver = stepper->solver;
    const nbc_set *boxes = &stepper->boxes;
    const int64_t systems = systems_of(solver);
    const size_t bytes = (size_t)systems * BOX * nbc_real_size(stepper->is_double);
    NBC_TRY(nbc_reserve(&stepper->fetched, solver->host, bytes));
    nbc_view to = nbc_view_of(&stepper->fetched, stepper->is_double, BOX);
    if (boxes->summary.count == 0) {
        NBC_TRY(nbc_copy(to, (nbc_view){solver->host, (void *)plain_box, {true, 0, 0, 1}, BOX},
                         systems, NULL));
    } else {
        const nbc_survey *widths = &boxes->summary.column[NBC_HALF_WIDTHS].survey;
        NBC_TRY(nbc_check_narrowing(stepper, "half_width", widths->lowest[0]));
        NBC_TRY(nbc_check_narrowing(stepper, "half_width", widths->highest[0]));
        NBC_TRY(
            nbc_check_narrowing(stepper, "acceleration",
                                nbc_survey_peak(&boxes->summary.column[NBC_ACCELERATIONS].survey)));
        to.columns = 3;
        NBC_TRY(nbc_copy(to, nbc_column(boxes, NBC_ACCELERATIONS), systems, NULL));
        to.columns = 1;
        to.layout.offset = 3;
        NBC_TRY(nbc_copy(to, nbc_column(boxes, NBC_HALF_WIDTHS), systems, NULL));
    }
    return nbc_upload(&solver->on_device.buffer[NBC_BOXES_BUFFER], solver->device,
                      stepper->fetched.handle, bytes);
}

static nbc_status upload_membership(nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const size_t bytes = (size_t)nbc_state(stepper)->summary.count * sizeof(int32_t);
    NBC_TRY(nbc_reserve(&stepper->fetched, solver->host, bytes));
    int32_t *system_of = stepper->fetched.handle;
    for (int64_t system = 0; system < systems_of(solver); system++) {
        const nbc_range rows = rows_of(solver, system);
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            system_of[row] = (int32_t)system;
        }
    }
    return nbc_upload(&solver->on_device.buffer[NBC_MEMBERSHIP_BUFFER], solver->device, system_of,
                      bytes);
}

static nbc_status launch(nbc_stepper *stepper, nbc_range rows, double dt) {
    const nbc_set *state = nbc_state(stepper);
    const nbc_buffer *buffers = stepper->solver->on_device.buffer;
    const nbc_ballistic_job job = {dt, rows.first};
    return nbc_run(
        stepper->solver->device,
        &(nbc_items){NBC_RUN_ballistic_step,
                     stepper->is_double,
                     rows.count,
                     &job,
                     {state->column[NBC_POSITIONS].handle, state->column[NBC_VELOCITIES].handle,
                      buffers[NBC_MEMBERSHIP_BUFFER].handle, buffers[NBC_BOXES_BUFFER].handle}});
}

static bool wants_double(const nbc_stepper *stepper) {
    return stepper->solver->options.physics.precision == NBC_DOUBLE_PRECISION ||
           nbc_state(stepper)->summary.column[NBC_POSITIONS].is_double;
}

static double gpu_saving(const nbc_stepper *stepper) {
    const nbc_solver *solver = stepper->solver;
    const bool is_per_system = stepper->options.is_per_system;
    const bool copies_back = stepper->options.copy_back;
    const double count = (double)nbc_state(stepper)->summary.count;
    const double launches = is_per_system ? (double)systems_of(solver) : 1;
    const double on_gpu =
        launches * (launch_seconds + (is_per_system + copies_back) * wait_seconds) +
        copies_back * count * copy_seconds;
    const double threads =
        fmin(solver->host->threads, fmax(1, count / launches / NBC_BALLISTIC_GRAIN));
    return count * particle_seconds / threads - on_gpu;
}

static nbc_status start_device(nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    NBC_TRY(check_input(stepper));
    NBC_TRY(nbc_start_device(solver, gpu_saving(stepper)));
    if (wants_double(stepper) && solver->options.physics.precision != NBC_SINGLE)
        NBC_TRY(nbc_require_double(solver));
    return NBC_OK;
}

static nbc_status set_up(nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const nbc_set_summary *state = &nbc_state(stepper)->summary;
    const int64_t version = 1 + solver->systems_version + state->column[NBC_POSITIONS].version;
    if (solver->on_device.boxes_version != version) {
        NBC_TRY(upload_boxes(stepper));
        NBC_TRY(upload_membership(stepper));
        solver->on_device.boxes_version = version;
    }
    solver->plan = (nbc_plan){.variant.is_double = stepper->is_double, .points = state->count};
    solver->facts.are_known = true;
    solver->facts.warnings = 0;
    return NBC_OK;
}

static nbc_status take_step(nbc_stepper *stepper, double dt) {
    nbc_solver *solver = stepper->solver;
    const bool is_per_system = stepper->options.is_per_system;
    for (int64_t system = 0; system < (is_per_system ? systems_of(solver) : 1); system++) {
        const nbc_range rows = is_per_system ? rows_of(solver, system)
                                             : (nbc_range){0, nbc_state(stepper)->summary.count};
        NBC_TRY(launch(stepper, rows, dt));
        if (is_per_system) NBC_TRY(nbc_finish(solver->device));
        NBC_TRY(nbc_copy_back(stepper, rows));
    }
    return NBC_OK;
}

/* Walls keep positions finite, and a bound on the speeds mostly does the same for velocities, so
 * that no step need be checked. The velocities' survey is kept as such a bound. */
static double speed_after(const nbc_stepper *stepper, double time) {
    const nbc_set_summary *boxes = &stepper->boxes.summary;
    const double acceleration =
        boxes->count > 0 ? nbc_survey_peak(&boxes->column[NBC_ACCELERATIONS].survey) : 0;
    return nbc_survey_peak(&nbc_state(stepper)->summary.column[NBC_VELOCITIES].survey) +
           2 * acceleration * fabs(time);
}

static nbc_status take_unchecked_steps(nbc_stepper *stepper, double dt, int64_t steps) {
    nbc_state(stepper)->summary.column[NBC_VELOCITIES].survey.highest[0] =
        speed_after(stepper, dt * (double)steps);
    for (int64_t step = 0; step < steps; step++) {
        NBC_TRY(take_step(stepper, dt));
    }
    return nbc_finish(stepper->solver->device);
}

static nbc_status take_checked_step(nbc_stepper *stepper, double dt, int64_t first_particle) {
    nbc_status status = nbc_save_state(stepper);
    if (status == NBC_OK) status = take_step(stepper, dt);
    if (status == NBC_OK) status = nbc_review_state(stepper, first_particle);
    status = nbc_agree(stepper->solver, status);
    return status == NBC_OK ? NBC_OK : nbc_restore_state(stepper, status);
}

/* Collective: how many steps all ranks can take between waits; 0 if each must be checked. */
static nbc_status choose_batch(nbc_stepper *stepper, double time, int64_t *batch) {
    nbc_solver *solver = stepper->solver;
    const int64_t work = nbc_state(stepper)->summary.count +
                         (stepper->options.is_per_system ? 4096 * systems_of(solver) : 0);
    const bool is_safe = speed_after(stepper, time) < (stepper->is_double ? DBL_MAX : FLT_MAX) / 4;
    *batch =
        is_safe ? nbc_clamp(PARTICLES_BETWEEN_WAITS / nbc_max(work, 1), 1, MOST_STEPS_BETWEEN_WAITS)
                : 0;
    NBC_TRY(nbc_agree_and_tell(solver, NBC_OK, *batch));
    *batch = nbc_lowest_vote(solver);
    return NBC_OK;
}

nbc_status nbc_advance_ballistic(nbc_stepper *stepper, double dt, int64_t steps) {
    nbc_solver *solver = stepper->solver;
    int64_t first_particle = 0;
    int64_t batch = 0;
    NBC_TRY(nbc_adopt_state(stepper, start_device(stepper), wants_double(stepper)));
    NBC_TRY(nbc_number_particles(stepper, set_up(stepper), &first_particle));
    NBC_TRY(choose_batch(stepper, dt * (double)steps, &batch));
    for (int64_t done = 0; done < steps;) {
        const int64_t count = nbc_clamp(batch, 1, steps - done);
        solver->stepping.done = (double)done / (double)steps;
        NBC_TRY(nbc_agree(solver, nbc_keep_going(solver)));
        NBC_TRY(batch > 0 ? nbc_agree(solver, take_unchecked_steps(stepper, dt, count))
                          : take_checked_step(stepper, dt, first_particle));
        stepper->options.step += (double)count;
        done += count;
    }
    return NBC_OK;
}
