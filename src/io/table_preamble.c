#include "io/table_preamble.h"

#include "io/column_names.h"
#include "io/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Lines above the first row that may yet prove to be a header, once its length is known. */
enum { KEPT_LINES = 8 };

struct search {
    struct preamble *found;
    const struct layouts *layouts;
    struct cells *cells;
    struct input *input;
    struct error *error;
    int width;            /* of most rows, if the points are given by number; else 0 */
    int64_t skipped_line; /* the first line that has numbers but was not taken as a row */
    int kept;
    struct found_line keep[KEPT_LINES]; /* the nearest first */
};

/* ---- Kinds of line ---- */

static bool is_rule(struct span line) {
    int strokes = 0;
    for (int run = 0; line.at < line.end; line.at++) {
        if (!strchr("-=_*~+:`" DELIMITERS, *line.at)) return false;
        run = strchr(DELIMITERS, *line.at) ? 0 : run + 1;
        if (run > strokes) strokes = run;
    }
    return strokes >= 3;
}

/* Whether a line is a setting: every number in it follows an equals sign, and it ends with a
 * value, unlike "n=1,NA,NA,NA". */
static bool is_setting(struct span line) {
    if (span_is_empty(line) || !isalpha((unsigned char)*line.at) ||
        !memchr(line.at, '=', (size_t)(line.end - line.at)))
        return false;
    const char *last = line.end - 1;
    while (last > line.at && !strchr("=,;\t|", *last))
        last--;
    if (*last != '=' && !strchr("\"),", line.end[-1])) return false;
    bool is_value = false;
    for (struct span word; word = next_token(&line, DELIMITERS), !span_is_empty(word);) {
        if (!is_value && is_number(word)) return false;
        is_value = word.end[-1] == '=';
    }
    return true;
}

/* Tecplot can also list one variable after another, or go on with the corners of its elements. */
static bool check_packing(struct span line, const struct lines *where, struct error *error) {
    struct span key = next_token(&line, "=,");
    for (struct span value; value = next_token(&line, "=,"), !span_is_empty(value); key = value)
        if (span_is_among(key, "f datapacking zonetype") &&
            (span_is(value, "block") ||
             (value.end - value.at > 2 && span_is((struct span){value.at, value.at + 2}, "fe"))))
            return fail_at(where, error,
                           "with %s=%s the lines below are not one point each; save an ordered "
                           "zone with DATAPACKING=POINT, or CSV",
                           shown(key).text, shown(value).text);
    return true;
}

bool is_passed_over(struct span line, const struct lines *where, struct input *input,
                    struct error *error) {
    if (!is_setting(line)) return is_rule(line);
    if (check_packing(line, where, error)) (void)units_read_line(input, line, error);
    return true;
}

/* A row with a typing error counts as a row too, so that it is refused rather than skipped as a
 * title. */
static bool looks_like_row(struct span line, struct cells *cells) {
    (void)split_row(line, cells);
    const int numbers = count_numbers(cells);
    return numbers >= 2 && 3 * numbers >= 2 * cells->filled;
}

static bool has_only_counts(struct span line) {
    for (; line.at < line.end; line.at++)
        if (!isdigit((unsigned char)*line.at) && !strchr(DELIMITERS, *line.at)) return false;
    return true;
}

/* The next line that is not blank; empty at the end of the file. */
static struct span next_filled_line(struct lines *lines) {
    struct error ignored = {0};
    for (struct span line; next_line(lines, &line, &ignored);)
        if (!is_empty_row(trimmed(line)) && !is_comment(trimmed(line))) return line;
    return span_of("");
}

/* The name in a line such as "2 Y [MM]" or "# Column 2: y", if it has this number; else empty. */
static struct span legend_name(struct span line, int number) {
    const struct span none = {line.end, line.end};
    struct span word = next_token(&line, "#!%/:.)=");
    if (span_is_among(word, "column col")) word = next_token(&line, "#:.)=");
    if (column_numbered(word) != number - 1) return none;
    struct span rest = line;
    const struct span name = next_token(&rest, ":.)=");
    if (span_is_empty(name) || !isalpha((unsigned char)*name.at)) return none;
    /* A legend may give one more number, such as a scale. With two, the line is a row. */
    for (int numbers = 0; word = next_token(&rest, DELIMITERS), !span_is_empty(word);)
        if (is_number(word) && ++numbers == 2) return none;
    return trimmed((struct span){name.at, line.end});
}

/* Whether a line is like "m,m,m,m^3/s": no cell starts as a number does. */
static bool may_list_units(const struct cells *cells, bool needs_known) {
    enum { MOST_UNKNOWN = 64 };
    int known = 0;
    for (const struct span *cell = cells->cell; cell < cells->cell + cells->filled; cell++) {
        if (needs_known && known == 0 && cell == cells->cell + MOST_UNKNOWN) return false;
        const char *at = cell->at;
        while (at < cell->end && strchr("+-.,", *at))
            at++;
        const bool is_reciprocal = cell->end - at > 2 && at[0] == '1' && at[1] == '/';
        if (at < cell->end && isdigit((unsigned char)*at) && !is_reciprocal) return false;
        if (span_is_among(*cell, "na n/a") || (at < cell->end && *at == '#')) return false;
        const bool is_bracketed = !span_is_empty(*cell) && strchr("[(", *cell->at);
        /* As in the header "a [mm] b [mm]". */
        if (is_bracketed && cell == cells->cell + 1 && !span_is_empty(cell[-1]) &&
            isalpha((unsigned char)*cell[-1].at))
            return false;
        known += is_unit(is_bracketed ? unit_in(*cell) : *cell);
    }
    return count_numbers(cells) == 0 && (known >= 3 || !needs_known);
}

/* ---- Headers ---- */

static bool is_settled(const struct preamble *found) {
    return found->header.text.at && !found->header_is_comment;
}

static void take_header(struct search *search, struct found_line line, char delimiter,
                        bool is_comment) {
    struct preamble *found = search->found;
    found->header = line;
    found->header_delimiter = delimiter;
    found->header_is_comment = is_comment;
    if (delimiter) split_header(line.text, delimiter, &found->names);
}

/* Moves `ahead` past a header that has a numbered line for each name. */
static bool take_legend(struct search *search, struct span line, struct lines *ahead) {
    struct cells *names = search->cells;
    struct lines last = *ahead;
    struct error ignored = {0};
    const struct found_line first = {line, *ahead};
    names->filled = 0;
    for (struct lines at = *ahead; names->filled < MOST_COLUMNS;) {
        const struct span name = legend_name(line, names->filled + 1);
        if (span_is_empty(name)) break;
        names->cell[names->filled++] = name;
        last = at;
        if (!next_line(&at, &line, &ignored)) break;
    }
    names->count = names->filled;
    if (names->filled < 3 || !(layout_named(search->layouts, names) || look_like_names(names)))
        return false;
    take_header(search, first, 0, true);
    search->found->names = *names;
    search->kept = 0;
    *ahead = last;
    return true;
}

/* The names in a line. After a label they may go on in quotes, a line each. */
static struct span names_from(struct span line, struct lines *ahead) {
    const struct span text = trimmed(line);
    /* A first column may be called # or %. */
    const bool is_cell = text.end - text.at > 1 && strchr(",;", text.at[1]);
    struct span names = names_in(is_comment(text) && !is_cell ? text : line);
    struct error ignored = {0};
    struct span more;
    if (names.at == line.at || names.at[-1] != '=') return names;
    for (struct lines at = *ahead; next_line(&at, &more, &ignored); *ahead = at) {
        more = trimmed(more);
        if (more.end - more.at < 2 || more.at[0] != '"' || !isalpha((unsigned char)more.at[1]) ||
            more.end[-1] != '"' || more.end - names.at > MOST_LINE_BYTES)
            break;
        names.end = more.end;
    }
    return names;
}

/* Takes a line that names the points. */
static bool try_header(struct search *search, struct found_line names, bool is_comment) {
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        split_header(names.text, *delimiter, search->cells);
        if (search->cells->filled < 3 || count_numbers(search->cells) == search->cells->filled ||
            !layout_named(search->layouts, search->cells))
            continue;
        take_header(search, names, *delimiter, is_comment);
        return true;
    }
    return false;
}

/* Takes a line as the row of units. Directly under the header any units will do; elsewhere some
 * must be ones that we know. */
static bool try_units(struct search *search, struct found_line line, bool is_comment) {
    struct preamble *found = search->found;
    const bool is_below = is_settled(found) && !is_comment && search->kept == 0;
    for (const char *delimiter = DELIMITERS; !found->units.text.at && *delimiter; delimiter++) {
        split_cells(line.text, *delimiter, search->cells);
        if (search->cells->filled < 3 ||
            !may_list_units(search->cells, !is_below || *delimiter != found->header_delimiter))
            continue;
        found->units = line;
        return true;
    }
    return false;
}

/* Looks for a header that does not name the points. Their columns are then taken by number, or the
 * file is refused. */
static void find_other_header(struct search *search) {
    struct preamble *found = search->found;
    struct cells *cells = search->cells;
    split_cells(found->row.text, found->delimiter, cells);
    const int columns = cells->filled;
    if (found->header.text.at && found->names.filled == columns) return;
    for (int k = 0; k < search->kept; k++) {
        const struct found_line line = search->keep[k];
        const struct span names = names_in(line.text);
        const bool is_title = names.at == line.text.at && k == 0 && !found->header.text.at &&
                              !is_setting(trimmed(names));
        for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
            split_header(names, *delimiter, cells);
            const bool fits = cells->filled == columns;
            const bool is_like_rows =
                *delimiter == found->delimiter &&
                (fits || (*delimiter != ' ' && cells->filled > 2 && !search->width));
            const bool is_like_names = (fits && look_like_names(cells)) ||
                                       (!found->header.text.at && start_like_names(cells));
            if (!is_like_names && !(is_title && is_like_rows)) continue;
            take_header(search, (struct found_line){names, line.where}, *delimiter, false);
            return;
        }
    }
}

/* ---- The first row ---- */

/* The number of cells in most rows, by a majority vote that each line of text starts again. */
static int usual_width(struct lines lines, struct cells *cells) {
    enum { VOTERS = 100 };
    int width = 1;
    int lead = 0;
    for (struct span line; lead < VOTERS && lines.number < MOST_PREAMBLE_LINES &&
                           (line = next_filled_line(&lines), !span_is_empty(line));) {
        (void)split_row(line, cells);
        if (count_numbers(cells) < 3) {
            lead = 0;
        } else if (cells->count == width || lead <= 1) {
            lead = cells->count == width ? lead + 1 : 1;
            width = cells->count;
        } else {
            lead--;
        }
    }
    return width;
}

/* Whether text comes before the next line of the rows' width. "NA NA NA" is no text. */
static bool text_follows(const struct search *search, struct lines ahead) {
    struct cells *cells = search->cells;
    for (int i = 0; i < KEPT_LINES; i++) {
        struct span line = next_filled_line(&ahead);
        (void)split_row(line, cells);
        if (span_is_empty(line) || (cells->count == search->width && count_numbers(cells) >= 3))
            return false;
        if (count_numbers(cells) >= 3) continue;
        const struct shown first = shown(next_token(&line, DELIMITERS));
        return !span_is(next_token(&line, DELIMITERS), first.text);
    }
    return false;
}

/* Where columns are given by number, counts and the like may stand above the rows. */
static bool starts_numbered_rows(struct search *search, struct span line, struct lines ahead) {
    struct cells *cells = search->cells;
    const bool is_like_row = looks_like_row(line, cells);
    const bool fits = cells->count == search->width;
    bool has_point = true;
    for (int a = 0; a < 3; a++) {
        const int column = column_numbered(search->layouts->layout[0].wanted[0].name[a]);
        has_point = has_point && column < cells->count && is_number(cells->cell[column]);
    }
    if (!has_point) return fits && (is_like_row || is_settled(search->found));
    const bool is_row = has_only_counts(line) ? fits && !text_follows(search, ahead)
                                              : fits || !text_follows(search, ahead);
    if (is_row) return true;
    if (!search->skipped_line) search->skipped_line = ahead.number;
    return false;
}

static bool starts_rows(struct search *search, struct span line, struct lines ahead) {
    const struct preamble *found = search->found;
    struct lines further = ahead;
    if (has_only_counts(line) && !span_is_empty(legend_name(next_filled_line(&further), 1)))
        return false;
    if (search->width) return starts_numbered_rows(search, line, ahead);
    if (!found->header.text.at) return looks_like_row(line, search->cells);
    /* A single number after a legend is the count of rows, not the first row. */
    return found->header_delimiter || !(has_only_counts(line) && is_number(trimmed(line)));
}

static void keep(struct search *search, struct found_line line) {
    if (search->kept < KEPT_LINES) search->kept++;
    memmove(search->keep + 1, search->keep, (size_t)(search->kept - 1) * sizeof *search->keep);
    search->keep[0] = line;
}

/* Takes in one line of the preamble; false if it is the first row instead. */
static bool take_line(struct search *search, struct span line, struct lines *ahead) {
    struct preamble *found = search->found;
    const struct span text = trimmed(line);
    const bool commented = is_comment(text);
    if (is_empty_row(text) || is_rule(text)) return true;
    if (!is_settled(found) && take_legend(search, text, ahead)) return true;
    const struct lines where = *ahead;
    const struct found_line names = {names_from(line, ahead), where};
    if (!is_settled(found) && try_header(search, names, commented)) {
        search->kept = 0;
    } else if (try_units(search, names, commented)) {
        return true;
    } else if (commented || is_passed_over(text, &where, search->input, search->error) ||
               !starts_rows(search, line, where)) {
        keep(search, (struct found_line){{commented ? text.at : line.at, names.text.end}, where});
    } else {
        return false;
    }
    (void)units_read_line(search->input, text, search->error);
    return true;
}

/* NumPy's header is free text, so the rows may have another delimiter. */
static char choose_delimiter(const struct preamble *found, struct cells *cells) {
    if (!found->row.text.at) return ' ';
    const char delimiter = split_row(found->row.text, cells);
    if (found->header_delimiter && count_numbers(cells) < 3) return found->header_delimiter;
    if (delimiter != ' ' || found->header_delimiter != '\t') return delimiter;
    split_cells(found->row.text, '\t', cells);
    return count_numbers(cells) >= 3 ? '\t' : ' ';
}

bool preamble_read(struct preamble *preamble, struct lines *lines, const struct layouts *layouts,
                   struct cells *cells, struct input *input, struct error *error) {
    struct search search = {preamble, layouts, cells, input, .error = error};
    if (is_by_number(&layouts->layout[0].wanted[0])) search.width = usual_width(*lines, cells);
    struct lines ahead = *lines;
    for (struct span line; error->code == EXIT_DONE && next_line(&ahead, &line, error);
         *lines = ahead) {
        if (ahead.number > MOST_PREAMBLE_LINES)
            return fail_at(&ahead, error, "no row of numbers has come within the limit of %d lines",
                           MOST_PREAMBLE_LINES);
        const struct lines where = ahead;
        if (take_line(&search, line, &ahead)) continue;
        preamble->row = (struct found_line){line, where};
        break;
    }
    if (error->code != EXIT_DONE) return false;
    if (!preamble->row.text.at && (!preamble->header.text.at || search.skipped_line))
        return fail(
            error, EXIT_USAGE,
            "%s: is not an HDF5 file, a coils file or a table with a header x,y,z or rows of "
            "numbers; 'nbody_curl generate cube -o FILE' writes an example input",
            input->name);
    if (search.skipped_line)
        input_warn(input,
                   "the rows start on line %" PRId64 ", and the numbers on line %" PRId64
                   " belong to what stands above them",
                   preamble->row.where.number, search.skipped_line);
    preamble->delimiter = choose_delimiter(preamble, cells);
    if (preamble->row.text.at && !is_settled(preamble)) find_other_header(&search);
    return true;
}
