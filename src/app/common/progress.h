/* Progress and time left, on standard error: a bar on a terminal, now and then a line in a log. */
#ifndef APP_PROGRESS_H
#define APP_PROGRESS_H

#include <stdbool.h>
#include <stdio.h>

struct progress {
    FILE *stream; /* NULL shows nothing */
    bool terminal;
    const char *label;
    double due; /* when something is next shown, in seconds from the start */
    bool bar_showing;
};

struct progress progress_begin(FILE *stream, bool terminal, const char *label);
void progress_update(struct progress *progress, double fraction, double elapsed);

/* Wipes the bar. */
void progress_end(struct progress *progress);

/* As in "45 s", "3 min 20 s" or "2 h 05 min". */
void format_duration(double seconds, char *text, size_t size);

#endif
