#include "fmm/halves.h"

#include "fmm/terms.h"
#include "kernels/halves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_HALVES = NBC_ROW_BLOCK * NBC_ROW_BLOCK };

int64_t nbc_bytes_of_split_matrix(int terms) {
    const int64_t blocks = blocks_of(terms);
    const int64_t fine = fine_blocks_of(terms);
    return (blocks * blocks + fine * fine) * BLOCK_HALVES * (int64_t)sizeof(uint16_t);
}

/* As cuda/tensor/m2l_halves.cuh lays them out, with a scale for each cell and a cell of zeros. */
int64_t nbc_bytes_of_split_moments(int terms, int64_t cells) {
    const int64_t halves = (int64_t)(blocks_of(terms) + fine_blocks_of(terms)) * NBC_ROW_BLOCK * 3;
    return (cells + 1) * (halves * (int64_t)sizeof(uint16_t) + (int64_t)sizeof(float));
}

/* Rounds a number under 2^15 to half precision, and returns what is left. */
static double take_half(double value, uint16_t *bits) {
    uint64_t word = 0;
    memcpy(&word, &value, sizeof word);
    const int64_t exponent = (int64_t)(word >> 52 & 0x7ff) - 1023;
    const int shift = exponent < -14 ? 0 : (int)exponent + 14;
    const double unit = 0x1p-24 * (double)(1 << shift);
    const int units = (int)(fabs(value) / unit + 0.5);
    *bits = (uint16_t)((word >> 63 << 15) + (uint64_t)(shift * 1024 + units));
    return value - copysign(units * unit, value);
}

static int64_t place_of(int blocks, int row, int column) {
    const int64_t block = column / NBC_ROW_BLOCK * blocks + row / NBC_ROW_BLOCK;
    const int lane = row % NBC_ROW_BLOCK / 2 * 4 + column % NBC_ROW_BLOCK / 4;
    return block * BLOCK_HALVES + (lane * 8 + column / 2 % 2 * 4 + row % 2 * 2 + column % 2);
}

/* A wide core makes the degrees differ by more than half precision's range. */
static void find_scales(const nbc_classes *classes, int order, double scales[]) {
    for (int degree = 0; degree <= order; degree++) {
        float largest = 0;
        for (const nbc_class *class = classes->of; class < classes->of + classes->count; class ++) {
            const float *entries = class->blocks;
            const int64_t size = class->size;
            if (terms_up_to(degree) > size) continue;
            for (int64_t at = terms_up_to(degree - 1) * size; at < terms_up_to(degree) * size;
                 at++) {
                if (fabsf(entries[at]) > largest) largest = fabsf(entries[at]);
            }
        }
        scales[degree] = largest > 0 ? ldexp(1, ilogbf(largest) - NBC_HALF_EXPONENT) : 1;
    }
}

/* The class's axis i is the cell's axis axes[i]. Returns false if memory runs out. */
static bool split(const nbc_class *from, const int axes[3], const double scales[], nbc_class *to) {
    const int size = from->size;
    const int blocks = blocks_of(size);
    const int fine = fine_blocks_of(size);
    const float *entries = from->blocks;
    to->size = size;
    to->numbers = nbc_bytes_of_split_matrix(size) / (int64_t)sizeof(float);
    uint16_t *high = to->blocks = calloc((size_t)to->numbers, sizeof(float));
    int *swapped = malloc((size_t)size * sizeof *swapped);
    const bool has_memory = high && swapped;
    for (int at = 0; at < size && has_memory; at++) {
        const term t = term_at(at);
        swapped[at] = term_index(t.power[axes[0]], t.power[axes[1]], t.power[axes[2]]);
    }
    for (int row = 0; row < size && has_memory; row++) {
        uint16_t *low = high + (int64_t)blocks * blocks * BLOCK_HALVES;
        const double factor = 1 / scales[degree_of(term_at(row))];
        for (int column = 0; column < size; column++) {
            const double left = take_half(factor * entries[swapped[row] * size + swapped[column]],
                                          high + place_of(blocks, row, column));
            if (row < fine * NBC_ROW_BLOCK && column < fine * NBC_ROW_BLOCK)
                (void)take_half(left, low + place_of(fine, row, column));
        }
    }
    free(swapped);
    return has_memory;
}

bool nbc_split_classes(const nbc_operator_key *key, int threads, nbc_classes *classes,
                       double scales[NBC_MAX_ORDER + 1]) {
    nbc_classes made = {0, calloc(NBC_CLASSES_OF_BOXES, sizeof *made.of)};
    if (!made.of) return false;
    const int permutations = nbc_has_cubes(key->of.aspect) ? NBC_PERMUTATIONS : 1;
    int origins[NBC_CLASSES_OF_BOXES];
    bool is_listed[4][4][4] = {{{false}}};
    for (int at = 0; at < classes->count * permutations; at++) {
        int offset[3];
        for (int i = 0; i < 3; i++) {
            offset[nbc_permutations[at % permutations][i]] =
                classes->of[at / permutations].offset[i];
        }
        if (is_listed[offset[0]][offset[1]][offset[2]]) continue;
        is_listed[offset[0]][offset[1]][offset[2]] = true;
        memcpy(made.of[made.count].offset, offset, sizeof offset);
        origins[made.count++] = at;
    }
    find_scales(classes, (int)key->of.order, scales);
    int failures = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(+ : failures)
    for (int c = 0; c < made.count; c++) {
        failures += !split(&classes->of[origins[c] / permutations],
                           nbc_permutations[origins[c] % permutations], scales, &made.of[c]);
    }
    nbc_free_classes(classes);
    *classes = made;
    return nbc_place_classes(classes) && failures == 0;
}
