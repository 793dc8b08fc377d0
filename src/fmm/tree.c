/* The tree, grown on the device a level at a time, and its near field as a task list. */
#include "fmm/fmm.h"

#include <math.h>

enum { ROOT_STEPS = 16 }; /* in a doubling of its width */

/* The width of a leaf with `leaf` points, were the box evenly filled. The floor on its sides keeps
 * that steady for a thin set, which has no best width. */
static double best_leaf_width(const nbc_solver *solver, const double widths[3], double widest,
                              int64_t leaf) {
    double volume = (double)leaf / sqrt((double)solver->whole.sets[NBC_PARTICLES].count *
                                        (double)solver->whole.sets[NBC_FIELD].count);
    for (int axis = 0; axis < 3; axis++) {
        volume *= fmax(widths[axis], widest / 8);
    }
    return cbrt(volume);
}

/* Levels differ eightfold in their leaves' points, so the root grows until one has the best number.
 * Its width snaps to fixed steps, so that operators outlast the points' motion. The data sit a
 * third of the way into the room to spare, which keeps a flat or straight set off the cells' faces,
 * where the expansions converge slowest. */
nbc_grid nbc_choose_root(const nbc_solver *solver, int64_t leaf) {
    const nbc_frame *frame = &solver->plan.frame;
    nbc_survey box = solver->whole.sets[NBC_PARTICLES].column[NBC_POSITIONS].survey;
    nbc_merge_surveys(&box, &solver->whole.sets[NBC_FIELD].column[NBC_POSITIONS].survey);
    double widths[3];
    double widest = 0;
    for (int axis = 0; axis < 3; axis++) {
        widths[axis] =
            box.highest[axis] * frame->length_scale - box.lowest[axis] * frame->length_scale;
        widest = fmax(widest, widths[axis]);
    }
    widest = fmax(widest, 1);
    const double least = log2(1.01 * widest);
    double power = (ceil(ROOT_STEPS * least) + 0.5) / ROOT_STEPS;
    if (solver->whole.physics.leaf_size == 0) {
        const double best = log2(best_leaf_width(solver, widths, widest, leaf));
        power = (floor(ROOT_STEPS * best) + 0.5) / ROOT_STEPS;
        power += ceil(least - power);
    }
    nbc_grid root = {.width = exp2(power)};
    for (int axis = 0; axis < 3; axis++) {
        root.corner[axis] = (box.lowest[axis] - frame->origin[axis]) * frame->length_scale -
                            (root.width - widths[axis]) / 3;
    }
    return root;
}

nbc_grid nbc_grid_of(const nbc_fmm *fmm, int level) {
    nbc_grid grid = fmm->recipe.root;
    grid.width = ldexp(grid.width, -level);
    return grid;
}

/* With room to spare, as the counts change from step to step. */
nbc_status nbc_reserve_ample(nbc_solver *solver, nbc_buffer *buffer, size_t bytes) {
    return buffer->device == solver->device && buffer->capacity >= bytes
               ? NBC_OK
               : nbc_reserve(buffer, solver->device, bytes + bytes / 8);
}

static nbc_status reserve_counters(nbc_solver *solver, int64_t cells) {
    return nbc_reserve_ample(solver, &solver->fmm->buffer[NBC_COUNTERS],
                             (size_t)(cells + 1) * sizeof(int32_t));
}

static nbc_status split_level(nbc_solver *solver, int l, int64_t *children) {
    nbc_fmm *fmm = solver->fmm;
    nbc_level *level = &fmm->level[l];
    const nbc_split_job *job = &fmm->recipe.splits[l];
    const nbc_buffer *counters = &fmm->buffer[NBC_COUNTERS];
    void *source_keys = fmm->sources.keys.handle;
    void *point_keys = nbc_point_order(fmm)->keys.handle;
    NBC_TRY(reserve_counters(solver, level->count));
    NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, count_children, level->count,
                       job, .cells = level->cells.handle, .counts = counters->handle,
                       .source_keys = source_keys, .point_keys = point_keys));
    NBC_TRY(nbc_scan(solver, counters, level->count, children));
    if (*children == 0) return NBC_OK;
    level[1].count = *children;
    NBC_TRY(nbc_reserve_ample(solver, &level[1].cells, (size_t)*children * sizeof(nbc_cell)));
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, make_children, level->count,
                      job, .cells = level->cells.handle, .offsets = counters->handle,
                      .children = level[1].cells.handle, .source_keys = source_keys,
                      .point_keys = point_keys);
}

nbc_status nbc_grow_tree(nbc_solver *solver) {
    nbc_fmm *fmm = solver->fmm;
    const nbc_cell root = {.sources = (int32_t)solver->whole.sets[NBC_PARTICLES].count,
                           .points = (int32_t)solver->whole.sets[NBC_FIELD].count};
    NBC_TRY(nbc_upload(&fmm->level[0].cells, solver->device, &root, sizeof root));
    fmm->level[0].count = 1;
    nbc_buffer *flags = &fmm->buffer[NBC_LEVEL_FLAGS];
    nbc_level_flags found[NBC_LEVELS] = {{0}};
    NBC_TRY(nbc_upload(flags, solver->device, found, sizeof found));
    int64_t children = 1;
    for (fmm->levels = 0; children > 0; fmm->levels++) {
        const int l = fmm->levels;
        const nbc_level *level = &fmm->level[l];
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, link_cell, level->count,
                           &fmm->recipe.splits[l], .cells = level->cells.handle,
                           .flags = flags->handle,
                           .parents = l > 0 ? level[-1].cells.handle : NULL));
        NBC_TRY(split_level(solver, l, &children));
    }
    NBC_TRY(nbc_read(flags, 0, found, sizeof found));
    for (int l = 0; l < fmm->levels; l++) {
        fmm->level[l].has_translations = found[l].has_translations;
        fmm->level[l].has_point_leaves = found[l].has_point_leaves;
    }
    return NBC_OK;
}

/* Leaves the counters holding where each cell's tasks start. */
static nbc_status count_level(nbc_solver *solver, nbc_level *level, const nbc_list_job *job) {
    const nbc_buffer *counters = &solver->fmm->buffer[NBC_COUNTERS];
    level->tasks = (nbc_range){job->first_task, 0};
    if (!level->has_point_leaves) return NBC_OK;
    NBC_TRY(reserve_counters(solver, level->count));
    NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, count_tasks, level->count,
                       job, .cells = level->cells.handle, .counts = counters->handle));
    return nbc_scan(solver, counters, level->count, &level->tasks.count);
}

static nbc_status add_up_costs(nbc_solver *solver) {
    nbc_fmm *fmm = solver->fmm;
    NBC_TRY(
        nbc_reserve(&fmm->buffer[NBC_FETCHED], solver->host, (size_t)fmm->tasks * sizeof(float)));
    NBC_TRY(nbc_reserve(&fmm->buffer[NBC_NEAR_COSTS], solver->host,
                        (size_t)(fmm->tasks + 1) * sizeof(double)));
    float *pairs = fmm->buffer[NBC_FETCHED].handle;
    double *cost_before = fmm->buffer[NBC_NEAR_COSTS].handle;
    NBC_TRY(nbc_read(&fmm->buffer[NBC_TASK_PAIRS], 0, pairs, (size_t)fmm->tasks * sizeof *pairs));
    cost_before[0] = 0;
    for (int64_t t = 0; t < fmm->tasks; t++) {
        cost_before[t + 1] = cost_before[t] + pairs[t];
    }
    return NBC_OK;
}

int64_t nbc_most_tasks(const nbc_fmm *fmm) {
    int64_t tasks = fmm->part.count / fmm->recipe.span;
    for (int l = 0; l < fmm->levels; l++) {
        tasks += fmm->level[l].count;
    }
    return tasks;
}

nbc_status nbc_list_near_field(nbc_solver *solver) {
    nbc_fmm *fmm = solver->fmm;
    nbc_buffer *buffers = fmm->buffer;
    const size_t most = (size_t)nbc_most_tasks(fmm);
    NBC_TRY(nbc_reserve_ample(solver, &buffers[NBC_NEAR_TASKS], most * sizeof(nbc_task)));
    NBC_TRY(nbc_reserve_ample(solver, &buffers[NBC_NEAR_RANGES],
                              most * NBC_NEIGHBOURS * sizeof(nbc_range)));
    NBC_TRY(nbc_reserve_ample(solver, &buffers[NBC_TASK_CELLS], most * sizeof(int32_t)));
    NBC_TRY(nbc_reserve_ample(solver, &buffers[NBC_TASK_PAIRS], most * sizeof(float)));
    nbc_list_job job = {fmm->part, fmm->recipe.span, 0};
    for (nbc_level *level = fmm->level; level < fmm->level + fmm->levels; level++) {
        NBC_TRY(count_level(solver, level, &job));
        if (level->tasks.count == 0) continue;
        NBC_TRY(NBC_LAUNCH(
            solver->device, solver->plan.variant.is_double, make_tasks, level->count, &job,
            .cells = level->cells.handle, .offsets = buffers[NBC_COUNTERS].handle,
            .tasks = buffers[NBC_NEAR_TASKS].handle, .ranges = buffers[NBC_NEAR_RANGES].handle,
            .task_cells = buffers[NBC_TASK_CELLS].handle,
            .task_pairs = buffers[NBC_TASK_PAIRS].handle));
        job.first_task += level->tasks.count;
    }
    fmm->tasks = job.first_task;
    return add_up_costs(solver);
}

nbc_status nbc_list_targets(nbc_solver *solver) {
    nbc_fmm *fmm = solver->fmm;
    const nbc_buffer *counters = &fmm->buffer[NBC_COUNTERS];
    for (nbc_level *level = fmm->level + 1; level < fmm->level + fmm->levels; level++) {
        if (!level->has_translations) continue;
        const nbc_target_job job = {fmm->part, level[-1].count};
        NBC_TRY(reserve_counters(solver, 8 * job.parents));
        NBC_TRY(nbc_reserve_ample(solver, &level->targets, (size_t)level->count * sizeof(int32_t)));
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, count_target,
                           8 * job.parents, &job, .cells = level->cells.handle,
                           .counts = counters->handle, .parents = level[-1].cells.handle));
        NBC_TRY(nbc_scan(solver, counters, 8 * job.parents, &level->target_count));
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, list_target,
                           8 * job.parents, &job, .cells = level->cells.handle,
                           .offsets = counters->handle, .parents = level[-1].cells.handle,
                           .targets = level->targets.handle));
    }
    return NBC_OK;
}
