/* m2l on CUDA and OpenCL: a matrix product through shared memory. */
#ifndef NBC_KERNELS_GPU_M2L_H
#define NBC_KERNELS_GPU_M2L_H

#include "kernels/m2l_share.h"
#include "physics/vector.h"

enum {
    MY_ROWS = NBC_ROWS_PER_THREAD(NBC_DOUBLE),
    GROUP_ROWS = MY_ROWS * NBC_M2L_GROUP / NBC_CELL_RUN,
    STAGED_COLUMNS = NBC_DOUBLE ? 14 : 28, /* fits the 32 KiB that OpenCL guarantees */
    BLOCK_QUADS = NBC_ROW_BLOCK / 4
};

typedef struct {
    real4 matrix[GROUP_ROWS / NBC_ROW_BLOCK][STAGED_COLUMNS * BLOCK_QUADS];
    real moments[STAGED_COLUMNS * 3][NBC_CELL_RUN + 1]; /* padded against bank conflicts */
    m2l_sources found;
    int32_t columns[NBC_MOST_IN_A_PERMUTATION]; /* 0 for a translation that no target needs */
} m2l_stage;

DEVICE_FUNCTION void find_columns(const m2l_share *share, SHARED m2l_stage *stage) {
    if (THREAD < share->count) {
        const int place = (int)THREAD % NBC_CELL_RUN; /* threads start apart, in different banks */
        int has_source = 0;
        for (int other = 0; other < NBC_CELL_RUN; other++) {
            has_source |= stage->found.source[THREAD][(other + place) % NBC_CELL_RUN] >= 0;
        }
        stage->columns[THREAD] = has_source ? share->first[THREAD * share->step].size : 0;
    }
    BARRIER;
}

/* Copies the source cells' moments to shared memory, permuted and mirrored to suit the matrix. */
DEVICE_FUNCTION void stage_moments(const nbc_m2l_job *job, GLOBAL const real *moments,
                                   GLOBAL const int32_t *places, GLOBAL const real *signs, int t,
                                   int count, SHARED m2l_stage *stage) {
    const int number = (int)THREAD;
    if (number >= 3 * count) return;
    const int32_t stride = (int32_t)(job->channels * job->coefficients * 3);
    const real sign = signs[number / 3];
    moments += job->channel * job->coefficients * 3 + places[number / 3] + number % 3;
    real values[NBC_CELL_RUN];
    UNROLL
    for (int place = 0; place < NBC_CELL_RUN; place++) {
        const int32_t source = stage->found.source[t][place];
        values[place] = source >= 0 ? moments[(int64_t)source * stride] : REAL(0.0);
    }
    UNROLL
    for (int place = 0; place < NBC_CELL_RUN; place++) {
        stage->moments[number][place] = sign * values[place];
    }
}

DEVICE_FUNCTION void stage_matrix(GLOBAL const real4 *matrix, int size, int first_row, int count,
                                  SHARED m2l_stage *stage) {
    UNROLL
    for (int block = 0; block < GROUP_ROWS / NBC_ROW_BLOCK; block++) {
        const int row = first_row + block * NBC_ROW_BLOCK;
        if (row < size && THREAD < count * BLOCK_QUADS)
            stage->matrix[block][THREAD] = matrix[row / 4 * size + (int)THREAD];
    }
}

/* `row` is the thread's first row within the group's rows. `signs` starts at that row. */
DEVICE_FUNCTION void multiply_staged(SHARED const m2l_stage *stage, int row, int count,
                                     GLOBAL const real *signs, real sums[MY_ROWS][3]) {
    SHARED const real4 *entries = stage->matrix[row / NBC_ROW_BLOCK] + row % NBC_ROW_BLOCK / 4;
    const int place = (int)THREAD % NBC_CELL_RUN;
    real partial[MY_ROWS][3] = {{REAL(0.0)}};
    UNROLL_BY_4
    for (int column = 0; column < count; column++) {
        const vec3 moment =
            vec(stage->moments[3 * column][place], stage->moments[3 * column + 1][place],
                stage->moments[3 * column + 2][place]);
        UNROLL
        for (int r = 0; r < MY_ROWS; r += 4) {
            const real4 quad = entries[column * BLOCK_QUADS + r / 4];
            accumulate(partial[r], quad.x, moment);
            accumulate(partial[r + 1], quad.y, moment);
            accumulate(partial[r + 2], quad.z, moment);
            accumulate(partial[r + 3], quad.w, moment);
        }
    }
    UNROLL
    for (int r = 0; r < MY_ROWS; r++) {
        accumulate(sums[r], signs[r], vec(partial[r][0], partial[r][1], partial[r][2]));
    }
}

DEVICE_FUNCTION void m2l_on_gpu(const nbc_m2l_job *job, m2l_buffers buffers,
                                SHARED m2l_stage *stage) {
    m2l_share share;
    find_share(job, &buffers, GROUP_ROWS, &share);
    const int my_row = (int)THREAD / NBC_CELL_RUN * MY_ROWS;
    const int row = share.first_row + my_row;
    find_sources(job, &buffers, &share, &stage->found);
    find_columns(&share, stage);

    real sums[MY_ROWS][3] = {{REAL(0.0)}};
    for (int t = 0; t < share.count; t++) {
        const int size = stage->columns[t];
        for (int first = 0; first < size; first += STAGED_COLUMNS) {
            GLOBAL const nbc_translation *how = share.first + t * share.step;
            GLOBAL const real *signs = buffers.signs + how->flips * job->padded_terms;
            const int count = size - first < STAGED_COLUMNS ? size - first : STAGED_COLUMNS;
            stage_matrix((GLOBAL const real4 *)buffers.matrices + how->start / 4 +
                             first * BLOCK_QUADS,
                         size, share.first_row, count, stage);
            stage_moments(job, buffers.moments, share.places + first, signs + first, t, count,
                          stage);
            BARRIER;
            if (row < size) multiply_staged(stage, my_row, count, signs + row, sums);
            BARRIER;
        }
    }

    GLOBAL real *to = share.slot + THREAD % NBC_CELL_RUN;
    UNROLL
    for (int r = 0; r < MY_ROWS; r++) {
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            if (row + r < job->coefficients)
                to[(share.places[row + r] + axis) * NBC_CELL_RUN] = sums[r][axis];
        }
    }
}

#endif
