/* nbody_curl trace: follows field lines or streamlines, and finds the magnetic axis. */
#include "app/common/commands.h"
#include "app/common/numbers.h"
#include "app/common/opening.h"
#include "app/common/placement_gather.h"
#include "app/common/portion.h"
#include "app/common/preflight.h"
#include "app/common/shares.h"
#include "app/common/uniform_field.h"
#include "app/trace/lines_file.h"
#include "app/trace/report_trace.h"
#include "io/coils.h"

#include <stdlib.h>
#include <string.h>

/* Of a sum in single precision. */
static const double single_rounding = 1e-6;

/* In the starts' distance from the origin. Each doubling costs the interpolant another level. */
static const double most_fitted_reach = 1e6;

struct trace {
    struct job *job;
    const struct options *options;
    struct problem problem;
    struct portion portion;
    struct tracer tracer;
    struct region region;
    struct rules rules;
    struct magnetic_axis axis;
    int64_t count; /* of this rank's lines */
    double (*starts)[3];
    struct line *lines;
    struct findings findings;
    struct placement *places;
};

static bool read_region(struct trace *run, struct error *error) {
    const char *text = option_text(run->options, OPTION_REGION);
    double v[4];
    if (!option_given(run->options, OPTION_REGION)) return true;
    if (!parse_numbers(text, ":,:", v) || v[0] >= v[1] || v[2] >= v[3])
        return fail(error, EXIT_USAGE,
                    "--region must be R0:R1,Z0:Z1, with R0 < R1 and Z0 < Z1, not '%s'", text);
    run->region = (struct region){{v[0], v[1]}, {v[2], v[3]}};
    run->rules.region = &run->region;
    return true;
}

static bool read_options(struct trace *run) {
    const struct options *options = run->options;
    struct error *error = &run->job->error;
    const bool has_length = option_given(options, OPTION_LENGTH);
    run->rules = (struct rules){
        .accuracy = option_number(options, OPTION_ACCURACY),
        .length = has_length ? option_number(options, OPTION_LENGTH) : INFINITY,
        .crossings = option_integer(options, OPTION_TRANSITS),
        .planes = 1,
        .path_crossings = !option_given(options, OPTION_OUTPUT) ? 0
                          : has_length                          ? INT64_MAX
                                       : option_integer(options, OPTION_SAVED_TRANSITS)};
    if (!option_given(options, OPTION_OPERAND) || !option_given(options, OPTION_FIELD))
        return fail(error, EXIT_USAGE,
                    "trace needs an INPUT and --start FILE; see 'nbody_curl trace --help'");
    if (has_length == option_given(options, OPTION_TRANSITS))
        return fail(error, EXIT_USAGE, "trace needs either --transits K or --length S");
    if (run->rules.length == 0) return fail(error, EXIT_USAGE, "--length must be more than 0");
    if (run->rules.accuracy < 1e-12 || run->rules.accuracy > 1e-2)
        return fail(error, EXIT_USAGE, "--accuracy must be from 1e-12 to 1e-2");
    return uniform_field_read(options, run->tracer.freestream, error) && read_region(run, error);
}

/* On rank 0 alone. A line is followed in double precision, whatever the files hold. */
static bool read_input(struct trace *run) {
    struct job *job = run->job;
    struct problem *problem = &run->problem;
    if (!problem_define(problem, open_named(job, run->options, FOR_SOLVE), run->options, job))
        return false;
    problem->field.type = REAL64;
    problem->is_likely_single = false;
    if (!option_is(run->options, OPTION_PRECISION, "single")) problem->precision = REAL64;
    if (!uniform_field_check(run->tracer.freestream, problem, &job->error)) return false;
    if (problem->field_points == 0)
        return fail(&job->error, EXIT_USAGE, "%s: has no points to start from",
                    problem->field_input->name);
    return lines_file_check(job, run->options, problem);
}

static bool load(struct trace *run) {
    struct job *job = run->job;
    struct problem *problem = &run->problem;
    struct portion *portion = &run->portion;
    nbc_solver *solver = run->tracer.solver;
    void *starts = NULL;
    double since = clock_now();
    job->funnels_files = true;
    if (job->rank == 0) (void)read_input(run);
    job_charge(job, PHASE_READ, &since);
    if (!problem_announce(problem, job) ||
        (job->is_preflight && !preflight_measure(job, run->options, problem)))
        return false;
    portion->bringing =
        problem_is_replicated(problem, run->options) ? BRING_ALL_ON_RANK_0 : BRING_EVEN_SHARES;
    const bool done = solver_set_physics(job, solver, problem) &&
                      portion_plan(portion, job, problem, NULL) &&
                      portion_load_sources(portion, job, problem, solver) &&
                      stream_deal(job, problem->field, portion->field_start, &starts);
    run->starts = starts;
    if (done) run->count = share_size(portion->field_start, job->rank);
    return done;
}

/* A periodic sum's box spans its points along the open axes, and may be only so many periods long.
 * So the field is then asked for only near the lines: not all over a large cell, nor in images. */
static void keep_near_lines(struct tracer *tracer, const struct boundaries *boundaries) {
    for (int a = 0; a < 3; a++) {
        if (boundaries->period[a] == 0) continue;
        interpolant_confine(&tracer->interpolant, boundaries->period[a]);
        tracer->knows_symmetry = true;
    }
}

/* The lines can be no more accurate than the sums. Collective. */
static bool prepare(struct trace *run) {
    struct job *job = run->job;
    struct tracer *tracer = &run->tracer;
    (void)solver_did(job, tracer->solver,
                     nbc_set_field(tracer->solver, run->count, host_array(run->starts, REAL64)));
    if (!job_agree(job) || !solver_did(job, tracer->solver, nbc_prepare(tracer->solver, NBC_CURL)))
        return false;
    tracer->tolerance = fmax(solver_number(job, tracer->solver, "tolerance"),
                             option_is(run->options, OPTION_PRECISION, "single") * single_rounding);
    run->findings.accuracy = fmax(run->rules.accuracy, tracer->tolerance);
    const bool has_tolerance = solver_number(job, tracer->solver, "tolerance") > 0;
    char kind[WORD_SIZE];
    solver_text(job, tracer->solver, "device_kind", kind, sizeof kind);
    tracer->call_points = strcmp(kind, "gpu") == 0 || has_tolerance ? 512 : 8;
    double farthest = 0;
    for (int64_t i = 0; i < run->count; i++)
        farthest = fmax(farthest, norm(vector_of(run->starts[i])));
    const double longest =
        fmin(run->rules.length, most_fitted_reach * (farthest > 0 ? farthest : 1));
    const double reach = isinf(run->rules.length) ? DEFAULT_REACH * farthest : farthest + longest;
    run->lines = allocate(run->count, sizeof *run->lines, "the lines", &job->error);
    if (interpolant_open(&tracer->interpolant, reach, run->rules.accuracy, &job->error))
        keep_near_lines(tracer, &run->problem.physics.boundaries);
    tracer->interpolant.uniform = vector_of(tracer->freestream);
    return job_agree(job);
}

/* Collective. */
static bool find_axis(struct trace *run) {
    struct job *job = run->job;
    if (!option_given(run->options, OPTION_FIND_AXIS)) return true;
    if (job->rank == 0) {
        const struct coils *coils = coils_of(run->problem.input);
        (void)axis_find(&run->axis, &run->tracer, run->starts[0], coils ? coils->periods : 1,
                        &run->rules);
    }
    if (!tracer_rest(&run->tracer)) return false;
    job_broadcast(job, &run->axis, sizeof run->axis);
    run->rules.axis = &run->axis.curve;
    run->findings.axis = &run->axis;
    return true;
}

/* Collective. */
static bool follow(struct trace *run) {
    double since = clock_now();
    if (!find_axis(run)) return false;
    for (int64_t i = 0; i < run->count; i++)
        line_begin(&run->lines[i], run->starts[i], &run->rules);
    (void)tracer_follow(&run->tracer, run->lines, run->count, &run->rules);
    const bool done = tracer_rest(&run->tracer);
    job_charge(run->job, PHASE_COMPUTE, &since);
    return done;
}

static bool take_fates(void *all, int64_t first, int64_t count, const void *rows,
                       struct error *error) {
    (void)error;
    memcpy((struct fate *)all + first, rows, (size_t)count * sizeof(struct fate));
    return true;
}

/* Collective. */
static bool gather_fates(struct trace *run) {
    struct job *job = run->job;
    struct findings *findings = &run->findings;
    findings->lines = job->rank == 0 ? run->problem.field_points : 0;
    findings->fates = allocate(findings->lines, sizeof(struct fate), "the lines", &job->error);
    struct fate *mine = allocate(run->count, sizeof *mine, "the lines", &job->error);
    for (int64_t i = 0; mine && i < run->count; i++) {
        const struct line *line = &run->lines[i];
        mine[i] = (struct fate){line->ending,
                                llabs(line->sector - line->first_sector),
                                line->length,
                                {line->position[0], line->position[1], line->position[2]},
                                findings->axis ? axis_iota_of(findings->axis, line) : NAN};
    }
    const bool done =
        job_agree(job) &&
        stream_collect(job, mine, sizeof *mine, run->portion.field_start,
                       (struct consumer){take_fates, findings->fates}, PHASE_GATHER, PHASE_GATHER);
    free(mine);
    return done;
}

static void conclude(struct trace *run) {
    struct job *job = run->job;
    const struct options *options = run->options;
    struct method method;
    solver_method(job, run->tracer.solver, &run->problem, &method);
    /* The report counts the points that were summed. */
    MPI_Allreduce(&run->tracer.summed_points, &run->problem.field_points, 1, MPI_INT64_T, MPI_SUM,
                  job->world);
    struct report report = {.job = job,
                            .options = options,
                            .problem = &run->problem,
                            .places = run->places,
                            .method = &method};
    report_take_times(&report, job, run->tracer.solver);
    if (job->rank > 0) return;
    if (table_wanted(options)) print_trace_report(&report, &run->findings);
    if (option_given(options, OPTION_JSON))
        (void)save_trace_report(&report, &run->findings, option_text(options, OPTION_JSON),
                                &job->error);
}

void run_trace(struct job *job, const struct options *options) {
    struct trace run = {.job = job, .options = options, .tracer.job = job};
    if (read_options(&run) && solver_open(job, options, &run.tracer.solver) &&
        preflight_has_input(job, options) && load(&run) && prepare(&run) && !job->is_preflight &&
        placement_gather(job, options, run.tracer.solver, &run.places) && follow(&run) &&
        gather_fates(&run) &&
        (!option_given(options, OPTION_OUTPUT) ||
         lines_file_save(job, options, run.lines, run.portion.field_start[job->rank], run.count,
                         run.findings.axis)) &&
        placement_add_totals(job, run.tracer.solver, run.places))
        conclude(&run);
    for (int64_t i = 0; run.lines && i < run.count; i++)
        line_free(&run.lines[i]);
    free(run.lines);
    free(run.starts);
    free(run.findings.fates);
    free(run.places);
    tracer_close(&run.tracer);
    portion_free(&run.portion);
    problem_close(&run.problem);
    nbc_destroy(run.tracer.solver);
}
