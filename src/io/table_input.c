#include "io/table_input.h"

#include "io/held_input.h"
#include "io/table_head.h"
#include "io/table_preamble.h"
#include "io/units.h"
#include "io/wire.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Where a given decimal mark, point or comma, was first seen. */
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
    int64_t rows;
    double first_value; /* of the first array */
    bool counts_rows;   /* that column has gone up by one with each row */
    struct wire wire;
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

/* The length of the separator of thousands at `at`, if three digits follow it; else 0. */
static size_t separator_length(const char *at) {
    static const char *const separators[] = {",", ".", "'", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < sizeof separators / sizeof *separators; i++) {
        const size_t length = strlen(separators[i]);
        if (strncmp(at, separators[i], length) == 0 && strspn(at + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

/* Reads a number with separators of thousands: 1'234, one with a no-break space, or 1,234.5, where
 * the decimal point shows what the comma is. */
static bool read_grouped(struct span cell, double *value, char *mark) {
    char text[64];
    if (cell.end - cell.at >= (ptrdiff_t)sizeof text) return false;
    snprintf(text, sizeof text, "%.*s", (int)(cell.end - cell.at), cell.at);
    char *at = text + strspn(text, "+-");
    const size_t leading = strspn(at, DIGITS);
    at += leading;
    const char separator = *at;
    if (leading < 1 || leading > 3) return false;
    for (size_t length; *at == separator && (length = separator_length(at)) > 0; at += 3)
        memmove(at, at + length, strlen(at + length) + 1);
    return read_decimal(span_of(text), value, mark) &&
           (!strchr(",.", separator) || (*mark && *mark != separator));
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

static bool make_cartesian(const struct table *table, const struct table_array *array,
                           double point[3], struct error *error) {
    /* The limit is a little over 2 pi, as a full turn may have been rounded up. */
    if (array->radians == 0 && fabs(point[1]) > 6.3)
        return fail_at(&table->lines, error,
                       "the angle %g is more than a turn in radians; call its column phi [deg] or "
                       "phi [rad]",
                       point[1]);
    const double phi = array->radians == 0 ? point[1] : point[1] * array->radians;
    point[1] = point[0] * sin(phi);
    point[0] *= cos(phi);
    return true;
}

static bool store_row(struct table *table, double values[][3], struct error *error) {
    const struct table_head *head = &table->head;
    if (table->rows == 0) table->first_value = values[0][0];
    table->counts_rows =
        (table->rows == 0 ? values[0][0] == floor(values[0][0]) : table->counts_rows) &&
        values[0][0] == table->first_value + (double)table->rows;
    table->rows++;
    if (head->kind == TABLE_OF_WIRES) {
        struct wire_row row = {
            .current = values[1][0], .radius = values[2][0], .where = table->lines};
        memcpy(row.point, values[0], sizeof row.point);
        if (head->wire_column >= 0) row.label = table->cells.cell[head->wire_column];
        return wire_add(&table->wire, &row, error);
    }
    for (int i = 0; i < head->arrays; i++)
        if (!held_input_append(table->held, head->array[i].role, values[i], error)) return false;
    return true;
}

static bool is_summary(struct span label) {
    return !span_is_empty(label) && isalpha((unsigned char)*label.at) &&
           span_is_among(next_token(&label, ":"), "total totals subtotal sum average") &&
           span_is_empty(next_token(&label, ":"));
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
    if (is_summary(cells->cell[0]))
        return fail_at(&table->lines, error,
                       "is called '%s', as a row that sums up the others is; remove or rename it",
                       shown(cells->cell[0]).text);
    double values[MOST_TABLE_ARRAYS][3] = {{0}};
    for (int i = 0; i < head->arrays; i++) {
        const struct table_array *array = &head->array[i];
        for (int a = 0; a < role_columns(array->role); a++)
            if (!read_cell(table, array->role, array->column[a], &values[i][a], error))
                return false;
        if (array->is_cylindrical && !make_cartesian(table, array, values[i], error)) return false;
    }
    return (head->unit_column < 0 ||
            units_state_general(&table->held->input, cells->cell[head->unit_column], error)) &&
           store_row(table, values, error);
}

/* Tables that were joined have their header more than once. */
static bool repeats_header(const struct table_head *head, struct span line) {
    const ptrdiff_t length = line.end - line.at;
    return head->header.at && length == head->header.end - head->header.at &&
           memcmp(line.at, head->header.at, (size_t)length) == 0;
}

/* Without a header, seven columns may be an index and six, and four an index and three. A few
 * points at x = 0, 1, 2 are as likely as an index, but many are not. */
static bool check_index(const struct table *table, struct error *error) {
    enum { FEW_ROWS = 3, MANY_ROWS = 10 };
    struct input *input = &table->held->input;
    const bool is_wire = table->head.kind == TABLE_OF_WIRES;
    if (!table->head.is_assumed || !table->counts_rows || table->head.array[0].column[0] > 0 ||
        !(is_wire || input_has(input, ROLE_CORE_SIZE)))
        return true;
    const char *advice =
        is_wire ? "if it is x, give --dataset position=1,2,3 --dataset current=4"
                : "if it is an index, give --dataset position=2,3,4 --dataset strength=5,6,7; if "
                  "it is x, add the header x,y,z,wx,wy,wz,core_size";
    if (table->rows >= MANY_ROWS)
        return fail(error, EXIT_USAGE,
                    "%s: has no header, and its first column counts the rows; %s", input->name,
                    advice);
    if (table->rows >= FEW_ROWS && !is_wire)
        input_warn(input, "the first column is read as x, but counts the rows; %s", advice);
    return true;
}

static void declare_arrays(struct table *table) {
    const struct table_head *head = &table->head;
    struct input_array *arrays = table->held->input.arrays;
    const struct input_array plain = {"the table", 0, REAL64};
    for (int i = 0; i < head->arrays; i++)
        arrays[head->array[i].role] = plain;
    if (head->kind == TABLE_OF_WIRES) {
        arrays[ROLE_POSITION] = (struct input_array){0};
        arrays[ROLE_SEGMENT_START] = arrays[ROLE_SEGMENT_END] = plain;
    }
    if (arrays[ROLE_CORE_SIZE].name)
        arrays[ROLE_CORE_SIZE].name =
            head->is_assumed ? "a seventh column, of core sizes (segments need the header "
                               "x1,y1,z1,x2,y2,z2,I)"
                             : "a column of core sizes";
}

static bool read_table(struct table *table, const struct input_request *request,
                       struct error *error) {
    struct input *input = &table->held->input;
    if (!table_head_find(&table->head, &table->lines, &table->cells, request, input, error))
        return false;
    declare_arrays(table);
    table->wire = (struct wire){table->held, .rule = request->coil_current};
    for (struct span line; error->code == EXIT_DONE && next_line(&table->lines, &line, error);) {
        const struct span text = trimmed(line);
        if (is_empty_row(text) || repeats_header(&table->head, line)) continue;
        if (is_comment(text))
            (void)units_read_line(input, text, error);
        else if (!is_passed_over(text, &table->lines, input, error))
            (void)read_row(table, line, error);
    }
    if (error->code != EXIT_DONE || !check_index(table, error) || !wire_finish(&table->wire, error))
        return false;
    if (table->rows == 0 && table->head.kind != TABLE_OF_POINTS)
        return fail(error, EXIT_USAGE, "%s: has a header, but no rows of sources; is it cut short?",
                    input->name);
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
