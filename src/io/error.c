#include "io/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void record_failure(struct error *error, enum exit_code code, const char *format, ...) {
    if (error->code != EXIT_DONE) return;
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void *allocate(int64_t count, int64_t item_bytes, const char *what, struct error *error) {
    void *memory = calloc(count > 0 ? (size_t)count : 1, (size_t)item_bytes);
    if (!memory)
        record_failure(error, EXIT_RUNTIME,
                       "out of memory: %.3g GB for %s; use more nodes, with --distribute ring",
                       1e-9 * (double)count * (double)item_bytes, what);
    return memory;
}
