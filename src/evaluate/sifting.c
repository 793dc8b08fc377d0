#include "evaluate/sifting.h"

#include "data/input.h"
#include "runtime/launch.h"

#include <math.h>

/* The rows of a run, and the most runs. Each has many counters when it grades. */
typedef struct {
    int64_t fewest_rows, most_runs;
} run_limits;
static const run_limits for_parts = {16, 65536};
static const run_limits for_grades = {64, 8192};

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

static int64_t blocks_of(const nbc_sifting *sifting) {
    return nbc_divide_up(sifting->job.runs, NBC_RUNS_IN_A_BLOCK);
}

static nbc_sift_job job_for(nbc_sifted_rows rows, nbc_sieve sieve) {
    return (nbc_sift_job){.sieve = sieve,
                          .positions = rows.positions.layout,
                          .ends = rows.ends.layout,
                          .radii = rows.radii.layout,
                          .rows = rows.count,
                          .has_ends = rows.ends.device != NULL,
                          .has_radii = rows.radii.device != NULL,
                          .is_inverted = rows.is_inverted};
}

static void begin(nbc_sifting *sifting, nbc_sifted_rows rows, nbc_sieve sieve, run_limits limits) {
    nbc_sift_job *job = &sifting->job;
    sifting->rows = rows;
    sifting->apart = sifting->pieces = 0;
    *job = job_for(rows, sieve);
    job->rows_each = nbc_max(limits.fewest_rows, nbc_divide_up(rows.count, limits.most_runs));
    job->runs = nbc_divide_up(rows.count, job->rows_each);
}

#define LAUNCH_ON(rows, name, items, job, ...)                                                     \
    NBC_LAUNCH((rows).positions.device, false, name, items, job,                                   \
               .positions = (rows).positions.handle, .ends = (rows).ends.handle,                   \
               .radii = (rows).radii.handle, __VA_ARGS__)

/* Launches a kernel that follows nbc_count_apart, with an item for each run of rows. */
#define LAUNCH_RUNS(context, sifting, name, its_job, ...)                                          \
    LAUNCH_ON((sifting)->rows, name, (sifting)->job.runs, its_job,                                 \
              .of_runs = of_runs(context, sifting)->handle,                                        \
              .before_blocks = of_blocks(context, sifting)->handle, __VA_ARGS__)

/* These two are on the rows' device. */
static nbc_buffer *of_runs(const nbc_context *context, nbc_sifting *sifting) {
    return &sifting->buffers.of_runs[sifting->rows.positions.device == context->host];
}

static nbc_buffer *of_blocks(const nbc_context *context, nbc_sifting *sifting) {
    return &sifting->buffers.of_blocks[sifting->rows.positions.device == context->host];
}

static nbc_status reserve_counts(nbc_context *context, nbc_sifting *sifting, size_t run_bytes,
                                 size_t block_bytes) {
    nbc_device *device = sifting->rows.positions.device;
    const size_t bytes = (size_t)blocks_of(sifting) * block_bytes;
    NBC_TRY(nbc_reserve(of_runs(context, sifting), device, (size_t)sifting->job.runs * run_bytes));
    NBC_TRY(nbc_reserve(of_blocks(context, sifting), device, bytes));
    return nbc_reserve(&sifting->buffers.of_blocks[true], context->host, bytes);
}

nbc_status nbc_count_grades(nbc_context *context, nbc_sifting *sifting, const nbc_set *set,
                            nbc_sieve sieve, int64_t in_grade[2][NBC_GRADES]) {
    enum { WIDTH = 2 * NBC_GRADES };
    begin(sifting, nbc_rows_to_sift(set), sieve, for_grades);
    memset(in_grade, 0, 2 * sizeof *in_grade);
    if (sifting->rows.count == 0) return NBC_OK;
    const nbc_totals_job totalling = {sifting->job.runs, WIDTH};
    const int64_t totals = blocks_of(sifting) * WIDTH;
    const nbc_buffer *here = &sifting->buffers.of_blocks[true];
    const nbc_buffer *there = of_blocks(context, sifting);
    NBC_TRY(reserve_counts(context, sifting, WIDTH * sizeof(int32_t), WIDTH * sizeof(int64_t)));
    NBC_TRY(LAUNCH_ON(sifting->rows, count_grades, sifting->job.runs, &sifting->job,
                      .of_runs = of_runs(context, sifting)->handle));
    NBC_TRY(NBC_LAUNCH(there->device, false, total_counts, totals, &totalling,
                       .of_runs = of_runs(context, sifting)->handle, .of_blocks = there->handle));
    if (there != here) NBC_TRY(nbc_read(there, 0, here->handle, (size_t)totals * sizeof(int64_t)));
    const int64_t *count = here->handle;
    for (int64_t list = 0; list < 2 * blocks_of(sifting); list++) {
        for (int grade = 0; grade < NBC_GRADES; grade++) {
            in_grade[list % 2][grade] += *count++;
        }
    }
    return NBC_OK;
}

/* Leaves on the rows' device what each run has, and what comes before each block. */
nbc_status nbc_count_apart(nbc_context *context, nbc_sifting *sifting, nbc_sifted_rows rows,
                           nbc_sieve sieve) {
    begin(sifting, rows, sieve, for_parts);
    if (rows.count == 0) return NBC_OK;
    const int64_t blocks = blocks_of(sifting);
    const size_t bytes = (size_t)blocks * sizeof(nbc_parts);
    const nbc_buffer *here = &sifting->buffers.of_blocks[true];
    const nbc_buffer *there = of_blocks(context, sifting);
    NBC_TRY(reserve_counts(context, sifting, sizeof(nbc_parts), sizeof(nbc_parts)));
    NBC_TRY(LAUNCH_ON(rows, count_parts, sifting->job.runs, &sifting->job,
                      .of_runs = of_runs(context, sifting)->handle));
    NBC_TRY(NBC_LAUNCH(there->device, false, total_parts, blocks, &sifting->job,
                       .of_runs = of_runs(context, sifting)->handle, .of_blocks = there->handle));
    if (there != here) NBC_TRY(nbc_read(there, 0, here->handle, bytes));
    nbc_parts *parts = here->handle;
    for (int64_t block = 0; block < blocks; block++) {
        const nbc_parts own = parts[block];
        parts[block] = (nbc_parts){sifting->apart, sifting->pieces};
        sifting->apart += own.apart;
        sifting->pieces += own.pieces;
    }
    return there == here ? NBC_OK : nbc_write(there, 0, parts, bytes);
}

nbc_status nbc_list_apart(nbc_context *context, nbc_sifting *sifting, nbc_buffer *list) {
    if (sifting->apart == 0) return NBC_OK;
    NBC_TRY(nbc_reserve(list, sifting->rows.positions.device,
                        (size_t)sifting->apart * sizeof(int64_t)));
    return LAUNCH_RUNS(context, sifting, list_apart, &sifting->job, .apart = list->handle);
}

nbc_status nbc_sift(nbc_context *context, nbc_sifting *sifting, nbc_sifted_rows rows,
                    nbc_sieve sieve, nbc_picker *picker) {
    int64_t *listed = NULL;
    NBC_TRY(nbc_count_apart(context, sifting, rows, sieve));
    NBC_TRY(nbc_list_apart(context, sifting, &sifting->buffers.apart));
    NBC_TRY(nbc_list_rows(context, picker, sifting->apart, &listed));
    return nbc_read(&sifting->buffers.apart, 0, listed, (size_t)sifting->apart * sizeof *listed);
}

nbc_status nbc_label_rows(nbc_sifted_rows rows, const nbc_sieve *sieves, int count,
                          nbc_buffer *labels) {
    if (rows.count == 0) return NBC_OK;
    NBC_TRY(nbc_reserve(labels, rows.positions.device, (size_t)rows.count * sizeof(float)));
    for (int group = 0; group < count; group++) {
        const nbc_label_job job = {job_for(rows, sieves[group]), group, count};
        NBC_TRY(LAUNCH_ON(rows, label_row, rows.count, &job, .labels = labels->handle));
    }
    return NBC_OK;
}

nbc_status nbc_cut_segments(nbc_context *context, nbc_sifting *sifting, const nbc_set *segments,
                            const nbc_plan *tree, nbc_set *pieces) {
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
    NBC_TRY(LAUNCH_RUNS(context, sifting, cut_segments, &job, .currents = currents.handle,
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
