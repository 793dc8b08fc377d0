/* Warnings go to standard error as they arise, each once, and are kept for the JSON report. */
#ifndef APP_WARNINGS_H
#define APP_WARNINGS_H

enum { MOST_WARNINGS = 32, WARNING_SIZE = 1024 };

struct warnings {
    int count;
    char text[MOST_WARNINGS][WARNING_SIZE];
};

void add_warning(struct warnings *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
