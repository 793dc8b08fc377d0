/* The sort, the tree and the near field's lists, against searches by brute force. */
#include "stages.h"

#include <math.h>

static void expect_sorted(const nbc_sorted_set *set, const double *sorted, int count, int width) {
    const uint64_t *keys = copy_of(&set->keys, count, sizeof *keys);
    const int32_t *rows = copy_of(&set->rows, count, sizeof *rows);
    const size_t row_bytes = (size_t)width * sizeof(double);
    const char *packed = copy_of(&set->packed, count, row_bytes);
    bool *is_taken = scratch(count, sizeof *is_taken);
    for (int64_t i = 0; i < count; i++) {
        describe("row %d of %d", (int)i, count);
        EXPECT(i == 0 || keys[i - 1] <= keys[i]);
        EXPECT(rows[i] >= 0 && rows[i] < count && !is_taken[rows[i]]);
        is_taken[rows[i]] = true;
        EXPECT(nbc_same_bytes(sorted + i * width, packed + (size_t)rows[i] * row_bytes, row_bytes));
    }
}

static void sort_keeps_every_row(void) {
    const stages s = sum_of_clouds();
    expect_sorted(&s.fmm->sources.buffers, s.sources, SOURCE_COUNT, NBC_RECORD);
    expect_sorted(&s.fmm->points.buffers, s.points, POINT_COUNT, NBC_POINT);
}

static bool is_inside(const stages *s, int level, const nbc_cell *cell, const double *position) {
    for (int axis = 0; axis < 3; axis++) {
        if (fabs(in_cell(s, level, cell, position, axis)) > 1 + 1e-12) return false;
    }
    return true;
}

static void expect_children_share(const nbc_cell *cell, int32_t index, const nbc_cell *below) {
    int32_t sources = 0;
    int32_t points = 0;
    for (int octant = 0; octant < 8; octant++) {
        if (cell->child[octant] < 0) continue;
        const nbc_cell *child = &below[cell->child[octant]];
        EXPECT(child->parent == index);
        for (int axis = 0; axis < 3; axis++) {
            EXPECT(child->at[axis] == 2 * cell->at[axis] + (octant >> axis & 1));
        }
        EXPECT(child->sources == 0 || child->first_source == cell->first_source + sources);
        EXPECT(child->points == 0 || child->first_point == cell->first_point + points);
        sources += child->sources;
        points += child->points;
    }
    EXPECT(sources == (cell->splits_sources ? cell->sources : 0));
    EXPECT(points == (cell->splits_points ? cell->points : 0));
}

static void cells_hold_what_lies_in_them(void) {
    const stages s = sum_of_clouds();
    EXPECT(s.cells[0]->sources == SOURCE_COUNT && s.cells[0]->points == POINT_COUNT);
    for (int l = 0; l < s.fmm->tree.levels; l++) {
        for (int32_t c = 0; c < s.fmm->tree.count[l]; c++) {
            const nbc_cell *cell = &s.cells[l][c];
            describe("level %d, cell %d", l, c);
            for (int64_t i = cell->first_source; i < cell->first_source + cell->sources; i++) {
                EXPECT(is_inside(&s, l, cell, s.sources + i * NBC_RECORD));
            }
            for (int64_t i = cell->first_point; i < cell->first_point + cell->points; i++) {
                EXPECT(is_inside(&s, l, cell, s.points + i * NBC_POINT));
            }
            if (cell->splits_sources || cell->splits_points)
                expect_children_share(cell, c, s.cells[l + 1]);
        }
    }
}

static void neighbours_are_the_adjacent_cells(void) {
    const stages s = sum_of_clouds();
    for (int l = 0; l < s.fmm->tree.levels; l++) {
        for (int32_t c = 0; c < s.fmm->tree.count[l]; c++) {
            const nbc_cell *cell = &s.cells[l][c];
            int32_t expected[NBC_NEIGHBOURS];
            memset(expected, -1, sizeof expected);
            for (int32_t other = 0; other < s.fmm->tree.count[l]; other++) {
                const int32_t *at = s.cells[l][other].at;
                if (!are_adjacent(cell, &s.cells[l][other])) continue;
                expected[13 + at[0] - cell->at[0] + 3 * (at[1] - cell->at[1]) +
                         9 * (at[2] - cell->at[2])] = other;
            }
            describe("level %d, cell %d", l, c);
            EXPECT(memcmp(expected, cell->neighbour, sizeof expected) == 0);
        }
    }
}

static void count_pairs(char *times, nbc_range points, nbc_range sources) {
    for (int64_t p = points.first; p < points.first + points.count; p++) {
        for (int64_t i = sources.first; i < sources.first + sources.count; i++) {
            times[p * SOURCE_COUNT + i]++;
        }
    }
}

/* Two cells interact through m2l if their parents are adjacent and they are not. */
static void every_pair_is_near_or_far_once(void) {
    const stages s = sum_of_clouds();
    char *times = scratch(POINT_COUNT, SOURCE_COUNT);
    const nbc_lists *lists = &s.fmm->lists;
    const nbc_task *tasks = copy_of(&lists->buffers.tasks, lists->tasks, sizeof *tasks);
    const nbc_range *ranges =
        copy_of(&lists->buffers.ranges, (int64_t)lists->buffers.ranges.capacity, 1);
    for (const nbc_task *task = tasks; task < tasks + lists->tasks; task++) {
        for (int64_t r = 0; r < task->ranges.count; r++) {
            count_pairs(times, task->points, ranges[task->ranges.first + r]);
        }
    }
    for (int l = NBC_FIRST_FAR_LEVEL; l < s.fmm->tree.levels; l++) {
        const nbc_cell *end = s.cells[l] + s.fmm->tree.count[l];
        for (const nbc_cell *to = s.cells[l]; to < end; to++) {
            for (const nbc_cell *from = s.cells[l]; from < end; from++) {
                if (!are_adjacent(to, from) &&
                    are_adjacent(&s.cells[l - 1][to->parent], &s.cells[l - 1][from->parent]))
                    count_pairs(times, (nbc_range){to->first_point, to->points},
                                (nbc_range){from->first_source, from->sources});
            }
        }
    }
    for (int pair = 0; pair < POINT_COUNT * SOURCE_COUNT; pair++) {
        if (times[pair] != 1)
            FAIL("point %d meets source %d %d times", pair / SOURCE_COUNT, pair % SOURCE_COUNT,
                 times[pair]);
    }
}

static void bundles_count_their_tasks_pairs(void) {
    const stages s = sum_of_clouds();
    const nbc_lists *lists = &s.fmm->lists;
    const nbc_task *tasks = copy_of(&lists->buffers.tasks, lists->tasks, sizeof *tasks);
    const nbc_range *ranges =
        copy_of(&lists->buffers.ranges, (int64_t)lists->buffers.ranges.capacity, 1);
    const double *cost_before = lists->buffers.cost_before.handle;
    double pairs = 0;
    EXPECT(lists->tasks > NBC_BUNDLE);
    for (int64_t t = 0; t < lists->tasks; t++) {
        EXPECT(t % NBC_BUNDLE > 0 || cost_before[t / NBC_BUNDLE] == pairs);
        for (int64_t r = 0; r < tasks[t].ranges.count; r++) {
            pairs += (double)(tasks[t].points.count * ranges[tasks[t].ranges.first + r].count);
        }
    }
    EXPECT(lists->pairs == pairs);
}

/* The points are one leaf with many tasks, and the sources another, which no level would part. */
static void two_far_clusters_take_three_levels(void) {
    double *positions = cloud(SOURCE_COUNT, 0.3);
    double *points = cloud(POINT_COUNT, 0.3);
    double *curl = scratch(POINT_COUNT, 3 * sizeof *curl);
    for (int i = 0; i < 3 * POINT_COUNT; i++) {
        points[i] += 1e8;
    }
    nbc_solver *solver = solver_of(positions, cloud(SOURCE_COUNT, -0.5));
    set_number(solver, "tolerance", 1e-2);
    OK(solver, nbc_set_field(solver, POINT_COUNT, nbc_doubles(points)));
    OK(solver, nbc_evaluate(solver, nbc_doubles(curl), nbc_none(), nbc_none()));
    const nbc_fmm *fmm = &solver->evaluator.work.fast.fmm;
    EXPECT(solver->outcome.order > 0 && fmm->tree.levels == 3);
    EXPECT(fmm->tree.weighed == POINT_COUNT);

    const nbc_task *tasks = copy_of(&fmm->lists.buffers.tasks, fmm->lists.tasks, sizeof *tasks);
    const float *weights = fmm->tree.buffers.host_weights.handle;
    int64_t covered = 0;
    for (int64_t t = 0; t < fmm->lists.tasks; t++) {
        EXPECT(tasks[t].points.first == covered && tasks[t].ranges.count == 0);
        covered += tasks[t].points.count;
    }
    EXPECT(covered == POINT_COUNT);
    for (int i = 0; i < POINT_COUNT; i++) {
        EXPECT(weights[i] > 0 && weights[i] == weights[0]);
    }
}

/* Three ranks answer for the root, and each has nearly 2^31 sources and points in every octant. */
static void counts_over_ranks_pass_32_bits(void) {
    enum { RANKS = 3, EACH = 2000000000 };
    const stages s = sum_of_clouds();
    nbc_tree *tree = &s.fmm->tree;
    nbc_parcel parcels[RANKS + 1] = {[RANKS].cell = -1};
    for (int at = 0; at < 8 * RANKS; at++) {
        parcels[at / 8].sources[at % 8] = EACH + at % 8;
        parcels[at / 8].points[at % 8] = EACH - at % 8;
    }
    nbc_buffer answers = {0};
    nbc_growth growth;
    OK(s.solver, nbc_upload(&answers, s.attempt.context->device, parcels, sizeof parcels));
    OK(s.solver, nbc_sort_fmm(s.fmm, &s.attempt, &growth));
    OK(s.solver, nbc_plant_tree(&growth));
    OK(s.solver, nbc_write(&tree->buffers.cells[0], offsetof(nbc_cell, first_parcel), &(int32_t){0},
                           sizeof(int32_t)));
    OK(s.solver, nbc_link_level(&growth, 0));
    OK(s.solver, nbc_split_level(&growth, 0, answers.handle));
    OK(s.solver, nbc_link_level(&growth, 1));
    const nbc_cell *children = copy_of(&tree->buffers.cells[1], 8, sizeof *children);
    nbc_release(&answers);
    for (int64_t octant = 0; octant < 8; octant++) {
        EXPECT(children[octant].all_sources == RANKS * (EACH + octant));
        EXPECT(children[octant].all_points == RANKS * (EACH - octant));
        EXPECT(children[octant].splits_points == (children[octant].points > 0));
    }
}

const test_case tree_cases[] = {CASE(sort_keeps_every_row),
                                CASE(cells_hold_what_lies_in_them),
                                CASE(neighbours_are_the_adjacent_cells),
                                CASE(every_pair_is_near_or_far_once),
                                CASE(bundles_count_their_tasks_pairs),
                                CASE(two_far_clusters_take_three_levels),
                                CASE(counts_over_ranks_pass_32_bits),
                                {0}};
