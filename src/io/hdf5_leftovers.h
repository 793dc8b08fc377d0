/* What an HDF5 input holds beside the arrays that are read. */
#ifndef IO_HDF5_LEFTOVERS_H
#define IO_HDF5_LEFTOVERS_H

#include "io/hdf5_array.h"

/* Refuses a dataset or attribute that would change the result if it had its right name and place,
 * and lists the rest in the input's warning. `arrays` has one for each role. */
bool hdf5_check_leftovers(hid_t file, const struct hdf5_array *arrays,
                          const struct input_request *request, struct input *input,
                          struct error *error);

#endif
