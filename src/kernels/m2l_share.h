/* How m2l is divided among groups of threads on CUDA and OpenCL.
 *
 * A group takes a batch of target cells, some rows of their expansions, and a part of one
 * permutation's translations. The cells of a batch are mostly of one octant, so their interaction
 * lists have the same offsets. Each part writes its own slot, laid out
 * [slot][batch][number][place], and add_slots adds the slots in a fixed order. */
#ifndef NBC_KERNELS_M2L_SHARE_H
#define NBC_KERNELS_M2L_SHARE_H

#include "kernels/downward.h"

/* One group's work. Its translation t is first[t * step]. */
typedef struct {
    GLOBAL const nbc_translation *first;
    GLOBAL const int32_t *places; /* where its permutation's terms are in an expansion */
    GLOBAL real *slot;            /* where its results go */
    int count, step, first_row, batch;
} m2l_share;

/* The source cell for each of a group's translations and targets, or -1 if there is nothing to do.
 */
typedef struct {
    int32_t source[NBC_MOST_IN_A_PERMUTATION][NBC_CELL_RUN];
} m2l_sources;

DEVICE_FUNCTION GLOBAL real *slot_of(const nbc_m2l_job *job, GLOBAL real *slots, int slot,
                                     int batch) {
    return slots + (slot * job->batches + batch) * job->coefficients * 3 * NBC_CELL_RUN;
}

/* Groups are numbered [rows][slot][batch]. Every translation has the first rows, so the groups with
 * the most work start first. */
DEVICE_FUNCTION void find_share(const nbc_m2l_job *job, const m2l_buffers *buffers, int group_rows,
                                m2l_share *share) {
    const int parts = (int)job->parts / NBC_PERMUTATIONS;
    const int batches = (int)job->batches;
    const int slot = (int)GROUP / batches % (NBC_PERMUTATIONS * parts);
    nbc_range all = job->by_permutation[0];
    UNROLL
    for (int p = 1; p < NBC_PERMUTATIONS; p++) {
        if (p == slot / parts) all = job->by_permutation[p];
    }
    share->first = buffers->translations + all.first + slot % parts;
    share->count = ((int)all.count - slot % parts + parts - 1) / parts;
    share->step = parts;
    share->first_row = (int)GROUP / batches / (NBC_PERMUTATIONS * parts) * group_rows;
    share->batch = (int)GROUP % batches;
    share->places = buffers->places + slot / parts * job->padded_terms;
    share->slot = slot_of(job, buffers->slots, slot, share->batch);
}

DEVICE_FUNCTION void find_sources(const nbc_m2l_job *job, const m2l_buffers *buffers,
                                  const m2l_share *share, SHARED m2l_sources *found) {
    const int place = (int)THREAD % NBC_CELL_RUN;
    const int32_t target = target_in_batch(job, buffers->targets, share->batch, place);
    for (int t = (int)THREAD / NBC_CELL_RUN; t < share->count; t += NBC_M2L_GROUP / NBC_CELL_RUN) {
        const nbc_translation how = share->first[t * share->step];
        found->source[t][place] =
            target >= 0 && share->first_row < how.size
                ? cell_beside(buffers->cells + target, buffers->parents, how.to_source)
                : -1;
    }
    BARRIER;
}

#endif
