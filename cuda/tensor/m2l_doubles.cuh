/* m2l on the tensor cores in double precision. Groups divide the work and leave
 * their sums as in kernels/m2l_share.h.
 *
 * A warp takes eight cells and all its group's rows. The left factor is the matrix, with rows 2 g
 * and 2 g + 1 of a block as the product's g and g + 8, so that a lane reads both at once. The right
 * factor's 24 columns are the cells' moments, [cell][component]. */
#pragma once

enum {
    ROW_BLOCKS = NBC_TENSOR_ROWS(1) / NBC_ROW_BLOCK,
    ROW_PAIRS = NBC_ROW_BLOCK / 2,
    PACKET_NUMBERS = 16 / sizeof(real),
    WARP_CELLS = 8
};

/* The operands that lane 4 g + t holds for a step: those of the step's terms t and t + 4. */
template <int blocks>
struct step_factors {
    real left[blocks][4], right[3][2];
};

/* The right factor as it is read. Its signs are applied a step later, when it has arrived. */
struct unsigned_moments {
    real moment[3][2], sign[2];

    __device__ void apply_signs(real right[3][2]) const {
        UNROLL
        for (int at = 0; at < 6; at++) {
            right[at / 2][at % 2] = sign[at % 2] * moment[at / 2][at % 2];
        }
    }
};

/* Reads one lane's operands of a translation. Each step is named by its first term. */
struct translation_reader {
    const double2 *matrix;
    const real *moments[3];
    const int32_t *places;
    const real *signs;
    int padded_rows;
    int place[2]; /* for the next step */

    __device__ void look_up(int first) {
        place[0] = __ldg(places + first);
        place[1] = __ldg(places + first + 4);
    }

    __device__ unsigned_moments take_right(int first) {
        unsigned_moments read;
        UNROLL
        for (int half = 0; half < 2; half++) {
            read.sign[half] = __ldg(signs + first + 4 * half);
            UNROLL
            for (int n = 0; n < 3; n++) {
                read.moment[n][half] = __ldg(moments[n] + place[half]);
            }
        }
        look_up(first > 0 ? first - NBC_STEP_TERMS : 0);
        return read;
    }

    template <int blocks>
    __device__ void take_left(int first, real (&left)[blocks][4]) const {
        const double2 *step = pinned(matrix + first * padded_rows / PACKET_NUMBERS);
        UNROLL
        for (int at = 0; at < blocks * 4 / PACKET_NUMBERS; at++) {
            const double2 packet = __ldg(step + at * WARP);
            memcpy(left[at * PACKET_NUMBERS / 4] + at * PACKET_NUMBERS % 4, &packet, sizeof packet);
        }
    }
};

template <int blocks>
DEVICE_FUNCTION void multiply_step(const step_factors<blocks> &step, real sums[][3][4]) {
    UNROLL
    for (int at = 0; at < 2 * blocks * 3; at++) {
        const int half = at / 3 / blocks, block = at / 3 % blocks, n = at % 3;
        multiply_doubles(sums[block][n], step.left[block][2 * half], step.left[block][2 * half + 1],
                         step.right[n][half]);
    }
}

/* Multiplies the step that begins at `first`, and reads the one before it. The moments are the
 * slowest operands to load, so they are asked for ahead of the products. */
template <int blocks>
DEVICE_FUNCTION void take_step(translation_reader *reader, int first, step_factors<blocks> *step,
                               real sums[][3][4]) {
    const unsigned_moments next = reader->take_right(first - NBC_STEP_TERMS);
    multiply_step(*step, sums);
    reader->take_left(first - NBC_STEP_TERMS, step->left);
    next.apply_signs(step->right);
}

/* What a group looks up once for each of its translations. */
struct alignas(16) translation_note {
    int32_t size, first_packet, first_sign;
};

/* Each translation is summed on its own, as its rows have their own signs. Bit 4 g of `present` is
 * set if target cell g has a source cell. */
template <int blocks>
DEVICE_FUNCTION void add_translation(translation_reader reader, translation_note note,
                                     int first_row, const double2 *row_signs, unsigned present,
                                     real sums[][3][4]) {
    if constexpr (blocks > 1) {
        if (note.size - first_row <= (blocks - 1) * NBC_ROW_BLOCK)
            return add_translation<blocks - 1>(reader, note, first_row, row_signs, present, sums);
    }
    const int t = lane_in_warp() % 4;
    int first = (note.size - 1) & -NBC_STEP_TERMS;
    real partial[blocks][3][4] = {};
    step_factors<blocks> step;
    reader.look_up(first);
    const unsigned_moments last = reader.take_right(first);
    reader.take_left(first, step.left);
    last.apply_signs(step.right);
    /* By two, so that the operands' two sets of registers swap roles and need no copying. */
#pragma unroll 2
    for (; first > 0; first -= NBC_STEP_TERMS) {
        take_step(&reader, first, &step, partial);
    }
    double2 signs[blocks];
    UNROLL
    for (int block = 0; block < blocks; block++) {
        signs[block] = row_signs[block * ROW_PAIRS];
    }
    multiply_step(step, partial);
    UNROLL
    for (int at = 0; at < 6 * blocks * 2; at++) {
        const int n = at / blocks / 4, half = at / blocks / 2 % 2, block = at / 2 % blocks;
        const int which = 2 * (at % 2) + half;
        if (present >> (8 * n + 2 * t + half) / 3 * 4 & 1)
            sums[block][n][which] = madd(at % 2 ? signs[block].y : signs[block].x,
                                         partial[block][n][which], sums[block][n][which]);
    }
}

__global__ void __launch_bounds__(NBC_M2L_GROUP, 2)
    tensor_m2l_kernel(nbc_m2l_job job, int64_t, m2l_buffers buffers) {
    __shared__ m2l_sources found;
    __shared__ translation_note notes[NBC_MOST_IN_A_PERMUTATION];
    m2l_share share;
    find_share(&job, &buffers, ROW_BLOCKS * NBC_ROW_BLOCK, &share);
    if (THREAD < share.count) {
        const nbc_translation how = share.first[THREAD * share.step];
        notes[THREAD] = {how.size, (how.start + share.first_row * NBC_STEP_TERMS) / PACKET_NUMBERS,
                         how.flips * (int32_t)job.padded_terms};
    }
    find_sources(&job, &buffers, &share, &found);
    const int g = lane_in_warp() / 4;
    const int first_place = (int)THREAD / WARP * WARP_CELLS;
    const int32_t cell_numbers = (int32_t)(job.channels * job.coefficients * 3);
    const real *moments = buffers.moments + job.channel * job.coefficients * 3;

    real sums[ROW_BLOCKS][3][4] = {};
    for (int t = 0; t < share.count; t++) {
        const int32_t *sources = found.source[t] + first_place;
        const unsigned present = __ballot_sync(WHOLE_WARP, sources[g] >= 0);
        if (!present) continue;
        const translation_note note = notes[t];
        const real *signs = buffers.signs + note.first_sign;
        translation_reader reader = {reinterpret_cast<const double2 *>(buffers.matrices) +
                                         note.first_packet + lane_in_warp(),
                                     {},
                                     pinned(share.places + lane_in_warp() % 4),
                                     pinned(signs + lane_in_warp() % 4),
                                     (note.size + NBC_ROW_BLOCK - 1) & -NBC_ROW_BLOCK,
                                     {}};
        /* An absent source reads the first cell, and its products are dropped. */
        UNROLL
        for (int n = 0; n < 3; n++) {
            const int32_t source = sources[(8 * n + g) / 3];
            reader.moments[n] = pinned(moments + (int64_t)(source < 0 ? 0 : source) * cell_numbers +
                                       (8 * n + g) % 3);
        }
        add_translation<ROW_BLOCKS>(reader, note, share.first_row,
                                    reinterpret_cast<const double2 *>(signs + share.first_row) + g,
                                    present, sums);
    }

    UNROLL
    for (int at = 0; at < ROW_BLOCKS * 3 * 4; at++) {
        const int block = at / 12, n = at / 4 % 3;
        const int row = share.first_row + block * NBC_ROW_BLOCK + 2 * g + at % 4 / 2;
        const int column = 8 * n + 2 * (lane_in_warp() % 4) + at % 2;
        if (row < job.coefficients)
            share.slot[(share.places[row] + column % 3) * NBC_CELL_RUN + first_place + column / 3] =
                sums[block][n][at % 4];
    }
}

cudaError_t launch_m2l(const nbc_items *items, cudaStream_t stream) {
    return nbc_cuda_launch_items(tensor_m2l_kernel, items, stream);
}
