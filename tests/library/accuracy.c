/* Every formula against the exact sum. */
#include "topics.h"

#include <math.h>
#include <string.h>

static void every_variant(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, output_variants()) {
        problem task = cloud(kind, sized(301, 37), sized(77, 19));
        EXPECT_SOLVES(solver, &task);
    }
}

/* Row by row, as a norm over a cloud would hide a bad stretch of the radial function. */
static void from_deep_in_a_core_to_far_outside(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        int64_t half = sized(600, 60);
        problem task = unit_particles(kind, 1, 2 * half, 0.375);
        for (int64_t i = 0; i < task.points; i++) {
            double u = i < half ? pow(10, uniform(-7, 3)) : uniform(0.01, 10);
            double turn = uniform(0, 2 * M_PI), rise = uniform(-1, 1);
            task.field[3 * i] = 0.375 * u * cos(rise) * cos(turn);
            task.field[3 * i + 1] = 0.375 * u * cos(rise) * sin(turn);
            task.field[3 * i + 2] = 0.375 * u * sin(rise);
        }
        answer got = solve(solver, &task), wanted = exact(&task);
        for (int64_t i = 0; i < task.points; i++) {
            const double *r = task.field + 3 * i;
            describe("%s, single %d, per-source cores %d, rho/c = %g", kind->kernel, kind->single,
                     kind->own_cores, hypot(hypot(r[0], r[1]), r[2]) / 0.375);
            EXPECT_CLOSE(answer_range(&got, i, 1), answer_range(&wanted, i, 1), tolerance(&task));
        }
    }
}

static void coincident_points(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, output_variants()) {
        for (int has_core = 0; has_core <= 1; has_core++) {
            if (!has_core && backend_is("opencl") && !settings.slow && !kind->own_cores) continue;
            problem alone = unit_particles(kind, 2, 1, has_core * 0.3);
            EXPECT_SOLVES(solver, &alone);
        }
        problem task = cloud(kind, sized(70, 20), AT_SOURCES);
        memcpy(task.position + 30, task.position, 30 * sizeof(double));
        EXPECT_SOLVES(solver, &task);
    }
}

static void no_core_is_singular(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        if (backend_is("opencl") && !settings.slow && !kind->own_cores) continue;
        problem task = cloud(kind, 40, AT_SOURCES);
        task.core_size = 0;
        if (task.cores) scale_and_shift(task.cores, task.sources, 0, 0);
        answer got = solve(solver, &task);
        task.kind.kernel = "singular";
        EXPECT_EXACT(got, &task);
    }
}

static void check_cube(nbc_solver *solver, int64_t sources, int64_t points, bool coherent) {
    problem task = cloud(&PLAIN_SINGLE, sources, points);
    task.core_size = 1e-6;
    for (int64_t i = 0; coherent && i < 3 * sources; i++)
        task.strength[i] = i % 3 == 2 ? 1 : 0.3;
    problem sample = field_range(&task, 0, points < 256 ? points : 256);
    answer wanted = exact(&sample);
    for (int single = 0; single <= 1; single++) {
        describe("%lld sources, single %d", (long long)sources, single);
        task.kind.single = single;
        answer got = solve(solver, &task);
        EXPECT_CLOSE(answer_range(&got, 0, sample.points), wanted, single ? 1e-6 : 1e-13);
    }
}

static void check_cubes(bool coherent) {
    nbc_solver *solver = new_solver();
    check_cube(solver, sized(4096, 200), sized(4096, 200), coherent);
    if (settings.small) return;
    check_cube(solver, 1 << 16, 32, coherent);
    check_cube(solver, 1 << 20, 8, coherent);
    if (settings.slow) check_cube(solver, 1 << 16, 1 << 16, coherent);
}

static void cube_with_random_strengths(void) {
    check_cubes(false);
}

static void cube_with_coherent_strengths(void) {
    check_cubes(true);
}

/* Equal terms round the same way at every addition, which is the worst case for a long sum. */
static void long_sum_of_equal_terms(void) {
    nbc_solver *solver = new_solver();
    for (int single = 0; single <= 1; single++) {
        problem task =
            unit_particles(single ? &PLAIN_SINGLE : &PLAIN_DOUBLE, sized(1 << 20, 600), 8, 1e-6);
        for (int64_t i = 0; i < 3 * task.points; i++)
            task.field[i] = uniform(0.5, 1);
        problem one = source_range(&task, 0, 1);
        answer wanted = exact(&one);
        scale_and_shift(wanted.value[CURL], 3 * task.points, (double)task.sources, 0);
        EXPECT_CLOSE(solve(solver, &task), wanted, tolerance(&task));
    }
}

static void reference_loop(void) {
    nbc_solver *solver = new_solver();
    const int64_t rows[] = {18, 0, 7, 7};
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        problem task = cloud(kind, sized(150, 30), kind->single ? 19 : AT_SOURCES);
        load(solver, &task);
        answer wanted = exact(&task);
        for (int listed = 0; listed <= 1; listed++) {
            answer got = blank_answer(listed ? COUNT_OF(rows) : 11, kind->outputs);
            OK(solver, nbc_evaluate_reference(
                           solver, got.rows, listed ? rows : NULL, output_array(&got, CURL),
                           output_array(&got, POTENTIAL), output_array(&got, GRADIENT)));
            for (int64_t i = 0; i < got.rows; i++)
                EXPECT_CLOSE(answer_range(&got, i, 1),
                             answer_range(&wanted, listed ? rows[i] : i, 1), 1e-13);
        }
    }
}

const test_case accuracy_cases[] = {
    CASE(every_variant),
    UNSIMULATED_CASE(from_deep_in_a_core_to_far_outside),
    CASE(coincident_points),
    UNSIMULATED_CASE(no_core_is_singular),
    CASE(cube_with_random_strengths),
    UNSIMULATED_CASE(cube_with_coherent_strengths),
    UNSIMULATED_CASE(long_sum_of_equal_terms),
    UNSIMULATED_CASE(reference_loop),
    {0},
};
