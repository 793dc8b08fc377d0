/* Launching a level's m2l, in steps of bounded work. */
#ifndef NBC_FMM_M2L_H
#define NBC_FMM_M2L_H

#include "fmm/lists.h"
#include "fmm/operators.h"

/* One channel of one level. */
typedef struct {
    const nbc_tree *tree;
    const nbc_lists *lists;
    int level;
    int64_t channels, channel;
    const nbc_operator *with;
    const nbc_buffer *moments, *locals;
    nbc_buffer *slots;    /* a device's partial sums */
    nbc_buffer *halves;   /* the moments, split for the tensor cores */
    double progress_goal; /* the work that counts as done once the whole far field is */
} nbc_m2l;

/* The most that the slots take. m2m borrows their buffer, and is the CPU's only use for it. */
int64_t nbc_slot_bytes(const nbc_attempt *attempt);

/* What the halves take for a level of so many cells. */
int64_t nbc_halves_bytes(const nbc_attempt *attempt, int64_t cells);

/* Each adds to the locals. The second is for the top grid of a periodic tree. */
nbc_status nbc_run_m2l(const nbc_attempt *attempt, const nbc_m2l *m2l);
nbc_status nbc_run_lattice_m2l(const nbc_attempt *attempt, const nbc_m2l *m2l);

#endif
