/* What the host tells the fast multipole method's kernels. */
#ifndef NBC_KERNELS_FMM_JOBS_H
#define NBC_KERNELS_FMM_JOBS_H

#include "kernels/jobs.h"

enum {
    NBC_KEY_LEVELS = 21, /* below the root: three bits each, in a 63-bit Morton key */
    NBC_LEVELS = NBC_KEY_LEVELS + 1,
    NBC_NEIGHBOURS = 27, /* a cell is its own middle one */
    NBC_FAR_CELLS = 189, /* that a cell translates from, at most */
    NBC_DIGITS = 256,    /* of the radix sort */
    NBC_MAX_ORDER = 24,
    NBC_MAX_CHANNELS = 8,
    NBC_PERMUTATIONS = 6,                    /* of the axes */
    NBC_MOST_IN_A_PERMUTATION = 96,          /* of the translations */
    NBC_ROW_BLOCK = 16,                      /* rows of a translation that are stored together */
    NBC_STEP_TERMS = 8,                      /* columns that the tensor cores take together */
    NBC_CELL_RUN = 32,                       /* cells that are translated to together */
    NBC_TRANSLATING_GROUP = 4 * NBC_CELL_RUN /* threads, on a GPU */
};

/* The rows that each of those threads makes, as its registers allow. */
#define NBC_ROWS_PER_THREAD(is_double) ((is_double) ? 8 : 16)

/* Those that a whole group makes on the tensor cores. */
#define NBC_TENSOR_ROWS(is_double) ((is_double) ? 64 : 96)

/* Where a row of a block is stored for them, so that a warp's reads fall in different banks. */
#define NBC_TENSOR_ROW(row, column) ((row) ^ ((column)&2) * 4)

/* A cell of one level of the tree. Its sources and points are runs of the sorted sets; it has no
 * points below the level at which they met their near field. Absent cells are -1. */
typedef struct {
    int32_t at[3];
    int32_t first_source, sources, first_point, points;
    int32_t splits_points, splits_sources;
    int32_t source_octants; /* a bit for each child that has sources */
    int32_t parent, child[8], neighbour[NBC_NEIGHBOURS];
} nbc_cell;

/* Each is set if it holds for any of a level's cells. */
typedef struct {
    int32_t has_translations, has_point_leaves;
} nbc_level_flags;

/* One of the 316 offsets from a cell to those well apart from it, and its translation: a square of
 * `size` coefficients, stored from `start` as [row block][column][NBC_ROW_BLOCK]. Only 16 matrices
 * differ; the rest are those with axes swapped and mirrored. */
typedef struct {
    int32_t to_source[3], flips, size, start;
} nbc_translation;

/* The root's corner, and the width of a cell of some level. */
typedef struct {
    nbc_number corner[3], width;
} nbc_grid;

/* Where sources have cores of their own, a packed core becomes t = (core - middle) * scale, and its
 * source is shared among `count` channels, each of one core size, by interpolating in t. */
typedef struct {
    int64_t count;
    nbc_number node[NBC_MAX_CHANNELS];
} nbc_channels;

typedef struct {
    nbc_grid grid; /* of the deepest level */
    int64_t stride;
} nbc_key_job;

typedef struct {
    int64_t count, chunk, chunks;
    int64_t shift;                    /* of the digit being sorted */
    int64_t first_value, first_total; /* in a scan: where each starts in its buffer */
} nbc_chunk_job;

typedef struct {
    int64_t first;
    int64_t is_record; /* 1 for rows of eight numbers, 0 for four */
} nbc_permute_job;

typedef struct {
    nbc_layout from;
    int64_t columns;
} nbc_pick_job;

/* Costs are in pairs of the direct sum. */
typedef struct {
    int64_t level, may_split, padding;
    int64_t is_for_gpu;
    nbc_number translation_cost, cell_cost, point_cost;
    nbc_number most_pairs; /* if not zero, this decides in place of the costs */
} nbc_split_job;

typedef struct {
    nbc_split_job costs;
    int64_t step; /* between the sorted points whose cost is wanted */
} nbc_weigh_job;

typedef struct {
    nbc_range points; /* this rank's part of the sorted points */
    int64_t span, first_task;
} nbc_list_job;

typedef struct {
    nbc_range points;
    int64_t parents;
} nbc_target_job;

typedef struct {
    nbc_grid grid;
    int64_t order, coefficients;
    nbc_channels channels, child_channels;
    nbc_number core_middle, core_scale;
} nbc_upward_job;

typedef struct {
    nbc_grid grid;
    nbc_range points;
    int64_t order, coefficients, has_parent;
    int64_t mode, span, first_task;
} nbc_downward_job;

typedef struct {
    nbc_range points;
    nbc_range cells;                            /* for a GPU, of the list of targets */
    nbc_range by_permutation[NBC_PERMUTATIONS]; /* the translations, largest first */
    int64_t coefficients, padded_terms, channels, channel;
    int64_t permutation; /* the one that the CPU takes */
    int64_t batches;
    int64_t parts; /* into which a GPU deals each permutation's translations */
    int64_t on_tensor_cores;
} nbc_translate_job;

/* ---- The check of a tolerance ---- */

/* What the indicators of error need of a cell. All levels' are in one array. Sizes are those of the
 * moments and of the absolute strengths. */
typedef struct {
    int32_t at[3], first_source, sources, parent;
    float own[2], far[2]; /* of its sources, and of those that it translates from */
} nbc_cell_summary;

typedef struct {
    nbc_range points;
    int64_t order, channels, has_parent;
    int64_t first, first_child, first_parent; /* where each level's summaries start */
    nbc_number decay; /* of the error, from the nearest offset to the next */
} nbc_summary_job;

typedef struct {
    nbc_grid root;
    nbc_range points;
    int64_t order, span, law, outputs, is_narrowed;
    nbc_number truncation; /* the usual relative error at this order */
    struct {
        int64_t first, end_of_tasks;
    } level[NBC_LEVELS];
} nbc_indicator_job;

enum { NBC_STRATA = 61 }; /* a prime, which the rows of a grid seldom repeat by */
enum { NBC_LARGEST, NBC_BY_WEIGHT, NBC_BY_CHANCE, NBC_PICKS };

/* The point with the highest score so far; its row is -1 if there is none. */
typedef struct {
    int64_t row;
    nbc_number weight, score;
} nbc_candidate;

typedef struct {
    nbc_number norm;
    nbc_candidate pick[NBC_PICKS];
} nbc_stratum;

typedef struct {
    nbc_layout layout;
    nbc_range points;
    int64_t columns, rows_each, draws, is_sorted;
    int64_t width, place; /* of a run's strata, and of this array's among them */
} nbc_strata_job;

typedef struct {
    int64_t width, runs, runs_each;
} nbc_merge_job;

#endif
