/* Item kernels that build the tree a level at a time, and list its near field. An item is a cell.
 *
 * A cell passes its field points on to its children if the cost model says that the near pairs
 * saved outweigh the extra translations. It passes its sources on if any neighbour passes on its
 * points, because that neighbour's children will need them. Every interaction is then between cells
 * of one level, and the tree needs no balancing. */
#ifndef NBC_KERNELS_TREE_H
#define NBC_KERNELS_TREE_H

#include "kernels/order.h"

/* The cell at this offset on the same level. Returns -1 if it is absent, if its parent is not a
 * neighbour of this cell's parent, or if it has no sources and `needs_sources` is set. */
DEVICE_FUNCTION int32_t cell_beside(GLOBAL const nbc_cell *cell, GLOBAL const nbc_cell *parents,
                                    const int32_t *offset, int needs_sources) {
    int direction = 0;
    int octant = 0;
    for (int axis = 2; axis >= 0; axis--) {
        const int along = (cell->at[axis] & 1) + offset[axis] + 2;
        if (along < 0 || along > 5) return -1;
        direction = 3 * direction + along / 2;
        octant = 2 * octant + along % 2;
    }
    const int32_t uncle = parents[cell->parent].neighbour[direction];
    if (uncle < 0 || (needs_sources && !(parents[uncle].source_octants >> octant & 1))) return -1;
    return parents[uncle].child[octant];
}

DEVICE_FUNCTION uint64_t key_at(int64_t x, int64_t y, int64_t z) {
    return spread_bits((uint64_t)x) | spread_bits((uint64_t)y) << 1 | spread_bits((uint64_t)z) << 2;
}

/* Among the cells of its level. */
DEVICE_FUNCTION uint64_t key_of(GLOBAL const nbc_cell *cell) {
    return key_at(cell->at[0], cell->at[1], cell->at[2]);
}

/* Returns -1 if the level has no cell with that key. */
DEVICE_FUNCTION int32_t find_cell(GLOBAL const nbc_cell *cells, int64_t all, uint64_t key) {
    int64_t index = 0;
    for (int64_t count = all; count > 0; count /= 2) {
        const int64_t stride = count - count / 2;
        if (key_of(cells + index + stride - 1) < key) index += stride;
    }
    return index < all && key_of(cells + index) == key ? (int32_t)index : -1;
}

/* As cell_beside, in the top grid. With under three cells in a period, one may be several of a
 * cell's neighbours, each time as another image. */
DEVICE_FUNCTION int32_t top_cell_beside(const nbc_split_job *job, GLOBAL const nbc_cell *cells,
                                        int64_t index, const int32_t *offset) {
    int64_t at[3];
    int is_outside = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int64_t around = job->top.cells[axis];
        at[axis] = cells[index].at[axis] + offset[axis];
        if (job->top.is_periodic[axis]) at[axis] = (at[axis] + around) % around;
        is_outside |= at[axis] < 0 || at[axis] >= around;
    }
    return is_outside ? -1 : find_cell(cells, job->cells, key_at(at[0], at[1], at[2]));
}

DEVICE_FUNCTION int is_point_leaf(GLOBAL const nbc_cell *cell) {
    return cell->points > 0 && !cell->splits_points;
}

typedef struct {
    int cells; /* neighbours that have sources */
    int64_t sources;
    int children; /* expected in a cell: 2 if sources lie on a line, 4 on a sheet, 8 in a cloud */
} surroundings;

DEVICE_FUNCTION surroundings look_around(GLOBAL const nbc_cell *cells, int64_t index) {
    surroundings near = {0, 0, 2};
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t other = cells[index].neighbour[n];
        if (other < 0 || cells[other].all_sources == 0) continue;
        near.cells++;
        near.sources += cells[other].all_sources;
    }
    if (near.cells > 5) near.children = near.cells > 11 ? 8 : 4;
    return near;
}

DEVICE_FUNCTION wide padded(int64_t points, int64_t padding) {
    return (wide)(points + (padding - points % padding) % padding);
}

/* A GPU translates to a batch of cells at once, so absent source cells cost as much as present
 * ones. */
DEVICE_FUNCTION wide far_field_cost(const nbc_split_job *job, surroundings near) {
    const int translations = job->is_for_gpu ? NBC_FAR_CELLS : near.cells * (near.children - 1);
    return (wide)translations * widen(job->translation_cost) + widen(job->cell_cost);
}

/* On a GPU one group sums all of a leaf's near sources, so a leaf with very many would keep the
 * device waiting. The limit is 1.5 times the most that a leaf of a uniform cloud has. */
DEVICE_FUNCTION int is_straggler(const nbc_split_job *job, surroundings near) {
    return job->is_for_gpu &&
           (wide)near.sources * (wide)near.sources > 330 * 330 * widen(job->translation_cost);
}

/* A few points beside a dense region would take in its sources by the ten thousand, and under MPI
 * those are ghosts. Splitting such a cell sooner halves the ghosts of a wake, and costs no time. A
 * GPU's wider padding has that effect already. */
DEVICE_FUNCTION int is_stray(const nbc_split_job *job, int64_t points) {
    enum { MOST_STRAY_POINTS = 16 };
    return !job->is_for_gpu && points <= MOST_STRAY_POINTS;
}

/* Points are padded to fill the lanes, so a cell with few points may gain nothing from one split
 * and still gain from several. So the gain is taken to be at least half of what it would be without
 * padding. */
DEVICE_FUNCTION int split_pays(const nbc_split_job *job, int64_t points, surroundings near) {
    if (widen(job->most_pairs) > 0)
        return (wide)points * (wide)near.sources > widen(job->most_pairs);
    if (is_straggler(job, near)) return 1;
    const int64_t filled = smaller(near.children, points);
    const wide after =
        (wide)filled * padded((points + filled - 1) / filled, job->padding) / (wide)near.children;
    const wide gain = fmax(padded(points, job->padding) - after,
                           (wide)points * (wide)(near.children - 1) / (wide)(2 * near.children));
    return (is_stray(job, points) ? 3 : 1) * gain * (wide)near.sources >
           (wide)filled * far_field_cost(job, near);
}

DEVICE_FUNCTION int has_far_sources(GLOBAL const nbc_cell *cells, int64_t index,
                                    GLOBAL const nbc_cell *parents, int64_t near_sources) {
    return cells[index].points > 0 &&
           look_around(parents, cells[index].parent).sources > near_sources;
}

/* Finds a cell's neighbours, and decides whether it splits its points. */
DEVICE_FUNCTION void link_cell(const nbc_split_job *job, int64_t index, link_cell_buffers buffers) {
    GLOBAL nbc_cell *cells = buffers.cells;
    GLOBAL nbc_cell *cell = cells + index;
    GLOBAL nbc_level_flags *flags = buffers.flags + job->level;
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t offset[3] = {n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
        cell->neighbour[n] =
            job->level > job->top.level    ? cell_beside(cell, buffers.parents, offset, 0)
            : job->level == job->top.level ? top_cell_beside(job, cells, index, offset)
                                           : -1;
    }
    surroundings near = look_around(cells, index);
    if (job->level > job->top.level && has_far_sources(cells, index, buffers.parents, near.sources))
        flags->has_translations = 1;
    if (job->level < 2) near.children = 8; /* these levels have too few cells to judge by */
    cell->splits_points =
        cell->points > 0 && (job->level < job->top.level ||
                             (job->may_split && split_pays(job, cell->all_points, near)));
    if (is_point_leaf(cell)) flags->has_point_leaves = 1;
}

/* Finds where each octant starts in a run of sorted keys. The seven binary searches advance
 * together, so that the device can overlap their reads. */
DEVICE_FUNCTION void cut_run(GLOBAL const uint64_t *keys, int32_t first, int32_t count,
                             int64_t level, int32_t starts[9]) {
    const int64_t shift = 3 * (NBC_KEY_LEVELS - 1 - level);
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        starts[octant] = first;
    }
    starts[8] = first + count;
    for (; count > 0; count /= 2) {
        const int32_t stride = count - count / 2;
        UNROLL
        for (int octant = 1; octant < 8; octant++) {
            const int is_before = (int)(keys[starts[octant] + stride - 1] >> shift & 7) < octant;
            starts[octant] += is_before ? stride : 0;
        }
    }
}

/* Where each octant's sources and points start, and where the last end. */
DEVICE_FUNCTION void cut_cell(GLOBAL const nbc_cell *cell, int64_t level,
                              GLOBAL const uint64_t *source_keys, GLOBAL const uint64_t *point_keys,
                              int32_t *sources, int32_t *points) {
    cut_run(source_keys, cell->first_source, cell->splits_sources ? cell->sources : 0, level,
            sources);
    cut_run(point_keys, cell->first_point, cell->splits_points ? cell->points : 0, level, points);
}

/* The sources and points that all ranks have in an octant, given this rank's. */
DEVICE_FUNCTION void count_on_all_ranks(GLOBAL const nbc_cell *cells, int64_t index,
                                        GLOBAL const nbc_parcel *parcels, int octant,
                                        int64_t *sources, int64_t *points) {
    if (cells[index].first_parcel < 0) return;
    *sources = *points = 0;
    for (int32_t p = cells[index].first_parcel; parcels[p].cell == index; p++) {
        *sources += parcels[p].sources[octant];
        *points += parcels[p].points[octant];
    }
}

/* Another rank's request may have set splits_sources already. */
DEVICE_FUNCTION void count_children(const nbc_split_job *job, int64_t index,
                                    count_children_buffers buffers) {
    GLOBAL nbc_cell *cells = buffers.cells;
    GLOBAL nbc_cell *cell = cells + index;
    int splits = cell->splits_sources || job->level < job->top.level ||
                 (cell->sources > NBC_LEAF_SOURCES && job->may_split_sources);
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        splits |= cell->neighbour[n] >= 0 && cells[cell->neighbour[n]].splits_points;
    }
    cell->splits_sources = splits && cell->sources > 0;

    int32_t sources[9];
    int32_t points[9];
    int32_t children = 0;
    cell->source_octants = cell->own_octants = 0;
    cut_cell(cell, job->level, buffers.source_keys, buffers.point_keys, sources, points);
    for (int octant = 0; octant < 8; octant++) {
        int64_t all_sources = sources[octant + 1] - sources[octant];
        int64_t all_points = 0;
        cell->own_octants |= (all_sources > 0) << octant;
        count_on_all_ranks(cells, index, buffers.parcels, octant, &all_sources, &all_points);
        cell->source_octants |= (all_sources > 0) << octant;
        cell->child[octant] =
            all_sources > 0 || points[octant + 1] > points[octant] ? children++ : -1;
    }
    buffers.counts[index] = children;
}

DEVICE_FUNCTION void make_children(const nbc_split_job *job, int64_t index,
                                   make_children_buffers buffers) {
    GLOBAL nbc_cell *cell = buffers.cells + index;
    int32_t sources[9];
    int32_t points[9];
    cut_cell(cell, job->level, buffers.source_keys, buffers.point_keys, sources, points);
    for (int octant = 0; octant < 8; octant++) {
        if (cell->child[octant] < 0) continue;
        cell->child[octant] += buffers.offsets[index];
        GLOBAL nbc_cell *child = buffers.children + cell->child[octant];
        for (int axis = 0; axis < 3; axis++) {
            child->at[axis] = 2 * cell->at[axis] + (octant >> axis & 1);
        }
        child->first_source = child->first_near = sources[octant];
        child->sources = sources[octant + 1] - sources[octant];
        child->first_point = points[octant];
        child->points = points[octant + 1] - points[octant];
        child->parent = (int32_t)index;
        child->first_parcel = -1;
        child->splits_sources = 0;
        int64_t all_sources = child->sources;
        int64_t all_points = child->points;
        count_on_all_ranks(buffers.cells, index, buffers.parcels, octant, &all_sources,
                           &all_points);
        child->all_sources = all_sources;
        child->all_points = all_points;
    }
}

DEVICE_FUNCTION void weigh_points(const nbc_weigh_job *job, int64_t index,
                                  weigh_points_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    if (!is_point_leaf(cell)) return;
    const surroundings near = look_around(buffers.cells, index);
    const wide far = job->costs.level < 2 ? 0 : far_field_cost(&job->costs, near);
    const wide each =
        (padded(cell->points, job->costs.padding) * (wide)near.sources + far) / (wide)cell->points +
        widen(job->costs.point_cost);
    for (int64_t i = (cell->first_point + job->step - 1) / job->step;
         i * job->step < (int64_t)cell->first_point + cell->points; i++) {
        buffers.weights[i] = (float)each;
        buffers.keys[i] = buffers.point_keys[i * job->step];
    }
}

DEVICE_FUNCTION void count_tasks(const nbc_list_job *job, int64_t index,
                                 count_tasks_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    const int64_t points = is_point_leaf(cell) ? cell->points : 0;
    buffers.counts[index] = (int32_t)((points + job->span - 1) / job->span);
}

/* Which image of a cell's neighbour n lies beside it. */
DEVICE_FUNCTION int64_t image_beside(const nbc_list_job *job, GLOBAL const nbc_cell *cell, int n) {
    int64_t image = 0;
    UNROLL
    for (int axis = 0, digit = 1; axis < 3; axis++, digit *= 3) {
        const int64_t at = cell->at[axis] + n / digit % 3 - 1;
        if (job->around[axis] > 0) image += (int64_t)digit * (at < 0 ? 2 : at >= job->around[axis]);
    }
    return image;
}

DEVICE_FUNCTION void make_tasks(const nbc_list_job *job, int64_t index,
                                make_tasks_buffers buffers) {
    GLOBAL const nbc_cell *cells = buffers.cells;
    const nbc_range points = {cells[index].first_point, cells[index].points};
    if (!is_point_leaf(cells + index)) return;
    int64_t t = job->first_task + buffers.offsets[index];
    nbc_task task = {{0, 0}, {t * NBC_NEIGHBOURS, 0}};
    GLOBAL nbc_range *ranges = buffers.ranges + task.ranges.first;
    int64_t sources = 0;
    int64_t end = -1;
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t other = cells[index].neighbour[n];
        if (other < 0 || cells[other].all_sources == 0) continue;
        const nbc_range range = {image_beside(job, cells + index, n) * NBC_IMAGE_STRIDE +
                                     cells[other].first_near,
                                 cells[other].all_sources};
        if (range.first == end) {
            ranges[task.ranges.count - 1].count += range.count;
        } else {
            ranges[task.ranges.count++] = range;
        }
        end = range.first + range.count;
        sources += range.count;
    }
    for (int64_t done = 0; done < points.count; done += job->span, t++) {
        task.points.first = points.first + done;
        task.points.count = smaller(job->span, points.count - done);
        buffers.tasks[t] = task;
        buffers.task_cells[t] = (int32_t)index;
        buffers.task_pairs[t] = (float)task.points.count * (float)sources;
    }
}

/* Targets are the cells that need a local expansion, listed by octant and then by parent. An item
 * is an octant and a parent. Returns that child if it is a target, or else -1. */
DEVICE_FUNCTION int32_t target_of(const nbc_target_job *job, int64_t item,
                                  GLOBAL const nbc_cell *cells, GLOBAL const nbc_cell *parents) {
    const int32_t index = parents[item % job->parents].child[item / job->parents];
    return index >= 0 && cells[index].points > 0 ? index : -1;
}

DEVICE_FUNCTION void count_target(const nbc_target_job *job, int64_t item,
                                  count_target_buffers buffers) {
    buffers.counts[item] = target_of(job, item, buffers.cells, buffers.parents) >= 0;
}

DEVICE_FUNCTION void list_target(const nbc_target_job *job, int64_t item,
                                 list_target_buffers buffers) {
    const int32_t index = target_of(job, item, buffers.cells, buffers.parents);
    if (index >= 0) buffers.targets[buffers.offsets[item]] = index;
}

#endif
