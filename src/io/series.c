#include "io/series.h"

#include "io/atomic_file.h"
#include "io/hdf5_root.h"
#include "io/number_text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where the row of a step is, or would go. Steps mostly come in order. */
static int64_t place_of(const struct series *series, int64_t step) {
    int64_t place = series->count;
    while (place > 0 && series->rows[place - 1].step >= step)
        place--;
    return place;
}

bool series_add(struct series *series, const struct series_row *row, struct error *error) {
    const int64_t place = place_of(series, row->step);
    if (place == series->count || series->rows[place].step != row->step) {
        struct series_row *rows = realloc(series->rows, (size_t)(series->count + 1) * sizeof *rows);
        if (!rows) return fail(error, EXIT_RUNTIME, "out of memory for the diagnostics");
        memmove(rows + place + 1, rows + place, (size_t)(series->count++ - place) * sizeof *rows);
        series->rows = rows;
    }
    series->rows[place] = *row;
    return true;
}

/* ---- Recovering ---- */

static bool parse_field(char **at, double *value) {
    if (**at != ',') return false;
    const char *start = *at + 1;
    *value = strtod(start, at);
    return *at != start;
}

/* False for the header, and for a line that was cut short. */
static bool parse_row(const struct series *series, const char *line, struct series_row *row) {
    char *at;
    *row = (struct series_row){.step = strtoll(line, &at, 10)};
    bool whole = at != line && row->step >= 0 && parse_field(&at, &row->time);
    for (int c = 0; whole && series->columns[c]; c++)
        whole = parse_field(&at, &row->values[c]);
    return whole && (*at == '\n' || *at == '\r');
}

static bool read_table(struct series *series, int64_t newest, struct error *error) {
    char path[PATH_MAX];
    run_file_path(series->directory, DIAGNOSTICS_NAME, path);
    FILE *file = fopen(path, "r");
    if (!file)
        return errno == ENOENT ||
               fail(error, EXIT_RUNTIME, "%s: cannot be read: %s", path, strerror(errno));
    char line[(MOST_DIAGNOSTICS + 2) * 2 * NUMBER_TEXT_SIZE];
    struct series_row row;
    bool going = true;
    while (going && fgets(line, sizeof line, file))
        if (parse_row(series, line, &row) && row.step <= newest)
            going = series_add(series, &row, error);
    if (ferror(file)) going = fail(error, EXIT_RUNTIME, "%s: cannot be read", path);
    (void)fclose(file);
    return going;
}

static bool read_snapshot_row(struct series *series, int64_t step, struct error *error) {
    char path[PATH_MAX];
    snapshot_path(series->directory, step, path);
    struct root *root = root_open(path, error);
    struct series_row row = {.step = step, .time = NAN, .has_snapshot = true};
    bool read = root && root_number(root, "time", &row.time, error);
    for (int c = 0; read && series->columns[c]; c++) {
        row.values[c] = NAN;
        read = root_number(root, series->columns[c], &row.values[c], error);
    }
    root_close(root);
    return read && series_add(series, &row, error);
}

bool series_recover(struct series *series, struct error *error) {
    const struct run_directory *directory = series->directory;
    if (directory->snapshots == 0) return true;
    if (!read_table(series, directory->steps[directory->snapshots - 1], error)) return false;
    for (int64_t s = 0, r = 0; s < directory->snapshots; s++) {
        while (r < series->count && series->rows[r].step < directory->steps[s])
            r++;
        if (r < series->count && series->rows[r].step == directory->steps[s])
            series->rows[r].has_snapshot = true;
        else if (!read_snapshot_row(series, directory->steps[s], error))
            return false;
    }
    return true;
}

/* ---- Writing ---- */

static void print_table(const struct series *series, FILE *stream) {
    fputs("step,time", stream);
    for (int c = 0; series->columns[c]; c++)
        fprintf(stream, ",%s", series->columns[c]);
    fputc('\n', stream);
    for (int64_t r = 0; r < series->count; r++) {
        const struct series_row *row = &series->rows[r];
        fprintf(stream, "%" PRId64 ",%s", row->step, number_text(row->time).text);
        for (int c = 0; series->columns[c]; c++)
            fprintf(stream, ",%s", number_text(row->values[c]).text);
        fputc('\n', stream);
    }
}

static void print_data_item(const struct series *series, const char *file, enum role role,
                            FILE *stream) {
    const bool whole = role_is_integer(role);
    fprintf(stream,
            "    <DataItem Dimensions=\"%" PRId64 "%s\" NumberType=\"%s\" Precision=\"%d\" "
            "Format=\"HDF\">%s:%s</DataItem>\n",
            series->particles, role_columns(role) == 3 ? " 3" : "", whole ? "Int" : "Float",
            whole ? 8 : (int)series->type, file, role_path(role));
}

/* Files are named from the directory itself, so it can be moved, and no text of a user's enters
 * the XML. */
static void print_grid(const struct series *series, const struct series_row *row, FILE *stream) {
    char file[SNAPSHOT_NAME_SIZE];
    snapshot_name(row->step, file);
    fprintf(stream,
            "  <Grid Name=\"particles\" GridType=\"Uniform\">\n"
            "   <Time Value=\"%s\"/>\n"
            "   <Topology TopologyType=\"Polyvertex\" NumberOfElements=\"%" PRId64
            "\" NodesPerElement=\"1\">\n",
            number_text(row->time).text, series->particles);
    print_data_item(series, file, ROLE_INDEX, stream);
    fputs("   </Topology>\n   <Geometry GeometryType=\"XYZ\">\n", stream);
    print_data_item(series, file, ROLE_POSITION, stream);
    fputs("   </Geometry>\n", stream);
    for (const enum role *role = series->arrays; *role != ROLE_COUNT; role++) {
        fprintf(stream, "   <Attribute Name=\"%s\" AttributeType=\"%s\" Center=\"Node\">\n",
                strrchr(role_path(*role), '/') + 1, role_columns(*role) == 3 ? "Vector" : "Scalar");
        print_data_item(series, file, *role, stream);
        fputs("   </Attribute>\n", stream);
    }
    fputs("  </Grid>\n", stream);
}

static void print_collection(const struct series *series, FILE *stream) {
    fputs("<?xml version=\"1.0\"?>\n<Xdmf Version=\"3.0\"><Domain>\n"
          " <Grid Name=\"series\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
          stream);
    for (int64_t r = 0; r < series->count; r++)
        if (series->rows[r].has_snapshot) print_grid(series, &series->rows[r], stream);
    fputs(" </Grid>\n</Domain></Xdmf>\n", stream);
}

static bool replace(const struct series *series, const char *name,
                    void (*print)(const struct series *series, FILE *stream), struct error *error) {
    char path[PATH_MAX];
    run_file_path(series->directory, name, path);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    bool printed = stream;
    if (stream) {
        print(series, stream);
        printed = !ferror(stream);
        if (fclose(stream) != 0) printed = false;
    }
    const bool written = printed ? write_text_file(path, text, length, error)
                                 : fail(error, EXIT_RUNTIME, "out of memory for %s", path);
    free(text);
    return written;
}

bool series_write(const struct series *series, struct error *error) {
    return replace(series, DIAGNOSTICS_NAME, print_table, error) &&
           replace(series, SERIES_NAME, print_collection, error);
}

void series_free(struct series *series) {
    free(series->rows);
}
