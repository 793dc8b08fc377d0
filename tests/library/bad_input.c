/* A bad call gives an error with a message, and leaves the solver as it was. */
#include "topics.h"

#include <math.h>

enum { COUNT = 140 };

typedef struct victim {
    nbc_solver *solver;
    problem task;
    answer before;
    nbc_array good; /* COUNT rows that differ from those that the solver has */
} victim;

static victim new_victim(void) {
    victim v = {.solver = new_solver(), .task = cloud(&RICH_DOUBLE, COUNT, 6)};
    v.before = solve(v.solver, &v.task);
    v.good = nbc_doubles(cloud(&PLAIN_DOUBLE, COUNT, 0).position);
    EXPECT_EXACT(v.before, &v.task);
    return v;
}

#define EXPECT_UNHARMED(v) EXPECT_SAME_BITS(evaluate((v).solver, &(v).task), (v).before)

static void bad_options(void) {
    const char *const pairs[][2] = {
        {"colour", "red"},        {"backend", "vulkan"},     {"backend", ""},
        {"device", "-1"},         {"device", "0,,1"},        {"device", "0,"},
        {"device", "first"},      {"precision", "half"},     {"kernel", "plummer"},
        {"core_size", "-1"},      {"core_size", "nan"},      {"core_size", "inf"},
        {"core_size", "1e999"},   {"core_size", "0.1mm"},    {"core_size", ""},
        {"scale", "nan"},         {"magnetic", "perhaps"},   {"block_size", "100"},
        {"block_size", "2048"},   {"block_size", "-32"},     {"threads", "-1"},
        {"threads", "1.5"},       {"threads", "1e30"},       {"distribute", "star"},
        {"reproducible", "2"},    {"memory_limit", "-1"},    {"memory_limit", "12Q"},
        {"memory_limit", "lots"}, {"memory_limit", "1e300"},
    };
    victim v = new_victim();
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        describe("%s = %s", pairs[i][0], pairs[i][1]);
        REFUSED(v.solver, nbc_set_option(v.solver, pairs[i][0], pairs[i][1]));
        EXPECT_MESSAGE(v.solver, pairs[i][0]);
    }
    describe("after the table");
    REFUSED(v.solver, nbc_set_option(v.solver, "kernel", "gaussian"));
    EXPECT_MESSAGE(v.solver, "gaussian-erf");
    char *long_text = scratch(5000, 1);
    for (int i = 0; i < 4999; i++)
        long_text[i] = "%s%n"[i % 4];
    REFUSED(v.solver, nbc_set_option(v.solver, "kernel", long_text));
    REFUSED(v.solver, nbc_set_option(v.solver, long_text, "1"));
    REFUSED(v.solver, nbc_set_option(v.solver, NULL, "1"));
    REFUSED(v.solver, nbc_set_option(v.solver, "kernel", NULL));
    REFUSED(v.solver, nbc_set_number(v.solver, NULL, 1));
    REFUSED(v.solver, nbc_set_number(v.solver, "kernel", 1));
    REFUSED(v.solver, nbc_set_number(v.solver, "scale", NAN));
    REFUSED(v.solver, nbc_set_number(v.solver, "threads", INFINITY));
    EXPECT_UNHARMED(v);
}

static void bad_arrays(void) {
    victim v = new_victim();
    nbc_solver *solver = v.solver;
    nbc_array good = v.good, none = nbc_none();
    const nbc_array bad[] = {nbc_doubles(NULL),
                             {good.data, 3, NBC_HOST, 0, 0},
                             {good.data, -1, NBC_HOST, 0, 0},
                             {good.data, NBC_FLOAT64, 2, 0, 0}};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        describe("array %d", i);
        REFUSED(solver, nbc_set_sources(solver, COUNT, bad[i], good, none));
        REFUSED(solver, nbc_set_sources(solver, COUNT, good, bad[i], none));
        REFUSED(solver, nbc_set_sources(solver, COUNT, good, good, bad[i]));
        REFUSED(solver, nbc_set_strengths(solver, COUNT, bad[i]));
        REFUSED(solver, nbc_set_field(solver, COUNT, bad[i]));
        REFUSED(solver, nbc_evaluate(solver, bad[i], none, none));
        REFUSED(solver, nbc_evaluate(solver, good, none, bad[i]));
        REFUSED(solver, nbc_evaluate_reference(solver, 2, NULL, none, bad[i], none));
    }
    REFUSED(solver, nbc_set_sources(solver, COUNT, none, good, none));
    REFUSED(solver, nbc_set_sources(solver, COUNT, good, none, none));
    REFUSED(solver, nbc_set_field(solver, COUNT, none));
    REFUSED(solver, nbc_evaluate(solver, none, none, none));
    EXPECT_UNHARMED(v);
}

static void bad_counts(void) {
    victim v = new_victim();
    nbc_solver *solver = v.solver;
    nbc_array good = v.good, none = nbc_none();
    REFUSED(solver, nbc_set_sources(solver, -1, good, good, none));
    REFUSED(solver, nbc_set_field(solver, INT64_MIN, good));
    REFUSED(solver, nbc_set_strengths(solver, COUNT - 1, good));
    REFUSED(solver, nbc_set_strengths(solver, 0, good));
    /* No array could be this long, so it must not be read. */
    EXPECT(nbc_set_field(solver, INT64_MAX, good) != NBC_OK && *nbc_message(solver));
    EXPECT(nbc_set_sources(solver, INT64_MAX / 3, good, good, none) != NBC_OK);
    REFUSED(solver, nbc_prepare(solver, 0));
    REFUSED(solver, nbc_prepare(solver, 1 << 20));
    REFUSED(solver, nbc_evaluate_reference(solver, -1, NULL, good, none, none));
    REFUSED(solver, nbc_evaluate_reference(solver, 7, NULL, good, none, none));
    REFUSED(solver, nbc_evaluate_reference(solver, 2, (int64_t[]){0, 6}, good, none, none));
    REFUSED(solver, nbc_evaluate_reference(solver, 1, (int64_t[]){-1}, good, none, none));
    EXPECT_UNHARMED(v);
}

#define REFUSED_AT_ROW_137(solver, call) (REFUSED(solver, call), EXPECT_MESSAGE(solver, "137"))

static void values_that_are_not_finite(void) {
    victim v = new_victim();
    nbc_solver *solver = v.solver;
    nbc_array good = v.good, none = nbc_none();
    const double poisons[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 2 * COUNT_OF(poisons); i++) {
        problem spoilt = cloud(&RICH_DOUBLE, COUNT, 0);
        spoilt.floats = i % 2;
        spoilt.position[3 * 137 + i / 2] = poisons[i / 2];
        spoilt.cores[137] = i < 4 ? poisons[i / 2] : -0.5;
        nbc_array bad = stored(&spoilt, spoilt.position, 3 * spoilt.sources);
        nbc_array bad_cores = stored(&spoilt, spoilt.cores, COUNT);
        REFUSED_AT_ROW_137(solver, nbc_set_sources(solver, COUNT, bad, good, none));
        REFUSED_AT_ROW_137(solver, nbc_set_sources(solver, COUNT, good, bad, none));
        REFUSED_AT_ROW_137(solver, nbc_set_sources(solver, COUNT, good, good, bad_cores));
        REFUSED_AT_ROW_137(solver, nbc_set_strengths(solver, COUNT, bad));
        REFUSED_AT_ROW_137(solver, nbc_set_field(solver, COUNT, bad));
    }
    EXPECT_UNHARMED(v);
}

static void bad_systems(void) {
    victim v = new_victim();
    nbc_solver *solver = v.solver;
    REFUSED(solver, nbc_set_systems(solver, -1, (int64_t[]){COUNT}));
    REFUSED(solver, nbc_set_systems(solver, 2, NULL));
    REFUSED(solver, nbc_set_systems(solver, 2, (int64_t[]){COUNT + 1, -1}));
    REFUSED(solver, nbc_set_systems(solver, 3, (int64_t[]){INT64_MAX, INT64_MAX, COUNT + 2}));
    EXPECT_UNHARMED(v);

    describe("separate field points");
    OK(solver, nbc_set_systems(solver, 2, (int64_t[]){COUNT - 1, 1}));
    REFUSED(solver, nbc_evaluate(solver, v.good, nbc_none(), nbc_none()));
    describe("sizes that do not add up");
    OK(solver, nbc_set_field_at_sources(solver));
    OK(solver, nbc_set_systems(solver, 2, (int64_t[]){COUNT - 1, 2}));
    REFUSED(solver, nbc_evaluate(solver, v.good, nbc_none(), nbc_none()));
    OK(solver, nbc_set_systems(solver, 0, NULL));
    EXPECT_SAME_BITS(solve(solver, &v.task), v.before);
}

static void options_that_clash(void) {
    victim v = new_victim();
    nbc_solver *solver = v.solver;
    set_option(solver, "kernel", "auto");
    REFUSED(solver, nbc_prepare(solver, NBC_CURL));
    EXPECT_MESSAGE(solver, "kernel");
    set_option(solver, "kernel", v.task.kind.kernel);
    set_option(solver, "distribute", "ring");
    set_option(solver, "reproducible", "true");
    REFUSED(solver, nbc_prepare(solver, NBC_CURL));
    set_option(solver, "distribute", "replicate");
    set_option(solver, "reproducible", "false");
    EXPECT_UNHARMED(v);
}

static void calls_out_of_order(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_DOUBLE, 5, 5);
    nbc_array rows = nbc_doubles(copy_of(task.field, 15));
    const char *text = NULL;
    double number = 0;
    REFUSED(solver, nbc_evaluate(solver, rows, nbc_none(), nbc_none()));
    REFUSED(solver, nbc_set_strengths(solver, 5, rows));
    REFUSED(solver, nbc_measure_rate(solver, &number));
    REFUSED(solver, nbc_get_text(solver, "device_name", &text));
    OK(solver, nbc_set_field(solver, 5, rows));
    REFUSED(solver, nbc_evaluate_reference(solver, 5, NULL, rows, nbc_none(), nbc_none()));
    EXPECT_SOLVES(solver, &task);
}

static void bad_questions(void) {
    victim v = new_victim();
    nbc_solver *solver = v.solver;
    const char *backend = settings.backend, *text = NULL;
    double number = 0;
    int whole = 0;
    REFUSED(solver, nbc_get_text(solver, "colour", &text));
    REFUSED(solver, nbc_get_text(solver, NULL, &text));
    REFUSED(solver, nbc_get_text(solver, "kernel", NULL));
    REFUSED(solver, nbc_get_number(solver, "kernel", &number));
    REFUSED(solver, nbc_get_number(solver, NULL, &number));
    REFUSED(solver, nbc_get_number(solver, "threads", NULL));
    REFUSED(solver, nbc_measure_rate(solver, NULL));
    REFUSED(solver, nbc_device_count(solver, "vulkan", &whole));
    REFUSED(solver, nbc_device_count(solver, NULL, &whole));
    REFUSED(solver, nbc_device_count(solver, backend, NULL));
    REFUSED(solver, nbc_device_text(solver, backend, -1, "name", &text));
    REFUSED(solver, nbc_device_text(solver, backend, 97, "name", &text));
    REFUSED(solver, nbc_device_text(solver, backend, 0, "colour", &text));
    REFUSED(solver, nbc_device_text(solver, backend, 0, NULL, &text));
    REFUSED(solver, nbc_device_text(solver, backend, 0, "name", NULL));
    REFUSED(solver, nbc_device_for_rank(solver, backend, -1, &whole));
    REFUSED(solver, nbc_device_for_rank(solver, backend, 0, NULL));
    EXPECT_UNHARMED(v);
}

static void null_solver(void) {
    double values[3] = {0};
    nbc_array row = nbc_doubles(values), none = nbc_none();
    const char *text = NULL;
    int whole = 0;
    const nbc_status statuses[] = {
        nbc_create(NULL),
        nbc_set_option(NULL, "kernel", "offset"),
        nbc_set_number(NULL, "scale", 1),
        nbc_set_progress(NULL, NULL, NULL),
        nbc_set_stream(NULL, NULL),
        nbc_set_sources(NULL, 1, row, row, none),
        nbc_set_strengths(NULL, 1, row),
        nbc_set_field(NULL, 1, row),
        nbc_set_field_at_sources(NULL),
        nbc_set_systems(NULL, 0, NULL),
        nbc_prepare(NULL, NBC_CURL),
        nbc_evaluate(NULL, row, none, none),
        nbc_evaluate_reference(NULL, 1, NULL, row, none, none),
        nbc_measure_rate(NULL, values),
        nbc_get_text(NULL, "kernel", &text),
        nbc_get_number(NULL, "threads", values),
        nbc_device_count(NULL, "cpu", &whole),
        nbc_device_text(NULL, "cpu", 0, "name", &text),
        nbc_device_for_rank(NULL, "cpu", 0, &whole),
    };
    for (int i = 0; i < COUNT_OF(statuses); i++) {
        describe("call %d", i);
        EXPECT(statuses[i] == NBC_ERROR_ARGUMENT);
    }
    EXPECT(nbc_message(NULL) && !nbc_warning(NULL, 0));
    nbc_destroy(NULL);
}

const test_case bad_input_cases[] = {
    UNSIMULATED_CASE(bad_options),        UNSIMULATED_CASE(bad_arrays),
    UNSIMULATED_CASE(bad_counts),         UNSIMULATED_CASE(values_that_are_not_finite),
    UNSIMULATED_CASE(bad_systems),        UNSIMULATED_CASE(options_that_clash),
    UNSIMULATED_CASE(calls_out_of_order), UNSIMULATED_CASE(bad_questions),
    UNSIMULATED_CASE(null_solver),        {0},
};
