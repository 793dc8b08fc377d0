/* A stepper's life, options and public calls. */
#include "step/stepper.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const model_words[] = {"vortex", "ballistic", NULL};
static const char *const formulation_words[] = {"classic", "reformulated", NULL};
static const char *const launch_words[] = {"batched", "per-system", NULL};

#define AT(field) .offset = offsetof(nbc_step_options, field)
#define ANY_NUMBER .lowest = -DBL_MAX, .highest = DBL_MAX, .wants = "a finite number"
#define NOT_NEGATIVE .highest = DBL_MAX, .wants = "a finite number, 0 or more"

/* Ranks must agree on the first SHARED_OPTIONS. */
enum { SHARED_OPTIONS = 15 };
static const nbc_option step_options[] = {
    {"model", NBC_CHOICE, AT(model), .words = model_words},
    {"formulation", NBC_CHOICE, AT(is_reformulated), .words = formulation_words},
    {"relaxation", NBC_NUMBER, AT(relaxation), .highest = 1, .wants = "from 0 to 1"},
    {"viscosity", NBC_NUMBER, AT(viscosity), NOT_NEGATIVE},
    {"freestream_x", NBC_NUMBER, AT(freestream[0]), ANY_NUMBER},
    {"freestream_y", NBC_NUMBER, AT(freestream[1]), ANY_NUMBER},
    {"freestream_z", NBC_NUMBER, AT(freestream[2]), ANY_NUMBER},
    {"step", NBC_NUMBER, AT(step), .highest = 0x1p53, .multiple_of = 1,
     .wants = "a whole number, 0 or more"},
    {"max_drift", NBC_NUMBER, AT(max_drift), NOT_NEGATIVE},
    {"began_single", NBC_FLAG, AT(began_single)},
    {"baseline_energy", NBC_NUMBER, AT(baseline.energy), ANY_NUMBER},
    {"baseline_impulse_x", NBC_NUMBER, AT(baseline.impulse[0]), ANY_NUMBER},
    {"baseline_impulse_y", NBC_NUMBER, AT(baseline.impulse[1]), ANY_NUMBER},
    {"baseline_impulse_z", NBC_NUMBER, AT(baseline.impulse[2]), ANY_NUMBER},
    {"baseline_impulse_scale", NBC_NUMBER, AT(baseline.impulse_scale), NOT_NEGATIVE},
    {"launch", NBC_CHOICE, AT(is_per_system), .words = launch_words},
    {"copy_back", NBC_FLAG, AT(copy_back)},
    {0},
};

nbc_status nbc_stepper_create(nbc_solver *solver, nbc_stepper **stepper) {
    if (stepper) *stepper = NULL;
    NBC_TRY(nbc_enter(solver));
    if (!stepper) return NBC_REFUSE(&solver->error, "the place for the stepper is NULL");
    *stepper = calloc(1, sizeof **stepper);
    if (!*stepper) return NBC_FAIL(&solver->error, "out of memory");
    (*stepper)->solver = solver;
    (*stepper)->options =
        (nbc_step_options){.max_drift = NBC_DEFAULT_MAX_DRIFT, .baseline.energy = NAN};
    (*stepper)->boxes.kind = NBC_BOXES;
    (*stepper)->parked.kind = NBC_BALLISTIC;
    return NBC_OK;
}

void nbc_stepper_destroy(nbc_stepper *stepper) {
    if (!stepper) return;
    if (stepper->solver->stepper == stepper) {
        nbc_release_set(&stepper->solver->sets[NBC_BALLISTIC]);
        stepper->solver->sets[NBC_BALLISTIC] = (nbc_set){.kind = NBC_BALLISTIC};
        stepper->solver->stepper = NULL;
    }
    nbc_release_set(&stepper->parked);
    nbc_release_set(&stepper->boxes);
    nbc_release(&stepper->fetched);
    nbc_release(&stepper->drift.systems);
    free(stepper);
}

/* The solver holds one stepper's ballistic particles, and takes them along when its device changes.
 * Those of its other steppers wait on the host. */
static nbc_status take_turn(nbc_stepper *stepper) {
    nbc_solver *solver = stepper->solver;
    nbc_set *held = &solver->sets[NBC_BALLISTIC];
    if (solver->stepper == stepper) return NBC_OK;
    if (solver->stepper) {
        NBC_TRY(nbc_move_set(held, solver->host, &solver->on_host[NBC_STAGING_BUFFER]));
        solver->stepper->parked = *held;
    }
    *held = stepper->parked;
    stepper->parked = (nbc_set){.kind = NBC_BALLISTIC};
    solver->stepper = stepper;
    solver->on_device.boxes_version = 0;
    return NBC_OK;
}

nbc_status nbc_enter_stepper(nbc_stepper *stepper) {
    if (!stepper) return NBC_ERROR_ARGUMENT;
    NBC_TRY(nbc_enter(stepper->solver));
    return take_turn(stepper);
}

nbc_status nbc_stepper_set_option(nbc_stepper *stepper, const char *name, const char *value) {
    NBC_TRY(nbc_enter_stepper(stepper));
    return nbc_parse_option(step_options, &stepper->options, name, value, &stepper->solver->error);
}

nbc_status nbc_stepper_set_number(nbc_stepper *stepper, const char *name, double value) {
    NBC_TRY(nbc_enter_stepper(stepper));
    return nbc_parse_number_option(step_options, &stepper->options, name, value,
                                   &stepper->solver->error);
}

nbc_status nbc_stepper_set_ballistic(nbc_stepper *stepper, int64_t count, nbc_array position,
                                     nbc_array velocity) {
    NBC_TRY(nbc_enter_stepper(stepper));
    NBC_TRY(nbc_take_set(stepper->solver, &stepper->solver->sets[NBC_BALLISTIC], count,
                         (nbc_array[NBC_MAX_COLUMNS]){position, velocity}));
    stepper->has_ballistic = true;
    return NBC_OK;
}

nbc_status nbc_stepper_set_boxes(nbc_stepper *stepper, int64_t count, nbc_array half_width,
                                 nbc_array acceleration) {
    static const double defaults[] = {1, 0, 0, 0};
    const nbc_array unit = {defaults, NBC_FLOAT64, NBC_HOST, 0, 1};
    const nbc_array at_rest = {defaults + 1, NBC_FLOAT64, NBC_HOST, 0, 1};
    NBC_TRY(nbc_enter_stepper(stepper));
    if (half_width.memory == NBC_CUDA || acceleration.memory == NBC_CUDA)
        return NBC_REFUSE(&stepper->solver->error, "the boxes must be on the host");
    stepper->solver->on_device.boxes_version = 0;
    return nbc_take_set(
        stepper->solver, &stepper->boxes, count,
        (nbc_array[NBC_MAX_COLUMNS]){half_width.type == NBC_NO_ARRAY ? unit : half_width,
                                     acceleration.type == NBC_NO_ARRAY ? at_rest : acceleration});
}

static nbc_status check_request(nbc_stepper *stepper, double dt, int64_t steps) {
    nbc_error *error = &stepper->solver->error;
    if (!isfinite(dt)) return NBC_REFUSE(error, "dt must be finite");
    if (dt < 0 && stepper->options.viscosity > 0)
        return NBC_REFUSE(error, "viscosity cannot run backwards, so dt must not be negative");
    return nbc_check_count(stepper->solver, "step", steps);
}

/* Collective. */
static nbc_status check_ranks_agree(nbc_stepper *stepper, nbc_status status, double dt,
                                    int64_t steps) {
    nbc_solver *solver = stepper->solver;
    struct {
        nbc_step_options options;
        double dt;
        int64_t steps;
    } first = {stepper->options, dt, steps};
    if (solver->comm.size > 1)
        NBC_TRY(solver->comm.broadcast(&solver->comm, &first, sizeof first, 0));
    const char *name =
        nbc_option_difference(step_options, SHARED_OPTIONS, &first.options, &stepper->options);
    if (first.dt != dt || first.steps != steps) name = "dt or steps";
    if (status == NBC_OK && name)
        status = NBC_REFUSE(&solver->error, "this rank and rank 0 disagree on %s", name);
    return nbc_agree(solver, status);
}

static nbc_status advance(nbc_stepper *stepper, double dt, int64_t steps) {
    if (!stepper) return NBC_ERROR_ARGUMENT;
    nbc_solver *solver = stepper->solver;
    nbc_status status = nbc_enter_stepper(stepper);
    if (status == NBC_OK) status = check_request(stepper, dt, steps);
    NBC_TRY(check_ranks_agree(stepper, status, dt, steps));
    solver->stepping =
        (nbc_stepping){.is_on = true, .is_per_system = stepper->options.is_per_system};
    solver->pace.last_call = nbc_now();
    status =
        (stepper->options.model == NBC_VORTEX_MODEL ? nbc_advance_vortex
                                                    : nbc_advance_ballistic)(stepper, dt, steps);
    solver->stepping = (nbc_stepping){0};
    return status;
}

nbc_status nbc_ready_stepper(nbc_stepper *stepper) {
    return advance(stepper, 0, 0);
}

nbc_status nbc_stepper_advance(nbc_stepper *stepper, double dt, int64_t steps) {
    NBC_TRY(advance(stepper, dt, steps));
    return steps == 0 && stepper->options.model == NBC_VORTEX_MODEL ? nbc_test_drift(stepper)
                                                                    : NBC_OK;
}

nbc_status nbc_stepper_get_state(nbc_stepper *stepper, int64_t count, nbc_array position,
                                 nbc_array vector, nbc_array core_size) {
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_solver *solver = stepper->solver;
    const nbc_set *state = nbc_state(stepper);
    const nbc_array arrays[] = {position, vector, core_size};
    if (count != state->summary.count) {
        return NBC_REFUSE(&solver->error, "there is room for %lld particles, but there are %lld",
                          (long long)count, (long long)state->summary.count);
    }
    for (int c = 0; c < (int)NBC_COUNT_OF(arrays) && count > 0; c++) {
        const nbc_column_form *form = &nbc_set_forms[state->kind].column[c];
        nbc_view to;
        if (arrays[c].type == NBC_NO_ARRAY) continue;
        if (form->role == NBC_NO_COLUMN)
            return NBC_REFUSE(&solver->error, "ballistic particles have no core size");
        NBC_TRY(nbc_view_output(solver, arrays[c], form->name, count, form->width, &to));
        if (to.device != solver->host)
            NBC_TRY(
                nbc_move_set(nbc_state(stepper), to.device, &solver->on_host[NBC_STAGING_BUFFER]));
        const nbc_view from = nbc_state_column(stepper, c);
        NBC_TRY(to.device == solver->host
                    ? nbc_copy(to, from, count, &solver->on_host[NBC_STAGING_BUFFER])
                    : nbc_copy_out(solver, to, from, count));
    }
    return NBC_OK;
}

nbc_status nbc_stepper_get_number(nbc_stepper *stepper, const char *name, double *value) {
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_error *error = &stepper->solver->error;
    if (!name || !value) return NBC_REFUSE(error, "the name or the place for the answer is NULL");
    const nbc_set_summary *state = &nbc_state(stepper)->summary;
    const nbc_baseline baseline = nbc_current_baseline(stepper);
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {"step", stepper->options.step},
        {"particles", (double)state->count},
        {"state_bytes", sizeof(double)},
        {"began_single", stepper->began_single || stepper->options.began_single},
        {"baseline_energy", baseline.energy},
        {"baseline_impulse_x", baseline.impulse[0]},
        {"baseline_impulse_y", baseline.impulse[1]},
        {"baseline_impulse_z", baseline.impulse[2]},
        {"baseline_impulse_scale", baseline.impulse_scale},
    };
    for (size_t i = 0; i < NBC_COUNT_OF(numbers); i++) {
        if (!nbc_same_word(name, numbers[i].name)) continue;
        *value = numbers[i].value;
        return NBC_OK;
    }
    return NBC_REFUSE(error, "a stepper has no number \"%.100s\"", name);
}
