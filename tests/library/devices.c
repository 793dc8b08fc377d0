/* Finding and choosing devices. */
#include "topics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int device_count(nbc_solver *solver) {
    int count = 0;
    OK(solver, nbc_device_count(solver, settings.backend, &count));
    EXPECT(count > 0);
    return count;
}

static const char *device_text(nbc_solver *solver, int index, const char *name) {
    const char *text = "";
    OK(solver, nbc_device_text(solver, settings.backend, index, name, &text));
    return memcpy(scratch((int64_t)strlen(text) + 1, 1), text, strlen(text));
}

static void every_device_solves(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_SINGLE, 30, 10);
    load(solver, &task);
    for (int i = 0, count = device_count(solver); i < count; i++) {
        set_number(solver, "device", i);
        EXPECT_EXACT(evaluate(solver, &task), &task);
        EXPECT(number_fact(solver, "device") == i);
        EXPECT(fact_is(solver, "device_name", device_text(solver, i, "name")));
        EXPECT(fact_is(solver, "device_id", device_text(solver, i, "id")));
        EXPECT(fact_is(solver, "device_kind", device_text(solver, i, "kind")));
        EXPECT(strtod(device_text(solver, i, "memory"), NULL) > 1e6);
    }
}

static void devices_are_dealt_in_turn(void) {
    nbc_solver *solver = new_solver();
    int last = device_count(solver) - 1, index = -1;
    char list[32];
    snprintf(list, sizeof list, "%d,0,0", last);
    set_option(solver, "device", list);
    for (int rank = 0; rank < 7; rank++) {
        OK(solver, nbc_device_for_rank(solver, settings.backend, rank, &index));
        EXPECT(index == (rank % 3 ? 0 : last));
    }
}

static void absent_device(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_SINGLE, 30, 10);
    load(solver, &task);
    set_number(solver, "device", 97);
    EXPECT(nbc_prepare(solver, NBC_CURL) != NBC_OK);
    EXPECT_MESSAGE(solver, "97");
    set_option(solver, "device", "auto");
    EXPECT_EXACT(evaluate(solver, &task), &task);
}

static void absent_backend_is_no_fallback(void) {
    nbc_solver *solver = new_solver();
    int count = -1;
    if (nbc_device_count(solver, "cuda", &count) == NBC_OK) skip("CUDA is present");
    EXPECT(count == 0 && *nbc_message(solver));
    problem task = cloud(&PLAIN_SINGLE, 30, 10);
    answer unused = blank_answer(task.points, NBC_CURL);
    load(solver, &task);
    set_option(solver, "backend", "cuda");
    EXPECT_STATUS(solver, evaluate_into(solver, &unused), NBC_ERROR_RUNTIME);
    set_option(solver, "backend", settings.backend);
    EXPECT(nbc_set_field(solver, 10, nbc_on_cuda(nbc_doubles(task.field))) != NBC_OK);
    EXPECT_EXACT(evaluate(solver, &task), &task);
}

static void automatic_backends(void) {
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_SINGLE, 30, 10);
    set_option(solver, "backend", "auto");
    EXPECT_SOLVES(solver, &task);
    EXPECT(fact_is(solver, "backend", "cpu") || fact_is(solver, "device_kind", "gpu"));
    if (backend_is("cuda")) EXPECT(fact_is(solver, "backend", "cuda"));
    set_option(solver, "backend", "fastest");
    EXPECT_SOLVES(solver, &task);
    EXPECT(fact_is(solver, "backend", "cpu"));
}

static void device_without_double_precision(void) {
    hide_double_precision();
    nbc_solver *solver = new_solver();
    EXPECT(strcmp(device_text(solver, 0, "double"), "false") == 0);
    problem wide = cloud(&PLAIN_DOUBLE, 30, 10);
    load(solver, &wide);
    EXPECT(nbc_prepare(solver, NBC_CURL) != NBC_OK);
    EXPECT_MESSAGE(solver, "double");

    problem task = cloud(&PLAIN_SINGLE, sized(1 << 18, 600), 8);
    scale_and_shift(task.strength, 3 * task.sources, 0, 1);
    EXPECT_CLOSE(solve(solver, &task), exact(&task), 1e-6);
    task = cloud(&PLAIN_SINGLE, 30, 10);
    scale_and_shift(task.position, 3 * task.sources, 1e-25, 0);
    scale_and_shift(task.field, 3 * task.points, 1e-25, 0);
    scale_and_shift(task.strength, 3 * task.sources, 1e-30, 0);
    task.core_size *= 1e-25;
    EXPECT_SOLVES(solver, &task);
}

const test_case device_cases[] = {
    UNSIMULATED_CASE(every_device_solves),
    UNSIMULATED_CASE(devices_are_dealt_in_turn),
    UNSIMULATED_CASE(absent_device),
    UNSIMULATED_CASE(absent_backend_is_no_fallback),
    UNSIMULATED_CASE(automatic_backends),
    CASE(device_without_double_precision),
    {0},
};
