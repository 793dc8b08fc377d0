/* The sums in long double, straight from their formulas. Nothing is shared with the library. */
#include "problem.h"

#include <math.h>
#include <string.h>

#define PI 3.14159265358979323846264338327950288L

/* phi(rho), k = -phi'/rho, and k'/rho. */
typedef struct radial {
    long double phi, k, slope;
} radial;

typedef radial (*radial_function)(long double rho, long double core);

static radial singular(long double rho, long double core) {
    (void)core;
    if (rho == 0) return (radial){0, 0, 0};
    long double cube = rho * rho * rho;
    return (radial){1 / rho, 1 / cube, -3 / (cube * rho * rho)};
}

static radial offset(long double rho, long double core) {
    long double sum = rho + core;
    if (rho == 0) return (radial){1 / core, 0, 0};
    return (radial){1 / sum, 1 / (rho * sum * sum),
                    -(3 * rho + core) / (rho * rho * rho * sum * sum * sum)};
}

static radial rosenhead(long double rho, long double core) {
    return singular(sqrtl(rho * rho + core * core), 0);
}

static radial winckelmans(long double rho, long double core) {
    long double r2 = rho * rho, c2 = core * core, q = r2 + c2, power = q * sqrtl(q);
    return (radial){(r2 + 1.5L * c2) / power, (r2 + 2.5L * c2) / (power * q),
                    -(3 * r2 + 10.5L * c2) / (power * q * q)};
}

static radial gaussian_erf(long double rho, long double core) {
    long double u = rho / core, peak = sqrtl(2 / PI) / core, c2 = core * core;
    if (u > 1) {
        long double phi = erfl(u / sqrtl(2)) / rho, bell = peak * expl(-u * u / 2);
        long double k = (phi - bell) / (rho * rho);
        return (radial){phi, k, (bell / c2 - 3 * k) / (rho * rho)};
    }
    /* The closed forms cancel here, so take erf's Taylor series and differentiate it by terms. */
    radial sum = {0, 0, 0};
    long double term = peak;
    for (int n = 0; n < 20; n++) {
        sum.phi += term / (2 * n + 1);
        sum.k += term / (2 * n + 3);
        sum.slope -= term / (2 * n + 5);
        term *= -u * u / (2 * (n + 1));
    }
    return (radial){sum.phi, sum.k / c2, sum.slope / (c2 * c2)};
}

static radial_function radial_for(const char *kernel) {
    if (strcmp(kernel, "offset") == 0) return offset;
    if (strcmp(kernel, "rosenhead") == 0) return rosenhead;
    if (strcmp(kernel, "winckelmans") == 0) return winckelmans;
    if (strcmp(kernel, "gaussian-erf") == 0) return gaussian_erf;
    EXPECT(strcmp(kernel, "singular") == 0);
    return singular;
}

static long double as_given(const problem *task, double value) {
    return task->floats ? (float)value : value;
}

static void add_pair(const problem *task, radial_function formula, int64_t point, int64_t source,
                     long double sum[OUTPUT_COUNT][9]) {
    long double d[3], w[3];
    for (int a = 0; a < 3; a++) {
        d[a] = as_given(task, task->field[3 * point + a]) -
               as_given(task, task->position[3 * source + a]);
        w[a] = as_given(task, task->strength[3 * source + a]);
    }
    long double core = task->cores ? as_given(task, task->cores[source]) : task->core_size;
    long double rho = sqrtl(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    radial f = core > 0 ? formula(rho, core) : singular(rho, 0);
    for (int a = 0; a < 3; a++) {
        int next = (a + 1) % 3, last = (a + 2) % 3;
        long double swirl = w[next] * d[last] - w[last] * d[next];
        sum[CURL][a] += f.k * swirl;
        sum[POTENTIAL][a] += f.phi * w[a];
        if (!(task->kind.outputs & NBC_GRADIENT)) continue;
        for (int b = 0; b < 3; b++)
            sum[GRADIENT][3 * a + b] += f.slope * swirl * d[b];
        sum[GRADIENT][3 * a + last] += f.k * w[next];
        sum[GRADIENT][3 * a + next] -= f.k * w[last];
    }
}

answer exact(const problem *task) {
    radial_function formula = radial_for(task->kind.kernel);
    answer result = blank_answer(task->points, task->kind.outputs);
    for (int64_t i = 0; i < task->points; i++) {
        long double sum[OUTPUT_COUNT][9] = {{0}};
        for (int64_t j = 0; j < task->sources; j++)
            add_pair(task, formula, i, j, sum);
        for (int output = 0; output < OUTPUT_COUNT; output++)
            for (int c = 0, width = output_width(output); result.value[output] && c < width; c++)
                result.value[output][i * width + c] = (double)(sum[output][c] / (4 * PI));
    }
    return result;
}
