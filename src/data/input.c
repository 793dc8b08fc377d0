#include "data/input.h"

#include "runtime/devices.h"
#include "runtime/launch.h"

static const struct {
    int64_t fewest_rows, most_items;
} surveying[2] = {{2048, 4096}, {16, 3 << 15}}; /* for a CPU, and for a GPU */

/* Each round of merging leaves a 32nd as many, so a 16th more room holds all the rounds. */
enum { MERGED_SURVEYS = 32, MOST_FETCHED_SURVEYS = 128 };
_Static_assert(sizeof(nbc_survey) == NBC_SURVEY_FIELDS * sizeof(double), "merge_surveys needs it");

/* Far above any machine's memory, and low enough that no count of bytes overflows. */
static const int64_t max_count = INT64_C(1) << 48;

nbc_status nbc_check_count(nbc_context *context, const char *what, int64_t count) {
    if (count >= 0 && count <= max_count) return NBC_OK;
    return NBC_REFUSE(&context->error, "the %s count %lld is %s", what, (long long)count,
                      count < 0 ? "negative" : "too large");
}

nbc_status nbc_view_array(nbc_context *context, nbc_array array, const char *name, int64_t rows,
                          int64_t columns, nbc_view *view) {
    nbc_error *error = &context->error;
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

    nbc_device *device = context->host;
    if (rows > 0 && array.memory == NBC_CUDA) {
        NBC_TRY(nbc_start_device_of(context, array.data));
        device = context->device;
        NBC_TRY(device->backend->follow(device, context->stream));
    }
    const bool is_packed = array.row_stride == 0 && array.column_stride == 0;
    *view = (nbc_view){
        device,
        (void *)array.data,
        {is_double, 0, is_packed ? columns : array.row_stride, is_packed ? 1 : array.column_stride},
        columns};
    return NBC_OK;
}

nbc_status nbc_view_output(nbc_context *context, nbc_array array, const char *name, int64_t rows,
                           int64_t columns, nbc_view *view) {
    NBC_TRY(nbc_view_array(context, array, name, rows, columns, view));
    const bool overlaps = (view->layout.column_stride == 0 && columns > 1) ||
                          (view->layout.row_stride == 0 && rows > 1);
    if (!view->device || rows == 0 || !overlaps) return NBC_OK;
    return NBC_REFUSE(&context->error,
                      "%s has a stride of zero, so its values would overwrite each other", name);
}

typedef struct {
    nbc_view view;
    nbc_role role;
    nbc_survey *survey;
} survey_request;

/* How the rows are dealt to items, and how many surveys are left of theirs after merging. */
typedef struct {
    int64_t rows, rows_each, items, step, fetched;
} survey_shape;

static survey_shape shape_of_survey(const nbc_device *device, int64_t rows) {
    const bool is_gpu = device->info.kind == NBC_GPU_DEVICE;
    const int64_t rows_each =
        nbc_max(surveying[is_gpu].fewest_rows, nbc_divide_up(rows, surveying[is_gpu].most_items));
    const int64_t items = nbc_divide_up(rows, rows_each);
    survey_shape shape = {rows, rows_each, items, is_gpu ? items : 1, items};
    while (shape.fetched > MOST_FETCHED_SURVEYS) {
        shape.fetched = nbc_divide_up(shape.fetched, MERGED_SURVEYS);
    }
    return shape;
}

/* The buffer starts with the surveys that are to be fetched, and this array's go to `place` among
 * them. The rounds before the last use the rest. */
static nbc_status queue_survey(const survey_request *request, survey_shape shape,
                               const nbc_buffer *surveys, int64_t place) {
    const nbc_view view = request->view;
    nbc_range made = {shape.items == shape.fetched ? place : NBC_MAX_COLUMNS * shape.fetched,
                      shape.items};
    const nbc_survey_job job = {.layout = view.layout,
                                .rows = shape.rows,
                                .columns = view.columns,
                                .rows_each = shape.rows_each,
                                .step = shape.step,
                                .first_survey = made.first,
                                .is_direction = request->role == NBC_DIRECTION};
    NBC_TRY(NBC_LAUNCH(view.device, false, survey_rows, shape.items, &job, .array = view.handle,
                       .surveys = surveys->handle));
    while (made.count > shape.fetched) {
        const int64_t merged = nbc_divide_up(made.count, MERGED_SURVEYS);
        const nbc_merge_surveys_job merging = {
            made, MERGED_SURVEYS, merged == shape.fetched ? place : made.first + made.count};
        NBC_TRY(NBC_LAUNCH(view.device, false, merge_surveys, merged * NBC_SURVEY_FIELDS, &merging,
                           .surveys = surveys->handle));
        made = (nbc_range){merging.first_merged, merged};
    }
    return NBC_OK;
}

/* Surveys those of the arrays that are on this device, and waits for it only once. */
static nbc_status survey_on(nbc_context *context, nbc_device *device, int64_t rows,
                            const survey_request *requests, int count) {
    const survey_shape shape = shape_of_survey(device, rows);
    const int64_t room = NBC_MAX_COLUMNS * shape.fetched + shape.items / 16 * 17 + 32;
    nbc_buffer *surveys =
        device == context->host ? &context->host_surveys : &context->scratch.surveys;
    nbc_survey *answers[NBC_MAX_COLUMNS];
    int64_t queued = 0;
    for (int r = 0; r < count; r++) {
        if (requests[r].view.device != device) continue;
        NBC_TRY(nbc_reserve(surveys, device, (size_t)room * sizeof(nbc_survey)));
        NBC_TRY(queue_survey(&requests[r], shape, surveys, queued * shape.fetched));
        answers[queued++] = requests[r].survey;
    }
    nbc_survey fetched[NBC_MAX_COLUMNS * MOST_FETCHED_SURVEYS];
    NBC_TRY(nbc_read(surveys, 0, fetched, (size_t)(queued * shape.fetched) * sizeof *fetched));
    for (int64_t q = 0; q < queued; q++) {
        *answers[q] = nbc_empty_survey;
        for (int64_t at = 0; at < shape.fetched; at++) {
            nbc_merge_surveys(answers[q], &fetched[q * shape.fetched + at]);
        }
    }
    return NBC_OK;
}

nbc_status nbc_survey_view(nbc_context *context, nbc_view view, int64_t rows, nbc_role role,
                           nbc_survey *survey) {
    return survey_on(context, view.device, rows, &(survey_request){view, role, survey}, 1);
}

nbc_status nbc_review_column(nbc_context *context, nbc_set *set, int column) {
    set->summary.column[column].version = nbc_new_version(context);
    return nbc_survey_view(context, nbc_column(set, column), set->summary.count,
                           nbc_set_forms[set->kind].column[column].role,
                           &set->summary.column[column].survey);
}

static nbc_status check_column(nbc_context *context, nbc_set_kind kind, int column, nbc_view view,
                               const nbc_survey *survey) {
    const char *set = nbc_set_forms[kind].name;
    const nbc_column_form *form = &nbc_set_forms[kind].column[column];
    if (!view.device) return NBC_REFUSE(&context->error, "the %s %s is missing", set, form->name);
    if (survey->first_unsound >= 0) {
        return NBC_REFUSE(&context->error, "the %s %s is %snot finite in row %lld", set, form->name,
                          form->role == NBC_DIRECTION ? "zero or " : "",
                          (long long)survey->first_unsound);
    }
    if ((form->role == NBC_CORE || form->role == NBC_LENGTH) && survey->first_negative >= 0) {
        return NBC_REFUSE(&context->error, "the %s %s is negative in row %lld", set, form->name,
                          (long long)survey->first_negative);
    }
    return NBC_OK;
}

/* Surveys and checks the columns in the mask `given`. */
static nbc_status check_columns(nbc_context *context, nbc_set *set,
                                const nbc_view views[NBC_MAX_COLUMNS], unsigned given) {
    survey_request requests[NBC_MAX_COLUMNS] = {0};
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (given >> c & 1)
            requests[c] = (survey_request){views[c], nbc_set_forms[set->kind].column[c].role,
                                           &set->summary.column[c].survey};
    }
    const int64_t rows = set->summary.count;
    NBC_TRY(survey_on(context, context->host, rows, requests, NBC_MAX_COLUMNS));
    if (context->device && context->device != context->host)
        NBC_TRY(survey_on(context, context->device, rows, requests, NBC_MAX_COLUMNS));
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (given >> c & 1)
            NBC_TRY(check_column(context, set->kind, c, views[c], requests[c].survey));
    }
    return NBC_OK;
}

/* Gives `next` a buffer for each column: the old one where that will do. */
static nbc_status reserve_columns(nbc_set *next, nbc_device *device) {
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
static nbc_status store_columns(nbc_context *context, nbc_set *set, int64_t count,
                                const nbc_view views[NBC_MAX_COLUMNS], nbc_device *device,
                                unsigned changed) {
    nbc_set next = *set;
    unsigned given = 0;
    next.summary.count = count;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (!(changed >> c & 1)) continue;
        const nbc_role role = nbc_set_forms[set->kind].column[c].role;
        const bool is_given =
            count > 0 && role != NBC_NO_COLUMN && (views[c].device || role != NBC_CORE);
        next.summary.column[c].is_given = is_given;
        next.summary.column[c].is_double = is_given && views[c].layout.is_double;
        next.summary.column[c].came_double = next.summary.column[c].is_double;
        next.summary.column[c].version = nbc_new_version(context);
        given |= (unsigned)is_given << c;
    }
    NBC_TRY(check_columns(context, &next, views, given));
    const nbc_status status = reserve_columns(&next, device);
    if (status != NBC_OK) {
        release_unshared(&next, set);
        return status;
    }
    release_unshared(set, &next);
    *set = next;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (given >> c & 1)
            NBC_TRY(nbc_copy(nbc_column(set, c), views[c], count, &context->staging));
    }
    return nbc_finish(device);
}

nbc_status nbc_take_set(nbc_context *context, nbc_set *set, int64_t count,
                        const nbc_array arrays[NBC_MAX_COLUMNS]) {
    const nbc_set_form *form = &nbc_set_forms[set->kind];
    nbc_view views[NBC_MAX_COLUMNS];
    nbc_device *device = context->host;
    NBC_TRY(nbc_check_count(context, form->name, count));
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        NBC_TRY(nbc_view_array(context, arrays[c], form->column[c].name, count,
                               form->column[c].width, &views[c]));
        if (views[c].device && views[c].device != context->host) device = views[c].device;
    }
    return store_columns(context, set, count, views, device, ~0U);
}

nbc_status nbc_take_column(nbc_context *context, nbc_set *set, int column, nbc_array array) {
    const nbc_column_form *form = &nbc_set_forms[set->kind].column[column];
    const int64_t count = set->summary.count;
    nbc_view views[NBC_MAX_COLUMNS] = {{0}};
    NBC_TRY(nbc_view_array(context, array, form->name, count, form->width, &views[column]));
    nbc_device *device = views[column].device;
    const bool is_too_wide =
        views[column].layout.is_double && !nbc_set_device(set)->info.has_double;
    if (device && (device != context->host || is_too_wide))
        NBC_TRY(nbc_move_set(set, device, &context->staging));
    return store_columns(context, set, count, views, nbc_set_device(set), 1U << column);
}
