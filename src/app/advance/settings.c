#include "app/advance/settings.h"

#include "app/common/numbers.h"
#include "io/number_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What a resumed run does with a recorded value. */
enum on_resuming {
    FIXED, /* takes it up, and refuses any other: it is physics, or the accuracy */
    KEPT,  /* takes it up unless given another: it hardly moves the result */
    NOTED  /* nothing: it suits the machine or the job, which may have changed */
};

/* A new option that shapes the result needs only a row here. Snapshots from before it count as
 * having its default, or else `if_absent`. */
static const struct setting {
    enum option_id id;
    const char *attribute;
    enum on_resuming rule;
    bool vortex_only;
    bool is_boundary; /* save_boundaries records it */
    const char *if_absent;
} settings[] = {
    {OPTION_MODEL, "model", .rule = FIXED},
    {OPTION_DT, "dt", .rule = FIXED},
    {OPTION_PRECISION, "precision", .rule = FIXED},
    {OPTION_KERNEL, "kernel", FIXED, .vortex_only = true},
    {OPTION_CORE_SIZE, "initial_core_size", FIXED, .vortex_only = true},
    {OPTION_PERIODIC, "periodic", FIXED, .vortex_only = true, .is_boundary = true},
    {OPTION_WALL, "wall", FIXED, .vortex_only = true, .is_boundary = true},
    {OPTION_FORMULATION, "formulation", FIXED, .vortex_only = true},
    {OPTION_RELAXATION, "relaxation", FIXED, .vortex_only = true},
    {OPTION_VISCOSITY, "viscosity", FIXED, .vortex_only = true},
    {OPTION_REMESH, "remesh", FIXED, .vortex_only = true, .if_absent = "off"},
    {OPTION_REMESH_EVERY, "remesh_every", FIXED, .vortex_only = true},
    {OPTION_REMESH_CUTOFF, "remesh_cutoff", KEPT, .vortex_only = true},
    {OPTION_SEGMENT_CORE, "segment_core", FIXED, .vortex_only = true},
    {OPTION_OUTPUTS, "outputs", FIXED, .vortex_only = true},
    {OPTION_FREESTREAM, "freestream", FIXED, .vortex_only = true},
    {OPTION_METHOD, "method", FIXED, .vortex_only = true},
    {OPTION_TOLERANCE, "tolerance", FIXED, .vortex_only = true},
    {OPTION_MAX_DRIFT, "max_drift", KEPT, .vortex_only = true},
    {OPTION_LEAF_SIZE, "leaf_size", KEPT, .vortex_only = true},
    {OPTION_DISTRIBUTE, "distribute", .rule = KEPT},
    {OPTION_REPRODUCIBLE, "reproducible", .rule = KEPT},
    {OPTION_BALANCE, "balance", .rule = NOTED},
    {OPTION_BLOCK_SIZE, "block_size", .rule = NOTED},
    {OPTION_MEMORY_LIMIT, "memory_limit", .rule = NOTED},
    {OPTION_LAUNCH, "launch", .rule = NOTED},
    {OPTION_COPY_BACK, "copy_back", .rule = NOTED},
    {OPTION_SAVE_EVERY, "save_every", .rule = NOTED},
};
static const struct setting *const settings_end = settings + sizeof settings / sizeof *settings;

/* ---- Checking ---- */

void settings_freestream(const struct options *options, double velocity[3]) {
    velocity[0] = velocity[1] = velocity[2] = 0;
    (void)parse_numbers(option_text(options, OPTION_FREESTREAM), ",,", velocity);
}

static bool tidy_freestream(struct options *options, struct error *error) {
    double v[3];
    if (!parse_numbers(option_text(options, OPTION_FREESTREAM), ",,", v))
        return fail(error, EXIT_USAGE, "--freestream must be three finite numbers X,Y,Z, not '%s'",
                    option_text(options, OPTION_FREESTREAM));
    char text[3 * NUMBER_TEXT_SIZE];
    /* Adding zero turns -0 into 0. */
    snprintf(text, sizeof text, "%s,%s,%s", number_text(v[0] + 0.0).text,
             number_text(v[1] + 0.0).text, number_text(v[2] + 0.0).text);
    return option_assign(options, OPTION_FREESTREAM, text, error);
}

static bool tidy_boundaries(struct options *options, struct error *error) {
    struct boundaries given = {0};
    (void)parse_periods(option_text(options, OPTION_PERIODIC), &given, NULL, 0);
    (void)parse_wall(option_text(options, OPTION_WALL), &given, NULL, 0);
    return option_assign(options, OPTION_PERIODIC, periods_text(&given).text, error) &&
           option_assign(options, OPTION_WALL, wall_text(&given).text, error);
}

static bool tidy_remesh(struct options *options, struct error *error) {
    const double spacing = option_number(options, OPTION_REMESH);
    return spacing < 0 || option_assign(options, OPTION_REMESH,
                                        spacing > 0 ? number_text(spacing).text : "off", error);
}

bool settings_check(struct options *options, struct error *error) {
    static const enum option_id required[] = {OPTION_OPERAND, OPTION_OUTPUT, OPTION_DT,
                                              OPTION_STEPS};
    const bool needs_no_input = option_given(options, OPTION_WITHOUT_INPUT);
    if (needs_no_input && !option_given(options, OPTION_RESUME))
        return fail(error, EXIT_USAGE, "--without-input goes only with --resume");
    for (size_t i = 0; i < sizeof required / sizeof *required; i++)
        if (!option_given(options, required[i]) &&
            !(required[i] == OPTION_OPERAND && needs_no_input))
            return fail(error, EXIT_USAGE,
                        "advance needs %s, as in 'nbody_curl advance ring.h5 -o run --dt 0.05 "
                        "--steps 100'; see 'nbody_curl advance --help'",
                        option_spec_of(options, required[i])->name);
    const double dt = option_number(options, OPTION_DT);
    if (dt == 0) return fail(error, EXIT_USAGE, "--dt must be more than 0");
    if (!isfinite(dt * (double)option_integer(options, OPTION_STEPS)))
        return fail(error, EXIT_USAGE, "--dt times --steps must be a finite time");
    return tidy_boundaries(options, error) && tidy_remesh(options, error) &&
           tidy_freestream(options, error);
}

bool settings_check_model(const struct options *options, struct error *error) {
    for (const struct setting *setting = settings; setting < settings_end; setting++) {
        const struct option_spec *spec = option_spec_of(options, setting->id);
        const bool is_off = (setting->id == OPTION_MAX_DRIFT || setting->id == OPTION_REMESH) &&
                            option_number(options, setting->id) == 0;
        if (!is_vortex(options) && setting->vortex_only && option_given(options, setting->id) &&
            !is_off && !(spec->fallback && option_is(options, setting->id, spec->fallback)))
            return fail(error, EXIT_USAGE,
                        "%s belongs to the vortex model, and this run is ballistic; leave it out",
                        spec->name);
    }
    return true;
}

/* ---- Resuming ---- */

static bool is_numeric(const struct option_spec *spec) {
    return spec->kind == KIND_NUMBER || spec->kind == KIND_INTEGER || spec->kind == KIND_FLAG;
}

/* Reads a recorded value as it would be typed; "" for an option that was not given and has no
 * default. */
static bool read_recorded(const struct root *snapshot, const struct setting *setting,
                          const struct option_spec *spec, char *text, size_t size,
                          struct error *error) {
    snprintf(text, size, "%s",
             setting->if_absent ? setting->if_absent
             : spec->fallback   ? spec->fallback
                                : "");
    if (setting->id == OPTION_PERIODIC) {
        struct boundaries recorded = {0};
        const bool read = root_periods(snapshot, &recorded, error);
        snprintf(text, size, "%s", periods_text(&recorded).text);
        return read;
    }
    if (!is_numeric(spec)) return root_text(snapshot, setting->attribute, text, size, error);
    double number = NAN;
    if (!root_number(snapshot, setting->attribute, &number, error)) return false;
    if (!isnan(number) && (spec->kind != KIND_FLAG || number != 0))
        snprintf(text, size, "%s", number_text(number).text);
    return true;
}

static bool resume_setting(struct options *options, const struct setting *setting,
                           const struct root *snapshot, const char *path, struct error *error) {
    const struct option_spec *spec = option_spec_of(options, setting->id);
    struct option_value *value = &options->value[setting->id];
    const struct option_value asked = *value;
    const bool insists = asked.given && strcmp(asked.text, "auto") != 0;
    /* A run that cannot be remeshed has no other way to go on. */
    const bool stops_remeshing = setting->id == OPTION_REMESH && strcmp(asked.text, "off") == 0;
    if (insists && (setting->rule == KEPT || stops_remeshing)) return true;

    char recorded[256];
    struct error cause = {0};
    if (!read_recorded(snapshot, setting, spec, recorded, sizeof recorded, error)) return false;
    *value = (struct option_value){.given = recorded[0]};
    if (value->given && !option_assign(options, setting->id, recorded, &cause))
        return fail(error, EXIT_USAGE, "%s: the attribute %s is damaged: %s", path,
                    setting->attribute, cause.text);
    if (!insists || option_values_equal(spec, &asked, value)) return true;
    return fail(error, EXIT_USAGE,
                "%s: was made %s %s%s%s, and cannot be resumed with %s %s; for other physics, "
                "give the snapshot as INPUT and a new directory as -o",
                path, value->given ? "with" : "without", spec->name, value->given ? " " : "",
                recorded, spec->name, asked.text);
}

bool settings_resume(struct options *options, const struct root *snapshot, const char *path,
                     struct error *error) {
    for (const struct setting *setting = settings; setting < settings_end; setting++) {
        /* The precision is that of the sums, and the ballistic model has none. */
        const bool applies =
            is_vortex(options) || !(setting->vortex_only || setting->id == OPTION_PRECISION);
        if (setting->rule != NOTED && applies &&
            !resume_setting(options, setting, snapshot, path, error))
            return false;
    }
    /* --core-size set the first cores, and must not replace those that the particles have by
     * now. */
    if (is_vortex(options)) options->value[OPTION_CORE_SIZE].given = false;
    return tidy_freestream(options, error);
}

/* ---- The stepper's history ---- */

/* The name of a row of the stepper's facts if it belongs to the history, which a stepper also takes
 * as options; else NULL. Snapshots keep the step and the time apart, as the ballistic model has
 * them too. */
static const char *history_name(int row) {
    const char *name = nbc_describe("stepper_facts", row, "name");
    return nbc_find_row("stepper_options", name) >= 0 && strcmp(name, "step") != 0 &&
                   strcmp(name, "time") != 0
               ? name
               : NULL;
}

bool history_read(struct history *history, const struct root *snapshot, struct error *error) {
    for (int h = 0; h < MOST_STEPPER_FACTS; h++) {
        history->value[h] = NAN;
        const char *name = history_name(h);
        if (name && !root_number(snapshot, name, &history->value[h], error)) return false;
        history->has[h] = !isnan(history->value[h]);
    }
    return true;
}

bool history_pass(const struct history *history, struct job *job, const nbc_solver *solver,
                  nbc_stepper *stepper) {
    nbc_status status = NBC_OK;
    for (int h = 0; h < MOST_STEPPER_FACTS && status == NBC_OK; h++)
        if (history->has[h])
            status = nbc_stepper_set_number(stepper, history_name(h), history->value[h]);
    (void)solver_did(job, solver, status);
    return job_agree(job);
}

void history_save(struct saving *saving, const nbc_solver *solver, nbc_stepper *stepper) {
    for (int h = 0; h < MOST_STEPPER_FACTS; h++) {
        const char *name = history_name(h);
        double value = NAN;
        if (name && solver_did(saving->job, solver, nbc_stepper_get_number(stepper, name, &value)))
            save_number(saving, "/", name, value);
    }
}

/* ---- Handing on ---- */

bool settings_note_problem(struct options *options, const struct problem *problem,
                           struct error *error) {
    const struct physics *physics = &problem->physics;
    if (!problem->precision_is_open &&
        !option_assign(options, OPTION_PRECISION, precision_name(problem->precision), error))
        return false;
    if (!is_vortex(options)) return true;
    if (problem->input->spacing <= 0)
        return fail(error, EXIT_USAGE,
                    "%s: the attribute spacing must be one number above 0, that of the particles' "
                    "lattice; --remesh overrides it",
                    problem->input->name);
    if (!isnan(problem->input->spacing) &&
        !option_assign(options, OPTION_REMESH, number_text(problem->input->spacing).text, error))
        return false;
    /* Not checked here, so that solver_set_physics can blame a bad kernel on the input. */
    snprintf(options->value[OPTION_KERNEL].text, PATH_MAX, "%s", physics->kernel);
    return isnan(physics->core_size) ||
           option_assign(options, OPTION_CORE_SIZE, number_text(physics->core_size).text, error);
}

void settings_announce(struct options *options, const struct job *job) {
    for (const struct setting *setting = settings; setting < settings_end; setting++)
        if (setting->rule != NOTED)
            job_broadcast(job, &options->value[setting->id], sizeof(struct option_value));
}

bool settings_pass(const struct options *options, struct job *job, nbc_solver *solver,
                   nbc_stepper *stepper) {
    static const char *const components[] = {"freestream_x", "freestream_y", "freestream_z"};
    double freestream[3];
    settings_freestream(options, freestream);
    nbc_status status = NBC_OK;
    for (int a = 0; a < 3 && status == NBC_OK; a++)
        status = nbc_stepper_set_number(stepper, components[a], freestream[a]);
    return solver_did(job, solver, status) && solver_pass_options(job, options, solver, stepper);
}

void settings_save(const struct options *options, struct saving *saving) {
    for (const struct setting *setting = settings; setting < settings_end; setting++) {
        const struct option_spec *spec = option_spec_of(options, setting->id);
        const struct option_value *value = &options->value[setting->id];
        if (setting->is_boundary || (setting->vortex_only && !is_vortex(options))) continue;
        if (!value->text[0] && spec->kind != KIND_FLAG) continue;
        if (spec->kind == KIND_NUMBER)
            save_number(saving, "/", setting->attribute, value->number);
        else if (is_numeric(spec))
            save_integer(saving, "/", setting->attribute, value->integer);
        else
            save_text(saving, "/", setting->attribute, value->text);
    }
}
