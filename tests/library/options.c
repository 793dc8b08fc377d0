/* How options are spelt, what they default to, and what is reported afterwards. */
#include "topics.h"

#include <math.h>
#include <string.h>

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

static bool same_text(const char *text, const char *wanted) {
    return text && strcmp(text, wanted) == 0;
}

static void every_option_takes_its_default_and_its_choices(void) {
    const char *tables[] = {"options", "stepper_options"};
    for (int t = 0; t < COUNT_OF(tables); t++) {
        const char *table = tables[t], *name, *word;
        for (int row = 0; (name = nbc_describe(table, row, "name")); row++) {
            describe("%s", name);
            const char *initial = nbc_describe(table, row, "default");
            EXPECT(nbc_find_row(table, name) == row && nbc_describe(table, row, "help"));
            EXPECT(!initial || nbc_check_value(table, row, initial, NULL, NULL, 0) == NBC_OK);
            EXPECT(nbc_check_value(table, row, "nonsense", NULL, NULL, 0) == NBC_ERROR_ARGUMENT);
            for (int i = 0; (word = nbc_describe_choice(table, row, i)); i++)
                EXPECT(nbc_check_value(table, row, word, NULL, NULL, 0) == NBC_OK);
        }
    }
}

static void checking_a_value_gives_its_number_or_a_reason(void) {
    const int limit = nbc_find_row("options", "Memory-Limit");
    const int threads = nbc_find_row("options", "threads");
    double number = 0;
    char reason[8];
    EXPECT(nbc_check_value("options", limit, "2M", &number, NULL, 0) == NBC_OK && number == 0x1p21);
    EXPECT(nbc_check_value("options", threads, "1e1", &number, NULL, 0) == NBC_OK && number == 10);
    EXPECT(nbc_check_value("options", threads, "-1", &number, reason, sizeof reason) != NBC_OK);
    EXPECT(same_text(reason, "must be") && number == 10);
    EXPECT(nbc_check_value("options", threads, NULL, NULL, NULL, 0) == NBC_ERROR_ARGUMENT);
    EXPECT(nbc_check_value("facts", 0, "1", NULL, NULL, 0) == NBC_ERROR_ARGUMENT);
}

static void tables_answer_only_what_they_have(void) {
    EXPECT(nbc_find_row("options", "epsilon") == nbc_find_row("options", "core_size"));
    EXPECT(1 << nbc_find_row("outputs", "gradient") == NBC_GRADIENT);
    EXPECT(nbc_find_row("options", "colour") == -1 && nbc_find_row(NULL, NULL) == -1);
    EXPECT(!nbc_describe("options", -1, "name") && !nbc_describe("facts", 1000, "name"));
    EXPECT(!nbc_describe("colours", 0, "name") && !nbc_describe("outputs", 0, NULL));
    EXPECT(!nbc_describe_choice("options", 0, -1) && !nbc_describe_choice("facts", 0, 0));
}

static void every_fact_is_known_when_its_row_says(void) {
    problem task = cloud(&PLAIN_SINGLE, 30, 11);
    nbc_solver *solver = new_solver();
    load(solver, &task);
    for (int is_prepared = 0; is_prepared < 2; is_prepared++) {
        const char *name, *text = NULL;
        double number;
        for (int row = 0; (name = nbc_describe("facts", row, "name")); row++) {
            describe("%s", name);
            const bool known =
                is_prepared || same_text(nbc_describe("facts", row, "known"), "always");
            const bool is_text = same_text(nbc_describe("facts", row, "type"), "text");
            EXPECT((nbc_get_text(solver, name, &text) == NBC_OK && text) == (known && is_text));
            EXPECT((nbc_get_number(solver, name, &number) == NBC_OK) == (known && !is_text));
        }
        OK(solver, nbc_prepare(solver, NBC_CURL));
    }
}

const test_case option_cases[] = {
    UNSIMULATED_CASE(defaults),
    UNSIMULATED_CASE(spellings),
    UNSIMULATED_CASE(per_source_cores_win_over_the_option),
    UNSIMULATED_CASE(warnings_about_cores),
    UNSIMULATED_CASE(facts),
    UNSIMULATED_CASE(measuring_the_rate_keeps_the_data),
    UNSIMULATED_CASE(every_option_takes_its_default_and_its_choices),
    UNSIMULATED_CASE(checking_a_value_gives_its_number_or_a_reason),
    UNSIMULATED_CASE(tables_answer_only_what_they_have),
    UNSIMULATED_CASE(every_fact_is_known_when_its_row_says),
    {0},
};
