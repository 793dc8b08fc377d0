/* The tree on a device, and the jobs and buffers of the kernels that sort the points and build it.
 */
#ifndef NBC_KERNELS_TREE_JOBS_H
#define NBC_KERNELS_TREE_JOBS_H

#include "kernels/jobs.h"

enum {
    NBC_KEY_LEVELS = 21, /* below the root: three bits each, in a 63-bit Morton key */
    NBC_LEVELS = NBC_KEY_LEVELS + 1,
    NBC_NEIGHBOURS = 27, /* including the cell itself, in the middle */
    NBC_FAR_CELLS = 189, /* the longest interaction list */
    NBC_DIGITS = 256,    /* of the radix sort */
};

/* A cell with more sources is split if it may be, so that p2m has many short items. */
enum { NBC_LEAF_SOURCES = 512 };

/* A level with no more cells is sliced instead, if none of them splits its points. Its sources may
 * be a far cluster, which would take all the remaining levels and still be in one cell. */
enum { NBC_FEW_CELLS = 4 };

/* A cell of one level of the tree. `sources` and `points` count this rank's, which are runs of its
 * sorted sets; a ghost cell has none. The children of a cell that does not split its points have
 * sources only. The parent, children and neighbours are indices into their own levels, or -1 if
 * absent. A level's cells are in Morton order. */
typedef struct {
    int64_t all_sources,
        all_points;       /* on all ranks, if this rank's points have a use for the cell */
    int64_t near_sources; /* in all its neighbours, */
    int32_t near_cells;   /* of which so many have any */
    int32_t at[3];
    int32_t first_source, sources, first_point, points;
    int32_t
        first_near; /* where the near field finds all its sources: its own run, or a ghost copy */
    int32_t first_parcel; /* of other ranks' answers about it, or -1 */
    int32_t splits_points, splits_sources;
    int32_t source_octants,
        own_octants; /* a bit for each child with sources: any, and this rank's */
    int32_t parent, child[8], neighbour[NBC_NEIGHBOURS];
} nbc_cell;

/* Where each octant's sources and points start, and where the last end. */
typedef struct {
    int32_t sources[9], points[9];
} nbc_octants;

/* What a rank wants of a cell that it does not hold whole. */
enum { NBC_WANTS_CHILDREN = 1, NBC_WANTS_SOURCES = 2 };
typedef struct {
    uint64_t key; /* the cell's lowest */
    int32_t cell, wants;
} nbc_request;

/* One rank's part of a requested cell, counted by octant. Both ranks keep it, each with its own
 * index of the cell and its own place for the sources, and with the other one's rank. */
typedef struct {
    int32_t cell, wants, first_source, rank;
    int32_t sources[8], points[8];
} nbc_parcel;

/* Each is set if it holds for any of a level's cells. */
typedef struct {
    int32_t has_translations, has_point_leaves, splits_points;
    int32_t has_crowded_leaves; /* with over NBC_LEAF_SOURCES; only the last level can */
} nbc_level_flags;

/* The root's corner, and the width of a cell of some level. In open space cells are cubes, and the
 * last two are 1. With periods, a cell's sides are its width times `aspect`, and the box fills only
 * a part of the root's. */
typedef struct {
    nbc_number corner[3], width;
    nbc_number aspect[3], filled[3];
} nbc_grid;

/* The level whose cells tile a periodic box. Their neighbours wrap around it, and the cells above
 * them only lead down. In open space it is the root. */
typedef struct {
    int64_t level, cells[3], is_periodic[3];
} nbc_top_grid;

/* How many offsets between its cells differ, but for mirroring. */
#define NBC_OFFSETS_ALONG(top, axis)                                                               \
    ((top)->is_periodic[axis] ? (top)->cells[axis] / 2 + 1 : (top)->cells[axis])

/* clang-format off */

/* An item is `step` rows, of which it takes one at random. Keys are clamped to this rank's, as the
 * rank that sent a row here may have rounded its key differently. */
typedef struct {
    nbc_grid grid;  /* of the deepest level */
    int64_t stride; /* numbers to a packed row */
    int64_t rows, step, first_key, last_key;
    int64_t are_segments; /* which go by their middles */
} nbc_key_job;
#define NBC_BUFFERS_make_key(X) X(const real, packed) X(uint64_t, keys) X(int32_t, rows)

/* An item is a chunk of `chunk` values. The counters are [digit][chunk]: zero before count_digits,
 * and scanned before place_digits. */
typedef struct {
    int64_t count, chunk, chunks;
    int64_t shift;                    /* of the digit being sorted */
    int64_t first_value, first_total; /* for total_chunk: where each starts in its buffer */
} nbc_chunk_job;
#define NBC_BUFFERS_total_chunk(X) X(const int32_t, values) X(int32_t, totals)
#define NBC_BUFFERS_scan_chunk(X) X(int32_t, values) X(const int32_t, totals)
#define NBC_BUFFERS_count_digits(X) X(int32_t, counters) X(const uint64_t, keys)
#define NBC_BUFFERS_place_digits(X) \
    X(int32_t, counters) X(const uint64_t, keys) X(const int32_t, rows) X(uint64_t, sorted_keys) \
    X(int32_t, sorted_rows)

typedef struct {
    int64_t is_record; /* 1 for rows of eight numbers, 0 for four */
} nbc_permute_job;
#define NBC_BUFFERS_permute_quad(X) X(const int32_t, rows) X(const real, packed) X(real, sorted)
#define NBC_BUFFERS_point_of_source(X) X(const real, sources) X(real, points)

typedef struct {
    nbc_layout from;
    int64_t columns;
} nbc_pick_job;
#define NBC_BUFFERS_pick_row(X) X(const int64_t, rows) X(const void, from) X(void, picked)

/* The unit of cost is one pair of the direct sum. Here and below, a count_ kernel fills `counts`,
 * and the kernel after it takes their exclusive scan as `offsets`. `flags` has an entry a level. */
typedef struct {
    int64_t level, may_split, may_split_sources, padding;
    int64_t is_for_gpu;
    nbc_top_grid top;
    int64_t cells; /* of the level; set for each launch, */
    int64_t may_end; /* as is this: whether the level may be sliced */
    nbc_number translation_cost, cell_cost, point_cost;
    nbc_number most_pairs; /* if not zero: split any cell with more near pairs, at any cost */
} nbc_split_job;
#define NBC_BUFFERS_link_cell(X) \
    X(nbc_cell, cells) X(nbc_level_flags, flags) X(const nbc_cell, parents)
#define NBC_BUFFERS_count_children(X) \
    X(nbc_cell, cells) X(int32_t, counts) X(nbc_octants, octants) X(nbc_level_flags, flags) \
    X(const uint64_t, source_keys) X(const uint64_t, point_keys) X(const nbc_parcel, parcels)
#define NBC_BUFFERS_make_children(X) \
    X(nbc_cell, cells) X(const int32_t, offsets) X(const nbc_octants, octants) \
    X(nbc_cell, children) X(const nbc_parcel, parcels)

/* In this job and the next, an item is a lane and a cell. The lanes share a leaf's points. */
typedef struct {
    nbc_split_job costs;
    int64_t lanes;
    int64_t step; /* every step-th sorted point gives its modelled cost and its key */
} nbc_weigh_job;
#define NBC_BUFFERS_weigh_points(X) \
    X(const nbc_cell, cells) X(float, weights) X(const uint64_t, point_keys) X(uint64_t, keys)

/* All levels' tasks, and then their targets, are counted in one array for one scan. `tally` is what
 * the host reads back: how many of each every level has, and the pairs in each bundle of tasks. */
enum { NBC_TALLY_OF_TASKS = 0, NBC_TALLY_OF_TARGETS = NBC_LEVELS, NBC_TALLY_OF_PAIRS = 2 * NBC_LEVELS };
enum { NBC_BUNDLE = 64 };

typedef struct {
    int64_t level, cells, lanes, span, first_count;
    int64_t around[3]; /* the level's cells in a period; 0 along an open axis */
} nbc_list_job;
#define NBC_BUFFERS_count_tasks(X) X(const nbc_cell, cells) X(int32_t, counts)
#define NBC_BUFFERS_make_tasks(X) \
    X(const nbc_cell, cells) X(const int32_t, offsets) X(nbc_task, tasks) X(nbc_range, ranges) \
    X(int32_t, task_cells) X(float, task_pairs) X(int64_t, tally)

typedef struct {
    int64_t task_counts; /* so many of the counts are of tasks */
} nbc_bundle_job;
#define NBC_BUFFERS_total_bundle(X) X(const int32_t, offsets) X(const float, task_pairs) X(int64_t, tally)

typedef struct {
    int64_t level, first_count;
    int64_t parents; /* how many cells the level above has */
} nbc_target_job;
#define NBC_BUFFERS_count_target(X) \
    X(const nbc_cell, cells) X(int32_t, counts) X(const nbc_cell, parents)
#define NBC_BUFFERS_list_target(X) \
    X(const int32_t, offsets) X(const nbc_cell, parents) X(int32_t, targets) X(int64_t, tally)

typedef struct {
    int64_t slices, numbers; /* of each leaf */
} nbc_slice_job;
#define NBC_BUFFERS_slice_leaf(X) X(const nbc_cell, leaves) X(nbc_cell, slices)
#define NBC_BUFFERS_add_up_slices(X) X(const nbc_cell, leaves) X(const real, parts) X(real, totals)

/* clang-format on */
#endif
