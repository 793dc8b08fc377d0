/* m2l on the tensor cores. Groups divide the work and leave
 * their sums as in kernels/m2l_share.h.
 *
 * A warp takes eight cells and all its group's rows. The left factor is the matrix, with rows 2 g
 * and 2 g + 1 of a block as the product's g and g + 8, so that a lane reads both at once. The right
 * factor's 24 columns are the cells' moments, [cell][component]. */
#pragma once

enum {
    ROW_BLOCKS = NBC_TENSOR_ROWS(NBC_DOUBLE) / NBC_ROW_BLOCK,
    COLUMN_PAIRS = NBC_ROW_BLOCK / 2,
    WARP_CELLS = 8,
    /* A matrix's highest degrees are multiplied with only 11 bits. They are so small that this
       loses less than truncating the matrix does. */
    ROUGH_DEGREES = 3
};

#if NBC_DOUBLE
typedef double2 row_pair;
#else
typedef float2 row_pair;
#endif

/* Keeps a pointer in a register. The compiler would otherwise recompute it at each use, which costs
 * more than the products do. */
template <typename Element>
DEVICE_FUNCTION const Element *pinned(const Element *pointer) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(pointer));
#endif
    return pointer;
}

/* The operands that lane 4 g + t holds for a step: those of the step's terms t and t + 4. */
template <int blocks>
struct step_factors {
    real left[blocks][4], right[3][2];
};

/* Reads one lane's operands of a translation, from the last step back to the first. */
struct translation_reader {
    const row_pair *matrix;
    const real *moments[3];
    const int32_t *places;
    const real *signs;
    int size;

    /* Of the lane's terms, those from `within` on are past the matrix's end. */
    __device__ void take_right(real right[3][2], int within = NBC_STEP_TERMS) {
        UNROLL
        for (int half = 0; half < 2; half++) {
            const int place = __ldg(places + 4 * half);
            const real sign = 4 * half < within ? __ldg(signs + 4 * half) : REAL(0.0);
            UNROLL
            for (int n = 0; n < 3; n++) {
                right[n][half] = sign * __ldg(moments[n] + place);
            }
        }
        places = pinned(places - NBC_STEP_TERMS);
        signs = pinned(signs - NBC_STEP_TERMS);
    }

    template <int blocks>
    __device__ void take_left(real (&left)[blocks][4]) {
        UNROLL
        for (int at = 0; at < 2 * blocks; at++) {
            const int block = at / 2, half = at % 2;
            const row_pair rows =
                __ldg(matrix + block * size * COLUMN_PAIRS + 4 * half * COLUMN_PAIRS);
            left[block][2 * half] = rows.x;
            left[block][2 * half + 1] = rows.y;
        }
        matrix = pinned(matrix - NBC_STEP_TERMS * COLUMN_PAIRS);
    }
};

#if NBC_DOUBLE

template <int blocks>
DEVICE_FUNCTION void multiply_step(const step_factors<blocks> &step, bool, real sums[][3][4]) {
    UNROLL
    for (int at = 0; at < 2 * blocks * 3; at++) {
        const int half = at / 3 / blocks, block = at / 3 % blocks, n = at % 3;
        multiply_doubles(sums[block][n], step.left[block][2 * half], step.left[block][2 * half + 1],
                         step.right[n][half]);
    }
}

#else

/* Splits floats into a high and a low part. The tensor cores read 11 bits of each, which together
 * are nearly the whole float. */
template <int count>
struct split_floats {
    float high[count], low[count];

    __device__ explicit split_floats(const float *values) {
        UNROLL
        for (int at = 0; at < count; at++) {
            high[at] = __uint_as_float((__float_as_uint(values[at]) + 0x1000) & 0xffffe000);
            low[at] = values[at] - high[at];
        }
    }
};

template <int blocks>
DEVICE_FUNCTION void multiply_step(const step_factors<blocks> &step, bool is_rough,
                                   real sums[][3][4]) {
    if (is_rough) {
        UNROLL
        for (int at = 0; at < blocks * 3; at++) {
            multiply_floats(sums[at / 3][at % 3], step.left[at / 3], step.right[at % 3]);
        }
        return;
    }
    const split_floats<2> right[3] = {split_floats<2>(step.right[0]),
                                      split_floats<2>(step.right[1]),
                                      split_floats<2>(step.right[2])};
    UNROLL
    for (int block = 0; block < blocks; block++) {
        const split_floats<4> left(step.left[block]);
        UNROLL
        for (int at = 0; at < 3 * 3; at++) {
            const int product = at / 3, n = at % 3;
            multiply_floats(sums[block][n], product == 0 ? left.low : left.high,
                            product == 1 ? right[n].low : right[n].high);
        }
    }
}

#endif

/* The moments are the slowest operands to load, so they are read a step ahead. */
template <int blocks>
DEVICE_FUNCTION void take_step(translation_reader *reader, step_factors<blocks> *step,
                               bool is_rough, real sums[][3][4]) {
    real next[3][2];
    reader->take_right(next);
    multiply_step(*step, is_rough, sums);
    reader->take_left(step->left);
    UNROLL
    for (int at = 0; at < 6; at++) {
        step->right[at / 2][at % 2] = next[at / 2][at % 2];
    }
}

DEVICE_FUNCTION int first_rough_term(int size) {
    int first = 1;
    for (int degree = ROUGH_DEGREES + 1; terms_up_to(degree) <= size; degree++) {
        first = terms_up_to(degree - ROUGH_DEGREES);
    }
    return first;
}

/* What a group looks up once for each of its translations. */
struct alignas(16) translation_note {
    int32_t size, first_pair, first_sign, first_rough;
};

/* The tensor cores round towards zero. To limit that bias, each translation is summed on its own,
 * and its first terms, which are the largest, are added last. Bit 4 g of `present` is set if target
 * cell g has a source cell. */
template <int blocks>
DEVICE_FUNCTION void add_translation(translation_reader reader, int first_rough, int rows,
                                     const row_pair *row_signs, unsigned present,
                                     real sums[][3][4]) {
    if constexpr (blocks > 1) {
        if (rows <= (blocks - 1) * NBC_ROW_BLOCK)
            return add_translation<blocks - 1>(reader, first_rough, rows, row_signs, present, sums);
    }
    const int t = lane_in_warp() % 4;
    int first = (reader.size - 1) & -NBC_STEP_TERMS;
    reader.matrix += (first + t) * COLUMN_PAIRS;
    reader.places += first + t;
    reader.signs += first + t;
    real partial[blocks][3][4] = {};
    step_factors<blocks> step;
    reader.take_right(step.right, reader.size - first - t);
    reader.take_left(step.left);
    DO_NOT_UNROLL
    for (; first >= first_rough; first -= NBC_STEP_TERMS) {
        take_step(&reader, &step, true, partial);
    }
    DO_NOT_UNROLL
    for (; first > 0; first -= NBC_STEP_TERMS) {
        take_step(&reader, &step, false, partial);
    }
    row_pair signs[blocks];
    UNROLL
    for (int block = 0; block < blocks; block++) {
        signs[block] = row_signs[block * COLUMN_PAIRS];
    }
    multiply_step(step, false, partial);
    UNROLL
    for (int at = 0; at < 6 * blocks * 2; at++) {
        const int n = at / blocks / 4, half = at / blocks / 2 % 2, block = at / 2 % blocks;
        const int which = 2 * (at % 2) + half;
        if (present >> (8 * n + 2 * t + half) / 3 * 4 & 1)
            sums[block][n][which] = madd(at % 2 ? signs[block].y : signs[block].x,
                                         partial[block][n][which], sums[block][n][which]);
    }
}

#ifndef XBLOCKS
#define XBLOCKS 2
#endif
#ifndef XPRE
#define XPRE 0
#endif
__global__ void __launch_bounds__(NBC_M2L_GROUP, NBC_DOUBLE ? 2 : XBLOCKS)
    tensor_m2l_kernel(nbc_m2l_job job, int64_t, m2l_buffers buffers) {
    __shared__ m2l_sources found;
    __shared__ translation_note notes[NBC_MOST_IN_A_PERMUTATION];
    m2l_share share;
    find_share(&job, &buffers, ROW_BLOCKS * NBC_ROW_BLOCK, &share);
    if (THREAD < share.count) {
        const nbc_translation how = share.first[THREAD * share.step];
        notes[THREAD] = {how.size, (how.start + share.first_row * how.size) / 2,
                         how.flips * (int32_t)job.padded_terms, first_rough_term(how.size)};
    }
    find_sources(&job, &buffers, &share, &found);
    const int g = lane_in_warp() / 4;
    const int my_pair = NBC_TENSOR_ROW(2 * g, lane_in_warp() % 4) / 2;
    const int first_place = (int)THREAD / WARP * WARP_CELLS;
    const int32_t cell_numbers = (int32_t)(job.channels * job.coefficients * 3);
    const real *moments = buffers.moments + job.channel * job.coefficients * 3;

    real sums[ROW_BLOCKS][3][4] = {};
    for (int t = 0; t < share.count; t++) {
        const int32_t *sources = found.source[t] + first_place;
        const unsigned present = __ballot_sync(WHOLE_WARP, sources[g] >= 0);
        if (!present) continue;
        const translation_note note = notes[t];
#if XPRE && defined(__CUDA_ARCH__)
        {
            __shared__ float sink[NBC_M2L_GROUP];
            int ahead = t + 1;
            while (ahead < share.count &&
                   !__any_sync(WHOLE_WARP, found.source[ahead][first_place + g] >= 0))
                ahead++;
            const int32_t source = ahead < share.count ? found.source[ahead][first_place + g] : -1;
            if (source >= 0) {
                const real *from = moments + (int64_t)source * cell_numbers;
                const int numbers = 3 * notes[ahead].size;
                for (int at = lane_in_warp() % 4 * 8; at < numbers + 7; at += 32) {
                    const real *p = from + min(at, numbers - 1);
                    if (XPRE == 1)
                        asm volatile("prefetch.global.L1 [%0];" ::"l"(p));
                    else
                        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                                         (unsigned)__cvta_generic_to_shared(sink + threadIdx.x)),
                                     "l"(p));
                }
            }
        }
#endif
        translation_reader reader = {reinterpret_cast<const row_pair *>(buffers.matrices) +
                                         note.first_pair + my_pair,
                                     {},
                                     share.places,
                                     buffers.signs + note.first_sign,
                                     note.size};
        /* An absent source reads the first cell, and its products are dropped. */
        UNROLL
        for (int n = 0; n < 3; n++) {
            const int32_t source = sources[(8 * n + g) / 3];
            reader.moments[n] = pinned(moments + (int64_t)(source < 0 ? 0 : source) * cell_numbers +
                                       (8 * n + g) % 3);
        }
        add_translation<ROW_BLOCKS>(
            reader, note.first_rough, note.size - share.first_row,
            reinterpret_cast<const row_pair *>(reader.signs + share.first_row) + g, present, sums);
    }

#if XPRE == 2 && defined(__CUDA_ARCH__)
    asm volatile("cp.async.wait_all;");
#endif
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
