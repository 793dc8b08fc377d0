#include "app/common/shares.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

int64_t even_start(int64_t items, int64_t parts, int64_t part) {
    const int64_t left_over = items % parts;
    return items / parts * part + (part < left_over ? part : left_over);
}

/* The sum of the rates; 0 if they are absent or cannot be used. */
static double total_rate(int parts, const double *rate) {
    double total = 0;
    for (int p = 0; rate && p < parts; p++) {
        if (rate[p] < 0) return 0;
        total += rate[p];
    }
    return isfinite(total) ? total : 0;
}

void share_items(int64_t items, int parts, const double *rate, int64_t *start) {
    const double total = total_rate(parts, rate);
    double before = 0;
    for (int p = 0; p < parts; p++) {
        if (total > 0) {
            start[p] = llround((double)items * (before / total));
            before += rate[p];
        } else {
            start[p] = even_start(items, parts, p);
        }
    }
    start[parts] = items;
}

/* Gives each part in turn what it can do by the deadline; true if nothing is left. */
static bool fill(int64_t systems, const int64_t *size, int parts, const double *rate,
                 double deadline, int64_t *start) {
    int64_t next = 0;
    for (int p = 0; p < parts; p++) {
        start[p] = next;
        const double capacity = deadline * (rate ? rate[p] : 1);
        for (double pairs = 0; next < systems; next++) {
            pairs += (double)size[next] * (double)size[next];
            if (pairs > capacity) break;
        }
    }
    start[parts] = systems;
    return next == systems;
}

void share_systems(int64_t systems, const int64_t *size, int parts, const double *rate,
                   int64_t *start) {
    const double total = total_rate(parts, rate);
    if (total == 0) rate = NULL;
    double pairs = 0;
    for (int64_t s = 0; s < systems; s++)
        pairs += (double)size[s] * (double)size[s];

    /* Bisect for the earliest deadline that can be met. The upper bound is twice the time that the
     * average part would take alone. */
    double missed = 0;
    double met = 2 * pairs / (rate ? total / parts : 1);
    for (int step = 0; step < 60; step++) {
        const double middle = 0.5 * (missed + met);
        if (fill(systems, size, parts, rate, middle, start))
            met = middle;
        else
            missed = middle;
    }
    (void)fill(systems, size, parts, rate, met, start);
}
