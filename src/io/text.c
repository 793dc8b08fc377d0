#include "io/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void record_line_failure(const struct lines *lines, struct error *error, const char *format, ...) {
    char text[sizeof error->text] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    record_failure(error, EXIT_USAGE, "%s, line %" PRId64 ": %s", lines->file, lines->number, text);
}

bool next_line(struct lines *lines, struct span *line, struct error *error) {
    struct span *rest = &lines->rest;
    if (span_is_empty(*rest)) return false;
    lines->number++;
    const char *at = rest->at;
    const char *limit = rest->end - at > MOST_LINE_BYTES ? at + MOST_LINE_BYTES + 1 : rest->end;
    while (at < limit && ((unsigned char)*at > '\r' || (*at != '\n' && *at != '\r' && *at)))
        at++;
    if (at - rest->at > MOST_LINE_BYTES)
        return fail_at(lines, error, "is longer than the limit of %d bytes", MOST_LINE_BYTES);
    if (at < rest->end && !*at)
        return fail_at(lines, error, "has a NUL byte: the file is not text, and not an HDF5 file");
    *line = (struct span){rest->at, at};
    if (at < rest->end && *at == '\r') at++;
    if (at < rest->end && *at == '\n') at++;
    rest->at = at;
    return true;
}

/* ---- Words ---- */

struct span span_of(const char *text) {
    return (struct span){text, text + strlen(text)};
}

static bool starts_with(struct span span, const char *bytes) {
    const size_t length = strlen(bytes);
    return (size_t)(span.end - span.at) >= length && memcmp(span.at, bytes, length) == 0;
}

struct span trimmed(struct span span) {
    static const char no_break_space[] = "\xc2\xa0";
    while (span.at < span.end && (is_blank(*span.at) || starts_with(span, no_break_space)))
        span.at += is_blank(*span.at) ? 1 : 2;
    while (span.at < span.end) {
        if (is_blank(span.end[-1]))
            span.end--;
        else if (span.end - span.at >= 2 && memcmp(span.end - 2, no_break_space, 2) == 0)
            span.end -= 2;
        else
            break;
    }
    return span;
}

struct span next_word(struct span *rest) {
    return next_token(rest, "");
}

bool span_is(struct span span, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(span.end - span.at) == length && strncasecmp(span.at, word, length) == 0;
}

struct span next_token(struct span *rest, const char *separators) {
    while (rest->at < rest->end && (is_blank(*rest->at) || strchr(separators, *rest->at)))
        rest->at++;
    const char *start = rest->at;
    while (rest->at < rest->end && !is_blank(*rest->at) && !strchr(separators, *rest->at))
        rest->at++;
    return (struct span){start, rest->at};
}

bool span_is_among(struct span span, const char *words) {
    const size_t length = (size_t)(span.end - span.at);
    char word[32];
    if (length == 0 || length >= sizeof word || memchr(span.at, ' ', length)) return false;
    memcpy(word, span.at, length);
    word[length] = '\0';
    if (strlen(word) < length) return false;
    for (const char *at = words; (at = strcasestr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
    return false;
}

bool is_comment(struct span line) {
    /* A spreadsheet's error in the first column must not make its row vanish. */
    static const char *const flaws[] = {"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NUM!", "#NAME?"};
    if (span_is_empty(line)) return false;
    for (size_t i = 0; *line.at == '#' && i < sizeof flaws / sizeof *flaws; i++)
        if (starts_with(line, flaws[i])) return false;
    return *line.at == '#' || *line.at == '!' || *line.at == '%' || starts_with(line, "//");
}

struct shown shown(struct span span) {
    struct shown copy = {""};
    const size_t room = sizeof copy.text - sizeof "...";
    size_t length = 0;
    for (; span.at < span.end && length < room; span.at++)
        copy.text[length++] = (unsigned char)*span.at < ' ' || *span.at == 0x7f ? ' ' : *span.at;
    if (span.at < span.end) memcpy(copy.text + length, "...", sizeof "...");
    return copy;
}

/* ---- Numbers ---- */

/* Spells a number as C does. `text` has room for one byte more than the span, and a NUL. */
static void respell(struct span span, char *text, char *mark) {
    for (const char *start = text; span.at < span.end; span.at++) {
        char c = *span.at;
        if (c == '.' || c == ',') {
            *mark = c;
            c = '.';
        } else if (c == 'd' || c == 'D' || c == 'q' || c == 'Q') {
            c = 'e';
        } else if (c == '\xe2' && starts_with(span, "\xe2\x88\x92")) { /* a typeset minus */
            span.at += 2;
            c = '-';
        } else if ((c == '-' || c == '+') && span.end - span.at == 4 && *mark && text > start &&
                   (text[-1] | 0x20) != 'e') {
            *text++ = 'e'; /* Fortran drops the letter to make room for a third digit. */
        }
        *text++ = c;
    }
    *text = '\0';
}

bool read_decimal(struct span span, double *value, char *mark) {
    static locale_t plain;
    if (!plain) plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    *mark = 0;
    if (!plain || span_is_empty(span) || span.end - span.at > MOST_NUMBER_BYTES) return false;
    char text[MOST_NUMBER_BYTES + 2];
    char *end;
    respell(span, text, mark);
    *value = strtod_l(text, &end, plain);
    /* The C library would also take hexadecimal numbers and nan(...). */
    return end > text && !*end && !strpbrk(text, "xX(");
}

bool is_number(struct span span) {
    double value;
    char mark;
    return read_decimal(span, &value, &mark);
}
