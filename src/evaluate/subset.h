/* Small copies, on the host, of some rows of an array or a set. */
#ifndef NBC_EVALUATE_SUBSET_H
#define NBC_EVALUATE_SUBSET_H

#include "data/plan.h"

/* Within one device, for a list of int64 rows there: copies the listed rows of `from` into a packed
 * array, or the rows of `from` to the listed ones of `to`. */
nbc_status nbc_gather(const nbc_buffer *rows, const nbc_buffer *to, nbc_view from, int64_t count);
nbc_status nbc_scatter(const nbc_buffer *rows, nbc_view to, nbc_view from, int64_t count);

/* Scratch space. */
typedef struct {
    nbc_buffer rows; /* on the host: the int64 rows to take, which the caller lists */
    nbc_buffer device_rows;
    nbc_buffer picked[2], strata[2]; /* on a device, and on the host */
} nbc_picker;

/* In rows. Samples differ in size, and a repeated evaluation should allocate nothing. */
static inline size_t nbc_room_for(int64_t count) {
    return (size_t)nbc_max(count, 1024);
}

/* Makes room for a list of rows, and returns it in *rows. */
nbc_status nbc_list_rows(nbc_context *context, nbc_picker *picker, int64_t count, int64_t **rows);
nbc_status nbc_pick_rows(nbc_context *context, nbc_picker *picker, nbc_view to, nbc_view from,
                         int64_t count);

/* The reverse: the rows of `from`, which is on the host or the same device, replace the listed ones
 * of `to`. */
nbc_status nbc_place_rows(nbc_context *context, nbc_picker *picker, nbc_view to, nbc_view from,
                          int64_t count);

/* The listed rows of a set's first `columns` columns, in double precision. */
nbc_status nbc_pick_subset(nbc_context *context, nbc_picker *picker, const nbc_set *from,
                           int columns, int64_t count, nbc_set *to);

/* A small part of the sources, drawn in proportion to their squared strengths, and each scaled by a
 * random factor of either sign. Their terms do not cancel, so their field shows where the terms of
 * the whole sum are large. That is where it has the most rounding. */
nbc_status nbc_thin_sources(nbc_context *context, nbc_picker *picker, const nbc_set *from,
                            nbc_set *to);

#endif
