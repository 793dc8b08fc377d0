#include "fmm/tree.h"

#include "runtime/launch.h"

#include <math.h>

enum { ROOT_STEPS = 16 }; /* in a doubling of its width */
enum { MOST_WEIGHTS = 1 << 14 };

/* The width of a leaf with `leaf` points, if the box were evenly filled. A thin set has no best
 * width, so its sides count as at least an eighth of the longest. */
static double best_leaf_width(const nbc_attempt *attempt, const double widths[3], double widest,
                              int64_t leaf) {
    double volume = (double)leaf / sqrt((double)attempt->sources * (double)attempt->points);
    for (int axis = 0; axis < 3; axis++) {
        volume *= fmax(widths[axis], widest / 8);
    }
    return cbrt(volume);
}

/* Leaves of adjacent levels differ eightfold in their points, so the root is widened until one
 * level has the best number. Its width is rounded to fixed steps, so that the same operators serve
 * while the points move. The data start a third of the way into the spare room. That keeps a flat
 * or straight set off the cells' faces, where the expansions converge slowest. */
nbc_grid nbc_choose_root(const nbc_attempt *attempt, const nbc_survey *sources,
                         const nbc_survey *points, int64_t leaf) {
    const nbc_frame *frame = &attempt->plan->frame;
    nbc_survey box = *sources;
    nbc_merge_surveys(&box, points);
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
        const double best = log2(best_leaf_width(attempt, widths, widest, leaf));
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

static nbc_status split_level(const nbc_attempt *attempt, nbc_sorter *sorter, void *source_keys,
                              void *point_keys, nbc_tree *tree, int l, int64_t *children) {
    NBC_TRY(nbc_reserve_counters(attempt, sorter, tree->count[l]));
    NBC_TRY(NBC_FMM_LAUNCH(attempt, count_children, tree->count[l], &tree->splits[l],
                           .cells = nbc_cells(tree, l), .counts = sorter->counters.handle,
                           .source_keys = source_keys, .point_keys = point_keys));
    NBC_TRY(nbc_scan_counters(attempt, sorter, tree->count[l], children));
    if (*children == 0) return NBC_OK;
    tree->count[l + 1] = *children;
    NBC_TRY(nbc_reserve_ample(&tree->buffers.cells[l + 1], attempt->context->device,
                              (size_t)*children * sizeof(nbc_cell)));
    return NBC_FMM_LAUNCH(attempt, make_children, tree->count[l], &tree->splits[l],
                          .cells = nbc_cells(tree, l), .offsets = sorter->counters.handle,
                          .children = nbc_cells(tree, l + 1), .source_keys = source_keys,
                          .point_keys = point_keys);
}

nbc_status nbc_grow_tree(const nbc_attempt *attempt, nbc_sorter *sorter,
                         const nbc_buffer *source_keys, const nbc_buffer *point_keys,
                         nbc_tree *tree) {
    nbc_device *device = attempt->context->device;
    const nbc_cell root = {.sources = (int32_t)attempt->sources,
                           .points = (int32_t)attempt->points};
    NBC_TRY(nbc_upload(&tree->buffers.cells[0], device, &root, sizeof root));
    NBC_TRY(nbc_reserve(&tree->buffers.flags, device, sizeof tree->flags));
    NBC_TRY(nbc_zero(&tree->buffers.flags, sizeof tree->flags));
    int64_t children = tree->count[0] = 1;
    for (tree->levels = 0; children > 0; tree->levels++) {
        const int l = tree->levels;
        NBC_TRY(NBC_FMM_LAUNCH(attempt, link_cell, tree->count[l], &tree->splits[l],
                               .cells = nbc_cells(tree, l), .flags = tree->buffers.flags.handle,
                               .parents = nbc_cells(tree, l - 1)));
        NBC_TRY(split_level(attempt, sorter, source_keys->handle, point_keys->handle, tree, l,
                            &children));
    }
    return nbc_read(&tree->buffers.flags, 0, tree->flags, sizeof tree->flags);
}

/* Fetches the modelled cost of every step-th sorted point. */
static nbc_status weigh(const nbc_attempt *attempt, nbc_tree *tree, int64_t step, int64_t count) {
    const size_t bytes = (size_t)count * sizeof(float);
    NBC_TRY(nbc_reserve(&tree->buffers.weights, attempt->context->device, bytes));
    NBC_TRY(nbc_reserve(&tree->buffers.host_weights, attempt->context->host, bytes));
    for (int l = 0; l < tree->levels; l++) {
        if (!tree->flags[l].has_point_leaves) continue;
        nbc_weigh_job job = {tree->splits[l], step};
        job.costs.translation_cost = tree->splits[l > 0 ? l - 1 : 0].translation_cost;
        NBC_TRY(NBC_FMM_LAUNCH(attempt, weigh_points, tree->count[l], &job,
                               .cells = nbc_cells(tree, l),
                               .weights = tree->buffers.weights.handle));
    }
    return nbc_read(&tree->buffers.weights, 0, tree->buffers.host_weights.handle, bytes);
}

nbc_status nbc_divide_tree(const nbc_attempt *attempt, nbc_tree *tree, int parts, int64_t *starts,
                           double *cost) {
    const int64_t step = nbc_divide_up(attempt->points, nbc_max(MOST_WEIGHTS, (int64_t)64 * parts));
    const int64_t count = nbc_divide_up(attempt->points, step);
    NBC_TRY(weigh(attempt, tree, step, count));
    const float *weights = tree->buffers.host_weights.handle;
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += weights[i];
    }
    double before = 0;
    int64_t next = 0;
    for (int part = 0; part < parts; part++) {
        while (next < count && before + weights[next] / 2 < total * part / parts) {
            before += weights[next++];
        }
        starts[part] = nbc_min(next * step, attempt->points);
    }
    starts[parts] = attempt->points;
    *cost = total * (double)attempt->points / (double)count;
    return NBC_OK;
}
