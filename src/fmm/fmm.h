/* The fast multipole method's state, and what its files offer each other. See docs/fmm.md.
 *
 *   tolerance.c  tries methods, orders and precisions until check.c finds the error small enough
 *   fmm.c        one attempt: sort.c, tree.c, passes.c with operators.c and translate.c, the near
 *                field, share.c
 *   model.c      orders, costs and core channels, from fixed models
 *   room.c       what fits in memory, and what must go to make room
 */
#ifndef NBC_FMM_FMM_H
#define NBC_FMM_FMM_H

#include "core/solver.h"
#include "runtime/launch.h"

enum {
    NBC_FIRST_FAR_LEVEL = 2, /* above it all cells are neighbours */
    NBC_OFFSET_CLASSES = 16,
    NBC_KEPT_OPERATORS = 128
};

typedef struct {
    nbc_buffer cells, moments, locals, targets;
    int64_t count, target_count, channels;
    bool has_translations, has_point_leaves;
    nbc_range tasks;
} nbc_level;

/* Everything that a tree follows from; it is kept while this stays the same. */
typedef struct {
    nbc_frame frame;
    nbc_coincidence coincidence;
    nbc_grid root;
    int64_t is_double, span, sources_version, points_version;
    nbc_split_job splits[NBC_LEVELS];
} nbc_tree_recipe;

typedef struct {
    int64_t law, order, is_double, on_tensor_cores;
    double core; /* in half widths of a cell */
} nbc_operator_key;

/* The translations of one level and channel. */
typedef struct {
    nbc_operator_key key;
    int64_t last_used; /* 0 for a free place */
    nbc_buffer translations, matrices, places, signs;
    nbc_range by_permutation[NBC_PERMUTATIONS];
    int64_t padded_terms;
} nbc_operator;

/* The sources' cores, in the frame's unit, as each level interpolates them. */
typedef struct {
    double lowest, highest;
    int deepest_level; /* below which they are too unlike for their width */
    int channels[NBC_LEVELS];
} nbc_cores;

typedef struct {
    nbc_buffer packed, sorted, keys, rows;
} nbc_sorted_set;

enum {
    NBC_SPARE_KEYS,
    NBC_SPARE_ROWS,
    NBC_COUNTERS,
    NBC_CHUNK_TOTALS,
    NBC_LEVEL_FLAGS,
    NBC_WEIGHTS,
    NBC_NEAR_TASKS,
    NBC_NEAR_RANGES,
    NBC_TASK_CELLS,
    NBC_TASK_PAIRS,
    NBC_NEAR_SUMS,
    NBC_TRANSFER,
    NBC_SLOTS,
    NBC_SUMMARIES,
    NBC_INDICATORS,
    NBC_RUN_STRATA, /* two for each output */
    NBC_PICKED_ROWS = NBC_RUN_STRATA + 2 * NBC_OUTPUTS,
    NBC_PICKED_VALUES,
    /* on the host: */
    NBC_FETCHED,
    NBC_NEAR_COSTS,
    NBC_PART_STARTS,
    NBC_PART_RESULTS,
    NBC_OWN_RESULTS,
    NBC_OWN_STRATA,
    NBC_ALL_STRATA,
    NBC_SAMPLE_ROWS,
    NBC_SAMPLE_VALUES,
    NBC_FMM_BUFFERS
};

enum {
    NBC_INDICATOR_KINDS = 2,
    NBC_LARGEST_SAMPLE = NBC_OUTPUTS * NBC_STRATA * (NBC_PICKS + NBC_INDICATOR_KINDS)
};

/* What a sum leaves for choosing a sample: arrays over a run of all ranks' field points. */
typedef struct {
    nbc_range points;
    void *sorted_rows; /* if the points are sorted, the int32 rows that they belong to */
    bool is_double;    /* the precision whose kernels are built */
    int indicators;
    struct {
        nbc_view result;
        double factors[2]; /* that bring it to the caller's units */
        nbc_view indicator[NBC_INDICATOR_KINDS];
    } of[NBC_OUTPUTS];
} nbc_evidence;

/* A point that was taken for certain stands for itself, and any other for `weight` points. */
typedef struct {
    int64_t row;
    bool is_certain;
    double weight[NBC_OUTPUTS];
} nbc_sampled_point;

typedef struct {
    int64_t count; /* on this rank */
    nbc_sampled_point point[NBC_LARGEST_SAMPLE];
    double norm[NBC_OUTPUTS]; /* of the result, over all points of all ranks */
} nbc_sample;

struct nbc_fmm {
    nbc_buffer buffer[NBC_FMM_BUFFERS];
    nbc_set all_points, checked;
    nbc_sample sample;
    nbc_sorted_set sources, points;
    bool points_are_sources;
    bool on_tensor_cores; /* the translations */

    nbc_tree_recipe recipe;
    bool has_tree;
    nbc_level level[NBC_LEVELS];
    int levels;
    nbc_range part; /* this rank's, of the sorted points */
    int64_t tasks;
    double near_pairs; /* this rank's */
    double cost;       /* of the whole, in pairs, as rank 0 models it */

    nbc_operator operators[NBC_KEPT_OPERATORS];
    int64_t uses;
    double room_for_operators; /* in bytes, besides the one in use */
};

/* ---- model.c ---- */

/* The order that usually gives this error. */
int nbc_order_for(double tolerance, int outputs);

double nbc_error_at(int order);

/* How much the error falls with each order. */
extern const double nbc_gain_per_order;

/* What a uniform cloud costs, in pairs, before any tree is built. */
double nbc_model_cost(const nbc_solver *solver, int order);

/* The points in a uniform cloud's leaf at which it costs least. */
int64_t nbc_model_leaf(const nbc_solver *solver, int order, int64_t span);
void nbc_model_cores(const nbc_solver *solver, int order, double root_width, nbc_cores *cores);
nbc_split_job nbc_model_split(const nbc_solver *solver, int order, const nbc_cores *cores,
                              int level, int64_t span);
nbc_channels nbc_channels_of(const nbc_cores *cores, int level);
double nbc_channel_core(int law, const nbc_cores *cores, double node);

/* Zero for a core too small to matter at this order, so that levels share their operators. */
double nbc_effective_core(int law, int order, double core_in_half_widths);

/* ---- sort.c ---- */

/* Replaces `count` int32 by the sums of those before each. The buffer has room for one more. */
nbc_status nbc_scan(nbc_solver *solver, const nbc_buffer *values, int64_t count, int64_t *total);

/* What a sort takes besides the keys and row numbers; a back end's own takes less. */
size_t nbc_sort_bytes(const nbc_solver *solver, int64_t count);

/* Gives a packed set its keys and the row numbers that put it in their order. */
nbc_status nbc_sort(nbc_solver *solver, nbc_sorted_set *set, int64_t count, int64_t width);
nbc_status nbc_permute(nbc_solver *solver, nbc_sorted_set *set, const nbc_buffer *rows,
                       nbc_range part, int64_t width);

/* ---- tree.c ---- */

/* With `leaf` as nbc_model_leaf gives it. */
nbc_grid nbc_choose_root(const nbc_solver *solver, int64_t leaf);
nbc_grid nbc_grid_of(const nbc_fmm *fmm, int level);
nbc_status nbc_reserve_ample(nbc_solver *solver, nbc_buffer *buffer, size_t bytes);
nbc_status nbc_grow_tree(nbc_solver *solver);
int64_t nbc_most_tasks(const nbc_fmm *fmm);
nbc_status nbc_list_near_field(nbc_solver *solver);

/* For the translations of any device but the host. */
nbc_status nbc_list_targets(nbc_solver *solver);

static inline const nbc_sorted_set *nbc_point_order(const nbc_fmm *fmm) {
    return fmm->points_are_sources ? &fmm->sources : &fmm->points;
}

/* ---- operators.c, translate.c, passes.c ---- */

nbc_status nbc_get_operator(nbc_solver *solver, nbc_operator_key key, const nbc_operator **found);
void nbc_release_operator(nbc_operator *kept);
nbc_status nbc_upload_transfer(nbc_solver *solver);

/* The most that a device's translations keep for their partial sums. */
int64_t nbc_slot_bytes(const nbc_solver *solver, int order);
nbc_status nbc_translate_level(nbc_solver *solver, int l, const nbc_operator *with,
                               int64_t channels, int64_t channel);

/* Starts the sums of this rank's points from their far field. */
nbc_status nbc_sum_far_field(nbc_solver *solver, int order, const nbc_cores *cores);

/* ---- share.c: both collective, and given this rank's status so far ---- */

nbc_status nbc_divide_points(nbc_solver *solver, nbc_status status);
nbc_status nbc_return_results(nbc_solver *solver, nbc_status status, const nbc_sum *sum,
                              const nbc_view outputs[NBC_OUTPUTS]);

/* ---- room.c: `cores` is NULL until the tree has grown, and the tree is then left out ---- */

/* Collective. Not fitting is a failure if the method was asked for by name. */
nbc_status nbc_check_room(nbc_solver *solver, int order, const nbc_cores *cores, bool *fits);
void nbc_make_way_for_fmm(nbc_solver *solver, int order, const nbc_cores *cores);

/* ---- fmm.c ---- */

typedef enum { NBC_FMM_RAN, NBC_FMM_IS_SLOWER, NBC_FMM_IS_TOO_LARGE } nbc_fmm_outcome;

/* Collective. Only method auto may have it stand down. */
nbc_status nbc_fmm_sum(nbc_solver *solver, int order, const nbc_view outputs[NBC_OUTPUTS],
                       nbc_fmm_outcome *outcome);

/* ---- indicator.c, sample.c, check.c ---- */

/* Of the attempt that has just run. */
nbc_status nbc_fmm_evidence(nbc_solver *solver, nbc_evidence *evidence);

/* Collective, and given this rank's status so far. */
nbc_status nbc_draw_sample(nbc_solver *solver, nbc_status status, const nbc_evidence *evidence,
                           nbc_sample *sample);

/* Collective: sets the facts' sampled errors, and gives the worst. `has_every_point` starts false,
 * and spares an evaluation's later attempts from summing all points again. */
nbc_status nbc_measure_error(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS],
                             bool *has_every_point, double *worst);

#endif
