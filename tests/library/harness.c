#include "harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct cleanup {
    void (*release)(void *);
    void *resource;
    struct cleanup *next;
} cleanup;

enum { FAILED = 1, SKIPPED = 2 };

test_settings settings;

static const char *current_case;
static bool whole_run;
static char description[256];
static jmp_buf case_end;
static cleanup *cleanups;
static uint64_t random_state;

void describe(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void fail_at(const char *file, int line, const char *format, ...) {
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    printf("FAIL %s: %s:%d: %s [%s]\n", current_case, file, line, reason, description);
    if (settings.after_failure) settings.after_failure();
    longjmp(case_end, FAILED);
}

void skip(const char *reason) {
    if (!settings.quiet) printf("SKIP %s: %s\n", current_case, reason);
    longjmp(case_end, SKIPPED);
}

void expect_status(const char *file, int line, const char *call, const nbc_solver *solver,
                   nbc_status got, nbc_status wanted) {
    const char *message = nbc_message(solver);
    if (got != wanted || (got == NBC_OK) != (message[0] == '\0'))
        fail_at(file, line, "%s gave status %d and \"%s\"; expected status %d", call, (int)got,
                message, (int)wanted);
}

void expect_message(const char *file, int line, const nbc_solver *solver, const char *part) {
    if (!strstr(nbc_message(solver), part))
        fail_at(file, line, "\"%s\" does not mention \"%s\"", nbc_message(solver), part);
}

void at_case_end(void (*release)(void *), void *resource) {
    cleanup *entry = malloc(sizeof *entry);
    EXPECT(entry);
    *entry = (cleanup){release, resource, cleanups};
    cleanups = entry;
}

void *scratch(int64_t count, size_t size) {
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    EXPECT(memory);
    at_case_end(free, memory);
    return memory;
}

static void destroy_solver(void *solver) {
    nbc_destroy(solver);
}

nbc_solver *new_solver(void) {
    nbc_solver *solver = NULL;
    EXPECT(nbc_create(&solver) == NBC_OK);
    at_case_end(destroy_solver, solver);
    set_option(solver, "backend", settings.backend);
    if (settings.simulated) set_number(solver, "block_size", 32);
    return solver;
}

static void unset_variable(void *name) {
    unsetenv(name);
}

void hide_double_precision(void) {
    if (!backend_is("opencl")) skip("only OpenCL devices may lack double precision");
    static char variable[] = "NBC_OPENCL_NO_FP64";
    EXPECT(setenv(variable, "1", 1) == 0);
    at_case_end(unset_variable, variable);
}

void set_option(nbc_solver *solver, const char *name, const char *value) {
    OK(solver, nbc_set_option(solver, name, value));
}

void set_number(nbc_solver *solver, const char *name, double value) {
    OK(solver, nbc_set_number(solver, name, value));
}

double number_fact(nbc_solver *solver, const char *name) {
    double value = -1;
    OK(solver, nbc_get_number(solver, name, &value));
    return value;
}

bool fact_is(nbc_solver *solver, const char *name, const char *value) {
    const char *text = "";
    OK(solver, nbc_get_text(solver, name, &text));
    return strcmp(text, value) == 0;
}

bool backend_is(const char *name) {
    return strcmp(settings.backend, name) == 0;
}

int64_t sized(int64_t usual, int64_t small) {
    return settings.small ? small : usual;
}

double uniform(double low, double high) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * ((double)(random_state >> 11) * 0x1p-53);
}

static void skip_without_device(void) {
    nbc_solver *solver = new_solver();
    int count = 0;
    if (nbc_device_count(solver, settings.backend, &count) != NBC_OK) skip(nbc_message(solver));
    const char *name = "";
    OK(solver, nbc_device_text(solver, settings.backend, 0, "name", &name));
    settings.simulated = strstr(name, "Oclgrind") != NULL;
}

static bool case_fails(const test_case *test) {
    current_case = test->name;
    description[0] = '\0';
    random_state = 20090629;
    switch (setjmp(case_end)) {
    case 0:
        skip_without_device();
        if (whole_run && settings.simulated && !test->for_simulator)
            skip("it has no new memory accesses; name it to run it under Oclgrind");
        test->run();
        if (!settings.quiet) printf("PASS %s\n", test->name);
        return false;
    case SKIPPED:
        return false;
    default:
        return true;
    }
}

static int run_case(const test_case *test) {
    bool failed = case_fails(test);
    while (cleanups) {
        cleanup *entry = cleanups;
        cleanups = entry->next;
        entry->release(entry->resource);
        free(entry);
    }
    return failed;
}

/* Gives the case at that place among all lists, or NULL past the last. */
static const test_case *case_at(const test_case *const *lists, int list_count, int place) {
    for (int i = 0; i < list_count; i++)
        for (const test_case *test = lists[i]; test->name; test++)
            if (place-- == 0) return test;
    return NULL;
}

int run_cases(int argc, char **argv, const test_case *const *lists, int list_count) {
    const test_case *test;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc < 2) {
        fprintf(stderr, "usage: %s cpu|opencl|cuda [--small] [CASE...], or --list\n", argv[0]);
        return 2;
    }
    if (strcmp(argv[1], "--list") == 0) {
        for (int i = 0; (test = case_at(lists, list_count, i)); i++)
            puts(test->name);
        return 0;
    }
    const char *slow = getenv("NBC_TEST_SLOW");
    settings.backend = argv[1];
    settings.small = argc > 2 && strcmp(argv[2], "--small") == 0;
    settings.slow = slow && *slow && !settings.small;

    int failures = 0, first_name = settings.small ? 3 : 2;
    whole_run = argc == first_name;
    for (int i = 0; whole_run && (test = case_at(lists, list_count, i)); i++)
        failures += run_case(test);
    for (int word = first_name; word < argc; word++) {
        int i = 0;
        while ((test = case_at(lists, list_count, i)) && strcmp(test->name, argv[word]) != 0)
            i++;
        if (!test) {
            fprintf(stderr, "there is no case called %s: see --list\n", argv[word]);
            return 2;
        }
        failures += run_case(test);
    }
    return failures > 0;
}
