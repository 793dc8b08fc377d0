/* The CPU's m2l, as an item kernel. */
#ifndef NBC_CPU_M2L_H
#define NBC_CPU_M2L_H

#include "kernels/row_block.h"

/* Adds to `sums` the product of a block of a translation's rows and one cell's moments. */
DEVICE_FUNCTION void apply_block(GLOBAL const real *matrix, GLOBAL const real *moments,
                                 GLOBAL const int32_t *places, GLOBAL const real *signs, int size,
                                 int64_t first_row, real sums[3][NBC_ROW_BLOCK]) {
    real product[3][NBC_ROW_BLOCK] = {{REAL(0.0)}};
    for (int column = 0; column < size; column++, matrix += NBC_ROW_BLOCK) {
        add_matrix_column(matrix, signs[column], moments + places[column], product);
    }
    add_signed_rows(signs + first_row, product, sums);
}

/* Applies the translations that share one permutation of the axes. Items go [run of cells][block of
 * rows][cell], so that the moments around a run stay in the caches. */
DEVICE_FUNCTION void m2l(const nbc_m2l_job *job, int64_t item, m2l_buffers buffers) {
    const int64_t blocks = job->padded_terms / NBC_ROW_BLOCK;
    const int64_t index =
        job->cells.first + item / NBC_CELL_RUN / blocks * NBC_CELL_RUN + item % NBC_CELL_RUN;
    const int64_t first_row = item / NBC_CELL_RUN % blocks * NBC_ROW_BLOCK;
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    GLOBAL const int32_t *places = buffers.places + job->permutation * job->padded_terms;
    if (index >= job->cells.first + job->cells.count || cell->points == 0) return;

    const nbc_range translations = job->by_permutation[job->permutation];
    real sums[3][NBC_ROW_BLOCK] = {{REAL(0.0)}};
    int is_changed = 0;
    for (int64_t t = 0; t < translations.count; t++) {
        const nbc_translation how = buffers.translations[translations.first + t];
        if (first_row >= how.size) break;
        const int64_t other = cell_beside(cell, buffers.parents, how.to_source);
        if (other < 0) continue;
        apply_block(
            buffers.matrices + how.start + first_row * how.size,
            buffers.moments + (other * job->channels + job->channel) * job->coefficients * 3,
            places, buffers.signs + how.flips * job->padded_terms, how.size, first_row, sums);
        is_changed = 1;
    }
    for (int row = 0; row < NBC_ROW_BLOCK && first_row + row < job->coefficients && is_changed;
         row++) {
        GLOBAL real *local_term =
            buffers.locals + index * job->coefficients * 3 + places[first_row + row];
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            local_term[axis] += sums[axis][row];
        }
    }
}

#endif
