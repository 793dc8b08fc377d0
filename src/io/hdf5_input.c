#include "io/hdf5_input.h"

#include "io/hdf5_attribute.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Far beyond any memory, and low enough that counts of bytes cannot overflow. */
#define MOST_ROWS (UINT64_C(1) << 53)

struct hdf5_input {
    struct input input;
    hid_t file;
    hid_t datasets[ROLE_COUNT];
    bool storage_checked[ROLE_COUNT];
};

/* The signature stands at byte 0, or after a user block of 512 bytes times a power of two. */
bool is_hdf5_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    bool found = false;
    char bytes[8];
    for (off_t offset = 0; !found; offset = offset ? 2 * offset : 512) {
        if (fseeko(file, offset, SEEK_SET) != 0 || fread(bytes, sizeof bytes, 1, file) != 1) break;
        found = memcmp(bytes, "\211HDF\r\n\032\n", sizeof bytes) == 0;
    }
    (void)fclose(file);
    return found;
}

/* A link that leads nowhere counts as present, so that opening it fails and says so. */
static bool has_link(hid_t file, const char *path) {
    char prefix[256];
    for (size_t end = 1;; end++) {
        if (path[end] != '/' && path[end] != '\0') continue;
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        const htri_t exists = H5Lexists(file, prefix, H5P_DEFAULT);
        if (exists <= 0 || path[end] == '\0') return exists != 0;
    }
}

static bool read_type(struct hdf5_input *self, enum role role, struct error *error) {
    const hid_t type = H5Dget_type(self->datasets[role]);
    if (type < 0)
        return hdf5_fail(error, EXIT_USAGE, self->input.name, "cannot read", role_path(role));
    const H5T_class_t class = H5Tget_class(type);
    self->input.arrays[role].type = class == H5T_FLOAT && H5Tget_size(type) <= 4 ? REAL32 : REAL64;
    hdf5_drop(type);
    return class == H5T_FLOAT || class == H5T_INTEGER ||
           fail(error, EXIT_USAGE, "%s: %s must hold plain real or integer numbers",
                self->input.name, role_path(role));
}

static bool refuse_shape(const char *file, enum role role, int rank, const hsize_t *shape,
                         struct error *error) {
    char found[H5S_MAX_RANK * 24] = "";
    for (int d = 0, used = 0; d < rank; d++)
        used += snprintf(found + used, sizeof found - (size_t)used, "%s%llu", d ? ", " : "",
                         (unsigned long long)shape[d]);
    const int columns = role_columns(role);
    const bool transposed = columns == 3 && rank == 2 && shape[0] == 3;
    return fail(error, EXIT_USAGE, "%s: %s has the shape (%s), but must be (N%s%s)%s", file,
                role_path(role), found, columns > 1 ? ", 3" : "", columns > 3 ? ", 3" : "",
                transposed ? "; transpose it" : "");
}

static bool read_shape(struct hdf5_input *self, enum role role, struct error *error) {
    const char *file = self->input.name;
    hsize_t shape[H5S_MAX_RANK] = {0};
    const hid_t space = H5Dget_space(self->datasets[role]);
    const int rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, shape, NULL);
    if (rank < 0) (void)hdf5_fail(error, EXIT_USAGE, file, "cannot read", role_path(role));
    const bool null = rank == 0 && H5Sget_simple_extent_type(space) == H5S_NULL;
    hdf5_drop(space);
    if (rank < 0) return false;

    hsize_t columns = 1;
    for (int d = 1; d < rank; d++)
        columns = shape[d] == 3 ? 3 * columns : 0;
    const bool empty = null || (rank == 1 && shape[0] == 0);
    if (!empty && (rank == 0 || columns != (hsize_t)role_columns(role)))
        return refuse_shape(file, role, rank, shape, error);
    if (shape[0] > MOST_ROWS)
        return fail(error, EXIT_RUNTIME, "%s: %s claims %llu rows, more than any memory holds",
                    file, role_path(role), (unsigned long long)shape[0]);
    self->input.arrays[role].rows = (int64_t)shape[0];
    return true;
}

/* Rows are read in pieces, so the cache must hold the chunks that one row crosses, or each piece
 * would unpack them again. */
static hid_t open_with_cache(hid_t file, enum role role) {
    hid_t dataset = H5Dopen2(file, role_path(role), H5P_DEFAULT);
    if (dataset < 0) return dataset;
    hsize_t chunk[H5S_MAX_RANK];
    const hid_t creation = H5Dget_create_plist(dataset);
    const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    const bool reopen =
        creation >= 0 && access >= 0 && H5Pget_nfilters(creation) > 0 &&
        H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0 &&
        H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT,
                           2 * chunk[0] * (size_t)row_bytes(role, REAL64), 1.0) >= 0;
    if (reopen) {
        hdf5_drop(dataset);
        dataset = H5Dopen2(file, role_path(role), access);
    }
    hdf5_drop(access);
    hdf5_drop(creation);
    return dataset;
}

/* A link may have led to another file. */
static bool note_file_of(struct hdf5_input *self, hid_t dataset, struct error *error) {
    char path[PATH_MAX] = "";
    if (H5Fget_name(dataset, path, sizeof path) < 0)
        return hdf5_fail(error, EXIT_USAGE, self->input.name, "cannot follow", "a link");
    return input_add_file(&self->input, path, error);
}

/* A virtual dataset whose source is missing would read as its fill value. A source is looked for
 * in the file itself, else beside it, else from the working directory. */
static bool find_virtual_source(struct hdf5_input *self, enum role role, hid_t creation,
                                size_t index, struct error *error) {
    char holder[PATH_MAX] = "";
    char name[PATH_MAX] = "";
    char dataset[PATH_MAX] = "";
    if (H5Fget_name(self->datasets[role], holder, sizeof holder) < 0 ||
        H5Pget_virtual_filename(creation, index, name, sizeof name) < 0 ||
        H5Pget_virtual_dsetname(creation, index, dataset, sizeof dataset) < 0)
        return hdf5_fail(error, EXIT_USAGE, self->input.name, "cannot read", role_path(role));
    const char *slash = strrchr(holder, '/');
    char beside[2 * PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash + 1 - holder) : 0, holder, name);
    hid_t file = H5Fopen(strcmp(name, ".") == 0 ? holder : beside, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0) file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t source = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, dataset, H5P_DEFAULT);
    const bool found = source >= 0 ? note_file_of(self, source, error)
                                   : fail(error, EXIT_USAGE,
                                          "%s: %s is virtual, and its source %s in %s is missing",
                                          self->input.name, role_path(role), dataset, name);
    hdf5_drop(source);
    hdf5_drop(file);
    return found;
}

static bool find_files(struct hdf5_input *self, enum role role, struct error *error) {
    const hid_t creation = H5Dget_create_plist(self->datasets[role]);
    size_t sources = 0;
    const bool known = creation >= 0 && (H5Pget_layout(creation) != H5D_VIRTUAL ||
                                         H5Pget_virtual_count(creation, &sources) >= 0);
    bool found =
        known ? note_file_of(self, self->datasets[role], error)
              : hdf5_fail(error, EXIT_USAGE, self->input.name, "cannot read", role_path(role));
    for (size_t i = 0; found && i < sources; i++)
        found = find_virtual_source(self, role, creation, i, error);
    hdf5_drop(creation);
    return found;
}

static bool open_array(struct hdf5_input *self, enum role role, struct error *error) {
    if (!has_link(self->file, role_path(role))) return true;
    self->datasets[role] = open_with_cache(self->file, role);
    if (self->datasets[role] < 0)
        return hdf5_fail(error, EXIT_USAGE, self->input.name, "cannot open the dataset",
                         role_path(role));
    self->input.arrays[role].name = role_path(role);
    return find_files(self, role, error) && read_type(self, role, error) &&
           read_shape(self, role, error);
}

static bool has_every_chunk(hid_t dataset, hid_t creation) {
#if H5_VERSION_GE(1, 10, 5)
    hsize_t shape[H5S_MAX_RANK];
    hsize_t chunk[H5S_MAX_RANK];
    hsize_t written = 0;
    const hid_t space = H5Dget_space(dataset);
    const int rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk);
    const bool known = space >= 0 && H5Sget_simple_extent_dims(space, shape, NULL) == rank &&
                       H5Dget_num_chunks(dataset, space, &written) >= 0;
    hdf5_drop(space);
    hsize_t needed = 1;
    for (int d = 0; known && d < rank; d++)
        needed *= (shape[d] + chunk[d] - 1) / chunk[d];
    return known && written >= needed;
#else
    (void)creation;
    return H5Dget_storage_size(dataset) > 0;
#endif
}

/* HDF5 reads what was never written as zeros, without a word. */
static bool check_written(struct hdf5_input *self, enum role role, hid_t creation,
                          struct error *error) {
    const hid_t dataset = self->datasets[role];
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL) return true;
    if (layout == H5D_CHUNKED ? has_every_chunk(dataset, creation)
                              : H5Dget_storage_size(dataset) > 0)
        return true;
    return fail(error, EXIT_USAGE,
                "%s: %s was never written, or only in part; did the program that made it finish?",
                self->input.name, role_path(role));
}

static bool check_storage(struct hdf5_input *self, enum role role, struct error *error) {
    const hid_t creation = H5Dget_create_plist(self->datasets[role]);
    if (creation < 0)
        return hdf5_fail(error, EXIT_USAGE, self->input.name, "cannot read", role_path(role));
    self->storage_checked[role] = check_written(self, role, creation, error);
    hdf5_drop(creation);
    return self->storage_checked[role];
}

/* Asked only once a read has failed, as a chunk that would not shrink skips its filter. */
static void blame_missing_filter(struct hdf5_input *self, enum role role, struct error *error) {
    const hid_t creation = H5Dget_create_plist(self->datasets[role]);
    const int count = creation < 0 ? 0 : H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        char name[WORD_SIZE] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (filter < 0 || H5Zfilter_avail(filter) > 0) continue;
        record_failure(error, EXIT_USAGE,
                       "%s: %s is compressed with the filter %d (%s), which this HDF5 lacks; save "
                       "it with gzip, or set HDF5_PLUGIN_PATH",
                       self->input.name, role_path(role), filter, name);
    }
    hdf5_drop(creation);
}

static bool read_rows(struct input *input, enum role role, int64_t first, int64_t count,
                      enum real_type type, void *rows, struct error *error) {
    struct hdf5_input *self = (struct hdf5_input *)input;
    if (!self->storage_checked[role] && !check_storage(self, role, error)) return false;
    const hid_t dataset = self->datasets[role];
    hid_t in_file;
    hid_t in_memory;
    const bool read =
        hdf5_select_rows(dataset, first, count, &in_file, &in_memory) &&
        H5Dread(dataset, hdf5_native(type), in_memory, in_file, H5P_DEFAULT, rows) >= 0;
    if (!read) {
        struct error general = {0};
        (void)hdf5_fail(&general, EXIT_USAGE, input->name, "cannot read", role_path(role));
        blame_missing_filter(self, role, error);
        record_failure(error, general.code, "%s", general.text);
    }
    hdf5_drop(in_memory);
    hdf5_drop(in_file);
    return read;
}

static bool read_physics(struct hdf5_owner owner, struct stated_physics *physics,
                         struct error *error) {
    if (!hdf5_read_text(owner, "kernel", physics->kernel, sizeof physics->kernel, error) ||
        !hdf5_read_number(owner, "core_size", &physics->core_size, error))
        return false;
    return isnan(physics->core_size) || physics->core_size >= 0 ||
           fail(error, EXIT_USAGE, "%s: the attribute core_size of %s is %g; it cannot be negative",
                owner.file, owner.path, physics->core_size);
}

static bool read_root(struct hdf5_input *self, struct error *error) {
    const struct hdf5_owner root = {self->file, self->input.name, "/"};
    double version = FORMAT_VERSION;
    if (!hdf5_read_number(root, "format_version", &version, error)) return false;
    if (version > FORMAT_VERSION)
        return fail(error, EXIT_USAGE,
                    "%s: has format_version %g, and this program reads up to %d; use a newer "
                    "nbody_curl",
                    root.file, version, FORMAT_VERSION);
    /* Leaving them out would give a wrong field in silence. */
    static const char *const filaments[] = {"/segments", "/circles"};
    for (size_t i = 0; i < sizeof filaments / sizeof *filaments; i++)
        if (has_link(self->file, filaments[i]))
            return fail(error, EXIT_USAGE, "%s: has %s, but this version sums only particles",
                        root.file, filaments[i]);
    return read_physics(root, &self->input.physics, error);
}

static bool read_contents(struct hdf5_input *self, struct error *error) {
    struct input *input = &self->input;
    self->file = H5Fopen(input->name, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (self->file < 0) return hdf5_fail(error, EXIT_USAGE, input->name, "cannot open", "it");
    if (!input_add_file(input, input->name, error) || !read_root(self, error)) return false;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (!open_array(self, role, error)) return false;
    if (!input_has(input, ROLE_REFERENCE)) return true;
    const struct hdf5_owner reference = {self->datasets[ROLE_REFERENCE], input->name,
                                         role_path(ROLE_REFERENCE)};
    return read_physics(reference, &input->reference_physics, error) &&
           hdf5_read_number(reference, "scale", &input->reference_physics.scale, error);
}

static void release(struct input *input) {
    struct hdf5_input *self = (struct hdf5_input *)input;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        hdf5_drop(self->datasets[role]);
    hdf5_drop(self->file);
}

struct input *hdf5_input_open(const char *path, struct error *error) {
    hdf5_start();
    struct hdf5_input *self = input_create(sizeof *self, path, error);
    if (!self) return NULL;
    self->input.read = read_rows;
    self->input.release = release;
    if (read_contents(self, error)) return &self->input;
    input_close(&self->input);
    return NULL;
}
