/* How sums with filaments are launched. */
#include "topics.h"
#include "wires.h"

#include <math.h>

static void filaments_off_the_tile(void) {
    const int counts[][4] = {{0, 1, 0, 3}, {0, 0, 1, 33}, {9, 129, 5, 7}, {0, 3, 129, 2}};
    nbc_solver *solver = new_solver();
    wires all = random_wires(129);
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const int *n = counts[i];
        describe("%d particles, %d segments, %d circles, %d points", n[0], n[1], n[2], n[3]);
        problem task = cloud(i % 2 ? &RICH_DOUBLE : &RICH_SINGLE, n[0], n[3]);
        give_wires(solver, &all, 0, n[1], n[2]);
        EXPECT_CLOSE(solve(solver, &task), plain_sum(&task, &all, n[1], n[2]), tolerance(&task));
    }
}

static void filaments_in_pieces(void) {
    const int counts[][4] = {{1500, 2001, 1100, 3}, {2, 3, 2, 1501}, {40, 2, 2, AT_SOURCES}};
    nbc_solver *solver = new_solver();
    wires all = random_wires(2001);
    set_option(solver, "reproducible", "true");
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const int *n = counts[i];
        describe("%d particles, %d segments, %d circles, %d points", n[0], n[1], n[2], n[3]);
        problem task = cloud(&RICH_DOUBLE, n[0], n[3]);
        give_wires(solver, &all, 0, n[1], n[2]);
        set_option(solver, "memory_limit", "64K");
        answer in_pieces = solve(solver, &task);
        EXPECT_CLOSE(in_pieces, plain_sum(&task, &all, n[1], n[2]), tolerance(&task));
        set_option(solver, "memory_limit", "0");
        EXPECT_SAME_BITS(evaluate(solver, &task), in_pieces);
    }
}

static void filaments_without_double_precision(void) {
    hide_double_precision();
    nbc_solver *solver = new_solver();
    wires all = random_wires(20);
    problem task = cloud(&RICH_SINGLE, 0, 30);
    give_wires(solver, &all, 0, 20, 10);
    EXPECT_CLOSE(solve(solver, &task), plain_sum(&task, &all, 20, 10), tolerance(&task));
}

/* On its axis a circle gives V = I a^2/(2 z^3), where z is far larger than a. */
static void tiny_circle_from_afar(void) {
    const float zero[] = {0, 0, 0}, up[] = {0, 0, 1}, one = 1;
    nbc_solver *solver = new_solver();
    OK(solver, nbc_set_field(solver, 1, nbc_floats(up)));
    for (int exponent = -20; exponent >= -50; exponent -= 15) {
        describe("radius 2^%d", exponent);
        const float radius = ldexpf(1, exponent);
        double curl[3], potential[3], gradient[9];
        OK(solver, nbc_set_circles(solver, 1, nbc_floats(zero), nbc_floats(up), nbc_floats(&radius),
                                   nbc_floats(&one)));
        OK(solver,
           nbc_evaluate(solver, nbc_doubles(curl), nbc_doubles(potential), nbc_doubles(gradient)));
        EXPECT(fabs(ldexp(curl[2], -2 * exponent) / 0.5 - 1) < 2e-6);
        EXPECT(fabs(ldexp(gradient[8], -2 * exponent) / -1.5 - 1) < 2e-6);
    }
}

const test_case filament_cases[] = {
    UNSIMULATED_CASE(tiny_circle_from_afar),
    CASE(filaments_off_the_tile),
    CASE(filaments_in_pieces),
    UNSIMULATED_CASE(filaments_without_double_precision),
    {0},
};
