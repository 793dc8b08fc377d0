/* Problems to solve, their exact answers, and comparisons. */
#ifndef TESTS_PROBLEM_H
#define TESTS_PROBLEM_H

#include "harness.h"

enum { CURL, POTENTIAL, GRADIENT, OUTPUT_COUNT };
enum { ALL_OUTPUTS = NBC_CURL | NBC_POTENTIAL | NBC_GRADIENT };
enum { AT_SOURCES = -1 };

/* What a back end compiles a separate loop for. */
typedef struct variant {
    const char *kernel;
    bool single;
    bool own_cores;
    int outputs;
} variant;

typedef struct variants {
    const variant *at;
    int count;
} variants;

extern const variant PLAIN_SINGLE, PLAIN_DOUBLE, RICH_SINGLE, RICH_DOUBLE;

/* Every kernel, precision and kind of core: with all outputs at once, or with each set of outputs.
 * OpenCL compiles each at run time, so it gets a covering few unless NBC_TEST_SLOW is set. */
variants kernel_variants(void);
variants output_variants(void);

/* The four named above, for behaviour that the formula does not bear on. */
variants typical_variants(void);

#define FOR_EACH_VARIANT(name, list)                                                               \
    for (variants name##_left = (list); name##_left.count > 0; name##_left.count--)                \
        for (const variant *(name) = enter_variant(name##_left.at++); (name); (name) = NULL)
const variant *enter_variant(const variant *kind);

typedef struct problem {
    variant kind;
    int64_t sources, points;
    double *position, *strength;
    double *cores; /* NULL: all have core_size */
    double *field; /* the same pointer as position means at the sources */
    double core_size;
    bool floats; /* given to the library as float32, and so rounded wherever it is used */
} problem;

typedef struct answer {
    int64_t rows;
    double *value[OUTPUT_COUNT]; /* NULL where not asked for */
} answer;

int output_width(int output);

/* Points uniform in the unit cube, strengths in [-1, 1], and cores near 0.1, a few of them zero. */
problem cloud(const variant *kind, int64_t sources, int64_t points);

/* A cloud drawn out along x, so that few points make a deep tree. */
problem strand(const variant *kind, int64_t sources, int64_t points);

/* Copies of the particle (0, 0, 1) at the origin, and field points there too. */
problem unit_particles(const variant *kind, int64_t sources, int64_t points, double core_size);

problem source_range(const problem *whole, int64_t first, int64_t count);
problem field_range(const problem *whole, int64_t first, int64_t count);
answer answer_range(const answer *whole, int64_t first, int64_t count);

double *copy_of(const double *values, int64_t count);
void scale_and_shift(double *values, int64_t count, double factor, double shift);

/* The values as the problem's storage type. */
nbc_array stored(const problem *task, const double *values, int64_t count);

/* Filled with NaN, so that a value which was never written is noticed. */
answer blank_answer(int64_t rows, int outputs);
nbc_array output_array(const answer *result, int output);

void load(nbc_solver *solver, const problem *task);
nbc_status evaluate_into(nbc_solver *solver, const answer *result);
answer evaluate(nbc_solver *solver, const problem *task);
answer solve(nbc_solver *solver, const problem *task);

/* Asks for the fast multipole method, with leaves so small that a few points make a real tree. */
#define SMALL_TREE_TOLERANCE 1e-2
void use_small_tree(nbc_solver *solver);
void expect_real_tree(nbc_solver *solver);

/* Summed in long double, from the formulas. */
answer exact(const problem *task);

/* The promised normalized L2 error: 2e-6 in single precision and 1e-13 in double. */
double tolerance(const problem *task);

/* Compares each output that `got` has. Where the answer is all zeros, only zeros will do. */
#define EXPECT_CLOSE(got, wanted, limit) expect_close(__FILE__, __LINE__, got, wanted, limit)
#define EXPECT_EXACT(got, task) EXPECT_CLOSE(got, exact(task), tolerance(task))
#define EXPECT_SOLVES(solver, task) EXPECT_EXACT(solve(solver, task), task)
#define EXPECT_SAME_BITS(got, wanted) expect_same_bits(__FILE__, __LINE__, got, wanted)
void expect_close(const char *file, int line, answer got, answer wanted, double limit);
void expect_same_bits(const char *file, int line, answer got, answer wanted);

#endif
