/* How m2l on the tensor cores stores single precision: each number is scaled by a power of two, and
 * rounded to a high half-precision number. What that leaves is a low one, which only the lowest
 * degrees have.
 *
 * Terms go in blocks of NBC_ROW_BLOCK. A matrix is [column block][row block][lane][8 halves], first
 * for its high halves and then for its low ones. Lane 4 g + t has rows 2 g and 2 g + 1 of columns
 * 4 t to 4 t + 3, as [pair of columns][row][column]. */
#ifndef NBC_KERNELS_HALVES_H
#define NBC_KERNELS_HALVES_H

#include "kernels/fmm_jobs.h"
#include "physics/expansion.h"

enum {
    /* A matrix's highest degrees, of rows and of columns, have no low halves. They are so small
       that this loses less than truncating the matrix does. */
    NBC_ROUGH_DEGREES = 3,
    NBC_HALF_EXPONENT = 14 /* of the largest number, which keeps the rest clear of subnormals */
};

DEVICE_FUNCTION int blocks_of(int terms) {
    return (terms + NBC_ROW_BLOCK - 1) / NBC_ROW_BLOCK;
}

/* Of that many terms, the blocks that have low halves. */
DEVICE_FUNCTION int fine_blocks_of(int terms) {
    int fine = 1;
    for (int degree = NBC_ROUGH_DEGREES + 1; terms_up_to(degree) <= terms; degree++) {
        fine = terms_up_to(degree - NBC_ROUGH_DEGREES);
    }
    return blocks_of(fine);
}

#endif
