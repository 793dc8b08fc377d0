/* The fast multipole method's operators on a device, and the jobs and buffers of its two passes. */
#ifndef NBC_KERNELS_FMM_JOBS_H
#define NBC_KERNELS_FMM_JOBS_H

#include "kernels/tree_jobs.h"

enum {
    NBC_MAX_ORDER = 24,
    NBC_FAR_OFFSETS = 316,          /* in the interaction lists of all octants */
    NBC_PERMUTATIONS = 6,           /* of the axes */
    NBC_MOST_IN_A_PERMUTATION = 96, /* translations that share one permutation */
    NBC_ROW_BLOCK = 16,             /* rows of a translation that are stored together */
    NBC_STEP_TERMS = 8, /* columns that the tensor cores take together, in double precision */
    NBC_CELL_RUN = 32,  /* target cells in a batch of m2l */
    NBC_M2L_GROUP = 4 * NBC_CELL_RUN /* threads in a group of m2l on a GPU */
};

/* The length of the loops that the CPU's item kernels leave to its vectors. */
#define NBC_HOST_LANES 8

/* Of x and y, in an expansion. */
#define NBC_POWER_PAIRS(order) (((order) + 1) * ((order) + 2) / 2)

/* The rows of a local expansion that one thread of m2l computes, as its registers allow. */
#define NBC_ROWS_PER_THREAD(is_double) ((is_double) ? 8 : 16)

/* The rows that a whole group of m2l computes on the tensor cores. */
#define NBC_TENSOR_ROWS(is_double) ((is_double) ? 64 : 96)

/* The m2l translation for one of the 316 offsets in an interaction list. Its matrix is `size` by
 * `size`, stored from `start` as [row block][column][NBC_ROW_BLOCK], or for the tensor cores as
 * fmm/classes.c and halves.h describe. One matrix serves several offsets, with the axes permuted,
 * and mirrored by the bits of `flips`. */
typedef struct {
    int32_t to_source[3], flips, size, start;
} nbc_translation;

/* One level's channels, and if they are several, the variable that channels.h interpolates in.
 * `shift` and `middle` are packed cores. */
typedef struct {
    int64_t count, is_squared;
    nbc_number first_node, shift, middle, radius, reach;
} nbc_channels;

/* clang-format off */

typedef struct {
    nbc_grid grid;
    int64_t order, coefficients;
    nbc_channels channels, child_channels;
    int64_t has_child_channels; /* both are the same */
    int64_t has_twins; /* a cell that has a twin already has its moments */
    int64_t slices;    /* of each cell; no kernel reads it, but the moments' last bits depend on it */
    int64_t first_cell, axis; /* of a launch of m2m */
} nbc_upward_job;
#define NBC_BUFFERS_p2m(X) \
    X(const nbc_cell, cells) X(real, moments) X(const real, sources) X(const int32_t, twins)
/* `rule` has a place along the segment and a weight, both from 0 to 1, for each Gauss node. */
#define NBC_BUFFERS_p2m_of_segments(X) NBC_BUFFERS_p2m(X) X(const real, rule)

/* m2m takes a run of cells in three launches, for z, y and x. In between, `merged` holds
 * [cell of the run][child's channel][NBC_MERGED] expansions. */
enum { NBC_MERGED = 4 + 2 };
#define NBC_BUFFERS_m2m(X) \
    X(const nbc_cell, cells) X(real, moments) X(const real, child_moments) X(real, merged) \
    X(const real, transfer) X(const int32_t, twins)

typedef struct {
    int64_t level;
    int64_t is_usable; /* the old level's moments were made as the new ones would be */
    int64_t numbers;   /* in a cell's moments */
} nbc_twin_job;
#define NBC_BUFFERS_find_twin(X) \
    X(const nbc_cell, cells) X(int32_t, twins) X(const int32_t, parent_twins) \
    X(const nbc_cell, old_parents)
#define NBC_BUFFERS_confirm_twin(X) \
    X(const nbc_cell, cells) X(int32_t, twins) X(const int32_t, child_twins) \
    X(const nbc_cell, old_cells)
#define NBC_BUFFERS_copy_from_twin(X) X(const int32_t, twins) X(real, moments) X(const real, old_moments)

typedef struct {
    nbc_grid grid;
    int64_t points, order, coefficients;
    int64_t mode, first_task, items_of_task;
} nbc_downward_job;
#define NBC_BUFFERS_l2l(X) \
    X(const nbc_cell, parents) X(real, locals) X(const real, parent_locals) X(const real, transfer)
#define NBC_BUFFERS_l2p(X) \
    X(const nbc_cell, cells) X(const real, locals) X(const nbc_task, tasks) \
    X(const int32_t, task_cells) X(const real, points) X(real, sums)

/* The CPU's m2l adds to `locals`. On CUDA and OpenCL it takes `targets` and fills `slots`, which
 * add_slots then adds to the locals. `places` is [permutation][term]: where the term is in an
 * expansion. `signs` is [flips][term]: what mirroring does to it. Matrices in half precision have
 * their rows' scales there too, and need the level's moments split into `halves`. */
typedef struct {
    nbc_range cells;                            /* on a GPU, a run of `targets` */
    nbc_range by_permutation[NBC_PERMUTATIONS]; /* the translations, largest first */
    int64_t coefficients, padded_terms, channels, channel;
    int64_t permutation; /* the CPU takes one permutation in each launch */
    int64_t batches;
    int64_t parts; /* into which a GPU divides the translations */
    int64_t slots; /* one for each part, unless the first adds to the locals itself */
    int64_t level_cells;
    int64_t on_tensor_cores;
} nbc_m2l_job;
#define NBC_BUFFERS_m2l(X) \
    X(const nbc_cell, cells) X(real, locals) X(const nbc_cell, parents) X(const real, moments) \
    X(const nbc_translation, translations) X(const real, matrices) X(const int32_t, places) \
    X(const real, signs) X(const int32_t, targets) X(real, slots) X(void, halves)
#define NBC_BUFFERS_add_slots(X) X(const int32_t, targets) X(real, locals) X(const real, slots)

/* `translations` has an entry for each class of offsets, of which only the size and start count. */
#define NBC_LATTICE_ROWS(is_host) ((is_host) ? NBC_ROW_BLOCK : 1)
typedef struct {
    nbc_top_grid top;
    int64_t cells, first_cell, coefficients, padded_terms, channels, channel;
} nbc_lattice_job;
#define NBC_BUFFERS_lattice_m2l(X) \
    X(const nbc_cell, cells) X(real, locals) X(const real, moments) \
    X(const nbc_translation, translations) X(const real, matrices) X(const real, signs)

/* clang-format on */
#endif
