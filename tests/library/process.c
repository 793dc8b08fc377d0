/* The library as a guest in someone else's process. */
#include "topics.h"

#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>

enum { ROUNDS = 4 };

typedef struct worker {
    nbc_solver *solver;
    problem task;
    answer results[ROUNDS];
    nbc_status status;
} worker;

static void *work(void *argument) {
    worker *self = argument;
    for (int i = 0; i < ROUNDS && self->status == NBC_OK; i++)
        self->status = evaluate_into(self->solver, &self->results[i]);
    return NULL;
}

static void two_solvers_on_two_threads(void) {
    worker workers[2] = {{.task = cloud(&PLAIN_SINGLE, sized(900, 60), sized(500, 30))},
                         {.task = cloud(&RICH_DOUBLE, sized(400, 40), AT_SOURCES)}};
    for (int w = 0; w < 2; w++) {
        workers[w].solver = new_solver();
        load(workers[w].solver, &workers[w].task);
        for (int i = 0; i < ROUNDS; i++)
            workers[w].results[i] =
                blank_answer(workers[w].task.points, workers[w].task.kind.outputs);
    }
    pthread_t other;
    EXPECT(pthread_create(&other, NULL, work, &workers[1]) == 0);
    work(&workers[0]);
    EXPECT(pthread_join(other, NULL) == 0);
    for (int w = 0; w < 2; w++) {
        OK(workers[w].solver, workers[w].status);
        EXPECT_EXACT(workers[w].results[0], &workers[w].task);
        for (int i = 1; i < ROUNDS; i++)
            EXPECT_SAME_BITS(workers[w].results[i], workers[w].results[0]);
    }
}

static void restore_locale(void *unused) {
    (void)unused;
    setlocale(LC_NUMERIC, "C");
}

static void locale_with_a_decimal_comma(void) {
    if (!setlocale(LC_NUMERIC, "de_DE") && !setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        skip("the de_DE locale is not installed");
    at_case_end(restore_locale, NULL);
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_DOUBLE, 30, 10);
    EXPECT_SOLVES(solver, &task);
    task.core_size = 0.375;
    set_option(solver, "core_size", "0.375");
    set_option(solver, "memory_limit", "1.5M");
    REFUSED(solver, nbc_set_option(solver, "core_size", "0,5"));
    EXPECT_EXACT(evaluate(solver, &task), &task);
    EXPECT(strcmp(localeconv()->decimal_point, ",") == 0);
}

/* A fast loop may flush subnormal numbers, but must not leave the caller's thread doing so. */
static void floating_point_modes_are_kept(void) {
    problem task = cloud(&RICH_SINGLE, 50, AT_SOURCES);
    EXPECT_SOLVES(new_solver(), &task);
    volatile double subnormal = DBL_MIN;
    subnormal /= 4;
    EXPECT(subnormal * 4 == DBL_MIN && fegetround() == FE_TONEAREST);
}

const test_case process_cases[] = {
    UNSIMULATED_CASE(two_solvers_on_two_threads),
    UNSIMULATED_CASE(locale_with_a_decimal_comma),
    UNSIMULATED_CASE(floating_point_modes_are_kept),
    {0},
};
