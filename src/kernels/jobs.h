/* Jobs: the numbers that the host passes to a kernel. Every field is eight bytes wide, so that C,
 * CUDA and OpenCL agree on the layout. item_list.h explains the NBC_BUFFERS_ lists. */
#ifndef NBC_KERNELS_JOBS_H
#define NBC_KERNELS_JOBS_H

#ifndef __OPENCL_VERSION__
#include <stdint.h>
/* A double. Kernels read it through widen(), as some OpenCL devices have no such type. */
typedef double nbc_number;
#endif

/* ---- The tuned sum ---- */

enum {
    NBC_TILE = 128, /* sources to a partial sum */
    NBC_RECORD = 8, /* numbers to a packed source */
    NBC_POINT = 4   /* numbers to a packed field point */
};

typedef struct {
    int64_t first, count;
} nbc_range;

/* A range of sources that starts at image * NBC_IMAGE_STRIDE + first stands for a periodic image of
 * those from `first` on. The image's digits to base 3 are the shifts along x, y and z: none, a
 * period up, or a period down. */
#define NBC_IMAGE_STRIDE ((int64_t)1 << 56)

/* A run of field points, no longer than nbc_shape's span, and the ranges of sources that act on it.
 * `ranges` is a run of the launch's array of ranges. */
typedef struct {
    nbc_range points;
    nbc_range ranges;
} nbc_task;

/* A launch runs `splits` groups of threads for each of its tasks, and each group has its own slot
 * of the sums. A range of sources is cut into tiles from its start, and tile t goes to slot
 * t mod splits. A launch takes only the tiles that begin inside its `window` of sources. So a tile
 * always lands in the same slot, and cutting a sum into more launches does not change the result.
 *
 * The sums are laid out [slot][component][total, partial][point], and a launch adds to them. */
typedef struct {
    int64_t listed; /* 0: no lists; every `span` points are a task, over the range `sources` */
    int64_t span;
    int64_t points; /* how many the buffers hold */
    int64_t splits;
    nbc_range tasks;
    nbc_range sources;
    nbc_range window;
    int64_t first_loaded; /* the source at the start of the buffer */
    nbc_number rounding;  /* the field points' rounding error, which filaments allow for */
    nbc_number period[3];
    nbc_number slack; /* see field_point */
} nbc_sum_job;

/* ---- Item kernels ---- */

/* Element (row, column) of an array is at offset + row * row_stride + column * column_stride. */
typedef struct {
    int64_t is_double, offset, row_stride, column_stride;
} nbc_layout;

/* clang-format off */

typedef struct {
    nbc_layout from, to;
    int64_t columns;
} nbc_copy_job;
#define NBC_BUFFERS_copy_row(X) X(const void, from) X(void, to)

typedef struct {
    nbc_layout layout;
    int64_t rows, columns, rows_each;
    int64_t step;         /* between an item's rows: 1, or the number of items */
    int64_t first_survey; /* where that of item 0 goes */
    int64_t is_direction; /* if set, a row of zeros also counts as unsound */
} nbc_survey_job;
#define NBC_BUFFERS_survey_rows(X) X(const void, array) X(nbc_survey, surveys)

/* Merges every `each` surveys of a range into one, and puts those from `first_merged` on. */
typedef struct {
    nbc_range from;
    int64_t each, first_merged;
} nbc_merge_surveys_job;
#define NBC_BUFFERS_merge_surveys(X) X(nbc_survey, surveys)

/* merge_surveys takes a survey as an array of fields, of which the numbers come first. */
enum { NBC_SURVEY_NUMBERS = 7, NBC_SURVEY_FIELDS = 9 };
typedef struct {
    nbc_number lowest[3], highest[3];
    nbc_number finest;      /* the smallest magnitude that is not zero */
    int64_t first_unsound;  /* the first row that is not finite, or -1 */
    int64_t first_negative; /* the first negative row, or -1; only for one column */
} nbc_survey;

/* Kernels work in the coordinates (x - origin) * length_scale. Where an axis has a period, x is
 * first wrapped into the one that starts at the corner. */
typedef struct {
    nbc_number origin[3], length_scale;
    nbc_number period[3], corner[3];
} nbc_frame;

/* When a field point counts as lying on a particle: if their distance is at most `least`, or at
 * most `factor` times the point's largest coordinate, rounded down to a power of two. For this
 * purpose each coordinate's magnitude is limited to its axis's `cap`. */
typedef struct {
    nbc_number factor, least, cap[3];
} nbc_coincidence;

enum { NBC_MAX_COLUMNS = 4 };

/* The columns are a set's arrays, in the order of nbc_set_forms. */
typedef struct {
    nbc_frame frame;
    nbc_number strength_scale;
    nbc_number core_size; /* used unless has_sizes is set */
    nbc_coincidence coincidence;
    int64_t law, has_sizes;
    int64_t has_blur;     /* particles then keep a field point's blur in their last number */
    int64_t marks_blur;   /* see `marked` in pack.h */
    int64_t first_packed; /* where row 0 goes */
    nbc_layout column[NBC_MAX_COLUMNS];
} nbc_pack_job;
#define NBC_BUFFERS_pack_point(X) X(const void, positions) X(real, packed)
#define NBC_BUFFERS_pack_source(X) \
    X(const void, column_0) X(const void, column_1) X(const void, column_2) \
    X(const void, column_3) X(real, packed)

/* Adds every slot to the one whose number is its remainder by `kept`. */
typedef struct {
    int64_t points, components, splits, kept;
} nbc_fold_job;
#define NBC_BUFFERS_fold_slots(X) X(real, sums)

/* If is_sorted, point i goes to row rows[i] of the output. With no splits, the slots have been
 * added up already, and `sums` is [point][component]. */
typedef struct {
    nbc_layout to;
    nbc_number factors[2]; /* applied in turn, as their product may be out of range */
    int64_t points, splits, components, is_sorted;
    int64_t adds; /* to what the output holds */
    nbc_range wanted; /* the components that make this output */
    int64_t item_is_number; /* and not a whole point */
} nbc_finish_job;
#define NBC_BUFFERS_finish_point(X) \
    X(const real, sums) X(void, output) X(int32_t, overflowed) X(const int32_t, rows)

/* `outside` has so many velocities, and then as many gradients. Rates of strain go after as many rows
 * of increments. A particle with a negative mark is static. */
typedef struct {
    nbc_number dt, keep, weight, freestream[3];
    int64_t is_first, is_reformulated;
    int64_t wall_axis, side; /* unless the side is 0, a particle must end on it */
    nbc_number wall_at;
    int64_t count, has_outside, measures_strain;
} nbc_stage_job;
#define NBC_BUFFERS_vortex_stage(X) \
    X(wide, positions) X(wide, strengths) X(wide, cores) X(const wide, marks) \
    X(const wide, gradients) X(const wide, curls) X(const wide, outside) X(wide, increments)
#define NBC_BUFFERS_tracer_stage(X) \
    X(wide, positions) X(const wide, curls) X(const wide, outside) X(wide, increments)

typedef struct {
    nbc_number relaxation;
    nbc_number spread; /* added to the core size in quadrature */
    int64_t spreads_static, mutes_static, mutes_free;
} nbc_settle_job;
#define NBC_BUFFERS_vortex_settle(X) \
    X(wide, strengths) X(wide, cores) X(const wide, marks) X(const wide, gradients)

/* `systems` has each particle's system, and `boxes` each system's acceleration and half width. */
typedef struct {
    nbc_number dt;
    int64_t first;
} nbc_ballistic_job;
#define NBC_BUFFERS_ballistic_step(X) \
    X(wide, positions) X(wide, velocities) X(const int32_t, systems) X(const wide, boxes)

/* clang-format on */
#endif
