/* The tree over sorted sources and points, grown on the device a level at a time. kernels/tree.h
 * says when a cell splits. */
#ifndef NBC_FMM_TREE_H
#define NBC_FMM_TREE_H

#include "fmm/sort.h"

typedef struct {
    nbc_grid root;
    nbc_split_job splits[NBC_LEVELS];

    int levels;
    int64_t count[NBC_LEVELS]; /* of cells */
    nbc_level_flags flags[NBC_LEVELS];
    struct {
        nbc_buffer cells[NBC_LEVELS], flags, weights, host_weights;
    } buffers;
} nbc_tree;

/* Around the two boxes, for leaves of about `leaf` points as nbc_model_leaf gives them. */
nbc_grid nbc_choose_root(const nbc_attempt *attempt, const nbc_survey *sources,
                         const nbc_survey *points, int64_t leaf);

/* By the tree's root and splits. */
nbc_status nbc_grow_tree(const nbc_attempt *attempt, nbc_sorter *sorter,
                         const nbc_buffer *source_keys, const nbc_buffer *point_keys,
                         nbc_tree *tree);

/* Cuts the sorted points into runs of equal modelled cost. `starts` gets where each begins, and the
 * end; `cost` is that of all, in pairs of the direct sum. */
nbc_status nbc_divide_tree(const nbc_attempt *attempt, nbc_tree *tree, int parts, int64_t *starts,
                           double *cost);

static inline void *nbc_cells(const nbc_tree *tree, int level) {
    return level < 0 ? NULL : tree->buffers.cells[level].handle;
}

#endif
