/* The top of a text table: finds its first row, its delimiter, and which column holds what. */
#ifndef IO_TABLE_HEAD_H
#define IO_TABLE_HEAD_H

#include "io/cells.h"
#include "io/input.h"

enum { MOST_TABLE_ARRAYS = 4 };

struct table_array {
    enum role role;
    int column[3];
};

struct table_head {
    struct span header; /* empty if there is none */
    char delimiter;
    int least_cells, most_cells; /* in a row; the most leaves out empty ones at its end */
    int arrays;
    struct table_array array[MOST_TABLE_ARRAYS];
};

/* Leaves `lines` before the first row of numbers. `cells` is room to work in. */
bool table_head_find(struct table_head *head, struct lines *lines, struct cells *cells,
                     const struct input_request *request, struct input *input, struct error *error);

#endif
