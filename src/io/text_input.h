/* Inputs that are text: a coils file or a table, told apart by their content. */
#ifndef IO_TEXT_INPUT_H
#define IO_TEXT_INPUT_H

#include "io/input.h"
#include "io/text.h"

/* Parses a file's bytes. `name` must outlive the input, but the bytes need not. */
struct input *text_input_parse(const char *name, struct span bytes,
                               const struct input_request *request, struct error *error);

#endif
