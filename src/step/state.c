/* The particles' state: one of the solver's sets, changed in place on the device. */
#include "step/stepper.h"

#include <math.h>

nbc_set *nbc_state(const nbc_stepper *stepper) {
    return &stepper->solver
                ->sets[stepper->options.model == NBC_VORTEX_MODEL ? NBC_PARTICLES : NBC_BALLISTIC];
}

nbc_device *nbc_state_device(const nbc_stepper *stepper) {
    const nbc_solver *solver = stepper->solver;
    return solver->device->info.has_double ? solver->device : solver->host;
}

int64_t nbc_systems_of(const nbc_stepper *stepper) {
    return nbc_max(stepper->solver->systems, 1);
}

nbc_range nbc_rows_of(const nbc_stepper *stepper, int64_t system) {
    return stepper->solver->systems > 0 ? nbc_system_rows(stepper->solver, system)
                                        : (nbc_range){0, nbc_state(stepper)->summary.count};
}

nbc_view nbc_state_column(const nbc_stepper *stepper, int column) {
    const nbc_set *state = nbc_state(stepper);
    if (state->summary.column[column].is_given) return nbc_column(state, column);
    return (nbc_view){
        stepper->solver->host, &stepper->solver->options.physics.core_size, {true, 0, 0, 1}, 1};
}

static int columns_of(const nbc_set *state) {
    return state->kind == NBC_PARTICLES ? 3 : 2;
}

static nbc_buffer *staging(const nbc_stepper *stepper) {
    return &stepper->solver->on_host[NBC_STAGING_BUFFER];
}

static nbc_status convert_state(nbc_stepper *stepper, nbc_set *next) {
    nbc_solver *solver = stepper->solver;
    const int64_t count = next->summary.count;
    for (int c = 0; c < columns_of(next); c++) {
        const nbc_view from = nbc_state_column(stepper, c);
        next->summary.column[c].is_given = true;
        next->summary.column[c].is_double = true;
        next->summary.column[c].version++;
        NBC_TRY(
            nbc_reserve(&next->column[c], nbc_state_device(stepper), nbc_column_bytes(next, c)));
        NBC_TRY(nbc_copy(nbc_column(next, c), from, count, staging(stepper)));
        NBC_TRY(nbc_survey_view(solver, nbc_column(next, c), count,
                                nbc_set_forms[next->kind].column[c].role,
                                &next->summary.column[c].survey));
    }
    return NBC_OK;
}

static bool needs_converting(const nbc_stepper *stepper) {
    const nbc_set *state = nbc_state(stepper);
    bool is_ready = nbc_set_device(state) == nbc_state_device(stepper);
    for (int c = 0; c < columns_of(state); c++) {
        is_ready &= state->summary.column[c].is_given && state->summary.column[c].is_double;
    }
    return !is_ready && state->summary.count > 0;
}

nbc_status nbc_adopt_state(nbc_stepper *stepper, nbc_status status) {
    nbc_set *state = nbc_state(stepper);
    nbc_set next = {.kind = state->kind, .summary = state->summary};
    const bool converts = status == NBC_OK && needs_converting(stepper);
    status = nbc_agree(stepper->solver, converts ? convert_state(stepper, &next) : status);
    if (!converts) return status;
    nbc_release_set(status == NBC_OK ? state : &next);
    if (status == NBC_OK) *state = next;
    return status;
}

static nbc_status exchange_with_copy(nbc_stepper *stepper, bool is_saving) {
    const nbc_set *state = nbc_state(stepper);
    const int64_t count = state->summary.count;
    nbc_buffer *saved = &stepper->solver->on_device.buffer[NBC_SAVED_BUFFER];
    NBC_TRY(nbc_reserve(saved, nbc_state_device(stepper), (size_t)count * 7 * sizeof(double)));
    for (int c = 0; c < columns_of(state) && count > 0; c++) {
        const nbc_view live = nbc_column(state, c);
        nbc_view copy = nbc_view_of(saved, true, live.columns);
        copy.layout.offset = count * 3 * c;
        NBC_TRY(
            nbc_copy(is_saving ? copy : live, is_saving ? live : copy, count, staging(stepper)));
    }
    return NBC_OK;
}

nbc_status nbc_save_state(nbc_stepper *stepper) {
    const nbc_status status = exchange_with_copy(stepper, true);
    stepper->is_saved = status == NBC_OK;
    return status;
}

nbc_status nbc_restore_state(nbc_stepper *stepper, nbc_status status) {
    const nbc_error cause = stepper->solver->error;
    /* If the device has failed this will too, and the first cause is the one to tell. */
    if (stepper->is_saved && exchange_with_copy(stepper, false) == NBC_OK)
        (void)nbc_review_state(stepper, 0, 0);
    stepper->solver->error = cause;
    return status;
}

static const char *remedy(const nbc_stepper *stepper, bool is_finite, double dt) {
    const bool is_vortex = stepper->options.model == NBC_VORTEX_MODEL;
    if (is_vortex && nbc_is_too_long(dt, stepper->drift.rate)) return "try a smaller dt";
    if (is_vortex && (is_finite || stepper->drift.untested > 0))
        return "the flow has diverged, as the particles no longer resolve it";
    return "the values are too large for the precision, so check their units";
}

nbc_status nbc_review_state(nbc_stepper *stepper, int64_t first_particle, double dt) {
    nbc_set *state = nbc_state(stepper);
    for (int c = 0; c < columns_of(state) && state->summary.count > 0; c++) {
        const nbc_column_form *form = &nbc_set_forms[state->kind].column[c];
        nbc_survey *survey = &state->summary.column[c].survey;
        state->summary.column[c].version++;
        NBC_TRY(nbc_survey_view(stepper->solver, nbc_column(state, c), state->summary.count,
                                form->role, survey));
        const bool is_unsound = survey->first_unsound >= 0;
        if (is_unsound || (form->role == NBC_CORE && survey->first_negative >= 0)) {
            return NBC_FAIL(&stepper->solver->error, "step %.0f: the %s of particle %lld is %s; %s",
                            stepper->options.step + 1, form->name,
                            (long long)(first_particle + (is_unsound ? survey->first_unsound
                                                                     : survey->first_negative)),
                            is_unsound ? "not finite" : "negative",
                            remedy(stepper, !is_unsound, dt));
        }
    }
    return NBC_OK;
}

/* Positions go back in the type that they came in, where that saves more than a launch costs. */
nbc_status nbc_copy_back(nbc_stepper *stepper, nbc_range rows) {
    enum { ROWS_WORTH_NARROWING = 4096 };
    const nbc_set *state = nbc_state(stepper);
    nbc_solver *solver = stepper->solver;
    if (!stepper->options.copy_back || rows.count == 0) return NBC_OK;
    nbc_view from = nbc_view_from(nbc_column(state, NBC_POSITIONS), rows.first);
    if (!state->summary.column[NBC_POSITIONS].came_double && rows.count >= ROWS_WORTH_NARROWING) {
        nbc_buffer *narrow = &solver->on_device.buffer[NBC_VECTORS_BUFFER];
        NBC_TRY(nbc_reserve(narrow, from.device, (size_t)rows.count * 3 * sizeof(float)));
        NBC_TRY(nbc_copy(nbc_view_of(narrow, false, 3), from, rows.count, NULL));
        from = nbc_view_of(narrow, false, 3);
    }
    NBC_TRY(nbc_reserve(&stepper->fetched, solver->host, nbc_column_bytes(state, NBC_POSITIONS)));
    const nbc_view to = nbc_view_of(&stepper->fetched, from.layout.is_double, 3);
    return nbc_copy(nbc_view_from(to, rows.first), from, rows.count, staging(stepper));
}

nbc_status nbc_number_particles(nbc_stepper *stepper, nbc_status status, int64_t *first_particle) {
    NBC_TRY(nbc_agree_and_tell(stepper->solver, status, nbc_state(stepper)->summary.count));
    *first_particle = 0;
    for (int rank = 0; rank < stepper->solver->comm.rank; rank++) {
        *first_particle += nbc_vote_of(stepper->solver, rank);
    }
    return NBC_OK;
}
