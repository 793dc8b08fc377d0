/* Reads our own HDF5 layout: see docs/files.md. */
#ifndef IO_HDF5_INPUT_H
#define IO_HDF5_INPUT_H

#include "io/input.h"

bool is_hdf5_file(const char *path);
struct input *hdf5_input_open(const char *path, struct error *error);

#endif
