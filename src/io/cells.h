/* Splits a row of a text table into cells. */
#ifndef IO_CELLS_H
#define IO_CELLS_H

#include "io/text.h"

enum { MOST_COLUMNS = 16384 };

/* The delimiters, in the order in which they are tried. A space stands for any run of blanks. */
#define DELIMITERS ";,\t| "

struct cells {
    int count;
    int filled; /* the count without the empty ones at the end */
    bool has_too_many, has_open_quote;
    struct span cell[MOST_COLUMNS]; /* without padding and quotes */
};

/* A # after a number and a blank starts a comment. */
void split_cells(struct span line, char delimiter, struct cells *cells);

/* Splits by the delimiter that finds the most numbers, and returns that. */
char split_row(struct span line, struct cells *cells);

/* How many of the cells are numbers. */
int count_numbers(const struct cells *cells);

/* Whether a line has nothing but blanks, delimiters and quotes. */
bool is_empty_row(struct span line);

#endif
