/* A failure is a status, passed up, and a message, left where it happened. */
#ifndef NBC_RUNTIME_ERROR_H
#define NBC_RUNTIME_ERROR_H

#include <nbody_curl.h>
#include <stdarg.h>
#include <stdio.h>

enum { NBC_MESSAGE_SIZE = 1024 };

typedef struct {
    char message[NBC_MESSAGE_SIZE];
} nbc_error;

__attribute__((format(printf, 2, 3))) static inline void nbc_explain(nbc_error *error,
                                                                     const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

#define NBC_FAIL(error, ...) (nbc_explain(error, __VA_ARGS__), NBC_ERROR_RUNTIME)
#define NBC_REFUSE(error, ...) (nbc_explain(error, __VA_ARGS__), NBC_ERROR_ARGUMENT)

#define NBC_TRY(call)                                                                              \
    do {                                                                                           \
        const nbc_status status_of_call = (call);                                                  \
        if (status_of_call != NBC_OK) return status_of_call;                                       \
    } while (0)

#endif
