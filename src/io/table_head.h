/* The top of a text table: finds its first row, its delimiter, and which column holds what. */
#ifndef IO_TABLE_HEAD_H
#define IO_TABLE_HEAD_H

#include "io/table_layout.h"

struct table_array {
    enum role role;
    int column[3];
    bool is_cylindrical; /* R, phi, Z */
    double radians;      /* in one unit of phi; 0 if none is stated */
};

struct table_head {
    enum table_kind kind;
    struct span header; /* empty if there is none, or it does not count the columns */
    char delimiter;
    int least_cells, most_cells;  /* in a row; the most leaves out empty ones at its end */
    int unit_column, wire_column; /* that give a row's unit, and tell wires apart; or -1 */
    bool is_assumed;              /* neither a header nor --dataset says what the columns are */
    int shift;                    /* 1 if the rows start with a column that the header leaves out */
    int arrays;
    struct table_array array[MOST_TABLE_ARRAYS];
};

/* Leaves `lines` before the first row of numbers. `cells` is scratch space. */
bool table_head_find(struct table_head *head, struct lines *lines, struct cells *cells,
                     const struct input_request *request, struct input *input, struct error *error);

#endif
