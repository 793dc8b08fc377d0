/* The terms fall into eight classes, by whether their powers of x, y and z are odd. Each class is
 * one of 1, x, y, xy, ..., xyz times a polynomial in the three squares. So the eight lanes of a
 * vector can take the same steps of Horner's rule, and no basis need be built. */
#include "app/trace/series.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { CLASSES = 8 };

typedef float single_lanes __attribute__((vector_size(CLASSES * sizeof(float))));
typedef double double_lanes __attribute__((vector_size(CLASSES * sizeof(double))));

struct series {
    vector centre_value;
    double scale; /* of the terms, which single precision's range must hold */
    int order;
    bool is_single;
    /* Lanes of either precision, for each component of each term, as Horner's rule takes them. */
    double_lanes terms[];
};

/* Each pass transforms the first axis and makes it the last. Most entries are zero. */
void grid_transform(struct grid *grid, const double matrix[GRID_SIDE][GRID_SIDE]) {
    for (int pass = 0; pass < 3; pass++) {
        const struct grid before = *grid;
        *grid = (struct grid){0};
        for (int row = 0; row < GRID_SIDE * GRID_SIDE; row++) {
            for (int from = 0; from < GRID_SIDE; from++) {
                const double entry = before.at[from][row / GRID_SIDE][row % GRID_SIDE];
                if (entry == 0) continue;
#pragma omp simd
                for (int to = 0; to < GRID_SIDE; to++)
                    grid->at[row / GRID_SIDE][row % GRID_SIDE][to] += entry * matrix[from][to];
            }
        }
    }
}

/* Powers lose few digits to cancellation here, as the series has converged fast. */
static void to_powers(struct grid *grid, int order) {
    double powers[GRID_SIDE][GRID_SIDE] = {{1}, {0, 1}}; /* [n][p]: of x^p in T_n */
    for (int n = 2; n < GRID_SIDE; n++)
        for (int p = 0; p <= n; p++)
            powers[n][p] = (p ? 2 * powers[n - 1][p - 1] : 0) - powers[n - 2][p];
    for (int i = 0; i < GRID_SIDE; i++)
        for (int j = 0; j < GRID_SIDE; j++)
            for (int k = 0; k < GRID_SIDE; k++)
                if (i + j + k > MOST_DEGREE || order_of(i, j, k) > order) grid->at[i][j][k] = 0;
    grid_transform(grid, (const double(*)[GRID_SIDE])powers);
}

static double sum_of_sizes(const struct grid *grid) {
    double sum = 0;
    for (int row = 0; row < GRID_SIDE * GRID_SIDE; row++)
        for (int k = 0; k < GRID_SIDE; k++)
            sum += fabs(grid->at[row / GRID_SIDE][row % GRID_SIDE][k]);
    return sum;
}

static void store_term(struct series *series, int term, const struct grid powers[3], int i, int j,
                       int k) {
    for (int n = 0; n < 3 * CLASSES; n++) {
        const double value =
            powers[n / CLASSES].at[2 * i + n % 2][2 * j + n / 2 % 2][2 * k + n / 4 % 2] /
            series->scale;
        if (series->is_single)
            ((float *)series->terms)[3 * CLASSES * term + n] = (float)value;
        else
            ((double *)series->terms)[3 * CLASSES * term + n] = value;
    }
}

struct series *series_of(struct grid chebyshev[3], int order, double allowance,
                         struct error *error) {
    double centre_value[3];
    double scale = DBL_MIN;
    for (int a = 0; a < 3; a++) {
        to_powers(&chebyshev[a], order);
        centre_value[a] = chebyshev[a].at[0][0][0];
        chebyshev[a].at[0][0][0] = 0;
        scale = fmax(scale, sum_of_sizes(&chebyshev[a]));
    }
    /* Rounding is rough, unlike the fit's error: it would shorten steps long before it was as
     * large. */
    const bool is_single = 4 * FLT_EPSILON * scale < allowance;
    const size_t terms = (size_t)(order + 1) * (order + 2) * (order + 3) / 6;
    void *memory = NULL;
    if (posix_memalign(&memory, sizeof(double_lanes),
                       sizeof(struct series) +
                           3 * terms * (is_single ? sizeof(single_lanes) : sizeof(double_lanes)))) {
        record_failure(error, EXIT_RUNTIME, "there is no memory for the interpolant");
        return NULL;
    }
    struct series *series = memory;
    *series = (struct series){
        {centre_value[0], centre_value[1], centre_value[2]}, scale, order, is_single};
    for (int i = order, term = 0; i >= 0; i--)
        for (int j = order - i; j >= 0; j--)
            for (int k = order - i - j; k >= 0; k--)
                store_term(series, term++, chebyshev, i, j, k);
    return series;
}

/* A long run spends most of its time below. ISO C's mode would forbid fused multiply-adds. */
#if !defined(__clang__) && !defined(__NVCOMPILER)
#pragma GCC optimize("fp-contract=fast")
#endif
#define UNROLLED _Pragma("GCC unroll 7")
#define INLINED static inline __attribute__((always_inline))

// clang-format off
#define DEFINE_HORNER(name, real, lanes) \
    INLINED vector name(const lanes *term, int order, real x, real y, real z) { \
        lanes in_x[3] = {0}, in_y[3] = {0}, in_z[3] = {0}; \
        UNROLLED for (int i = 0; i <= order; i++) { \
            UNROLLED for (int j = 0; j <= i; j++) { \
                UNROLLED for (int k = 0; k <= j; k++, term += 3) \
                    UNROLLED for (int a = 0; a < 3; a++) \
                        in_z[a] = k ? in_z[a] * (z * z) + term[a] : term[a]; \
                UNROLLED for (int a = 0; a < 3; a++) \
                    in_y[a] = j ? in_y[a] * (y * y) + in_z[a] : in_z[a]; \
            } \
            UNROLLED for (int a = 0; a < 3; a++) \
                in_x[a] = i ? in_x[a] * (x * x) + in_y[a] : in_y[a]; \
        } \
        real sum[3]; \
        UNROLLED for (int a = 0; a < 3; a++) { \
            __typeof__(x) __attribute__((vector_size(sizeof(lanes) / 2))) halves[2]; \
            memcpy(halves, &in_x[a], sizeof halves); \
            halves[0] += z * halves[1]; \
            sum[a] = halves[0][0] + y * halves[0][2] + x * (halves[0][1] + y * halves[0][3]); \
        } \
        return (vector){sum[0], sum[1], sum[2]}; \
    }
// clang-format on

DEFINE_HORNER(horner_single, float, single_lanes)
DEFINE_HORNER(horner_double, double, double_lanes)

INLINED vector sum_to(const struct series *series, int order, double x, double y, double z) {
    return plus(series->centre_value, series->scale,
                series->is_single ? horner_single((const single_lanes *)series->terms, order,
                                                  (float)x, (float)y, (float)z)
                                  : horner_double(series->terms, order, x, y, z));
}

/* With a constant order, the loops unroll whole: they are too short to run well otherwise. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 8 && !defined(__NVCOMPILER)
__attribute__((target_clones("fma", "default")))
#endif
static vector
sum_unrolled(const struct series *series, double x, double y, double z) {
    switch (series->order) {
    case 0:
        return sum_to(series, 0, x, y, z);
    case 1:
        return sum_to(series, 1, x, y, z);
    case 2:
        return sum_to(series, 2, x, y, z);
    case 3:
        return sum_to(series, 3, x, y, z);
    case 4:
        return sum_to(series, 4, x, y, z);
    case 5:
        return sum_to(series, 5, x, y, z);
    default:
        return sum_to(series, MOST_ORDER, x, y, z);
    }
}

vector series_sum(const struct series *series, double x, double y, double z) {
    return sum_unrolled(series, x, y, z);
}
