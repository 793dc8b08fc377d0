/* Reads HDF5 files, in our own layout (docs/files.md) and others (docs/formats.md). */
#ifndef IO_HDF5_INPUT_H
#define IO_HDF5_INPUT_H

#include "io/input.h"

bool is_hdf5_file(const char *path);
struct input *hdf5_input_open(const char *path, const struct input_request *request,
                              struct error *error);

#endif
