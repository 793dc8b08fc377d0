/* What a table's header and its row of units say of the columns that are read. */
#ifndef IO_TABLE_UNITS_H
#define IO_TABLE_UNITS_H

#include "io/table_head.h"
#include "io/table_preamble.h"

/* Notes the columns' units in `input`, and in `head` whether the points are cylindrical. `cells`
 * is scratch space. */
bool table_note_units(struct table_head *head, const struct preamble *top,
                      const struct layout *layout, struct cells *cells, struct input *input,
                      struct error *error);

#endif
