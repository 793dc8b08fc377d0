/* The tensor cores' path, forced on problems that suit the checkers. tests/tensor has large ones.
 */
#include "gpu_memory.h"
#include "topics.h"

#include <stdlib.h>

static void stop_forcing(void *unused) {
    (void)unused;
    unsetenv("NBC_TENSOR_CORES");
}

/* Sets whether the card has them for double precision too. */
static nbc_solver *forced_solver(bool *has_doubles) {
    int capability = 0;
    if (!backend_is("cuda")) skip("tensor cores belong to the cuda back end");
    EXPECT(gpu_capability(0, &capability));
    if (capability < 80) skip("this card has no tensor cores");
    *has_doubles = capability == 80 || capability == 90 || capability == 100;
    EXPECT(setenv("NBC_TENSOR_CORES", "always", 1) == 0);
    at_case_end(stop_forcing, NULL);
    return new_solver();
}

/* The last tile and the last warp are part empty. Points are near some tiles and far from others,
 * but only a few are among the sources, as close pairs would hide the far tiles' errors. */
static problem beside_a_strand(const variant *kind) {
    problem task = strand(kind, sized(2500, 300), sized(700, 40));
    for (int64_t i = 0; i < task.points; i++) {
        task.field[3 * i + 1] += 1.5 + uniform(0, i % 4 ? 40 : 1);
    }
    return task;
}

static void expect_tensor_sum(nbc_solver *solver, const problem *task) {
    EXPECT_CLOSE(solve(solver, task), exact(task), task->kind.single ? 5e-7 : 1e-14);
    EXPECT(number_fact(solver, "tensor_cores") == 1);
}

static void tensor_cores_on_each_law(void) {
    const struct {
        const char *kernel;
        double core_size; /* 0 for the sources' own */
    } laws[] = {{"offset", 1e-4}, {"offset", 3},      {"singular", 1},
                {"rosenhead", 0}, {"winckelmans", 2}, {"gaussian-erf", 0}};
    bool has_doubles = false;
    nbc_solver *solver = forced_solver(&has_doubles);
    /* Each in single precision, then with the gradient too, then in double precision. */
    for (int at = 0; at < COUNT_OF(laws) * (2 + has_doubles); at++) {
        const int round = at / COUNT_OF(laws);
        const double core_size = laws[at % COUNT_OF(laws)].core_size;
        const variant kind = {laws[at % COUNT_OF(laws)].kernel, round < 2, core_size == 0,
                              NBC_CURL | (round == 1 ? NBC_GRADIENT : 0)};
        problem task = beside_a_strand(enter_variant(&kind));
        task.core_size = core_size;
        /* A core of zero calls for the careful loop, which has no tensor form of the gradient. */
        if (task.cores) scale_and_shift(task.cores, task.sources, 10, round == 1 ? 0.01 : 0);
        expect_tensor_sum(solver, &task);
    }
}

static void tensor_cores_on_coincident_sources(void) {
    bool has_doubles = false;
    nbc_solver *solver = forced_solver(&has_doubles);
    problem task = unit_particles(&PLAIN_SINGLE, 260, 5, 0.1);
    for (int64_t i = 1; i < task.points; i++) {
        task.field[3 * i] = (double)(i * i) / 8;
    }
    expect_tensor_sum(solver, &task);
}

static void tensor_cores_stand_down(void) {
    const char *const options[][3] = {{"no_tensor_cores", "true", "false"},
                                      {"reproducible", "true", "false"},
                                      {"block_size", "64", "0"},
                                      {"memory_limit", "64K", "0"}};
    bool has_doubles = false;
    nbc_solver *solver = forced_solver(&has_doubles);
    problem task = beside_a_strand(&PLAIN_SINGLE);
    for (int at = 0; at < COUNT_OF(options); at++) {
        describe("%s", options[at][0]);
        set_option(solver, options[at][0], options[at][1]);
        EXPECT_SOLVES(solver, &task);
        EXPECT(number_fact(solver, "tensor_cores") == 0);
        set_option(solver, options[at][0], options[at][2]);
    }
    expect_tensor_sum(solver, &task);

    describe("a sum that cancels");
    for (int64_t at = 0; at < 3 * task.sources; at += 6) {
        for (int axis = 0; axis < 3; axis++) {
            task.position[at + 3 + axis] = task.position[at + axis] + 1e-3;
            task.strength[at + 3 + axis] = -task.strength[at + axis];
        }
    }
    solve(solver, &task);
    EXPECT(number_fact(solver, "tensor_cores") == 0);
}

/* The order is high enough for several groups of rows. With a leaf size, both grow one tree. */
static void tensor_cores_translate(void) {
    bool has_doubles = false;
    nbc_solver *solver = forced_solver(&has_doubles);
    use_small_tree(solver);
    set_number(solver, "tolerance", 2e-4);
    for (int is_double = 0; is_double <= has_doubles; is_double++) {
        const variant kind = {"rosenhead", !is_double, !is_double, NBC_CURL};
        problem task = strand(enter_variant(&kind), sized(700, 60), sized(600, 40));
        set_option(solver, "no_tensor_cores", "true");
        const answer plain = solve(solver, &task);
        EXPECT(number_fact(solver, "tensor_cores") == 0);
        set_option(solver, "no_tensor_cores", "false");
        EXPECT_CLOSE(solve(solver, &task), plain, is_double ? 1e-14 : 1e-6);
        EXPECT(number_fact(solver, "tensor_cores") == 1 && number_fact(solver, "order") > 6);
    }
}

/* Half precision spans far less than these strengths do, or than the degrees of a wide core's
 * matrices. The box's cells are not cubes, so they have matrices of their own. */
static void tensor_cores_translate_any_range(void) {
    bool has_doubles = false;
    nbc_solver *solver = forced_solver(&has_doubles);
    use_small_tree(solver);
    set_number(solver, "tolerance", 1e-3);
    for (int turn = 0; turn < 3; turn++) {
        const variant kind = {"rosenhead", true, false, NBC_CURL | NBC_GRADIENT};
        problem task = cloud(enter_variant(&kind), sized(700, 90), sized(600, 50));
        describe("turn %d", turn);
        if (turn == 0) scale_and_shift(task.strength, 3 * task.sources / 2, 1e-25, 0);
        if (turn == 1) task.core_size = 1e4;
        if (turn == 2) set_option(solver, "periodic", "1,0,1.3");
        set_option(solver, "no_tensor_cores", "true");
        const answer plain = solve(solver, &task);
        const double order = number_fact(solver, "order");
        set_option(solver, "no_tensor_cores", "false");
        EXPECT_CLOSE(solve(solver, &task), plain, 1e-5);
        EXPECT(number_fact(solver, "tensor_cores") == 1 && number_fact(solver, "order") == order);
    }
}

const test_case tensor_core_cases[] = {
    CASE(tensor_cores_on_each_law),         CASE(tensor_cores_on_coincident_sources),
    CASE(tensor_cores_stand_down),          CASE(tensor_cores_translate),
    CASE(tensor_cores_translate_any_range), {0},
};
