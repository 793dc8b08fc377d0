/* Reads text tables: see docs/formats.md. */
#ifndef IO_TABLE_INPUT_H
#define IO_TABLE_INPUT_H

#include "io/input.h"
#include "io/text.h"

/* `name` must outlive the input, but the text need not. */
struct input *table_parse(const char *name, struct span text, const struct input_request *request,
                          struct error *error);

#endif
