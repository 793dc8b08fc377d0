/* Takes arrays by role and row range, and makes a file of them that appears whole or not at all. */
#ifndef IO_OUTPUT_H
#define IO_OUTPUT_H

#include "io/error.h"
#include "io/role.h"

struct output;

/* `path` must outlive the output. */
struct output *output_create(const char *path, struct error *error);

/* Makes room for an array; its rows are then written in the same type. */
bool output_declare(struct output *output, enum role role, int64_t rows, enum real_type type,
                    struct error *error);
bool output_write(struct output *output, enum role role, int64_t first, int64_t count,
                  const void *rows, struct error *error);

/* Attributes of `owner`, which is "/" or the role_path of a declared array. */
bool output_text(struct output *output, const char *owner, const char *name, const char *value,
                 struct error *error);
bool output_number(struct output *output, const char *owner, const char *name, double value,
                   struct error *error);
bool output_integer(struct output *output, const char *owner, const char *name, int64_t value,
                    struct error *error);

/* Gives the file its name, or removes it if `error` holds a failure. NULL is allowed. */
bool output_close(struct output *output, struct error *error);

#endif
