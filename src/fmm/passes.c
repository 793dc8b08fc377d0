/* The far field: moments go up the tree, cross over at each level, and come down as locals. */
#include "fmm/fmm.h"
#include "fmm/terms.h"

#include <math.h>

typedef struct {
    nbc_solver *solver;
    const nbc_cores *cores;
    int order;
    int64_t terms;
    int deepest; /* that has translations */
} passes;

static size_t expansion_bytes(const passes *p, int64_t count) {
    return (size_t)(count * p->terms * 3) * nbc_real_size(p->solver->plan.variant.is_double);
}

/* As packed_core has it. */
static double packed(int law, double core) {
    return law == NBC_OFFSET ? core
                             : core * core * (law == NBC_GAUSSIAN_ERF ? NBC_GAUSSIAN_SPREAD : 1);
}

static nbc_status go_up(const passes *p, int l) {
    nbc_solver *solver = p->solver;
    nbc_fmm *fmm = solver->fmm;
    nbc_level *level = &fmm->level[l];
    const bool has_children = l + 1 < fmm->levels;
    const double lowest = packed(solver->plan.variant.law, p->cores->lowest);
    const double highest = packed(solver->plan.variant.law, p->cores->highest);
    /* Levels below the last translation only pass moments up. */
    const nbc_upward_job job = {nbc_grid_of(fmm, l),
                                p->order,
                                p->terms,
                                nbc_channels_of(p->cores, (int)nbc_min(l, p->deepest)),
                                nbc_channels_of(p->cores, (int)nbc_min(l + 1, p->deepest)),
                                (lowest + highest) / 2,
                                highest > lowest ? 2 / (highest - lowest) : 0};
    level->channels = job.channels.count;
    const int64_t expansions = level->count * job.channels.count;
    NBC_TRY(nbc_reserve_ample(solver, &level->moments, expansion_bytes(p, expansions)));
    NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, p2m,
                       expansions * (p->order + 1) * (p->order + 2) / 2, &job,
                       .cells = level->cells.handle, .moments = level->moments.handle,
                       .sources = fmm->sources.sorted.handle));
    if (!has_children) return NBC_OK;
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, m2m, expansions * p->terms,
                      &job, .cells = level->cells.handle, .moments = level->moments.handle,
                      .child_moments = level[1].moments.handle,
                      .transfer = fmm->buffer[NBC_TRANSFER].handle);
}

static nbc_status cross_over(const passes *p, int l) {
    const nbc_variant variant = p->solver->plan.variant;
    const nbc_fmm *fmm = p->solver->fmm;
    const nbc_channels channels = nbc_channels_of(p->cores, l);
    for (int channel = 0; channel < channels.count; channel++) {
        const double core = nbc_channel_core(variant.law, p->cores, channels.node[channel]) /
                            (nbc_grid_of(fmm, l).width / 2);
        nbc_operator_key key = {variant.law, p->order, variant.is_double, fmm->on_tensor_cores,
                                nbc_effective_core(variant.law, p->order, core)};
        if (key.core == 0) key.law = NBC_SINGULAR;
        const nbc_operator *with = NULL;
        NBC_TRY(nbc_get_operator(p->solver, key, &with));
        NBC_TRY(nbc_translate_level(p->solver, l, with, channels.count, channel));
    }
    return NBC_OK;
}

static nbc_status go_down(const passes *p, int l, bool has_parent) {
    nbc_solver *solver = p->solver;
    nbc_fmm *fmm = solver->fmm;
    nbc_level *level = &fmm->level[l];
    const nbc_buffer *buffers = fmm->buffer;
    const nbc_downward_job job = {
        nbc_grid_of(fmm, l),       fmm->part,        p->order,          p->terms, has_parent,
        solver->plan.variant.mode, fmm->recipe.span, level->tasks.first};
    NBC_TRY(nbc_reserve_ample(solver, &level->locals, expansion_bytes(p, level->count)));
    NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, l2l, level->count * p->terms,
                       &job, .cells = level->cells.handle, .locals = level->locals.handle,
                       .parent_locals = level[-1].locals.handle,
                       .transfer = buffers[NBC_TRANSFER].handle));
    if (level->has_translations) NBC_TRY(cross_over(p, l));
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, l2p,
                      level->tasks.count * job.span, &job, .cells = level->cells.handle,
                      .locals = level->locals.handle, .tasks = buffers[NBC_NEAR_TASKS].handle,
                      .task_cells = buffers[NBC_TASK_CELLS].handle,
                      .points = fmm->points.sorted.handle, .sums = buffers[NBC_NEAR_SUMS].handle);
}

nbc_status nbc_sum_far_field(nbc_solver *solver, int order, const nbc_cores *cores) {
    const nbc_fmm *fmm = solver->fmm;
    passes p = {solver, cores, order, terms_up_to(order), 0};
    int first = 0;
    int last_leaves = 0;
    for (int l = NBC_FIRST_FAR_LEVEL; l < fmm->levels; l++) {
        if (fmm->level[l].has_translations && first == 0) first = l;
        if (fmm->level[l].has_translations) p.deepest = l;
        if (fmm->level[l].tasks.count > 0) last_leaves = l;
    }
    if (first == 0 || fmm->tasks == 0) return NBC_OK;
    NBC_TRY(nbc_upload_transfer(solver));
    for (int l = fmm->levels - 1; l >= first; l--) {
        NBC_TRY(go_up(&p, l));
    }
    for (int l = first; l <= last_leaves; l++) {
        NBC_TRY(go_down(&p, l, l > first));
    }
    return NBC_OK;
}
