/* Callers' arrays on the host. */
#include "layout.h"
#include "motion.h"
#include "topics.h"

#include <math.h>
#include <string.h>

static void leave_in_place(laid_out *table) {
    (void)table;
}

static void strides_and_types(void) {
    check_layouts(leave_in_place, leave_in_place);
}

static void one_row_repeated_by_a_zero_stride(void) {
    problem task = cloud(&PLAIN_DOUBLE, 30, 10);
    for (int64_t i = 3; i < 3 * task.sources; i++)
        task.strength[i] = task.strength[i % 3];
    nbc_solver *solver = new_solver();
    load(solver, &task);
    nbc_array repeated = {copy_of(task.strength, 3), NBC_FLOAT64, NBC_HOST, 0, 1};
    OK(solver, nbc_set_strengths(solver, task.sources, repeated));
    EXPECT_EXACT(evaluate(solver, &task), &task);
}

static void inputs_are_copied(void) {
    problem task = cloud(&RICH_DOUBLE, 30, 10);
    answer wanted = exact(&task);
    nbc_solver *solver = new_solver();
    load(solver, &task);
    scale_and_shift(task.position, 3 * task.sources, 0, NAN);
    scale_and_shift(task.strength, 3 * task.sources, 0, NAN);
    scale_and_shift(task.cores, task.sources, 0, NAN);
    scale_and_shift(task.field, 3 * task.points, 0, NAN);
    EXPECT_CLOSE(evaluate(solver, &task), wanted, tolerance(&task));
}

static void precision_follows_the_positions(void) {
    problem wide = cloud(&PLAIN_DOUBLE, 10, 10), narrow = wide;
    narrow.floats = true;
    nbc_solver *solver = new_solver();
    for (int types = 0; types < 8; types++) {
        describe("types %d", types);
        OK(solver,
           nbc_set_sources(solver, 10, stored(types & 1 ? &narrow : &wide, wide.position, 30),
                           stored(types & 4 ? &narrow : &wide, wide.strength, 30), nbc_none()));
        OK(solver, nbc_set_field(solver, 10, stored(types & 2 ? &narrow : &wide, wide.field, 30)));
        OK(solver, nbc_prepare(solver, NBC_CURL));
        EXPECT(fact_is(solver, "precision", (types & 3) == 3 ? "single" : "double"));
    }
}

/* Large enough for a GPU to pin more memory, and for the copies to take threads and several pieces.
 */
static void large_arrays_arrive_whole(void) {
    const int64_t count = 750001;
    const size_t bytes = 3 * (size_t)count * sizeof(double);
    double *given = scratch(3 * count, sizeof *given),
           *returned = scratch(3 * count, sizeof *given);
    nbc_solver *solver = new_solver();
    const problem one = vortices(&RICH_DOUBLE, 1);
    set_number(solver, "threads", 3);
    const run moving = start_ballistic(solver, &one);
    for (int round = 0; round < 2; round++) {
        for (int64_t i = 0; i < 3 * count; i++)
            given[i] = uniform(-0.5, 0.5);
        OK(solver, nbc_stepper_set_ballistic(moving.stepper, count, nbc_doubles(given),
                                             nbc_doubles(given)));
        OK(solver, nbc_stepper_advance(moving.stepper, 1, 0));
        OK(solver, nbc_stepper_get_state(moving.stepper, count, nbc_none(), nbc_doubles(returned),
                                         nbc_none()));
        EXPECT(memcmp((const void *)given, (const void *)returned, bytes) == 0);
    }
}

const test_case array_cases[] = {
    CASE(strides_and_types),
    UNSIMULATED_CASE(one_row_repeated_by_a_zero_stride),
    UNSIMULATED_CASE(inputs_are_copied),
    UNSIMULATED_CASE(precision_follows_the_positions),
    CASE(large_arrays_arrive_whole),
    {0},
};
