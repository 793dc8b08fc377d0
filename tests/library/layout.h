/* Callers' arrays in any type and order, with marked gaps that must stay as they are. */
#ifndef TESTS_LAYOUT_H
#define TESTS_LAYOUT_H

#include "problem.h"

typedef enum order { PACKED, PADDED, BY_COLUMN, REVERSED, ORDER_COUNT } order;

typedef struct laid_out {
    nbc_array array;
    char *block; /* on the host */
    size_t bytes;
    int64_t first; /* the element of the block that array.data points to */
    int64_t rows, columns, row_stride, column_stride;
} laid_out;

/* `values` are packed rows; NULL gives an array for results. */
laid_out lay_out(const double *values, int64_t rows, int64_t columns, nbc_type type, order how);

/* The packed values. Fails if anything between or around them has been written. */
double *read_back(const laid_out *table);

/* Moves a table to where the library is to find it, or back again. */
typedef void (*transfer)(laid_out *table);

/* Solves with every order and type, in and out. */
void check_layouts(transfer send, transfer fetch);

#endif
