/* Where a dataset's values are kept, and whether they are really there. */
#ifndef IO_HDF5_STORAGE_H
#define IO_HDF5_STORAGE_H

#include "io/hdf5_attribute.h"
#include "io/input.h"

/* Adds the files that hold it to the input's, and refuses a virtual source that is missing. */
bool hdf5_find_files(struct input *input, struct hdf5_owner dataset, struct error *error);

bool hdf5_check_written(struct hdf5_owner dataset, struct error *error);

/* Fails if HDF5 lacks one of its filters. Ask only once a read has failed, as a chunk that would
 * not shrink skips its filter. */
void hdf5_blame_missing_filter(struct hdf5_owner dataset, struct error *error);

#endif
