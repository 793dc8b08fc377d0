#include "fmm/halves.h"

#include "fmm/terms.h"
#include "kernels/halves.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_HALVES = NBC_ROW_BLOCK * NBC_ROW_BLOCK,
    MOST_TERMS = (NBC_MAX_ORDER + 1) * (NBC_MAX_ORDER + 2) * (NBC_MAX_ORDER + 3) / 6
};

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

static int place_of(int blocks, unsigned row, unsigned column) {
    const unsigned block = column / NBC_ROW_BLOCK * (unsigned)blocks + row / NBC_ROW_BLOCK;
    const unsigned lane = row % NBC_ROW_BLOCK / 2 * 4 + column % NBC_ROW_BLOCK / 4;
    return (int)(block * BLOCK_HALVES + lane * 8 + column / 2 % 2 * 4 + row % 2 * 2 + column % 2);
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

/* The matrices of one class, for each permutation of the axes that gives a new offset. */
typedef struct {
    int count;
    int64_t start[NBC_PERMUTATIONS];           /* in halves */
    const uint16_t *swapped[NBC_PERMUTATIONS]; /* the cell's term for each of the class's */
} copies;

static void split_row(const nbc_class *class, int row, double scale, const copies *to,
                      uint16_t *halves) {
    const int size = class->size;
    const int blocks = blocks_of(size);
    const int fine = fine_blocks_of(size);
    const unsigned fine_terms = (unsigned)fine * NBC_ROW_BLOCK;
    const float *entries = (const float *)class->blocks + (int64_t)row * size;
    for (int column = 0; column < size; column++) {
        uint16_t high = 0;
        const double left = take_half(entries[column] / scale, &high);
        for (int c = 0; c < to->count; c++) {
            uint16_t *matrix = halves + to->start[c];
            const unsigned i = to->swapped[c][row];
            const unsigned j = to->swapped[c][column];
            matrix[place_of(blocks, i, j)] = high;
            if (i < fine_terms && j < fine_terms)
                (void)take_half(left,
                                &matrix[blocks * blocks * BLOCK_HALVES + place_of(fine, i, j)]);
        }
    }
}

nbc_status nbc_upload_halves(nbc_context *context, const nbc_operator_key *key,
                             const nbc_classes *plain, nbc_classes *split,
                             double scales[NBC_MAX_ORDER + 1], nbc_buffer *matrices) {
    const int permutations = nbc_has_cubes(key->of.aspect) ? NBC_PERMUTATIONS : 1;
    uint16_t swapped[NBC_PERMUTATIONS][MOST_TERMS] = {{0}};
    copies of_class[NBC_CLASSES_OF_BOXES] = {{0}};
    bool is_listed[4][4][4] = {{{false}}};
    size_t bytes = 0;
    split->count = 0;
    for (int p = 0; p < permutations; p++) {
        for (int at = 0; at < terms_up_to((int)key->of.order); at++) {
            swapped[p][at] = (uint16_t)nbc_permute_term(nbc_permutations[p], at);
        }
        for (int c = 0; c < plain->count; c++) {
            nbc_class made = {.size = plain->of[c].size, .start = (int32_t)(bytes / sizeof(float))};
            for (int i = 0; i < 3; i++) {
                made.offset[nbc_permutations[p][i]] = plain->of[c].offset[i];
            }
            bool *listed = &is_listed[made.offset[0]][made.offset[1]][made.offset[2]];
            if (*listed) continue;
            *listed = true;
            split->of[split->count++] = made;
            of_class[c].start[of_class[c].count] = (int64_t)(bytes / sizeof(uint16_t));
            of_class[c].swapped[of_class[c].count++] = swapped[p];
            bytes += (size_t)nbc_bytes_of_split_matrix(made.size);
        }
    }
    NBC_TRY(nbc_reserve(&context->staging, context->host, bytes));
    uint16_t *halves = context->staging.handle;
    memset(halves, 0, bytes);
    find_scales(plain, (int)key->of.order, scales);
#pragma omp parallel num_threads(context->host->threads)
    for (int c = 0; c < plain->count; c++) {
#pragma omp for schedule(dynamic, NBC_ROW_BLOCK) nowait
        for (int row = 0; row < plain->of[c].size; row++) {
            split_row(&plain->of[c], row, scales[degree_of(term_at(row))], &of_class[c], halves);
        }
    }
    return nbc_upload(matrices, context->device, halves, bytes);
}
