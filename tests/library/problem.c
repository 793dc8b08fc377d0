#include "problem.h"

#include <math.h>
#include <string.h>

static const char *const OUTPUT_NAMES[OUTPUT_COUNT] = {"curl", "potential", "gradient"};

int output_width(int output) {
    return output == GRADIENT ? 9 : 3;
}

static double *random_values(int64_t count, double low, double high) {
    double *values = scratch(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = uniform(low, high);
    return values;
}

problem cloud(const variant *kind, int64_t sources, int64_t points) {
    problem task = {.kind = *kind, .sources = sources, .floats = kind->single};
    task.position = random_values(3 * sources, 0, 1);
    task.strength = random_values(3 * sources, -1, 1);
    task.points = points == AT_SOURCES ? sources : points;
    task.field = points == AT_SOURCES ? task.position : random_values(3 * points, 0, 1);
    if (kind->own_cores) {
        task.cores = random_values(sources, 0.02, 0.2);
        for (int64_t j = 5; j < sources; j += 11)
            task.cores[j] = 0;
    } else {
        task.core_size = 0.1;
    }
    return task;
}

problem strand(const variant *kind, int64_t sources, int64_t points) {
    problem task = cloud(kind, sources, points);
    for (int64_t j = 0; j < sources; j++)
        task.position[3 * j] *= 16;
    for (int64_t i = 0; points != AT_SOURCES && i < points; i++)
        task.field[3 * i] *= 16;
    return task;
}

problem unit_particles(const variant *kind, int64_t sources, int64_t points, double core_size) {
    problem task = cloud(kind, sources, points);
    scale_and_shift(task.position, 3 * sources, 0, 0);
    scale_and_shift(task.field, 3 * task.points, 0, 0);
    for (int64_t i = 0; i < 3 * sources; i++)
        task.strength[i] = i % 3 == 2;
    if (task.cores)
        scale_and_shift(task.cores, sources, 0, core_size);
    else
        task.core_size = core_size;
    return task;
}

problem source_range(const problem *whole, int64_t first, int64_t count) {
    problem part = *whole;
    part.sources = count;
    part.position += 3 * first;
    part.strength += 3 * first;
    if (part.cores) part.cores += first;
    return part;
}

problem field_range(const problem *whole, int64_t first, int64_t count) {
    problem part = *whole;
    part.points = count;
    part.field = copy_of(whole->field + 3 * first, 3 * count);
    return part;
}

answer answer_range(const answer *whole, int64_t first, int64_t count) {
    answer part = {.rows = count};
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (whole->value[output])
            part.value[output] = whole->value[output] + first * output_width(output);
    return part;
}

double *copy_of(const double *values, int64_t count) {
    return memcpy(scratch(count, sizeof *values), values, (size_t)count * sizeof *values);
}

void scale_and_shift(double *values, int64_t count, double factor, double shift) {
    for (int64_t i = 0; i < count; i++)
        values[i] = values[i] * factor + shift;
}

nbc_array stored(const problem *task, const double *values, int64_t count) {
    if (!values) return nbc_none();
    if (!task->floats) return nbc_doubles(values);
    float *narrow = scratch(count, sizeof *narrow);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    return nbc_floats(narrow);
}

answer blank_answer(int64_t rows, int outputs) {
    answer result = {.rows = rows};
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        if (!(outputs & 1 << output)) continue;
        result.value[output] = scratch(rows * output_width(output), sizeof(double));
        scale_and_shift(result.value[output], rows * output_width(output), 0, NAN);
    }
    return result;
}

nbc_array output_array(const answer *result, int output) {
    return result->value[output] ? nbc_doubles(result->value[output]) : nbc_none();
}

void load(nbc_solver *solver, const problem *task) {
    int64_t count = task->sources;
    set_option(solver, "kernel", task->kind.kernel);
    set_option(solver, "precision", task->kind.single ? "single" : "double");
    set_number(solver, "core_size", task->core_size);
    OK(solver,
       nbc_set_sources(solver, count, stored(task, task->position, 3 * count),
                       stored(task, task->strength, 3 * count), stored(task, task->cores, count)));
    if (task->field == task->position)
        OK(solver, nbc_set_field_at_sources(solver));
    else
        OK(solver,
           nbc_set_field(solver, task->points, stored(task, task->field, 3 * task->points)));
}

nbc_status evaluate_into(nbc_solver *solver, const answer *result) {
    return nbc_evaluate(solver, output_array(result, CURL), output_array(result, POTENTIAL),
                        output_array(result, GRADIENT));
}

answer evaluate(nbc_solver *solver, const problem *task) {
    answer result = blank_answer(task->points, task->kind.outputs);
    OK(solver, evaluate_into(solver, &result));
    return result;
}

answer solve(nbc_solver *solver, const problem *task) {
    load(solver, task);
    return evaluate(solver, task);
}

void use_small_tree(nbc_solver *solver) {
    set_option(solver, "method", "fmm");
    set_number(solver, "tolerance", SMALL_TREE_TOLERANCE);
    set_number(solver, "leaf_size", 3);
}

void expect_real_tree(nbc_solver *solver) {
    EXPECT(fact_is(solver, "method", "fmm") && number_fact(solver, "levels") > 3);
}

double tolerance(const problem *task) {
    return task->kind.single ? 2e-6 : 1e-13;
}

void expect_close(const char *file, int line, answer got, answer wanted, double limit) {
    EXPECT(got.rows == wanted.rows);
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        if (!got.value[output]) continue;
        long double difference = 0, norm = 0;
        for (int64_t i = 0; i < got.rows * output_width(output); i++) {
            long double right = wanted.value[output][i], miss = got.value[output][i] - right;
            difference += miss * miss;
            norm += right * right;
        }
        if (!isfinite(norm) || !(sqrtl(difference) <= limit * sqrtl(norm)))
            fail_at(file, line,
                    "the %s at %lld points has error %.3Lg, over %g (its norm is %.3Lg)",
                    OUTPUT_NAMES[output], (long long)got.rows, sqrtl(difference / norm), limit,
                    sqrtl(norm));
    }
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

void expect_same_bits(const char *file, int line, answer got, answer wanted) {
    EXPECT(got.rows == wanted.rows);
    for (int output = 0; output < OUTPUT_COUNT; output++)
        for (int64_t i = 0; got.value[output] && i < got.rows * output_width(output); i++) {
            double one = got.value[output][i], other = wanted.value[output][i];
            if (isnan(one) || bits_of(one) != bits_of(other))
                fail_at(file, line, "the %s differs in row %lld: %a against %a",
                        OUTPUT_NAMES[output], (long long)(i / output_width(output)), one, other);
        }
}
