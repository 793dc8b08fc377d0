#include "app/common/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void add_warning(struct warnings *warnings, const char *format, ...) {
    char text[WARNING_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (int i = 0; i < warnings->count; i++)
        if (strcmp(warnings->text[i], text) == 0) return;
    fprintf(stderr, "nbody_curl: warning: %s\n", text);
    if (warnings->count < MOST_WARNINGS)
        memcpy(warnings->text[warnings->count++], text, sizeof text);
}
