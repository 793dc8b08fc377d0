#include "io/input.h"

#include "io/atomic_file.h"
#include "io/hdf5_input.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct input *input_open(const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        record_failure(error, EXIT_USAGE, "%s: cannot be read: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        record_failure(error, EXIT_USAGE, "%s: is %s; name an HDF5 file", path,
                       S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    else if (is_hdf5_file(path))
        return hdf5_input_open(path, error);
    else
        record_failure(error, EXIT_USAGE,
                       "%s: is %s; 'nbody_curl generate cube -o FILE' writes an example input",
                       path, status.st_size ? "not an HDF5 file" : "empty");
    return NULL;
}

void *input_create(int64_t size, const char *name, struct error *error) {
    struct input *input = allocate(1, size, name, error);
    if (!input) return NULL;
    input->name = name;
    input->physics = input->reference_physics = (struct stated_physics){"", NAN, NAN};
    return input;
}

bool input_add_file(struct input *input, const char *path, struct error *error) {
    char **files = realloc(input->files, (input->file_count + 1) * sizeof *files);
    if (files) {
        input->files = files;
        files[input->file_count] = strdup(path);
        if (files[input->file_count++]) return true;
    }
    return fail(error, EXIT_RUNTIME, "out of memory while opening %s", path);
}

bool input_draws_on(const struct input *input, const char *path) {
    for (int i = 0; input && i < input->file_count; i++)
        if (same_file(input->files[i], path)) return true;
    return false;
}

void input_close(struct input *input) {
    if (!input) return;
    if (input->release) input->release(input);
    for (int i = 0; i < input->file_count; i++)
        free(input->files[i]);
    free(input->files);
    free(input);
}

static const char *objection(enum role role, double value) {
    if (!isfinite(value)) return "every value must be finite";
    if (role == ROLE_CORE_SIZE && value < 0) return "a core size cannot be negative";
    if (role == ROLE_HALF_WIDTH && value <= 0) return "a box's half width must be more than 0";
    if (role == ROLE_SYSTEM_SIZE && (value < 0 || value != floor(value)))
        return "a system's size must be a whole number, 0 or more";
    return NULL;
}

bool input_read(struct input *input, enum role role, int64_t first, int64_t count,
                enum real_type type, void *rows, struct error *error) {
    if (count == 0) return true;
    if (!input->read(input, role, first, count, type, rows, error)) return false;
    const int columns = role_columns(role);
    for (int64_t i = 0; i < count * columns; i++) {
        const double value = get_real(rows, type, i);
        const char *rule = objection(role, value);
        if (!rule) continue;
        if (isnan(value))
            return fail(error, EXIT_USAGE, "%s: %s, row %" PRId64 ", holds NaN; %s", input->name,
                        input->arrays[role].name, first + i / columns, rule);
        return fail(error, EXIT_USAGE, "%s: %s, row %" PRId64 ", holds %g; %s", input->name,
                    input->arrays[role].name, first + i / columns, value, rule);
    }
    return true;
}
