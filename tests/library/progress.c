/* Progress and cancelling. The sums are far too long to finish, so no machine is too fast. */
#include "topics.h"

#include <pthread.h>

typedef struct watcher {
    pthread_t thread;
    int calls, cancel_at;
    double fraction;
    bool misbehaved;
} watcher;

static int watch(void *context, double fraction) {
    watcher *seen = context;
    if (!(fraction >= seen->fraction && fraction <= 1) ||
        !pthread_equal(seen->thread, pthread_self()))
        seen->misbehaved = true;
    seen->fraction = fraction;
    return ++seen->calls >= seen->cancel_at;
}

static void check_cancelling(nbc_solver *solver, int64_t count, bool reference) {
    problem task = cloud(&PLAIN_DOUBLE, count, AT_SOURCES);
    answer unused = blank_answer(count, NBC_CURL);
    watcher seen = {.thread = pthread_self(), .cancel_at = 3};
    set_number(solver, "threads", 2);
    load(solver, &task);
    OK(solver, nbc_set_progress(solver, watch, &seen));
    EXPECT_STATUS(solver,
                  reference
                      ? nbc_evaluate_reference(solver, count, NULL, output_array(&unused, CURL),
                                               nbc_none(), nbc_none())
                      : evaluate_into(solver, &unused),
                  NBC_CANCELLED);
    EXPECT(seen.calls == 3 && !seen.misbehaved && seen.fraction > 0 && seen.fraction < 1);

    OK(solver, nbc_set_progress(solver, NULL, NULL));
    problem after = cloud(&PLAIN_DOUBLE, 40, 20);
    EXPECT_SOLVES(solver, &after);
    EXPECT(seen.calls == 3);
}

static void cancel_a_long_sum(void) {
    if (settings.small && !backend_is("cpu")) skip("a whole launch is too long for --small");
    check_cancelling(new_solver(), sized(1 << 21, 1 << 18), false);
}

static void cancel_a_sum_in_pieces(void) {
    nbc_solver *solver = new_solver();
    set_option(solver, "memory_limit", "64K");
    check_cancelling(solver, 1 << 18, false);
}

static void cancel_the_reference_loop(void) {
    if (!backend_is("cpu")) skip("the reference loop starts no device");
    check_cancelling(new_solver(), 1 << 18, true);
}

static void watching_changes_no_bits(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&RICH_DOUBLE, sized(6000, 100), AT_SOURCES);
    answer unwatched = solve(solver, &task);
    watcher seen = {.thread = pthread_self(), .cancel_at = 1 << 30};
    OK(solver, nbc_set_progress(solver, watch, &seen));
    EXPECT_SAME_BITS(evaluate(solver, &task), unwatched);
    EXPECT(!seen.misbehaved);
}

const test_case progress_cases[] = {
    UNSIMULATED_CASE(cancel_a_long_sum),
    UNSIMULATED_CASE(cancel_a_sum_in_pieces),
    UNSIMULATED_CASE(cancel_the_reference_loop),
    UNSIMULATED_CASE(watching_changes_no_bits),
    {0},
};
