/* --freestream, as solve and trace both read it. */
#ifndef APP_UNIFORM_FIELD_H
#define APP_UNIFORM_FIELD_H

#include "app/common/problem.h"

/* Leaves `velocity` alone unless the option is given. */
bool uniform_field_read(const struct options *options, double velocity[3], struct error *error);

/* Refuses one that would flow through the wall. */
bool uniform_field_check(const double velocity[3], const struct problem *problem,
                         struct error *error);

#endif
