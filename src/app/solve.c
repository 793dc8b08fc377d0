/* nbody_curl solve: evaluates the field, compares it, saves it and reports. */
#include "app/cases.h"
#include "app/commands.h"
#include "app/portion.h"
#include "app/report.h"
#include "app/saving.h"
#include "app/shares.h"
#include "app/survey.h"
#include "app/watch.h"

#include <math.h>
#include <stdlib.h>

struct solve {
    struct job *job;
    const struct options *options;
    nbc_solver *solver;
    struct problem problem;
    struct comparison comparison;
    struct portion portion;
    struct results results;
    struct placement *places;
    char method[WORD_SIZE];
};

static bool check_options(const struct options *options, struct error *error) {
    if (option_given(options, OPTION_REPRODUCIBLE) && option_is(options, OPTION_DISTRIBUTE, "ring"))
        return fail(error, EXIT_USAGE,
                    "--reproducible cannot go with --distribute ring, whose order of summing "
                    "depends on the ranks; leave one out");
    if (option_given(options, OPTION_FIELD_POINTS) && option_given(options, OPTION_GRID))
        return fail(error, EXIT_USAGE, "-m and --grid both choose the field points; leave one out");
    if (option_given(options, OPTION_OPERAND) &&
        (option_given(options, OPTION_SOURCES) || option_given(options, OPTION_FIELD_POINTS) ||
         option_given(options, OPTION_SEED)))
        return fail(error, EXIT_USAGE,
                    "-n, -m and --seed shape the built-in case, and cannot go with the input %s",
                    option_text(options, OPTION_OPERAND));
    return true;
}

/* Field points stay in double where single would move them. */
static struct rows saved_field(const struct problem *problem) {
    struct rows field = problem->field;
    if (problem->precision == REAL64) field.type = REAL64;
    return field;
}

static bool define(struct solve *run) {
    struct job *job = run->job;
    const struct options *options = run->options;
    if (job->rank == 0) {
        double since = clock_now();
        struct input *input = option_given(options, OPTION_OPERAND)
                                  ? input_open(option_text(options, OPTION_OPERAND), &job->error)
                                  : case_open("cube", "auto", options, &job->error);
        (void)problem_define(&run->problem, input, options, &job->error);
        job_charge(job, PHASE_READ, &since);
    }
    const double evaluations = 1 + (double)option_integer(options, OPTION_REPEAT);
    (void)solver_did(job, run->solver, nbc_set_number(run->solver, "evaluations", evaluations));
    return problem_announce(&run->problem, job) &&
           solver_set_physics(job, run->solver, &run->problem);
}

static bool share(struct solve *run, const double *rate) {
    const struct problem *problem = &run->problem;
    run->portion.ring = option_is(run->options, OPTION_DISTRIBUTE, "ring");
    run->portion.keep = option_given(run->options, OPTION_REPEAT);
    return portion_plan(&run->portion, run->job, problem, rate,
                        results_bytes(problem->outputs, problem->precision));
}

static bool check_files(struct solve *run) {
    const struct problem *problem = &run->problem;
    const struct options *options = run->options;
    struct error *error = &run->job->error;
    if (!comparison_plan(&run->comparison, run->job, problem, options)) return false;
    const int64_t point_bytes = row_bytes(ROLE_FIELD, saved_field(problem).type) +
                                results_bytes(problem->outputs, problem->precision);
    if (run->job->rank == 0 && check_input_is_spared(options, problem->input, error) &&
        check_input_is_spared(options, run->comparison.file, error))
        (void)check_destinations(options, (double)problem->field_points * (double)point_bytes,
                                 error);
    return job_agree(run->job);
}

static bool load(struct solve *run, bool with_sources) {
    struct job *job = run->job;
    return (!with_sources ||
            portion_load_sources(&run->portion, job, &run->problem, run->solver)) &&
           portion_load_field(&run->portion, job, &run->problem, run->solver) &&
           solver_did(job, run->solver, nbc_prepare(run->solver, run->problem.outputs));
}

static bool balance(struct solve *run) {
    struct job *job = run->job;
    if (!option_is(run->options, OPTION_BALANCE, "speed") || job->ranks == 1) return true;
    void *rates;
    const bool shared = solver_measure_rates(job, run->solver, &rates) && share(run, rates);
    free(rates);
    return shared && load(run, run->problem.systems > 0);
}

static int ascending(const void *a, const void *b) {
    const double first = *(const double *)a;
    const double second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return 0.5 * (values[(count - 1) / 2] + values[count / 2]);
}

static const struct {
    const char *fact;
    enum phase phase;
} timings[] = {{"seconds_exchange", PHASE_DISTRIBUTE},
               {"seconds_compute", PHASE_COMPUTE},
               {"seconds_device", PHASE_DEVICE},
               {"seconds_check", PHASE_CHECK}};
enum { TIMINGS = sizeof timings / sizeof *timings };

static bool evaluate(struct solve *run) {
    struct job *job = run->job;
    const int64_t warm_ups = option_given(run->options, OPTION_REPEAT);
    const int64_t timed = warm_ups ? option_integer(run->options, OPTION_REPEAT) : 1;
    const int64_t points = share_size(run->portion.field_start, job->rank);
    double *seconds = allocate(TIMINGS * timed, sizeof *seconds, "the times", &job->error);
    struct watch watch;
    watch_begin(&watch, job, run->options, run->solver, "sum", warm_ups + timed);
    bool going = results_allocate(&run->results, job, run->problem.outputs, run->problem.precision,
                                  points) &&
                 seconds;
    for (; going && watch.done < watch.evaluations; watch.done++) {
        going = (watch.done == 0 ||
                 portion_give_again(&run->portion, job, &run->problem, run->solver)) &&
                results_evaluate(&run->results, job, run->solver);
        for (int t = 0; going && watch.done >= warm_ups && t < TIMINGS; t++)
            seconds[t * timed + watch.done - warm_ups] =
                solver_number(job, run->solver, timings[t].fact);
    }
    watch_end(&watch, job, run->solver);
    if (going) {
        for (int t = 0; t < TIMINGS; t++)
            job->seconds[timings[t].phase] += median(&seconds[t * timed], timed);
        job->seconds[PHASE_SETUP] += solver_number(job, run->solver, "seconds_setup");
        solver_text(job, run->solver, "method", run->method, sizeof run->method);
    }
    free(seconds);
    return job_agree(job);
}

static bool compare(struct solve *run) {
    struct watch watch;
    watch_begin(&watch, run->job, run->options, run->solver, "check", 1);
    (void)comparison_run(&run->comparison, run->job, run->solver, &run->results,
                         run->portion.field_start);
    watch_end(&watch, run->job, run->solver);
    return job_agree(run->job);
}

static bool save_result(struct solve *run) {
    if (!option_given(run->options, OPTION_OUTPUT)) return true;
    const struct problem *problem = &run->problem;
    struct saving saving;
    saving_begin(&saving, run->job, option_text(run->options, OPTION_OUTPUT));
    save_text(&saving, "/", "version", nbc_version());
    save_kernel(&saving, "/", &problem->physics);
    save_number(&saving, "/", "scale", problem->physics.scale);
    save_text(&saving, "/", "method", run->method);
    save_text(&saving, "/", "precision", precision_name(problem->precision));
    if (run->places) save_text(&saving, "/", "backend", run->places[0].backend);
    save_copy(&saving, ROLE_FIELD, saved_field(problem));
    for (int kind = 0; kind < OUTPUT_KINDS; kind++)
        if (run->results.values[kind])
            save_shares(&saving, output_role(kind), run->results.type, run->results.values[kind],
                        run->portion.field_start);
    return saving_end(&saving);
}

static void judge(const struct solve *run) {
    if (!option_given(run->options, OPTION_MAX_ERROR)) return;
    const double error = normalized_l2(run->comparison.norms);
    const double most = option_number(run->options, OPTION_MAX_ERROR);
    if (!isfinite(error) || error > most)
        record_failure(&run->job->error, EXIT_ACCURACY,
                       "the normalized L2 error is %.3e, which is not within --max-error %g", error,
                       most);
}

static void conclude(struct solve *run) {
    struct job *job = run->job;
    const struct options *options = run->options;
    struct report report = {job,         options, &run->problem, run->places, &run->comparison,
                            run->method, {0}};
    job->seconds[PHASE_TOTAL] = clock_now() - job->started;
    MPI_Reduce(job->seconds, report.seconds, PHASE_COUNT, MPI_DOUBLE, MPI_MAX, 0, job->world);
    if (job->rank > 0) return;
    if (table_wanted(options)) print_solve_report(&report);
    if (option_given(options, OPTION_JSON))
        (void)save_solve_report(&report, option_text(options, OPTION_JSON), &job->error);
    judge(run);
}

void run_solve(struct job *job, const struct options *options) {
    struct solve run = {.job = job, .options = options};
    /* The first survey warns before a long sum; the second has its times. */
    if (check_options(options, &job->error) && solver_open(job, options, &run.solver) &&
        define(&run) && share(&run, NULL) && check_files(&run) && load(&run, true) &&
        balance(&run) && survey_ranks(job, options, run.solver, &run.places) && evaluate(&run) &&
        survey_ranks(job, options, run.solver, &run.places) && compare(&run) && save_result(&run))
        conclude(&run);
    free(run.places);
    results_free(&run.results);
    portion_free(&run.portion);
    comparison_close(&run.comparison);
    problem_close(&run.problem);
    nbc_destroy(run.solver);
}
