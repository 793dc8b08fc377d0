/* The fast multipole method and filaments, however they are shared out. */
#include "../library/motion.h"
#include "../library/wires.h"
#include "ranks.h"

/* The tolerance holds over all ranks' points, so every rank gathers them all. */
static answer gathered(const team *all, answer own, int64_t rows, split how) {
    answer whole = {.rows = rows};
    int64_t first = share_of(all, rows, how).first;
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        if (!own.value[output]) continue;
        int width = output_width(output);
        whole.value[output] = scratch(rows * width, sizeof(double));
        for (int64_t i = 0; i < own.rows * width; i++)
            whole.value[output][first * width + i] = own.value[output][i];
        EXPECT_MPI(MPI_Allreduce(MPI_IN_PLACE, whole.value[output], (int)(rows * width), MPI_DOUBLE,
                                 MPI_SUM, all->ranks));
    }
    return whole;
}

static void fmm_with_any_shares(void) {
    team all = join(MPI_COMM_WORLD);
    use_small_tree(all.solver);
    for (int trial = 0; trial < 2 * SPLIT_COUNT; trial++) {
        describe("trial %d", trial);
        split sources = (split)(trial / 2);
        split points = trial % 2 ? sources : (split)((sources + 1) % SPLIT_COUNT);
        problem whole = trial % 2 ? strand(&RICH_DOUBLE, sized(400, 150), AT_SOURCES)
                                  : strand(&PLAIN_SINGLE, sized(500, 150), sized(1300, 100));
        problem given = deal(&all, &whole, sources, points).given;
        answer first = solve(all.solver, &given);
        expect_real_tree(all.solver);
        EXPECT_CLOSE(gathered(&all, first, whole.points, points), exact(&whole),
                     SMALL_TREE_TOLERANCE);
        EXPECT_SAME_BITS(evaluate(all.solver, &given), first);
    }
}

static void fmm_when_one_rank_changes_its_data(void) {
    team all = join(MPI_COMM_WORLD);
    use_small_tree(all.solver);
    problem whole = strand(&PLAIN_DOUBLE, 300, 200);
    share own = share_of(&(team){.size = all.size}, 200, EVEN);
    for (int change = 0; change < 4; change++) {
        describe("change %d", change);
        double *const changed[] = {NULL, whole.strength, whole.field, whole.position};
        if (change) scale_and_shift(changed[change], 3 * own.count, 0.5, 0.1);
        problem given = deal(&all, &whole, EVEN, EVEN).given;
        if (change == 0 || (all.rank == 0 && change == 3)) load(all.solver, &given);
        if (all.rank == 0 && change == 1)
            OK(all.solver,
               nbc_set_strengths(all.solver, given.sources, nbc_doubles(given.strength)));
        if (all.rank == 0 && change == 2)
            OK(all.solver, nbc_set_field(all.solver, given.points, nbc_doubles(given.field)));
        EXPECT_CLOSE(gathered(&all, evaluate(all.solver, &given), 200, EVEN), exact(&whole),
                     SMALL_TREE_TOLERANCE);
        expect_real_tree(all.solver);
    }
}

/* Each rank counts its own versions of the data, so the same number can mean other sources. */
static void sources_that_move_to_a_rank_that_had_none(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = cloud(&PLAIN_DOUBLE, 200, 50);
    whole.core_size = 0;
    OK(all.solver, nbc_set_field(all.solver, whole.points, nbc_doubles(whole.field)));
    for (int owner = all.size - 1; owner >= 0; owner--) {
        describe("rank %d has them", owner);
        scale_and_shift(whole.strength, 3 * whole.sources, -1, 0);
        if (all.rank >= owner)
            OK(all.solver, nbc_set_sources(all.solver, all.rank == owner ? whole.sources : 0,
                                           nbc_doubles(whole.position), nbc_doubles(whole.strength),
                                           nbc_none()));
        EXPECT_EXACT(evaluate(all.solver, &whole), &whole);
    }
}

static void fmm_with_unlike_ranks(void) {
    team all = join(MPI_COMM_WORLD);
    use_small_tree(all.solver);
    if (all.rank == 1) set_option(all.solver, "backend", "cpu");
    set_number(all.solver, "threads", 1 + all.rank % 2);
    set_number(all.solver, "block_size", 32 << all.rank % 2);
    const int sizes[][2] = {{150, 100}, {1, 1}, {0, 7}, {7, 0}, {2, AT_SOURCES}};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        describe("%d sources, %d points", sizes[i][0], sizes[i][1]);
        problem whole = strand(&PLAIN_SINGLE, sizes[i][0], sizes[i][1]);
        problem given = deal(&all, &whole, UNEVEN, UNEVEN).given;
        EXPECT_CLOSE(gathered(&all, solve(all.solver, &given), whole.points, UNEVEN), exact(&whole),
                     SMALL_TREE_TOLERANCE);
    }
}

static void fmm_failures_reach_all_ranks(void) {
    team all = join(MPI_COMM_WORLD);
    use_small_tree(all.solver);
    set_option(all.solver, "backend", "cpu"); /* a GPU could finish the long sum */
    problem large = cloud(&PLAIN_DOUBLE, 1 << 18, AT_SOURCES);
    problem given = deal(&all, &large, EVEN, EVEN).given;
    answer unused = blank_answer(given.points, NBC_CURL);
    load(all.solver, &given);
    if (all.rank == 1) set_number(all.solver, "tolerance", 0.02);
    REFUSED(all.solver, evaluate_into(all.solver, &unused));
    set_number(all.solver, "tolerance", 0.02);
    if (all.rank == 1) set_option(all.solver, "memory_limit", "64K");
    EXPECT_STATUS(all.solver, evaluate_into(all.solver, &unused), NBC_ERROR_RUNTIME);
    set_option(all.solver, "memory_limit", "0");

    /* Leaves this large make the sum far too long to end before its first report. */
    set_number(all.solver, "leaf_size", 1 << 16);
    if (all.rank == 1) OK(all.solver, nbc_set_progress(all.solver, cancel_at_once, NULL));
    EXPECT_STATUS(all.solver, evaluate_into(all.solver, &unused), NBC_CANCELLED);
    OK(all.solver, nbc_set_progress(all.solver, NULL, NULL));

    use_small_tree(all.solver);
    problem whole = strand(&PLAIN_SINGLE, 150, 100);
    given = deal(&all, &whole, EVEN, ALL_ON_LAST).given;
    EXPECT_CLOSE(gathered(&all, solve(all.solver, &given), 100, ALL_ON_LAST), exact(&whole),
                 SMALL_TREE_TOLERANCE);
    set_number(all.solver, "tolerance", 1e-9);
    set_option(all.solver, "method", "direct");
    unused = blank_answer(given.points, NBC_CURL);
    EXPECT_STATUS(all.solver, evaluate_into(all.solver, &unused), NBC_ERROR_TOLERANCE);
}

/* One point lies beside sources that cancel, which leaves its result no larger than any other. */
static void rounding_at_one_point_reaches_all_ranks(void) {
    team all = join(MPI_COMM_WORLD);
    set_option(all.solver, "method", "direct");
    set_number(all.solver, "tolerance", 1e-4);
    const variant singular = {"singular", true, false, NBC_CURL};
    problem whole = cloud(&singular, 60, 8000);
    whole.floats = true;
    for (int i = 0; i < 3; i++) {
        whole.position[i] = whole.position[3 * 11 + i] = whole.field[3 * 777 + i] = 0;
        whole.strength[3 * 11 + i] = -whole.strength[i];
    }
    for (split how = EVEN; how < SPLIT_COUNT; how++) {
        for (int is_close = 0; is_close < 2; is_close++) {
            describe("split %d, close %d", (int)how, is_close);
            whole.field[3L * 777] = is_close ? 1e-5 : 0.1;
            problem given = deal(&all, &whole, how, (split)((how + 1) % SPLIT_COUNT)).given;
            answer unused = blank_answer(given.points, NBC_CURL);
            load(all.solver, &given);
            EXPECT_STATUS(all.solver, evaluate_into(all.solver, &unused),
                          is_close ? NBC_ERROR_TOLERANCE : NBC_OK);
        }
    }
}

/* What is compared is the change, as the state itself would hide an error. */
static void fmm_steps_across_ranks(void) {
    for (split how = UNEVEN; how <= ALL_ON_FIRST; how++) {
        team all = join(MPI_COMM_WORLD);
        use_small_tree(all.solver);
        problem whole = vortices(&RICH_DOUBLE, 300), given = deal(&all, &whole, how, how).given;
        run moving = start_vortices(all.solver, &given);
        answer got = gathered(&all, state_after(&moving, 0.02, 1), whole.sources, how);
        answer wanted = exact_step(&whole, 0.02);
        expect_real_tree(all.solver);
        EXPECT(got.value[POSITIONS] && got.value[VECTORS]);
        const double *const starts[] = {whole.position, whole.strength};
        for (int part = POSITIONS; part <= VECTORS; part++)
            for (int64_t i = 0; i < 3 * whole.sources; i++) {
                got.value[part][i] -= starts[part][i];
                wanted.value[part][i] -= starts[part][i];
            }
        EXPECT_CLOSE(got, wanted, SMALL_TREE_TOLERANCE);
    }
}

static void filaments_with_any_shares(void) {
    team all = join(MPI_COMM_WORLD);
    wires filaments = random_wires(1500);
    for (int trial = 0; trial < 2 * SPLIT_COUNT; trial++) {
        describe("trial %d", trial);
        split how = (split)(trial / 2), other = (split)((how + 1) % SPLIT_COUNT);
        int64_t count = how == UNEVEN ? 1500 : 11;
        set_option(all.solver, "distribute", DISTRIBUTIONS[trial % 2]);
        set_option(all.solver, "memory_limit", how == UNEVEN ? "64K" : "0");
        problem whole = cloud(&RICH_DOUBLE, trial < 4 ? 20 : 0, 13);
        shared_problem task = deal(&all, &whole, other, how);
        share own = share_of(&all, count, how);
        give_wires(all.solver, &filaments, own.first, own.count, own.count);
        EXPECT_CLOSE(solve(all.solver, &task.given),
                     plain_sum(&task.meant, &filaments, count, count), 1e-13);
    }
}

const test_case method_cases[] = {
    CASE(fmm_with_any_shares),
    CASE(fmm_when_one_rank_changes_its_data),
    CASE(sources_that_move_to_a_rank_that_had_none),
    CASE(fmm_with_unlike_ranks),
    CASE(fmm_failures_reach_all_ranks),
    CASE(rounding_at_one_point_reaches_all_ranks),
    CASE(fmm_steps_across_ranks),
    CASE(filaments_with_any_shares),
    {0},
};
