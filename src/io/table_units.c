#include "io/table_units.h"

#include "io/column_names.h"
#include "io/units.h"

#include <string.h>

struct labels {
    const struct table_head *head;
    const struct preamble *top;
    const struct layout *layout;
    struct cells *cells; /* of the row of units */
    struct input *input;
    struct error *error;
};

/* The header's cell for a column that is read; empty if there is none. */
static struct span name_of(const struct labels *labels, const struct table_array *array, int a) {
    const struct cells *names = &labels->top->names;
    int column = array->column[a] - labels->head->shift;
    for (int w = 0, twin; labels->head->is_assumed && w < labels->layout->wanted_count; w++)
        if (labels->layout->wanted[w].role == array->role)
            column = column_named(names, labels->layout->wanted[w].name[a], &twin);
    return column >= 0 && column < names->filled ? names->cell[column] : span_of("");
}

static struct span without_brackets(struct span cell) {
    return !span_is_empty(cell) && strchr("[(", *cell.at) ? unit_in(cell) : cell;
}

/* Splits the row of units into a cell for each column. If it has too few or too many, its units
 * are taken for the whole file instead. */
static bool split_units(const struct labels *labels) {
    const struct preamble *top = labels->top;
    struct cells *cells = labels->cells;
    cells->count = cells->filled = 0;
    if (!top->units.text.at) return true;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        split_cells(top->units.text, *delimiter, cells);
        const int wanted = labels->head->least_cells - labels->head->shift;
        if (cells->filled == wanted || (*delimiter != ' ' && cells->count >= wanted)) return true;
    }
    cells->count = cells->filled = 0;
    for (struct span rest = top->units.text, word;
         word = next_token(&rest, DELIMITERS "[]()\""), !span_is_empty(word);)
        if (!units_state_general(labels->input, word, labels->error)) return false;
    return true;
}

static bool note_units(const struct labels *labels, struct table_array *array) {
    struct span unit[3] = {0};
    for (int a = 0; a < role_columns(array->role); a++) {
        const int column = array->column[a] - labels->head->shift;
        unit[a] = unit_in(name_of(labels, array, a));
        if (span_is_empty(unit[a]) && column >= 0 && column < labels->cells->filled)
            unit[a] = without_brackets(labels->cells->cell[column]);
    }
    array->is_cylindrical = array == labels->head->array &&
                            is_named(name_of(labels, array, 0), span_of("r")) &&
                            is_named(name_of(labels, array, 1), span_of("phi")) &&
                            is_named(name_of(labels, array, 2), span_of("z"));
    if (array->is_cylindrical) {
        if (span_is_empty(unit[1])) unit[1] = span_of(labels->input->units.general[ANGLE]);
        array->radians = unit_size(unit[1], ANGLE);
        if (array->radians == 0 && !span_is_empty(unit[1]) && !span_is_among(unit[1], "- 1"))
            return fail_at(&labels->top->header.where, labels->error,
                           "the angle's unit is '%s', but must be rad or deg", shown(unit[1]).text);
        unit[1] = unit[0];
    }
    for (int a = 0; a < role_columns(array->role); a++) {
        const bool is_wire = labels->head->kind == TABLE_OF_WIRES && array->role == ROLE_POSITION;
        units_state(labels->input, is_wire ? ROLE_SEGMENT_START : array->role, a, unit[a]);
        if (is_wire) units_state(labels->input, ROLE_SEGMENT_END, a, unit[a]);
    }
    return true;
}

bool table_note_units(struct table_head *head, const struct preamble *top,
                      const struct layout *layout, struct cells *cells, struct input *input,
                      struct error *error) {
    const struct labels labels = {head, top, layout, cells, input, error};
    if (!split_units(&labels)) return false;
    for (int i = 0; i < head->arrays; i++)
        if (!note_units(&labels, &head->array[i])) return false;
    return true;
}
