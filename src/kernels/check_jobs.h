/* The jobs and buffers of the kernels that check a tolerance: indicator.h and sample.h. */
#ifndef NBC_KERNELS_CHECK_JOBS_H
#define NBC_KERNELS_CHECK_JOBS_H

#include "kernels/fmm_jobs.h"

enum { NBC_LAYERS = 3 }; /* of nine neighbours each, along z */

/* What the error indicators need to know of a cell. One array holds the summaries of all levels.
 * Each size is a pair: [0] is measured from the moments, and [1] from the absolute strengths. */
typedef struct {
    int32_t at[3], first_source, sources, parent;
    struct {
        int32_t first, count;
    } crowds[2];  /* of a leaf's near sources: its own, and those of its fullest neighbour */
    float own[2]; /* the size of its own sources */
    float far[2][NBC_LAYERS]; /* and of its interaction list, in a part for each layer */
} nbc_cell_summary;

/* clang-format off */

typedef struct {
    int64_t order, channels, has_parent, law;
    int64_t top_cells; /* at the top of a periodic tree, how many the level has; else 0 */
    int64_t first, first_parent; /* where each level's summaries start */
    nbc_number decay; /* how much the error falls from the nearest offset to the next */
} nbc_summary_job;
#define NBC_BUFFERS_total_strengths(X) \
    X(const nbc_cell, cells) X(real, totals) X(const real, child_totals) X(const real, sources)
#define NBC_BUFFERS_size_sources(X) \
    X(const nbc_cell, cells) X(nbc_cell_summary, summaries) X(const real, moments) \
    X(const real, totals)
#define NBC_BUFFERS_size_far_sources(X) \
    X(const nbc_cell, cells) X(nbc_cell_summary, summaries) X(const nbc_cell, parents)

typedef struct {
    nbc_number corner[3], root_width, per_side[3]; /* of the root; the last is 1 over each side */
    nbc_number period[3];                          /* immense along an open axis */
    int64_t points, order, span, law, outputs, is_narrowed, has_marks, points_are_sources;
    nbc_number truncation; /* the usual relative error at this order */
    struct {
        int64_t first, end_of_tasks;
    } level[NBC_LEVELS];
} nbc_indicator_job;
#define NBC_BUFFERS_indicate_error(X) \
    X(const nbc_cell_summary, summaries) X(float, indicators) X(const nbc_task, tasks) \
    X(const int32_t, task_cells) X(const real, points) X(const real, sources) \
    X(const uint64_t, point_keys) X(const uint64_t, source_keys)

enum { NBC_STRATA = 61 }; /* a prime, so that a grid's rows seldom have this period */
enum { NBC_LARGEST, NBC_BY_WEIGHT, NBC_BY_CHANCE, NBC_PICKS };

/* The point with the highest score so far; its row is -1 if there is none. Its place is where it is
 * in the array that was scanned. */
typedef struct {
    int64_t row, place;
    nbc_number weight, score;
} nbc_candidate;

typedef struct {
    nbc_number norm;      /* of all the rows' numbers */
    nbc_number in_a_draw; /* the norm of the weights of the rows that were offered to the draws */
    nbc_candidate pick[NBC_PICKS];
} nbc_stratum;

/* The array starts at point `points.first`. If is_sorted, its row i is reported as rows[i] points
 * after that. */
typedef struct {
    nbc_layout layout;
    nbc_range points;
    int64_t columns, rows_each, draws, is_sorted;
    int64_t spares_largest; /* from the draws, for a caller who takes that row anyway */
    int64_t width, place; /* a run has `width` strata; this array's start at `place` */
} nbc_strata_job;
#define NBC_BUFFERS_scan_stratum(X) \
    X(const void, array) X(nbc_stratum, strata) X(const int32_t, rows)

/* For strata whose draws spare the largest. */
typedef struct {
    int64_t width, runs, runs_each;
} nbc_merge_job;
#define NBC_BUFFERS_merge_strata(X) X(const nbc_stratum, from) X(nbc_stratum, to)

/* clang-format on */
#endif
