/* Each rank steps the particles that it brought. */
#include "../library/motion.h"
#include "ranks.h"

static void steps_with_any_shares(void) {
    for (int trial = 0; trial < 2 * SPLIT_COUNT; trial++) {
        describe("trial %d", trial);
        team all = join(MPI_COMM_WORLD);
        split how = (split)(trial / 2);
        problem whole = vortices(&RICH_DOUBLE, 45), given = deal(&all, &whole, how, how).given;
        set_option(all.solver, "distribute", DISTRIBUTIONS[trial % 2]);
        run moving = start_vortices(all.solver, &given);
        problem halfway = resumed(&whole, exact_step(&whole, 0.1));
        answer wanted = exact_step(&halfway, 0.1);
        share own = share_of(&all, whole.sources, how);
        EXPECT_CLOSE(state_after(&moving, 0.1, 2), answer_range(&wanted, own.first, own.count),
                     1e-13);
    }
}

static void steps_alike_on_any_number_of_ranks(void) {
    for (int trial = 0; trial < 2 * SPLIT_COUNT; trial++) {
        describe("trial %d", trial);
        team teams[] = {join(MPI_COMM_SELF), join(MPI_COMM_WORLD)};
        split how = (split)(trial / 2);
        problem whole = vortices(trial % 4 < 2 ? &RICH_SINGLE : &RICH_DOUBLE, 70);
        answer states[2], sums[2];
        for (int t = 0; t < 2; t++) {
            problem given = deal(&teams[t], &whole, how, how).given;
            run moving = (trial % 2 ? start_vortices : start_ballistic)(teams[t].solver, &given);
            set_option(moving.solver, "reproducible", "true");
            set_stepping(&moving, "relaxation", "0.3");
            states[t] = state_after(&moving, 0.1, 3);
            sums[t] = (answer){4, {scratch(12, sizeof(double))}};
            OK(moving.solver, nbc_stepper_diagnostics(moving.stepper, 11, sums[t].value[0]));
        }
        share own = share_of(&teams[1], whole.sources, how);
        EXPECT_SAME_BITS(states[1], answer_range(&states[0], own.first, own.count));
        EXPECT_SAME_BITS(sums[1], sums[0]);
    }
}

static void one_ranks_overflow_undoes_all(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = vortices(&RICH_DOUBLE, 40);
    whole.strength[3 * 38 + 1] = 1.7e308;
    problem given = deal(&all, &whole, UNEVEN, UNEVEN).given;
    for (int trial = 0; trial < 2; trial++) {
        run moving = (trial ? start_vortices : start_ballistic)(all.solver, &given);
        const double pull[] = {0, 1e307, 0};
        OK(all.solver, nbc_stepper_set_boxes(moving.stepper, 1, nbc_none(), nbc_doubles(pull)));
        answer before = current_state(&moving);
        EXPECT_STATUS(all.solver, nbc_stepper_advance(moving.stepper, 1, 2), NBC_ERROR_RUNTIME);
        EXPECT_MESSAGE(all.solver, trial ? "step 1" : "particle 38");
        EXPECT_SAME_BITS(current_state(&moving), before);
    }
}

static void one_ranks_refusal_changes_no_state(void) {
    team all = join(MPI_COMM_WORLD);
    problem whole = vortices(&RICH_DOUBLE, 40);
    whole.cores = NULL;
    shared_problem task = deal(&all, &whole, EVEN, EVEN);
    run moving = start_vortices(all.solver, &task.given);
    if (all.rank == 1) OK(all.solver, nbc_set_field(all.solver, 1, nbc_doubles(whole.position)));
    REFUSED(all.solver, nbc_stepper_advance(moving.stepper, 0.1, 1));
    OK(all.solver, nbc_set_field_at_sources(all.solver));
    task.meant.core_size *= 2;
    set_number(all.solver, "core_size", task.meant.core_size);
    EXPECT_EXACT(evaluate(all.solver, &task.given), &task.meant);
}

static void one_rank_stops_the_steps(void) {
    for (int trial = 0; trial < 2; trial++) {
        team all = join(MPI_COMM_WORLD);
        problem whole = vortices(&RICH_DOUBLE, 40), given = deal(&all, &whole, EVEN, EVEN).given;
        run moving = (trial ? start_vortices : start_ballistic)(all.solver, &given);
        REFUSED(all.solver, nbc_stepper_advance(moving.stepper, all.rank == 1 ? 0.2 : 0.1, 1));
        if (all.rank == 1) set_stepping(&moving, "freestream_x", "1");
        REFUSED(all.solver, nbc_stepper_advance(moving.stepper, 0.1, 1));
        EXPECT_MESSAGE(all.solver, "freestream_x");
        set_stepping(&moving, "freestream_x", "1");

        if (all.rank == 1) OK(all.solver, nbc_set_progress(all.solver, cancel_at_once, NULL));
        EXPECT_STATUS(all.solver, nbc_stepper_advance(moving.stepper, 1e-6, 1LL << 40),
                      NBC_CANCELLED);
        double step = stepper_number(&moving, "step"), first = step;
        EXPECT_MPI(MPI_Bcast(&first, 1, MPI_DOUBLE, 0, all.ranks));
        EXPECT(step == first);
    }
}

static void all_ranks_fail_alike_on_drift(void) {
    team teams[] = {join(MPI_COMM_SELF), join(MPI_COMM_WORLD)};
    problem whole = vortices(&RICH_DOUBLE, 70);
    run moving[2];
    for (int t = 0; t < 2; t++) {
        problem given = deal(&teams[t], &whole, UNEVEN, UNEVEN).given;
        moving[t] = start_vortices(teams[t].solver, &given);
        set_stepping(&moving[t], "relaxation", "0.3");
        set_stepping(&moving[t], "max_drift", "0.01");
        EXPECT_STATUS(teams[t].solver, nbc_stepper_advance(moving[t].stepper, 1e-3, 30),
                      NBC_ERROR_TOLERANCE);
    }
    EXPECT_MESSAGE(teams[1].solver, nbc_message(teams[0].solver));
}

const test_case step_cases[] = {
    CASE(all_ranks_fail_alike_on_drift),
    CASE(steps_with_any_shares),
    CASE(steps_alike_on_any_number_of_ranks),
    CASE(one_ranks_overflow_undoes_all),
    CASE(one_ranks_refusal_changes_no_state),
    CASE(one_rank_stops_the_steps),
    {0},
};
