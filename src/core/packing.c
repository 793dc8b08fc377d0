/* Into the tuned sum's buffers, and out of them. */
#include "core/solver.h"
#include "runtime/launch.h"

#include <math.h>
#include <string.h>

enum { STAGED_BYTES = 4 << 20, MANY_THREADS = 8, MANY_ROWS = 1 << 16 };

size_t nbc_record_bytes(const nbc_plan *plan) {
    return NBC_RECORD * nbc_real_size(plan->variant.is_double);
}

size_t nbc_point_bytes(const nbc_plan *plan) {
    return NBC_POINT * nbc_real_size(plan->variant.is_double);
}

static nbc_status run_pack(nbc_item_kernel kernel, const nbc_contents *what, int64_t rows,
                           const nbc_view columns[NBC_MAX_COLUMNS], const nbc_buffer *to,
                           int64_t first_packed) {
    nbc_pack_job job = what->job;
    job.first_packed = first_packed;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        job.column[c] = columns[c].layout;
    }
    if (kernel == NBC_RUN_pack_point)
        return NBC_LAUNCH(to->device, what->is_double, pack_point, rows, &job,
                          .positions = columns[0].handle, .packed = to->handle);
    return NBC_LAUNCH(to->device, what->is_double, pack_source, rows, &job,
                      .column_0 = columns[0].handle, .column_1 = columns[1].handle,
                      .column_2 = columns[2].handle, .column_3 = columns[3].handle,
                      .packed = to->handle);
}

/* Returns the bytes in a row of them all. Field points need only their positions. */
static size_t find_columns(nbc_item_kernel kernel, const nbc_set *set, int64_t first,
                           nbc_view columns[NBC_MAX_COLUMNS]) {
    size_t bytes = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        const bool is_needed = kernel == NBC_RUN_pack_source || c == NBC_POSITIONS;
        columns[c] = is_needed ? nbc_view_from(nbc_column(set, c), first) : (nbc_view){0};
        bytes += (size_t)columns[c].columns * nbc_real_size(columns[c].layout.is_double);
    }
    return bytes;
}

/* Copies the columns to the device, one after another in one buffer, and points them there. */
static nbc_status send_columns(nbc_solver *solver, nbc_view columns[NBC_MAX_COLUMNS], int64_t rows,
                               size_t row_bytes) {
    nbc_buffer *landing = &solver->on_device.buffer[NBC_LANDING_BUFFER];
    NBC_TRY(nbc_reserve(landing, solver->device,
                        (size_t)rows * row_bytes + NBC_MAX_COLUMNS * sizeof(double)));
    int64_t floats = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (!columns[c].device) continue;
        const int64_t width = columns[c].layout.is_double ? 2 : 1;
        nbc_view there = nbc_view_of(landing, columns[c].layout.is_double, columns[c].columns);
        there.layout.offset = nbc_divide_up(floats, width);
        floats = (there.layout.offset + rows * there.columns) * width;
        NBC_TRY(nbc_copy(there, columns[c], rows, &solver->on_host[NBC_STAGING_BUFFER]));
        columns[c] = there;
    }
    return NBC_OK;
}

/* Either side gives the same bits, but for circles, whose normals a device may fuse differently.
 * The device needs double precision and room to land in. Many threads read faster than the driver's
 * one. */
static bool device_packs(const nbc_solver *solver, const nbc_contents *what) {
    return what->job.law != NBC_CIRCLE && solver->device->info.has_double &&
           solver->options.memory_limit == 0 &&
           (solver->host->threads < MANY_THREADS || what->rows.count < MANY_ROWS);
}

static nbc_status send_and_pack(nbc_solver *solver, nbc_item_kernel kernel, size_t packed_bytes,
                                const nbc_contents *what, const nbc_buffer *to) {
    nbc_buffer *staging = &solver->on_host[NBC_STAGING_BUFFER];
    for (int64_t done = 0, rows = 0; done < what->rows.count; done += rows) {
        nbc_view columns[NBC_MAX_COLUMNS];
        const size_t row_bytes = find_columns(kernel, what->set, what->rows.first + done, columns);
        rows = nbc_min((int64_t)(STAGED_BYTES / packed_bytes), what->rows.count - done);
        if (device_packs(solver, what)) {
            NBC_TRY(send_columns(solver, columns, rows, row_bytes));
            NBC_TRY(run_pack(kernel, what, rows, columns, to, done));
        } else {
            NBC_TRY(nbc_reserve(staging, solver->host, (size_t)rows * packed_bytes));
            NBC_TRY(run_pack(kernel, what, rows, columns, staging, 0));
            NBC_TRY(nbc_write(to, (size_t)done * packed_bytes, staging->handle,
                              (size_t)rows * packed_bytes));
        }
    }
    return NBC_OK;
}

/* Every field is eight bytes wide, so there is no padding; and a -0 only causes a needless packing.
 */
static bool same_contents(const void *a, const void *b) {
    return memcmp(a, b, sizeof(nbc_contents)) == 0;
}

static nbc_status pack(nbc_solver *solver, nbc_item_kernel kernel, size_t packed_bytes,
                       const nbc_contents *what, const nbc_buffer *to, nbc_contents *held) {
    if (what->rows.count == 0 || (held && same_contents(held, what))) return NBC_OK;
    if (held) *held = (nbc_contents){0};
    if (nbc_set_device(what->set) == to->device) {
        nbc_view columns[NBC_MAX_COLUMNS];
        (void)find_columns(kernel, what->set, what->rows.first, columns);
        NBC_TRY(run_pack(kernel, what, what->rows.count, columns, to, 0));
    } else {
        NBC_TRY(send_and_pack(solver, kernel, packed_bytes, what, to));
    }
    if (held) *held = *what;
    return NBC_OK;
}

nbc_status nbc_pack_sources(nbc_solver *solver, const nbc_set *set, nbc_range rows,
                            const nbc_buffer *to, nbc_contents *held) {
    const nbc_plan *plan = &solver->plan;
    const nbc_variant variant = nbc_variant_for(plan, set->kind);
    const bool are_particles = set->kind == NBC_PARTICLES;
    const nbc_pack_job job = {
        .frame = plan->frame,
        /* A filament's strength becomes a particle's when multiplied by a length. */
        .strength_scale =
            are_particles ? plan->strength_scale : plan->strength_scale / plan->frame.length_scale,
        .core_size = are_particles ? plan->core_size : 0,
        .law = variant.law,
        .has_sizes =
            set->summary.column[set->kind == NBC_SEGMENTS ? NBC_WIRE_RADII : NBC_CORES].is_given};
    const nbc_contents what = {job, set, rows, nbc_set_version(&set->summary), variant.is_double};
    return pack(solver, NBC_RUN_pack_source, nbc_record_bytes(plan), &what, to, held);
}

nbc_status nbc_pack_points(nbc_solver *solver, const nbc_set *set, nbc_range rows,
                           const nbc_buffer *to, nbc_contents *held) {
    const nbc_plan *plan = &solver->plan;
    const nbc_contents what = {{.frame = plan->frame, .coincidence = plan->coincidence},
                               set,
                               rows,
                               set->summary.column[NBC_POSITIONS].version,
                               plan->variant.is_double};
    return pack(solver, NBC_RUN_pack_point, nbc_point_bytes(plan), &what, to, held);
}

/* Undoes the frame: the potential goes as 1/length, the curl as its square, the gradient as its
 * cube. */
nbc_finish_job nbc_finish_job_for(const nbc_plan *plan, int output) {
    static const int powers[NBC_OUTPUTS] = {2, 1, 3};
    const int mode = plan->variant.mode;
    const int64_t firsts[NBC_OUTPUTS] = {0, NBC_POTENTIAL_AT, NBC_GRADIENT_AT(mode)};
    const int exponent =
        powers[output] * ilogb(plan->frame.length_scale) - ilogb(plan->strength_scale);
    /* In two steps, as the whole factor may lie outside the range that the result is in. */
    return (nbc_finish_job){.factors = {ldexp(plan->scale / (4 * M_PI), exponent / 2),
                                        ldexp(1, exponent - exponent / 2)},
                            .components = NBC_COMPONENTS(mode),
                            .wanted = {firsts[output], nbc_output_width(output)}};
}

static nbc_status deliver_output(nbc_solver *solver, const nbc_sum *sum, int64_t rows,
                                 void *sorted_rows, int output, nbc_view to, int32_t *overflowed) {
    nbc_device *device = solver->device;
    nbc_buffer *buffers = solver->on_device.buffer;
    nbc_view near = to;
    if (to.device != device) {
        const bool is_double = to.layout.is_double && device->info.has_double;
        NBC_TRY(nbc_reserve(&buffers[NBC_RESULT_BUFFER], device,
                            (size_t)(rows * to.columns) * nbc_real_size(is_double)));
        near = nbc_view_of(&buffers[NBC_RESULT_BUFFER], is_double, to.columns);
    }
    nbc_finish_job job = nbc_finish_job_for(&solver->plan, output);
    job.points = sum->job.points;
    job.splits = sum->job.splits;
    job.to = near.layout;
    job.is_sorted = sorted_rows != NULL;
    const double start = nbc_now();
    NBC_TRY(NBC_LAUNCH(device, sum->variant.is_double, finish_point, rows, &job, .sums = sum->sums,
                       .output = near.handle, .overflowed = buffers[NBC_FLAG_BUFFER].handle,
                       .rows = sorted_rows));
    NBC_TRY(nbc_read(&buffers[NBC_FLAG_BUFFER], 0, overflowed, sizeof *overflowed));
    solver->facts.device += nbc_now() - start;
    return to.device == device ? NBC_OK
                               : nbc_copy(to, near, rows, &solver->on_host[NBC_STAGING_BUFFER]);
}

nbc_status nbc_deliver(nbc_solver *solver, const nbc_sum *sum, nbc_range rows, void *sorted_rows,
                       const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_buffer *flag = &solver->on_device.buffer[NBC_FLAG_BUFFER];
    int32_t overflowed = 0;
    NBC_TRY(nbc_reserve(flag, solver->device, sizeof overflowed));
    if (!solver->on_device.flag_is_clear) NBC_TRY(nbc_zero(flag, sizeof overflowed));
    solver->on_device.flag_is_clear = false;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (outputs[output].device)
            NBC_TRY(deliver_output(solver, sum, rows.count, sorted_rows, output,
                                   nbc_view_from(outputs[output], rows.first), &overflowed));
    }
    solver->on_device.flag_is_clear = !overflowed;
    if (!overflowed || solver->stepping.is_on) return NBC_OK;
    return NBC_FAIL(
        &solver->error, "the result overflows: %s",
        sum->variant.is_double
            ? "it is too large for the output's type, or points are too close for their spread"
            : "points are too close, or strengths too large, for single precision; use double");
}

nbc_status nbc_copy_out(nbc_solver *solver, nbc_view to, nbc_view from, int64_t rows) {
    nbc_buffer *staging = &solver->on_host[NBC_STAGING_BUFFER];
    nbc_buffer *packed = &solver->on_device.buffer[NBC_RESULT_BUFFER];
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
