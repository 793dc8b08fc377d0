#include "io/column_names.h"

#include "io/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static bool opens_unit(char c) {
    return c == '[' || c == '(';
}

struct shown plain_name(struct span name) {
    struct shown plain = {""};
    for (size_t length = 0; name.at < name.end && length + 1 < sizeof plain.text; name.at++) {
        const unsigned char c = (unsigned char)*name.at;
        /* A leading minus and an equals sign are kept, so that neither -x nor x=1 passes for a
         * coordinate. */
        if (isalnum(c) || c >= 0x80 || c == '=' || (c == '-' && length == 0))
            plain.text[length++] = (char)tolower(c);
    }
    return plain;
}

/* Splits the unit off `cell`, leaving the name there. A suffix without brackets counts as a unit
 * only if we know it. */
static struct span take_unit(struct span *cell) {
    const struct span whole = *cell;
    for (const char *at = whole.at; at < whole.end; at++) {
        if (!opens_unit(*at)) continue;
        cell->end = at;
        const char *close = whole.end - 1;
        while (close > at && *close != (*at == '[' ? ']' : ')'))
            close--;
        struct span unit = trimmed((struct span){at + 1, close > at ? close : whole.end});
        if (unit.end - unit.at > 3 && memcmp(unit.at, "in ", 3) == 0) unit.at += 3;
        return unit;
    }
    for (const char *at = whole.at; at < whole.end; at++) {
        if (at == whole.at || (*at != '_' && *at != '/' && *at != ' ' && *at != ',')) continue;
        struct span unit = trimmed((struct span){at + 1, whole.end});
        if (unit.end - unit.at > 3 && memcmp(unit.at, "in ", 3) == 0) unit.at += 3;
        if (!is_unit(unit)) continue;
        cell->end = at;
        return unit;
    }
    return (struct span){whole.end, whole.end};
}

struct span unit_in(struct span cell) {
    return take_unit(&cell);
}

static struct shown stem_of(struct span cell) {
    (void)take_unit(&cell);
    return plain_name(cell);
}

/* Our own name for a column, from its plain name without the unit. */
static struct shown usual_name(struct shown name) {
    static const struct {
        const char *words, *digit;
    } affixes[] = {{"coordinate coordinates coord coords position positions pos point points", ""},
                   {"start begin from", "1"},
                   {"end to", "2"}};
    static const char *const synonyms[][2] = {{"rho \xcf\x81", "r"},
                                              {"theta \xcf\x86 \xcf\x95 \xce\xb8", "phi"},
                                              {"current circulation", "i"}};
    const struct span all = span_of(name.text);
    if (span_is_empty(all)) return name;
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (span_is_among(all, synonyms[i][0])) return shown(span_of(synonyms[i][1]));
    for (size_t i = 0; i < sizeof affixes / sizeof *affixes; i++) {
        char axis = 0;
        if (span_is_among((struct span){all.at + 1, all.end}, affixes[i].words)) axis = *all.at;
        if (span_is_among((struct span){all.at, all.end - 1}, affixes[i].words)) axis = all.end[-1];
        if (axis >= '0' && axis <= '2') axis = "xyz"[axis - '0'];
        if (axis < 'x' || axis > 'z') continue;
        snprintf(name.text, sizeof name.text, "%c%s", axis, affixes[i].digit);
        break;
    }
    return name;
}

/* Every name for a coordinate has its letter or its number from 0. This spares long comments the
 * full comparison. */
static bool may_name_axis(struct span cell, char axis) {
    bool has_word = false;
    for (; cell.at < cell.end; cell.at++) {
        const int c = tolower((unsigned char)*cell.at);
        if (c == axis || (has_word && c == '0' + axis - 'x')) return true;
        has_word = has_word || c == 'o'; /* of point, position or coordinate */
    }
    return false;
}

/* How well a cell matches a name; 0 if not at all. The closer match wins, so that x is preferred
 * to x_mm beside it. */
static int fit(struct span cell, const char *name) {
    const bool is_axis = name[0] >= 'x' && name[0] <= 'z';
    if (!name[0] || (is_axis && !may_name_axis(cell, name[0]))) return 0;
    const bool is_same = strcmp(plain_name(cell).text, name) == 0;
    const struct span unit = take_unit(&cell);
    if (is_same) return span_is_empty(unit) ? 3 : 2;
    /* The A of x_A labels a point, and is no ampere. */
    if (is_axis && unit_size(unit, CURRENT) != 0) return 0;
    const struct shown stem = plain_name(cell);
    return strcmp(stem.text, name) == 0 ? 2 : strcmp(usual_name(stem).text, name) == 0;
}

bool is_named(struct span cell, struct span name) {
    return fit(cell, plain_name(name).text) > 0;
}

int column_named(const struct cells *cells, struct span name, int *twin) {
    const struct shown plain = plain_name(name);
    int found = *twin = -1;
    int best = 0;
    for (int c = 0; c < cells->filled; c++) {
        const int score = fit(cells->cell[c], plain.text);
        if (score > 0 && score == best) *twin = c;
        if (score <= best) continue;
        best = score;
        found = c;
        *twin = -1;
    }
    return found;
}

bool has_column(const struct cells *cells, const char *name) {
    int twin;
    return column_named(cells, span_of(name), &twin) >= 0;
}

int column_among(const struct cells *cells, const char *words) {
    for (int c = 0; c < cells->filled; c++) {
        const struct shown stem = stem_of(cells->cell[c]);
        if (span_is_among(span_of(stem.text), words)) return c;
    }
    return -1;
}

int column_numbered(struct span name) {
    int number = 0;
    for (; name.at < name.end && isdigit((unsigned char)*name.at) && number < MOST_COLUMNS;
         name.at++)
        number = 10 * number + (*name.at - '0');
    return span_is_empty(name) ? number - 1 : -1;
}

/* Whether a cell is a short symbol such as x, x1, Bz or phi, or is anything with a unit. */
static bool is_symbol(struct span cell) {
    const struct shown name = usual_name(stem_of(cell));
    const char *text = name.text;
    if (!isalpha((unsigned char)text[0]) || span_is_among(cell, "a my")) return false;
    return text[1 + strspn(text + 1, "0123456789")] == '\0' ||
           (strchr("xyz", text[1]) && !text[2]) || (strchr("xyz", text[0]) && !text[2]) ||
           is_unit(unit_in(cell)) ||
           span_is_among(span_of(text), "phi psi radius angle azimuth elevation height lat lon "
                                        "latitude longitude time index id");
}

bool look_like_names(const struct cells *cells) {
    int symbols = 0;
    for (int c = 0; c < cells->filled; c++)
        symbols += is_symbol(cells->cell[c]);
    return symbols >= 2 && 2 * symbols >= cells->filled;
}

bool start_like_names(const struct cells *cells) {
    return cells->filled >= 2 && is_symbol(cells->cell[0]) && is_symbol(cells->cell[1]);
}

void split_header(struct span line, char delimiter, struct cells *cells) {
    split_cells(line, delimiter, cells);
    if (delimiter != ' ') return;
    int kept = 0;
    int depth = 0;
    for (int c = 0; c < cells->count; c++) {
        const struct span cell = cells->cell[c];
        if (kept > 0 && !span_is_empty(cell) && (depth > 0 || opens_unit(*cell.at)))
            cells->cell[kept - 1].end = cell.end;
        else
            cells->cell[kept++] = cell;
        for (const char *at = cell.at; at < cell.end; at++)
            depth += opens_unit(*at) - (depth > 0 && (*at == ']' || *at == ')'));
    }
    cells->count = cells->filled = kept;
}

struct span names_in(struct span line) {
    while (line.at < line.end && strchr("#!%/", *line.at))
        line.at++;
    for (const char *at = line.at; at + 1 < line.end && !strchr(",;\t\"", *at); at++) {
        const bool is_label = span_is(trimmed((struct span){line.at, at}), "variables");
        if ((*at == ':' || *at == '=') && (is_blank(at[1]) || is_label))
            return (struct span){at + 1, line.end};
    }
    return line;
}
