/* The public calls of a stepper. In the vortex model the caller sees one set of particles, the
 * solver's sources. So each call hands them to the simulation, and takes them back when it ends. */
#include "api/solver.h"
#include "data/input.h"
#include "runtime/collective.h"
#include "step/ballistic.h"
#include "step/drift.h"
#include "step/vortex.h"

#include <math.h>
#include <stdlib.h>

nbc_status nbc_stepper_create(nbc_solver *solver, nbc_stepper **stepper) {
    if (stepper) *stepper = NULL;
    NBC_TRY(nbc_enter(solver));
    nbc_error *error = &solver->context.error;
    if (!stepper) return NBC_REFUSE(error, "the place for the stepper is NULL");
    nbc_stepper *made = malloc(sizeof *made);
    if (!made) return NBC_FAIL(error, "out of memory");
    made->solver = solver;
    nbc_open_simulation(&made->simulation, &solver->evaluator, &solver->options.physics,
                        &solver->systems);
    const nbc_status status =
        nbc_set_default_options(nbc_stepper_options, &made->simulation.options, error);
    if (status == NBC_OK) *stepper = made;
    if (status != NBC_OK) nbc_stepper_destroy(made);
    return status;
}

void nbc_stepper_destroy(nbc_stepper *stepper) {
    if (stepper) nbc_close_simulation(&stepper->simulation);
    free(stepper);
}

nbc_status nbc_enter_stepper(nbc_stepper *stepper) {
    return stepper ? nbc_enter(stepper->solver) : NBC_ERROR_ARGUMENT;
}

/* Moves the vortices from whichever of the two has them to the other. No row is copied. */
static void hand_over(nbc_stepper *stepper) {
    const nbc_set held = stepper->simulation.vortices;
    stepper->simulation.vortices = stepper->solver->sets[NBC_PARTICLES];
    stepper->solver->sets[NBC_PARTICLES] = held;
}

nbc_stepper_state nbc_state_of(nbc_stepper *stepper) {
    hand_over(stepper);
    const nbc_stepper_state state = {nbc_particle_count(&stepper->simulation),
                                     nbc_current_baseline(&stepper->simulation)};
    hand_over(stepper);
    return state;
}

nbc_status nbc_stepper_set_option(nbc_stepper *stepper, const char *name, const char *value) {
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_simulation *sim = &stepper->simulation;
    return nbc_parse_option(nbc_stepper_options, &sim->options, name, value, &sim->context->error);
}

nbc_status nbc_stepper_set_number(nbc_stepper *stepper, const char *name, double value) {
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_simulation *sim = &stepper->simulation;
    return nbc_parse_number_option(nbc_stepper_options, &sim->options, name, value,
                                   &sim->context->error);
}

nbc_status nbc_stepper_set_ballistic(nbc_stepper *stepper, int64_t count, nbc_array position,
                                     nbc_array velocity) {
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_simulation *sim = &stepper->simulation;
    NBC_TRY(nbc_take_set(sim->context, &sim->ballistic, count,
                         (nbc_array[NBC_MAX_COLUMNS]){position, velocity}));
    sim->has_ballistic = true;
    return NBC_OK;
}

nbc_status nbc_stepper_set_boxes(nbc_stepper *stepper, int64_t count, nbc_array half_width,
                                 nbc_array acceleration) {
    static const double defaults[] = {1, 0, 0, 0};
    const nbc_array unit = {defaults, NBC_FLOAT64, NBC_HOST, 0, 1};
    const nbc_array at_rest = {defaults + 1, NBC_FLOAT64, NBC_HOST, 0, 1};
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_simulation *sim = &stepper->simulation;
    if (half_width.memory == NBC_CUDA || acceleration.memory == NBC_CUDA)
        return NBC_REFUSE(&sim->context->error, "the boxes must be on the host");
    return nbc_take_set(
        sim->context, &sim->boxes, count,
        (nbc_array[NBC_MAX_COLUMNS]){half_width.type == NBC_NO_ARRAY ? unit : half_width,
                                     acceleration.type == NBC_NO_ARRAY ? at_rest : acceleration});
}

static nbc_status check_request(nbc_stepper *stepper, double dt, int64_t steps) {
    const nbc_solver *solver = stepper->solver;
    const nbc_step_options *options = &stepper->simulation.options;
    nbc_context *context = stepper->simulation.context;
    if (!isfinite(dt)) return NBC_REFUSE(&context->error, "dt must be finite");
    if (dt < 0 && options->viscosity > 0)
        return NBC_REFUSE(&context->error,
                          "viscosity cannot run backwards, so dt must not be negative");
    NBC_TRY(nbc_check_count(context, "step", steps));
    if (options->model != NBC_VORTEX_MODEL) return NBC_OK;
    if (solver->sets[NBC_SEGMENTS].summary.count > 0 || solver->sets[NBC_CIRCLES].summary.count > 0)
        return NBC_REFUSE(&context->error, "the vortex model moves particles alone, not filaments");
    if (solver->has_field)
        return NBC_REFUSE(
            &context->error,
            "the vortex model needs the field at the sources: call nbc_set_field_at_sources");
    return NBC_OK;
}

/* Collective, and given this rank's status so far. */
static nbc_status agree_to_step(nbc_stepper *stepper, nbc_status status, double dt, int64_t steps) {
    nbc_simulation *sim = &stepper->simulation;
    struct {
        nbc_step_options options;
        double dt;
        int64_t steps;
    } first = {sim->options, dt, steps};
    if (status == NBC_OK) status = check_request(stepper, dt, steps);
    NBC_TRY(nbc_broadcast(sim->context, &first, sizeof first, 0));
    const char *name = nbc_option_difference(nbc_stepper_options, &first.options, &sim->options);
    if (first.dt != dt || first.steps != steps) name = "dt or steps";
    if (status == NBC_OK && name)
        status = NBC_REFUSE(&sim->context->error, "this rank and rank 0 disagree on %s", name);
    NBC_TRY(nbc_agree(sim->context, status));
    return sim->options.model == NBC_VORTEX_MODEL ? nbc_agree_to_sum(stepper->solver, NBC_OK)
                                                  : NBC_OK;
}

/* Collective: takes the steps or, given `sums`, fills those instead. The solver must know
 * afterwards whether the particles' cores are a stepper's, as setting core_size then replaces them.
 */
static nbc_status run_vortices(nbc_stepper *stepper, double dt, int64_t steps,
                               nbc_vortex_sums *sums) {
    nbc_solver *solver = stepper->solver;
    nbc_simulation *sim = &stepper->simulation;
    const nbc_set_summary *state = &sim->vortices.summary;
    const double step_before = sim->options.step;
    const bool cores_are_ours = steps > 0 || !state->column[NBC_CORES].is_given ||
                                state->column[NBC_CORES].version == solver->stepped_cores;
    NBC_TRY(nbc_ready_vortices(sim));
    const nbc_status status =
        sums ? nbc_sum_vortices(sim, sums) : nbc_advance_vortices(sim, dt, steps);
    if (cores_are_ours) solver->stepped_cores = state->column[NBC_CORES].version;
    if (sim->options.step > step_before)
        solver->cores_have_evolved |= sim->options.is_reformulated || sim->options.viscosity > 0;
    return status;
}

static nbc_status run(nbc_stepper *stepper, double dt, int64_t steps, nbc_vortex_sums *sums) {
    nbc_simulation *sim = &stepper->simulation;
    const bool is_vortex = sim->options.model == NBC_VORTEX_MODEL;
    hand_over(stepper);
    const nbc_status status =
        is_vortex ? run_vortices(stepper, dt, steps, sums) : nbc_advance_ballistic(sim, dt, steps);
    hand_over(stepper);
    stepper->solver->outcome = sim->outcome;
    stepper->solver->plan = sim->plan;
    return status;
}

nbc_status nbc_stepper_advance(nbc_stepper *stepper, double dt, int64_t steps) {
    NBC_TRY(nbc_enter_stepper(stepper));
    NBC_TRY(agree_to_step(stepper, NBC_OK, dt, steps));
    return run(stepper, dt, steps, NULL);
}

nbc_status nbc_stepper_diagnostics(nbc_stepper *stepper, int room, double *values) {
    NBC_TRY(nbc_enter_stepper(stepper));
    nbc_simulation *sim = &stepper->simulation;
    const bool is_vortex = sim->options.model == NBC_VORTEX_MODEL;
    const int count = is_vortex ? NBC_DIAGNOSTICS : 1;
    nbc_status status = NBC_OK;
    if (!values || room < count)
        status = NBC_REFUSE(&sim->context->error, "the diagnostics need room for %d values", count);
    NBC_TRY(agree_to_step(stepper, status, 0, 0));
    nbc_vortex_sums sums = {0};
    NBC_TRY(run(stepper, 0, 0, &sums));
    if (!is_vortex) return nbc_kinetic_energy(sim, values);
    if (values) memcpy(values, &sums, (size_t)count * sizeof *values);
    return NBC_OK;
}

static nbc_status copy_state(nbc_simulation *sim, int64_t count, const nbc_array arrays[3]) {
    nbc_context *context = sim->context;
    nbc_set *state = nbc_state(sim);
    if (count != state->summary.count) {
        return NBC_REFUSE(&context->error, "there is room for %lld particles, but there are %lld",
                          (long long)count, (long long)state->summary.count);
    }
    for (int c = 0; c < 3 && count > 0; c++) {
        const nbc_column_form *form = &nbc_set_forms[state->kind].column[c];
        nbc_view to;
        if (arrays[c].type == NBC_NO_ARRAY) continue;
        if (form->role == NBC_NO_COLUMN)
            return NBC_REFUSE(&context->error, "ballistic particles have no core size");
        NBC_TRY(nbc_view_output(context, arrays[c], form->name, count, form->width, &to));
        if (to.device != context->host) NBC_TRY(nbc_move_set(state, to.device, &context->staging));
        const nbc_view from = nbc_state_column(sim, c);
        NBC_TRY(to.device == context->host ? nbc_copy(to, from, count, &context->staging)
                                           : nbc_copy_out(context, to, from, count));
    }
    return NBC_OK;
}

nbc_status nbc_stepper_get_state(nbc_stepper *stepper, int64_t count, nbc_array position,
                                 nbc_array vector, nbc_array core_size) {
    NBC_TRY(nbc_enter_stepper(stepper));
    hand_over(stepper);
    const nbc_status status =
        copy_state(&stepper->simulation, count, (nbc_array[]){position, vector, core_size});
    hand_over(stepper);
    return status;
}
