#include "io/table_head.h"

#include "io/column_names.h"
#include "io/table_units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
    struct table_head *head;
    struct cells *cells;
    const struct input_request *request;
    struct input *input;
    struct error *error;
    struct layouts layouts;
    const struct layout *layout;
    struct preamble top;
};

static bool has_array(const struct table_head *head, enum role role) {
    for (int i = 0; i < head->arrays; i++)
        if (head->array[i].role == role) return true;
    return false;
}

static bool is_used(const struct table_head *head, int column) {
    for (const struct table_array *array = head->array; array < head->array + head->arrays; array++)
        for (int a = 0; a < role_columns(array->role); a++)
            if (array->column[a] == column) return true;
    return column == head->unit_column || column == head->wire_column;
}

/* ---- Columns by name ---- */

/* The ballistic model needs velocities in place of strengths. */
static bool is_required(const struct search *search, const struct wanted_columns *wanted) {
    const struct wanted_columns *last = &search->layout->wanted[search->layout->wanted_count - 1];
    if (wanted->role == ROLE_STRENGTH && !wanted->is_chosen && last->role == ROLE_VELOCITY)
        return !last->is_chosen && !has_column(&search->top.names, "vx");
    return wanted->is_required;
}

static bool refuse_missing(const struct search *search, const struct wanted_columns *wanted,
                           struct span name) {
    char advice[128] = "";
    if (wanted->option[0])
        snprintf(advice, sizeof advice, "; rename the columns, or choose them with --dataset %s=%s",
                 wanted->option, role_columns(wanted->role) == 3 ? "A,B,C" : "A");
    return fail_at(&search->top.header.where, search->error, "the header '%s' has no column %s%s%s",
                   shown(trimmed(search->top.header.text)).text, shown(name).text, advice,
                   wanted->role == ROLE_STRENGTH && search->request->purpose == FOR_SOLVE
                       ? "; a wire has a column I in their place"
                       : "");
}

static bool assign_by_name(const struct search *search) {
    struct table_head *head = search->head;
    for (int w = 0; w < search->layout->wanted_count; w++) {
        const struct wanted_columns *wanted = &search->layout->wanted[w];
        struct table_array array = {.role = wanted->role};
        int found = 0;
        int missing = -1;
        for (int a = 0; a < role_columns(wanted->role); a++) {
            const int numbered = column_numbered(wanted->name[a]);
            int twin = -1;
            const int named =
                numbered < 0 ? column_named(&search->top.names, wanted->name[a], &twin) : -1;
            if (twin >= 0)
                return fail_at(&search->top.header.where, search->error,
                               "two columns are called %s; rename one, or choose by number with "
                               "--dataset",
                               shown(wanted->name[a]).text);
            array.column[a] = named >= 0 ? named + search->head->shift : numbered;
            if (array.column[a] >= 0 && array.column[a] < head->least_cells)
                found++;
            else if (missing < 0)
                missing = a;
        }
        if (missing < 0)
            head->array[head->arrays++] = array;
        else if (is_required(search, wanted) || (found && wanted->role == ROLE_STRENGTH))
            return refuse_missing(search, wanted, wanted->name[missing]);
    }
    return true;
}

/* Refuses a column that would change the result if it meant what its name suggests. */
static bool check_unused(const struct search *search) {
    const struct table_head *head = search->head;
    const struct cells *names = &search->top.names;
    const bool is_filament = head->kind != TABLE_OF_PARTICLES;
    int c = column_among(names, "dx dlx lx nx tx wx turns nturns windings");
    if (is_filament && c >= 0 && !is_used(head, c + search->head->shift) &&
        !search->request->datasets[ROLE_SEGMENT_STRENGTH])
        return fail_at(&search->top.header.where, search->error,
                       "the column %s has no meaning for a wire, whose rows are points and whole "
                       "currents; remove it, or pass it over with --dataset current=I",
                       shown(names->cell[c]).text);
    c = column_among(names, CORE_SIZE_NAMES);
    const bool lacks_cores = is_filament ? !has_array(head, ROLE_SEGMENT_CORE_SIZE)
                                         : has_array(head, ROLE_STRENGTH) &&
                                               !has_array(head, ROLE_CORE_SIZE) &&
                                               !search->request->has_core_size;
    if (c < 0 || !lacks_cores || is_used(head, c + search->head->shift)) return true;
    return fail_at(&search->top.header.where, search->error,
                   "if the column %s holds %s, call it core_size or give --dataset 'core_size=%s'; "
                   "if not, %s",
                   shown(names->cell[c]).text, is_filament ? "wire radii" : "core sizes",
                   shown(names->cell[c]).text,
                   is_filament ? "rename it" : "give --core-size, which may be 0");
}

/* Text cannot have been meant as input, so only columns of numbers are listed. */
static void list_unused(const struct search *search) {
    const struct cells *names = &search->top.names;
    char list[256] = "";
    if (!search->top.row.text.at) return;
    split_cells(search->top.row.text, search->head->delimiter, search->cells);
    for (int c = 0; c < names->filled && c + search->head->shift < search->cells->filled; c++) {
        const size_t used = strlen(list);
        if (span_is_empty(names->cell[c]) || is_used(search->head, c + search->head->shift) ||
            !is_number(search->cells->cell[c + search->head->shift]))
            continue;
        const bool is_last = used > sizeof list - 64;
        snprintf(list + used, sizeof list - used, "%s%.40s", used ? ", " : "",
                 is_last ? "..." : shown(names->cell[c]).text);
        if (is_last) break;
    }
    if (list[0]) input_warn(search->input, "these columns are passed over: %s", list);
}

static bool read_with_header(const struct search *search) {
    struct table_head *head = search->head;
    head->kind = search->layout->kind;
    if (!assign_by_name(search)) return false;
    const int unit = column_among(&search->top.names, "unit units");
    const int wire = column_among(&search->top.names, "wire coil loop wireid coilid loopid");
    if (unit >= 0 && unit + search->head->shift < head->least_cells)
        head->unit_column = unit + search->head->shift;
    if (wire >= 0 && wire + search->head->shift < head->least_cells && head->kind == TABLE_OF_WIRES)
        head->wire_column = wire + search->head->shift;
    if (head->kind == TABLE_OF_POINTS) return true;
    list_unused(search);
    return check_unused(search);
}

/* ---- Columns by place ---- */

/* Without a header, the columns from `first` on are the usual ones in the usual order. */
static bool assign_by_place(const struct search *search, int first) {
    struct table_head *head = search->head;
    const struct layout *layout = search->layout;
    const struct wanted_columns *points = &layout->wanted[0];
    head->kind = layout->kind;
    head->is_assumed = !points->is_chosen;
    int next = first;
    for (const struct wanted_columns *wanted = points; wanted < points + layout->wanted_count;
         wanted++) {
        const bool is_left =
            wanted->is_required || (wanted->role == ROLE_CORE_SIZE && next < head->least_cells);
        if (!wanted->is_chosen && (points->is_chosen || !is_left)) continue;
        struct table_array *array = &head->array[head->arrays++];
        array->role = wanted->role;
        for (int a = 0; a < role_columns(wanted->role); a++, next++) {
            array->column[a] = wanted->is_chosen ? column_numbered(wanted->name[a]) : next;
            if (wanted->is_chosen &&
                (array->column[a] < 0 || array->column[a] >= head->least_cells))
                return fail_at(&search->top.row.where, search->error,
                               "has no column %s: the table has %d columns, and no header above "
                               "this line that has the names in --dataset %s",
                               shown(wanted->name[a]).text, head->least_cells, wanted->option);
        }
    }
    for (int w = 1; layout->kind >= TABLE_OF_WIRES && w < layout->wanted_count; w++)
        if (layout->wanted[w].is_required && !has_array(head, layout->wanted[w].role))
            return fail_at(&search->top.row.where, search->error,
                           "has no header, so give --dataset %s too", layout->wanted[w].option);
    if (points->is_chosen || next == head->least_cells) return true;
    return fail_at(&search->top.row.where, search->error,
                   "has %d values, but a table without a header must have %s; add a header, or "
                   "choose columns as with --dataset %s=1,2,3",
                   head->least_cells,
                   layout->kind != TABLE_OF_POINTS
                       ? "x,y,z,wx,wy,wz[,core_size], or with --magnetic a wire's x,y,z,I"
                   : layout->wanted_count > 1 ? "x,y,z,vx,vy,vz"
                                              : "x,y,z",
                   points->option);
}

/* Whether the cells from `first` on read 0, 1, 2, ..., as pandas calls columns without names. */
static bool counts_up(const struct cells *cells, int first) {
    for (int c = first; c < cells->filled; c++) {
        char number[16];
        snprintf(number, sizeof number, "%d", c - first);
        if (!span_is(cells->cell[c], number)) return false;
    }
    return cells->filled - first >= 3;
}

static bool next_row_has_only_fractions(const struct search *search) {
    struct lines ahead = search->top.row.where;
    struct span line;
    if (!next_line(&ahead, &line, search->error)) return false;
    split_cells(line, search->head->delimiter, search->cells);
    for (int c = 0; c < search->cells->filled; c++) {
        double value;
        char mark;
        if (!read_decimal(search->cells->cell[c], &value, &mark) || !mark) return false;
    }
    return search->cells->filled > 0;
}

/* Whether the second and third rows start where the row above ends, as segments do. */
static bool is_chain(const struct search *search) {
    struct lines ahead = search->top.row.where;
    struct span line = search->top.row.text;
    struct error ignored = {0};
    double row[3][6];
    for (int i = 0; i < 3; i++) {
        char mark;
        if (i > 0 && !next_line(&ahead, &line, &ignored)) return false;
        split_cells(line, search->head->delimiter, search->cells);
        for (int c = 0; c < 6; c++)
            if (c >= search->cells->filled ||
                !read_decimal(search->cells->cell[c], &row[i][c], &mark))
                return false;
    }
    bool has_length = false;
    for (int a = 0; a < 3; a++) {
        if (row[0][3 + a] != row[1][a] || row[1][3 + a] != row[2][a]) return false;
        has_length = has_length || row[0][a] != row[1][a];
    }
    return has_length;
}

static void prefer(struct search *search, enum table_kind kind) {
    for (int i = search->layouts.count - 1; i >= 0; i--)
        if (search->layouts.layout[i].kind == kind) search->layout = &search->layouts.layout[i];
}

static bool read_without_header(struct search *search, struct lines *lines) {
    struct table_head *head = search->head;
    struct cells *cells = search->cells;
    split_cells(search->top.row.text, head->delimiter, cells);
    const int columns = head->least_cells = head->most_cells = cells->filled;
    const int first = columns > 0 && span_is_empty(cells->cell[0]) && counts_up(cells, 1);
    if (first)
        *lines = search->top.row.where;
    else if (counts_up(cells, 0) && next_row_has_only_fractions(search))
        return fail_at(&search->top.row.where, search->error,
                       "may be a row, or the numbers of the columns; put a header such as x,y,z "
                       "above it, or in its place");
    if (search->layout->kind == TABLE_OF_PARTICLES && !search->layout->wanted[0].is_chosen) {
        if (columns - first == 4 && search->request->is_magnetic) prefer(search, TABLE_OF_WIRES);
        if ((columns == 6 || columns == 7) && is_chain(search)) prefer(search, TABLE_OF_SEGMENTS);
    }
    if (search->layout->kind == TABLE_OF_SEGMENTS && columns == 6 &&
        !search->layout->wanted[0].is_chosen)
        return fail_at(&search->top.row.where, search->error,
                       "starts a table of segments that has no currents; add a column I or, for "
                       "particles, the header x,y,z,wx,wy,wz");
    return assign_by_place(search, first);
}

/* ---- Headers that do not count the columns ---- */

/* How many of the layout's names the header has, if they come in the usual order; else 0. `last`
 * gets the column of the last. */
static int names_in_order(const struct search *search, int *last) {
    int count = 0;
    *last = -1;
    for (const struct wanted_columns *wanted = search->layout->wanted;
         wanted < search->layout->wanted + search->layout->wanted_count; wanted++) {
        for (int a = 0; a < role_columns(wanted->role); a++) {
            int twin;
            const int column = column_named(&search->top.names, wanted->name[a], &twin);
            if (column < 0) continue;
            if (column < *last) return 0;
            *last = column;
            count++;
        }
    }
    return count;
}

/* Words after the names that we need, as in "x y z Total pressure", cannot be matched to columns,
 * and need not be. One value more than there are names may be an index in front. */
static bool has_loose_end(const struct search *search, int in_row) {
    const struct preamble *top = &search->top;
    int last;
    const int count = names_in_order(search, &last);
    if (top->header_delimiter == top->delimiter && top->delimiter != ' ') return false;
    return count > 0 && last == count - 1 && count < top->names.filled && count <= in_row &&
           in_row != top->names.filled + 1;
}

static bool assign_columns(struct search *search, struct lines *lines) {
    struct table_head *head = search->head;
    const struct preamble *top = &search->top;
    const struct cells *names = &top->names;
    if (!top->header.text.at) return read_without_header(search, lines);
    if (top->row.text.at) split_cells(top->row.text, head->delimiter, search->cells);
    const int in_row = top->row.text.at ? search->cells->filled : names->filled;
    /* R quotes the names of rows, and gives their column no name. */
    search->head->shift = top->row.text.at && in_row == names->count + 1 &&
                          *top->row.text.at == '"' && *trimmed(top->header.text).at == '"';
    const bool fits = search->head->shift || in_row == names->filled ||
                      (top->row.text.at && search->cells->count == names->count);
    int last;
    const bool is_prose = !fits && top->header_is_comment && names_in_order(search, &last) > 0;
    const bool is_loose = !fits && has_loose_end(search, in_row);
    const bool may_have_cores = search->layout->kind == TABLE_OF_PARTICLES && in_row <= 7;
    if (is_prose && (!is_loose || may_have_cores)) return read_without_header(search, lines);
    if (is_loose || (!fits && is_by_number(&search->layout->wanted[0]))) {
        head->least_cells = head->most_cells = in_row;
    } else {
        head->header = top->header.text;
        head->least_cells = names->filled + search->head->shift;
        head->most_cells = names->count + search->head->shift;
    }
    return read_with_header(search);
}

static bool find(struct search *search, struct lines *lines) {
    struct table_head *head = search->head;
    if (!layouts_list(&search->layouts, search->request, search->input->name, search->error) ||
        !preamble_read(&search->top, lines, &search->layouts, search->cells, search->input,
                       search->error))
        return false;
    head->delimiter = search->top.delimiter;
    search->layout = layout_named(&search->layouts, &search->top.names);
    if (!search->layout) search->layout = &search->layouts.layout[0];
    return assign_columns(search, lines) &&
           table_note_units(head, &search->top, search->layout, search->cells, search->input,
                            search->error);
}

bool table_head_find(struct table_head *head, struct lines *lines, struct cells *cells,
                     const struct input_request *request, struct input *input,
                     struct error *error) {
    struct search *search = allocate(1, sizeof *search, input->name, error);
    if (!search) return false;
    search->head = head;
    search->cells = cells;
    search->request = request;
    search->input = input;
    search->error = error;
    head->unit_column = head->wire_column = -1;
    const bool found = find(search, lines);
    free(search);
    return found;
}
