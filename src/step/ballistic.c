/* The ballistic model: particles that bounce in their systems' boxes, all moved by one launch. */
#include "runtime/launch.h"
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

static nbc_status check_input(const nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const int64_t boxes = stepper->boxes.summary.count;
    if (!stepper->has_ballistic)
        return NBC_REFUSE(&solver->error,
                          "call nbc_stepper_set_ballistic before advancing the ballistic model");
    if (solver->systems > INT32_MAX)
        return NBC_REFUSE(&solver->error, "a rank can step at most %d systems", INT32_MAX);
    if (boxes > 0 && boxes != nbc_systems_of(stepper)) {
        return NBC_REFUSE(&solver->error, "there are %lld boxes for %lld systems", (long long)boxes,
                          (long long)nbc_systems_of(stepper));
    }
    return nbc_check_system_sizes(solver, nbc_state(stepper)->summary.count);
}

static nbc_status upload_boxes(nbc_stepper *stepper) {
    static const double plain_box[BOX] = {0, 0, 0, 1};
    nbc_solver *solver = stepper->solver;
    const nbc_set *boxes = &stepper->boxes;
    const int64_t systems = nbc_systems_of(stepper);
    const size_t bytes = (size_t)systems * BOX * sizeof(double);
    NBC_TRY(nbc_reserve(&stepper->fetched, solver->host, bytes));
    nbc_view to = nbc_view_of(&stepper->fetched, true, BOX);
    if (boxes->summary.count == 0) {
        NBC_TRY(nbc_copy(to, (nbc_view){solver->host, (void *)plain_box, {true, 0, 0, 1}, BOX},
                         systems, NULL));
    } else {
        to.columns = 3;
        NBC_TRY(nbc_copy(to, nbc_column(boxes, NBC_ACCELERATIONS), systems, NULL));
        to.columns = 1;
        to.layout.offset = 3;
        NBC_TRY(nbc_copy(to, nbc_column(boxes, NBC_HALF_WIDTHS), systems, NULL));
    }
    return nbc_upload(&solver->on_device.buffer[NBC_BOXES_BUFFER], nbc_state_device(stepper),
                      stepper->fetched.handle, bytes);
}

typedef struct {
    const nbc_stepper *stepper;
    int64_t system, outside; /* the first row that is, or -1 */
    double coordinate, half_width;
} box_search;

static void find_outsider(void *context, int64_t row, const nbc_particle *particle) {
    box_search *search = context;
    if (search->outside >= 0) return;
    while (nbc_rows_of(search->stepper, search->system).first +
               nbc_rows_of(search->stepper, search->system).count <=
           row) {
        search->system++;
    }
    const nbc_set *boxes = &search->stepper->boxes;
    const void *widths = boxes->column[NBC_HALF_WIDTHS].handle;
    search->half_width = boxes->summary.count == 0 ? 1
                         : boxes->summary.column[NBC_HALF_WIDTHS].is_double
                             ? ((const double *)widths)[search->system]
                             : ((const float *)widths)[search->system];
    for (int a = 0; a < 3; a++) {
        /* A particle on a wall may have been rounded to single precision, or the wall may. */
        if (fabs(particle->position[a]) > search->half_width * (1 + FLT_EPSILON)) {
            search->outside = row;
            search->coordinate = particle->position[a];
        }
    }
}

static nbc_status check_inside(nbc_stepper *stepper, int64_t first_particle) {
    box_search search = {.stepper = stepper, .outside = -1};
    NBC_TRY(nbc_visit_particles(stepper, (nbc_view){0}, (nbc_view){0}, find_outsider, &search));
    if (search.outside < 0) return NBC_OK;
    return NBC_REFUSE(&stepper->solver->error,
                      "particle %lld starts outside its box, with a coordinate of %.9g where the "
                      "walls are at plus and minus %.9g; give the box a larger half_width",
                      (long long)(first_particle + search.outside), search.coordinate,
                      search.half_width);
}

static nbc_status upload_membership(nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    const size_t bytes = (size_t)nbc_state(stepper)->summary.count * sizeof(int32_t);
    NBC_TRY(nbc_reserve(&stepper->fetched, solver->host, bytes));
    int32_t *system_of = stepper->fetched.handle;
    for (int64_t system = 0; system < nbc_systems_of(stepper); system++) {
        const nbc_range rows = nbc_rows_of(stepper, system);
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            system_of[row] = (int32_t)system;
        }
    }
    return nbc_upload(&solver->on_device.buffer[NBC_MEMBERSHIP_BUFFER], nbc_state_device(stepper),
                      system_of, bytes);
}

static nbc_status launch(nbc_stepper *stepper, nbc_range rows, double dt) {
    const nbc_set *state = nbc_state(stepper);
    const nbc_buffer *buffers = stepper->solver->on_device.buffer;
    const nbc_ballistic_job job = {dt, rows.first};
    return NBC_LAUNCH(nbc_state_device(stepper), false, ballistic_step, rows.count, &job,
                      .positions = state->column[NBC_POSITIONS].handle,
                      .velocities = state->column[NBC_VELOCITIES].handle,
                      .systems = buffers[NBC_MEMBERSHIP_BUFFER].handle,
                      .boxes = buffers[NBC_BOXES_BUFFER].handle);
}

static double gpu_saving(const nbc_stepper *stepper) {
    const nbc_solver *solver = stepper->solver;
    const bool is_per_system = stepper->options.is_per_system;
    const bool copies_back = stepper->options.copy_back;
    const double count = (double)nbc_state(stepper)->summary.count;
    const double launches = is_per_system ? (double)nbc_systems_of(stepper) : 1;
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
    return nbc_start_device(solver, gpu_saving(stepper));
}

static nbc_status set_up(nbc_stepper *stepper, int64_t first_particle) {
    nbc_solver *solver = stepper->solver;
    const nbc_set_summary *state = &nbc_state(stepper)->summary;
    const int64_t version = 1 + solver->systems_version + state->column[NBC_POSITIONS].version;
    if (solver->on_device.boxes_version != version) {
        NBC_TRY(check_inside(stepper, first_particle));
        NBC_TRY(upload_boxes(stepper));
        NBC_TRY(upload_membership(stepper));
        solver->on_device.boxes_version = version;
    }
    solver->plan = (nbc_plan){.variant.is_double = true, .points = state->count};
    solver->facts.are_known = true;
    solver->facts.warnings = 0;
    if (nbc_state_device(stepper) != solver->device)
        nbc_warn(solver, "%.100s has no double precision, so the CPU moves the particles",
                 solver->device->info.name);
    return NBC_OK;
}

static nbc_status take_step(nbc_stepper *stepper, double dt) {
    const bool is_per_system = stepper->options.is_per_system;
    for (int64_t system = 0; system < (is_per_system ? nbc_systems_of(stepper) : 1); system++) {
        const nbc_range rows = is_per_system ? nbc_rows_of(stepper, system)
                                             : (nbc_range){0, nbc_state(stepper)->summary.count};
        NBC_TRY(launch(stepper, rows, dt));
        if (is_per_system) NBC_TRY(nbc_finish(nbc_state_device(stepper)));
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
    return nbc_finish(nbc_state_device(stepper));
}

static nbc_status take_checked_step(nbc_stepper *stepper, double dt, int64_t first_particle) {
    nbc_status status = nbc_save_state(stepper);
    if (status == NBC_OK) status = take_step(stepper, dt);
    if (status == NBC_OK) status = nbc_review_state(stepper, first_particle, dt);
    status = nbc_agree(stepper->solver, status);
    return status == NBC_OK ? NBC_OK : nbc_restore_state(stepper, status);
}

/* Collective: how many steps all ranks can take between waits; 0 if each must be checked. */
static nbc_status choose_batch(nbc_stepper *stepper, double time, int64_t *batch) {
    nbc_solver *solver = stepper->solver;
    const int64_t work = nbc_state(stepper)->summary.count +
                         (stepper->options.is_per_system ? 4096 * nbc_systems_of(stepper) : 0);
    const bool is_safe = speed_after(stepper, time) < DBL_MAX / 4;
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
    NBC_TRY(nbc_adopt_state(stepper, start_device(stepper)));
    NBC_TRY(nbc_number_particles(stepper, NBC_OK, &first_particle));
    NBC_TRY(nbc_agree(solver, set_up(stepper, first_particle)));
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
