/* Where the last attempt's error is likely to be. kernels/indicator.h has the model. */
#include "fmm/fmm.h"

#include <math.h>

static nbc_status summarize_level(nbc_solver *solver, const nbc_indicator_job *all, int l) {
    const nbc_fmm *fmm = solver->fmm;
    const nbc_level *level = &fmm->level[l];
    void *summaries = fmm->buffer[NBC_SUMMARIES].handle;
    const nbc_summary_job job = {.points = fmm->part,
                                 .order = all->order,
                                 .channels = level->has_translations ? level->channels : 0,
                                 .first = all->level[l].first,
                                 .first_child = all->level[l].first + level->count,
                                 .first_parent = l > 0 ? all->level[l - 1].first : 0,
                                 .has_parent = l > NBC_FIRST_FAR_LEVEL,
                                 .decay = pow(0.8, (double)all->order + 1)};
    NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, size_sources, level->count,
                       &job, .cells = level->cells.handle, .summaries = summaries,
                       .moments = level->moments.handle, .sources = fmm->sources.sorted.handle));
    if (!level->has_translations) return NBC_OK;
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, size_far_sources,
                      level->count, &job, .cells = level->cells.handle, .summaries = summaries,
                      .parents = level[-1].cells.handle);
}

static nbc_status indicate(nbc_solver *solver, int outputs) {
    nbc_fmm *fmm = solver->fmm;
    nbc_buffer *buffers = fmm->buffer;
    const nbc_plan *plan = &solver->plan;
    nbc_indicator_job job = {.root = fmm->recipe.root,
                             .points = fmm->part,
                             .order = plan->order,
                             .span = fmm->recipe.span,
                             .law = plan->variant.law,
                             .outputs = plan->outputs,
                             .is_narrowed = nbc_has_double_positions(&solver->whole),
                             .truncation = nbc_error_at(plan->order)};
    int64_t cells = 0;
    int first_leaves = fmm->levels;
    for (int l = 0; l < fmm->levels; l++) {
        job.level[l].first = cells;
        job.level[l].end_of_tasks = fmm->level[l].tasks.first + fmm->level[l].tasks.count;
        cells += fmm->level[l].count;
        if (fmm->level[l].tasks.count > 0 && l < first_leaves) first_leaves = l;
    }
    NBC_TRY(nbc_reserve_ample(solver, &buffers[NBC_SUMMARIES],
                              (size_t)cells * sizeof(nbc_cell_summary)));
    NBC_TRY(nbc_reserve(&buffers[NBC_INDICATORS], solver->device,
                        (size_t)(fmm->part.count * 2 * outputs) * sizeof(float)));
    if (fmm->tasks == 0) return NBC_OK;
    for (int l = fmm->levels - 1; l >= nbc_min(first_leaves, NBC_FIRST_FAR_LEVEL); l--) {
        NBC_TRY(summarize_level(solver, &job, l));
    }
    return NBC_LAUNCH(
        solver->device, solver->plan.variant.is_double, indicate_error, fmm->tasks * job.span, &job,
        .summaries = buffers[NBC_SUMMARIES].handle, .indicators = buffers[NBC_INDICATORS].handle,
        .tasks = buffers[NBC_NEAR_TASKS].handle, .task_cells = buffers[NBC_TASK_CELLS].handle,
        .points = fmm->points.sorted.handle, .sources = fmm->sources.sorted.handle,
        .point_keys = nbc_point_order(fmm)->keys.handle, .source_keys = fmm->sources.keys.handle);
}

nbc_status nbc_fmm_evidence(nbc_solver *solver, nbc_evidence *evidence) {
    const nbc_fmm *fmm = solver->fmm;
    const nbc_plan *plan = &solver->plan;
    const int64_t count = fmm->part.count;
    *evidence = (nbc_evidence){.is_double = plan->variant.is_double,
                               .points = fmm->part,
                               .sorted_rows = nbc_point_order(fmm)->rows.handle,
                               .indicators = 2};
    NBC_TRY(indicate(solver, __builtin_popcount((unsigned)plan->outputs)));
    int64_t plane = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (!(plan->outputs >> output & 1)) continue;
        const nbc_finish_job job = nbc_finish_job_for(plan, output);
        evidence->of[output].result =
            (nbc_view){solver->device,
                       fmm->buffer[NBC_NEAR_SUMS].handle,
                       {plan->variant.is_double, job.wanted.first * 2 * count, 1, 2 * count},
                       job.wanted.count};
        evidence->of[output].factors[0] = job.factors[0];
        evidence->of[output].factors[1] = job.factors[1];
        for (int kind = 0; kind < evidence->indicators; kind++) {
            evidence->of[output].indicator[kind] =
                nbc_view_from(nbc_view_of(&fmm->buffer[NBC_INDICATORS], false, 1), count * plane++);
        }
    }
    return NBC_OK;
}
