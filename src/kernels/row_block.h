/* The steps of a product of some rows of a translation's matrix and one cell's moments. An item
 * takes a whole block of rows on the CPU, and one row on any other device. */
#ifndef NBC_KERNELS_ROW_BLOCK_H
#define NBC_KERNELS_ROW_BLOCK_H

#include "kernels/expansions.h"

enum { ITEM_ROWS = NBC_LATTICE_ROWS(VECTOR_LANES > 1) };

/* A CPU's compiler keeps an array in registers only if each loop over it is one vector long. */
#ifdef VECTOR_BYTES
enum { ROW_LANES = VECTOR_BYTES / sizeof(real) };
#else
enum { ROW_LANES = 1 };
#endif

DEVICE_FUNCTION void add_matrix_column(GLOBAL const real *entries, real sign,
                                       GLOBAL const real *moment, real product[3][ITEM_ROWS]) {
    UNROLL
    for (int first = 0; first < ITEM_ROWS; first += ROW_LANES) {
        EACH_LANE
        for (int row = first; row < first + ROW_LANES; row++) {
            const real entry = sign * entries[row];
            product[0][row] = madd(entry, moment[0], product[0][row]);
            product[1][row] = madd(entry, moment[1], product[1][row]);
            product[2][row] = madd(entry, moment[2], product[2][row]);
        }
    }
}

/* `signs` are those of these rows, and undo the mirroring of the axes. */
DEVICE_FUNCTION void add_signed_rows(GLOBAL const real *signs, real product[3][ITEM_ROWS],
                                     real sums[3][ITEM_ROWS]) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        EACH_LANE
        for (int row = 0; row < ITEM_ROWS; row++) {
            sums[axis][row] = madd(signs[row], product[axis][row], sums[axis][row]);
        }
    }
}

#endif
