/* What the readers of text share: lines, words and numbers. None of them needs a closing NUL. */
#ifndef IO_TEXT_H
#define IO_TEXT_H

#include "io/error.h"

#include <stddef.h>

/* The limits that docs/formats.md states. */
enum { MOST_LINE_BYTES = 1 << 20, MOST_PREAMBLE_LINES = 100000, MOST_NUMBER_BYTES = 1000 };

struct span {
    const char *at, *end;
};

struct lines {
    const char *file; /* for messages */
    struct span rest;
    int64_t number; /* of the line last taken, from 1 */
};

/* False at the end, and after refusing a line that is too long or is not text. */
bool next_line(struct lines *lines, struct span *line, struct error *error);

/* Fails with "FILE, line N: " before the message. */
void record_line_failure(const struct lines *lines, struct error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define fail_at(...) (record_line_failure(__VA_ARGS__), failed())

/* Line ends count, for a header that goes on over several lines. */
static inline bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool span_is_empty(struct span span) {
    return span.at == span.end;
}

struct span span_of(const char *text);

/* Without the blanks around it, no-break spaces included. */
struct span trimmed(struct span span);

/* Takes the next run of characters other than blanks; empty if there is none. */
struct span next_word(struct span *rest);

/* The same, where these characters count as blanks too. */
struct span next_token(struct span *rest, const char *separators);

/* In any letter case. `words` has blanks between them. */
bool span_is(struct span span, const char *word);
bool span_is_among(struct span span, const char *words);

/* Whether a trimmed line starts with #, !, % or //. */
bool is_comment(struct span line);

/* For messages, as in printf("'%s'", shown(word).text): cut short, and with no control codes. */
struct shown {
    char text[160];
};
struct shown shown(struct span span);

/* Reads a whole span as a decimal number, correctly rounded, or as nan or inf. It takes a decimal
 * point or comma, and gives which in `*mark` (else 0); and Fortran's 1.0D-3 and 1.0-100. */
bool read_decimal(struct span span, double *value, char *mark);
bool is_number(struct span span);

#endif
