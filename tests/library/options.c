/* How options are spelt, what they default to, and what is reported afterwards. */
#include "topics.h"

#include <math.h>

static void defaults(void) {
    problem task = cloud(&PLAIN_DOUBLE, 30, AT_SOURCES);
    task.core_size = 1e-3;
    nbc_solver *solver = new_solver();
    set_number(solver, "core_size", task.core_size);
    OK(solver, nbc_set_sources(solver, task.sources, nbc_doubles(task.position),
                               nbc_doubles(task.strength), nbc_none()));
    EXPECT_EXACT(evaluate(solver, &task), &task);
    EXPECT(fact_is(solver, "kernel", "offset") && fact_is(solver, "precision", "double"));
    EXPECT(fact_is(solver, "method", "direct") && !nbc_warning(solver, 0));
}

static void spellings(void) {
    problem task = cloud(&PLAIN_SINGLE, 30, 10);
    nbc_solver *solver = new_solver();
    load(solver, &task);
    task.kind = (variant){"gaussian-erf", false, false, ALL_OUTPUTS};
    set_option(solver, "kernel", "  Gaussian-ERF ");
    set_option(solver, "precision", "DOUBLE");
    set_option(solver, "memory-limit", "2G");
    set_option(solver, "magnetic", " False");
    set_number(solver, "reproducible", 1);
    const char *names[] = {"core-size", "epsilon"}, *values[] = {" 2.5e-1 ", ".5"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        set_option(solver, names[i], values[i]);
        task.core_size = 0.25 * (i + 1);
        EXPECT_EXACT(evaluate(solver, &task), &task);
    }
    EXPECT(fact_is(solver, "kernel", "gaussian-erf"));
}

static void per_source_cores_win_over_the_option(void) {
    problem task = cloud(&RICH_DOUBLE, 30, 10);
    task.core_size = 7;
    EXPECT_SOLVES(new_solver(), &task);
}

static void warnings_about_cores(void) {
    if (!backend_is("cpu")) skip("the same on every back end");
    const struct {
        const char *kernel;
        double core_size;
        bool warns;
    } trials[] = {{"rosenhead", 0, true}, {"rosenhead", 0.1, false}, {"singular", 0.1, true},
                  {"singular", 0, false}, {"gaussian-erf", 0, true}, {"offset", 0, false}};
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_DOUBLE, 10, 5);
    for (int i = 0; i < COUNT_OF(trials); i++) {
        describe("%s, core %g", trials[i].kernel, trials[i].core_size);
        task.kind.kernel = trials[i].kernel;
        task.core_size = trials[i].core_size;
        EXPECT_SOLVES(solver, &task);
        EXPECT((nbc_warning(solver, 0) != NULL) == trials[i].warns);
        EXPECT(!nbc_warning(solver, 1) && !nbc_warning(solver, -1));
    }
}

static void facts(void) {
    problem task = cloud(&PLAIN_SINGLE, 30, 11);
    nbc_solver *solver = new_solver();
    load(solver, &task);
    OK(solver, nbc_prepare(solver, NBC_CURL));
    EXPECT(fact_is(solver, "backend", settings.backend) && !fact_is(solver, "device_name", ""));
    EXPECT(fact_is(solver, "precision", "single"));
    EXPECT(number_fact(solver, "device") < number_fact(solver, "devices"));
    EXPECT(number_fact(solver, "threads") >= 1 && number_fact(solver, "cores") >= 1);
    EXPECT_EXACT(evaluate(solver, &task), &task);
    EXPECT(number_fact(solver, "field_points") == 11 && number_fact(solver, "interactions") == 330);
    EXPECT(number_fact(solver, "seconds_device") <= number_fact(solver, "seconds_compute"));
    const char *times[] = {"seconds_setup", "seconds_exchange", "seconds_device", "seconds_check"};
    for (int i = 0; i < COUNT_OF(times); i++)
        EXPECT(number_fact(solver, times[i]) >= 0);
}

static void measuring_the_rate_keeps_the_data(void) {
    if (settings.small && !backend_is("cpu")) skip("a whole launch is too long for --small");
    problem task = cloud(&PLAIN_SINGLE, 30, 11);
    nbc_solver *solver = new_solver();
    answer before = solve(solver, &task);
    double rate = NAN;
    OK(solver, nbc_measure_rate(solver, &rate));
    EXPECT(isfinite(rate) && rate > 0);
    EXPECT_SAME_BITS(evaluate(solver, &task), before);
}

const test_case option_cases[] = {
    UNSIMULATED_CASE(defaults),
    UNSIMULATED_CASE(spellings),
    UNSIMULATED_CASE(per_source_cores_win_over_the_option),
    UNSIMULATED_CASE(warnings_about_cores),
    UNSIMULATED_CASE(facts),
    UNSIMULATED_CASE(measuring_the_rate_keeps_the_data),
    {0},
};
