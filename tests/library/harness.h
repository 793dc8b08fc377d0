/* Runs named cases. A case ends at its first failure; its memory and solvers are freed for it. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <nbody_curl.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

typedef struct test_case {
    const char *name; /* NULL ends a list */
    void (*run)(void);
    bool for_simulator;
} test_case;

#define CASE(function)                                                                             \
    { #function, function, true }

/* For a case that has the kernels touch memory in no new way. Oclgrind compiles them afresh for
 * each solver, so a whole run there leaves it out. */
#define UNSIMULATED_CASE(function)                                                                 \
    { #function, function, false }

typedef struct test_settings {
    const char *backend;
    bool small;     /* sizes that suit sanitizers and emulators */
    bool slow;      /* NBC_TEST_SLOW is set */
    bool simulated; /* the device is Oclgrind, which interprets every thread */
    bool quiet;     /* print failures only */
    void (*after_failure)(void);
} test_settings;

extern test_settings settings;

/* Takes the command line BACKEND [--small] [CASE...] or --list, and gives the exit code. */
int run_cases(int argc, char **argv, const test_case *const *lists, int list_count);

/* Says where in its loops a case is, for the failure's message. */
void describe(const char *format, ...) PRINTF_LIKE(1, 2);

_Noreturn void fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void skip(const char *reason);

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("expected %s", #condition))

/* The call returns `status`, and leaves a message if and only if that is a failure. */
#define EXPECT_STATUS(solver, call, status)                                                        \
    expect_status(__FILE__, __LINE__, #call, solver, call, status)
#define OK(solver, call) EXPECT_STATUS(solver, call, NBC_OK)
#define REFUSED(solver, call) EXPECT_STATUS(solver, call, NBC_ERROR_ARGUMENT)
#define EXPECT_MESSAGE(solver, part) expect_message(__FILE__, __LINE__, solver, part)
void expect_status(const char *file, int line, const char *call, const nbc_solver *solver,
                   nbc_status got, nbc_status wanted);
void expect_message(const char *file, int line, const nbc_solver *solver, const char *part);

/* Runs when the case ends, last first. */
void at_case_end(void (*release)(void *), void *resource);

/* Zeroed memory that lasts until the case ends. */
void *scratch(int64_t count, size_t size);

/* On the back end under test, until the case ends. */
nbc_solver *new_solver(void);

/* Until the case ends, new solvers see devices that lack it. Skips where none can. */
void hide_double_precision(void);

void set_option(nbc_solver *solver, const char *name, const char *value);
void set_number(nbc_solver *solver, const char *name, double value);
double number_fact(nbc_solver *solver, const char *name);
bool fact_is(nbc_solver *solver, const char *name, const char *value);

bool backend_is(const char *name);
int64_t sized(int64_t usual, int64_t small);

/* Uniform in [low, high). Each case starts from the same seed. */
double uniform(double low, double high);

#endif
