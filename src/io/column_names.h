/* The names in a text table's header. */
#ifndef IO_COLUMN_NAMES_H
#define IO_COLUMN_NAMES_H

#include "io/cells.h"

/* The first column from `from` on that has this name; or -1. */
int column_named(const struct cells *cells, struct span name, int from);

/* For a name that is a number from 1; else -1. */
int column_numbered(struct span name);

/* Between blanks, a unit such as [m] is no column of its own. */
void split_header(struct span line, char delimiter, struct cells *cells);

/* Without the comment marks and a label, as in "# columns: x y z" or "VARIABLES = x y z". */
struct span names_in(struct span line);

#endif
