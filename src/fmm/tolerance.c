/* Meeting a tolerance: sum, measure the error, and if need be raise the order, then the precision,
 * then go direct. Every evaluation starts from the same models, so that its bits do not depend on
 * what came before it. Each choice here follows from what all ranks know. */
#include "fmm/fmm.h"

#include <math.h>
#include <stdlib.h>

/* A sample can read low, so the fast method must do this much better on it. */
static const double margin = 0.5;

/* Beyond this order, rounding in single precision is the larger error. */
enum { HIGHEST_SINGLE_ORDER = 15 };

nbc_status nbc_choose_method(nbc_solver *solver) {
    nbc_plan *plan = &solver->plan;
    const bool is_asked = solver->whole.physics.method == NBC_FMM;
    nbc_status status = NBC_OK;
    if (!solver->fmm) solver->fmm = calloc(1, sizeof *solver->fmm);
    if (!solver->fmm) status = NBC_FAIL(&solver->error, "out of memory");
    NBC_TRY(nbc_agree_and_tell(solver, status, solver->device->info.has_double));
    plan->all_have_double = nbc_lowest_vote(solver);
    if (solver->whole.physics.method == NBC_DIRECT || nbc_obstacle_to_fmm(solver) ||
        nbc_all_pairs(solver) == 0)
        return NBC_OK;

    const int order = nbc_order_for(plan->tolerance, plan->outputs);
    bool fits = false;
    status =
        nbc_may_use_tensor_cores(solver, plan->variant.is_double, &solver->fmm->on_tensor_cores);
    NBC_TRY(nbc_check_room(solver, order, NULL, &fits));
    NBC_TRY(nbc_agree_and_tell(
        solver, status,
        fits && (is_asked || nbc_model_cost(solver, order) < nbc_all_pairs(solver))));
    if (nbc_lowest_vote(solver)) plan->order = order;
    return NBC_OK;
}

static void go_double(nbc_solver *solver) {
    solver->plan.variant.is_double = true;
    nbc_choose_frame(&solver->plan, &solver->whole);
}

static nbc_status attempt(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_plan *plan = &solver->plan;
    solver->facts.used_tensor_cores = false;
    if (plan->order > 0) {
        nbc_fmm_outcome outcome = NBC_FMM_RAN;
        NBC_TRY(nbc_fmm_sum(solver, plan->order, outputs, &outcome));
        if (outcome == NBC_FMM_RAN) return NBC_OK;
        nbc_warn(solver, "the direct sum was used: %s the fast multipole method of order %d",
                 outcome == NBC_FMM_IS_SLOWER ? "with these cores and points it is faster than"
                                              : "there is too little memory for",
                 plan->order);
        plan->order = 0;
    }
    NBC_TRY(nbc_agree(solver, nbc_ready_direct(solver)));
    return nbc_direct_sum(solver, nbc_field(solver), outputs);
}

/* Returns false if nothing is left to try. `stalls` counts the latest rises in order that did not
 * help. One can be chance, where a few cells make all the error. */
static bool try_harder(nbc_solver *solver, double error, int stalls) {
    nbc_plan *plan = &solver->plan;
    const bool has_stalled = stalls > 0;
    const bool may_widen = !plan->variant.is_double &&
                           solver->whole.physics.precision == NBC_AUTO && plan->all_have_double;
    if (plan->order == 0) {
        if (may_widen) go_double(solver);
        return may_widen;
    }
    const double wanted =
        plan->order +
        fmax(1, ceil(log(error / (margin * plan->tolerance)) / log(nbc_gain_per_order) + 0.25));
    if (may_widen && (has_stalled || wanted > HIGHEST_SINGLE_ORDER) && wanted <= NBC_MAX_ORDER) {
        go_double(solver);
        if (!has_stalled) plan->order = (int)wanted;
    } else if (stalls < 2 &&
               wanted <= (plan->variant.is_double ? NBC_MAX_ORDER : HIGHEST_SINGLE_ORDER)) {
        plan->order = (int)wanted;
    } else {
        nbc_warn(solver,
                 "the direct sum was used: the fast multipole method reached only %.1e at order %d",
                 error, plan->order);
        plan->order = 0;
    }
    return true;
}

static nbc_status give_up(nbc_solver *solver, double error) {
    const bool is_double = solver->plan.variant.is_double;
    nbc_explain(
        &solver->error,
        "the tolerance %g cannot be met: the direct sum in %s precision has an error of %.1e%s",
        solver->plan.tolerance, nbc_precision_words[is_double], error,
        is_double ? " in the output's type" : "; use double precision");
    return NBC_ERROR_TOLERANCE;
}

/* A step's later stages take what its first found to be enough. */
static nbc_status repeat_attempt(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS]) {
    solver->plan.order = solver->stepping.order;
    if (solver->stepping.is_double) go_double(solver);
    return attempt(solver, outputs);
}

nbc_status nbc_meet_tolerance(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_plan *plan = &solver->plan;
    if (solver->stepping.is_checked) return repeat_attempt(solver, outputs);

    bool has_every_point = false;
    int stalls = 0;
    for (double error = 0, previous = INFINITY;;) {
        const bool was_double = plan->variant.is_double;
        NBC_TRY(attempt(solver, outputs));
        NBC_TRY(nbc_measure_error(solver, outputs, &has_every_point, &error));
        /* A stepper names the particle that overflowed. */
        if (error <= plan->tolerance * (plan->order > 0 ? margin : 1) ||
            (isinf(error) && plan->order == 0 && solver->stepping.is_on))
            break;
        stalls = error > 0.7 * previous ? stalls + 1 : 0;
        if (!try_harder(solver, error, stalls)) return give_up(solver, error);
        previous = plan->variant.is_double == was_double ? error : INFINITY;
    }
    solver->stepping.order = plan->order;
    solver->stepping.is_double = plan->variant.is_double;
    return NBC_OK;
}
