/* The names in a text table's header. */
#ifndef IO_COLUMN_NAMES_H
#define IO_COLUMN_NAMES_H

#include "io/cells.h"

/* What people call a core size, as plain_name() spells it. */
#define CORE_SIZE_NAMES                                                                            \
    "coresize coresizes core cores coreradius coreradii rcore rc sigma sigmas epsilon eps radius " \
    "radii wireradius smoothing smoothingradius smoothinglength softening"

/* In lower case, and without blanks and punctuation: "Core Size" is coresize. */
struct shown plain_name(struct span name);

/* The mm of "x [mm]", "x (mm)", "x/mm" or "x_mm"; empty if there is none. */
struct span unit_in(struct span cell);

/* Whether a cell has this name, or another for it, as "Points:0" and "x-coordinate" are for x. */
bool is_named(struct span cell, struct span name);

/* The column that has this name, or -1; `twin` gets a second one that fits as well, or -1. */
int column_named(const struct cells *cells, struct span name, int *twin);
bool has_column(const struct cells *cells, const char *name);

/* The first column whose name is among `words`; or -1. */
int column_among(const struct cells *cells, const char *words);

/* The column that a name such as "3" stands for, counting from 0; -1 if the name is not a
 * number. */
int column_numbered(struct span name);

/* Whether the cells are names such as "R Z psi" rather than a title's words. */
bool look_like_names(const struct cells *cells);

/* Whether the first two cells look like names, as in "x y Total pressure". */
bool start_like_names(const struct cells *cells);

/* Between blanks, a unit such as [m] belongs to the name before it. */
void split_header(struct span line, char delimiter, struct cells *cells);

/* A line without its comment marks and its label, as in "# columns: x y z" or "VARIABLES = x y
 * z". */
struct span names_in(struct span line);

#endif
