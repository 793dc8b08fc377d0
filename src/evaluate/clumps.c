#include "evaluate/clumps.h"

#include <float.h>
#include <math.h>

/* A zone reaches this part of the side from its centre: far more than the deepest cells, so that
 * few close pairs straddle its faces. */
static const double zone_reach = 0x1p-14;

/* Two glimpsed rows may be close by chance. */
enum { FEWEST_PAIRS = 4 };

enum { BUCKETS = 4093 }; /* a prime, so that a grid does not fall into a few */

void nbc_release_clumps(nbc_clumps *clumps) {
    nbc_release_groups(&clumps->particles);
    nbc_release_groups(&clumps->points);
    NBC_RELEASE_ALL(clumps->outputs);
}

static bool are_within(const double a[3], const double b[3], double reach) {
    return fabs(a[0] - b[0]) <= reach && fabs(a[1] - b[1]) <= reach && fabs(a[2] - b[2]) <= reach;
}

/* Space is cut into cubes, and a cube's bucket follows from the sum of its three indices. So the
 * buckets of cubes that touch are at most 3 apart. Cubes that are too far out to count share one.
 */
static unsigned bucket_of(const double position[3], const double origin[3], double per_cube) {
    const double limit = 0x1p40;
    uint64_t sum = 0;
    for (int c = 0; c < 3; c++) {
        const double index = (position[c] - origin[c]) * per_cube;
        sum += (uint64_t)(int64_t)(index > -limit ? (index < limit ? index : limit) + limit : 0);
    }
    return sum % BUCKETS;
}

/* Counts the particles in each point's near field at the deepest level, if the root is half as wide
 * again as the box. Those that are on the point do not count, as no tree would part them. */
static void count_near(const nbc_glimpse *particles, const nbc_glimpse *points, double side,
                       int near[NBC_GLIMPSED]) {
    const double reach = ldexp(1.5 * 1.5 * side, -NBC_KEY_LEVELS);
    const double per_cube = 1 / fmax(2 * reach, DBL_MIN);
    const double *origin = particles->position[0];
    int16_t first[BUCKETS] = {0}; /* each bucket lists its particles, counted from 1 */
    int16_t next[1 + NBC_GLIMPSED];
    for (int i = 1; i <= particles->count; i++) {
        int16_t *list = &first[bucket_of(particles->position[i - 1], origin, per_cube)];
        next[i] = *list;
        *list = (int16_t)i;
    }
    for (int p = 0; p < points->count; p++) {
        const double *point = points->position[p];
        const unsigned middle = BUCKETS + bucket_of(point, origin, per_cube);
        near[p] = 0;
        for (unsigned bucket = middle - 3; bucket <= middle + 3; bucket++) {
            for (int i = first[bucket % BUCKETS]; i > 0; i = next[i]) {
                const double *particle = particles->position[i - 1];
                near[p] += are_within(particle, point, reach) && !are_within(particle, point, 0);
            }
        }
    }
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
    count_near(particles, points, side, near);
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
