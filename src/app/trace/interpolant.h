/* Polynomials that stand in for the sum, where lines keep coming back. An octree's cell is fitted
 * once the sums made in it have cost a fair part of a fit, and is split if that fit is poor. So a
 * short line never pays for one, and a field that is not smooth keeps being summed. */
#ifndef APP_INTERPOLANT_H
#define APP_INTERPOLANT_H

#include "app/trace/series.h"
#include "app/trace/symmetry.h"

/* A cell has a grid of Chebyshev's extrema, with so many to a side. Its nodes are the quarter whose
 * three indices are all even or all odd, which is enough for total degrees up to CELL_SIDE - 2. */
enum { CELL_SIDE = GRID_SIDE, CELL_NODES = CELL_SIDE * CELL_SIDE * CELL_SIDE / 4 };

/* A value of the field, and how far it may be off. */
struct sample {
    vector value;
    double noise;
};

struct interpolant {
    double accuracy;
    vector uniform; /* the part of the field that has no source, which the caller may set */
    /* The caller may set it before the first fit. A cell's nodes are spread over all its images, so
     * its series does not converge where the symmetry fails. */
    struct symmetry symmetry;
    double widest; /* a wider cell is split without a fit */
    struct cell *cells;
    int64_t count, capacity, fitted;
    double transform[CELL_SIDE][CELL_SIDE]; /* from values at the nodes to coefficients */
};

/* It covers the cube within `reach` of the origin. */
bool interpolant_open(struct interpolant *interpolant, double reach, double accuracy,
                      struct error *error);
void interpolant_close(struct interpolant *interpolant);

/* Before the first visit: fits no cell that is wider than this, and moves the cells off the planes
 * of the axes, where a node could lie on a wire. */
void interpolant_confine(struct interpolant *interpolant, double widest);

/* The fitted cell that a line was last in, and which image of it. Zero at first. */
struct whereabouts {
    const struct cell *cell;
    const struct image *image;
};

/* False if the point must be summed. Threads may call it side by side. */
bool interpolant_sample(const struct interpolant *interpolant, const double point[3],
                        struct whereabouts *last, struct sample *sample);

/* Notes a sum at this point, which costs as much as `cost` nodes. Returns the cell if that makes it
 * due for a fit, and else -1. */
int64_t interpolant_visit(struct interpolant *interpolant, vector point, double cost);

/* A point of a cell that a line has come to, and the sum there. */
struct witness {
    vector point, value;
};

/* The points at which a due cell needs the field; and its fit to the values there, which must also
 * hold for the witness. */
void interpolant_nodes(const struct interpolant *interpolant, int64_t cell, vector *points);
bool interpolant_fit(struct interpolant *interpolant, int64_t cell, const vector *values,
                     double noise, struct witness witness, struct error *error);

#endif
