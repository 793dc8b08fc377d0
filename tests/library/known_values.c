/* Small problems whose answers are known in closed form. */
#include "topics.h"

#include <math.h>

static const variant SINGULAR_SINGLE = {"singular", true, false, ALL_OUTPUTS};
static const variant SINGULAR_DOUBLE = {"singular", false, false, ALL_OUTPUTS};
static const variant GAUSSIAN_DOUBLE = {"gaussian-erf", false, false, ALL_OUTPUTS};

#define EXPECT_NEAR(got, wanted, limit)                                                            \
    (fabs((got) / (wanted)-1) <= (limit) ? (void)0 : FAIL("%.13g is not %.13g", got, wanted))

static answer at_x(nbc_solver *solver, problem task, double x) {
    for (int64_t i = 0; i < task.points; i++)
        task.field[3 * i] = x;
    return solve(solver, &task);
}

static void copies_of_one_particle(void) {
    nbc_solver *solver = new_solver();
    const int copies[] = {1, 255, 257};
    for (int single = 0; single <= 1; single++) {
        const variant *kind = enter_variant(single ? &SINGULAR_SINGLE : &SINGULAR_DOUBLE);
        for (int i = 0; i < COUNT_OF(copies); i++) {
            problem task = unit_particles(kind, copies[i], 1, 0);
            const double *curl = at_x(solver, task, 1).value[CURL];
            EXPECT_NEAR(curl[1], copies[i] / (4 * M_PI), tolerance(&task));
            EXPECT(curl[0] == 0 && curl[2] == 0);
        }
        const double *curl = at_x(solver, unit_particles(kind, 2, 1, 0), 0).value[CURL];
        EXPECT(curl[0] == 0 && curl[1] == 0 && curl[2] == 0);
    }
}

static void more_than_2_to_the_31_pairs(void) {
    if (settings.small) skip("too large for --small");
    if (backend_is("opencl") && !settings.slow) skip("slow: set NBC_TEST_SLOW=1");
    const variant kind = {"singular", true, false, NBC_CURL};
    const int64_t count = 46341;
    nbc_solver *solver = new_solver();
    answer got = at_x(solver, unit_particles(&kind, count, count, 0), 1);
    for (int64_t i = 0; i < count; i++)
        EXPECT_NEAR(got.value[CURL][3 * i + 1], 46341 / (4 * M_PI), 1e-6);
    EXPECT(number_fact(solver, "interactions") == 46341.0 * 46341.0);
}

static void close_pair_far_from_the_origin(void) {
    problem task = unit_particles(&SINGULAR_SINGLE, 1, 1, 0);
    task.floats = false;
    task.position[0] = 1e6;
    double speed = at_x(new_solver(), task, 1e6 + 0x1p-10).value[CURL][1];
    EXPECT_NEAR(speed, 83443.0268, 1e-6);
}

static void gaussian_values(void) {
    nbc_solver *solver = new_solver();
    for (int single = 0; single <= 1; single++) {
        problem task =
            unit_particles(enter_variant(single ? &RICH_SINGLE : &GAUSSIAN_DOUBLE), 1, 1, 1);
        double speed = at_x(solver, task, 1e-6).value[CURL][1];
        double shear = at_x(solver, task, 1).value[GRADIENT][1];
        /* In double precision the limits are those of the digits given. */
        EXPECT_NEAR(speed, 2.116454531e-8, single ? 2e-6 : 5e-10);
        EXPECT_NEAR(shear, -0.015815866745, single ? 2e-6 : 5e-11);
    }
}

/* A ring of unit radius and circulation about z, with the field at its particles. */
static problem ring(const variant *kind, int64_t count, double core_size) {
    problem task = unit_particles(kind, count, AT_SOURCES, core_size);
    double step = 2 * M_PI / (double)count;
    for (int64_t j = 0; j < count; j++) {
        double *x = task.position + 3 * j, *w = task.strength + 3 * j;
        x[0] = cos(step * (double)j);
        x[1] = sin(step * (double)j);
        w[0] = -step * x[1];
        w[1] = step * x[0];
        w[2] = 0;
    }
    return task;
}

static void ring_speed(void) {
    const variant rosenhead = {"rosenhead", true, false, NBC_CURL | NBC_POTENTIAL};
    const variant *kinds[] = {&rosenhead, &RICH_DOUBLE, &GAUSSIAN_DOUBLE};
    const double constants[] = {1, 0.5, 1.057966};
    nbc_solver *solver = new_solver();
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        problem whole = ring(enter_variant(kinds[i]), 256, 0.05), task = field_range(&whole, 9, 1);
        double speed = solve(solver, &task).value[CURL][2];
        EXPECT_NEAR(speed, (log(8 / 0.05) - constants[i]) / (4 * M_PI), 1e-3);
        if (kinds[i] == &GAUSSIAN_DOUBLE) EXPECT_NEAR(speed, 0.319641914123, 3e-12);
    }
}

static void current_loop_in_tesla(void) {
    problem whole = ring(&SINGULAR_DOUBLE, 64, 0), task = field_range(&whole, 0, 1);
    task.field[0] = 0;
    task.field[2] = 0.75;
    nbc_solver *solver = new_solver();
    set_option(solver, "magnetic", "true");
    set_number(solver, "scale", -3);
    double tesla = solve(solver, &task).value[CURL][2];
    EXPECT_NEAR(tesla, -3 * 4e-7 * M_PI / (2 * pow(1.25, 3)), 1e-13);
}

const test_case known_value_cases[] = {
    UNSIMULATED_CASE(copies_of_one_particle),
    UNSIMULATED_CASE(more_than_2_to_the_31_pairs),
    UNSIMULATED_CASE(close_pair_far_from_the_origin),
    UNSIMULATED_CASE(gaussian_values),
    UNSIMULATED_CASE(ring_speed),
    UNSIMULATED_CASE(current_loop_in_tesla),
    {0},
};
