#include "app/problem.h"

#include "app/grid.h"

#include <inttypes.h>
#include <math.h>
#include <nbody_curl.h>
#include <stdlib.h>
#include <string.h>

#define MU0 (4e-7 * M_PI)

const char *precision_name(enum real_type type) {
    return type == REAL32 ? "single" : "double";
}

/* The kernel is "" where per-source cores leave it open. */
struct physics physics_of(const struct input *input, const struct stated_physics *restated) {
    struct physics physics = {.core_size = restated->core_size,
                              .scale = isnan(restated->scale) ? 1 : restated->scale};
    if (isnan(physics.core_size) && !input_has(input, ROLE_CORE_SIZE))
        physics.core_size = isnan(input->physics.core_size) ? 0 : input->physics.core_size;
    memcpy(physics.kernel, restated->kernel[0] ? restated->kernel : input->physics.kernel,
           sizeof physics.kernel);
    normalize_word(physics.kernel);
    if (!physics.kernel[0] || strcmp(physics.kernel, "auto") == 0)
        snprintf(physics.kernel, WORD_SIZE, "%s", isnan(physics.core_size) ? "" : "offset");
    return physics;
}

static bool is_singular(const struct physics *physics) {
    return physics->core_size == 0 || strcmp(physics->kernel, "singular") == 0;
}

/* An attribute may have been stored as float32. */
static bool alike(double a, double b) {
    return a == b || (isnan(a) && isnan(b)) || a == (float)b || b == (float)a ||
           fabs(a - b) <= 1e-15 * fabs(a);
}

bool same_physics(const struct physics *a, const struct physics *b) {
    if (!alike(a->scale, b->scale)) return false;
    if (is_singular(a) || is_singular(b)) return is_singular(a) && is_singular(b);
    return strcmp(a->kernel, b->kernel) == 0 && alike(a->core_size, b->core_size);
}

void describe_physics(const struct physics *physics, char *text, size_t size) {
    char core[WORD_SIZE] = "a core size for each source";
    char scale[WORD_SIZE] = "";
    if (!isnan(physics->core_size))
        snprintf(core, sizeof core, "core size %.9g", physics->core_size);
    if (physics->scale != 1)
        snprintf(scale, sizeof scale, ", times %.9g%s", physics->scale,
                 alike(physics->scale, MU0) ? " (mu0)" : "");
    snprintf(text, size, "%s, %s%s", physics->kernel[0] ? physics->kernel : "no named kernel", core,
             scale);
}

static bool choose_physics(struct problem *problem, const struct options *options,
                           struct error *error) {
    struct stated_physics asked = {"", NAN, option_given(options, OPTION_MAGNETIC) ? MU0 : 1};
    if (!option_is(options, OPTION_KERNEL, "auto"))
        snprintf(asked.kernel, sizeof asked.kernel, "%.*s", WORD_SIZE - 1,
                 option_text(options, OPTION_KERNEL));
    if (option_given(options, OPTION_CORE_SIZE))
        asked.core_size = option_number(options, OPTION_CORE_SIZE);
    problem->physics = physics_of(problem->input, &asked);
    return problem->physics.kernel[0] ||
           fail(error, EXIT_USAGE,
                "%s: has %s, but names no kernel that these core sizes are for; give --kernel",
                problem->input->name, problem->input->arrays[ROLE_CORE_SIZE].name);
}

static struct rows rows_of(struct input *input, enum role role) {
    return (struct rows){input, role, input_has(input, role) ? input->arrays[role].type : REAL32};
}

static const char *what_is_needed(const struct problem *problem) {
    if (input_has(problem->input, ROLE_CURL))
        return "it is a result, which serves only as a --reference";
    if (problem->is_ballistic)
        return "the ballistic model needs positions and velocities, each (N, 3), in /sources";
    if (input_has(problem->input, ROLE_VELOCITY))
        return "particles with only velocities are for the ballistic model of advance";
    return "an input needs positions and strengths, each (N, 3), in /sources";
}

static bool find_sources(struct problem *problem, struct error *error) {
    struct input *input = problem->input;
    const struct input_array *position = &input->arrays[ROLE_POSITION];
    const enum role vector = problem->is_ballistic ? ROLE_VELOCITY : ROLE_STRENGTH;
    const enum role roles[] = {ROLE_POSITION, vector, ROLE_CORE_SIZE};
    for (int i = 0; i < (problem->is_ballistic ? 2 : 3); i++) {
        const enum role role = roles[i];
        const struct input_array *array = &input->arrays[role];
        if (!array->name && role != ROLE_CORE_SIZE)
            return fail(error, EXIT_USAGE, "%s: has no %s; %s", input->name, role_path(role),
                        what_is_needed(problem));
        if (array->name && array->rows != position->rows)
            return fail(error, EXIT_USAGE,
                        "%s: %s has %" PRId64 " rows, but %s has %" PRId64 "; they must agree",
                        input->name, array->name, array->rows, position->name, position->rows);
    }
    problem->sources = position->rows;
    problem->position = rows_of(input, ROLE_POSITION);
    problem->strength = rows_of(input, vector);
    problem->core_size = rows_of(input, ROLE_CORE_SIZE);
    return true;
}

static bool find_field(struct problem *problem, const struct options *options,
                       struct error *error) {
    struct input *input = problem->input;
    if (option_given(options, OPTION_GRID)) {
        input = problem->field_input = grid_open(option_text(options, OPTION_GRID), error);
        if (!input) return false;
    }
    problem->field = rows_of(input, input_has(input, ROLE_FIELD) ? ROLE_FIELD : ROLE_POSITION);
    problem->field_points = input->arrays[problem->field.role].rows;
    return true;
}

static bool add_up_systems(struct problem *problem, const double *size, struct error *error) {
    double total = 0;
    for (int64_t s = 0; s < problem->systems; s++)
        total += size[s];
    if (total != (double)problem->sources)
        return fail(error, EXIT_USAGE,
                    "%s: %s adds up to %.17g, but there are %" PRId64 " sources; they must agree",
                    problem->input->name, problem->input->arrays[ROLE_SYSTEM_SIZE].name, total,
                    problem->sources);
    for (int64_t s = 0; s < problem->systems; s++)
        problem->system_size[s] = (int64_t)size[s];
    return true;
}

static bool find_systems(struct problem *problem, struct error *error) {
    struct input *input = problem->input;
    const struct input_array *array = &input->arrays[ROLE_SYSTEM_SIZE];
    if (!array->name) return true;
    if (problem->field.role == ROLE_FIELD)
        return fail(error, EXIT_USAGE,
                    "%s: has %s, and systems are evaluated at their own sources; leave out %s",
                    input->name, array->name,
                    problem->field_input ? problem->field_input->name
                                         : input->arrays[ROLE_FIELD].name);
    problem->systems = array->rows;
    problem->system_size = allocate(array->rows, sizeof(int64_t), array->name, error);
    double *size = allocate(array->rows, sizeof *size, array->name, error);
    const bool found = problem->system_size && size &&
                       input_read(input, ROLE_SYSTEM_SIZE, 0, array->rows, REAL64, size, error) &&
                       add_up_systems(problem, size, error);
    free(size);
    return found;
}

bool problem_define(struct problem *problem, struct input *input, const struct options *options,
                    struct error *error) {
    problem->input = input;
    if (!input || !find_sources(problem, error) || !find_field(problem, options, error) ||
        !find_systems(problem, error) ||
        (!problem->is_ballistic && !choose_physics(problem, options, error)))
        return false;
    /* Settled here, as a rank with no points could not tell. */
    const bool narrow = problem->position.type == REAL32 && problem->field.type == REAL32;
    const bool single = option_is(options, OPTION_PRECISION, "single") ||
                        (narrow && option_is(options, OPTION_PRECISION, "auto"));
    problem->precision = single ? REAL32 : REAL64;
    problem->outputs = option_given(options, OPTION_OUTPUTS)
                           ? (int)option_integer(options, OPTION_OUTPUTS)
                           : NBC_CURL;
    return true;
}

bool problem_announce(struct problem *problem, struct job *job) {
    if (!job_agree(job)) return false;
    job_broadcast(job, problem, sizeof *problem);
    if (job->rank == 0) return true;
    problem->position.input = problem->strength.input = problem->core_size.input = NULL;
    problem->field.input = problem->input = problem->field_input = NULL;
    problem->system_size = NULL;
    return true;
}

void problem_close(struct problem *problem) {
    input_close(problem->input);
    input_close(problem->field_input);
    free(problem->system_size);
}
