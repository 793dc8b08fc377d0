/* Finds things in an HDF5 file by path. Letter case matters only where it tells two names apart,
 * and the members of a compound dataset count as its children. */
#ifndef IO_HDF5_PATH_H
#define IO_HDF5_PATH_H

#include "io/hdf5_common.h"

enum { HDF5_PATH_SIZE = 1024 };

struct hdf5_place {
    char path[HDF5_PATH_SIZE];   /* as the file spells it */
    char member[HDF5_PATH_SIZE]; /* "" unless it is one of the compound dataset at `path` */
};

/* A link that leads nowhere counts as found, so that opening it fails and says so. */
bool hdf5_find(hid_t file, const char *path, struct hdf5_place *place);
bool hdf5_has(hid_t file, const char *path);

/* Whether it is a group or a compound dataset. */
bool hdf5_has_children(hid_t file, const struct hdf5_place *place);

/* As in "(9, 3)". */
void hdf5_describe_shape(hid_t dataset, char *text, size_t size);

/* The first datasets, with their shapes, for a message. */
void hdf5_list_datasets(hid_t file, char *text, size_t size);

#endif
