/* Joins the rows of a table of wires into segments: see docs/formats.md. */
#ifndef IO_WIRE_H
#define IO_WIRE_H

#include "io/held_input.h"
#include "io/text.h"

struct wire_row {
    double point[3], current, radius;
    struct span label; /* of its wire; empty if the table has none */
    struct lines where;
};

struct wire {
    /* Set by the caller. */
    struct held_input *held;
    enum coil_current rule;

    int64_t rows; /* of the wire that is being read */
    struct wire_row first, second, last;
    double longest;  /* of its segments */
    int64_t spacing; /* in lines, between the table's first two rows */
};

bool wire_add(struct wire *wire, const struct wire_row *row, struct error *error);

/* Call it after the last row. */
bool wire_finish(struct wire *wire, struct error *error);

#endif
