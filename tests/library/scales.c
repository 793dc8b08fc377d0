/* Accuracy must not depend on the units, the origin or how widely the lengths range. */
#include "topics.h"

static problem small_cloud(const variant *kind) {
    return cloud(kind, sized(90, 23), sized(40, 9));
}

static void scale_cores(problem *task, double factor) {
    task->core_size *= factor;
    if (task->cores) scale_and_shift(task->cores, task->sources, factor, 0);
}

static void move_points(problem *task, double factor, double shift) {
    scale_and_shift(task->position, 3 * task->sources, factor, shift);
    scale_and_shift(task->field, 3 * task->points, factor, shift);
}

static void describe_with(const variant *kind, const char *what, double value) {
    describe("%s, single %d, per-source cores %d, outputs %d, %s %g", kind->kernel, kind->single,
             kind->own_cores, kind->outputs, what, value);
}

static void any_unit_of_length(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        const double units[] = {1e-9, 3e9, kind->single ? 1e-25 : 1e-80,
                                kind->single ? 1e25 : 1e80};
        for (int i = 0; i < COUNT_OF(units); i++) {
            describe_with(kind, "unit", units[i]);
            problem task = small_cloud(kind);
            move_points(&task, units[i], 0);
            scale_cores(&task, units[i]);
            EXPECT_SOLVES(solver, &task);
        }
    }
}

static void any_unit_of_strength(void) {
    nbc_solver *solver = new_solver();
    const double units[] = {1e-36, 1e37, 1e-250, 1e250};
    FOR_EACH_VARIANT(kind, typical_variants()) {
        for (int i = 0; i < COUNT_OF(units); i++) {
            describe_with(kind, "unit", units[i]);
            problem task = small_cloud(kind);
            task.floats = kind->single && i < 2;
            if (kind->single && !task.floats) {
                /* Positions stay those that single precision can hold. */
                for (int64_t k = 0; k < 3 * task.sources; k++)
                    task.position[k] = (float)task.position[k];
                for (int64_t k = 0; k < 3 * task.points; k++)
                    task.field[k] = (float)task.field[k];
            }
            scale_and_shift(task.strength, 3 * task.sources, units[i], 0);
            EXPECT_SOLVES(solver, &task);
        }
    }
}

/* Multiples of 2^-20, which stay exact both beside 1e6 in a double and as float offsets. */
static void snap(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(int64_t)(values[i] * 0x1p20) * 0x1p-20;
}

static void far_from_the_origin(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        for (int floats = 0; floats <= 1; floats++) {
            describe_with(kind, "stored as float32", floats);
            problem task = small_cloud(kind);
            task.floats = floats;
            snap(task.position, 3 * task.sources);
            snap(task.field, 3 * task.points);
            move_points(&task, 1, floats ? 1000 : -1e6);
            EXPECT_SOLVES(solver, &task);
        }
    }
}

static void one_far_outlier(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        const double distances[] = {1e4, kind->single ? 1e9 : 1e30};
        for (int i = 0; i < 2 * COUNT_OF(distances); i++) {
            describe_with(kind, i % 2 ? "a field point at" : "a source at", distances[i / 2]);
            problem task = small_cloud(kind);
            (i % 2 ? task.field : task.position)[7] = distances[i / 2];
            EXPECT_SOLVES(solver, &task);
        }
    }
}

static void very_close_pair(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        const double gaps[] = {1e-6, kind->single ? 1e-10 : 1e-40};
        for (int i = 0; i < COUNT_OF(gaps); i++) {
            describe_with(kind, "gap", gaps[i]);
            problem task = small_cloud(kind);
            for (int a = 0; a < 3; a++) {
                task.position[a] = 0;
                task.field[a] = gaps[i] * uniform(0.5, 1);
            }
            EXPECT_SOLVES(solver, &task);
        }
    }
}

static void check_core_factors(const double factors[2], bool at_sources) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        for (int i = 0; i < 2; i++) {
            describe_with(kind, "cores times", factors[i]);
            problem task = at_sources ? cloud(kind, 23, AT_SOURCES) : small_cloud(kind);
            if (task.cores) scale_and_shift(task.cores, task.sources, 1, 0.02);
            scale_cores(&task, factors[i]);
            EXPECT_SOLVES(solver, &task);
        }
    }
}

static void cores_far_larger_than_the_cloud(void) {
    check_core_factors((const double[]){1e4, 1e9}, false);
}

static void cores_far_smaller_than_the_cloud(void) {
    check_core_factors((const double[]){1e-5, 1e-8}, true);
}

const test_case scale_cases[] = {
    UNSIMULATED_CASE(any_unit_of_length),
    UNSIMULATED_CASE(any_unit_of_strength),
    UNSIMULATED_CASE(far_from_the_origin),
    UNSIMULATED_CASE(one_far_outlier),
    UNSIMULATED_CASE(very_close_pair),
    UNSIMULATED_CASE(cores_far_larger_than_the_cloud),
    UNSIMULATED_CASE(cores_far_smaller_than_the_cloud),
    {0},
};
