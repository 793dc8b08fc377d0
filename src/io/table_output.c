#include "io/table_output.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

bool is_table_name(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".csv") == 0;
}

static bool checked(bool done, const struct table_output *table, struct error *error) {
    return done || fail(error, EXIT_RUNTIME, "%s: cannot be written: %s", table->target.name,
                        strerror(errno));
}

bool table_output_begin(struct table_output *table, const char *path, const enum role *outputs,
                        enum real_type type, struct error *error) {
    static const char *const headings[ROLE_COUNT] = {
        [ROLE_CURL] = ",vx,vy,vz",
        [ROLE_POTENTIAL] = ",ax,ay,az",
        [ROLE_GRADIENT] = ",dvxdx,dvxdy,dvxdz,dvydx,dvydy,dvydz,dvzdx,dvzdy,dvzdz"};
    *table = (struct table_output){.type = type};
    if (!atomic_file_begin(&table->target, path, error)) return false;
    table->stream = fopen(table->target.temporary, "w");
    if (!table->stream) return checked(false, table, error);
    fputs("x,y,z", table->stream);
    for (; *outputs != ROLE_COUNT; outputs++) {
        fputs(headings[*outputs], table->stream);
        table->columns += role_columns(*outputs);
    }
    return checked(fputc('\n', table->stream) != EOF, table, error);
}

static void print_values(FILE *stream, const void *values, enum real_type type, int64_t row,
                         int columns, char last) {
    for (int c = 0; c < columns; c++)
        fprintf(stream, "%.*g%c", type == REAL32 ? 9 : 17,
                get_real(values, type, row * columns + c), c + 1 < columns ? ',' : last);
}

bool table_output_rows(struct table_output *table, int64_t count, const double *points,
                       const void *values, struct error *error) {
    for (int64_t i = 0; i < count && !ferror(table->stream); i++) {
        print_values(table->stream, points, REAL64, i, 3, ',');
        print_values(table->stream, values, table->type, i, table->columns, '\n');
    }
    return checked(!ferror(table->stream), table, error);
}

bool table_output_end(struct table_output *table, struct error *error) {
    if (table->stream) (void)checked(fclose(table->stream) == 0, table, error);
    return atomic_file_end(&table->target, error);
}
