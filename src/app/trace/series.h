/* A vector polynomial on the cube [-1, 1]^3, in the form that is quickest to sum. */
#ifndef APP_SERIES_H
#define APP_SERIES_H

#include "app/common/space.h"
#include "io/error.h"

enum { GRID_SIDE = 16, MOST_DEGREE = GRID_SIDE - 3, MOST_ORDER = MOST_DEGREE / 2 };

/* A term's degree in the squares of x, y and z. A series has all the terms up to some order. */
static inline int order_of(int i, int j, int k) {
    return i / 2 + j / 2 + k / 2;
}

struct grid {
    double at[GRID_SIDE][GRID_SIDE][GRID_SIDE];
};

/* Multiplies each line of the grid by the matrix, on its right, along one axis after another. */
void grid_transform(struct grid *grid, const double matrix[GRID_SIDE][GRID_SIDE]);

struct series;

/* From each component's coefficients of T_i(x) T_j(y) T_k(z), which it spoils, up to this order
 * and MOST_DEGREE. It is in single precision if that rounds well within the allowance. The caller
 * frees it. */
struct series *series_of(struct grid chebyshev[3], int order, double allowance,
                         struct error *error);

vector series_sum(const struct series *series, double x, double y, double z);

#endif
