#include "app/trace/interpolant.h"

#include <math.h>
#include <stdlib.h>

/* The most fits take under 500 MB. */
enum { DEGREES = CELL_SIDE - 1, MOST_FITS = 1 << 15, DUE_COST = CELL_NODES / 4 };

/* A fit's error swings about zero, so little of it adds up along a line. */
static const double leeway = 5;

/* At one point, a sound fit may err by several times its allowance. */
static const double witness_leeway = 30;

struct cell {
    double centre[3], half_width;
    int64_t children; /* the first of eight; 0 for a leaf */
    double cost;      /* of the sums so far; -infinity once it has been due */
    double noise;
    struct series *series; /* NULL unless fitted */
};

bool interpolant_open(struct interpolant *interpolant, double reach, double accuracy,
                      struct error *error) {
    *interpolant = (struct interpolant){.accuracy = accuracy,
                                        .symmetry = symmetry_of(1, false),
                                        .widest = INFINITY,
                                        .capacity = 1 + 8 * MOST_FITS};
    for (int degree = 0; degree < CELL_SIDE; degree++)
        for (int i = 0; i < CELL_SIDE; i++)
            interpolant->transform[i][degree] = (degree ? 2 : 1) * (i % DEGREES ? 1 : 0.5) *
                                                cos(M_PI * degree * i / DEGREES) / DEGREES;
    interpolant->cells = allocate(interpolant->capacity, sizeof(struct cell), "the cells", error);
    if (!interpolant->cells) return false;
    interpolant->cells[interpolant->count++].half_width = reach;
    return true;
}

void interpolant_confine(struct interpolant *interpolant, double widest) {
    struct cell *root = interpolant->cells;
    interpolant->widest = fmin(interpolant->widest, widest);
    for (int a = 0; a < 3; a++)
        root->centre[a] = 1e-3 * sqrt(5 + a) * root->half_width;
}

void interpolant_close(struct interpolant *interpolant) {
    for (int64_t c = 0; c < interpolant->count; c++)
        free(interpolant->cells[c].series);
    free(interpolant->cells);
}

static inline bool holds(const struct cell *cell, vector point) {
    const vector offset = minus(point, vector_of(cell->centre));
    return fabs(offset.x) < cell->half_width && fabs(offset.y) < cell->half_width &&
           fabs(offset.z) < cell->half_width;
}

/* NULL outside the cube. */
static struct cell *leaf_at(const struct interpolant *interpolant, vector point) {
    struct cell *cell = interpolant->cells;
    if (!holds(cell, point)) return NULL;
    while (cell->children) {
        const int octant = (point.x > cell->centre[0]) + 2 * (point.y > cell->centre[1]) +
                           4 * (point.z > cell->centre[2]);
        cell = interpolant->cells + cell->children + octant;
    }
    return cell;
}

static inline vector fitted_at(const struct cell *cell, const struct image *image,
                               vector original) {
    const vector at = times(1 / cell->half_width, minus(original, vector_of(cell->centre)));
    return image_of_field(image, series_sum(cell->series, at.x, at.y, at.z));
}

bool interpolant_sample(const struct interpolant *interpolant, const double point[3],
                        struct whereabouts *last, struct sample *sample) {
    vector original = {0};
    if (last->cell) original = original_of_point(last->image, vector_of(point));
    if (!last->cell || !holds(last->cell, original)) {
        const struct image *image = image_holding(&interpolant->symmetry, vector_of(point));
        original = original_of_point(image, vector_of(point));
        const struct cell *cell = leaf_at(interpolant, original);
        if (!cell || !cell->series) return false;
        *last = (struct whereabouts){cell, image};
    }
    *sample = (struct sample){fitted_at(last->cell, last->image, original), last->cell->noise};
    return true;
}

static void split(struct interpolant *interpolant, struct cell *cell) {
    cell->children = interpolant->count;
    for (int octant = 0; octant < 8; octant++) {
        struct cell *child = interpolant->cells + interpolant->count++;
        child->half_width = cell->half_width / 2;
        for (int a = 0; a < 3; a++)
            child->centre[a] = cell->centre[a] + (octant >> a & 1 ? 1 : -1) * child->half_width;
    }
}

int64_t interpolant_visit(struct interpolant *interpolant, vector point, double cost) {
    point = original_of_point(image_holding(&interpolant->symmetry, point), point);
    struct cell *cell = leaf_at(interpolant, point);
    if (!cell || interpolant->fitted == MOST_FITS) return -1;
    if (2 * cell->half_width > interpolant->widest) {
        interpolant->fitted++;
        split(interpolant, cell);
        return -1;
    }
    cell->cost += cost;
    if (cell->cost < DUE_COST) return -1;
    cell->cost = -INFINITY;
    interpolant->fitted++;
    return cell - interpolant->cells;
}

/* A node's index in the grid, along an axis. The even nodes come first. */
static int index_of(int node, int axis) {
    enum { HALF = CELL_SIDE / 2 };
    const int digits[] = {node / HALF / HALF % HALF, node / HALF % HALF, node % HALF};
    return 2 * digits[axis] + node / (HALF * HALF * HALF);
}

static const struct image *image_of_node(const struct interpolant *interpolant, int node) {
    return &interpolant->symmetry.images[node % interpolant->symmetry.count];
}

void interpolant_nodes(const struct interpolant *interpolant, int64_t cell, vector *points) {
    const struct cell *of = interpolant->cells + cell;
    for (int n = 0; n < CELL_NODES; n++) {
        double at[3];
        for (int a = 0; a < 3; a++)
            at[a] = of->centre[a] + of->half_width * cos(M_PI * index_of(n, a) / DEGREES);
        points[n] = image_of_point(image_of_node(interpolant, n), vector_of(at));
    }
}

static void find_coefficients(const struct interpolant *interpolant, const vector *values,
                              int component, struct grid *grid) {
    *grid = (struct grid){0};
    for (int n = 0; n < CELL_NODES; n++) {
        const vector value = original_of_field(image_of_node(interpolant, n), values[n]);
        grid->at[index_of(n, 0)][index_of(n, 1)][index_of(n, 2)] =
            4 * (double[]){value.x, value.y, value.z}[component];
    }
    grid_transform(grid, interpolant->transform);
}

/* The lowest whose remainder is within the allowance; -1 unless the series has converged. */
static int order_needed(const struct grid coefficients[3], double allowance) {
    double by_degree[DEGREES] = {0};
    double by_order[MOST_ORDER + 1] = {0};
    for (int n = 0; n < 3 * DEGREES; n++) {
        for (int i = n / 3, j = 0; i + j < DEGREES; j++) {
            for (int k = 0; i + j + k < DEGREES; k++) {
                const double square = pow(coefficients[n % 3].at[i][j][k] / allowance, 2);
                by_degree[i + j + k] += square;
                if (i + j + k <= MOST_DEGREE) by_order[order_of(i, j, k)] += square;
            }
        }
    }
    if (!(by_degree[MOST_DEGREE + 1] <= 1 && by_degree[MOST_DEGREE] <= 100)) return -1;
    int order = MOST_ORDER;
    for (double remainder = by_degree[MOST_DEGREE + 1] + by_order[order];
         order > 0 && remainder <= 1;)
        remainder += by_order[--order];
    return order;
}

bool interpolant_fit(struct interpolant *interpolant, int64_t cell, const vector *values,
                     double noise, struct witness witness, struct error *error) {
    struct cell *of = interpolant->cells + cell;
    double weakest = INFINITY;
    double induced = 0;
    for (int n = 0; n < CELL_NODES; n++) {
        weakest = fmin(weakest, norm(values[n]));
        induced = fmax(induced, norm(minus(values[n], interpolant->uniform)));
    }
    /* A uniform stream would hide sources that lie between the nodes. */
    const double allowance = fmax(leeway * interpolant->accuracy * fmin(weakest, induced), noise);
    struct grid coefficients[3];
    for (int a = 0; a < 3; a++)
        find_coefficients(interpolant, values, a, &coefficients[a]);
    of->noise = noise;
    const int order = order_needed(coefficients, allowance);
    /* Where the noise rivals the field, the nodes have come close to a source or a null. */
    if (order < 0 || !(noise < 0.1 * weakest)) {
        split(interpolant, of);
        return true;
    }
    of->series = series_of(coefficients, order, allowance, error);
    if (!of->series) return false;
    const struct image *image = image_holding(&interpolant->symmetry, witness.point);
    const vector fitted = fitted_at(of, image, original_of_point(image, witness.point));
    if (norm(minus(fitted, witness.value)) > witness_leeway * allowance) {
        free(of->series);
        of->series = NULL;
        split(interpolant, of);
    }
    return true;
}
