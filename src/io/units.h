/* The units that files state: what they mean, and whether they agree. See docs/formats.md. */
#ifndef IO_UNITS_H
#define IO_UNITS_H

#include "io/input.h"
#include "io/text.h"

/* A unit's size in metres, amperes or radians; 0 if it is no unit of that quantity. */
double unit_size(struct span name, enum quantity quantity);

/* Whether it is a unit of length, current or angle, or of current times length. */
bool is_unit(struct span name);

/* Notes the unit of one column; "-" and "1" state none. */
void units_state(struct input *input, enum role role, int column, struct span name);

/* Notes a unit for the whole file, and passes over a word that is none. Fails if the file has
 * stated another for that quantity. */
bool units_state_general(struct input *input, struct span name, struct error *error);

/* The same from a line such as "Length unit: mm" or "coordinates in mm". */
bool units_read_line(struct input *input, struct span line, struct error *error);

/* For a result in tesla, makes input_read convert to metres and amperes from now on. Otherwise
 * nothing is converted, and the units of length must agree. */
bool units_settle(struct input *input, bool in_tesla, struct error *error);
bool units_are_converted(const struct input *input);

/* Whether the field points of one settled input can go with the sources of another. */
bool units_check_pair(const struct input *sources, const struct input *field, bool in_tesla,
                      struct error *error);

#endif
