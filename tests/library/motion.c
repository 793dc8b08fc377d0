#include "motion.h"

static void round_to_single(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)values[i];
}

problem vortices(const variant *kind, int64_t count) {
    problem task = cloud(kind, count, AT_SOURCES);
    scale_and_shift(task.strength, 3 * count, 0.05, 0);
    scale_and_shift(task.cores, count, 0.5, 0.1);
    round_to_single(task.position, 3 * count);
    round_to_single(task.strength, 3 * count);
    round_to_single(task.cores, count);
    return task;
}

static void destroy_stepper(void *stepper) {
    nbc_stepper_destroy(stepper);
}

static run new_run(nbc_solver *solver, int64_t count, bool is_vortex) {
    run moving = {solver, NULL, count, is_vortex};
    OK(solver, nbc_stepper_create(solver, &moving.stepper));
    at_case_end(destroy_stepper, moving.stepper);
    return moving;
}

run start_vortices(nbc_solver *solver, const problem *task) {
    load(solver, task);
    run moving = new_run(solver, task->sources, true);
    /* A random cloud is no vorticity field, and does not keep its energy. */
    set_stepping(&moving, "max_drift", "0");
    return moving;
}

run start_ballistic(nbc_solver *solver, const problem *task) {
    int64_t count = task->sources;
    run moving = new_run(solver, count, false);
    set_stepping(&moving, "model", "ballistic");
    OK(solver,
       nbc_stepper_set_ballistic(moving.stepper, count, stored(task, task->position, 3 * count),
                                 stored(task, task->strength, 3 * count)));
    return moving;
}

void set_stepping(const run *moving, const char *name, const char *value) {
    OK(moving->solver, nbc_stepper_set_option(moving->stepper, name, value));
}

double stepper_number(const run *moving, const char *name) {
    double value = -1;
    OK(moving->solver, nbc_stepper_get_number(moving->stepper, name, &value));
    return value;
}

answer current_state(const run *moving) {
    answer state = blank_answer(moving->count, NBC_CURL | NBC_POTENTIAL);
    nbc_array cores = nbc_none();
    if (moving->is_vortex) {
        state.value[CORES] = scratch(9 * moving->count, sizeof(double));
        cores = (nbc_array){state.value[CORES], NBC_FLOAT64, NBC_HOST, 9, 1};
    }
    OK(moving->solver,
       nbc_stepper_get_state(moving->stepper, moving->count, output_array(&state, POSITIONS),
                             output_array(&state, VECTORS), cores));
    return state;
}

answer state_after(const run *moving, double dt, int64_t steps) {
    OK(moving->solver, nbc_stepper_advance(moving->stepper, dt, steps));
    return current_state(moving);
}

problem resumed(const problem *task, answer state) {
    problem next = *task;
    next.floats = false;
    next.position = next.field = state.value[POSITIONS];
    next.strength = state.value[VECTORS];
    next.cores = scratch(state.rows, sizeof *next.cores);
    for (int64_t i = 0; state.value[CORES] && i < state.rows; i++)
        next.cores[i] = state.value[CORES][9 * i];
    return next;
}

/* In Butcher's form, which shares no coefficient with the library's low-storage one. */
answer exact_step(const problem *task, double dt) {
    static const double weights[3][3] = {
        {1.0 / 3}, {-3.0 / 16, 15.0 / 16}, {1.0 / 6, 3.0 / 10, 8.0 / 15}};
    const int64_t count = task->sources;
    answer rates[3], state = {.rows = count};
    problem now = *task;
    now.floats = false;
    now.kind.outputs = ALL_OUTPUTS;
    for (int stage = 0; stage < 3; stage++) {
        answer *rate = &rates[stage];
        *rate = exact(&now);
        for (int64_t i = 0; i < 3 * count; i++) {
            const double *w = now.strength + i / 3 * 3;
            const double *g = rate->value[GRADIENT] + i / 3 * 9 + i % 3;
            rate->value[VECTORS][i] = w[0] * g[0] + w[1] * g[3] + w[2] * g[6];
        }
        state.value[POSITIONS] = now.position = now.field = copy_of(task->position, 3 * count);
        state.value[VECTORS] = now.strength = copy_of(task->strength, 3 * count);
        for (int past = 0; past <= stage; past++)
            for (int part = POSITIONS; part <= VECTORS; part++)
                for (int64_t i = 0; i < 3 * count; i++)
                    state.value[part][i] += dt * weights[stage][past] * rates[past].value[part][i];
    }
    state.value[CORES] = scratch(9 * count, sizeof(double));
    for (int64_t i = 0; i < count; i++)
        state.value[CORES][9 * i] = task->cores[i];
    return state;
}
