#include "data/packing.h"

#include "runtime/launch.h"

#include <math.h>

enum { STAGED_BYTES = 4 << 20, LANDED_ROWS = 1 << 19, MANY_ROWS = 1 << 16 };
enum { FOLDED_SLOTS = 32 };

size_t nbc_record_bytes(const nbc_plan *plan) {
    return NBC_RECORD * nbc_real_size(plan->variant.is_double);
}

size_t nbc_point_bytes(const nbc_plan *plan) {
    return NBC_POINT * nbc_real_size(plan->variant.is_double);
}

/* What is being packed. Field points need only their positions. */
typedef struct {
    const nbc_set *set;
    bool as_sources;
    size_t row_bytes; /* when packed */
    nbc_contents contents;
} packing;

static nbc_status run_pack(const packing *what, int64_t rows,
                           const nbc_view columns[NBC_MAX_COLUMNS], const nbc_buffer *to,
                           int64_t first_packed) {
    const bool is_double = what->contents.is_double;
    nbc_pack_job job = what->contents.job;
    job.first_packed = first_packed;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        job.column[c] = columns[c].layout;
    }
    if (!what->as_sources)
        return NBC_LAUNCH(to->device, is_double, pack_point, rows, &job,
                          .positions = columns[0].handle, .packed = to->handle);
    return NBC_LAUNCH(to->device, is_double, pack_source, rows, &job, .column_0 = columns[0].handle,
                      .column_1 = columns[1].handle, .column_2 = columns[2].handle,
                      .column_3 = columns[3].handle, .packed = to->handle);
}

/* Returns the bytes in a row of them all. */
static size_t find_columns(const packing *what, int64_t first, nbc_view columns[NBC_MAX_COLUMNS]) {
    size_t bytes = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        const bool is_needed = what->as_sources || c == NBC_POSITIONS;
        columns[c] = is_needed ? nbc_view_from(nbc_column(what->set, c), first) : (nbc_view){0};
        bytes += (size_t)columns[c].columns * nbc_real_size(columns[c].layout.is_double);
    }
    return bytes;
}

/* Copies the columns to the device, one after another in one buffer, and points them there. */
static nbc_status send_columns(nbc_context *context, nbc_view columns[NBC_MAX_COLUMNS],
                               int64_t rows, size_t row_bytes) {
    nbc_buffer *landing = &context->scratch.landing;
    NBC_TRY(nbc_reserve(landing, context->device,
                        (size_t)rows * row_bytes + NBC_MAX_COLUMNS * sizeof(double)));
    int64_t floats = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (!columns[c].device) continue;
        const int64_t width = columns[c].layout.is_double ? 2 : 1;
        nbc_view there = nbc_view_of(landing, columns[c].layout.is_double, columns[c].columns);
        there.layout.offset = nbc_divide_up(floats, width);
        floats = (there.layout.offset + rows * there.columns) * width;
        NBC_TRY(nbc_copy(there, columns[c], rows, &context->staging));
        columns[c] = there;
    }
    return NBC_OK;
}

/* The host and the device pack to the same bits, except for circles, whose normals a device may
 * round differently. The device needs double precision, and room for the unpacked rows. */
static bool device_packs(const nbc_context *context, const nbc_contents *what) {
    return what->job.law != NBC_CIRCLE && context->device->info.has_double &&
           context->options.memory_limit == 0;
}

static nbc_status send_and_pack(nbc_context *context, const packing *what, const nbc_buffer *to) {
    const nbc_range all = what->contents.rows;
    for (int64_t done = 0, rows = 0; done < all.count; done += rows) {
        nbc_view columns[NBC_MAX_COLUMNS];
        const size_t unpacked_bytes = find_columns(what, all.first + done, columns);
        if (device_packs(context, &what->contents)) {
            rows = nbc_min(LANDED_ROWS, all.count - done);
            NBC_TRY(send_columns(context, columns, rows, unpacked_bytes));
            NBC_TRY(run_pack(what, rows, columns, to, done));
        } else {
            rows = nbc_min((int64_t)(STAGED_BYTES / what->row_bytes), all.count - done);
            const size_t bytes = (size_t)rows * what->row_bytes;
            NBC_TRY(nbc_reserve(&context->staging, context->host, bytes));
            NBC_TRY(run_pack(what, rows, columns, &context->staging, 0));
            NBC_TRY(nbc_write(to, (size_t)done * what->row_bytes, context->staging.handle, bytes));
        }
    }
    /* Otherwise the end of a long upload would count as the sum's device time. */
    return all.count >= MANY_ROWS ? nbc_finish(context->device) : NBC_OK;
}

static nbc_status pack(nbc_context *context, const packing *what, const nbc_buffer *to,
                       nbc_contents *held) {
    const nbc_range rows = what->contents.rows;
    if (rows.count == 0 || (held && nbc_same_bytes(held, &what->contents, sizeof *held)))
        return NBC_OK;
    if (held) *held = (nbc_contents){0};
    if (nbc_set_device(what->set) == to->device) {
        nbc_view columns[NBC_MAX_COLUMNS];
        (void)find_columns(what, rows.first, columns);
        NBC_TRY(run_pack(what, rows.count, columns, to, 0));
    } else {
        NBC_TRY(send_and_pack(context, what, to));
    }
    if (held) *held = what->contents;
    return NBC_OK;
}

bool nbc_marks_blur(const nbc_plan *plan) {
    const nbc_set_summary *sets = plan->global.sets;
    return plan->order > 0 && !plan->variant.is_double &&
           sets[NBC_PARTICLES].column[NBC_POSITIONS].came_double &&
           sets[NBC_FIELD].column[NBC_POSITIONS].came_double;
}

nbc_status nbc_pack_sources(nbc_context *context, const nbc_plan *plan, const nbc_set *set,
                            nbc_range rows, const nbc_buffer *to, nbc_contents *held) {
    const nbc_variant variant = nbc_variant_for(plan, set->kind);
    const bool are_particles = set->kind == NBC_PARTICLES;
    const bool has_blur = (plan->order > 0 && !plan->global.has_field) || nbc_marks_blur(plan);
    const nbc_pack_job job = {
        .frame = plan->frame,
        .coincidence = has_blur ? plan->coincidence : (nbc_coincidence){0},
        .has_blur = has_blur,
        .marks_blur = nbc_marks_blur(plan),
        /* A filament's strength becomes a particle's when multiplied by a length. */
        .strength_scale =
            are_particles ? plan->strength_scale : plan->strength_scale / plan->frame.length_scale,
        .core_size = are_particles ? plan->core_size : 0,
        .law = variant.law,
        .has_sizes =
            set->summary.column[set->kind == NBC_SEGMENTS ? NBC_WIRE_RADII : NBC_CORES].is_given};
    const nbc_contents contents = {job, rows, nbc_set_version(&set->summary), variant.is_double};
    return pack(context, &(packing){set, true, nbc_record_bytes(plan), contents}, to, held);
}

nbc_status nbc_pack_points(nbc_context *context, const nbc_plan *plan, const nbc_set *set,
                           nbc_range rows, const nbc_buffer *to, nbc_contents *held) {
    const nbc_pack_job job = {
        .frame = plan->frame, .coincidence = plan->coincidence, .marks_blur = nbc_marks_blur(plan)};
    const nbc_contents contents = {job, rows, set->summary.column[NBC_POSITIONS].version,
                                   plan->variant.is_double};
    return pack(context, &(packing){set, false, nbc_point_bytes(plan), contents}, to, held);
}

nbc_finish_job nbc_finish_job_for(const nbc_plan *plan, int output) {
    const int mode = plan->variant.mode;
    const int64_t firsts[NBC_OUTPUTS] = {0, NBC_POTENTIAL_AT, NBC_GRADIENT_AT(mode)};
    const int exponent = nbc_output_forms[output].power * ilogb(plan->frame.length_scale) -
                         ilogb(plan->strength_scale);
    /* In two steps, as the whole factor may lie outside the range that the result is in. */
    return (nbc_finish_job){.factors = {ldexp(plan->scale / (4 * M_PI), exponent / 2),
                                        ldexp(1, exponent - exponent / 2)},
                            .components = NBC_COMPONENTS(mode),
                            .wanted = {firsts[output], nbc_output_forms[output].width}};
}

static nbc_status finish_points(nbc_context *context, const nbc_sum *sum, nbc_finish_job job,
                                void *sorted_rows, void *output) {
    job.points = sum->job.points;
    job.splits = sum->job.splits;
    job.is_sorted = sorted_rows != NULL;
    job.item_is_number = context->device->info.kind == NBC_GPU_DEVICE;
    return NBC_LAUNCH(context->device, sum->variant.is_double, finish_point,
                      job.points * (job.item_is_number ? job.wanted.count : 1), &job,
                      .sums = sum->sums, .output = output,
                      .overflowed = context->scratch.overflow_flag.handle, .rows = sorted_rows);
}

/* A few points have many slots, which one item for each number would be slow to add. */
static nbc_status fold(nbc_device *device, nbc_sum *sum) {
    const nbc_fold_job job = {sum->job.points, NBC_COMPONENTS(sum->variant.mode), sum->job.splits,
                              FOLDED_SLOTS};
    if (job.splits <= 2 * job.kept) return NBC_OK;
    sum->job.splits = job.kept;
    return NBC_LAUNCH(device, sum->variant.is_double, fold_slots,
                      job.kept * job.components * job.points, &job, .sums = sum->sums);
}

static nbc_status deliver_output(nbc_context *context, const nbc_plan *plan, const nbc_sum *sum,
                                 void *sorted_rows, int output, nbc_view to, int32_t *overflowed) {
    nbc_device *device = context->device;
    const int64_t rows = sum->job.points;
    nbc_view near = to;
    if (to.device != device) {
        const bool is_double = to.layout.is_double && device->info.has_double;
        NBC_TRY(nbc_reserve(&context->scratch.results, device,
                            (size_t)(rows * to.columns) * nbc_real_size(is_double)));
        near = nbc_view_of(&context->scratch.results, is_double, to.columns);
        if (plan->adds_to_outputs) NBC_TRY(nbc_copy(near, to, rows, &context->staging));
    }
    nbc_finish_job job = nbc_finish_job_for(plan, output);
    job.to = near.layout;
    job.adds = plan->adds_to_outputs;
    const double start = nbc_now();
    NBC_TRY(finish_points(context, sum, job, sorted_rows, near.handle));
    NBC_TRY(nbc_read(&context->scratch.overflow_flag, 0, overflowed, sizeof *overflowed));
    context->seconds.device += nbc_now() - start;
    return to.device == device ? NBC_OK : nbc_copy(to, near, rows, &context->staging);
}

nbc_status nbc_deliver(nbc_context *context, const nbc_plan *plan, const nbc_sum *sum,
                       int64_t first, void *sorted_rows, const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_buffer *flag = &context->scratch.overflow_flag;
    int32_t overflowed = 0;
    nbc_sum folded = *sum;
    NBC_TRY(fold(context->device, &folded));
    NBC_TRY(nbc_reserve(flag, context->device, sizeof overflowed));
    if (!context->known.flag_is_clear) NBC_TRY(nbc_zero(flag, sizeof overflowed));
    context->known.flag_is_clear = false;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (outputs[output].device)
            NBC_TRY(deliver_output(context, plan, &folded, sorted_rows, output,
                                   nbc_view_from(outputs[output], first), &overflowed));
    }
    context->known.flag_is_clear = !overflowed;
    /* A sum that was narrowed unasked is checked, and then done again in double precision. */
    if (!overflowed || plan->allows_overflow || nbc_narrows_unasked(plan)) return NBC_OK;
    return NBC_FAIL(
        &context->error, "the result overflows: %s",
        sum->variant.is_double
            ? "it is too large for the output's type, or points are too close for their spread"
            : "points are too close, or strengths too large, for single precision; use double");
}

nbc_status nbc_add_up_slots(nbc_context *context, const nbc_sum *sum, void *sorted_rows,
                            const nbc_buffer *to) {
    const int64_t components = NBC_COMPONENTS(sum->variant.mode);
    const nbc_finish_job job = {.to = nbc_view_of(to, sum->variant.is_double, components).layout,
                                .factors = {1, 1},
                                .components = components,
                                .wanted = {0, components}};
    /* An overflow shows when the rows are delivered. */
    NBC_TRY(nbc_reserve(&context->scratch.overflow_flag, context->device, sizeof(int32_t)));
    context->known.flag_is_clear = false;
    return finish_points(context, sum, job, sorted_rows, to->handle);
}

nbc_status nbc_copy_out(nbc_context *context, nbc_view to, nbc_view from, int64_t rows) {
    nbc_buffer *staging = &context->staging;
    nbc_buffer *packed = &context->scratch.results;
    if (to.device != from.device) {
        NBC_TRY(nbc_reserve(packed, to.device,
                            (size_t)(rows * to.columns) * nbc_real_size(to.layout.is_double)));
        const nbc_view near = nbc_view_of(packed, to.layout.is_double, to.columns);
        NBC_TRY(nbc_copy(near, from, rows, staging));
        from = near;
    }
    NBC_TRY(nbc_copy(to, from, rows, staging));
    return nbc_finish(to.device);
}
