/* Fixed models of accuracy and cost. They only steer: the error is measured afterwards. */
#ifndef NBC_FMM_MODEL_H
#define NBC_FMM_MODEL_H

#include "fmm/channels.h"

enum { NBC_FIRST_FAR_LEVEL = 2 }; /* above it, all cells are neighbours */

/* One attempt of the method on one rank. Every part of it starts from this. */
typedef struct {
    nbc_context *context;
    const nbc_plan *plan;
    int64_t sources, points; /* that this rank owns */
    int64_t brought,
        ghosts; /* over several ranks: the rows that it sends out, and its ghost sources */
    bool on_tensor_cores; /* the m2l */
} nbc_attempt;

/* Queues an item kernel on an attempt's device, in its precision. */
#define NBC_FMM_LAUNCH(attempt, ...)                                                               \
    NBC_LAUNCH((attempt)->context->device, (attempt)->plan->variant.is_double, __VA_ARGS__)

static inline bool nbc_is_on_gpu(const nbc_attempt *attempt) {
    return attempt->context->device->info.kind == NBC_GPU_DEVICE;
}

static inline bool nbc_is_on_host(const nbc_attempt *attempt) {
    return attempt->context->device == attempt->context->host;
}

static inline bool nbc_takes_segments(const nbc_attempt *attempt) {
    return attempt->plan->tree_kind == NBC_SEGMENTS;
}

/* Of so many numbers in the attempt's precision. */
static inline size_t nbc_real_bytes(const nbc_attempt *attempt, int64_t count) {
    return (size_t)count * nbc_real_size(attempt->plan->variant.is_double);
}

/* Makes room on the device for something of each row. Over several ranks the counts change from
 * step to step. */
static inline nbc_status nbc_reserve_rows(const nbc_attempt *attempt, nbc_buffer *buffer,
                                          size_t bytes) {
    nbc_context *context = attempt->context;
    return (context->comm.size > 1 ? nbc_reserve_ample : nbc_reserve)(buffer, context->device,
                                                                      bytes);
}

/* The order that usually gives this error, the usual error of an order, and the factor by which the
 * error falls with each order. */
int nbc_order_for(double tolerance, int outputs);
double nbc_error_at(int order);
extern const double nbc_gain_per_order;

/* What a uniform cloud costs on all ranks together, in pairs of the direct sum, before any tree is
 * built; and what the upward pass adds for each source. */
double nbc_model_cost(const nbc_attempt *attempt);
double nbc_model_source_cost(const nbc_attempt *attempt);

/* The points in a leaf at which a uniform cloud costs least. `span` is that of the near field's
 * loop. */
int64_t nbc_model_leaf(const nbc_attempt *attempt, int64_t span);

/* By how much the channels of cells this wide raise that number. */
double nbc_model_leaf_factor(const nbc_attempt *attempt, double width);

/* What the interpolation between channels may err by, at this order. */
double nbc_channel_error(int order);

/* The channels that the attempt's order calls for. */
nbc_cores nbc_cores_for(const nbc_attempt *attempt, double root_width, int top_level);

nbc_split_job nbc_model_split(const nbc_attempt *attempt, const nbc_cores *cores, int level,
                              int64_t span);

/* Zero for a core too small to matter at this order, so that levels share their operators. */
double nbc_effective_core(int law, int order, double core_in_half_widths);

#endif
