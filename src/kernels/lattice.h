/* The item kernel that translates between the cells of a periodic tree's top grid. Each matrix
 * stands for all images of a source cell but those next to the target, so every pair of cells has
 * one. */
#ifndef NBC_KERNELS_LATTICE_H
#define NBC_KERNELS_LATTICE_H

#include "kernels/row_block.h"

/* The class of the offset to the nearest image of a source cell, and the axes that mirror it. */
DEVICE_FUNCTION int64_t class_between(const nbc_top_grid *top, GLOBAL const nbc_cell *target,
                                      GLOBAL const nbc_cell *from, int *flips) {
    int64_t index = 0;
    *flips = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int64_t offset = from->at[axis] - target->at[axis];
        if (top->is_periodic[axis] && 2 * offset > top->cells[axis]) offset -= top->cells[axis];
        if (top->is_periodic[axis] && 2 * offset < -top->cells[axis]) offset += top->cells[axis];
        *flips |= (offset < 0) << axis;
        /* Oclgrind cannot run the absolute value of an integer. */
        index = index * NBC_OFFSETS_ALONG(top, axis) + (int64_t)fabs((real)offset);
    }
    return index;
}

/* An item is a cell and ITEM_ROWS terms of its local expansion. */
DEVICE_FUNCTION void lattice_m2l(const nbc_lattice_job *job, int64_t item,
                                 lattice_m2l_buffers buffers) {
    const int64_t runs = job->padded_terms / ITEM_ROWS;
    const int64_t index = job->first_cell + item / runs;
    const int first_row = (int)(item % runs) * ITEM_ROWS;
    if (buffers.cells[index].points == 0) return;
    real sums[3][ITEM_ROWS] = {{REAL(0.0)}};
    for (int64_t other = 0; other < job->cells; other++) {
        if (buffers.cells[other].all_sources == 0) continue;
        int flips = 0;
        const nbc_translation how = buffers.translations[class_between(
            &job->top, buffers.cells + index, buffers.cells + other, &flips)];
        if (first_row >= how.size) continue;
        const int within = first_row % NBC_ROW_BLOCK;
        GLOBAL const real *signs = buffers.signs + flips * job->padded_terms;
        GLOBAL const real *entries =
            buffers.matrices + how.start + (int64_t)(first_row - within) * how.size + within;
        GLOBAL const real *moment =
            buffers.moments + (other * job->channels + job->channel) * job->coefficients * 3;
        real part[3][ITEM_ROWS] = {{REAL(0.0)}};
        UNROLL_BY_4
        for (int column = 0; column < how.size; column++, entries += NBC_ROW_BLOCK, moment += 3) {
            add_matrix_column(entries, signs[column], moment, part);
        }
        add_signed_rows(signs + first_row, part, sums);
    }
    for (int row = 0; row < ITEM_ROWS && first_row + row < job->coefficients; row++) {
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            buffers.locals[(index * job->coefficients + first_row + row) * 3 + axis] +=
                sums[axis][row];
        }
    }
}

#endif
