/* Taking callers' arrays: checked first, so that a refusal loses nothing. */
#include "core/solver.h"
#include "runtime/launch.h"

enum { GPU_SURVEY_ROWS = 256, HOST_SURVEY_ROWS = 2048, MAX_SURVEY_ITEMS = 4096 };

/* Far above any machine's memory, and low enough that no count of bytes overflows. */
static const int64_t max_count = INT64_C(1) << 48;

nbc_status nbc_check_count(nbc_solver *solver, const char *what, int64_t count) {
    if (count >= 0 && count <= max_count) return NBC_OK;
    return NBC_REFUSE(&solver->error, "the %s count %lld is %s", what, (long long)count,
                      count < 0 ? "negative" : "too large");
}

nbc_status nbc_view_array(nbc_solver *solver, nbc_array array, const char *name, int64_t rows,
                          int64_t columns, nbc_view *view) {
    nbc_error *error = &solver->error;
    *view = (nbc_view){0};
    if (array.type == NBC_NO_ARRAY) return NBC_OK;
    if (array.type != NBC_FLOAT32 && array.type != NBC_FLOAT64)
        return NBC_REFUSE(error, "%s has the unknown type %d", name, array.type);
    if (array.memory != NBC_HOST && array.memory != NBC_CUDA)
        return NBC_REFUSE(error, "%s is in the unknown memory %d", name, array.memory);
    const bool is_double = array.type == NBC_FLOAT64;
    if (rows > 0 && !array.data) return NBC_REFUSE(error, "%s is NULL", name);
    if (rows > 0 && (uintptr_t)array.data % nbc_real_size(is_double) != 0)
        return NBC_REFUSE(error, "%s is not aligned for its type", name);

    nbc_device *device = solver->host;
    if (rows > 0 && array.memory == NBC_CUDA) {
        NBC_TRY(nbc_start_device_of(solver, array.data));
        device = solver->device;
        NBC_TRY(device->backend->follow(device, solver->stream));
    }
    const bool is_packed = array.row_stride == 0 && array.column_stride == 0;
    *view = (nbc_view){
        device,
        (void *)array.data,
        {is_double, 0, is_packed ? columns : array.row_stride, is_packed ? 1 : array.column_stride},
        columns};
    return NBC_OK;
}

nbc_status nbc_survey_view(nbc_solver *solver, nbc_view view, int64_t rows, nbc_role role,
                           nbc_survey *survey) {
    const nbc_survey_job job = {
        view.layout, rows, view.columns,
        nbc_max(view.device == solver->host ? HOST_SURVEY_ROWS : GPU_SURVEY_ROWS,
                nbc_divide_up(rows, MAX_SURVEY_ITEMS)),
        role == NBC_DIRECTION};
    const int64_t items = nbc_divide_up(rows, job.rows_each);
    const size_t bytes = (size_t)items * sizeof *survey;
    nbc_buffer *here = &solver->on_host[NBC_HOST_SURVEY_BUFFER];
    nbc_buffer *there =
        view.device == solver->host ? here : &solver->on_device.buffer[NBC_SURVEY_BUFFER];
    NBC_TRY(nbc_reserve(here, solver->host, bytes));
    NBC_TRY(nbc_reserve(there, view.device, bytes));
    NBC_TRY(NBC_LAUNCH(view.device, false, survey_rows, items, &job, .array = view.handle,
                       .surveys = there->handle));
    if (there != here) NBC_TRY(nbc_read(there, 0, here->handle, bytes));
    *survey = nbc_empty_survey;
    for (int64_t item = 0; item < items; item++) {
        nbc_merge_surveys(survey, (const nbc_survey *)here->handle + item);
    }
    return NBC_OK;
}

static nbc_status check_column(nbc_solver *solver, nbc_set_kind kind, int column, nbc_view view,
                               int64_t count, nbc_survey *survey) {
    const char *set = nbc_set_forms[kind].name;
    const nbc_column_form *form = &nbc_set_forms[kind].column[column];
    if (!view.device) return NBC_REFUSE(&solver->error, "the %s %s is missing", set, form->name);
    NBC_TRY(nbc_survey_view(solver, view, count, form->role, survey));
    if (survey->first_unsound >= 0) {
        return NBC_REFUSE(&solver->error, "the %s %s is %snot finite in row %lld", set, form->name,
                          form->role == NBC_DIRECTION ? "zero or " : "",
                          (long long)survey->first_unsound);
    }
    if ((form->role == NBC_CORE || form->role == NBC_LENGTH) && survey->first_negative >= 0) {
        return NBC_REFUSE(&solver->error, "the %s %s is negative in row %lld", set, form->name,
                          (long long)survey->first_negative);
    }
    return NBC_OK;
}

/* Gives `next` a buffer for each column: the old one where that will do. */
static nbc_status make_room(nbc_set *next, nbc_device *device) {
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        const size_t bytes = nbc_column_bytes(next, c);
        if (next->column[c].device == device && next->column[c].capacity >= bytes) continue;
        next->column[c] = (nbc_buffer){0};
        NBC_TRY(nbc_reserve(&next->column[c], device, bytes));
    }
    return NBC_OK;
}

static void release_unshared(nbc_set *set, const nbc_set *kept) {
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (set->column[c].handle != kept->column[c].handle) nbc_release(&set->column[c]);
    }
}

/* Replaces the columns in the mask `changed`. */
static nbc_status store_columns(nbc_solver *solver, nbc_set *set, int64_t count,
                                const nbc_view views[NBC_MAX_COLUMNS], nbc_device *device,
                                unsigned changed) {
    nbc_set next = *set;
    next.summary.count = count;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (!(changed >> c & 1)) continue;
        const nbc_role role = nbc_set_forms[set->kind].column[c].role;
        const bool is_given =
            count > 0 && role != NBC_NO_COLUMN && (views[c].device || role != NBC_CORE);
        next.summary.column[c].is_given = is_given;
        next.summary.column[c].is_double = is_given && views[c].layout.is_double;
        next.summary.column[c].came_double = next.summary.column[c].is_double;
        next.summary.column[c].version++;
        if (is_given)
            NBC_TRY(check_column(solver, set->kind, c, views[c], count,
                                 &next.summary.column[c].survey));
    }
    const nbc_status status = make_room(&next, device);
    if (status != NBC_OK) {
        release_unshared(&next, set);
        return status;
    }
    release_unshared(set, &next);
    *set = next;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (changed >> c & 1 && set->summary.column[c].is_given) {
            NBC_TRY(nbc_copy(nbc_column(set, c), views[c], count,
                             &solver->on_host[NBC_STAGING_BUFFER]));
        }
    }
    return nbc_finish(device);
}

nbc_status nbc_take_set(nbc_solver *solver, nbc_set *set, int64_t count,
                        const nbc_array arrays[NBC_MAX_COLUMNS]) {
    const nbc_set_form *form = &nbc_set_forms[set->kind];
    nbc_view views[NBC_MAX_COLUMNS];
    nbc_device *device = solver->host;
    NBC_TRY(nbc_check_count(solver, form->name, count));
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        NBC_TRY(nbc_view_array(solver, arrays[c], form->column[c].name, count,
                               form->column[c].width, &views[c]));
        if (views[c].device && views[c].device != solver->host) device = views[c].device;
    }
    return store_columns(solver, set, count, views, device, ~0U);
}

static nbc_status take_set(nbc_solver *solver, nbc_set_kind kind, int64_t count,
                           const nbc_array arrays[NBC_MAX_COLUMNS]) {
    NBC_TRY(nbc_enter(solver));
    NBC_TRY(nbc_take_set(solver, &solver->sets[kind], count, arrays));
    *(kind == NBC_FIELD ? &solver->has_field : &solver->has_sources) = true;
    return NBC_OK;
}

nbc_status nbc_set_sources(nbc_solver *solver, int64_t count, nbc_array position,
                           nbc_array strength, nbc_array core_size) {
    return take_set(solver, NBC_PARTICLES, count,
                    (nbc_array[NBC_MAX_COLUMNS]){position, strength, core_size});
}

nbc_status nbc_set_segments(nbc_solver *solver, int64_t count, nbc_array start, nbc_array end,
                            nbc_array strength, nbc_array core_size) {
    return take_set(solver, NBC_SEGMENTS, count,
                    (nbc_array[NBC_MAX_COLUMNS]){start, end, strength, core_size});
}

nbc_status nbc_set_circles(nbc_solver *solver, int64_t count, nbc_array center, nbc_array normal,
                           nbc_array radius, nbc_array strength) {
    return take_set(solver, NBC_CIRCLES, count,
                    (nbc_array[NBC_MAX_COLUMNS]){center, normal, radius, strength});
}

nbc_status nbc_set_field(nbc_solver *solver, int64_t count, nbc_array position) {
    return take_set(solver, NBC_FIELD, count, (nbc_array[NBC_MAX_COLUMNS]){position});
}

nbc_status nbc_set_strengths(nbc_solver *solver, int64_t count, nbc_array strength) {
    NBC_TRY(nbc_enter(solver));
    nbc_set *set = &solver->sets[NBC_PARTICLES];
    if (!solver->has_sources)
        return NBC_REFUSE(&solver->error, "set the sources before their strengths");
    if (count != set->summary.count) {
        return NBC_REFUSE(&solver->error, "there are %lld strengths for %lld sources",
                          (long long)count, (long long)set->summary.count);
    }
    if (count == 0) return NBC_OK;
    nbc_view views[NBC_MAX_COLUMNS] = {{0}};
    NBC_TRY(nbc_view_array(solver, strength, "strength", count, 3, &views[NBC_STRENGTHS]));
    nbc_device *device = views[NBC_STRENGTHS].device;
    const bool is_too_wide =
        views[NBC_STRENGTHS].layout.is_double && !nbc_set_device(set)->info.has_double;
    if (device && (device != solver->host || is_too_wide))
        NBC_TRY(nbc_move_set(set, device, &solver->on_host[NBC_STAGING_BUFFER]));
    return store_columns(solver, set, count, views, nbc_set_device(set), 1U << NBC_STRENGTHS);
}

nbc_status nbc_set_field_at_sources(nbc_solver *solver) {
    NBC_TRY(nbc_enter(solver));
    solver->sets[NBC_FIELD].summary.column[NBC_POSITIONS].version += solver->has_field;
    solver->has_field = false;
    return NBC_OK;
}
