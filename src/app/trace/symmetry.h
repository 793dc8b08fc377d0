/* The symmetries of a toroidal field: turns by whole periods about the z axis, and a stellarator's
 * half turn about the x axis, which also reverses the field. They let one fit serve many places. */
#ifndef APP_SYMMETRY_H
#define APP_SYMMETRY_H

#include "app/common/space.h"

#include <stdbool.h>

enum { MOST_PERIODS = 20 };

static inline vector vector_of(const double v[3]) {
    return (vector){v[0], v[1], v[2]};
}

/* A half turn, if any, and then the turn about z that has this cosine and sine. */
struct image {
    double cosine, sine;
    bool is_flipped;
};

struct symmetry {
    int periods, count;
    struct image images[2 * MOST_PERIODS]; /* the flipped ones last */
};

struct symmetry symmetry_of(int periods, bool has_flip);

/* Which image of the wedge just above phi = 0 holds the point. */
const struct image *image_holding(const struct symmetry *symmetry, vector point);

static inline vector turned(const struct image *image, double way, vector v) {
    const double sine = way * image->sine;
    return (vector){image->cosine * v.x - sine * v.y, image->cosine * v.y + sine * v.x, v.z};
}

static inline vector flipped_point(const struct image *image, vector point) {
    return image->is_flipped ? (vector){point.x, -point.y, -point.z} : point;
}

static inline vector flipped_field(const struct image *image, vector field) {
    return image->is_flipped ? (vector){-field.x, field.y, field.z} : field;
}

/* From that wedge to an image, and back. */
static inline vector image_of_point(const struct image *image, vector point) {
    return turned(image, 1, flipped_point(image, point));
}

static inline vector image_of_field(const struct image *image, vector field) {
    return turned(image, 1, flipped_field(image, field));
}

static inline vector original_of_point(const struct image *image, vector point) {
    return flipped_point(image, turned(image, -1, point));
}

static inline vector original_of_field(const struct image *image, vector field) {
    return flipped_field(image, turned(image, -1, field));
}

/* To find the symmetry, the field is needed at so many probes around each of some points. */
enum { PROBES = MOST_PERIODS + 1 };
void symmetry_probes(vector near, vector probes[PROBES]);

/* The largest that holds to `limit` at all those. */
struct symmetry symmetry_find(const vector *fields, int points, double limit);

#endif
