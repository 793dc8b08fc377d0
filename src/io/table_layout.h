/* The kinds of text table, and the columns that each is expected to have. */
#ifndef IO_TABLE_LAYOUT_H
#define IO_TABLE_LAYOUT_H

#include "io/cells.h"
#include "io/input.h"

enum { MOST_TABLE_ARRAYS = 4, MOST_LAYOUTS = 8 };

enum table_kind { TABLE_OF_POINTS, TABLE_OF_PARTICLES, TABLE_OF_WIRES, TABLE_OF_SEGMENTS };

/* An array that a table may hold, and the names or numbers of its columns. */
struct wanted_columns {
    enum role role;
    const char *option; /* its ROLE in --dataset */
    const char *usual;
    bool is_required;
    bool is_chosen; /* by --dataset */
    struct span name[3];
};

struct layout {
    enum table_kind kind;
    int wanted_count; /* the points first, then what must come with them */
    struct wanted_columns wanted[MOST_TABLE_ARRAYS];
};

/* The layouts that a request allows, the most usual first. */
struct layouts {
    int count;
    struct layout layout[MOST_LAYOUTS];
};

bool layouts_list(struct layouts *layouts, const struct input_request *request, const char *file,
                  struct error *error);

/* The first layout whose required columns a header has, else the first whose points it has; else
 * NULL. */
const struct layout *layout_named(const struct layouts *layouts, const struct cells *names);

/* Whether --dataset gives all of its columns by number. */
bool is_by_number(const struct wanted_columns *wanted);

#endif
