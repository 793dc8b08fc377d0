#include "io/table_input.h"

#include "io/held_input.h"
#include "io/table_head.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* The first number that has a certain decimal mark. */
struct sighting {
    struct lines where;
    struct span cell; /* NULL until there is one */
};

struct table {
    struct held_input *held;
    struct lines lines;
    struct table_head head;
    struct sighting point, comma;
    bool comma_is_decimal; /* some number's comma cannot separate thousands */
    struct cells cells;
};

static bool may_group_thousands(struct span cell) {
    if (*cell.at == '-' || *cell.at == '+') cell.at++;
    const ptrdiff_t length = cell.end - cell.at;
    if (length < 5 || length > 7 || *cell.at == '0' || cell.end[-4] != ',') return false;
    return strspn(shown((struct span){cell.end - 3, cell.end}).text, DIGITS) == 3;
}

static bool note_mark(struct table *table, char mark, struct span cell, struct error *error) {
    struct sighting *same = mark == '.' ? &table->point : &table->comma;
    const struct sighting *other = mark == '.' ? &table->comma : &table->point;
    if (mark == ',' && !table->comma_is_decimal)
        table->comma_is_decimal = table->head.delimiter == ';' || !may_group_thousands(cell);
    if (!same->cell.at) *same = (struct sighting){table->lines, cell};
    return !other->cell.at ||
           fail_at(&table->lines, error,
                   "'%s' and line %" PRId64 "'s '%s' have different decimal marks; save the table "
                   "with one kind, and without separators of thousands",
                   shown(cell).text, other->where.number, shown(other->cell).text);
}

/* As in 1,234.5 or 1.234,5, where the decimal mark shows what the other one is. */
static bool read_grouped(struct span cell, double *value, char *mark) {
    char text[64];
    if (cell.end - cell.at >= (ptrdiff_t)sizeof text) return false;
    snprintf(text, sizeof text, "%.*s", (int)(cell.end - cell.at), cell.at);
    char *at = text + strspn(text, "+-");
    const size_t leading = strspn(at, DIGITS);
    at += leading;
    const char separator = *at;
    if (leading < 1 || leading > 3 || (separator != ',' && separator != '.')) return false;
    for (; *at == separator && strspn(at + 1, DIGITS) == 3; at += 3)
        memmove(at, at + 1, strlen(at));
    return read_decimal(span_of(text), value, mark) && *mark && *mark != separator;
}

static bool read_cell(struct table *table, enum role role, int column, double *value,
                      struct error *error) {
    const struct span cell = table->cells.cell[column];
    char mark;
    if (span_is_empty(cell))
        return fail_at(&table->lines, error, "column %d is empty; it needs a number", column + 1);
    if (!read_decimal(cell, value, &mark) && !read_grouped(cell, value, &mark))
        return fail_at(&table->lines, error, "column %d holds '%s', which is not a number",
                       column + 1, shown(cell).text);
    const char *rule = role_objection(role, *value);
    if (rule)
        return fail_at(&table->lines, error, "column %d holds %s; %s", column + 1, shown(cell).text,
                       rule);
    return !mark || note_mark(table, mark, cell, error);
}

/* A quoted cell may go on over several lines. */
static bool split_record(struct table *table, struct span line, struct error *error) {
    enum { MOST_LINES_IN_ROW = 100 };
    const struct lines first = table->lines;
    split_cells(line, table->head.delimiter, &table->cells);
    for (struct span more; table->cells.has_open_quote;) {
        if (table->lines.number - first.number == MOST_LINES_IN_ROW ||
            line.end - line.at > MOST_LINE_BYTES || !next_line(&table->lines, &more, error))
            return fail_at(&first, error, "a quote is opened, but not closed within %d lines",
                           MOST_LINES_IN_ROW);
        line.end = more.end;
        split_cells(line, table->head.delimiter, &table->cells);
    }
    return !table->cells.has_too_many ||
           fail_at(&first, error, "has more than the limit of %d columns", MOST_COLUMNS);
}

static bool read_row(struct table *table, struct span line, struct error *error) {
    const struct table_head *head = &table->head;
    const struct cells *cells = &table->cells;
    if (!split_record(table, line, error)) return false;
    if (cells->count < head->least_cells || cells->filled > head->most_cells)
        return fail_at(&table->lines, error, "has %d value%s, but the %s has %d%s", cells->filled,
                       cells->filled == 1 ? "" : "s", head->header.at ? "header" : "first row",
                       head->least_cells,
                       head->delimiter == ',' && cells->filled > head->most_cells
                           ? "; decimal commas need semicolons between the columns"
                           : "");
    for (const struct table_array *array = head->array; array < head->array + head->arrays;
         array++) {
        double row[3];
        for (int a = 0; a < role_columns(array->role); a++)
            if (!read_cell(table, array->role, array->column[a], &row[a], error)) return false;
        if (!held_input_append(table->held, array->role, row, error)) return false;
    }
    return true;
}

/* Tables that were joined have their header more than once. */
static bool repeats_header(const struct table_head *head, struct span line) {
    const ptrdiff_t length = line.end - line.at;
    return head->header.at && length == head->header.end - head->header.at &&
           memcmp(line.at, head->header.at, (size_t)length) == 0;
}

/* Seven columns without a header may be an index and six, not six and a core size. */
static void warn_of_index(const struct table *table, const struct input_request *request) {
    struct input *input = &table->held->input;
    const double *position = table->held->values[ROLE_POSITION];
    const int64_t rows = input->arrays[ROLE_POSITION].rows;
    if (table->head.header.at || request->datasets[ROLE_POSITION] ||
        !input_has(input, ROLE_CORE_SIZE) || rows < 3 || (position[0] != 0 && position[0] != 1))
        return;
    for (int64_t i = 1; i < rows; i++)
        if (position[3 * i] != position[0] + (double)i) return;
    input_warn(input, "the first column is read as x, but counts the rows; if it is an index, give "
                      "--dataset position=2,3,4 --dataset strength=5,6,7");
}

static bool read_table(struct table *table, const struct input_request *request,
                       struct error *error) {
    struct input *input = &table->held->input;
    if (!table_head_find(&table->head, &table->lines, &table->cells, request, input, error))
        return false;
    for (int i = 0; i < table->head.arrays; i++) {
        const enum role role = table->head.array[i].role;
        input->arrays[role] = (struct input_array){
            role == ROLE_CORE_SIZE ? "a column of core sizes" : "the table", 0, REAL64};
    }
    for (struct span line; next_line(&table->lines, &line, error);) {
        const struct span text = trimmed(line);
        if (is_empty_row(text) || is_comment(text) || repeats_header(&table->head, line)) continue;
        if (!read_row(table, line, error)) return false;
    }
    if (error->code != EXIT_DONE) return false;
    warn_of_index(table, request);
    return !table->comma.cell.at || table->comma_is_decimal ||
           fail_at(&table->comma.where, error,
                   "the comma in '%s' may be a decimal mark or separate thousands; save the table "
                   "with decimal points, or with semicolons between the columns",
                   shown(table->comma.cell).text);
}

struct input *table_parse(const char *name, struct span text, const struct input_request *request,
                          struct error *error) {
    struct table *table = allocate(1, sizeof *table, name, error);
    struct held_input *held = table ? held_input_create(sizeof *held, name, error) : NULL;
    if (held) {
        table->held = held;
        table->lines = (struct lines){name, text, 0};
        if (!read_table(table, request, error)) {
            input_close(&held->input);
            held = NULL;
        }
    }
    free(table);
    return (struct input *)held;
}
