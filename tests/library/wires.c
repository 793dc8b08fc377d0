#include "wires.h"

static double *single_values(int64_t count, double low, double high) {
    double *values = scratch(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)uniform(low, high);
    return values;
}

wires random_wires(int64_t count) {
    wires all;
    all.first = single_values(3 * count, 1.5, 2.5);
    all.second = single_values(3 * count, 1.5, 2.5);
    all.strength = single_values(count, -1, 2);
    all.size = single_values(count, 0.1, 0.5);
    return all;
}

void give_wires(nbc_solver *solver, const wires *all, int64_t first, int64_t segments,
                int64_t circles) {
    nbc_array a = nbc_doubles(all->first + 3 * first), b = nbc_doubles(all->second + 3 * first);
    nbc_array strength = nbc_doubles(all->strength + first), size = nbc_doubles(all->size + first);
    OK(solver, nbc_set_segments(solver, segments, a, b, strength, size));
    OK(solver, nbc_set_circles(solver, circles, a, b, size, strength));
}

answer plain_sum(const problem *task, const wires *all, int64_t segments, int64_t circles) {
    nbc_solver *solver = new_solver();
    answer sum = blank_answer(task->points, task->kind.outputs);
    load(solver, task);
    give_wires(solver, all, 0, segments, circles);
    OK(solver, nbc_evaluate_reference(solver, task->points, NULL, output_array(&sum, CURL),
                                      output_array(&sum, POTENTIAL), output_array(&sum, GRADIENT)));
    return sum;
}
