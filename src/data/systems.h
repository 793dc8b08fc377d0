/* Independent systems: runs of a rank's particles that act only on themselves. */
#ifndef NBC_DATA_SYSTEMS_H
#define NBC_DATA_SYSTEMS_H

#include "runtime/context.h"

typedef struct {
    int64_t count; /* 0 for none */
    double pairs;  /* in all of them */
    uint64_t version;
    nbc_buffer starts; /* on the host: the int64 row at which each starts, and the end */
} nbc_systems;

nbc_status nbc_take_systems(nbc_context *context, nbc_systems *systems, int64_t count,
                            const int64_t *size);
nbc_status nbc_check_system_sizes(nbc_context *context, const nbc_systems *systems,
                                  int64_t particles);
nbc_range nbc_system_rows(const nbc_systems *systems, int64_t system);

/* The rows of the system that has this row. */
nbc_range nbc_system_of(const nbc_systems *systems, int64_t row);

#endif
