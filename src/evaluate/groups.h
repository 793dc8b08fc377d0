/* Sorting one rank's particles or points into groups, and making a set of each. */
#ifndef NBC_EVALUATE_GROUPS_H
#define NBC_EVALUATE_GROUPS_H

#include "evaluate/sifting.h"

typedef struct {
    const nbc_set *whole;
    nbc_sifting *sifting;
    struct {
        nbc_buffer labels, rows, places; /* on the whole's device; `rows` are those of `picked` */
    } buffers;
    nbc_picker picker;
    nbc_set picked;
} nbc_groups;

void nbc_release_groups(nbc_groups *groups);

/* Group g is what passes sieve g, and group `count` the rest. No row may pass two. Picking uses
 * the sifting as scratch space. */
nbc_status nbc_make_groups(nbc_sifting *sifting, const nbc_set *whole, const nbc_sieve *sieves,
                           int count, nbc_groups *groups);

typedef enum { NBC_MEMBERS, NBC_OTHERS } nbc_membership;

/* Makes `picked` a set of this kind. It keeps the whole's types, which tell how its positions were
 * rounded, and its device. */
nbc_status nbc_pick_group(nbc_context *context, nbc_groups *groups, nbc_set_kind kind, int group,
                          nbc_membership which);

/* Replaces each of these row numbers of `picked` by that of the whole. */
nbc_status nbc_rows_in_whole(nbc_groups *groups, int64_t *rows, int64_t count);

/* `from` has a row for each of `picked`. They replace those rows of `to`, which has one for each of
 * the whole and is on the same device. */
nbc_status nbc_place_group(nbc_context *context, nbc_groups *groups, nbc_view to, nbc_view from);

#endif
