#include "evaluate/evaluate.h"

#include "data/input.h"
#include "evaluate/periods.h"
#include "runtime/collective.h"

#include <float.h>
#include <math.h>

/* A sample can read low, so a sum must do this much better on it. */
static const double margin = 0.5;

/* Beyond this order, rounding in single precision is the larger error. */
enum { HIGHEST_SINGLE_ORDER = 15 };

/* The images are made before the plan, which may choose another device. */
static nbc_status vacate(void *owner) {
    nbc_evaluator *evaluator = owner;
    nbc_context *context = evaluator->work.context;
    nbc_release_division(&evaluator->division);
    nbc_release_mirror(&evaluator->mirror);
    nbc_release(&evaluator->images.spans);
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        NBC_TRY(nbc_move_set(&evaluator->images.sets[kind], context->host, &context->staging));
    }
    return NBC_OK;
}

void nbc_open_evaluator(nbc_evaluator *evaluator, nbc_context *context) {
    *evaluator = (nbc_evaluator){.tenant = {.owner = evaluator, .vacate = vacate}};
    nbc_open_workspace(&evaluator->work, context);
    nbc_open_check(&evaluator->check, &evaluator->work);
    nbc_add_tenant(context, &evaluator->tenant);
}

void nbc_close_evaluator(nbc_evaluator *evaluator) {
    nbc_release_division(&evaluator->division);
    nbc_release_images(&evaluator->images);
    nbc_release_mirror(&evaluator->mirror);
    nbc_remove_tenant(evaluator->work.context, &evaluator->tenant);
    nbc_close_check(&evaluator->check);
    nbc_close_workspace(&evaluator->work);
}

void nbc_warn(nbc_outcome *outcome, const char *format, ...) {
    if (outcome->warnings == NBC_MAX_WARNINGS) return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(outcome->warning[outcome->warnings++], sizeof *outcome->warning, format,
                    arguments);
    va_end(arguments);
}

nbc_outcome nbc_expected_outcome(const nbc_plan *plan, const nbc_sources *sources,
                                 const nbc_set *targets) {
    nbc_outcome outcome = {.is_known = true,
                           .variant = plan->variant,
                           .is_narrowed_unasked = nbc_narrows_unasked(plan),
                           .is_ring = plan->is_ring,
                           .stops_at_top = plan->stops_at_top,
                           .order = plan->order,
                           .tolerance = plan->tolerance,
                           .points = targets->summary.count,
                           .pairs = nbc_count_pairs(plan, sources, targets),
                           .usage.block_size = plan->block_size};
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        outcome.sampled_error[output] = NAN;
    }
    const nbc_set_summary *particles = &plan->global.sets[NBC_PARTICLES];
    const int law = plan->variant.law;
    const bool has_core = (particles->column[NBC_CORES].is_given
                               ? nbc_survey_peak(&particles->column[NBC_CORES].survey)
                               : plan->physics.core_size) > 0;
    if (particles->count > 0 && law == NBC_SINGULAR && has_core)
        nbc_warn(&outcome, "the singular kernel ignores the core size");
    if (particles->count > 0 && law > NBC_SINGULAR && !has_core)
        nbc_warn(&outcome, "the %s kernel has a core size of 0, which makes it singular",
                 nbc_kernel_words[law]);
    return outcome;
}

/* Leaves the plan as that of the sum that ran. */
static nbc_status attempt(nbc_evaluator *evaluator, nbc_plan *plan, const nbc_sources *sources,
                          const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                          nbc_outcome *outcome) {
    nbc_workspace *work = &evaluator->work;
    nbc_sum_report report = {0};
    const nbc_status status = plan->order > 0 && evaluator->division.is_divided
                                  ? nbc_sum_parts(&evaluator->division, &evaluator->check, plan,
                                                  sources, targets, outputs, &report)
                                  : nbc_sum_plan(work, plan, sources, targets, outputs, &report);
    if (status == NBC_OK && report.verdict != NBC_FMM_RAN) {
        nbc_warn(outcome, "the direct sum was used: %s the fast multipole method of order %d",
                 report.verdict == NBC_FMM_IS_SLOWER
                     ? "with these sources and points it is faster than"
                     : "there is too little memory for",
                 plan->order);
        nbc_give_up_fmm(work->context, plan);
    }
    outcome->variant = plan->variant;
    outcome->is_ring = plan->is_ring;
    outcome->order = plan->order;
    outcome->usage = report.usage;
    return status;
}

static bool may_be_widened(const nbc_plan *plan) {
    return !plan->variant.is_double && plan->physics.precision == NBC_AUTO && plan->all_have_double;
}

/* A direct sum that nothing could follow is not refused for what a sample might have missed. */
static double passing_error(const nbc_check *check, const nbc_plan *plan) {
    const bool needs_margin = plan->order > 0 || (may_be_widened(plan) && !check->has_every_point);
    return plan->tolerance * (needs_margin ? margin : 1);
}

/* A periodic sum has no direct one to fall back on, so it ends with the most that it can do. */
static bool try_highest_order(nbc_plan *plan, bool may_widen) {
    const int highest = plan->variant.is_double || may_widen ? NBC_MAX_ORDER : HIGHEST_SINGLE_ORDER;
    if (plan->order >= highest && !may_widen) return false;
    if (may_widen) *plan = nbc_plan_in_precision(plan, true);
    plan->order = highest;
    return true;
}

/* Changes the plan for the next attempt, or returns false if nothing is left to try. `stalls`
 * counts the latest rises in order that did not help. One such rise can be chance, where a few
 * cells make all the error. */
static bool try_harder(nbc_plan *plan, double error, int stalls) {
    const bool may_widen = may_be_widened(plan);
    if (plan->order == 0 || nbc_narrows_unasked(plan)) {
        if (may_widen) *plan = nbc_plan_in_precision(plan, true);
        return may_widen;
    }
    const double wanted =
        plan->order +
        fmax(1, ceil(log(error / (margin * plan->tolerance)) / log(nbc_gain_per_order) + 0.25));
    if (may_widen && (stalls > 0 || wanted > HIGHEST_SINGLE_ORDER) && wanted <= NBC_MAX_ORDER) {
        *plan = nbc_plan_in_precision(plan, true);
        if (stalls == 0) plan->order = (int)wanted;
    } else if (stalls < 2 &&
               wanted <= (plan->variant.is_double ? NBC_MAX_ORDER : HIGHEST_SINGLE_ORDER)) {
        plan->order = (int)wanted;
    } else if (nbc_is_periodic(plan)) {
        return try_highest_order(plan, may_widen);
    } else {
        plan->order = 0;
    }
    return true;
}

/* Collective. */
static nbc_status fall_back(nbc_context *context, nbc_plan *plan, double error,
                            nbc_outcome *outcome) {
    nbc_error reason;
    nbc_give_up_fmm(context, plan);
    nbc_explain(&reason, "the fast multipole method reached only %.1e at order %d", error,
                outcome->order);
    NBC_TRY(nbc_allow_last_resort(context, plan, NBC_ERROR_TOLERANCE, reason.message,
                                  "loosen the tolerance"));
    nbc_warn(outcome, "the direct sum was used: %.200s", reason.message);
    return NBC_OK;
}

static nbc_status give_up(nbc_context *context, const nbc_plan *plan, double error) {
    const bool is_double = plan->variant.is_double;
    const bool is_periodic = nbc_is_periodic(plan);
    nbc_explain(&context->error,
                "the tolerance %g cannot be met: the %s sum in %s precision has an error of %.1e%s",
                plan->tolerance, is_periodic ? "periodic" : "direct",
                nbc_precision_words[is_double], error,
                !is_double    ? "; use double precision"
                : is_periodic ? " at its highest order, in the output's type; give a looser one"
                              : " in the output's type");
    return NBC_ERROR_TOLERANCE;
}

static double worst_error(const nbc_plan *plan, const double errors[NBC_OUTPUTS]) {
    double worst = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (plan->outputs >> output & 1)
            worst = isnan(errors[output]) ? INFINITY : fmax(worst, errors[output]);
    }
    return worst;
}

/* Each choice follows from what all ranks know. */
static nbc_status meet_tolerance(nbc_evaluator *evaluator, nbc_plan plan,
                                 const nbc_sources *sources, const nbc_set *targets,
                                 const nbc_view outputs[NBC_OUTPUTS], nbc_outcome *outcome) {
    double previous = INFINITY;
    for (int attempts = 0, stalls = 0;; attempts++) {
        nbc_begin_check(&evaluator->check, attempts > 0);
        NBC_TRY(attempt(evaluator, &plan, sources, targets, outputs, outcome));
        if (plan.tolerance == 0 || plan.skip_check) return NBC_OK;
        NBC_TRY(nbc_measure_error(&evaluator->check, &plan, sources, targets, outputs,
                                  outcome->sampled_error));
        const double error = worst_error(&plan, outcome->sampled_error);
        const bool has_overflowed = isinf(error) && plan.order == 0;
        if (error <= passing_error(&evaluator->check, &plan) ||
            (has_overflowed && plan.allows_overflow))
            return NBC_OK;
        stalls = error > 0.7 * previous ? stalls + 1 : 0;
        if (!try_harder(&plan, error, stalls))
            return give_up(evaluator->work.context, &plan, error);
        if (plan.order == 0 && outcome->order > 0)
            NBC_TRY(fall_back(evaluator->work.context, &plan, error, outcome));
        previous = plan.variant.is_double == outcome->variant.is_double ? error : INFINITY;
    }
}

/* Collective. With periods the check is a tree too, and so takes the pieces. */
static nbc_status divide(nbc_evaluator *evaluator, nbc_plan *plan, nbc_sources *sources,
                         const nbc_set *targets, bool cuts_freely) {
    nbc_context *context = evaluator->work.context;
    nbc_division *division = &evaluator->division;
    const double start = nbc_now() - context->setup_seconds;
    division->has_pieces = false;
    if (plan->order == 0) return NBC_OK;
    NBC_TRY(nbc_divide(division, context, plan, sources, targets, cuts_freely));
    context->seconds.compute += nbc_now() - context->setup_seconds - start;
    if (!nbc_is_periodic(plan)) return NBC_OK;
    plan->narrowest_cell = division->narrowest_cell;
    sources->of[NBC_SEGMENTS] = division->in_tree[NBC_SEGMENTS];
    return NBC_OK;
}

/* Collective. */
static nbc_status evaluate(nbc_evaluator *evaluator, nbc_plan plan, nbc_sources sources,
                           const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                           bool cuts_freely, nbc_outcome *outcome) {
    nbc_context *context = evaluator->work.context;
    const int64_t points = targets->summary.count;
    NBC_TRY(divide(evaluator, &plan, &sources, targets, cuts_freely));
    if (plan.order == 0 || !evaluator->division.is_divided) {
        NBC_RELEASE_ALL(evaluator->mirror.outputs);
        return meet_tolerance(evaluator, plan, &sources, targets, outputs, outcome);
    }
    nbc_view near[NBC_OUTPUTS] = {{0}};
    NBC_TRY(nbc_mirror_outputs(context, &evaluator->mirror, &plan, points, outputs, near));
    const nbc_status status = meet_tolerance(evaluator, plan, &sources, targets, near, outcome);
    if (status == NBC_OK || status == NBC_ERROR_TOLERANCE)
        NBC_TRY(nbc_fetch_outputs(context, points, outputs, near));
    return status;
}

/* For the status of a second try, in which only those segments were cut that had to be. */
static nbc_status refuse_if_on_a_piece(const nbc_evaluator *evaluator, nbc_status status) {
    if (status != NBC_ON_A_PIECE) return status;
    return NBC_REFUSE(&evaluator->work.context->error,
                      "a field point is on a segment that is too long for these periods: give it "
                      "as segments shorter than %.3g, or with a wire radius",
                      evaluator->division.longest_piece);
}

nbc_status nbc_evaluate_plan(nbc_evaluator *evaluator, const nbc_plan *plan,
                             const nbc_sources *sources, const nbc_set *targets,
                             const nbc_view outputs[NBC_OUTPUTS], nbc_outcome *outcome) {
    nbc_context *context = evaluator->work.context;
    *outcome = nbc_expected_outcome(plan, sources, targets);
    context->seconds = (nbc_seconds){0};
    nbc_sources near = *sources;
    nbc_status status =
        nbc_mirror_particles(context, &evaluator->mirror, plan, &near.of[NBC_PARTICLES]);
    if (targets == sources->of[NBC_PARTICLES]) targets = near.of[NBC_PARTICLES];
    if (status == NBC_OK)
        status = evaluate(evaluator, *plan, near, targets, outputs, true, outcome);
    if (status == NBC_ON_A_PIECE)
        status = refuse_if_on_a_piece(
            evaluator, evaluate(evaluator, *plan, near, targets, outputs, false, outcome));
    outcome->seconds = context->seconds;
    const double *net = outcome->usage.net_strength;
    if (nbc_has_background(plan, net))
        nbc_warn(
            outcome,
            "the strengths add up to (%.3g, %.3g, %.3g), which no field with three periods can "
            "have: a uniform background cancels that",
            net[0], net[1], net[2]);
    return status;
}

/* Collective. */
static nbc_status refer(nbc_evaluator *evaluator, nbc_plan plan, nbc_sources sources,
                        const nbc_set *targets, const int64_t *rows, int64_t count,
                        const nbc_view outputs[NBC_OUTPUTS], bool cuts_freely) {
    nbc_context *context = evaluator->work.context;
    nbc_exact_sum *exact = &evaluator->check.expected;
    int64_t *listed = NULL;
    bool is_on_a_piece = false;
    NBC_TRY(divide(evaluator, &plan, &sources, targets, cuts_freely));
    if (plan.order > 0) plan.order = nbc_plan_periodic_reference(&plan).order;
    plan.allows_overflow = evaluator->division.has_pieces;
    nbc_status status = nbc_list_rows(context, &exact->picker, count, &listed);
    for (int64_t p = 0; p < count && status == NBC_OK; p++) {
        listed[p] = rows ? rows[p] : p;
    }
    NBC_TRY(
        nbc_sum_exactly(exact, status, &evaluator->work, &plan, &sources, targets, count, false));
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        const nbc_view to = outputs[output];
        if (to.device)
            status = nbc_copy(to, nbc_view_of(&exact->values[output], true, to.columns), count,
                              &context->staging);
    }
    NBC_TRY(nbc_agree(context, status));
    NBC_TRY(
        nbc_find_points_on_pieces(&evaluator->division, context, count, outputs, &is_on_a_piece));
    return is_on_a_piece ? NBC_ON_A_PIECE : NBC_OK;
}

nbc_status nbc_periodic_reference(nbc_evaluator *evaluator, const nbc_plan *plan,
                                  const nbc_sources *sources, const nbc_set *targets,
                                  const int64_t *rows, int64_t count,
                                  const nbc_view outputs[NBC_OUTPUTS]) {
    const nbc_status status =
        refer(evaluator, *plan, *sources, targets, rows, count, outputs, true);
    return status == NBC_ON_A_PIECE
               ? refuse_if_on_a_piece(evaluator, refer(evaluator, *plan, *sources, targets, rows,
                                                       count, outputs, false))
               : status;
}

/* Collective. */
static nbc_status refuse_if_lost(nbc_context *context, const nbc_plan *plan, int output,
                                 int64_t points, nbc_view view) {
    const double least = view.layout.is_double ? DBL_MIN : FLT_MIN;
    const int64_t width = view.device && points > 0 ? view.columns : 0;
    nbc_status status = NBC_OK;
    double peak = 0;
    view.columns = 3;
    for (int64_t c = 0; c < width && status == NBC_OK; c += 3) {
        nbc_survey survey = nbc_empty_survey;
        status = nbc_survey_view(context, view, points, NBC_STRENGTH, &survey);
        peak = fmax(peak, nbc_survey_peak(&survey));
        view.layout.offset += 3 * view.layout.column_stride;
    }
    NBC_TRY(nbc_allreduce(context, status, NBC_MAX, &peak));
    if (width > 0 && peak < least && nbc_is_faint(plan, output, least))
        status = NBC_FAIL(&context->error, "the %s underflows: it is too small for %s",
                          nbc_output_forms[output].name,
                          view.layout.is_double ? "double precision; use other units"
                                                : "single precision; use double, or other units");
    return nbc_agree(context, status);
}

nbc_status nbc_refuse_underflow(nbc_context *context, const nbc_plan *plan, int64_t points,
                                const nbc_view outputs[NBC_OUTPUTS]) {
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (plan->global.outputs >> output & 1 && nbc_is_faint(plan, output, FLT_MIN))
            NBC_TRY(refuse_if_lost(context, plan, output, points, outputs[output]));
    }
    return NBC_OK;
}
