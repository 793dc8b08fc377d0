#include "step/columns.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "runtime/launch.h"

#include <stdlib.h>

/* The marks count as the state's last column. */
enum { MARKS = NBC_CORES + 1, COLUMNS };
static const int64_t widths[COLUMNS] = {3, 3, 1, 1};

static size_t bytes_of(int64_t numbers) {
    return (size_t)numbers * sizeof(double);
}

static void renew_column(nbc_simulation *sim, nbc_set_summary *summary, int column,
                         nbc_survey survey) {
    summary->column[column].is_given = summary->column[column].is_double = summary->count > 0;
    summary->column[column].came_double = summary->count > 0 && !sim->began_single;
    summary->column[column].version = nbc_new_version(sim->context);
    summary->column[column].survey = survey;
}

/* ---- Adding ---- */

/* Keeps the rows that are there. */
static nbc_status make_room(nbc_simulation *sim, nbc_set *set, int column, int64_t rows) {
    const int64_t width = nbc_set_forms[set->kind].column[column].width;
    nbc_device *device = nbc_state_device(sim);
    nbc_buffer *held = &set->column[column];
    nbc_buffer larger = {0};
    if (held->device == device && held->capacity >= bytes_of(rows * width)) return NBC_OK;
    NBC_TRY(nbc_reserve_ample(&larger, device, bytes_of(rows * width)));
    const nbc_status status = nbc_copy(nbc_view_of(&larger, true, width), nbc_column(set, column),
                                       set->summary.count, &sim->context->staging);
    nbc_release(status == NBC_OK ? held : &larger);
    if (status == NBC_OK) *held = larger;
    return status;
}

static nbc_survey survey_of(const nbc_set *set, int column) {
    return set->summary.count > 0 ? set->summary.column[column].survey : nbc_empty_survey;
}

nbc_status nbc_append_particles(nbc_simulation *sim, nbc_set *to, const nbc_set *from,
                                nbc_set_summary *longer) {
    nbc_set_summary both = {.count = to->summary.count + from->summary.count};
    if (both.count >= INT32_MAX)
        return NBC_FAIL(&sim->context->error,
                        "a rank would hold 2^31 particles or more: use more ranks");
    for (int c = 0; c < MARKS; c++) {
        nbc_survey survey = survey_of(to, c);
        const nbc_survey more = survey_of(from, c);
        NBC_TRY(make_room(sim, to, c, both.count));
        NBC_TRY(
            nbc_copy(nbc_view_from(nbc_view_of(&to->column[c], true, widths[c]), to->summary.count),
                     nbc_column(from, c), from->summary.count, &sim->context->staging));
        nbc_merge_surveys(&survey, &more);
        renew_column(sim, &both, c, survey);
    }
    *longer = both;
    return NBC_OK;
}

static nbc_status append_marks(nbc_simulation *sim, int64_t count, double first_id, bool is_static,
                               nbc_set_summary *longer) {
    nbc_set *marks = &sim->marks;
    const nbc_mark_job job = {first_id, 1, marks->summary.count, is_static};
    /* The range of consecutive marks is that of the first two and the last. */
    double ends[] = {first_id, first_id + 1, first_id + (double)count - 1};
    nbc_survey survey = survey_of(marks, 0);
    nbc_survey more = nbc_empty_survey;
    *longer = (nbc_set_summary){.count = marks->summary.count + count};
    for (size_t i = 0; i < NBC_COUNT_OF(ends) && is_static; i++) {
        ends[i] = -1 - ends[i];
    }
    NBC_TRY(nbc_survey_view(sim->context, (nbc_view){sim->context->host, ends, {true, 0, 1, 1}, 1},
                            nbc_min(count, NBC_COUNT_OF(ends)), NBC_STRENGTH, &more));
    nbc_merge_surveys(&survey, &more);
    renew_column(sim, longer, 0, survey);
    NBC_TRY(make_room(sim, marks, 0, longer->count));
    return NBC_LAUNCH(nbc_state_device(sim), true, mark_particle, count, &job,
                      .marks = marks->column[0].handle);
}

nbc_status nbc_lengthen_state(nbc_simulation *sim, const nbc_set *added, double first_id,
                              bool is_static) {
    nbc_set_summary particles = {0};
    nbc_set_summary marks = {0};
    sim->marks.summary.count = sim->vortices.summary.count;
    nbc_status status = nbc_append_particles(sim, &sim->vortices, added, &particles);
    if (status == NBC_OK)
        status = append_marks(sim, added->summary.count, first_id, is_static, &marks);
    NBC_TRY(nbc_agree(sim->context, status));
    sim->vortices.summary = particles;
    sim->marks.summary = marks;
    return NBC_OK;
}

/* ---- Removing ---- */

static nbc_buffer *column_of(nbc_simulation *sim, int c) {
    return c < MARKS ? &sim->vortices.column[c] : &sim->marks.column[0];
}

static int compare_rows(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Gives the device, for each row that goes, the count of those before it that stay. */
static nbc_status list_gaps(nbc_simulation *sim, int64_t count, const int64_t *rows,
                            int64_t *gaps) {
    nbc_buffer *host = &sim->buffers.fetched;
    *gaps = 0;
    if (count == 0) return NBC_OK;
    NBC_TRY(nbc_upload(host, sim->context->host, rows, (size_t)count * sizeof *rows));
    int64_t *listed = host->handle;
    qsort(listed, (size_t)count, sizeof *listed, compare_rows);
    for (int64_t i = 0, last = -1; i < count; i++) {
        if (listed[i] == last) continue;
        last = listed[i];
        listed[*gaps] = last - *gaps;
        ++*gaps;
    }
    const size_t bytes = (size_t)*gaps * sizeof *listed;
    NBC_TRY(nbc_reserve_ample(&sim->buffers.gaps, nbc_state_device(sim), bytes));
    return nbc_write(&sim->buffers.gaps, 0, listed, bytes);
}

/* Leaves the rows that stay in the spare columns. */
static nbc_status fill_spares(nbc_simulation *sim, int64_t count, const int64_t *rows,
                              int64_t *kept, nbc_survey surveys[COLUMNS]) {
    nbc_device *device = nbc_state_device(sim);
    nbc_buffer *spare = sim->buffers.spare;
    const int64_t before = sim->vortices.summary.count;
    nbc_gap_job job;
    NBC_TRY(list_gaps(sim, count, rows, &job.gaps));
    *kept = before - job.gaps;
    for (int c = 0; c < COLUMNS; c++) {
        NBC_TRY(nbc_reserve_ample(&spare[c], device, bytes_of(before * widths[c])));
    }
    NBC_TRY(NBC_LAUNCH(
        device, true, close_gaps, *kept, &job, .gaps = sim->buffers.gaps.handle,
        .positions = column_of(sim, NBC_POSITIONS)->handle,
        .strengths = column_of(sim, NBC_STRENGTHS)->handle,
        .cores = column_of(sim, NBC_CORES)->handle, .marks = column_of(sim, MARKS)->handle,
        .new_positions = spare[NBC_POSITIONS].handle, .new_strengths = spare[NBC_STRENGTHS].handle,
        .new_cores = spare[NBC_CORES].handle, .new_marks = spare[MARKS].handle));
    for (int c = 0; c < COLUMNS; c++) {
        surveys[c] = nbc_empty_survey;
        if (*kept > 0)
            NBC_TRY(nbc_survey_view(sim->context, nbc_view_of(&spare[c], true, widths[c]), *kept,
                                    NBC_STRENGTH, &surveys[c]));
    }
    return NBC_OK;
}

nbc_status nbc_shorten_state(nbc_simulation *sim, int64_t count, const int64_t *rows) {
    nbc_survey surveys[COLUMNS] = {0};
    int64_t kept = 0;
    NBC_TRY(nbc_agree(sim->context, fill_spares(sim, count, rows, &kept, surveys)));
    sim->vortices.summary.count = sim->marks.summary.count = kept;
    for (int c = 0; c < COLUMNS; c++) {
        const nbc_buffer old = *column_of(sim, c);
        *column_of(sim, c) = sim->buffers.spare[c];
        sim->buffers.spare[c] = old;
        renew_column(sim, c < MARKS ? &sim->vortices.summary : &sim->marks.summary,
                     c < MARKS ? c : 0, surveys[c]);
    }
    return NBC_OK;
}
