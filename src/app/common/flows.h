/* The built-in flows that fill a volume, with particles at the cell centres of a lattice. */
#ifndef APP_FLOWS_H
#define APP_FLOWS_H

#include "io/role.h"

enum flow_kind { NO_FLOW, FLOW_HILL, FLOW_TAYLOR_GREEN, FLOW_THICK_RING, FLOW_COLLISION };

struct flow {
    enum flow_kind kind;
    int64_t cells; /* to a unit of length; for Taylor-Green, to the period */
    double spacing, core_size;
    double period; /* along all axes; 0 for open space */
    int64_t particles;
};

/* The lattice whose count is about `particles`. */
struct flow flow_of(enum flow_kind kind, int64_t particles);

/* Hands over each number of so many rows of the positions or the strengths. */
void flow_make(const struct flow *flow, enum role role, int64_t first, int64_t count,
               void (*put)(void *sink, double value), void *sink);

#endif
