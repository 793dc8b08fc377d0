/* Where the same bits are promised. */
#include "topics.h"

static void same_bits_run_to_run(void) {
    nbc_solver *solver = new_solver(), *other = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem task = cloud(kind, sized(5000, 300), sized(700, 20)), between = cloud(kind, 9, 70);
        answer first = solve(solver, &task);
        EXPECT_SAME_BITS(evaluate(solver, &task), first);
        solve(other, &between);
        EXPECT_SAME_BITS(solve(other, &task), first);
    }
}

static void same_bits_for_any_thread_count(void) {
    if (!backend_is("cpu")) skip("threads belong to the cpu back end");
    const int counts[] = {2, 3, 16};
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem tasks[] = {cloud(kind, sized(3000, 300), AT_SOURCES),
                           cloud(kind, sized(200000, 9000), 3)};
        for (int t = 0; t < COUNT_OF(tasks); t++) {
            set_number(solver, "threads", 1);
            answer first = solve(solver, &tasks[t]);
            for (int i = 0; i < COUNT_OF(counts); i++) {
                set_number(solver, "threads", counts[i]);
                EXPECT_SAME_BITS(evaluate(solver, &tasks[t]), first);
            }
        }
    }
}

static nbc_solver *reproducible_solver(void) {
    nbc_solver *solver = new_solver();
    set_option(solver, "reproducible", "true");
    return solver;
}

static void reproducible_in_any_memory(void) {
    const char *limits[] = {"64K", "300K"};
    nbc_solver *solver = reproducible_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        problem tasks[] = {cloud(kind, sized(40000, 2500), 4),
                           cloud(kind, sized(2100, 4), sized(1300, 2100))};
        for (int t = 0; t < COUNT_OF(tasks); t++) {
            set_option(solver, "memory_limit", "0");
            answer whole = solve(solver, &tasks[t]);
            problem sample = field_range(&tasks[t], 0, 4);
            EXPECT_EXACT(answer_range(&whole, 0, 4), &sample);
            for (int i = 0; i < (settings.small ? 1 : COUNT_OF(limits)); i++) {
                set_option(solver, "memory_limit", limits[i]);
                EXPECT_SAME_BITS(evaluate(solver, &tasks[t]), whole);
            }
        }
    }
}

static void reproducible_for_any_split_of_the_field(void) {
    const int64_t cuts[] = {0, 1, 18, 19, sized(300, 30), sized(1400, 41)};
    nbc_solver *solver = reproducible_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        for (int floats = 0; floats <= 1; floats++) {
            problem task = cloud(kind, sized(2300, 270), cuts[COUNT_OF(cuts) - 1]);
            task.floats = floats;
            /* The parts have different bounding boxes, which must not show in the bits. */
            scale_and_shift(task.field + 3 * cuts[2], 3, 1, 40);
            answer whole = solve(solver, &task);
            for (int i = 1; i < COUNT_OF(cuts); i++) {
                problem part = field_range(&task, cuts[i - 1], cuts[i] - cuts[i - 1]);
                EXPECT_SAME_BITS(solve(solver, &part),
                                 answer_range(&whole, cuts[i - 1], part.points));
            }
        }
    }
}

/* With 32 threads each has two of the system's points, and with 64 one. Those are different loops.
 */
static void same_bits_for_any_block_size(void) {
    if (backend_is("cpu")) skip("the cpu back end has no blocks");
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, settings.small ? typical_variants() : output_variants()) {
        problem task = cloud(kind, 60, AT_SOURCES);
        load(solver, &task);
        OK(solver, nbc_set_systems(solver, 1, &task.sources));
        set_number(solver, "block_size", 32);
        answer first = evaluate(solver, &task);
        EXPECT_EXACT(first, &task);
        set_number(solver, "block_size", 64);
        EXPECT_SAME_BITS(evaluate(solver, &task), first);
    }
}

const test_case determinism_cases[] = {
    UNSIMULATED_CASE(same_bits_run_to_run),
    UNSIMULATED_CASE(same_bits_for_any_thread_count),
    UNSIMULATED_CASE(same_bits_for_any_block_size),
    UNSIMULATED_CASE(reproducible_in_any_memory),
    CASE(reproducible_for_any_split_of_the_field),
    {0},
};
