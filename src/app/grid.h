/* Field points on a grid, as an input. */
#ifndef APP_GRID_H
#define APP_GRID_H

#include "io/input.h"

/* `text` is X0:X1:NX,Y0:Y1:NY,Z0:Z1:NZ. */
struct input *grid_open(const char *text, struct error *error);

#endif
