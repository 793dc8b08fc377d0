/* What any Biot-Savart field obeys. These need no second implementation, so they also vouch for
 * the formulas that the other cases compare with. A limit is the sum of those of the results that
 * it relates. */
#include "topics.h"

#include <math.h>

static problem small_cloud(const variant *kind) {
    return cloud(kind, sized(120, 25), sized(50, 8));
}

/* Multiples of 2^-12, so that sums and shifts are exact in either precision. */
static void coarsen(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = round(values[i] * 4096) / 4096;
}

static void linear_in_the_strengths(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        problem task = small_cloud(kind), other = task;
        other.strength = small_cloud(kind).strength;
        coarsen(task.strength, 3 * task.sources);
        coarsen(other.strength, 3 * task.sources);
        answer sum = solve(solver, &task), second = solve(solver, &other);
        for (int64_t i = 0; i < 3 * task.sources; i++)
            task.strength[i] -= 3 * other.strength[i];
        for (int output = 0; output < OUTPUT_COUNT; output++)
            for (int64_t i = 0; sum.value[output] && i < sum.rows * output_width(output); i++)
                sum.value[output][i] -= 3 * second.value[output][i];
        EXPECT_CLOSE(solve(solver, &task), sum, 2 * tolerance(&task));
    }
}

static void unchanged_by_a_shift(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        problem task = small_cloud(kind);
        coarsen(task.position, 3 * task.sources);
        coarsen(task.field, 3 * task.points);
        answer before = solve(solver, &task);
        const double shift[3] = {-37.25, 0.5, 1000};
        for (int64_t i = 0; i < 3 * task.sources; i++)
            task.position[i] += shift[i % 3];
        for (int64_t i = 0; i < 3 * task.points; i++)
            task.field[i] += shift[i % 3];
        EXPECT_CLOSE(solve(solver, &task), before, 2 * tolerance(&task));
    }
}

/* Three times a rotation: whole numbers keep the turned points exact. */
static const double TURN[3][3] = {{2, -1, 2}, {2, 2, -1}, {-1, 2, 2}};

static void turn(double *vector, int64_t stride, double factor) {
    const double old[3] = {vector[0], vector[stride], vector[2 * stride]};
    for (int a = 0; a < 3; a++)
        vector[a * stride] =
            factor * (TURN[a][0] * old[0] + TURN[a][1] * old[1] + TURN[a][2] * old[2]);
}

static void turn_rows(double *rows, int64_t count, double factor) {
    for (int64_t i = 0; rows && i < count; i++)
        turn(rows + 3 * i, 1, factor);
}

static void turns_with_the_sources(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        problem task = small_cloud(kind);
        coarsen(task.position, 3 * task.sources);
        coarsen(task.strength, 3 * task.sources);
        coarsen(task.field, 3 * task.points);
        if (task.cores) coarsen(task.cores, task.sources);
        answer turned = solve(solver, &task);

        /* Lengths and strengths triple: A stays, V falls by 3 and its gradient by 9. */
        turn_rows(task.position, task.sources, 1);
        turn_rows(task.strength, task.sources, 1);
        turn_rows(task.field, task.points, 1);
        task.core_size *= 3;
        if (task.cores) scale_and_shift(task.cores, task.sources, 3, 0);
        turn_rows(turned.value[POTENTIAL], task.points, 1.0 / 3);
        turn_rows(turned.value[CURL], task.points, 1.0 / 9);
        turn_rows(turned.value[GRADIENT], 3 * task.points, 1.0 / 9);
        for (int64_t i = 0; turned.value[GRADIENT] && i < task.points; i++)
            for (int b = 0; b < 3; b++)
                turn(turned.value[GRADIENT] + 9 * i + b, 3, 1.0 / 9);
        EXPECT_CLOSE(solve(solver, &task), turned, 2 * tolerance(&task));
    }
}

static void no_divergence(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        if (!(kind->outputs & NBC_GRADIENT)) continue;
        problem task = small_cloud(kind);
        const double *gradient = solve(solver, &task).value[GRADIENT];
        double trace = 0, norm = 0;
        for (int64_t i = 0; i < task.points; i++)
            trace = hypot(trace, gradient[9 * i] + gradient[9 * i + 4] + gradient[9 * i + 8]);
        for (int64_t i = 0; i < 9 * task.points; i++)
            norm = hypot(norm, gradient[i]);
        EXPECT(norm > 0 && trace <= sqrt(3) * tolerance(&task) * norm);
    }
}

/* Central differences along one axis. With this step they are good to about 1e-9. */
static answer differences(nbc_solver *solver, const problem *task, int axis) {
    const double step = 0x1p-22;
    answer sides[2];
    for (int side = 0; side < 2; side++) {
        problem moved = field_range(task, 0, task->points);
        for (int64_t i = 0; i < task->points; i++)
            moved.field[3 * i + axis] += side ? -step : step;
        sides[side] = solve(solver, &moved);
    }
    for (int output = CURL; output <= POTENTIAL; output++)
        for (int64_t i = 0; i < 3 * task->points; i++)
            sides[0].value[output][i] =
                (sides[0].value[output][i] - sides[1].value[output][i]) / (2 * step);
    return sides[0];
}

static void derivatives_match_differences(void) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, kernel_variants()) {
        if (kind->single || kind->outputs != ALL_OUTPUTS) continue;
        problem task = small_cloud(kind);
        answer along[3], derived = blank_answer(task.points, NBC_CURL | NBC_GRADIENT);
        for (int b = 0; b < 3; b++)
            along[b] = differences(solver, &task, b);
        for (int64_t i = 0; i < task.points; i++)
            for (int64_t a = 0; a < 3; a++) {
                int64_t next = (a + 1) % 3, last = (a + 2) % 3;
                derived.value[CURL][3 * i + a] = along[next].value[POTENTIAL][3 * i + last] -
                                                 along[last].value[POTENTIAL][3 * i + next];
                for (int b = 0; b < 3; b++)
                    derived.value[GRADIENT][9 * i + 3 * a + b] = along[b].value[CURL][3 * i + a];
            }
        EXPECT_CLOSE(derived, solve(solver, &task), 1e-7);
    }
}

const test_case identity_cases[] = {
    UNSIMULATED_CASE(linear_in_the_strengths),       UNSIMULATED_CASE(unchanged_by_a_shift),
    UNSIMULATED_CASE(turns_with_the_sources),        UNSIMULATED_CASE(no_divergence),
    UNSIMULATED_CASE(derivatives_match_differences), {0},
};
