/* The error, measured at a sample of the field points against the direct sum in double precision.
 */
#include "fmm/fmm.h"

#include <math.h>
#include <string.h>

enum { FEW_POINTS = 1024, WIDEST = 9 };

/* A direct sum has no indicator that would find the close pairs which narrowing doubles spoils, nor
 * the one system in which terms cancel. */
static bool checks_every_point(const nbc_solver *solver) {
    const nbc_plan *plan = &solver->plan;
    return solver->whole.sets[NBC_FIELD].count <= FEW_POINTS ||
           (plan->order == 0 && !plan->variant.is_double &&
            (plan->has_systems || nbc_has_double_positions(&solver->whole)));
}

static int64_t room_for(int64_t count) {
    return nbc_max(count, NBC_LARGEST_SAMPLE);
}

/* Slot NBC_OUTPUTS is for the values under test. */
static nbc_view values_in(const nbc_solver *solver, int slot, int64_t columns) {
    nbc_view view = nbc_view_of(&solver->fmm->buffer[NBC_SAMPLE_VALUES], true, columns);
    view.layout.offset = slot * solver->fmm->checked.summary.count * WIDEST;
    return view;
}

static nbc_status pick_rows(nbc_solver *solver, nbc_view to, nbc_view from, int64_t count) {
    nbc_buffer *buffers = solver->fmm->buffer;
    const bool is_here = from.device == solver->host;
    const nbc_buffer *rows = &buffers[is_here ? NBC_SAMPLE_ROWS : NBC_PICKED_ROWS];
    nbc_buffer *picked = &buffers[is_here ? NBC_FETCHED : NBC_PICKED_VALUES];
    const nbc_pick_job job = {from.layout, from.columns};
    if (count == 0) return NBC_OK;
    if (!is_here) {
        NBC_TRY(nbc_reserve(&buffers[NBC_PICKED_ROWS], from.device,
                            (size_t)room_for(count) * sizeof(int64_t)));
        NBC_TRY(
            nbc_write(rows, 0, buffers[NBC_SAMPLE_ROWS].handle, (size_t)count * sizeof(int64_t)));
    }
    NBC_TRY(nbc_reserve(picked, from.device, sizeof(double) * (size_t)room_for(count) * WIDEST));
    NBC_TRY(NBC_LAUNCH(from.device, false, pick_row, count, &job, .rows = rows->handle,
                       .from = from.handle, .picked = picked->handle));
    return nbc_copy(to, nbc_view_of(picked, from.layout.is_double, from.columns), count,
                    &solver->on_host[NBC_STAGING_BUFFER]);
}

/* With no sample, all of this rank's. */
static nbc_status fetch_points(nbc_solver *solver, const nbc_sample *sample) {
    nbc_fmm *fmm = solver->fmm;
    const int64_t count = sample ? sample->count : solver->plan.points;
    const size_t room = (size_t)room_for(count);
    NBC_TRY(nbc_reserve(&fmm->buffer[NBC_SAMPLE_ROWS], solver->host, room * sizeof(int64_t)));
    NBC_TRY(nbc_reserve(&fmm->buffer[NBC_SAMPLE_VALUES], solver->host,
                        sizeof(double) * (NBC_OUTPUTS + 1) * room * WIDEST));
    NBC_TRY(
        nbc_reserve(&fmm->checked.column[NBC_POSITIONS], solver->host, sizeof(double) * room * 3));
    for (int64_t i = 0; i < count; i++) {
        ((int64_t *)fmm->buffer[NBC_SAMPLE_ROWS].handle)[i] = sample ? sample->point[i].row : i;
    }
    fmm->checked.kind = NBC_FIELD;
    fmm->checked.summary.count = count;
    fmm->checked.summary.column[NBC_POSITIONS].is_given =
        fmm->checked.summary.column[NBC_POSITIONS].is_double = true;
    fmm->checked.summary.column[NBC_POSITIONS].version++;
    return pick_rows(solver, nbc_column(&fmm->checked, NBC_POSITIONS),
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
    return nbc_direct_sum(solver, &solver->fmm->checked, views);
}

/* Progress stands still meanwhile, and the time counts as checking alone. */
static nbc_status sum_points(nbc_solver *solver, const nbc_sample *sample) {
    NBC_TRY(nbc_agree(solver, fetch_points(solver, sample)));
    const int64_t count = solver->fmm->checked.summary.count;
    nbc_view views[NBC_OUTPUTS] = {{0}};
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (solver->plan.outputs >> output & 1)
            views[output] = values_in(solver, output, nbc_output_width(output));
    }
    const nbc_plan plan = solver->plan;
    const nbc_facts before = solver->facts;
    solver->pace.is_held = true;
    const nbc_status status =
        (plan.has_systems && sample) || !plan.all_have_double
            ? nbc_sum_reference(solver, count, solver->fmm->buffer[NBC_SAMPLE_ROWS].handle, views)
            : sum_on_device(solver, count, views);
    solver->pace.is_held = false;
    solver->plan = plan;
    solver->facts.compute = before.compute;
    solver->facts.device = before.device;
    solver->facts.used_tensor_cores = before.used_tensor_cores;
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

static nbc_status measure_output(nbc_solver *solver, const nbc_sample *sample, int output,
                                 nbc_view result, double *error) {
    const int64_t count = result.device ? solver->fmm->checked.summary.count : 0;
    const nbc_view got = values_in(solver, NBC_OUTPUTS, nbc_output_width(output));
    const double *values = got.handle;
    const double *expected = values + values_in(solver, output, got.columns).layout.offset;
    const nbc_status status = pick_rows(solver, got, result, count);
    double difference = 0;
    double size = 0;
    for (int64_t at = 0; at < count * got.columns && status == NBC_OK; at++) {
        const nbc_sampled_point *point = sample ? &sample->point[at / got.columns] : NULL;
        const double factor = point && !point->is_certain ? sqrt(point->weight[output]) : 1;
        difference = hypot(difference, factor * (values[got.layout.offset + at] - expected[at]));
        size = hypot(size, factor * expected[at]);
    }
    NBC_TRY(norm_over_ranks(solver, status, &difference));
    NBC_TRY(norm_over_ranks(solver, NBC_OK, &size));
    /* The result's own norm is known in full, and is the better guide unless it is mostly error. */
    if (sample && !isfinite(sample->norm[output])) difference = INFINITY;
    if (sample && difference < sample->norm[output] / 2) size = sample->norm[output] - difference;
    *error = difference == 0 ? 0 : difference / size;
    return NBC_OK;
}

static nbc_status draw(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS],
                       nbc_sample *sample) {
    nbc_evidence evidence = {.points = {nbc_rows_before(solver, NBC_FIELD), solver->plan.points}};
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        evidence.of[output].result = outputs[output];
        evidence.of[output].factors[0] = evidence.of[output].factors[1] = 1;
    }
    const nbc_status status = solver->plan.order > 0 ? nbc_fmm_evidence(solver, &evidence) : NBC_OK;
    return nbc_draw_sample(solver, status, &evidence, sample);
}

nbc_status nbc_measure_error(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS],
                             bool *has_every_point, double *worst) {
    const double start = nbc_now() - solver->facts.setup;
    nbc_sample *sample =
        *has_every_point || checks_every_point(solver) ? NULL : &solver->fmm->sample;
    if (sample) NBC_TRY(draw(solver, outputs, sample));
    if (!*has_every_point) NBC_TRY(sum_points(solver, sample));
    *has_every_point = !sample;
    *worst = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        double *error = &solver->facts.sampled_error[output];
        if (!(solver->plan.outputs >> output & 1)) continue;
        NBC_TRY(measure_output(solver, sample, output, outputs[output], error));
        *worst = isnan(*error) ? INFINITY : fmax(*worst, *error);
    }
    solver->facts.check += nbc_now() - solver->facts.setup - start;
    return NBC_OK;
}
