#include "app/trace/symmetry.h"

static struct image turn_by(int periods, int turns) {
    const double angle = 2 * M_PI * (turns % periods) / periods;
    return (struct image){cos(angle), sin(angle), false};
}

struct symmetry symmetry_of(int periods, bool has_flip) {
    struct symmetry symmetry = {.periods = periods, .count = has_flip ? 2 * periods : periods};
    for (int i = 0; i < symmetry.count; i++) {
        symmetry.images[i] = turn_by(periods, i);
        symmetry.images[i].is_flipped = i >= periods;
    }
    return symmetry;
}

const struct image *image_holding(const struct symmetry *symmetry, vector point) {
    const struct image *nearest = symmetry->images;
    for (const struct image *image = nearest + 1; image < symmetry->images + symmetry->periods;
         image++)
        if (turned(image, -1, point).x > turned(nearest, -1, point).x) nearest = image;
    const bool is_flipped = symmetry->count > symmetry->periods && turned(nearest, -1, point).y < 0;
    return is_flipped ? nearest + symmetry->periods : nearest;
}

/* Probe 0 is flipped, and probe n is turned by one of n periods: so probe 1 is the point itself. */
static struct image image_of_probe(int probe) {
    return probe == 0 ? (struct image){1, 0, true} : turn_by(probe, 1);
}

/* Lines often start in a plane of symmetry, where a test would say less. */
void symmetry_probes(vector near, vector probes[PROBES]) {
    const vector point = plus(near, norm(near), (vector){0.003, 0.07, 0.011});
    for (int probe = 0; probe < PROBES; probe++) {
        const struct image image = image_of_probe(probe);
        probes[probe] = image_of_point(&image, point);
    }
}

static bool holds(const vector *fields, int points, int probe, double limit) {
    const struct image image = image_of_probe(probe);
    for (; points > 0; points--, fields += PROBES)
        if (!(norm(minus(original_of_field(&image, fields[probe]), fields[1])) <
              limit * norm(fields[1])))
            return false;
    return true;
}

struct symmetry symmetry_find(const vector *fields, int points, double limit) {
    int periods = MOST_PERIODS;
    while (periods > 1 && !holds(fields, points, periods, limit))
        periods--;
    return symmetry_of(periods, holds(fields, points, 0, limit));
}
