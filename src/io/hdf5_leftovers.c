#include "io/hdf5_leftovers.h"

#include "io/column_names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define FIELD_NAMES                                                                                \
    "fields fieldpoint fieldpoints fieldposition fieldpositions target targets targetpoints "      \
    "targetposition targetpositions probe probes observers evalpoints evaluationpoints"
#define KERNEL_NAMES "kernel kernels kernelname kerneltype regularization regularisation"

/* A file may hold thousands of time steps, and its links may form a loop. */
enum { MOST_VISITS = 2000, MOST_DEPTH = 4 };

struct survey {
    const struct hdf5_array *arrays;
    const struct input_request *request;
    struct input *input;
    struct error *error;
    bool is_ours; /* its root's attributes then record how it was made */
    int visits;
    const char
        *path; /* of the object whose links or attributes are being visited; "" for the root */
    int depth;
    char list[320];
};

static bool is_among(const char *name, const char *words) {
    const struct shown plain = plain_name(span_of(name));
    return span_is_among(span_of(plain.text), words);
}

static bool has(const struct survey *survey, enum role role) {
    return input_has(survey->input, role);
}

static bool holds_sources(const struct survey *survey) {
    return survey->request->purpose == FOR_SOLVE || survey->request->purpose == FOR_ADVANCE;
}

/* Whether a path is that of the particles' positions or strengths, or leads to them. */
static bool is_about_particles(const struct survey *survey, const char *path) {
    const size_t length = strlen(path);
    for (enum role role = ROLE_POSITION; has(survey, ROLE_STRENGTH) && role <= ROLE_STRENGTH;
         role++) {
        const char *theirs = survey->arrays[role].parts[0].place.path;
        if (strncmp(theirs, path, length) == 0 && (!theirs[length] || theirs[length] == '/'))
            return true;
    }
    return false;
}

static bool is_read(const struct survey *survey, const char *path, const char *member) {
    for (const struct hdf5_array *array = survey->arrays; array < survey->arrays + ROLE_COUNT;
         array++)
        for (int p = 0; p < array->part_count; p++)
            if (strcmp(array->parts[p].place.path, path) == 0 &&
                (!member || strcmp(array->parts[p].place.member, member) == 0))
                return true;
    return false;
}

static void list(struct survey *survey, const char *kind, const char *name) {
    const size_t used = strlen(survey->list);
    if (used >= 3 && strcmp(survey->list + used - 3, "...") == 0) return;
    if (used > sizeof survey->list - 128)
        snprintf(survey->list + used, sizeof survey->list - used, ", ...");
    else
        snprintf(survey->list + used, sizeof survey->list - used, "%s%s%.48s/%.48s",
                 used ? ", " : "", kind, shown(span_of(survey->path)).text,
                 shown(span_of(name)).text);
}

/* ---- Near misses ---- */

/* What to do with a dataset or attribute that seems to be meant for us; NULL if it does not. */
static const char *advice_on_physics(const struct survey *survey, const char *name,
                                     bool is_dataset) {
    const struct input_request *request = survey->request;
    const struct stated_physics *physics = &survey->input->physics;
    if (is_among(survey->path, "segments") && is_among(name, CORE_SIZE_NAMES) &&
        !has(survey, ROLE_SEGMENT_CORE_SIZE))
        return "wire radii go in the dataset /segments/core_size";
    if (!is_about_particles(survey, survey->path)) return NULL;
    if (is_among(name, KERNEL_NAMES) && !physics->kernel[0] && !request->has_kernel)
        return "the kernel goes in the root's attribute kernel, or in --kernel";
    /* At the root, a radius is more likely that of a ring or a rotor. */
    if (!is_among(name, CORE_SIZE_NAMES) || (!survey->path[0] && is_among(name, "radius")) ||
        request->has_core_size || survey->arrays[ROLE_CORE_SIZE].part_count)
        return NULL;
    if (is_dataset)
        return "core sizes go in /sources/core_size, or in --dataset core_size=PATH; --core-size "
               "does without them";
    return isnan(physics->core_size)
               ? "a core size goes in the root's attribute core_size, or in --core-size"
               : NULL;
}

static const char *advice_on_dataset(const struct survey *survey, const char *name) {
    const struct input_request *request = survey->request;
    const char *group = survey->path[0] ? survey->path : name;
    const bool wants_field =
        request->purpose == FOR_FIELD
            ? !request->datasets[ROLE_FIELD] && !is_among(survey->arrays[ROLE_FIELD].name,
                                                          "field fieldposition fieldxfieldyfieldz")
            : request->purpose == FOR_SOLVE && !request->has_field && !has(survey, ROLE_FIELD);
    if (wants_field && is_among(group, FIELD_NAMES))
        return "field points go in /field/position, or in --dataset field=PATH";
    if (!holds_sources(survey)) return NULL;
    if (!has(survey, ROLE_SYSTEM_SIZE) && is_among(group, "system systems systemsize systemsizes"))
        return "the systems' sizes go in /systems/size";
    if (is_among(group, "systems") && request->purpose == FOR_ADVANCE &&
        ((!has(survey, ROLE_HALF_WIDTH) && is_among(name, "halfwidth halfwidths width widths")) ||
         (!has(survey, ROLE_ACCELERATION) && is_among(name, "accelerations accel gravity"))))
        return "boxes go in /systems/half_width and /systems/acceleration";
    if (survey->path[0] && !has(survey, ROLE_SEGMENT_START) &&
        is_among(group, "segment filament filaments wire wires") && is_among(name, "start starts"))
        return "segments go in /segments/start, /segments/end and /segments/strength";
    if (survey->path[0] && !has(survey, ROLE_CIRCLE_CENTER) &&
        is_among(group, "circle loop loops ring rings") && is_among(name, "normal normals"))
        return "circles go in /circles/center, /circles/normal, /circles/radius and "
               "/circles/strength";
    return advice_on_physics(survey, name, true);
}

static bool pass_over_dataset(struct survey *survey, const char *name) {
    const char *advice = advice_on_dataset(survey, name);
    list(survey, "", name);
    return !advice || fail(survey->error, EXIT_USAGE, "%s: %s/%s would be passed over; %s",
                           survey->input->name, shown(span_of(survey->path)).text,
                           shown(span_of(name)).text, advice);
}

/* Three columns of one length are the axes of a grid if an array has that length three times. */
static bool check_axes(const struct survey *survey, hid_t dataset, const char *path) {
    const struct hdf5_array *field = &survey->arrays[ROLE_FIELD];
    if (field->part_count != 3 || field->parts[0].rows < 2 || survey->request->datasets[ROLE_FIELD])
        return true;
    hsize_t shape[H5S_MAX_RANK];
    const hid_t space = H5Dget_space(dataset);
    const int rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, shape, NULL);
    hdf5_drop(space);
    int alike = 0;
    for (int d = 0; d < rank; d++)
        alike += shape[d] == (hsize_t)field->parts[0].rows;
    return alike < 3 ||
           fail(survey->error, EXIT_USAGE,
                "%s: %s seem to be the axes of a grid, that of %s; give it as --grid or, if they "
                "are points, give --dataset field=%s",
                survey->input->name, field->name, shown(span_of(path)).text, field->name);
}

/* ---- Walking through the file ---- */

static herr_t visit_attribute(hid_t owner, const char *name, const H5A_info_t *info,
                              void *context) {
    (void)info;
    struct survey *survey = context;
    const bool is_root = !survey->path[0];
    if (is_root && (strcmp(name, "kernel") == 0 || strcmp(name, "core_size") == 0 ||
                    strcmp(name, "format_version") == 0))
        return 0;
    const char *advice = advice_on_physics(survey, name, false);
    if (advice)
        return !fail(survey->error, EXIT_USAGE,
                     "%s: the attribute %s of %s would be passed over; %s", survey->input->name,
                     shown(span_of(name)).text, is_root ? "/" : shown(span_of(survey->path)).text,
                     advice);
    /* Text describes a file, and a dataset's attributes mostly say how it is stored. */
    double value;
    struct error no_number = {0};
    if (is_among(name, KERNEL_NAMES " " CORE_SIZE_NAMES) ||
        (H5Iget_type(owner) != H5I_DATASET && name[0] != '_' && !survey->is_ours &&
         hdf5_read_any_number((struct hdf5_owner){owner, "", ""}, name, &value, &no_number)))
        list(survey, "the attribute ", name);
    return 0;
}

static bool visit_attributes(struct survey *survey, hid_t object) {
    if (!holds_sources(survey) || is_among(survey->path, "referencecurl")) return true;
    const herr_t status =
        H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute, survey);
    return status == 0 || (status < 0 && hdf5_fail(survey->error, EXIT_USAGE, survey->input->name,
                                                   "cannot list", "its attributes"));
}

static bool visit_members(struct survey *survey, hid_t dataset) {
    const hid_t type = H5Dget_type(dataset);
    const int members = type >= 0 && H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    bool going = true;
    for (int m = 0; going && m < members; m++) {
        char *name = H5Tget_member_name(type, (unsigned)m);
        going = !name || is_read(survey, survey->path, name) || pass_over_dataset(survey, name);
        (void)H5free_memory(name);
    }
    hdf5_drop(type);
    return going;
}

/* Our own index and text, netCDF's dimensions and MATLAB's references hold no data. */
static bool is_bookkeeping(hid_t object, const char *path) {
    char kind[128] = "";
    struct error ignored = {0};
    (void)hdf5_read_text((struct hdf5_owner){object, "", ""}, "NAME", kind, sizeof kind, &ignored);
    return strcmp(path, "/xdmf") == 0 || strcmp(path, "/kernel") == 0 || path[1] == '#' ||
           strstr(kind, "netCDF dimension");
}

static bool visit_group(struct survey *survey, hid_t group);

/* NOLINTNEXTLINE(misc-no-recursion) */
static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)link;
    struct survey *survey = context;
    if (survey->visits++ > MOST_VISITS) return 1;
    const char *parent = survey->path;
    char path[HDF5_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", parent, name);

    const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    bool going = true;
    if (kind == H5I_BADID) {
        going = pass_over_dataset(survey, name);
    } else if (is_read(survey, path, NULL)) {
        survey->path = path;
        going = visit_attributes(survey, object) && visit_members(survey, object);
    } else if (kind == H5I_DATASET && !is_bookkeeping(object, path)) {
        going = check_axes(survey, object, path) && pass_over_dataset(survey, name);
    } else if (kind == H5I_GROUP && survey->depth < MOST_DEPTH && !is_bookkeeping(object, path)) {
        survey->path = path;
        going = visit_group(survey, object);
    }
    survey->path = parent;
    hdf5_drop(object);
    return !going;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool visit_group(struct survey *survey, hid_t group) {
    if (!visit_attributes(survey, group)) return false;
    survey->depth++;
    const herr_t status = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_link, survey);
    survey->depth--;
    if (status < 0)
        return hdf5_fail(survey->error, EXIT_USAGE, survey->input->name, "cannot list",
                         "its datasets");
    return survey->error->code == EXIT_DONE;
}

bool hdf5_check_leftovers(hid_t file, const struct hdf5_array *arrays,
                          const struct input_request *request, struct input *input,
                          struct error *error) {
    if (request->purpose == FOR_REFERENCE) return true;
    const bool is_ours = H5Aexists(file, "format_version") > 0 && H5Aexists(file, "version") > 0;
    struct survey survey = {arrays, request, input, error, is_ours, .path = ""};
    if (!visit_group(&survey, file)) return false;
    if (survey.list[0] && holds_sources(&survey))
        input_warn(input, "these are passed over: %s", survey.list);
    return true;
}
