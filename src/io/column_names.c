#include "io/column_names.h"

#include <ctype.h>
#include <string.h>

static bool opens_unit(char c) {
    return c == '[' || c == '(';
}

static bool is_joiner(char c) {
    return is_blank(c) || c == '_' || c == '-';
}

/* "Core Size [m]" is core_size, and "W_x" is wx. */
static bool is_named(struct span cell, struct span name) {
    if (!span_is_empty(cell) && *cell.at == '-') return false;
    for (;; cell.at++, name.at++) {
        while (cell.at < cell.end && is_joiner(*cell.at))
            cell.at++;
        while (name.at < name.end && is_joiner(*name.at))
            name.at++;
        if (span_is_empty(name)) return span_is_empty(cell) || opens_unit(*cell.at);
        if (span_is_empty(cell) ||
            tolower((unsigned char)*cell.at) != tolower((unsigned char)*name.at))
            return false;
    }
}

int column_named(const struct cells *cells, struct span name, int from) {
    for (int c = from; c < cells->filled; c++)
        if (is_named(cells->cell[c], name)) return c;
    return -1;
}

int column_numbered(struct span name) {
    int number = 0;
    for (; name.at < name.end && isdigit((unsigned char)*name.at) && number < MOST_COLUMNS;
         name.at++)
        number = 10 * number + (*name.at - '0');
    return span_is_empty(name) ? number - 1 : -1;
}

void split_header(struct span line, char delimiter, struct cells *cells) {
    split_cells(line, delimiter, cells);
    if (delimiter != ' ') return;
    int kept = 0;
    for (int c = 0; c < cells->count; c++)
        if (span_is_empty(cells->cell[c]) || !opens_unit(*cells->cell[c].at))
            cells->cell[kept++] = cells->cell[c];
    cells->count = cells->filled = kept;
}

struct span names_in(struct span line) {
    while (line.at < line.end && strchr("#!%/", *line.at))
        line.at++;
    for (const char *at = line.at; at + 1 < line.end && !strchr(",;\t\"", *at); at++)
        if ((*at == ':' || *at == '=') && is_blank(at[1])) return (struct span){at + 1, line.end};
    return line;
}
