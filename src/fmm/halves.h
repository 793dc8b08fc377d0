/* A level's matrices in half precision, as kernels/halves.h lays them out for the tensor cores. */
#ifndef NBC_FMM_HALVES_H
#define NBC_FMM_HALVES_H

#include "fmm/classes.h"
#include "runtime/context.h"

/* Uploads a matrix for each offset, but for mirroring, so that the moments can be read in their own
 * order. `plain` are rows of floats. `split` needs room for NBC_CLASSES_OF_BOXES, and gets all but
 * their blocks. The rows of each degree must be multiplied by its `scales`. */
nbc_status nbc_upload_halves(nbc_context *context, const nbc_operator_key *key,
                             const nbc_classes *plain, nbc_classes *split,
                             double scales[NBC_MAX_ORDER + 1], nbc_buffer *matrices);

/* Of a matrix with so many rows. */
int64_t nbc_bytes_of_split_matrix(int terms);

/* Of a level's moments in one channel. */
int64_t nbc_bytes_of_split_moments(int terms, int64_t cells);

#endif
