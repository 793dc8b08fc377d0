/* However the work is cut up, every pair is counted once. */
#include "topics.h"

static void sizes_off_the_tile(void) {
    const int sizes[] = {1, 2, 15, 17, 33, 127, 256, 257, 1023, 1025, 2049, 4097};
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        for (int i = 0; i < sized(COUNT_OF(sizes), 8); i++) {
            problem many_sources = cloud(kind, sizes[i], 3), many_points = cloud(kind, 3, sizes[i]);
            EXPECT_SOLVES(solver, &many_sources);
            EXPECT_SOLVES(solver, &many_points);
        }
    }
}

static void no_sources_or_no_field_points(void) {
    nbc_solver *solver = new_solver();
    const int sizes[][2] = {{0, 5}, {9, 5}, {0, 5}, {9, 0}, {0, 0}, {0, AT_SOURCES}, {9, 5}};
    FOR_EACH_VARIANT(kind, typical_variants()) {
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            problem task = cloud(kind, sizes[i][0], sizes[i][1]);
            EXPECT_SOLVES(solver, &task);
        }
    }
    OK(solver, nbc_set_sources(solver, 0, nbc_doubles(NULL), nbc_none(), nbc_none()));
    OK(solver, nbc_set_strengths(solver, 0, nbc_none()));
    OK(solver, nbc_set_field(solver, 0, nbc_floats(NULL)));
    OK(solver, nbc_evaluate(solver, nbc_doubles(NULL), nbc_none(), nbc_none()));
}

static void zero_strengths(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem task = cloud(kind, 20, AT_SOURCES);
        scale_and_shift(task.strength, 3 * task.sources, 0, 0);
        EXPECT_SOLVES(solver, &task);
    }
}

static void block_sizes(void) {
    const int sizes[] = {96, settings.simulated ? 288 : 1024, 32, 256};
    bool few = backend_is("opencl") && !settings.slow;
    nbc_solver *solver = new_solver();
    variants kinds = typical_variants();
    for (int k = 0; k < (few ? 1 : kinds.count); k++) {
        problem task = cloud(kinds.at + k, sized(300, 40), sized(1100, 130));
        answer wanted = exact(&task);
        for (int i = 0; i < (few ? 2 : COUNT_OF(sizes)); i++) {
            describe("%s, blocks of %d", task.kind.kernel, sizes[i]);
            set_number(solver, "block_size", sizes[i]);
            load(solver, &task);
            /* A real GPU may have too few registers for the largest. */
            if (sizes[i] == 1024 && nbc_prepare(solver, task.kind.outputs) != NBC_OK) {
                EXPECT_MESSAGE(solver, "at most");
                continue;
            }
            EXPECT_CLOSE(solve(solver, &task), wanted, tolerance(&task));
            EXPECT(number_fact(solver, "block_size") == (backend_is("cpu") ? 0 : sizes[i]));
        }
    }
}

static void small_memory_limits(void) {
    const char *limits[] = {"64K", "2e5", "1M"};
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem tasks[] = {cloud(kind, sized(9001, 2100), 5), cloud(kind, 5, sized(9001, 2100)),
                           cloud(kind, sized(1500, 60), AT_SOURCES)};
        for (int t = 0; t < COUNT_OF(tasks); t++) {
            int64_t checked = t == 2 ? 50 : tasks[t].points, first = tasks[t].points - checked;
            problem sample = field_range(&tasks[t], first, checked);
            answer wanted = exact(&sample);
            for (int i = 0; i < (settings.small ? 1 : COUNT_OF(limits)); i++) {
                describe("%s, shape %d, limit %s", kind->kernel, t, limits[i]);
                set_option(solver, "memory_limit", limits[i]);
                answer got = solve(solver, &tasks[t]);
                EXPECT_CLOSE(answer_range(&got, first, checked), wanted, tolerance(&sample));
            }
        }
    }
}

static void check_systems(nbc_solver *solver, const variant *kind, const int64_t *size, int count) {
    int64_t total = 0, pairs = 0;
    for (int s = 0; s < count; s++) {
        total += size[s];
        pairs += size[s] * size[s];
    }
    problem task = cloud(kind, total, AT_SOURCES);
    load(solver, &task);
    OK(solver, nbc_set_systems(solver, count, size));
    answer got = evaluate(solver, &task), reference = blank_answer(total, NBC_CURL);
    EXPECT(number_fact(solver, "interactions") == (double)pairs);
    OK(solver, nbc_evaluate_reference(solver, total, NULL, output_array(&reference, CURL),
                                      nbc_none(), nbc_none()));
    int64_t first = 0;
    for (int s = 0; s < count; first += size[s++]) {
        problem system = source_range(&task, first, size[s]);
        system.field = system.position;
        system.points = size[s];
        answer wanted = exact(&system);
        EXPECT_CLOSE(answer_range(&got, first, size[s]), wanted, tolerance(&task));
        EXPECT_CLOSE(answer_range(&reference, first, size[s]), wanted, 1e-13);
    }
}

static void systems_of_unequal_sizes(void) {
    const int64_t sizes[] = {1, 33, 0, 7, sized(530, 70), 2, sized(257, 3), 0};
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        check_systems(solver, kind, sizes, COUNT_OF(sizes));
    }
    OK(solver, nbc_set_systems(solver, 0, NULL));
    problem whole = cloud(&PLAIN_SINGLE, 50, AT_SOURCES);
    EXPECT_SOLVES(solver, &whole);
}

static void many_systems_in_little_memory(void) {
    int64_t sizes[300];
    int count = (int)sized(COUNT_OF(sizes), 40);
    for (int s = 0; s < count; s++)
        sizes[s] = s == 17 ? sized(900, 50) : (int64_t)uniform(8, 24);
    nbc_solver *solver = new_solver();
    set_option(solver, "memory_limit", "64K");
    check_systems(solver, &PLAIN_SINGLE, sizes, count);
    check_systems(solver, &RICH_DOUBLE, sizes, count);
}

const test_case size_cases[] = {
    CASE(sizes_off_the_tile),
    CASE(no_sources_or_no_field_points),
    UNSIMULATED_CASE(zero_strengths),
    CASE(block_sizes),
    CASE(small_memory_limits),
    CASE(systems_of_unequal_sizes),
    CASE(many_systems_in_little_memory),
    {0},
};
