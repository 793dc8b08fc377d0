#include "io/coils.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How far a coil's last point may be from its first, as a part of the coil's size. */
static const double closing_tolerance = 1e-3;

static const enum role segment_roles[] = {ROLE_SEGMENT_START, ROLE_SEGMENT_END,
                                          ROLE_SEGMENT_STRENGTH};
static const enum role circle_roles[] = {ROLE_CIRCLE_CENTER, ROLE_CIRCLE_NORMAL, ROLE_CIRCLE_RADIUS,
                                         ROLE_CIRCLE_STRENGTH};
enum { SEGMENT_ROLES = 3, CIRCLE_ROLES = 4 };

struct row {
    double point[3], current;
    bool ends_coil;
    int group_number;
    struct span group_name;
};

/* The file is read twice: to count each group's filaments, and then to put them in their places. */
struct reading {
    struct coils *coils;
    struct lines lines;
    struct error *error;
    bool is_counting;
};

static bool next_statement(struct lines *lines, struct span *line, struct error *error) {
    while (next_line(lines, line, error)) {
        *line = trimmed(*line);
        if (!span_is_empty(*line) && !is_comment(*line)) return true;
    }
    return false;
}

static bool read_whole(struct span word, int *number) {
    double value;
    char mark;
    if (!read_decimal(word, &value, &mark) || value != floor(value) || fabs(value) > 1e9)
        return false;
    *number = (int)value;
    return true;
}

/* ---- The head ---- */

static bool begins_filament(struct span line) {
    return span_is(next_word(&line), "begin") && span_is(next_word(&line), "filament");
}

bool is_coils_text(struct span text) {
    struct lines lines = {"", text, 0};
    struct error ignored = {0};
    for (struct span line;
         lines.number < MOST_PREAMBLE_LINES && next_line(&lines, &line, &ignored);)
        if (begins_filament(line)) return true;
    return false;
}

static bool read_head(struct reading *reading) {
    struct lines *lines = &reading->lines;
    struct error *error = reading->error;
    int *periods = &reading->coils->periods;
    struct span line;
    while (next_statement(lines, &line, error) && !begins_filament(line))
        if (span_is(next_word(&line), "periods") &&
            (!read_whole(next_word(&line), periods) || *periods < 1))
            return fail_at(lines, error, "periods must be a whole number, 1 or more");
    if (*periods == 0)
        return fail_at(lines, error, "'begin filament' needs a line 'periods N' above it");
    struct lines ahead = *lines;
    if (!next_statement(&ahead, &line, error) || !span_is(next_word(&line), "mirror"))
        return error->code == EXIT_DONE;
    *lines = ahead;
    const struct span mirror = next_word(&line);
    return span_is(mirror, "nil") || span_is(mirror, "nul") || span_is(mirror, "null") ||
           fail_at(lines, error, "'mirror %s' is not supported; list every coil, under mirror NIL",
                   shown(mirror).text);
}

/* ---- Rows ---- */

static bool parse_row(const struct reading *reading, struct span line, struct row *row) {
    const struct lines *lines = &reading->lines;
    for (int i = 0; i < 4; i++) {
        const struct span word = next_word(&line);
        double *value = i < 3 ? &row->point[i] : &row->current;
        char mark;
        if (span_is_empty(word))
            return fail_at(lines, reading->error, "has %d of the four numbers x y z I", i);
        if (!read_decimal(word, value, &mark) || mark == ',' || !isfinite(*value))
            return fail_at(lines, reading->error, "'%s' is not a finite number; a row is x y z I",
                           shown(word).text);
    }
    const struct span group = next_word(&line);
    row->ends_coil = !span_is_empty(group) && !is_comment(group);
    row->group_name = trimmed(line);
    for (const char *at = line.at; at + 1 < line.end; at++)
        if (is_blank(at[0]) && at[1] == '!')
            row->group_name = trimmed((struct span){line.at, line.end = at});
    return !row->ends_coil || read_whole(group, &row->group_number) ||
           fail_at(lines, reading->error, "'%s' after x y z I is not the number of a group",
                   shown(group).text);
}

static struct coil_group *group_of(const struct reading *reading, const struct row *last,
                                   double current) {
    struct coils *coils = reading->coils;
    for (int g = coils->groups - 1; g >= 0; g--)
        if (coils->group[g].number == last->group_number) return &coils->group[g];
    if (coils->groups == MOST_COIL_GROUPS) {
        record_line_failure(&reading->lines, reading->error,
                            "starts a group beyond the limit of %d", MOST_COIL_GROUPS);
        return NULL;
    }
    struct coil_group *group = &coils->group[coils->groups++];
    *group = (struct coil_group){.number = last->group_number, .current = current};
    snprintf(group->name, sizeof group->name, "%.*s", GROUP_NAME_BYTES,
             shown(last->group_name).text);
    return group;
}

static void put(struct coils *coils, enum role role, int64_t row, const double *values) {
    memcpy(coils->held.values[role] + row * role_columns(role), values,
           (size_t)row_bytes(role, REAL64));
}

static bool add_circle(const struct reading *reading, struct coil_group *group,
                       const struct row *row) {
    if (row->point[0] <= 0)
        return fail_at(&reading->lines, reading->error,
                       "a coil of one row is a circle of radius x, which must be more than 0");
    const int64_t place = group->first_circle + group->circles++;
    if (reading->is_counting) return true;
    put(reading->coils, ROLE_CIRCLE_CENTER, place, (double[]){0, 0, row->point[2]});
    put(reading->coils, ROLE_CIRCLE_NORMAL, place, (double[]){0, 0, 1});
    put(reading->coils, ROLE_CIRCLE_RADIUS, place, &row->point[0]);
    put(reading->coils, ROLE_CIRCLE_STRENGTH, place, &row->current);
    return true;
}

/* Reads a coil's rows again, now that its group is known. The last segment ends exactly where the
 * first starts. */
static bool add_polygon(struct reading reading, struct coil_group *group, const struct row *first,
                        int64_t segments) {
    const int64_t place = group->first_segment + group->segments;
    group->segments += segments;
    struct row row = *first;
    for (int64_t s = 0; !reading.is_counting && s < segments; s++) {
        struct span line;
        put(reading.coils, ROLE_SEGMENT_START, place + s, row.point);
        if (!next_statement(&reading.lines, &line, reading.error) ||
            !parse_row(&reading, line, &row))
            return false;
        put(reading.coils, ROLE_SEGMENT_END, place + s, row.ends_coil ? first->point : row.point);
        put(reading.coils, ROLE_SEGMENT_STRENGTH, place + s, &first->current);
    }
    return true;
}

static double distance(const struct row *a, const struct row *b) {
    return hypot(hypot(a->point[0] - b->point[0], a->point[1] - b->point[1]),
                 a->point[2] - b->point[2]);
}

static bool is_end(struct span line) {
    return span_is(next_word(&line), "end");
}

static bool read_coil(struct reading *reading, struct span line) {
    struct lines *lines = &reading->lines;
    struct error *error = reading->error;
    struct input *input = &reading->coils->held.input;
    const struct reading start = *reading;
    struct row first;
    if (!parse_row(reading, line, &first)) return false;
    struct row row = first;
    int64_t segments = 0;
    double size = 0;
    for (; !row.ends_coil; segments++) {
        if (!next_statement(lines, &line, error) || is_end(line))
            return fail_at(lines, error,
                           "the coil from line %" PRId64 " has no last row, with a group's number",
                           start.lines.number);
        if (!parse_row(reading, line, &row)) return false;
        size = fmax(size, distance(&first, &row));
        if (row.ends_coil || row.current == first.current) continue;
        if (row.current == 0 && distance(&first, &row) <= closing_tolerance * size && size > 0)
            return fail_at(lines, error, "closes a coil, so it needs a group's number and name");
        if (!input->warning[0])
            input_warn(input,
                       "line %" PRId64
                       " has another current than its coil's first row, line %" PRId64
                       ", which is the one used",
                       lines->number, start.lines.number);
    }
    if (distance(&first, &row) > closing_tolerance * size)
        return fail_at(lines, error,
                       "ends the coil from line %" PRId64 ", so it must repeat that line's point, "
                       "but is %g away from it",
                       start.lines.number, distance(&first, &row));
    struct coil_group *group = group_of(reading, &row, first.current);
    return group && (segments ? add_polygon(start, group, &first, segments)
                              : add_circle(reading, group, &first));
}

static bool read_coils(struct reading reading) {
    struct span line;
    while (next_statement(&reading.lines, &line, reading.error)) {
        if (!is_end(line)) {
            if (!read_coil(&reading, line)) return false;
            continue;
        }
        if (reading.coils->groups == 0)
            return fail_at(&reading.lines, reading.error, "no coil comes before 'end'");
        if (!is_coils_text(reading.lines.rest)) return true;
        return fail_at(&reading.lines, reading.error,
                       "a second set of coils follows 'end'; list them all before one 'end'");
    }
    return fail_at(&reading.lines, reading.error, "the file stops without 'end'; is it cut short?");
}

/* ---- The input ---- */

static bool make_arrays(struct coils *coils, const enum role *roles, int count, int64_t rows,
                        struct error *error) {
    for (int i = 0; rows > 0 && i < count; i++) {
        const enum role role = roles[i];
        coils->held.input.arrays[role] = (struct input_array){"the coils", rows, REAL64};
        coils->held.values[role] = allocate(rows, row_bytes(role, REAL64), "the coils", error);
        if (!coils->held.values[role]) return false;
    }
    return true;
}

static bool make_room(struct coils *coils, struct error *error) {
    int64_t segments = 0;
    int64_t circles = 0;
    for (struct coil_group *group = coils->group; group < coils->group + coils->groups; group++) {
        group->first_segment = segments;
        group->first_circle = circles;
        segments += group->segments;
        circles += group->circles;
        group->segments = group->circles = 0;
    }
    return make_arrays(coils, segment_roles, SEGMENT_ROLES, segments, error) &&
           make_arrays(coils, circle_roles, CIRCLE_ROLES, circles, error);
}

struct input *coils_parse(const char *name, struct span text, struct error *error) {
    struct coils *coils = held_input_create(sizeof *coils, name, error);
    if (!coils) return NULL;
    struct input *input = &coils->held.input;
    input->is_coils = true;
    struct reading reading = {coils, {name, text, 0}, error, .is_counting = true};
    if (read_head(&reading) && read_coils(reading) && make_room(coils, error)) {
        reading.is_counting = false;
        if (read_coils(reading)) return input;
    }
    input_close(input);
    return NULL;
}

struct coils *coils_of(struct input *input) {
    return input->is_coils ? (struct coils *)input : NULL;
}

static void scale_rows(double *values, int64_t first, int64_t count, double from, double to) {
    for (int64_t i = first; i < first + count; i++)
        values[i] = to == 0 ? 0 : values[i] / from * to;
}

bool coils_set_currents(struct coils *coils, const char *list, struct error *error) {
    const char *file = coils->held.input.name;
    int count = 1;
    for (const char *at = list; *at; at++)
        count += *at == ',';
    if (count != coils->groups)
        return fail(error, EXIT_USAGE,
                    "%s: has %d group%s of coils, but --currents lists %d; give one for each, in "
                    "order of first appearance",
                    file, coils->groups, coils->groups == 1 ? "" : "s", count);
    for (struct coil_group *group = coils->group; group < coils->group + count; group++) {
        const struct span item = {list, list + strcspn(list, ",")};
        list = item.end + 1;
        double current;
        char mark;
        if (!read_decimal(trimmed(item), &current, &mark) || !isfinite(current))
            return fail(error, EXIT_USAGE, "--currents: '%s' is not a finite number",
                        shown(item).text);
        if (group->current == 0 && current != 0)
            return fail(error, EXIT_USAGE,
                        "%s: the first coil of group %d (%s) has no current for --currents to "
                        "scale; give it one in the file",
                        file, group->number, group->name);
        scale_rows(coils->held.values[ROLE_SEGMENT_STRENGTH], group->first_segment, group->segments,
                   group->current, current);
        scale_rows(coils->held.values[ROLE_CIRCLE_STRENGTH], group->first_circle, group->circles,
                   group->current, current);
        group->current = current;
    }
    return true;
}

static void show_rows(struct coils *coils, const enum role *roles, int count, int64_t first,
                      int64_t rows) {
    for (int i = 0; i < count; i++) {
        coils->held.first[roles[i]] = first;
        coils->held.input.arrays[roles[i]].rows = rows;
    }
}

void coils_select(struct coils *coils, int group) {
    const struct coil_group *chosen = &coils->group[group];
    show_rows(coils, segment_roles, SEGMENT_ROLES, chosen->first_segment, chosen->segments);
    show_rows(coils, circle_roles, CIRCLE_ROLES, chosen->first_circle, chosen->circles);
}
