/* Sums of made-up numbers, to test a device before trusting it. */
#ifndef NBC_RUNTIME_SELF_TEST_H
#define NBC_RUNTIME_SELF_TEST_H

#include "runtime/context.h"

/* Builds a variant of the tuned loop. The first time, it also compares a small sum on the device
 * with the CPU's. */
nbc_status nbc_ready_variant(nbc_context *context, nbc_variant variant, bool listed,
                             nbc_shape *shape);

typedef struct {
    int64_t points, sources, splits;
    bool cores_differ;
} nbc_made_up_size;

typedef struct {
    nbc_buffer sources, points, sums, tiles;
} nbc_sum_buffers;

/* Fills the buffers, and gives them and a dense job to a sum that has its variant and shape. */
nbc_status nbc_make_up_sum(nbc_context *context, nbc_device *device, nbc_made_up_size size,
                           nbc_sum_buffers *buffers, nbc_sum *sum);

#endif
