/* A solver that is evaluated again must notice whatever has changed. */
#include "topics.h"

static void new_strengths(void) {
    nbc_solver *solver = new_solver();
    const double sizes[] = {1, 1e30, 0, 1e-30};
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem task = cloud(kind, sized(300, 25), AT_SOURCES);
        EXPECT_SOLVES(solver, &task);
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            task.strength = cloud(kind, task.sources, 0).strength;
            scale_and_shift(task.strength, 3 * task.sources, sizes[i], 0);
            OK(solver, nbc_set_strengths(solver, task.sources,
                                         stored(&task, task.strength, 3 * task.sources)));
            EXPECT_EXACT(evaluate(solver, &task), &task);
        }
    }
}

static void new_field_points(void) {
    nbc_solver *solver = new_solver();
    const int64_t counts[] = {7, sized(1200, 70), 0, 30, 30};
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem task = cloud(kind, 40, AT_SOURCES);
        EXPECT_SOLVES(solver, &task);
        for (int i = 0; i < COUNT_OF(counts); i++) {
            problem moved = task;
            moved.points = counts[i];
            moved.field = cloud(kind, 0, counts[i]).field;
            if (i == 3) scale_and_shift(moved.field, 3 * moved.points, 1e6, 0);
            OK(solver,
               nbc_set_field(solver, moved.points, stored(&task, moved.field, 3 * moved.points)));
            EXPECT_EXACT(evaluate(solver, &moved), &moved);
        }
        OK(solver, nbc_set_field_at_sources(solver));
        EXPECT_EXACT(evaluate(solver, &task), &task);
    }
}

static void new_sources_under_the_same_field(void) {
    nbc_solver *solver = new_solver();
    for (int at_sources = 0; at_sources <= 1; at_sources++) {
        problem first = cloud(&PLAIN_DOUBLE, 20, at_sources ? AT_SOURCES : 9);
        EXPECT_SOLVES(solver, &first);
        problem task = cloud(&PLAIN_DOUBLE, 45, AT_SOURCES);
        scale_and_shift(task.position, 3 * task.sources, 300, -1000);
        OK(solver, nbc_set_sources(solver, task.sources, nbc_doubles(task.position),
                                   nbc_doubles(task.strength), nbc_none()));
        if (!at_sources) {
            task.field = first.field;
            task.points = first.points;
        }
        EXPECT_EXACT(evaluate(solver, &task), &task);
    }
}

static void options_change_between_evaluations(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_SINGLE, sized(200, 30), 20);
    EXPECT_SOLVES(solver, &task);
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        if (kind->own_cores) continue;
        task.kind = *kind;
        set_option(solver, "kernel", kind->kernel);
        set_option(solver, "precision", kind->single ? "single" : "double");
        EXPECT_EXACT(evaluate(solver, &task), &task);
        task.core_size *= 1.25;
        set_number(solver, "core_size", task.core_size);
        EXPECT_EXACT(evaluate(solver, &task), &task);
    }
    const char *backends[] = {"cpu", settings.backend};
    for (int i = 0; i < COUNT_OF(backends); i++) {
        set_option(solver, "backend", backends[i]);
        EXPECT_EXACT(evaluate(solver, &task), &task);
        EXPECT(fact_is(solver, "backend", backends[i]));
    }
    set_number(solver, "scale", -4);
    answer got = evaluate(solver, &task);
    scale_and_shift(task.strength, 3 * task.sources, -4, 0);
    EXPECT_EXACT(got, &task);
}

/* A sum in single precision must not cost the solver the doubles that it was given. */
static void doubles_survive_single_precision(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_SINGLE, 40, 20);
    task.floats = false;
    solve(solver, &task);
    task.kind = PLAIN_DOUBLE;
    set_option(solver, "precision", "double");
    EXPECT_EXACT(evaluate(solver, &task), &task);
}

const test_case reuse_cases[] = {
    UNSIMULATED_CASE(new_strengths),
    CASE(new_field_points),
    UNSIMULATED_CASE(new_sources_under_the_same_field),
    UNSIMULATED_CASE(options_change_between_evaluations),
    UNSIMULATED_CASE(doubles_survive_single_precision),
    {0},
};
