#include "io/hdf5_path.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static void append(char *text, size_t size, const char *more) {
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%.*s", (int)(size - used - 1), more);
}

static bool name_link(hid_t group, hsize_t index, char name[HDF5_PATH_SIZE]) {
    return H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_NATIVE, index, name,
                              HDF5_PATH_SIZE, H5P_DEFAULT) >= 0;
}

struct spelling {
    char *name;
    bool is_found;
};

static herr_t match_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group, (void)link;
    struct spelling *spelling = context;
    spelling->is_found = strcasecmp(name, spelling->name) == 0;
    if (spelling->is_found) memcpy(spelling->name, name, strlen(name));
    return spelling->is_found;
}

/* This and the next function ignore letter case, and rewrite `name` as the file spells it. */
static bool find_link(hid_t group, char *name) {
    if (H5Lexists(group, name, H5P_DEFAULT) > 0) return true;
    struct spelling spelling = {name, false};
    (void)H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, match_link, &spelling);
    return spelling.is_found;
}

static bool find_member(hid_t dataset, char *name) {
    const hid_t type = H5Dget_type(dataset);
    const int members = type >= 0 && H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    bool found = members > 0 && H5Tget_member_index(type, name) >= 0;
    for (int m = 0; !found && m < members; m++) {
        char *theirs = H5Tget_member_name(type, (unsigned)m);
        found = theirs && strcasecmp(theirs, name) == 0;
        if (found) memcpy(name, theirs, strlen(theirs));
        (void)H5free_memory(theirs);
    }
    hdf5_drop(type);
    return found;
}

bool hdf5_find(hid_t file, const char *path, struct hdf5_place *place) {
    place->path[0] = place->member[0] = '\0';
    if (strlen(path) + 2 > HDF5_PATH_SIZE) return false;
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        char name[HDF5_PATH_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(path, "/"), path);
        path += strlen(name);
        if (place->member[0]) return false;
        const hid_t parent = H5Oopen(file, place->path[0] ? place->path : "/", H5P_DEFAULT);
        const bool is_dataset = parent >= 0 && H5Iget_type(parent) == H5I_DATASET;
        const bool found =
            parent < 0 || (is_dataset ? find_member(parent, name) : find_link(parent, name));
        hdf5_drop(parent);
        if (!found) return false;
        if (!is_dataset) append(place->path, HDF5_PATH_SIZE, "/");
        append(is_dataset ? place->member : place->path, HDF5_PATH_SIZE, name);
    }
    if (!place->path[0]) append(place->path, HDF5_PATH_SIZE, "/");
    return true;
}

bool hdf5_has(hid_t file, const char *path) {
    struct hdf5_place place;
    return hdf5_find(file, path, &place);
}

bool hdf5_has_children(hid_t file, const struct hdf5_place *place) {
    const hid_t object = place->member[0] ? -1 : H5Oopen(file, place->path, H5P_DEFAULT);
    if (object < 0) return false;
    const hid_t type = H5Iget_type(object) == H5I_DATASET ? H5Dget_type(object) : -1;
    const bool has =
        type < 0 ? H5Iget_type(object) == H5I_GROUP : H5Tget_class(type) == H5T_COMPOUND;
    hdf5_drop(type);
    hdf5_drop(object);
    return has;
}

void hdf5_describe_shape(hid_t dataset, char *text, size_t size) {
    hsize_t shape[H5S_MAX_RANK];
    const hid_t space = H5Dget_space(dataset);
    const int rank = space < 0 ? 0 : H5Sget_simple_extent_dims(space, shape, NULL);
    hdf5_drop(space);
    snprintf(text, size, "(");
    for (int d = 0; d < rank; d++) {
        char length[32];
        snprintf(length, sizeof length, "%s%llu", d ? ", " : "", (unsigned long long)shape[d]);
        append(text, size, length);
    }
    append(text, size, ")");
}

struct listing {
    char *text;
    size_t size;
    int visits_left; /* links may form a loop */
};

/* NOLINTNEXTLINE(misc-no-recursion) */
static void list_group(hid_t group, const char *path, int depth, struct listing *listing) {
    char name[HDF5_PATH_SIZE];
    for (hsize_t index = 0; name_link(group, index, name); index++) {
        if (listing->visits_left-- <= 0) return;
        char child[HDF5_PATH_SIZE] = "";
        append(child, sizeof child, path);
        append(child, sizeof child, "/");
        append(child, sizeof child, name);
        const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
        const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
        if (kind == H5I_GROUP && depth < 8) list_group(object, child, depth + 1, listing);
        if (kind == H5I_DATASET) {
            char shape[128];
            hdf5_describe_shape(object, shape, sizeof shape);
            append(listing->text, listing->size, listing->text[0] ? ", " : "");
            append(listing->text, listing->size, child);
            append(listing->text, listing->size, " ");
            append(listing->text, listing->size, shape);
        }
        hdf5_drop(object);
    }
}

void hdf5_list_datasets(hid_t file, char *text, size_t size) {
    struct listing listing = {text, size, 40};
    text[0] = '\0';
    list_group(file, "", 0, &listing);
    if (listing.visits_left < 0) append(text, size, ", ...");
    if (!text[0]) append(text, size, "none");
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ') *at = '?';
}
