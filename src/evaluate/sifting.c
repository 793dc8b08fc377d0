#include "evaluate/sifting.h"

#include "data/input.h"
#include "runtime/launch.h"

#include <math.h>

enum { FEWEST_ROWS = 16, MOST_RUNS = 4096, MOST_GRADED_RUNS = 2048 };

const nbc_sieve nbc_open_sieve = {.lowest = {-INFINITY, -INFINITY, -INFINITY},
                                  .highest = {INFINITY, INFINITY, INFINITY}};

nbc_sifted_rows nbc_rows_to_sift(const nbc_set *set) {
    nbc_sifted_rows rows = {.count = set->summary.count,
                            .positions = nbc_column(set, NBC_POSITIONS)};
    if (set->kind == NBC_PARTICLES) rows.radii = nbc_column(set, NBC_CORES);
    if (set->kind != NBC_SEGMENTS) return rows;
    rows.ends = nbc_column(set, NBC_ENDS);
    rows.radii = nbc_column(set, NBC_WIRE_RADII);
    return rows;
}

static int64_t runs_of(const nbc_sifting *sifting) {
    return nbc_divide_up(sifting->job.rows, sifting->job.rows_each);
}

static void begin(nbc_sifting *sifting, nbc_sifted_rows rows, nbc_sieve sieve, int64_t most_runs) {
    sifting->rows = rows;
    sifting->apart = sifting->pieces = 0;
    sifting->job =
        (nbc_sift_job){.sieve = sieve,
                       .positions = rows.positions.layout,
                       .ends = rows.ends.layout,
                       .radii = rows.radii.layout,
                       .rows = rows.count,
                       .rows_each = nbc_max(FEWEST_ROWS, nbc_divide_up(rows.count, most_runs)),
                       .has_ends = rows.ends.device != NULL,
                       .has_radii = rows.radii.device != NULL};
}

/* Launches a kernel that has an item for each run of rows. */
#define LAUNCH_RUNS(sifting, name, job, ...)                                                       \
    NBC_LAUNCH((sifting)->rows.positions.device, false, name, runs_of(sifting), job,               \
               .positions = (sifting)->rows.positions.handle, .ends = (sifting)->rows.ends.handle, \
               .radii = (sifting)->rows.radii.handle, __VA_ARGS__)

static nbc_status zero_counts(nbc_context *context, nbc_sifting *sifting, size_t bytes,
                              nbc_buffer **there) {
    nbc_device *device = sifting->rows.positions.device;
    *there = &sifting->buffers.counts[device == context->host];
    NBC_TRY(nbc_reserve(&sifting->buffers.counts[true], context->host, bytes));
    NBC_TRY(nbc_reserve(*there, device, bytes));
    return nbc_zero(*there, bytes);
}

nbc_status nbc_count_grades(nbc_context *context, nbc_sifting *sifting, const nbc_set *set,
                            nbc_sieve sieve, int64_t in_grade[2][NBC_GRADES]) {
    begin(sifting, nbc_rows_to_sift(set), sieve, MOST_GRADED_RUNS);
    memset(in_grade, 0, 2 * sizeof *in_grade);
    if (sifting->rows.count == 0) return NBC_OK;
    const size_t bytes = (size_t)runs_of(sifting) * 2 * NBC_GRADES * sizeof(int32_t);
    const nbc_buffer *here = &sifting->buffers.counts[true];
    nbc_buffer *there = NULL;
    NBC_TRY(zero_counts(context, sifting, bytes, &there));
    NBC_TRY(LAUNCH_RUNS(sifting, count_grades, &sifting->job, .counts = there->handle));
    if (there != here) NBC_TRY(nbc_read(there, 0, here->handle, bytes));
    const int32_t *count = here->handle;
    for (int64_t list = 0; list < 2 * runs_of(sifting); list++) {
        for (int grade = 0; grade < NBC_GRADES; grade++) {
            in_grade[list % 2][grade] += *count++;
        }
    }
    return NBC_OK;
}

/* Leaves on the rows' device what comes before each run, and after the last. */
static nbc_status count_parts(nbc_context *context, nbc_sifting *sifting) {
    const int64_t runs = runs_of(sifting);
    const size_t bytes = (size_t)(runs + 1) * sizeof(nbc_parts);
    const nbc_buffer *here = &sifting->buffers.counts[true];
    nbc_buffer *there = NULL;
    NBC_TRY(zero_counts(context, sifting, bytes, &there));
    NBC_TRY(LAUNCH_RUNS(sifting, count_parts, &sifting->job, .parts = there->handle));
    if (there != here) NBC_TRY(nbc_read(there, 0, here->handle, bytes));
    nbc_parts *parts = here->handle;
    for (int64_t run = 0; run <= runs; run++) {
        const nbc_parts own = parts[run];
        parts[run] = (nbc_parts){sifting->apart, sifting->pieces};
        sifting->apart += own.apart;
        sifting->pieces += own.pieces;
    }
    return there == here ? NBC_OK : nbc_write(there, 0, parts, bytes);
}

static void *parts_before(const nbc_context *context, const nbc_sifting *sifting) {
    return sifting->buffers.counts[sifting->rows.positions.device == context->host].handle;
}

nbc_status nbc_sift(nbc_context *context, nbc_sifting *sifting, nbc_sifted_rows rows,
                    nbc_sieve sieve, nbc_picker *picker) {
    int64_t *listed = NULL;
    begin(sifting, rows, sieve, MOST_RUNS);
    if (rows.count > 0) NBC_TRY(count_parts(context, sifting));
    NBC_TRY(nbc_list_rows(context, picker, sifting->apart, &listed));
    if (sifting->apart == 0) return NBC_OK;
    const size_t bytes = (size_t)sifting->apart * sizeof *listed;
    NBC_TRY(nbc_reserve(&sifting->buffers.apart, rows.positions.device, bytes));
    NBC_TRY(LAUNCH_RUNS(sifting, list_apart, &sifting->job,
                        .before = parts_before(context, sifting),
                        .apart = sifting->buffers.apart.handle));
    return nbc_read(&sifting->buffers.apart, 0, listed, bytes);
}

nbc_status nbc_cut_segments(nbc_context *context, const nbc_sifting *sifting,
                            const nbc_set *segments, const nbc_plan *tree, nbc_set *pieces) {
    const nbc_view currents = nbc_column(segments, NBC_CURRENTS);
    const nbc_cut_job job = {sifting->job, currents.layout,
                             nbc_field_rounding(tree, tree->variant.is_double),
                             nbc_wire_slack(tree)};
    pieces->kind = NBC_SEGMENTS;
    pieces->summary = (nbc_set_summary){.count = sifting->pieces};
    if (sifting->pieces == 0) return NBC_OK;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        pieces->summary.column[c].is_given = pieces->summary.column[c].is_double = true;
        pieces->summary.column[c].came_double = segments->summary.column[c].came_double;
        NBC_TRY(nbc_reserve(&pieces->column[c], currents.device, nbc_column_bytes(pieces, c)));
    }
    NBC_TRY(LAUNCH_RUNS(sifting, cut_segments, &job, .currents = currents.handle,
                        .before = parts_before(context, sifting),
                        .cut_starts = pieces->column[NBC_POSITIONS].handle,
                        .cut_ends = pieces->column[NBC_ENDS].handle,
                        .cut_currents = pieces->column[NBC_CURRENTS].handle,
                        .cut_radii = pieces->column[NBC_WIRE_RADII].handle));
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        NBC_TRY(nbc_review_column(context, pieces, c));
    }
    return NBC_OK;
}

nbc_status nbc_keep_in_place(nbc_context *context, const nbc_sifting *sifting, nbc_picker *picker,
                             const nbc_set *set, const double place[3], nbc_set *kept) {
    static const double nothing[3] = {0};
    NBC_TRY(nbc_mirror_set(kept, set, nbc_set_device(set), &context->staging));
    for (int c = NBC_POSITIONS; c <= NBC_STRENGTHS && set->summary.column[c].is_given; c++) {
        const nbc_view one_row = {
            context->host, (void *)(c == NBC_POSITIONS ? place : nothing), {true, 0, 0, 1}, 3};
        kept->summary.column[c].version = 0; /* no longer a mirror, even if this fails */
        NBC_TRY(nbc_place_rows(context, picker, nbc_column(kept, c), one_row, sifting->apart));
        NBC_TRY(nbc_review_column(context, kept, c));
    }
    return NBC_OK;
}
