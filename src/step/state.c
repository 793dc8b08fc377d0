#include "step/state.h"

#include "data/input.h"
#include "evaluate/plan.h"
#include "runtime/collective.h"
#include "step/strands.h"

nbc_set *nbc_state(nbc_simulation *sim) {
    return sim->options.model == NBC_VORTEX_MODEL ? &sim->vortices : &sim->ballistic;
}

int64_t nbc_particle_count(const nbc_simulation *sim) {
    return (sim->options.model == NBC_VORTEX_MODEL ? &sim->vortices : &sim->ballistic)
        ->summary.count;
}

nbc_device *nbc_state_device(const nbc_simulation *sim) {
    const nbc_context *context = sim->context;
    return context->device->info.has_double ? context->device : context->host;
}

int64_t nbc_systems_of(const nbc_simulation *sim) {
    return nbc_max(sim->systems->count, 1);
}

nbc_range nbc_rows_of(const nbc_simulation *sim, int64_t system) {
    return sim->systems->count > 0 ? nbc_system_rows(sim->systems, system)
                                   : (nbc_range){0, nbc_particle_count(sim)};
}

nbc_view nbc_state_column(nbc_simulation *sim, int column) {
    const nbc_set *state = nbc_state(sim);
    if (state->summary.column[column].is_given) return nbc_column(state, column);
    return (nbc_view){sim->context->host, (void *)&sim->physics->core_size, {true, 0, 0, 1}, 1};
}

static int columns_of(const nbc_set *state) {
    return state->kind == NBC_PARTICLES ? 3 : 2;
}

static nbc_status convert_state(nbc_simulation *sim, nbc_set *next) {
    const int64_t count = next->summary.count;
    for (int c = 0; c < columns_of(next); c++) {
        const nbc_view from = nbc_state_column(sim, c);
        next->summary.column[c].is_given = true;
        next->summary.column[c].is_double = true;
        NBC_TRY(nbc_reserve(&next->column[c], nbc_state_device(sim), nbc_column_bytes(next, c)));
        NBC_TRY(nbc_copy(nbc_column(next, c), from, count, &sim->context->staging));
        NBC_TRY(nbc_review_column(sim->context, next, c));
    }
    return NBC_OK;
}

static bool needs_converting(nbc_simulation *sim) {
    const nbc_set *state = nbc_state(sim);
    bool is_ready = nbc_set_device(state) == nbc_state_device(sim);
    for (int c = 0; c < columns_of(state); c++) {
        is_ready &= state->summary.column[c].is_given && state->summary.column[c].is_double;
    }
    return !is_ready && state->summary.count > 0;
}

nbc_status nbc_adopt_state(nbc_simulation *sim, nbc_status status) {
    nbc_set *state = nbc_state(sim);
    nbc_set next = {.kind = state->kind, .summary = state->summary};
    const bool converts = status == NBC_OK && needs_converting(sim);
    status = nbc_agree(sim->context, converts ? convert_state(sim, &next) : status);
    if (!converts) return status;
    nbc_release_set(status == NBC_OK ? state : &next);
    if (status == NBC_OK) *state = next;
    return status;
}

/* Their type must not decide the precision of their sums, as a resumed run has them in double. */
nbc_status nbc_adopt_tracers(nbc_simulation *sim) {
    nbc_set *tracers = &sim->tracers;
    nbc_set next = {.kind = NBC_FIELD, .summary = tracers->summary};
    nbc_device *device = nbc_state_device(sim);
    if (tracers->summary.count == 0) return NBC_OK;
    if (!next.summary.column[NBC_POSITIONS].is_double || nbc_set_device(tracers) != device) {
        next.summary.column[NBC_POSITIONS].is_double = true;
        NBC_TRY(nbc_reserve(next.column, device, nbc_column_bytes(&next, NBC_POSITIONS)));
        const nbc_status status =
            nbc_copy(nbc_column(&next, NBC_POSITIONS), nbc_column(tracers, NBC_POSITIONS),
                     next.summary.count, &sim->context->staging);
        nbc_release_set(status == NBC_OK ? tracers : &next);
        NBC_TRY(status);
        *tracers = next;
    }
    tracers->summary.column[NBC_POSITIONS].came_double = !sim->began_single;
    return nbc_review_column(sim->context, tracers, NBC_POSITIONS);
}

static nbc_status exchange_with_copy(nbc_simulation *sim, bool is_saving) {
    const nbc_set *state = nbc_state(sim);
    const int64_t count = state->summary.count;
    nbc_buffer *saved = &sim->buffers.saved;
    const int64_t tracers = state->kind == NBC_PARTICLES ? sim->tracers.summary.count : 0;
    NBC_TRY(nbc_reserve_ample(saved, nbc_state_device(sim),
                              (size_t)(7 * count + 3 * tracers) * sizeof(double)));
    for (int c = 0; c <= columns_of(state); c++) {
        const bool is_tracers = c == columns_of(state);
        const nbc_view live = nbc_column(is_tracers ? &sim->tracers : state, is_tracers ? 0 : c);
        nbc_view copy = nbc_view_of(saved, true, live.columns);
        copy.layout.offset = count * (is_tracers ? 7 : 3 * c);
        NBC_TRY(nbc_copy(is_saving ? copy : live, is_saving ? live : copy,
                         is_tracers ? tracers : count, &sim->context->staging));
    }
    if (is_saving || tracers == 0) return NBC_OK;
    return nbc_review_column(sim->context, &sim->tracers, NBC_POSITIONS);
}

nbc_status nbc_save_state(nbc_simulation *sim) {
    const nbc_status status = exchange_with_copy(sim, true);
    sim->is_saved = status == NBC_OK;
    return status;
}

nbc_status nbc_restore_state(nbc_simulation *sim, nbc_status status) {
    const nbc_error cause = sim->context->error;
    /* If the device has failed this will too, and the first cause is the one to tell. */
    if (sim->is_saved && exchange_with_copy(sim, false) == NBC_OK)
        (void)nbc_review_state(sim, 0, 0);
    sim->context->error = cause;
    return status;
}

static const char *remedy(const nbc_simulation *sim, bool is_finite, double dt) {
    const bool is_vortex = sim->options.model == NBC_VORTEX_MODEL;
    if (is_vortex && nbc_is_too_long(dt, sim->drift.rate)) return "try a smaller dt";
    if (is_vortex && (is_finite || sim->drift.untested > 0))
        return "the flow has diverged, as the particles no longer resolve it";
    return "the values are too large for the precision, so check their units";
}

/* Among all ranks' particles. One that has migrated has it as its mark. */
static nbc_status find_number(const nbc_simulation *sim, int64_t first_particle, int64_t row,
                              double *number) {
    *number = (double)(first_particle + row);
    if (!sim->is_away) return NBC_OK;
    return nbc_read(&sim->marks.column[0], (size_t)row * sizeof *number, number, sizeof *number);
}

nbc_status nbc_review_state(nbc_simulation *sim, int64_t first_particle, double dt) {
    nbc_set *state = nbc_state(sim);
    for (int c = 0; c < columns_of(state) && state->summary.count > 0; c++) {
        const nbc_column_form *form = &nbc_set_forms[state->kind].column[c];
        const nbc_survey *survey = &state->summary.column[c].survey;
        NBC_TRY(nbc_review_column(sim->context, state, c));
        const bool is_unsound = survey->first_unsound >= 0;
        if (is_unsound || (form->role == NBC_CORE && survey->first_negative >= 0)) {
            double number = 0;
            NBC_TRY(find_number(sim, first_particle,
                                is_unsound ? survey->first_unsound : survey->first_negative,
                                &number));
            return NBC_FAIL(&sim->context->error, "step %.0f: the %s of particle %.0f is %s; %s",
                            sim->options.step + 1, form->name, number,
                            is_unsound ? "not finite" : "negative", remedy(sim, !is_unsound, dt));
        }
    }
    return NBC_OK;
}

/* Positions go back in the type that they came in, where that saves more than a launch costs. */
nbc_status nbc_copy_back(nbc_simulation *sim, nbc_range rows) {
    enum { ROWS_WORTH_NARROWING = 4096 };
    const nbc_set *state = nbc_state(sim);
    nbc_context *context = sim->context;
    if (!sim->options.copy_back || rows.count == 0) return NBC_OK;
    nbc_view from = nbc_view_from(nbc_column(state, NBC_POSITIONS), rows.first);
    if (!state->summary.column[NBC_POSITIONS].came_double && rows.count >= ROWS_WORTH_NARROWING) {
        nbc_buffer *narrow = &sim->buffers.fields[NBC_CURL_OUTPUT];
        NBC_TRY(nbc_reserve(narrow, from.device, (size_t)rows.count * 3 * sizeof(float)));
        NBC_TRY(nbc_copy(nbc_view_of(narrow, false, 3), from, rows.count, NULL));
        from = nbc_view_of(narrow, false, 3);
    }
    NBC_TRY(
        nbc_reserve(&sim->buffers.fetched, context->host, nbc_column_bytes(state, NBC_POSITIONS)));
    const nbc_view to = nbc_view_of(&sim->buffers.fetched, from.layout.is_double, 3);
    return nbc_copy(nbc_view_from(to, rows.first), from, rows.count, &sim->context->staging);
}

nbc_status nbc_number_particles(nbc_simulation *sim, int64_t *first_particle) {
    double before = (double)nbc_particle_count(sim);
    NBC_TRY(nbc_allreduce(sim->context, NBC_OK, NBC_SUM_BEFORE, &before));
    *first_particle = (int64_t)before;
    return NBC_OK;
}

nbc_sources nbc_sources_of(const nbc_simulation *sim, const nbc_set *particles,
                           bool with_filaments) {
    return with_filaments ? (nbc_sources){{particles, sim->segments, sim->circles}, sim->systems}
                          : nbc_only_sources(particles, sim->systems);
}

/* Collective. Within a step, a particle may be just behind the wall. */
static nbc_status plan_for(nbc_simulation *sim, int outputs, nbc_sources *sources,
                           const nbc_set *points, nbc_outcome *outcome) {
    *outcome = (nbc_outcome){0};
    if (sim->physics->wall.exists)
        NBC_TRY(nbc_add_images(&sim->evaluator->images, sim->context, sim->physics->wall, sources));
    NBC_TRY(nbc_make_plan(sim->context, sim->physics, sources, points, outputs, &sim->plan));
    *outcome = nbc_expected_outcome(&sim->plan, sources, points);
    return NBC_OK;
}

nbc_status nbc_plan_state(nbc_simulation *sim, int outputs, nbc_outcome *outcome) {
    nbc_sources sources = nbc_sources_of(sim, &sim->vortices, true);
    return plan_for(sim, outputs, &sources, &sim->vortices, outcome);
}

static nbc_status reserve_fields(nbc_simulation *sim, int outputs, int64_t points,
                                 nbc_view fields[NBC_OUTPUTS]) {
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        const int64_t width = nbc_output_forms[output].width;
        nbc_buffer *buffer = &sim->buffers.fields[output];
        if (!(outputs >> output & 1)) continue;
        NBC_TRY(nbc_reserve_ample(buffer, nbc_state_device(sim),
                                  (size_t)(points * width) * sizeof(double)));
        fields[output] = nbc_view_of(buffer, true, width);
    }
    return NBC_OK;
}

static nbc_plan plan_like(const nbc_simulation *sim, const nbc_outcome *like) {
    nbc_plan plan =
        nbc_plan_in_precision(&sim->plan, sim->plan.variant.is_double || like->variant.is_double);
    if (plan.order > 0 && like->order == 0) nbc_give_up_fmm(sim->context, &plan);
    if (plan.order == 0) plan.has_tree[NBC_PARTICLES] = like->order > 0;
    plan.order = like->order;
    plan.skip_check = true;
    return plan;
}

nbc_status nbc_evaluate_state(nbc_simulation *sim, nbc_status status, nbc_state_request request,
                              nbc_view fields[NBC_OUTPUTS], nbc_outcome *outcome) {
    const nbc_set *particles = request.particles ? request.particles : &sim->vortices;
    const nbc_set *points = request.points ? request.points : particles;
    nbc_sources sources = nbc_sources_of(sim, particles, !request.leaves_out_filaments);
    memset(fields, 0, NBC_OUTPUTS * sizeof *fields);
    if (status == NBC_OK)
        status = reserve_fields(sim, request.outputs, points->summary.count, fields);
    if (status == NBC_OK && !request.leaves_out_filaments) status = nbc_use_strands(sim, &sources);
    NBC_TRY(nbc_agree(sim->context, status));
    NBC_TRY(plan_for(sim, request.outputs, &sources, points, outcome));

    nbc_plan plan = request.like ? plan_like(sim, request.like) : sim->plan;
    plan.allows_overflow = request.allows_overflow;
    plan.launches_each_system = sim->options.is_per_system;
    status = nbc_evaluate_plan(sim->evaluator, &plan, &sources, points, fields, outcome);
    if (request.like)
        memcpy(outcome->sampled_error, request.like->sampled_error, sizeof outcome->sampled_error);
    return status;
}
