#include "fmm/tree.h"

#include "runtime/launch.h"

#include <math.h>

enum { ROOT_STEPS = 16 }; /* in a doubling of its width */
enum { MOST_WEIGHTS = 1 << 14 };

/* The width of a leaf with `leaf` points, if the box were evenly filled. A thin set has no best
 * width, so its sides count as at least an eighth of the longest. */
static double best_leaf_width(const nbc_attempt *attempt, const double widths[3], double widest,
                              int64_t leaf) {
    double volume = (double)leaf / sqrt(nbc_all_pairs(attempt->plan));
    for (int axis = 0; axis < 3; axis++) {
        volume *= fmax(widths[axis], widest / 8);
    }
    return cbrt(volume * nbc_model_leaf_factor(attempt, cbrt(volume)));
}

/* Leaves of adjacent levels differ eightfold in their points, so the root is widened until one
 * level has the best number. Its width is rounded to fixed steps, so that the same operators serve
 * while the points move. The data start a third of the way into the spare room. That keeps a flat
 * or straight set off the cells' faces, where the expansions converge slowest. */
nbc_grid nbc_choose_root(const nbc_attempt *attempt, int64_t leaf) {
    const nbc_frame *frame = &attempt->plan->frame;
    const nbc_survey box = nbc_box_around(&attempt->plan->global);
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
    if (attempt->plan->physics.leaf_size == 0) {
        const double narrowest = log2(attempt->plan->narrowest_cell * frame->length_scale);
        const double best = fmax(log2(best_leaf_width(attempt, widths, widest, leaf)),
                                 narrowest + 1.0 / ROOT_STEPS);
        power = (floor(ROOT_STEPS * best) + 0.5) / ROOT_STEPS;
        power += ceil(least - power);
    }
    nbc_grid root = {.width = exp2(power), .aspect = {1, 1, 1}, .filled = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++) {
        root.corner[axis] = (box.lowest[axis] - frame->origin[axis]) * frame->length_scale -
                            (root.width - widths[axis]) / 3;
    }
    return root;
}

nbc_status nbc_plant_tree(const nbc_growth *growth) {
    const nbc_attempt *attempt = growth->attempt;
    nbc_device *device = attempt->context->device;
    nbc_tree *tree = growth->tree;
    const nbc_cell root = {.all_sources = nbc_tree_sources(attempt->plan)->count,
                           .all_points = attempt->plan->global.sets[NBC_FIELD].count,
                           .sources = (int32_t)attempt->sources,
                           .points = (int32_t)attempt->points,
                           .first_parcel = -1};
    tree->levels = 1;
    tree->count[0] = 1;
    NBC_TRY(nbc_upload(&tree->buffers.cells[0], device, &root, sizeof root));
    NBC_TRY(nbc_reserve(&tree->buffers.flags, device, sizeof tree->flags));
    return nbc_zero(&tree->buffers.flags, sizeof tree->flags);
}

nbc_status nbc_link_level(const nbc_growth *growth, int level) {
    const nbc_tree *tree = growth->tree;
    nbc_split_job job = tree->splits[level];
    job.cells = tree->count[level];
    return NBC_FMM_LAUNCH(growth->attempt, link_cell, job.cells, &job,
                          .cells = nbc_cells(tree, level), .flags = tree->buffers.flags.handle,
                          .parents = nbc_cells(tree, level - 1));
}

nbc_status nbc_split_level(const nbc_growth *growth, int level, void *parcels) {
    const nbc_attempt *attempt = growth->attempt;
    nbc_sorter *sorter = growth->sorter;
    nbc_tree *tree = growth->tree;
    const int64_t cells = tree->count[level];
    nbc_split_job job = tree->splits[level];
    job.may_end = cells <= NBC_FEW_CELLS && !parcels; /* other ranks may ask for children */
    int64_t children = 0;
    NBC_TRY(nbc_reserve_counters(attempt, sorter, cells));
    NBC_TRY(nbc_reserve_ample(&tree->buffers.octants, attempt->context->device,
                              (size_t)cells * sizeof(nbc_octants)));
    NBC_TRY(NBC_FMM_LAUNCH(
        attempt, count_children, cells, &job, .cells = nbc_cells(tree, level),
        .counts = sorter->counters.handle, .octants = tree->buffers.octants.handle,
        .flags = tree->buffers.flags.handle, .source_keys = growth->source_keys->handle,
        .point_keys = growth->point_keys->handle, .parcels = parcels));
    NBC_TRY(nbc_scan_counters(attempt, sorter, cells, &children));
    if (children == 0) return NBC_OK;
    tree->count[tree->levels++] = children;
    NBC_TRY(nbc_reserve_ample(&tree->buffers.cells[level + 1], attempt->context->device,
                              (size_t)children * sizeof(nbc_cell)));
    return NBC_FMM_LAUNCH(attempt, make_children, 8 * cells, &job, .cells = nbc_cells(tree, level),
                          .offsets = sorter->counters.handle,
                          .octants = tree->buffers.octants.handle,
                          .children = nbc_cells(tree, level + 1), .parcels = parcels);
}

static nbc_status weigh(const nbc_growth *growth) {
    const nbc_attempt *attempt = growth->attempt;
    nbc_context *context = attempt->context;
    nbc_tree *tree = growth->tree;
    const int64_t step = nbc_max(1, nbc_divide_up(attempt->points, MOST_WEIGHTS));
    const size_t room = (size_t)nbc_min(attempt->points, MOST_WEIGHTS);
    NBC_TRY(nbc_reserve_ample(&tree->buffers.weights, context->device, room * sizeof(float)));
    NBC_TRY(
        nbc_reserve_ample(&tree->buffers.weighed_keys, context->device, room * sizeof(uint64_t)));
    NBC_TRY(nbc_reserve_ample(&tree->buffers.host_weights, context->host, room * sizeof(float)));
    for (int l = 0; l < tree->levels; l++) {
        if (!tree->flags[l].has_point_leaves) continue;
        nbc_weigh_job job = {tree->splits[l], nbc_lanes_for(attempt, tree->count[l]), step};
        job.costs.cells = tree->count[l];
        job.costs.translation_cost = tree->splits[l > 0 ? l - 1 : 0].translation_cost;
        NBC_TRY(NBC_FMM_LAUNCH(attempt, weigh_points, job.lanes * tree->count[l], &job,
                               .cells = nbc_cells(tree, l), .weights = tree->buffers.weights.handle,
                               .point_keys = growth->point_keys->handle,
                               .keys = tree->buffers.weighed_keys.handle));
    }
    tree->weighed = nbc_divide_up(attempt->points, step);
    return nbc_read(&tree->buffers.weights, 0, tree->buffers.host_weights.handle,
                    (size_t)tree->weighed * sizeof(float));
}

nbc_status nbc_finish_tree(const nbc_growth *growth) {
    nbc_tree *tree = growth->tree;
    NBC_TRY(nbc_read(&tree->buffers.flags, 0, tree->flags, sizeof tree->flags));
    if (tree->top.level > 0) tree->flags[tree->top.level].has_translations = true;
    NBC_TRY(weigh(growth));
    const float *weights = tree->buffers.host_weights.handle;
    double total = 0;
    for (int64_t i = 0; i < tree->weighed; i++) {
        total += weights[i];
    }
    tree->cost = total * (double)growth->attempt->points / (double)nbc_max(tree->weighed, 1);
    return NBC_OK;
}

nbc_levels nbc_far_levels(const nbc_tree *tree) {
    nbc_levels far = {NBC_LEVELS, 0};
    for (int l = NBC_FIRST_FAR_LEVEL; l < tree->levels; l++) {
        if (!tree->flags[l].has_translations) continue;
        if (l < far.first) far.first = l;
        far.last = l;
    }
    return far;
}
