#ifndef IO_UTF8_H
#define IO_UTF8_H

#include <stdbool.h>
#include <stdint.h>

/* The length of the well-formed UTF-8 sequence of several bytes at `text`, or 0. */
static inline int utf8_sequence_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = 0;
    while (text[0] & (0x80U >> length))
        length++;
    if (length < 2 || length > 4) return 0;
    uint32_t point = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        point = point << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= least[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

#endif
