/* What the upward and the downward pass share.
 *
 * A cell's moments are the sums of W T_a T_b T_c over its sources, stored [cell][channel][term][3].
 * Its local expansion is that of the far sources' potential times the cell's half width, stored
 * [cell][term][3]. No two items write the same number, so the order of every sum is fixed. */
#ifndef NBC_KERNELS_EXPANSIONS_H
#define NBC_KERNELS_EXPANSIONS_H

#include "kernels/tree.h"
#include "physics/expansion.h"

enum { POWERS = NBC_MAX_ORDER + 1 };

/* A cell's centre is kept as a rounded value and a remainder. A point's offset from it is then
 * accurate in single precision too, even in a small cell far from the origin. */
typedef struct {
    real centre[3], remainder[3], inverse_half_side[3];
} cell_frame;

/* The frame is an argument because Oclgrind cannot run functions that return such a struct. */
DEVICE_FUNCTION void find_frame(const nbc_grid *grid, GLOBAL const nbc_cell *cell,
                                cell_frame *frame) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const wide centre =
            widen(grid->corner[axis]) + (wide)(2 * cell->at[axis] + 1) * side_of(grid, axis) / 2;
        frame->centre[axis] = (real)centre;
        frame->remainder[axis] = (real)(centre - (wide)frame->centre[axis]);
        frame->inverse_half_side[axis] = (real)(2 / side_of(grid, axis));
    }
}

DEVICE_FUNCTION real within_cell(const cell_frame *frame, real coordinate, int axis) {
    return (coordinate - frame->centre[axis] - frame->remainder[axis]) *
           frame->inverse_half_side[axis];
}

/* The `transfer` table changes the variable along one axis, from a parent to its upper child:
 *
 *   T_a((x + 1)/2) = sum over b <= a of transfer[a * POWERS + b] T_b(x)
 *
 * The lower child is the mirror image, and this gives its entry (a, b) from the upper child's. */
DEVICE_FUNCTION real mirrored(real entry, int a, int b) {
    return (a + b) & 1 ? -entry : entry;
}

DEVICE_FUNCTION void add_scaled(real *sum, real factor, GLOBAL const real *vector) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        sum[axis] = madd(factor, vector[axis], sum[axis]);
    }
}

#endif
