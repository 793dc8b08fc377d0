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
 * neighbour of this cell's parent, or if it has no sources. */
DEVICE_FUNCTION int32_t cell_beside(GLOBAL const nbc_cell *cell, GLOBAL const nbc_cell *parents,
                                    const int32_t *offset) {
    int direction = 0;
    int octant = 0;
    for (int axis = 2; axis >= 0; axis--) {
        const int along = (cell->at[axis] & 1) + offset[axis] + 2;
        if (along < 0 || along > 5) return -1;
        direction = 3 * direction + along / 2;
        octant = 2 * octant + along % 2;
    }
    const int32_t uncle = parents[cell->parent].neighbour[direction];
    if (uncle < 0 || !(parents[uncle].source_octants >> octant & 1)) return -1;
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

DEVICE_FUNCTION surroundings surroundings_of(int cells, int64_t sources) {
    const surroundings near = {cells, sources, cells > 11 ? 8 : cells > 5 ? 4 : 2};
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

/* As cell_beside for all neighbours. Here and below, the loops over them have no branch and no
 * store, so that a GPU waits for their loads together. Cell 0 is read in place of an absent one. */
DEVICE_FUNCTION void find_neighbours(GLOBAL const nbc_cell *cell, GLOBAL const nbc_cell *parents,
                                     int32_t neighbours[NBC_NEIGHBOURS]) {
    GLOBAL const int32_t *uncles = parents[cell->parent].neighbour;
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int x = (cell->at[0] & 1) + n % 3 + 1;
        const int y = (cell->at[1] & 1) + n / 3 % 3 + 1;
        const int z = (cell->at[2] & 1) + n / 9 + 1;
        const int32_t uncle = uncles[x / 2 + 3 * (y / 2) + 9 * (z / 2)];
        const int32_t child =
            parents[uncle < 0 ? 0 : uncle].child[x % 2 + 2 * (y % 2) + 4 * (z % 2)];
        neighbours[n] = uncle < 0 ? -1 : child;
    }
}

DEVICE_FUNCTION int64_t sources_of(GLOBAL const nbc_cell *cells, int32_t index) {
    const int64_t sources = cells[index < 0 ? 0 : index].all_sources;
    return index < 0 ? 0 : sources;
}

/* Finds a cell's neighbours, and decides whether it splits its points. */
DEVICE_FUNCTION void link_cell(const nbc_split_job *job, int64_t index, link_cell_buffers buffers) {
    GLOBAL nbc_cell *cells = buffers.cells;
    GLOBAL nbc_cell *cell = cells + index;
    GLOBAL nbc_level_flags *flags = buffers.flags + job->level;
    const int has_points = cell->points > 0;
    const int64_t all_points = cell->all_points;
    int64_t near_parent = 0;
    int32_t neighbours[NBC_NEIGHBOURS];
    if (job->level > job->top.level) {
        near_parent = buffers.parents[cell->parent].near_sources;
        find_neighbours(cell, buffers.parents, neighbours);
    } else {
        DO_NOT_UNROLL
        for (int n = 0; n < NBC_NEIGHBOURS; n++) {
            const int32_t offset[3] = {n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
            cell->neighbour[n] =
                job->level == job->top.level ? top_cell_beside(job, cells, index, offset) : -1;
        }
        UNROLL
        for (int n = 0; n < NBC_NEIGHBOURS; n++) {
            neighbours[n] = cell->neighbour[n];
        }
    }
    int near_cells = 0;
    int64_t near_sources = 0;
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int64_t sources = sources_of(cells, neighbours[n]);
        near_cells += sources > 0;
        near_sources += sources;
    }
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        cell->neighbour[n] = neighbours[n];
    }
    cell->near_cells = near_cells;
    cell->near_sources = near_sources;

    surroundings near = surroundings_of(near_cells, near_sources);
    if (job->level < 2) near.children = 8; /* these levels have too few cells to judge by */
    const int splits = has_points && (job->level < job->top.level ||
                                      (job->may_split && split_pays(job, all_points, near)));
    cell->splits_points = splits;
    if (has_points && near_parent > near_sources) flags->has_translations = 1;
    if (has_points && !splits) flags->has_point_leaves = 1;
    if (splits) flags->splits_points = 1;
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

/* A field at the sources has the same keys, and mostly the same runs of them. */
DEVICE_FUNCTION void cut_cell(GLOBAL const nbc_cell *cell, int64_t level, int32_t source_count,
                              GLOBAL const uint64_t *source_keys, GLOBAL const uint64_t *point_keys,
                              nbc_octants *octants) {
    const int32_t point_count = cell->splits_points ? cell->points : 0;
    cut_run(source_keys, cell->first_source, source_count, level, octants->sources);
    if (point_keys != source_keys || cell->first_point != cell->first_source ||
        point_count != source_count) {
        cut_run(point_keys, cell->first_point, point_count, level, octants->points);
        return;
    }
    UNROLL
    for (int octant = 0; octant <= 8; octant++) {
        octants->points[octant] = octants->sources[octant];
    }
}

/* The sources and points that all ranks have in an octant, given this rank's. */
DEVICE_FUNCTION void count_on_all_ranks(GLOBAL const nbc_parcel *parcels, int32_t first_parcel,
                                        int64_t index, int octant, int64_t *sources,
                                        int64_t *points) {
    if (first_parcel < 0) return;
    *sources = *points = 0;
    for (int32_t p = first_parcel; parcels[p].cell == index; p++) {
        *sources += parcels[p].sources[octant];
        *points += parcels[p].points[octant];
    }
}

DEVICE_FUNCTION int has_splitting_neighbour(GLOBAL const nbc_cell *cells, int64_t index) {
    int32_t splits = 0;
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t other = cells[index].neighbour[n];
        splits |= (other >= 0) & cells[other < 0 ? 0 : other].splits_points;
    }
    return splits;
}

/* Another rank's request may have set splits_sources already. */
DEVICE_FUNCTION void count_children(const nbc_split_job *job, int64_t index,
                                    count_children_buffers buffers) {
    GLOBAL nbc_cell *cell = buffers.cells + index;
    const int32_t first_parcel = cell->first_parcel;
    GLOBAL nbc_level_flags *flags = buffers.flags + job->level;
    const int is_crowded = cell->sources > NBC_LEAF_SOURCES;
    const int splits =
        cell->sources > 0 &&
        (cell->splits_sources || cell->splits_points || job->level < job->top.level ||
         (is_crowded && job->may_split_sources && (flags->splits_points || !job->may_end)) ||
         (flags->splits_points && has_splitting_neighbour(buffers.cells, index)));
    nbc_octants cuts;
    cut_cell(cell, job->level, splits ? cell->sources : 0, buffers.source_keys, buffers.point_keys,
             &cuts);

    int32_t children = 0;
    int32_t source_octants = 0;
    int32_t own_octants = 0;
    UNROLL
    for (int octant = 0; octant < 8; octant++) {
        int64_t all_sources = cuts.sources[octant + 1] - cuts.sources[octant];
        int64_t all_points = 0;
        own_octants |= (all_sources > 0) << octant;
        count_on_all_ranks(buffers.parcels, first_parcel, index, octant, &all_sources, &all_points);
        source_octants |= (all_sources > 0) << octant;
        cell->child[octant] =
            all_sources > 0 || cuts.points[octant + 1] > cuts.points[octant] ? children++ : -1;
    }
    cell->splits_sources = splits;
    cell->source_octants = source_octants;
    cell->own_octants = own_octants;
    if (is_crowded && !splits) flags->has_crowded_leaves = 1;
    buffers.counts[index] = children;
    if (children > 0) buffers.octants[index] = cuts;
}

/* An item is a cell and an octant. */
DEVICE_FUNCTION void make_children(const nbc_split_job *job, int64_t item,
                                   make_children_buffers buffers) {
    (void)job;
    const int64_t index = item / 8;
    const int octant = (int)(item % 8);
    GLOBAL nbc_cell *cell = buffers.cells + index;
    if (cell->child[octant] < 0) return;
    const int32_t place = cell->child[octant] + buffers.offsets[index];
    const int32_t at[3] = {cell->at[0], cell->at[1], cell->at[2]};
    GLOBAL const nbc_octants *cuts = buffers.octants + index;
    const int32_t first_source = cuts->sources[octant];
    const int32_t first_point = cuts->points[octant];
    const int32_t sources = cuts->sources[octant + 1] - first_source;
    const int32_t points = cuts->points[octant + 1] - first_point;
    int64_t all_sources = sources;
    int64_t all_points = points;
    count_on_all_ranks(buffers.parcels, cell->first_parcel, index, octant, &all_sources,
                       &all_points);

    GLOBAL nbc_cell *child = buffers.children + place;
    cell->child[octant] = place;
    child->all_sources = all_sources;
    child->all_points = all_points;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        child->at[axis] = 2 * at[axis] + (octant >> axis & 1);
    }
    child->first_source = child->first_near = first_source;
    child->sources = sources;
    child->first_point = first_point;
    child->points = points;
    child->parent = (int32_t)index;
    child->first_parcel = -1;
    child->splits_sources = 0;
}

DEVICE_FUNCTION void weigh_points(const nbc_weigh_job *job, int64_t item,
                                  weigh_points_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + item % job->costs.cells;
    if (!is_point_leaf(cell)) return;
    const int64_t first = (cell->first_point + job->step - 1) / job->step + item / job->costs.cells;
    const int64_t end = (int64_t)cell->first_point + cell->points;
    if (first * job->step >= end) return;
    const surroundings near = surroundings_of(cell->near_cells, cell->near_sources);
    const wide far = job->costs.level < 2 ? 0 : far_field_cost(&job->costs, near);
    const wide each =
        (padded(cell->points, job->costs.padding) * (wide)near.sources + far) / (wide)cell->points +
        widen(job->costs.point_cost);
    for (int64_t i = first; i * job->step < end; i += job->lanes) {
        buffers.weights[i] = (float)each;
        buffers.keys[i] = buffers.point_keys[i * job->step];
    }
}

DEVICE_FUNCTION void count_tasks(const nbc_list_job *job, int64_t index,
                                 count_tasks_buffers buffers) {
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    const int64_t points = is_point_leaf(cell) ? cell->points : 0;
    buffers.counts[job->first_count + index] = (int32_t)((points + job->span - 1) / job->span);
}

/* Which image of a cell's neighbour n lies beside it. */
DEVICE_FUNCTION int64_t image_beside(const nbc_list_job *job, const int32_t cell_at[3], int n) {
    int64_t image = 0;
    UNROLL
    for (int axis = 0, digit = 1; axis < 3; axis++, digit *= 3) {
        const int64_t at = cell_at[axis] + n / digit % 3 - 1;
        if (job->around[axis] > 0) image += (int64_t)digit * (at < 0 ? 2 : at >= job->around[axis]);
    }
    return image;
}

/* Lists the sources of a cell's neighbours, joining the runs that adjoin, and returns how many
 * ranges that makes. It only counts them unless `writes` is set. */
DEVICE_FUNCTION int list_near(const nbc_list_job *job, GLOBAL const nbc_cell *cells, int64_t index,
                              int writes, GLOBAL nbc_range *ranges) {
    const int32_t at[3] = {cells[index].at[0], cells[index].at[1], cells[index].at[2]};
    int32_t firsts[NBC_NEIGHBOURS];
    int32_t counts[NBC_NEIGHBOURS];
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int32_t other = cells[index].neighbour[n];
        firsts[n] = cells[other < 0 ? 0 : other].first_near;
        counts[n] = (int32_t)sources_of(cells, other);
    }
    int listed = 0;
    nbc_range range = {-1, 0};
    UNROLL
    for (int n = 0; n < NBC_NEIGHBOURS; n++) {
        const int64_t first = image_beside(job, at, n) * NBC_IMAGE_STRIDE + firsts[n];
        if (counts[n] > 0 && first != range.first + range.count) {
            if (writes && listed > 0) ranges[listed - 1] = range;
            listed++;
            range.first = first;
            range.count = 0;
        }
        range.count += counts[n];
    }
    if (writes && listed > 0) ranges[listed - 1] = range;
    return listed;
}

/* A leaf's tasks share the ranges of the first. */
DEVICE_FUNCTION void make_tasks(const nbc_list_job *job, int64_t item, make_tasks_buffers buffers) {
    const int64_t index = item % job->cells;
    const int64_t lane = item / job->cells;
    GLOBAL const int32_t *offsets = buffers.offsets + job->first_count;
    const int64_t first = offsets[index];
    const int64_t end = offsets[index + 1];
    if (item == 0) buffers.tally[NBC_TALLY_OF_TASKS + job->level] = offsets[job->cells] - first;
    if (first + lane >= end) return;
    GLOBAL const nbc_cell *cell = buffers.cells + index;
    const nbc_range points = {cell->first_point, cell->points};
    const float sources = (float)cell->near_sources;
    nbc_task task = {{0, 0}, {first * NBC_NEIGHBOURS, 0}};
    task.ranges.count =
        list_near(job, buffers.cells, index, lane == 0, buffers.ranges + task.ranges.first);
    for (int64_t t = first + lane; t < end; t += job->lanes) {
        const int64_t done = (t - first) * job->span;
        task.points.first = points.first + done;
        task.points.count = smaller(job->span, points.count - done);
        buffers.tasks[t] = task;
        buffers.task_cells[t] = (int32_t)index;
        buffers.task_pairs[t] = (float)task.points.count * sources;
    }
}

DEVICE_FUNCTION void total_bundle(const nbc_bundle_job *job, int64_t bundle,
                                  total_bundle_buffers buffers) {
    const int64_t end = smaller((bundle + 1) * NBC_BUNDLE, buffers.offsets[job->task_counts]);
    int64_t pairs = 0;
    for (int64_t t = bundle * NBC_BUNDLE; t < end; t++) {
        pairs += (int64_t)buffers.task_pairs[t];
    }
    buffers.tally[NBC_TALLY_OF_PAIRS + bundle] = pairs;
}

/* Targets are the cells that need a local expansion, listed by octant and then by parent. An item
 * is an octant and a parent. */
DEVICE_FUNCTION int32_t child_of(const nbc_target_job *job, int64_t item,
                                 GLOBAL const nbc_cell *parents) {
    return parents[item % job->parents].child[item / job->parents];
}

DEVICE_FUNCTION void count_target(const nbc_target_job *job, int64_t item,
                                  count_target_buffers buffers) {
    const int32_t index = child_of(job, item, buffers.parents);
    buffers.counts[job->first_count + item] = index >= 0 && buffers.cells[index].points > 0;
}

DEVICE_FUNCTION void list_target(const nbc_target_job *job, int64_t item,
                                 list_target_buffers buffers) {
    GLOBAL const int32_t *offsets = buffers.offsets + job->first_count;
    if (offsets[item + 1] > offsets[item])
        buffers.targets[offsets[item] - offsets[0]] = child_of(job, item, buffers.parents);
    if (item == 0)
        buffers.tally[NBC_TALLY_OF_TARGETS + job->level] = offsets[8 * job->parents] - offsets[0];
}

#endif
