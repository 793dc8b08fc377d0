/* Numbers as text that reads back to the same bits. */
#ifndef IO_NUMBER_TEXT_H
#define IO_NUMBER_TEXT_H

#include <stdio.h>
#include <stdlib.h>

enum { NUMBER_TEXT_SIZE = 32 };

struct number_text {
    char text[NUMBER_TEXT_SIZE];
};

/* As in printf("%s", number_text(x).text); 0.1 stays 0.1. */
static inline struct number_text number_text(double value) {
    struct number_text number;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value) break;
    }
    return number;
}

#endif
