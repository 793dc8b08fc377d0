/* What stands above a table's rows: titles, comments, settings, a header and units. */
#ifndef IO_TABLE_PREAMBLE_H
#define IO_TABLE_PREAMBLE_H

#include "io/table_layout.h"

/* A line, and where it stands; `text.at` is NULL if there is none. */
struct found_line {
    struct span text;
    struct lines where;
};

struct preamble {
    struct found_line header, units, row;
    char delimiter;        /* of the rows */
    char header_delimiter; /* 0 if the header has a numbered line for each name */
    bool header_is_comment;
    struct cells names; /* of the header */
};

/* Leaves `lines` before the first row. `cells` is scratch space. */
bool preamble_read(struct preamble *preamble, struct lines *lines, const struct layouts *layouts,
                   struct cells *cells, struct input *input, struct error *error);

/* Whether a line is a rule such as -----, or has only settings such as ZONE I=5. Takes note of a
 * unit in it, and refuses a setting by which the lines below are not one point each. */
bool is_passed_over(struct span line, const struct lines *where, struct input *input,
                    struct error *error);

#endif
