#include "io/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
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
    while (rest->at < rest->end && is_blank(*rest->at))
        rest->at++;
    const char *start = rest->at;
    while (rest->at < rest->end && !is_blank(*rest->at))
        rest->at++;
    return (struct span){start, rest->at};
}

bool span_is(struct span span, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(span.end - span.at) == length && strncasecmp(span.at, word, length) == 0;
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

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Takes a sign, if there is one; true for minus, which may be typeset as U+2212. */
static bool take_sign(struct span *span) {
    if (span_is_empty(*span) || is_digit(*span->at)) return false;
    if (*span->at == '-' || *span->at == '+') return *span->at++ == '-';
    if (!starts_with(*span, "\xe2\x88\x92")) return false;
    span->at += 3;
    return true;
}

/* Fortran drops the letter to make room for a third digit. */
static bool read_exponent(struct span span, char mark, int *exponent) {
    *exponent = 0;
    if (span_is_empty(span)) return true;
    const char letter = (char)(*span.at | 0x20);
    if (letter == 'e' || letter == 'd' || letter == 'q')
        span.at++;
    else if (!mark || span.end - span.at != 4 || (*span.at != '-' && *span.at != '+'))
        return false;
    const bool negative = take_sign(&span);
    if (span_is_empty(span)) return false;
    for (; span.at < span.end && is_digit(*span.at); span.at++)
        if (*exponent < 100000) *exponent = 10 * *exponent + (*span.at - '0');
    if (negative) *exponent = -*exponent;
    return span_is_empty(span);
}

/* Several times quicker than strtod. Both factors are exact in a long double, so their product is
 * rounded once; rounding it again is right unless it lies halfway between two doubles. */
static bool scale_exactly(uint64_t digits, int exponent, double *value) {
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                         1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                         1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                         1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (LDBL_MANT_DIG != 64 || abs(exponent) > 27) return false;
    const long double wide = exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
    *value = (double)wide;
    const long double mirrored = wide + (wide - *value);
    return wide == *value || mirrored != (double)mirrored;
}

bool read_decimal(struct span span, double *value, char *mark) {
    *mark = 0;
    if (span.end - span.at > MOST_NUMBER_BYTES) return false;
    const bool negative = take_sign(&span);
    char text[MOST_NUMBER_BYTES + 16];
    int length = 0;
    int decimals = 0;
    int significant = 0;
    uint64_t digits = 0;
    for (; span.at < span.end; span.at++) {
        const char c = *span.at;
        if (is_digit(c)) {
            text[length++] = c;
            decimals += *mark != 0;
            significant += significant > 0 || c != '0';
            digits = 10 * digits + (uint64_t)(c - '0');
        } else if ((c == '.' || c == ',') && !*mark) {
            *mark = c;
        } else {
            break;
        }
    }
    if (length == 0) {
        *value = span_is(span, "nan") ? NAN : negative ? -INFINITY : INFINITY;
        return !*mark && (isnan(*value) || span_is(span, "inf") || span_is(span, "infinity"));
    }
    int exponent;
    if (!read_exponent(span, *mark, &exponent)) return false;
    if (significant > 19 || !scale_exactly(digits, exponent - decimals, value)) {
        /* With no decimal mark, the locale has no say. */
        snprintf(text + length, sizeof text - (size_t)length, "e%d", exponent - decimals);
        *value = strtod(text, NULL);
    }
    if (negative) *value = -*value;
    return true;
}
