#include "layout.h"

#include <string.h>

enum { GAP = 0x5A, MARGIN = 4 };

static size_t element_size(const laid_out *table) {
    return table->array.type == NBC_FLOAT32 ? sizeof(float) : sizeof(double);
}

static char *element(const laid_out *table, char *block, int64_t index) {
    int64_t row = index / table->columns, column = index % table->columns;
    int64_t place = table->first + row * table->row_stride + column * table->column_stride;
    return block + (size_t)place * element_size(table);
}

laid_out lay_out(const double *values, int64_t rows, int64_t columns, nbc_type type, order how) {
    const int64_t strides[ORDER_COUNT][2] = {
        {columns, 1}, {2 * columns + 1, 2}, {1, rows + 3}, {-columns, -1}};
    laid_out table = {.array = {.type = type}, .rows = rows, .columns = columns};
    table.row_stride = strides[how][0];
    table.column_stride = strides[how][1];
    int64_t reach = (rows - 1) * table.row_stride + (columns - 1) * table.column_stride;
    int64_t span = reach < 0 ? -reach : reach;
    table.first = MARGIN + (reach < 0 ? span : 0);
    table.bytes = (size_t)(MARGIN + span + 1 + MARGIN) * element_size(&table);
    table.block = memset(scratch((int64_t)table.bytes, 1), GAP, table.bytes);
    table.array.data = element(&table, table.block, 0);
    if (how != PACKED) {
        table.array.row_stride = table.row_stride;
        table.array.column_stride = table.column_stride;
    }
    for (int64_t i = 0; values && i < rows * columns; i++) {
        float narrow = (float)values[i];
        const void *value = type == NBC_FLOAT32 ? (const void *)&narrow : values + i;
        memcpy(element(&table, table.block, i), value, element_size(&table));
    }
    return table;
}

double *read_back(const laid_out *table) {
    double *values = scratch(table->rows * table->columns, sizeof *values);
    char *rest = memcpy(scratch((int64_t)table->bytes, 1), table->block, table->bytes);
    for (int64_t i = 0; i < table->rows * table->columns; i++) {
        void *value = element(table, rest, i);
        values[i] = table->array.type == NBC_FLOAT32 ? *(float *)value : *(double *)value;
        memset(value, GAP, element_size(table));
    }
    for (size_t i = 0; i < table->bytes; i++)
        if (rest[i] != GAP) FAIL("byte %zu, which is in no element, was written", i);
    return values;
}

/* Counts through orders and types, so that the arrays of one call differ from each other. */
static laid_out table_number(int number, const double *values, int64_t rows, int64_t columns,
                             transfer send) {
    nbc_type type = number / ORDER_COUNT % 2 ? NBC_FLOAT32 : NBC_FLOAT64;
    laid_out table = lay_out(values, rows, columns, type, (order)(number % ORDER_COUNT));
    send(&table);
    return table;
}

static void round_to_floats(double *values, int64_t count) {
    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)values[i];
}

static void give_tables(nbc_solver *solver, const problem *task, int number, transfer send) {
    int64_t count = task->sources;
    nbc_array cores = nbc_none();
    if (task->cores) cores = table_number(number + 2, task->cores, count, 1, send).array;
    nbc_array position = table_number(number, task->position, count, 3, send).array;
    nbc_array strength = table_number(number + 5, task->strength, count, 3, send).array;
    nbc_array field = table_number(number + 1, task->field, task->points, 3, send).array;
    OK(solver, nbc_set_sources(solver, count, position, number % 2 ? position : strength, cores));
    if (number % 2) OK(solver, nbc_set_strengths(solver, count, strength));
    OK(solver, nbc_set_field(solver, task->points, field));
}

static void check_layout(nbc_solver *solver, const variant *kind, int number, transfer send,
                         transfer fetch) {
    problem task = cloud(kind, sized(300, 19), sized(131, 13));
    round_to_floats(task.position, 3 * task.sources);
    round_to_floats(task.strength, 3 * task.sources);
    round_to_floats(task.cores, task.sources);
    round_to_floats(task.field, 3 * task.points);
    load(solver, &(problem){.kind = *kind, .core_size = task.core_size});
    give_tables(solver, &task, number, send);

    laid_out results[OUTPUT_COUNT] = {0};
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (kind->outputs & 1 << output)
            results[output] =
                table_number(number + 3 * output, NULL, task.points, output_width(output), send);
    OK(solver, nbc_evaluate(solver, results[CURL].array, results[POTENTIAL].array,
                            results[GRADIENT].array));
    answer wanted = exact(&task);
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        if (!results[output].block) continue;
        answer got = {.rows = task.points};
        fetch(&results[output]);
        got.value[output] = read_back(&results[output]);
        bool narrowed = !kind->single && results[output].array.type == NBC_FLOAT32;
        EXPECT_CLOSE(got, wanted, narrowed ? 0x1p-24 : tolerance(&task));
    }
}

void check_layouts(transfer send, transfer fetch) {
    nbc_solver *solver = new_solver();
    FOR_EACH_VARIANT(kind, typical_variants()) {
        for (int number = 0; number < 2 * ORDER_COUNT; number++) {
            describe("%s, single %d, layout %d", kind->kernel, kind->single, number);
            check_layout(solver, kind, number, send, fetch);
        }
    }
}
