/* The jobs and buffers of the kernels that make one set of rows from another: sets.h. */
#ifndef NBC_KERNELS_SET_JOBS_H
#define NBC_KERNELS_SET_JOBS_H

#include "kernels/jobs.h"

enum { NBC_GRADES = 112, NBC_GRADES_TO_AN_OCTAVE = 4 };

/* Decides which rows a tree takes: none outside the box. A segment's length, and its wire radius,
 * each times its factor, is the narrowest cell that it allows. Both are graded by that. Each grade
 * from 1 on needs less than 2^((1 - grade) / NBC_GRADES_TO_AN_OCTAVE), and grade 0 more. A
 * particle's core counts as its radius. */
typedef struct {
    nbc_number lowest[3], highest[3];
    nbc_number length_factor, radius_factor;
    int64_t first_kept;       /* lower grades are set apart, */
    int64_t first_cut;        /* but from this one on, a segment that is only too long is cut */
    nbc_number longest_piece; /* times the factor */
    int64_t thin_grades;      /* so many of the radii's last grades are set apart too */
} nbc_sieve;

typedef struct {
    int64_t apart, pieces;
} nbc_parts;

/* clang-format off */

/* An item is a run of rows. `ends` and `radii` may be absent. A GPU needs too many runs for the host
 * to add up, so it first adds up blocks of them. */
enum { NBC_RUNS_IN_A_BLOCK = 64 };
typedef struct {
    nbc_sieve sieve;
    nbc_layout positions, ends, radii;
    int64_t rows, rows_each, runs, has_ends, has_radii;
    int64_t is_inverted; /* sets apart the rows that pass instead */
} nbc_sift_job;
#define NBC_SIFTED_BUFFERS(X) X(const void, positions) X(const void, ends) X(const void, radii)
#define NBC_COUNTED_BUFFERS(X) X(const nbc_parts, of_runs) X(const nbc_parts, before_blocks)
#define NBC_BUFFERS_count_grades(X) NBC_SIFTED_BUFFERS(X) X(int32_t, of_runs)
#define NBC_BUFFERS_count_parts(X) NBC_SIFTED_BUFFERS(X) X(nbc_parts, of_runs)
#define NBC_BUFFERS_total_parts(X) X(const nbc_parts, of_runs) X(nbc_parts, of_blocks)
#define NBC_BUFFERS_list_apart(X) NBC_SIFTED_BUFFERS(X) NBC_COUNTED_BUFFERS(X) X(int64_t, apart)

/* An item is a row. The first group also gives `rest` to the rows that do not pass. */
typedef struct {
    nbc_sift_job sift;
    int64_t group, rest;
} nbc_label_job;
#define NBC_BUFFERS_label_row(X) NBC_SIFTED_BUFFERS(X) X(float, labels)

typedef struct {
    int64_t unused; /* C has no empty struct */
} nbc_look_up_job;
#define NBC_BUFFERS_look_up_row(X) X(const int64_t, rows) X(int64_t, places)

typedef struct {
    nbc_sift_job sift;
    nbc_layout currents;
    nbc_number rounding, slack; /* see field_point */
} nbc_cut_job;
#define NBC_BUFFERS_cut_segments(X) \
    NBC_SIFTED_BUFFERS(X) X(const void, currents) NBC_COUNTED_BUFFERS(X) X(wide, cut_starts) \
    X(wide, cut_ends) X(wide, cut_currents) X(wide, cut_radii)

typedef struct {
    nbc_layout from, to;
    int64_t columns;
} nbc_place_job;
#define NBC_BUFFERS_place_row(X) X(const int64_t, rows) X(const void, from) X(void, to)

/* A number x has the image offset + factor x. If that is within `snap` of x, it is x itself. */
typedef struct {
    nbc_layout from, to;
    int64_t columns;
    nbc_number factor[3], offset[3], snap;
} nbc_image_job;
#define NBC_BUFFERS_add_image(X) X(const void, from) X(void, to)

typedef struct {
    nbc_layout centres, normals, radii;
    int64_t axis;
} nbc_rim_job;
#define NBC_BUFFERS_span_rim(X) \
    X(const void, centres) X(const void, normals) X(const void, radii) X(wide, spans)

/* Each run has `width` counts. */
typedef struct {
    int64_t runs, width;
} nbc_totals_job;
#define NBC_BUFFERS_total_counts(X) X(const int32_t, of_runs) X(int64_t, of_blocks)

/* clang-format on */
#endif
