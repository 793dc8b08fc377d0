/* Writes a result as a text table, which appears whole or not at all. */
#ifndef IO_TABLE_OUTPUT_H
#define IO_TABLE_OUTPUT_H

#include "io/atomic_file.h"
#include "io/role.h"

struct table_output {
    struct atomic_file target;
    FILE *stream;
    enum real_type type;
    int columns; /* of the outputs, together */
    char separator;
};

bool is_table_name(const char *path);

/* Whether a text, which may break off anywhere after its header, is a table that this wrote. */
bool table_starts_result(const char *text);

/* `outputs` ends with ROLE_COUNT. table_output_end follows, also after a failure. */
bool table_output_begin(struct table_output *table, const char *path, const enum role *outputs,
                        enum real_type type, struct error *error);

/* A row of `values` has all the outputs of one point. Points are printed as doubles, as that is how
 * they are read back. */
bool table_output_rows(struct table_output *table, int64_t count, const double *points,
                       const void *values, struct error *error);

/* Gives the file its name, or removes it if `error` holds a failure. */
bool table_output_end(struct table_output *table, struct error *error);

#endif
