#include "io/cells.h"

#include <string.h>

static bool ends_cell(char c, char delimiter) {
    return delimiter == ' ' ? is_blank(c) : c == delimiter;
}

/* Where the quote that starts at `at` is closed; two quotes in a row stand for one. */
static const char *closing_quote(const char *at, const char *end) {
    for (at++; at < end; at++) {
        if (*at != '"') continue;
        if (at + 1 == end || at[1] != '"') break;
        at++;
    }
    return at;
}

static struct span unquoted(struct span cell) {
    cell = trimmed(cell);
    if (cell.end - cell.at < 2 || (*cell.at != '"' && *cell.at != '\'') || cell.end[-1] != *cell.at)
        return cell;
    return trimmed((struct span){cell.at + 1, cell.end - 1});
}

void split_cells(struct span line, char delimiter, struct cells *cells) {
    cells->count = cells->filled = 0;
    cells->has_too_many = cells->has_open_quote = false;
    for (const char *at = line.at;; at++) {
        while (at < line.end && is_blank(*at) && (delimiter == ' ' || *at != delimiter))
            at++;
        if (delimiter == ' ' && (at == line.end || *at == '#')) return;
        const char *start = at;
        if (at < line.end && *at == '"') {
            at = closing_quote(at, line.end);
            cells->has_open_quote = at == line.end;
        }
        for (; at < line.end && !ends_cell(*at, delimiter); at++) {
            if (*at != '#' || at == start || !is_blank(at[-1])) continue;
            /* Text such as "blade #2" is a cell like any other. */
            if (!is_number(trimmed((struct span){start, at}))) continue;
            line.end = at;
            break;
        }
        if (cells->count == MOST_COLUMNS) {
            cells->has_too_many = true;
            return;
        }
        const struct span cell = unquoted((struct span){start, at});
        cells->cell[cells->count++] = cell;
        if (!span_is_empty(cell)) cells->filled = cells->count;
        if (at == line.end) return;
    }
}

int count_numbers(const struct cells *cells) {
    int numbers = 0;
    for (int c = 0; c < cells->filled; c++)
        numbers += is_number(cells->cell[c]);
    return numbers;
}

char split_row(struct span line, struct cells *cells) {
    char best = ' ';
    int most = -1;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        split_cells(line, *delimiter, cells);
        const int numbers = count_numbers(cells);
        /* A row of numbers alone scores more. Otherwise "1,5;2,5;3,5", split at its commas, could
         * win as a 1 and a 5 around some text. */
        const int score = 2 * numbers + (numbers >= 3 && numbers == cells->filled ? 2 : 0);
        if (score <= most) continue;
        most = score;
        best = *delimiter;
    }
    split_cells(line, best, cells);
    return best;
}

bool is_empty_row(struct span line) {
    for (; line.at < line.end; line.at++)
        if (!strchr(DELIMITERS "\"\f\032", *line.at)) return false;
    return true;
}
