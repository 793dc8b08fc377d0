/* A level's matrices in half precision, as kernels/halves.h lays them out for the tensor cores. */
#ifndef NBC_FMM_HALVES_H
#define NBC_FMM_HALVES_H

#include "fmm/classes.h"

/* Replaces classes of plain floats by one for each offset, but for mirroring: the moments are then
 * read in their own order. The rows of each degree must be multiplied by its `scales`. Returns
 * false if memory runs out, and the classes must be freed in any case. */
bool nbc_split_classes(const nbc_operator_key *key, int threads, nbc_classes *classes,
                       double scales[NBC_MAX_ORDER + 1]);

/* Of a matrix with so many rows. */
int64_t nbc_bytes_of_split_matrix(int terms);

/* Of a level's moments in one channel. */
int64_t nbc_bytes_of_split_moments(int terms, int64_t cells);

#endif
