/* Small runs of every pass of the fast multipole method, for the checkers. tests/fmm has the rest.
 */
#include "topics.h"

static nbc_solver *tree_solver(void) {
    nbc_solver *solver = new_solver();
    use_small_tree(solver);
    return solver;
}

static void expect_fast_sum(nbc_solver *solver, const problem *task) {
    EXPECT_CLOSE(evaluate(solver, task), exact(task), SMALL_TREE_TOLERANCE);
    expect_real_tree(solver);
}

static void fmm_passes(void) {
    nbc_solver *solver = tree_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem task = strand(kind, sized(700, 150), kind->own_cores ? AT_SOURCES : sized(600, 99));
        load(solver, &task);
        expect_fast_sum(solver, &task);
        if (settings.simulated) return; /* the rest would take it a minute */
        task.strength = cloud(kind, task.sources, 0).strength;
        OK(solver,
           nbc_set_strengths(solver, task.sources, stored(&task, task.strength, 3 * task.sources)));
        expect_fast_sum(solver, &task);
    }
}

/* No level would part the sources. The tree ends with the points' leaves, and slices their cell. */
static void fmm_with_a_crowded_leaf(void) {
    nbc_solver *solver = tree_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem task = cloud(kind, sized(2600, 1100), 30);
        scale_and_shift(task.position, 3 * task.sources, 1e-9, -1);
        load(solver, &task);
        expect_fast_sum(solver, &task);
        EXPECT(number_fact(solver, "levels") == 4);
    }
}

static void fmm_with_next_to_nothing(void) {
    const int sizes[][2] = {{0, 5}, {5, 0}, {1, 1}, {1, AT_SOURCES}, {1, 70}, {70, 1}};
    nbc_solver *solver = tree_solver();
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        describe("%d sources, %d points", sizes[i][0], sizes[i][1]);
        problem task = cloud(&PLAIN_SINGLE, sizes[i][0], sizes[i][1]);
        EXPECT_CLOSE(solve(solver, &task), exact(&task), SMALL_TREE_TOLERANCE);
    }
    describe("all in one place");
    problem task = unit_particles(&RICH_DOUBLE, 90, 40, 0.1);
    EXPECT_CLOSE(solve(solver, &task), exact(&task), SMALL_TREE_TOLERANCE);
    describe("no strength");
    task = strand(&PLAIN_SINGLE, 90, 40);
    scale_and_shift(task.strength, 3 * task.sources, 0, 0);
    EXPECT_SOLVES(solver, &task);
}

static void fmm_after_a_change_of_backend(void) {
    if (backend_is("cpu")) skip("it takes a second back end");
    nbc_solver *solver = tree_solver();
    problem task = strand(&PLAIN_SINGLE, 200, 150);
    load(solver, &task);
    for (int turn = 0; turn < 3; turn++) {
        set_option(solver, "backend", turn % 2 ? "cpu" : settings.backend);
        expect_fast_sum(solver, &task);
    }
}

static void fmm_without_double_precision(void) {
    hide_double_precision();
    nbc_solver *solver = tree_solver();
    problem task = strand(&PLAIN_SINGLE, 200, 150);
    load(solver, &task);
    expect_fast_sum(solver, &task);

    /* The check must not compare single precision with itself. */
    set_option(solver, "method", "direct");
    evaluate(solver, &task);
    EXPECT(number_fact(solver, "sampled_error_curl") > 1e-9);

    /* It must not claim what it has no means to reach or to check. */
    set_option(solver, "precision", "auto");
    set_number(solver, "tolerance", 1e-9);
    answer unused = blank_answer(task.points, NBC_CURL);
    EXPECT(evaluate_into(solver, &unused) != NBC_OK);
    EXPECT_MESSAGE(solver, "double");
}

const test_case fast_method_cases[] = {
    CASE(fmm_passes),
    CASE(fmm_with_a_crowded_leaf),
    UNSIMULATED_CASE(fmm_with_next_to_nothing),
    UNSIMULATED_CASE(fmm_after_a_change_of_backend),
    UNSIMULATED_CASE(fmm_without_double_precision),
    {0},
};
