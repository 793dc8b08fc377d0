/* The public calls that evaluate. */
#include "core/solver.h"

#include <math.h>

static const char *const output_names[NBC_OUTPUTS] = {"curl", "potential", "gradient"};

int nbc_outputs_in(const nbc_view views[NBC_OUTPUTS]) {
    int outputs = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (views[output].device) outputs |= 1 << output;
    }
    return outputs;
}

nbc_status nbc_view_output(nbc_solver *solver, nbc_array array, const char *name, int64_t rows,
                           int64_t columns, nbc_view *view) {
    NBC_TRY(nbc_view_array(solver, array, name, rows, columns, view));
    const bool overlaps = (view->layout.column_stride == 0 && columns > 1) ||
                          (view->layout.row_stride == 0 && rows > 1);
    if (!view->device || rows == 0 || !overlaps) return NBC_OK;
    return NBC_REFUSE(&solver->error,
                      "%s has a stride of zero, so its values would overwrite each other", name);
}

nbc_status nbc_view_outputs(nbc_solver *solver, const nbc_array arrays[NBC_OUTPUTS], int64_t rows,
                            nbc_view views[NBC_OUTPUTS]) {
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        NBC_TRY(nbc_view_output(solver, arrays[output], output_names[output], rows,
                                nbc_output_width(output), &views[output]));
    }
    if (nbc_outputs_in(views) == 0 && (rows > 0 || solver->comm.size == 1)) {
        return NBC_REFUSE(
            &solver->error,
            "no output is asked for: give an array for the curl, the potential or the gradient");
    }
    return NBC_OK;
}

nbc_status nbc_prepare(nbc_solver *solver, int outputs) {
    NBC_TRY(nbc_enter(solver));
    const bool is_sound = outputs > 0 && outputs < 1 << NBC_OUTPUTS;
    NBC_TRY(nbc_agree(
        solver,
        is_sound
            ? NBC_OK
            : NBC_REFUSE(
                  &solver->error,
                  "the outputs must be a sum of NBC_CURL, NBC_POTENTIAL and NBC_GRADIENT, not %d",
                  outputs)));
    return nbc_make_plan(solver, outputs);
}

nbc_status nbc_evaluate_views(nbc_solver *solver, nbc_status status,
                              const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_facts *facts = &solver->facts;
    NBC_TRY(nbc_agree(solver, status));
    facts->exchange = facts->compute = facts->device = facts->check = 0;
    for (int output = 0; output < NBC_OUTPUTS && !solver->stepping.is_checked; output++) {
        facts->sampled_error[output] = NAN;
    }
    NBC_TRY(nbc_make_plan(solver, nbc_outputs_in(outputs)));
    NBC_TRY(nbc_gather_sources(solver));
    return solver->plan.tolerance > 0 ? nbc_meet_tolerance(solver, outputs)
                                      : nbc_direct_sum(solver, nbc_field(solver), outputs);
}

nbc_status nbc_evaluate(nbc_solver *solver, nbc_array curl, nbc_array potential,
                        nbc_array gradient) {
    NBC_TRY(nbc_enter(solver));
    nbc_view outputs[NBC_OUTPUTS] = {{0}};
    const nbc_status status = nbc_view_outputs(solver, (nbc_array[]){curl, potential, gradient},
                                               nbc_field(solver)->summary.count, outputs);
    return nbc_evaluate_views(solver, status, outputs);
}
