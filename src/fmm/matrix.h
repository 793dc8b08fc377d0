/* The matrix that turns a cell's moments into a far cell's local expansion, from the true kernel.
 */
#ifndef NBC_FMM_MATRIX_H
#define NBC_FMM_MATRIX_H

#include <stdbool.h>

/* Fills matrix[local term][moment term] for a source cell at `offset` cells from the target, with
 * the core in half widths. Returns false if memory runs out. */
bool nbc_translation_matrix(int law, double core, int order, const int offset[3], double *matrix);

#endif
