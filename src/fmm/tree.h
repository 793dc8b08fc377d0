/* The tree over sorted sources and points, grown on the device a level at a time. kernels/tree.h
 * says when a cell splits. */
#ifndef NBC_FMM_TREE_H
#define NBC_FMM_TREE_H

#include "fmm/sort.h"

typedef struct {
    nbc_grid root;
    nbc_top_grid top;
    nbc_split_job splits[NBC_LEVELS];

    int levels;
    int64_t count[NBC_LEVELS]; /* of cells */
    nbc_level_flags flags[NBC_LEVELS];
    double cost;     /* of this rank's points, in pairs of the direct sum */
    int64_t weighed; /* points that stand for equally many */
    struct {
        nbc_buffer cells[NBC_LEVELS], flags, octants;
        nbc_buffer weights, weighed_keys, host_weights; /* floats, and the points' keys */
    } buffers;
} nbc_tree;

/* Around all ranks' sources and points, for leaves of about `leaf` points as nbc_model_leaf gives
 * them. In open space only. */
nbc_grid nbc_choose_root(const nbc_attempt *attempt, int64_t leaf);

/* A tree that is growing by its root and splits. */
typedef struct {
    const nbc_attempt *attempt;
    nbc_sorter *sorter;
    const nbc_buffer *source_keys, *point_keys;
    nbc_tree *tree;
} nbc_growth;

/* Growing is these calls in their order, with the middle two repeated for each level. Linking
 * decides which cells split their points. Splitting adds a level if any cell has children, and
 * takes other ranks' parcels, or NULL. Finishing also weighs the tree. */
nbc_status nbc_plant_tree(const nbc_growth *growth);
nbc_status nbc_link_level(const nbc_growth *growth, int level);
nbc_status nbc_split_level(const nbc_growth *growth, int level, void *parcels);
nbc_status nbc_finish_tree(const nbc_growth *growth);

/* The levels from the first to the last that has translations; none if `first` is over `last`. */
typedef struct {
    int first, last;
} nbc_levels;
nbc_levels nbc_far_levels(const nbc_tree *tree);

/* How many items share each cell of a level, in a pass over its leaves' points. A leaf may hold all
 * of them, and a GPU is slow with one thread. */
static inline int64_t nbc_lanes_for(const nbc_attempt *attempt, int64_t cells) {
    return nbc_is_on_host(attempt) ? 1 : nbc_clamp((1 << 16) / cells, 1, 1024);
}

static inline void *nbc_cells(const nbc_tree *tree, int level) {
    return level < 0 ? NULL : tree->buffers.cells[level].handle;
}

#endif
