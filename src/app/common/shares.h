/* Dividing work among ranks. Part p gets the consecutive items from start[p] up to start[p + 1],
 * so `start` has one entry more than there are parts. `rate` is NULL for even shares. */
#ifndef APP_SHARES_H
#define APP_SHARES_H

#include <stdint.h>

/* Where an even share starts; the first parts take what is left over. */
int64_t even_start(int64_t items, int64_t parts, int64_t part);

/* Items of equal cost, in proportion to the rates. */
void share_items(int64_t items, int parts, const double *rate, int64_t *start);

/* Whole systems, each costing the square of its size, so that the last part to finish does so as
 * early as can be. */
void share_systems(int64_t systems, const int64_t *size, int parts, const double *rate,
                   int64_t *start);

static inline int64_t share_size(const int64_t *start, int part) {
    return start[part + 1] - start[part];
}

#endif
