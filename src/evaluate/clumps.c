#include "evaluate/clumps.h"

#include <math.h>

/* A zone reaches this part of the side from its centre: far more than the deepest cells, so that
 * few close pairs straddle its faces. */
static const double zone_reach = 0x1p-14;

/* Two glimpsed rows may be close by chance. */
enum { FEWEST_PAIRS = 4 };

void nbc_release_clumps(nbc_clumps *clumps) {
    nbc_release_groups(&clumps->particles);
    nbc_release_groups(&clumps->points);
    NBC_RELEASE_ALL(clumps->outputs);
}

static bool are_within(const double a[3], const double b[3], double reach) {
    return fabs(a[0] - b[0]) <= reach && fabs(a[1] - b[1]) <= reach && fabs(a[2] - b[2]) <= reach;
}

/* The particles in a point's near field at the deepest level, if the root is half as wide again as
 * the box. Those that are on the point do not count, as no tree would part them. */
static int count_near(const nbc_glimpse *particles, const double point[3], double side) {
    const double reach = ldexp(1.5 * 1.5 * side, -NBC_KEY_LEVELS);
    int count = 0;
    for (int i = 0; i < particles->count; i++) {
        const double *particle = particles->position[i];
        count += are_within(particle, point, reach) && !are_within(particle, point, 0);
    }
    return count;
}

/* The point whose zone has the most near pairs, or NULL if that is under `fewest`. */
static const double *find_centre(const nbc_glimpse *points, const int near[], double reach,
                                 double fewest) {
    const double *centre = NULL;
    for (int i = 0; i < points->count; i++) {
        int pairs = 0;
        for (int j = 0; j < points->count && near[i] > 0; j++) {
            if (are_within(points->position[i], points->position[j], reach)) pairs += near[j];
        }
        if (pairs < fewest) continue;
        centre = points->position[i];
        fewest = pairs + 1;
    }
    return centre;
}

void nbc_find_clumps(const nbc_glimpse *particles, const nbc_glimpse *points, double side,
                     double least_share, nbc_clumps *clumps) {
    const double reach = zone_reach * side;
    const double fewest = fmax(FEWEST_PAIRS, least_share * particles->count * points->count);
    int near[NBC_GLIMPSED];
    for (int i = 0; i < points->count; i++) {
        near[i] = count_near(particles, points->position[i], side);
    }
    for (clumps->count = 0; clumps->count < NBC_MOST_CLUMPS; clumps->count++) {
        const double *centre = find_centre(points, near, reach, fewest);
        if (!centre) return;
        nbc_sieve *zone = &clumps->zones[clumps->count];
        *zone = nbc_open_sieve;
        for (int c = 0; c < 3; c++) {
            zone->lowest[c] = centre[c] - reach;
            zone->highest[c] = centre[c] + reach;
        }
        for (int i = 0; i < points->count; i++) {
            if (are_within(points->position[i], centre, 3 * reach)) near[i] = 0;
        }
    }
}
