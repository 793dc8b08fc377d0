/* What the host tells a kernel. Every field is eight bytes wide, so that C, CUDA and OpenCL agree
 * on the layout. */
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

/* Some field points, at most a shape's span, and the ranges of sources that act on them. */
typedef struct {
    nbc_range points;
    nbc_range ranges;
} nbc_task;

/* A launch runs `splits` groups for each of some tasks. Each range is cut into tiles from its
 * start, and tile t goes to the group with slot t mod splits. The launch takes those tiles that
 * begin inside its window, so however a sum is cut into launches and pieces, it gives the same
 * bits.
 *
 * The sums are laid out [slot][component][total, partial][point], and a launch adds to them. */
typedef struct {
    int64_t listed; /* 0: no lists; every `span` points are a task, over the range `sources` */
    int64_t span;
    int64_t points; /* in the buffers */
    int64_t splits;
    nbc_range tasks;
    nbc_range sources;
    nbc_range window;
    int64_t first_loaded; /* the source at the start of the buffer */
    nbc_number rounding;  /* of the field points, for wires */
} nbc_sum_job;

/* ---- Item kernels ---- */

/* Element (row, column) of an array is at offset + row * row_stride + column * column_stride. */
typedef struct {
    int64_t is_double, offset, row_stride, column_stride;
} nbc_layout;

typedef struct {
    nbc_layout from, to;
    int64_t columns;
} nbc_copy_job;

typedef struct {
    nbc_layout layout;
    int64_t rows, columns, rows_each;
    int64_t is_direction; /* a row of zeros is then unsound too */
} nbc_survey_job;

typedef struct {
    nbc_number lowest[3], highest[3];
    nbc_number finest;      /* the smallest magnitude that is not zero */
    int64_t first_unsound;  /* the first row that is not finite, or -1 */
    int64_t first_negative; /* of an array with one column, or -1 */
} nbc_survey;

/* Kernels work in the coordinates (x - origin) * length_scale. */
typedef struct {
    nbc_number origin[3], length_scale;
} nbc_frame;

/* A field point is on a particle within `factor` times the power of two at or below its largest
 * coordinate, or within `least`. No coordinate counts as more than its axis's `cap`. */
typedef struct {
    nbc_number factor, least, cap[3];
} nbc_coincidence;

enum { NBC_MAX_COLUMNS = 4 };

typedef struct {
    nbc_frame frame;
    nbc_number strength_scale;
    nbc_number core_size; /* for sources with no column of them */
    nbc_coincidence coincidence;
    int64_t law, has_sizes;
    int64_t first_packed; /* where row 0 goes */
    nbc_layout column[NBC_MAX_COLUMNS];
} nbc_pack_job;

typedef struct {
    nbc_layout to;
    nbc_number factors[2];
    int64_t points, splits, components, is_sorted;
    nbc_range wanted; /* the components that make this output */
} nbc_finish_job;

typedef struct {
    nbc_number dt, keep, weight, freestream[3];
    int64_t is_first, is_reformulated;
} nbc_stage_job;

typedef struct {
    nbc_number relaxation;
    nbc_number spread; /* added to the core size in quadrature */
} nbc_settle_job;

typedef struct {
    nbc_number dt;
    int64_t first;
} nbc_ballistic_job;

#endif
