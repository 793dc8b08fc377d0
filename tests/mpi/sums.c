/* However the data is shared out, each rank gets the sum over all ranks' sources. */
#include "ranks.h"

static void any_shares(void) {
    team all = join(MPI_COMM_WORLD);
    for (int trial = 0; trial < 2 * SPLIT_COUNT * 2; trial++) {
        split how = (split)(trial / 2 % SPLIT_COUNT);
        const char *distribution = DISTRIBUTIONS[trial / (2 * SPLIT_COUNT)];
        describe("%s, split %d, variant %d", distribution, (int)how, trial % 2);
        set_option(all.solver, "distribute", distribution);
        problem whole = trial % 2 ? cloud(&RICH_DOUBLE, sized(200, 40), AT_SOURCES)
                                  : cloud(&PLAIN_SINGLE, sized(1001, 50), 45);
        shared_problem task = deal(&all, &whole, how, (split)((how + 1) % SPLIT_COUNT));
        expect_right_sum(&all, &task);
        EXPECT(number_fact(all.solver, "interactions") ==
               (double)(whole.sources * task.given.points));
    }
}

static void fewer_points_than_ranks(void) {
    team all = join(MPI_COMM_WORLD);
    const int sizes[][2] = {{1, 1}, {0, 7}, {7, 0}, {0, 0}, {2, AT_SOURCES}};
    for (int trial = 0; trial < 2 * COUNT_OF(sizes); trial++) {
        describe("trial %d", trial);
        set_option(all.solver, "distribute", DISTRIBUTIONS[trial % 2]);
        problem whole = cloud(&PLAIN_SINGLE, sizes[trial / 2][0], sizes[trial / 2][1]);
        shared_problem task = deal(&all, &whole, EVEN, ALL_ON_FIRST);
        expect_right_sum(&all, &task);
    }
}

static void unlike_array_types_and_backends(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = cloud(&PLAIN_DOUBLE, 90, AT_SOURCES);
    share first = share_of(&(team){.size = all.size}, 3 * whole.sources, EVEN);
    for (int64_t i = 0; i < first.count; i++) {
        whole.position[i] = (float)whole.position[i];
        whole.strength[i] = (float)whole.strength[i];
    }
    shared_problem task = deal(&all, &whole, EVEN, EVEN);
    task.given.floats = all.rank == 0;
    if (all.rank == 1) set_option(all.solver, "backend", "cpu");
    for (int i = 0; i < 2; i++) {
        set_option(all.solver, "distribute", DISTRIBUTIONS[i]);
        load(all.solver, &task.given);
        set_option(all.solver, "precision", "auto");
        EXPECT_EXACT(evaluate(all.solver, &task.given), &task.meant);
        EXPECT(fact_is(all.solver, "precision", "double"));
    }
}

/* Each rank's own data would suggest another origin and other units. */
static void shares_of_unlike_magnitude(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = cloud(&PLAIN_SINGLE, 30 * (int64_t)all.size, AT_SOURCES);
    scale_and_shift(whole.position, 90, 1e4, 1e5);
    scale_and_shift(whole.strength, 90, 1e9, 0);
    shared_problem task = deal(&all, &whole, EVEN, EVEN);
    for (int i = 0; i < 2; i++) {
        set_option(all.solver, "distribute", DISTRIBUTIONS[i]);
        expect_right_sum(&all, &task);
    }
}

static void little_memory(void) {
    team all = join(MPI_COMM_WORLD);
    /* Only some ranks are short, so they take different numbers of pieces. */
    set_option(all.solver, "memory_limit", all.rank == 1 ? "1M" : "64K");
    for (int trial = 0; trial < 4; trial++) {
        describe("trial %d", trial);
        set_option(all.solver, "distribute", DISTRIBUTIONS[trial % 2]);
        problem whole = trial < 2 ? cloud(&PLAIN_SINGLE, 20011, 12) : cloud(&RICH_DOUBLE, 12, 5003);
        shared_problem task = deal(&all, &whole, UNEVEN, UNEVEN);
        expect_right_sum(&all, &task);
    }
}

static void one_rank_changes_its_data(void) {
    for (int i = 0; i < 2; i++) {
        team all = join(MPI_COMM_WORLD);
        set_option(all.solver, "distribute", DISTRIBUTIONS[i]);
        problem whole = cloud(&PLAIN_DOUBLE, 20 * (int64_t)all.size, 30);
        shared_problem task = deal(&all, &whole, EVEN, EVEN);
        expect_right_sum(&all, &task);

        describe("%s, new strengths", DISTRIBUTIONS[i]);
        scale_and_shift(whole.strength + 60, 60, -1000, 0);
        if (all.rank == 1)
            OK(all.solver, nbc_set_strengths(all.solver, 20, nbc_doubles(task.given.strength)));
        EXPECT_EXACT(evaluate(all.solver, &task.given), &task.meant);

        describe("%s, fewer sources", DISTRIBUTIONS[i]);
        task.meant.sources -= 7;
        task.given.sources -= 7;
        if (all.rank == all.size - 1) load(all.solver, &task.given);
        EXPECT_EXACT(evaluate(all.solver, &task.given), &task.meant);
    }
}

static void ranks_ask_for_different_outputs(void) {
    team all = join(MPI_COMM_WORLD);
    for (int i = 0; i < 2; i++) {
        describe("%s", DISTRIBUTIONS[i]);
        set_option(all.solver, "distribute", DISTRIBUTIONS[i]);
        problem whole = cloud(&RICH_DOUBLE, 70, 21);
        shared_problem task = deal(&all, &whole, EVEN, EVEN);
        task.given.kind.outputs = 1 << (all.rank % OUTPUT_COUNT);
        expect_right_sum(&all, &task);
    }
}

static void reference_loop_across_ranks(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = cloud(&RICH_DOUBLE, 70, 21);
    shared_problem task = deal(&all, &whole, UNEVEN, ALL_ON_LAST);
    load(all.solver, &task.given);
    for (int i = 0; i < 2; i++) {
        set_option(all.solver, "distribute", DISTRIBUTIONS[i]);
        answer got = blank_answer(task.given.points, NBC_CURL | NBC_GRADIENT);
        OK(all.solver, nbc_evaluate_reference(all.solver, got.rows, NULL, output_array(&got, CURL),
                                              nbc_none(), output_array(&got, GRADIENT)));
        EXPECT_EXACT(got, &task.meant);
    }
}

static void systems_stay_on_their_rank(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = cloud(&PLAIN_SINGLE, 100, AT_SOURCES);
    for (split how = UNEVEN; how <= ALL_ON_FIRST; how++) {
        problem own = deal(&all, &whole, how, how).given;
        load(all.solver, &own);
        OK(all.solver, nbc_set_systems(all.solver, own.sources > 0, &own.sources));
        EXPECT_EXACT(evaluate(all.solver, &own), &own);
    }
}

static void separate_groups(void) {
    team all = join(MPI_COMM_WORLD), group = join_group(all.rank % 2, -all.rank);
    problem wholes[] = {cloud(&PLAIN_SINGLE, 70, 30), cloud(&RICH_DOUBLE, 33, AT_SOURCES)};
    set_option(group.solver, "distribute", "ring");
    shared_problem within = deal(&group, &wholes[all.rank % 2], UNEVEN, EVEN);
    shared_problem across = deal(&all, &wholes[0], EVEN, EVEN);
    expect_right_sum(&group, &within);
    expect_right_sum(&all, &across);
    if (all.rank % 2) expect_right_sum(&group, &within);
}

static void same_bits_for_any_number_of_ranks(void) {
    team alone = join(MPI_COMM_SELF), all = join(MPI_COMM_WORLD);
    set_option(alone.solver, "reproducible", "true");
    for (int trial = 0; trial < 3; trial++) {
        problem whole = cloud(trial == 1 ? &RICH_DOUBLE : &PLAIN_SINGLE, sized(20000, 700), 90);
        if (trial == 2) {
            whole.floats = false;
            scale_and_shift(whole.position, 3 * whole.sources, 1, 1e5);
            scale_and_shift(whole.field, 3 * whole.points, 3, 1e5);
        }
        answer wanted = solve(alone.solver, &whole);
        for (int size = 2; size <= all.size; size++) {
            describe("trial %d on %d ranks", trial, size);
            team group = join_group(all.rank / size, all.rank);
            set_option(group.solver, "reproducible", "true");
            shared_problem task = deal(&group, &whole, UNEVEN, EVEN);
            share own = share_of(&group, whole.points, EVEN);
            EXPECT_SAME_BITS(solve(group.solver, &task.given),
                             answer_range(&wanted, own.first, own.count));
        }
    }
}

const test_case sum_cases[] = {
    CASE(any_shares),
    CASE(fewer_points_than_ranks),
    CASE(unlike_array_types_and_backends),
    CASE(shares_of_unlike_magnitude),
    CASE(little_memory),
    CASE(one_rank_changes_its_data),
    CASE(ranks_ask_for_different_outputs),
    CASE(reference_loop_across_ranks),
    CASE(systems_stay_on_their_rank),
    CASE(separate_groups),
    CASE(same_bits_for_any_number_of_ranks),
    {0},
};
