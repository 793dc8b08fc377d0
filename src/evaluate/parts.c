#include "evaluate/parts.h"

#include "parallel/summary.h"
#include "runtime/collective.h"

typedef struct {
    nbc_division *division;
    nbc_check *check;
    const nbc_plan *whole;
    const nbc_set *targets;
    const nbc_view *outputs;
    nbc_sum_report *report;
    int done; /* parts */
} summing;

/* Collective. Each part has its own box, and so its own frame. */
static nbc_status plan_part(const summing *s, const nbc_sources *sources, const nbc_set *targets,
                            nbc_plan *part) {
    const bool is_narrowed = nbc_narrows_unasked(s->whole);
    *part = *s->whole;
    part->adds_to_outputs = s->done > 0;
    /* A narrowed sum is then done again in double precision, and pieces give NaN on purpose. */
    part->allows_overflow |= is_narrowed || s->division->has_pieces;
    return nbc_summarize(s->check->work->context, sources, targets, part->outputs, part);
}

static void end_part(summing *s) {
    nbc_span *span = &s->check->work->context->progress.span;
    span->start += span->share;
    s->done++;
}

/* Collective. It is in double precision, as the check has no indicator for its rounding. */
static nbc_status add_directly(summing *s, const nbc_sources *sources) {
    nbc_workspace *work = s->check->work;
    nbc_plan part;
    NBC_TRY(plan_part(s, sources, s->targets, &part));
    part = nbc_plan_in_precision(&part, part.all_have_double);
    nbc_give_up_fmm(work->context, &part);
    NBC_TRY(nbc_sum_plan(work, &part, sources, s->targets, s->outputs, &(nbc_sum_report){0}));
    end_part(s);
    return NBC_OK;
}

/* Collective. */
static nbc_status add_tree(summing *s, const nbc_set *set) {
    const nbc_set_kind kind = set->kind;
    const nbc_division *division = s->division;
    nbc_workspace *work = s->check->work;
    nbc_sources sources = nbc_only_sources(set, division->direct.systems);
    nbc_sum_report report = {0};
    nbc_plan part;
    NBC_TRY(plan_part(s, &sources, s->targets, &part));
    part = nbc_plan_for_tree(&part, kind);
    if (nbc_all_pairs(&part) == 0 && part.adds_to_outputs) {
        end_part(s);
        return NBC_OK;
    }
    if (kind == NBC_SEGMENTS) part.narrowest_cell = division->narrowest_cell;
    NBC_TRY(nbc_run_fast_sum(&work->fast, &part, set, s->targets, s->outputs, &report.usage,
                             &report.verdict));
    for (int axis = 0; axis < 3; axis++) {
        report.usage.net_strength[axis] = s->report->usage.net_strength[axis] +=
            report.usage.net_strength[axis];
    }
    if (s->report->verdict != NBC_FMM_RAN) *s->report = report;
    if (report.verdict == NBC_FMM_IS_TOO_LARGE)
        NBC_TRY(nbc_allow_for_want_of_memory(work->context, &part));
    if (report.verdict != NBC_FMM_RAN) return add_directly(s, &sources);
    end_part(s);
    return nbc_sample_part(s->check, s->whole, &part, s->targets->summary.count);
}

/* ---- Clumps ---- */

/* Picks a group of points, and gives it outputs that are zero. */
static nbc_status begin_group(const summing *s, int group, nbc_view outputs[NBC_OUTPUTS]) {
    nbc_clumps *clumps = &s->division->clumps;
    NBC_TRY(
        nbc_pick_group(s->check->work->context, &clumps->points, NBC_FIELD, group, NBC_MEMBERS));
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        const nbc_view whole = s->outputs[output];
        const size_t bytes = (size_t)(clumps->points.picked.summary.count * whole.columns) *
                             nbc_real_size(whole.layout.is_double);
        if (!whole.device) continue;
        NBC_TRY(nbc_reserve(&clumps->outputs[output], whole.device, bytes));
        NBC_TRY(nbc_zero(&clumps->outputs[output], bytes));
        outputs[output] =
            nbc_view_of(&clumps->outputs[output], whole.layout.is_double, whole.columns);
    }
    return NBC_OK;
}

/* Collective. A clump's own particles serve as its points where they are the same. */
static nbc_status add_group(summing *s, int group, nbc_membership which) {
    nbc_context *context = s->check->work->context;
    nbc_clumps *clumps = &s->division->clumps;
    const bool are_same = which == NBC_MEMBERS && clumps->particles.whole == clumps->points.whole;
    NBC_TRY(nbc_agree(context,
                      nbc_pick_group(context, &clumps->particles, NBC_PARTICLES, group, which)));
    s->targets = &(are_same ? &clumps->particles : &clumps->points)->picked;
    return add_tree(s, &clumps->particles.picked);
}

/* Numbers the rows that a group's trees added to the sample as in all the points. */
static nbc_status renumber_sample(const summing *s, int64_t first) {
    nbc_groups *points = &s->division->clumps.points;
    nbc_sampled_point *drawn = s->check->sample.point + first;
    const int64_t count = s->check->sample.count - first;
    int64_t *rows = NULL;
    NBC_TRY(nbc_list_rows(s->check->work->context, &points->picker, count, &rows));
    for (int64_t at = 0; at < count; at++) {
        rows[at] = drawn[at].row;
    }
    NBC_TRY(nbc_rows_in_whole(points, rows, count));
    for (int64_t at = 0; at < count; at++) {
        drawn[at].row = rows[at];
    }
    return NBC_OK;
}

/* Collective: fills the outputs at one clump's points, or after the last at all the other points.
 * The draws of its trees are averaged, and so count as one. */
static nbc_status sum_at_group(const summing *s, int group) {
    nbc_context *context = s->check->work->context;
    nbc_clumps *clumps = &s->division->clumps;
    nbc_groups *points = &clumps->points;
    nbc_sample *sample = &s->check->sample;
    const int64_t first = sample->count;
    nbc_view outputs[NBC_OUTPUTS] = {{0}};
    summing part = {s->division, s->check, s->whole, &points->picked, outputs, s->report, 1};
    NBC_TRY(nbc_agree(context, begin_group(s, group, outputs)));
    s->check->draws = 0;
    if (group < clumps->count) {
        NBC_TRY(add_group(&part, group, NBC_MEMBERS));
        NBC_TRY(add_group(&part, group, NBC_OTHERS));
    } else {
        NBC_TRY(add_tree(&part, clumps->particles.whole));
    }
    for (int64_t at = first; at < sample->count; at++) {
        for (int output = 0; output < NBC_OUTPUTS; output++) {
            sample->point[at].weight[output] /= s->check->draws;
        }
    }
    nbc_status status = renumber_sample(s, first);
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        if (outputs[output].device)
            status = nbc_place_group(context, points, s->outputs[output], outputs[output]);
    }
    return nbc_agree(context, status);
}

/* Collective, as the first part. The groups' draws together cover each point once. */
static nbc_status sum_by_clumps(summing *s) {
    nbc_span *span = &s->check->work->context->progress.span;
    const int count = s->division->clumps.count;
    const double share = span->share;
    bool has_drawn = false;
    span->share /= 2 * count + 1;
    for (int group = 0; group <= count; group++) {
        NBC_TRY(sum_at_group(s, group));
        has_drawn |= s->check->draws > 0;
    }
    s->check->draws = has_drawn;
    span->share = share;
    s->done++;
    return NBC_OK;
}

/* ---- The whole ---- */

/* Collective: for the rows that `exact` lists. */
static nbc_status replace_rows(const summing *s, nbc_exact_sum *exact, int64_t count,
                               const nbc_sources *sources, const nbc_set *targets) {
    nbc_context *context = s->check->work->context;
    nbc_status status = NBC_OK;
    NBC_TRY(
        nbc_sum_exactly(exact, NBC_OK, s->check->work, s->whole, sources, targets, count, false));
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        const nbc_view to = s->outputs[output];
        if (to.device)
            status = nbc_place_rows(context, &exact->picker, to,
                                    nbc_view_of(&exact->values[output], true, to.columns), count);
    }
    return nbc_agree(context, status);
}

nbc_status nbc_find_points_on_pieces(nbc_division *division, nbc_context *context, int64_t points,
                                     const nbc_view outputs[NBC_OUTPUTS], bool *has_any) {
    nbc_sifted_rows rows = {0};
    *has_any = false;
    if (!division->has_pieces) return NBC_OK;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (outputs[output].device)
            rows = (nbc_sifted_rows){.count = points, .positions = outputs[output]};
    }
    const nbc_status status =
        nbc_sift(context, &division->sifting, rows, nbc_open_sieve, &division->on_wires.picker);
    bool has_none = division->sifting.apart == 0;
    NBC_TRY(nbc_on_all_ranks(context, status, &has_none));
    *has_any = !has_none;
    return NBC_OK;
}

/* Collective. */
static nbc_status mend_points(const summing *s, const nbc_sources *sources,
                              const nbc_set *targets) {
    nbc_division *division = s->division;
    bool are_on_pieces = false;
    if (division->has_far_points)
        NBC_TRY(replace_rows(s, &division->far, division->far_points, sources, targets));
    NBC_TRY(nbc_find_points_on_pieces(division, s->check->work->context, targets->summary.count,
                                      s->outputs, &are_on_pieces));
    if (!are_on_pieces) return NBC_OK;
    if (nbc_is_periodic(s->whole)) return NBC_ON_A_PIECE;
    return replace_rows(s, &division->on_wires, division->sifting.apart, sources, targets);
}

/* Collective. */
static nbc_status add_parts(summing *s, const nbc_sources *sources, const nbc_set *targets) {
    const nbc_division *division = s->division;
    for (int kind = 0; kind < NBC_TREE_KINDS; kind++) {
        if (!division->has_tree[kind]) continue;
        NBC_TRY(division->clumps.count > 0 ? sum_by_clumps(s)
                                           : add_tree(s, division->in_tree[kind]));
    }
    if (division->has_direct) NBC_TRY(add_directly(s, &division->direct));
    s->check->work->context->progress.span.share = 0;
    return mend_points(s, sources, targets);
}

nbc_status nbc_sum_parts(nbc_division *division, nbc_check *check, const nbc_plan *plan,
                         const nbc_sources *sources, const nbc_set *targets,
                         const nbc_view outputs[NBC_OUTPUTS], nbc_sum_report *report) {
    nbc_context *context = check->work->context;
    const nbc_span span = context->progress.span;
    const int trees = division->has_tree[NBC_PARTICLES] + division->has_tree[NBC_SEGMENTS];
    nbc_status status = NBC_OK;
    if (trees == 0) {
        nbc_plan direct = *plan;
        nbc_give_up_fmm(context, &direct);
        status = nbc_sum_plan(check->work, &direct, sources, targets, outputs, report);
    }
    report->verdict = NBC_FMM_IS_SLOWER;
    if (trees == 0) return status;
    context->progress.span.share /= trees + division->has_direct;
    status = add_parts(&(summing){division, check, plan, division->targets, outputs, report, 0},
                       sources, targets);
    context->progress.span = span;
    return status;
}
