#include "evaluate/subset.h"

#include "runtime/launch.h"

#include <math.h>

enum { THINNING = 32 };

nbc_status nbc_list_rows(nbc_context *context, nbc_picker *picker, int64_t count, int64_t **rows) {
    NBC_TRY(nbc_reserve(&picker->rows, context->host, nbc_room_for(count) * sizeof **rows));
    *rows = picker->rows.handle;
    return NBC_OK;
}

nbc_status nbc_gather(const nbc_buffer *rows, const nbc_buffer *to, nbc_view from, int64_t count) {
    const nbc_pick_job job = {from.layout, from.columns};
    return NBC_LAUNCH(from.device, false, pick_row, count, &job, .rows = rows->handle,
                      .from = from.handle, .picked = to->handle);
}

nbc_status nbc_scatter(const nbc_buffer *rows, nbc_view to, nbc_view from, int64_t count) {
    const nbc_place_job job = {from.layout, to.layout, to.columns};
    NBC_TRY(NBC_LAUNCH(to.device, false, place_row, count, &job, .rows = rows->handle,
                       .from = from.handle, .to = to.handle));
    return nbc_finish(to.device);
}

/* Brings the list to an array's device, and makes room there for so many of its rows. */
static nbc_status go_to(nbc_context *context, nbc_picker *picker, nbc_view array, int64_t count,
                        nbc_buffer **rows, nbc_buffer **picked) {
    const bool is_here = array.device == context->host;
    *rows = is_here ? &picker->rows : &picker->device_rows;
    *picked = &picker->picked[is_here];
    if (!is_here) {
        NBC_TRY(nbc_reserve(*rows, array.device, nbc_room_for(count) * sizeof(int64_t)));
        NBC_TRY(nbc_write(*rows, 0, picker->rows.handle, (size_t)count * sizeof(int64_t)));
    }
    return nbc_reserve(*picked, array.device,
                       nbc_room_for(count) * (size_t)array.columns * sizeof(double));
}

nbc_status nbc_place_rows(nbc_context *context, nbc_picker *picker, nbc_view to, nbc_view from,
                          int64_t count) {
    nbc_buffer *rows = NULL;
    nbc_buffer *picked = NULL;
    if (count == 0) return NBC_OK;
    NBC_TRY(go_to(context, picker, to, count, &rows, &picked));
    const nbc_view near = nbc_view_of(picked, to.layout.is_double, to.columns);
    NBC_TRY(nbc_copy(near, from, count, &context->staging));
    return nbc_scatter(rows, to, near, count);
}

nbc_status nbc_pick_rows(nbc_context *context, nbc_picker *picker, nbc_view to, nbc_view from,
                         int64_t count) {
    nbc_buffer *rows = NULL;
    nbc_buffer *picked = NULL;
    if (count == 0) return NBC_OK;
    NBC_TRY(go_to(context, picker, from, count, &rows, &picked));
    NBC_TRY(nbc_gather(rows, picked, from, count));
    return nbc_copy(to, nbc_view_of(picked, from.layout.is_double, from.columns), count,
                    &context->staging);
}

nbc_status nbc_pick_subset(nbc_context *context, nbc_picker *picker, const nbc_set *from,
                           int columns, int64_t count, nbc_set *to) {
    to->summary = (nbc_set_summary){.count = count};
    for (int c = 0; c < columns; c++) {
        const nbc_view column = nbc_column(from, c);
        if (!column.device) continue;
        to->summary.column[c] = from->summary.column[c];
        to->summary.column[c].is_double = true;
        to->summary.column[c].version = nbc_new_version(context);
        NBC_TRY(nbc_reserve(&to->column[c], context->host,
                            nbc_room_for(count) * (size_t)column.columns * sizeof(double)));
        NBC_TRY(nbc_pick_rows(context, picker, nbc_column(to, c), column, count));
    }
    return NBC_OK;
}

/* Lists one row out of each THINNING. Those that compete are NBC_STRATA rows apart, so a run of
 * strong sources is not reduced to one. */
static nbc_status draw_rows(nbc_context *context, nbc_picker *picker, nbc_view strengths,
                            int64_t rows, int64_t *count) {
    const nbc_strata_job job = {.layout = strengths.layout,
                                .points = {0, rows},
                                .columns = strengths.columns,
                                .rows_each = THINNING,
                                .draws = true,
                                .width = NBC_STRATA};
    const int64_t groups = nbc_divide_up(rows, (int64_t)THINNING * NBC_STRATA) * NBC_STRATA;
    const size_t bytes = (size_t)groups * sizeof(nbc_stratum);
    nbc_buffer *here = &picker->strata[true];
    nbc_buffer *there = &picker->strata[strengths.device == context->host];
    int64_t *listed = NULL;
    NBC_TRY(nbc_list_rows(context, picker, groups, &listed));
    NBC_TRY(nbc_reserve(here, context->host, bytes));
    NBC_TRY(nbc_reserve(there, strengths.device, bytes));
    NBC_TRY(NBC_LAUNCH(strengths.device, false, scan_stratum, groups, &job,
                       .array = strengths.handle, .strata = there->handle));
    if (there != here) NBC_TRY(nbc_read(there, 0, here->handle, bytes));
    for (int64_t group = 0; group < groups; group++) {
        const int64_t row = ((const nbc_stratum *)here->handle)[group].pick[NBC_BY_WEIGHT].row;
        if (row >= 0) listed[(*count)++] = row;
    }
    return NBC_OK;
}

nbc_status nbc_thin_sources(nbc_context *context, nbc_picker *picker, const nbc_set *from,
                            nbc_set *to) {
    const nbc_column_form *forms = nbc_set_forms[from->kind].column;
    int column = 0;
    while (forms[column].role != NBC_STRENGTH && forms[column].role != NBC_CURRENT) {
        column++;
    }
    int64_t count = 0;
    if (from->summary.count > 0)
        NBC_TRY(draw_rows(context, picker, nbc_column(from, column), from->summary.count, &count));
    to->kind = from->kind;
    NBC_TRY(nbc_pick_subset(context, picker, from, NBC_MAX_COLUMNS, count, to));
    double *strengths = to->column[column].handle;
    for (int64_t at = 0; at < count * forms[column].width; at++) {
        /* Multiples of an irrational number spread evenly. The factor is from 1/2 to 1 in size. */
        const int64_t row = at / forms[column].width;
        const double spread = remainder((double)row * M_SQRT2, 1);
        strengths[at] *= spread + copysign(0.5, spread);
    }
    return NBC_OK;
}
