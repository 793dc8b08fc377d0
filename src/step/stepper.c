/* A stepper's life, options and public calls. */
#include "step/stepper.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

nbc_status nbc_stepper_create(nbc_solver *solver, nbc_stepper **stepper) {
    if (stepper) *stepper = NULL;
    NBC_TRY(nbc_enter(solver));
    if (!stepper) return NBC_REFUSE(&solver->error, "the place for the stepper is NULL");
    *stepper = calloc(1, sizeof **stepper);
    if (!*stepper) return NBC_FAIL(&solver->error, "out of memory");
    (*stepper)->solver = solver;
    (*stepper)->boxes.kind = NBC_BOXES;
    (*stepper)->parked.kind = NBC_BALLISTIC;
    const nbc_status status =
        nbc_set_default_options(nbc_stepper_options, &(*stepper)->options, &solver->error);
    if (status != NBC_OK) {
        free(*stepper);
        *stepper = NULL;
    }
    return status;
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
    return nbc_parse_option(nbc_stepper_options, &stepper->options, name, value,
                            &stepper->solver->error);
}

nbc_status nbc_stepper_set_number(nbc_stepper *stepper, const char *name, double value) {
    NBC_TRY(nbc_enter_stepper(stepper));
    return nbc_parse_number_option(nbc_stepper_options, &stepper->options, name, value,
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
        nbc_option_difference(nbc_stepper_options, &first.options, &stepper->options);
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
