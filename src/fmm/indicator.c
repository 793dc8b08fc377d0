#include "fmm/indicator.h"

#include "runtime/launch.h"

#include <math.h>

/* No source is moved by a period so long. Nor would it be by 0, but a CPU would then mispredict
 * half of the branches on the way. */
static const double open_period = 0x1p100;

nbc_status nbc_total_strengths(nbc_fmm *fmm, const nbc_attempt *attempt) {
    const nbc_tree *tree = &fmm->tree;
    const nbc_summary_job job = {.law = attempt->plan->variant.law};
    nbc_buffer *totals = fmm->scratch.strengths;
    for (int l = tree->levels - 1; l >= 0; l--) {
        NBC_TRY(nbc_reserve_ample(&totals[l], fmm->context->device,
                                  nbc_real_bytes(attempt, tree->count[l])));
        nbc_sliced_level level;
        NBC_TRY(nbc_slice_level(attempt, tree, l, 1, &totals[l], &fmm->scratch.slices, &level));
        NBC_TRY(NBC_FMM_LAUNCH(attempt, total_strengths, level.count, &job, .cells = level.cells,
                               .totals = level.values,
                               .child_totals = l + 1 < tree->levels ? totals[l + 1].handle : NULL,
                               .sources = fmm->sources.buffers.sorted.handle));
        NBC_TRY(nbc_add_up_slices(attempt, &level));
    }
    return NBC_OK;
}

static nbc_status summarize_level(const nbc_fmm *fmm, const nbc_attempt *attempt,
                                  const nbc_indicator_job *all, int l) {
    const nbc_tree *tree = &fmm->tree;
    const bool translates = tree->flags[l].has_translations;
    const nbc_summary_job job = {.order = all->order,
                                 .channels = translates ? fmm->cores.channels[l] : 0,
                                 .first = all->level[l].first,
                                 .first_parent = l > 0 ? all->level[l - 1].first : 0,
                                 .has_parent = l > NBC_FIRST_FAR_LEVEL,
                                 .top_cells = l == tree->top.level ? tree->count[l] : 0,
                                 .decay = pow(0.8, (double)all->order + 1)};
    NBC_TRY(NBC_FMM_LAUNCH(attempt, size_sources, tree->count[l], &job, .cells = nbc_cells(tree, l),
                           .summaries = fmm->scratch.summaries.handle,
                           .moments = fmm->moments.now.of_level[l].handle,
                           .totals = fmm->scratch.strengths[l].handle));
    if (!translates) return NBC_OK;
    return NBC_FMM_LAUNCH(attempt, size_far_sources, tree->count[l] * NBC_LAYERS, &job,
                          .cells = nbc_cells(tree, l), .summaries = fmm->scratch.summaries.handle,
                          .parents = nbc_cells(tree, l - 1));
}

static nbc_status indicate(nbc_fmm *fmm, const nbc_attempt *attempt) {
    const nbc_plan *plan = attempt->plan;
    const nbc_tree *tree = &fmm->tree;
    const nbc_lists *lists = &fmm->lists;
    nbc_indicator_job job = {.root_width = tree->root.width,
                             .points = attempt->points,
                             .order = plan->order,
                             .span = lists->span,
                             .law = plan->variant.law,
                             .outputs = plan->outputs,
                             .is_narrowed =
                                 nbc_has_double_positions(&plan->global) || nbc_is_periodic(plan),
                             .has_marks = nbc_marks_blur(plan),
                             .points_are_sources = fmm->points_are_sources,
                             .truncation = nbc_error_at(plan->order)};
    for (int axis = 0; axis < 3; axis++) {
        job.corner[axis] = tree->root.corner[axis];
        const double period = plan->frame.period[axis] * plan->frame.length_scale;
        job.period[axis] = period > 0 ? period : open_period;
        job.per_side[axis] = 1 / (tree->root.width * tree->root.aspect[axis]);
    }
    int64_t cells = 0;
    int highest = NBC_FIRST_FAR_LEVEL;
    for (int l = 0; l < tree->levels; l++) {
        job.level[l].first = cells;
        job.level[l].end_of_tasks = lists->tasks_of[l].first + lists->tasks_of[l].count;
        cells += tree->count[l];
        if (lists->tasks_of[l].count > 0 && l < highest) highest = l;
    }
    const int64_t numbers =
        attempt->points * nbc_count_indicators(plan) * __builtin_popcount((unsigned)plan->outputs);
    NBC_TRY(nbc_reserve_ample(&fmm->scratch.summaries, fmm->context->device,
                              (size_t)cells * sizeof(nbc_cell_summary)));
    NBC_TRY(nbc_reserve_rows(attempt, &fmm->scratch.indicators, (size_t)numbers * sizeof(float)));
    for (int l = tree->levels - 1; l >= highest && lists->tasks > 0; l--) {
        NBC_TRY(summarize_level(fmm, attempt, &job, l));
    }
    return NBC_FMM_LAUNCH(
        attempt, indicate_error, lists->tasks * job.span, &job,
        .summaries = fmm->scratch.summaries.handle, .indicators = fmm->scratch.indicators.handle,
        .tasks = lists->buffers.tasks.handle, .task_cells = lists->buffers.task_cells.handle,
        .points = fmm->points.buffers.sorted.handle, .sources = fmm->sources.buffers.sorted.handle,
        .point_keys = nbc_point_order(fmm)->keys.handle,
        .source_keys = fmm->sources.buffers.keys.handle);
}

nbc_status nbc_fmm_evidence(nbc_fmm *fmm, const nbc_attempt *attempt, nbc_evidence *evidence) {
    const nbc_plan *plan = attempt->plan;
    const int64_t count = attempt->points;
    *evidence = (nbc_evidence){.is_double = plan->variant.is_double,
                               .points = {0, count},
                               .sorted_rows = nbc_point_order(fmm)->rows.handle,
                               .indicators = nbc_count_indicators(plan)};
    NBC_TRY(indicate(fmm, attempt));
    int64_t plane = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (!(plan->outputs >> output & 1)) continue;
        const nbc_finish_job job = nbc_finish_job_for(plan, output);
        evidence->of[output].result =
            (nbc_view){fmm->context->device,
                       fmm->scratch.sums.handle,
                       {plan->variant.is_double, job.wanted.first * 2 * count, 1, 2 * count},
                       job.wanted.count};
        evidence->of[output].factors[0] = job.factors[0];
        evidence->of[output].factors[1] = job.factors[1];
        evidence->of[output].rounding_unit =
            pow(fmm->tree.root.width, -nbc_output_forms[output].power);
        for (int kind = 0; kind < evidence->indicators; kind++) {
            evidence->of[output].indicator[kind] =
                nbc_view_from(nbc_view_of(&fmm->scratch.indicators, false, 1), count * plane++);
        }
    }
    return NBC_OK;
}
