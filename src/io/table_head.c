#include "io/table_head.h"

#include "io/column_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* An array that a table may hold, and the names or numbers of its columns. */
struct wish {
    enum role role;
    const char *option; /* its ROLE in --dataset */
    const char *usual;
    bool is_chosen; /* by --dataset */
    struct span name[3];
};

struct search {
    struct table_head *head;
    struct cells *cells;
    struct input *input;
    struct error *error;
    enum purpose purpose;
    int wishes; /* the points come first, and then what must come with them */
    struct wish wish[MOST_TABLE_ARRAYS];
    struct lines at_header, at_title, at_row;
    struct span title, row; /* the last line above the rows that is no comment; the first row */
    char header_delimiter;
    bool header_is_comment;
};

/* ---- Names ---- */

static bool add_wish(struct search *search, const struct input_request *request, enum role role,
                     const char *option, const char *usual) {
    struct wish *wish = &search->wish[search->wishes++];
    *wish = (struct wish){role, option, usual, .is_chosen = request->datasets[role]};
    const char *list = wish->is_chosen ? request->datasets[role] : usual;
    split_cells(span_of(list), ',', search->cells);
    if (search->cells->filled != role_columns(role))
        return fail(search->error, EXIT_USAGE,
                    "%s: is a text table, so --dataset %s takes %d of its columns, by name or by "
                    "number from 1, not '%s'",
                    search->input->name, option, role_columns(role), list);
    memcpy(wish->name, search->cells->cell, (size_t)role_columns(role) * sizeof *wish->name);
    return true;
}

static bool add_wishes(struct search *search, const struct input_request *request) {
    if (request->purpose == FOR_FIELD || request->purpose == FOR_REFERENCE)
        return add_wish(search, request, ROLE_FIELD, "field", "x,y,z") &&
               (request->purpose == FOR_FIELD ||
                add_wish(search, request, ROLE_CURL, "", "vx,vy,vz"));
    if (request->datasets[ROLE_FIELD])
        return fail(search->error, EXIT_USAGE,
                    "%s: is a text table, which holds sources alone; give --field FILE with "
                    "--dataset field",
                    search->input->name);
    return add_wish(search, request, ROLE_POSITION, "position", "x,y,z") &&
           add_wish(search, request, ROLE_STRENGTH, "strength", "wx,wy,wz") &&
           add_wish(search, request, ROLE_CORE_SIZE, "core_size", "core_size") &&
           (request->purpose != FOR_ADVANCE ||
            add_wish(search, request, ROLE_VELOCITY, "velocity", "vx,vy,vz"));
}

/* The delimiter with which a line names all three coordinates; or 0. */
static char header_delimiter(const struct search *search, struct span line) {
    const struct wish *points = &search->wish[0];
    static const char *const usual[] = {"x", "y", "z"};
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        split_header(line, *delimiter, search->cells);
        int found = 0;
        for (int a = 0; a < 3; a++) {
            const bool by_number = column_numbered(points->name[a]) >= 0;
            found += column_named(search->cells, by_number ? span_of(usual[a]) : points->name[a],
                                  0) >= 0;
        }
        if (found == 3) return *delimiter;
    }
    return 0;
}

/* ---- The lines above the rows ---- */

/* The delimiter that finds the most numbers in a line, which is left split by it. */
static char split_row(struct span line, struct cells *cells) {
    char best = ' ';
    int most = -1;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        split_cells(line, *delimiter, cells);
        const int numbers = count_numbers(cells);
        /* Or 1,5;2,5;3,5 could pass for a 1 and a 5 around some text. */
        const int score = 2 * numbers + (numbers >= 3 && numbers == cells->filled ? 2 : 0);
        if (score <= most) continue;
        most = score;
        best = *delimiter;
    }
    split_cells(line, best, cells);
    return best;
}

/* A row with a slip in it counts too, so that it is refused rather than skipped as a title. */
static bool looks_like_row(struct span line, struct cells *cells) {
    (void)split_row(line, cells);
    const int numbers = count_numbers(cells);
    return numbers >= 2 && 3 * numbers >= 2 * cells->filled;
}

/* Whether a line under the header is like "m,m,m,m^3/s": no cell starts as a number does. */
static bool may_list_units(const struct search *search, struct span line) {
    struct cells *cells = search->cells;
    split_cells(line, search->header_delimiter, cells);
    for (const struct span *cell = cells->cell; cell < cells->cell + cells->filled; cell++) {
        const char *at = cell->at;
        while (at < cell->end && strchr("+-.,", *at))
            at++;
        const bool is_reciprocal = cell->end - at > 2 && at[0] == '1' && at[1] == '/';
        if (at < cell->end && isdigit((unsigned char)*at) && !is_reciprocal) return false;
        if (span_is(*cell, "na") || span_is(*cell, "n/a") || (at < cell->end && *at == '#'))
            return false;
    }
    return cells->filled >= 3 && count_numbers(cells) == 0;
}

static bool find_first_row(struct search *search, struct lines *lines) {
    struct table_head *head = search->head;
    struct lines ahead = *lines;
    struct span line;
    for (; next_line(&ahead, &line, search->error); *lines = ahead) {
        const struct span text = trimmed(line);
        if (ahead.number > MOST_PREAMBLE_LINES)
            return fail_at(&ahead, search->error,
                           "no row of numbers has come within the limit of %d lines",
                           MOST_PREAMBLE_LINES);
        if (is_empty_row(text)) continue;
        const bool commented = is_comment(text);
        const bool is_settled = search->header_delimiter && !search->header_is_comment;
        if (commented && is_settled) continue;
        /* A first column may be called # or %. */
        const bool is_cell = text.end - text.at > 1 && strchr(",;", text.at[1]);
        const struct span names = names_in(commented && !is_cell ? text : line);
        const char delimiter = is_settled ? 0 : header_delimiter(search, names);
        if (delimiter) {
            head->header = names;
            search->header_delimiter = delimiter;
            search->header_is_comment = commented;
            search->at_header = ahead;
        } else if (commented) {
            continue;
        } else if (is_settled && ahead.number == search->at_header.number + 1 &&
                   may_list_units(search, line)) {
            input_warn(search->input,
                       "line %d is taken for a row of units; no values are converted",
                       (int)ahead.number);
        } else if (search->header_delimiter || looks_like_row(line, search->cells)) {
            search->row = line;
            search->at_row = ahead;
            return true;
        } else {
            search->title = line;
            search->at_title = ahead;
        }
    }
    return search->error->code == EXIT_DONE &&
           (search->header_delimiter ||
            fail(search->error, EXIT_USAGE,
                 "%s: is not an HDF5 file, a coils file or a table with a header x,y,z or rows of "
                 "numbers; 'nbody_curl generate cube -o FILE' writes an example input",
                 search->input->name));
}

/* ---- Columns ---- */

static bool is_required(const struct search *search, int w) {
    const struct wish *wish = &search->wish[w];
    if (wish->role == ROLE_STRENGTH && search->purpose == FOR_ADVANCE && !wish->is_chosen)
        return column_named(search->cells, search->wish[search->wishes - 1].name[0], 0) < 0 &&
               !search->wish[search->wishes - 1].is_chosen;
    return w < 2 || wish->is_chosen;
}

static bool refuse_missing(const struct search *search, const struct wish *wish, struct span name) {
    char advice[128] = "";
    if (wish->option[0])
        snprintf(advice, sizeof advice, "; rename the columns, or choose them with --dataset %s=%s",
                 wish->option, role_columns(wish->role) == 3 ? "A,B,C" : "A");
    return fail_at(&search->at_header, search->error, "the header '%s' has no column %s%s",
                   shown(trimmed(search->head->header)).text, shown(name).text, advice);
}

static void warn_of_unused_cores(const struct search *search) {
    static const char *const names[] = {"sigma", "core", "core_radius", "epsilon"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (column_named(search->cells, span_of(names[i]), 0) >= 0)
            input_warn(search->input,
                       "the column %s is ignored; if it holds core sizes, give --dataset "
                       "core_size=%s",
                       names[i], names[i]);
}

/* The cells hold the header. */
static bool assign_by_name(const struct search *search, int shift) {
    struct table_head *head = search->head;
    for (int w = 0; w < search->wishes; w++) {
        const struct wish *wish = &search->wish[w];
        struct table_array array = {.role = wish->role};
        int found = 0;
        int missing = -1;
        for (int a = 0; a < role_columns(wish->role); a++) {
            const int numbered = column_numbered(wish->name[a]);
            const int named = numbered < 0 ? column_named(search->cells, wish->name[a], 0) : -1;
            if (named >= 0 && column_named(search->cells, wish->name[a], named + 1) >= 0)
                return fail_at(&search->at_header, search->error,
                               "two columns are called %s; rename one, or choose by number with "
                               "--dataset",
                               shown(wish->name[a]).text);
            array.column[a] = named >= 0 ? named + shift : numbered;
            if (array.column[a] >= 0 && array.column[a] < head->least_cells)
                found++;
            else if (missing < 0)
                missing = a;
        }
        if (missing < 0)
            head->array[head->arrays++] = array;
        else if (is_required(search, w) || (found && wish->role == ROLE_STRENGTH))
            return refuse_missing(search, wish, wish->name[missing]);
        else if (wish->role == ROLE_CORE_SIZE)
            warn_of_unused_cores(search);
    }
    return true;
}

/* Without a header, the columns from `first` on are the usual ones in the usual order. */
static bool assign_by_place(const struct search *search, int first) {
    struct table_head *head = search->head;
    const struct wish *points = &search->wish[0];
    int next = first;
    for (int w = 0; w < search->wishes; w++) {
        const struct wish *wish = &search->wish[w];
        const bool is_left = wish->role != ROLE_VELOCITY && (w < 2 || next < head->least_cells);
        if (!wish->is_chosen && (points->is_chosen || !is_left)) continue;
        struct table_array *array = &head->array[head->arrays++];
        array->role = wish->role;
        for (int a = 0; a < role_columns(wish->role); a++, next++) {
            array->column[a] = wish->is_chosen ? column_numbered(wish->name[a]) : next;
            if (wish->is_chosen && (array->column[a] < 0 || array->column[a] >= head->least_cells))
                return fail_at(&search->at_row, search->error,
                               "has no column %s: the table has %d columns, and no header above "
                               "this line that has the names in --dataset %s",
                               shown(wish->name[a]).text, head->least_cells, wish->option);
        }
    }
    return points->is_chosen || next == head->least_cells ||
           fail_at(&search->at_row, search->error,
                   "has %d values, but a table without a header must have %s%s%s%s; add a header, "
                   "or choose columns as with --dataset %s=1,2,3",
                   head->least_cells, points->usual, search->wishes > 1 ? "," : "",
                   search->wishes > 1 ? search->wish[1].usual : "",
                   search->wishes > 2 ? "[,core_size]" : "", points->option);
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
    struct lines ahead = search->at_row;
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

/* The cells hold the first row. */
static bool read_without_header(struct search *search, struct lines *lines) {
    struct table_head *head = search->head;
    struct cells *cells = search->cells;
    const int columns = head->least_cells = head->most_cells = cells->filled;
    if (columns > 0 && span_is_empty(cells->cell[0]) && counts_up(cells, 1)) {
        *lines = search->at_row;
        return assign_by_place(search, 1);
    }
    if (counts_up(cells, 0) && next_row_has_only_fractions(search))
        return fail_at(&search->at_row, search->error,
                       "may be a row, or the numbers of the columns; put a header such as x,y,z "
                       "above it, or in its place");
    if (search->title.at && !search->wish[0].is_chosen) {
        split_header(search->title, head->delimiter, cells);
        if (cells->filled == columns || (head->delimiter != ' ' && cells->filled > 2)) {
            search->at_header = search->at_title;
            head->header = search->title;
            for (int a = 0; a < 3; a++)
                if (column_named(cells, search->wish[0].name[a], 0) < 0)
                    return refuse_missing(search, &search->wish[0], search->wish[0].name[a]);
        }
    }
    return assign_by_place(search, 0);
}

/* Whether the names in a comment that is no header come in the order that is then assumed. */
static bool is_in_usual_order(const struct search *search) {
    int last = -1;
    for (int w = 0; w < search->wishes; w++) {
        for (int a = 0; a < role_columns(search->wish[w].role); a++) {
            const int column = column_named(search->cells, search->wish[w].name[a], 0);
            if (column >= 0 && column < last) return false;
            if (column >= 0) last = column;
        }
    }
    return true;
}

bool table_head_find(struct table_head *head, struct lines *lines, struct cells *cells,
                     const struct input_request *request, struct input *input,
                     struct error *error) {
    struct search search = {head, cells, input, error, .purpose = request->purpose};
    if (!add_wishes(&search, request) || !find_first_row(&search, lines)) return false;
    head->delimiter = search.row.at ? split_row(search.row, cells) : search.header_delimiter;
    if (!search.header_delimiter) return read_without_header(&search, lines);

    /* NumPy's header is free text, so the rows may have another delimiter. */
    if (search.row.at && count_numbers(cells) < 3) head->delimiter = search.header_delimiter;
    if (search.row.at && head->delimiter == ' ' && search.header_delimiter == '\t') {
        split_cells(search.row, '\t', cells);
        if (count_numbers(cells) >= 3) head->delimiter = '\t';
    }
    if (search.row.at) split_cells(search.row, head->delimiter, cells);
    const int in_row = search.row.at ? cells->filled : 0;
    split_header(head->header, search.header_delimiter, cells);
    if (search.header_is_comment && search.row.at && in_row != cells->filled &&
        is_in_usual_order(&search)) {
        head->header = (struct span){0};
        split_cells(search.row, head->delimiter, cells);
        return read_without_header(&search, lines);
    }
    /* R quotes the names of rows, and gives their column no name. */
    const int shift = search.row.at && in_row == cells->count + 1 && *search.row.at == '"' &&
                      *trimmed(head->header).at == '"';
    head->least_cells = cells->filled + shift;
    head->most_cells = cells->count + shift;
    return assign_by_name(&search, shift);
}
