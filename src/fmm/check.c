/* The error, measured at a sample of the field points against the direct sum. */
#include "fmm/fmm.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_POINTS = 1024, WIDEST = 9 };

static int64_t sample_size(const nbc_solver *solver) {
    const double share =
        (double)solver->plan.points / (double)nbc_max(1, solver->whole.sets[NBC_FIELD].count);
    return nbc_min(solver->plan.points, (int64_t)ceil(SAMPLE_POINTS * share));
}

/* A row from each of `count` equal runs, at a scattered place, so that no period in the rows hides.
 */
static void choose_rows(int64_t points, int64_t count, int64_t *rows) {
    uint64_t state = 1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t first = i * points / count;
        state = state * 6364136223846793005U + 1442695040888963407U;
        rows[i] = first + (int64_t)(state >> 16) % ((i + 1) * points / count - first);
    }
}

/* Slot NBC_OUTPUTS is for the values under test. */
static nbc_view values_in(const nbc_solver *solver, int slot, int64_t columns) {
    nbc_view view = nbc_view_of(&solver->fmm->buffer[NBC_SAMPLE_VALUES], true, columns);
    view.layout.offset = (int64_t)slot * SAMPLE_POINTS * WIDEST;
    return view;
}

static nbc_status pick_rows(nbc_solver *solver, nbc_view to, nbc_view from, int64_t count) {
    nbc_buffer *buffers = solver->fmm->buffer;
    const bool is_here = from.device == solver->host;
    const nbc_buffer *rows = &buffers[is_here ? NBC_SAMPLE_ROWS : NBC_PICKED_ROWS];
    nbc_buffer *picked = &buffers[is_here ? NBC_FETCHED : NBC_PICKED_VALUES];
    const nbc_pick_job job = {from.layout, from.columns};
    if (count == 0) return NBC_OK;
    if (!is_here)
        NBC_TRY(nbc_upload(&buffers[NBC_PICKED_ROWS], from.device, buffers[NBC_SAMPLE_ROWS].handle,
                           (size_t)count * sizeof(int64_t)));
    NBC_TRY(nbc_reserve(picked, from.device, sizeof(double) * SAMPLE_POINTS * WIDEST));
    NBC_TRY(nbc_run(
        from.device,
        &(nbc_items){
            NBC_RUN_pick_row, false, count, &job, {rows->handle, from.handle, picked->handle}}));
    return nbc_copy(to, nbc_view_of(picked, from.layout.is_double, from.columns), count,
                    &solver->on_host[NBC_STAGING_BUFFER]);
}

static nbc_status draw_sample(nbc_solver *solver, int64_t count) {
    nbc_fmm *fmm = solver->fmm;
    NBC_TRY(
        nbc_reserve(&fmm->buffer[NBC_SAMPLE_ROWS], solver->host, SAMPLE_POINTS * sizeof(int64_t)));
    NBC_TRY(nbc_reserve(&fmm->buffer[NBC_SAMPLE_VALUES], solver->host,
                        sizeof(double) * (NBC_OUTPUTS + 1) * SAMPLE_POINTS * WIDEST));
    NBC_TRY(nbc_reserve(&fmm->sample.column[NBC_POSITIONS], solver->host,
                        sizeof(double) * SAMPLE_POINTS * 3));
    choose_rows(solver->plan.points, count, fmm->buffer[NBC_SAMPLE_ROWS].handle);
    fmm->sample.kind = NBC_FIELD;
    fmm->sample.summary.count = count;
    fmm->sample.summary.column[NBC_POSITIONS].is_given =
        fmm->sample.summary.column[NBC_POSITIONS].is_double = true;
    fmm->sample.summary.column[NBC_POSITIONS].version++;
    return pick_rows(solver, nbc_column(&fmm->sample, NBC_POSITIONS),
                     nbc_column(nbc_field(solver), NBC_POSITIONS), count);
}

static nbc_status sum_on_device(nbc_solver *solver, int64_t count,
                                const nbc_view views[NBC_OUTPUTS]) {
    nbc_plan *plan = &solver->plan;
    plan->pairs *= (double)count / (double)nbc_max(1, plan->points);
    plan->points = count;
    plan->variant.is_double = true;
    nbc_choose_frame(plan, &solver->whole);
    NBC_TRY(nbc_agree(solver, nbc_ready_direct(solver)));
    return nbc_direct_sum(solver, &solver->fmm->sample, views);
}

/* Progress stands still meanwhile, and the time counts as checking alone. */
nbc_status nbc_sum_sample(nbc_solver *solver) {
    const double start = nbc_now();
    const int64_t count = sample_size(solver);
    NBC_TRY(nbc_agree(solver, draw_sample(solver, count)));
    nbc_view views[NBC_OUTPUTS] = {{0}};
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (solver->plan.outputs >> output & 1)
            views[output] = values_in(solver, output, nbc_output_width(output));
    }
    const nbc_plan plan = solver->plan;
    const nbc_facts before = solver->facts;
    solver->pace.is_held = true;
    const nbc_status status =
        plan.has_systems || !plan.all_have_double
            ? nbc_sum_reference(solver, count, solver->fmm->buffer[NBC_SAMPLE_ROWS].handle, views)
            : sum_on_device(solver, count, views);
    solver->pace.is_held = false;
    solver->plan = plan;
    solver->facts.compute = before.compute;
    solver->facts.device = before.device;
    solver->facts.check += nbc_now() - start - (solver->facts.setup - before.setup);
    return status;
}

/* Collective: the root of the sum of every rank's square. */
static nbc_status norm_over_ranks(nbc_solver *solver, nbc_status status, double *norm) {
    int64_t bits = 0;
    memcpy(&bits, norm, sizeof bits);
    NBC_TRY(nbc_agree_and_tell(solver, status, bits));
    *norm = 0;
    for (int rank = 0; rank < solver->comm.size; rank++) {
        double theirs = 0;
        bits = nbc_vote_of(solver, rank);
        memcpy(&theirs, &bits, sizeof theirs);
        *norm = hypot(*norm, theirs);
    }
    return NBC_OK;
}

static nbc_status measure_output(nbc_solver *solver, int output, nbc_view result, double *error) {
    const int64_t count = result.device ? sample_size(solver) : 0;
    const nbc_view got = values_in(solver, NBC_OUTPUTS, nbc_output_width(output));
    const double *values = got.handle;
    const double *expected = values + values_in(solver, output, got.columns).layout.offset;
    const nbc_status status = pick_rows(solver, got, result, count);
    double difference = 0;
    double size = 0;
    for (int64_t at = 0; at < count * got.columns && status == NBC_OK; at++) {
        difference = hypot(difference, values[got.layout.offset + at] - expected[at]);
        size = hypot(size, expected[at]);
    }
    NBC_TRY(norm_over_ranks(solver, status, &difference));
    NBC_TRY(norm_over_ranks(solver, NBC_OK, &size));
    *error = difference == 0 ? 0 : difference / size;
    return NBC_OK;
}

nbc_status nbc_measure_error(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS],
                             double *worst) {
    const double start = nbc_now();
    *worst = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        double *error = &solver->facts.sampled_error[output];
        if (!(solver->plan.outputs >> output & 1)) continue;
        NBC_TRY(measure_output(solver, output, outputs[output], error));
        *worst = isnan(*error) ? INFINITY : fmax(*worst, *error);
    }
    solver->facts.check += nbc_now() - start;
    return NBC_OK;
}
