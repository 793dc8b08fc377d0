/* The one failure that a run reports. Functions that can fail take one and return false. */
#ifndef IO_ERROR_H
#define IO_ERROR_H

#include <stdbool.h>
#include <stdint.h>

enum exit_code {
    EXIT_DONE = 0,
    EXIT_RUNTIME = 1,
    EXIT_USAGE = 2,
    EXIT_ACCURACY = 3,
    EXIT_STOPPED = 75
};

struct error {
    enum exit_code code;
    char text[4096];
};

/* Keeps the first failure: later ones are usually its consequences. */
void record_failure(struct error *error, enum exit_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* As in `return fail(error, EXIT_USAGE, "...")`. A macro, so that checkers see that it is false. */
#define fail(...) (record_failure(__VA_ARGS__), failed())

static inline bool failed(void) {
    return false;
}

/* Zeroed memory, even for a count of zero. NULL, with a failure that names `what`, if there is
 * none. */
void *allocate(int64_t count, int64_t item_bytes, const char *what, struct error *error);

#endif
