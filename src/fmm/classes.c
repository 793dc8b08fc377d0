#include "fmm/classes.h"

#include "fmm/terms.h"
#include "runtime/memory.h"

#include <math.h>
#include <stdlib.h>

enum { POWERS = NBC_MAX_ORDER + 1, REACH = 4 /* offsets along an axis, from 0 on */ };

/* A distant offset's matrix drops its highest degrees, as long as they add up to less than this
 * part of the nearest matrix's highest degree. A top grid may have more cells than an interaction
 * list, and the errors of a lattice add up. */
static const double cut_fraction = 0.1;
static const double lattice_cut_fraction = 0.02;

const int nbc_permutations[NBC_PERMUTATIONS][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                                   {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};

int nbc_permute_term(const int axes[3], int index) {
    const term t = term_at(index);
    int powers[3] = {0};
    for (int i = 0; i < 3; i++) {
        powers[axes[i]] = t.power[i];
    }
    return term_index(powers[0], powers[1], powers[2]);
}

bool nbc_is_split(const nbc_operator_key *key) {
    return key->on_tensor_cores && !key->is_double;
}

bool nbc_has_cubes(const double aspect[3]) {
    return aspect[0] == aspect[1] && aspect[1] == aspect[2];
}

int64_t nbc_padded_rows(int64_t size) {
    return nbc_divide_up(size, NBC_ROW_BLOCK) * NBC_ROW_BLOCK;
}

/* Fills `classes`, unless that is NULL, in the order that the kernel lattice_m2l expects. */
static int list_classes(const nbc_translation_key *key, nbc_class *classes) {
    const nbc_top_grid *top = &key->top;
    int along[3];
    int count = 0;
    for (int axis = 0; axis < 3; axis++) {
        along[axis] = top->level > 0 ? (int)NBC_OFFSETS_ALONG(top, axis) : REACH;
    }
    for (int at = 0; at < along[0] * along[1] * along[2]; at++) {
        const int x = at / along[2] / along[1];
        const int y = at / along[2] % along[1];
        const int z = at % along[2];
        const bool is_near = x < 2 && y < 2 && z < 2;
        const bool is_swapped = nbc_has_cubes(key->aspect) && (x < y || y < z);
        if (top->level == 0 && (is_near || is_swapped)) continue;
        if (classes) classes[count] = (nbc_class){.offset = {x, y, z}};
        count++;
    }
    return count;
}

int nbc_count_classes(const nbc_translation_key *key) {
    return list_classes(key, NULL);
}

/* The squared entries by the higher of their two degrees, weighted for the derivative. */
static void weigh_degrees(const double *matrix, int order, double weights[POWERS]) {
    const int64_t terms = terms_up_to(order);
    memset(weights, 0, POWERS * sizeof *weights);
    for (int target = 0; target <= order; target++) {
        for (int64_t row = terms_up_to(target - 1); row < terms_up_to(target); row++) {
            for (int source = 0; source <= order; source++) {
                double sum = 0;
                for (int64_t column = terms_up_to(source - 1); column < terms_up_to(source);
                     column++) {
                    sum += matrix[row * terms + column] * matrix[row * terms + column];
                }
                weights[target > source ? target : source] += sum * (1 + target * target);
            }
        }
    }
}

/* The caller frees it. NULL if memory runs out. */
static double *weighed_matrix(const nbc_translation_key *key, const int offset[3],
                              double weights[POWERS]) {
    const size_t terms = (size_t)terms_up_to((int)key->order);
    double *matrix = malloc(terms * terms * sizeof *matrix);
    if (!matrix || !nbc_translation_matrix(key, offset, matrix)) {
        free(matrix);
        return NULL;
    }
    weigh_degrees(matrix, (int)key->order, weights);
    return matrix;
}

/* A matrix is the leading block of one of higher order, and costs far less to make. So for a
 * distant offset, half the order is tried first. `key` is left with the order that was used. */
static double *sufficient_matrix(nbc_translation_key *key, const int offset[3], double negligible,
                                 double weights[POWERS]) {
    enum { DISTANT = 5, LOWEST_HALF = 4 };
    nbc_translation_key half = *key;
    half.order = (key->order + 1) / 2;
    if (half.order >= LOWEST_HALF && nbc_max(offset[0], nbc_max(offset[1], offset[2])) >= DISTANT) {
        double *matrix = weighed_matrix(&half, offset, weights);
        if (matrix && weights[half.order] < negligible) {
            *key = half;
            return matrix;
        }
        free(matrix);
    }
    return weighed_matrix(key, offset, weights);
}

/* The tensor cores' layout in double precision is [step][row block][half][lane][2], where a step is
 * NBC_STEP_TERMS columns. Lane 4 g + t has rows 2 g and 2 g + 1 of column t of each half. */
static int64_t place_of(const nbc_operator_key *key, int64_t size, int64_t row, int64_t column) {
    const int64_t block = row / NBC_ROW_BLOCK;
    if (nbc_is_split(key)) return row * size + column;
    if (!key->on_tensor_cores) return (block * size + column) * NBC_ROW_BLOCK + row % NBC_ROW_BLOCK;
    const int64_t lane = row % NBC_ROW_BLOCK / 2 * 4 + column % 4;
    const int64_t pair = column / 4 % 2 * 32 + lane;
    return (column / NBC_STEP_TERMS * nbc_padded_rows(size) + block * NBC_ROW_BLOCK) *
               NBC_STEP_TERMS +
           2 * pair + row % 2;
}

/* It drops less weight than `negligible`. Gives that of its highest degree, or NaN for want of
 * memory. */
static double make_class(const nbc_operator_key *key, double negligible, nbc_class *class) {
    nbc_translation_key made = key->of;
    double weights[POWERS];
    double *matrix = sufficient_matrix(&made, class->offset, negligible, weights);
    if (!matrix) return NAN;
    const int64_t terms = terms_up_to((int)made.order);
    int degree = (int)made.order;
    for (double lost = weights[degree]; degree > 2 && lost < negligible;) {
        lost += weights[--degree];
    }
    class->size = terms_up_to(degree);
    const int64_t step = key->on_tensor_cores ? NBC_STEP_TERMS : 1;
    class->numbers = nbc_padded_rows(class->size) * nbc_divide_up(class->size, step) * step;
    class->blocks = calloc((size_t) class->numbers, nbc_real_size(key->is_double));
    for (int64_t row = 0; row < class->size && class->blocks; row++) {
        for (int64_t column = 0; column < class->size; column++) {
            const double entry = matrix[row * terms + column];
            /* What is far below rounding would only make slow, subnormal products. */
            nbc_put_real(class->blocks, key->is_double, place_of(key, class->size, row, column),
                         key->is_double || fabs(entry) > 1e-20 ? entry : 0);
        }
    }
    free(matrix);
    return class->blocks ? weights[made.order] : NAN;
}

/* The weight of the highest degree at the nearest offset, or NaN for want of memory. For cubes in
 * open space that is the first class, which is then made too. */
static double weigh_nearest(const nbc_operator_key *key, nbc_class *first) {
    nbc_translation_key open = key->of;
    if (open.top.level == 0 && nbc_has_cubes(open.aspect)) return make_class(key, 0, first);
    int offset[3] = {0};
    double weights[POWERS];
    int narrowest = open.aspect[1] < open.aspect[0];
    if (open.aspect[2] < open.aspect[narrowest]) narrowest = 2;
    offset[narrowest] = 2;
    open.top.level = 0;
    double *matrix = weighed_matrix(&open, offset, weights);
    const double weight = matrix ? weights[open.order] : NAN;
    free(matrix);
    return weight;
}

bool nbc_make_classes(const nbc_operator_key *key, int threads, double most_bytes,
                      nbc_classes *classes) {
    const int count = nbc_count_classes(&key->of);
    const double fraction = key->of.top.level > 0 ? lattice_cut_fraction : cut_fraction;
    nbc_class *of = calloc((size_t)nbc_max(count, 1), sizeof *of);
    *classes = (nbc_classes){of ? list_classes(&key->of, of) : 0, of};
    if (!of) return false;
    const double nearest = weigh_nearest(key, of);
    if (isnan(nearest)) return false;
    int failures = 0;
    double bytes = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(+ : failures)
    for (int c = 0; c < count; c++) {
        double so_far = 0;
#pragma omp atomic read
        so_far = bytes;
        if (so_far > most_bytes) continue;
        if (!of[c].blocks)
            failures += isnan(make_class(key, fraction * fraction * nearest, &of[c]));
#pragma omp atomic update
        bytes += (double)of[c].numbers * (double)nbc_real_size(key->is_double);
    }
    int64_t numbers = 0;
    for (int c = 0; c < count && numbers < INT32_MAX; c++) {
        of[c].start = (int32_t)numbers;
        numbers += of[c].numbers;
    }
    return failures == 0 && bytes <= most_bytes && numbers < INT32_MAX;
}

void nbc_free_classes(nbc_classes *classes) {
    for (int c = 0; c < classes->count; c++) {
        free(classes->of[c].blocks);
    }
    free(classes->of);
}
