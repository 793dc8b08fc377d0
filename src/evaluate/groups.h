/* Sorting one rank's particles or points into groups, and making a set of each. */
#ifndef NBC_EVALUATE_GROUPS_H
#define NBC_EVALUATE_GROUPS_H

#include "evaluate/sifting.h"

typedef struct {
    const nbc_set *whole;
    nbc_buffer labels; /* on the host: a byte for each row */
    nbc_picker picker; /* lists the rows of `picked` */
    nbc_set picked;
} nbc_groups;

void nbc_release_groups(nbc_groups *groups);

/* Group g is what passes sieve g, and group `count` the rest. No row may pass two. */
nbc_status nbc_make_groups(nbc_context *context, nbc_sifting *sifting, const nbc_set *whole,
                           const nbc_sieve *sieves, int count, nbc_groups *groups);

typedef enum { NBC_MEMBERS, NBC_OTHERS } nbc_membership;

/* Makes `picked` a set of this kind. It keeps the whole's types, which tell how its positions were
 * rounded, and its device. */
nbc_status nbc_pick_group(nbc_context *context, nbc_groups *groups, nbc_set_kind kind, int group,
                          nbc_membership which);

#endif
