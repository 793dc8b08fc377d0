/* What the method does not do again when only a part of its input changes. */
#include "stages.h"

static const nbc_backend *watched;
static int64_t items_run[NBC_ITEM_KERNELS];

static nbc_status count_and_run(nbc_device *device, const nbc_items *items) {
    items_run[items->kernel] += items->items;
    return watched->run(device, items);
}

static void count_items_from_now(nbc_solver *solver) {
    static nbc_backend counting;
    watched = solver->context.device->backend;
    counting = *watched;
    counting.run = count_and_run;
    solver->context.device->backend = &counting;
    memset(items_run, 0, sizeof items_run);
}

static void stop_counting(nbc_solver *solver) {
    solver->context.device->backend = watched;
}

static void expect_bits_of_a_new_solver(const stages *s, const double *positions,
                                        const double *strengths, const double *points) {
    const stages fresh = sum_at(solver_of(positions, strengths), points);
    EXPECT(nbc_same_bytes(s->curl, fresh.curl, sizeof(double[POINT_COUNT][3])));
}

static void new_points_keep_the_sources_sort_and_moments(void) {
    const double *positions = cloud(SOURCE_COUNT, 0.3);
    const double *strengths = cloud(SOURCE_COUNT, -0.5);
    nbc_solver *solver = solver_of(positions, strengths);
    sum_at(solver, cloud(POINT_COUNT, 0.31));
    const double *points = cloud(POINT_COUNT, 0.29);
    count_items_from_now(solver);
    const stages s = sum_at(solver, points);
    stop_counting(solver);
    EXPECT(items_run[NBC_RUN_make_key] == POINT_COUNT);

    int kept = 0;
    int made = 0;
    for (int l = NBC_FIRST_FAR_LEVEL; l < s.fmm->tree.levels; l++) {
        const int32_t *twins = copy_of(&s.fmm->moments.twins[l], s.fmm->tree.count[l], 4);
        for (int64_t c = 0; c < s.fmm->tree.count[l]; c++) {
            if (s.cells[l][c].sources > 0) ++*(twins[c] >= 0 ? &kept : &made);
        }
    }
    describe("%d cells kept their moments, and %d did not", kept, made);
    EXPECT(made > 0 && kept > made);
    expect_bits_of_a_new_solver(&s, positions, strengths, points);
}

static void new_strengths_keep_the_sorts_and_the_tree(void) {
    const double *positions = cloud(SOURCE_COUNT, 0.3);
    const double *points = cloud(POINT_COUNT, 0.31);
    nbc_solver *solver = solver_of(positions, cloud(SOURCE_COUNT, -0.5));
    sum_at(solver, points);
    const double *strengths = cloud(SOURCE_COUNT, -0.5);
    double *curl = scratch(POINT_COUNT, 3 * sizeof *curl);
    OK(solver, nbc_set_strengths(solver, SOURCE_COUNT, nbc_doubles(strengths)));
    count_items_from_now(solver);
    OK(solver, nbc_evaluate(solver, nbc_doubles(curl), nbc_none(), nbc_none()));
    stop_counting(solver);
    EXPECT(items_run[NBC_RUN_make_key] == 0 && items_run[NBC_RUN_make_children] == 0);
    EXPECT(items_run[NBC_RUN_p2m] > 0);
    expect_bits_of_a_new_solver(&(stages){.curl = curl}, positions, strengths, points);
}

const test_case keeping_cases[] = {CASE(new_points_keep_the_sources_sort_and_moments),
                                   CASE(new_strengths_keep_the_sorts_and_the_tree),
                                   {0}};
