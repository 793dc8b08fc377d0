#include "fmm/model.h"

#include "fmm/terms.h"
#include "physics/plain.h"

#include <math.h>

const double nbc_gain_per_order = 2.8;

/* The curl's error on a cloud or a ring with coherent strengths, at the order 6. */
static const double error_at_six = 3e-4;

enum { CPU_PADDING = 16 }; /* the most lanes in a vector; the same on every CPU, as the tree is */

double nbc_error_at(int order) {
    return error_at_six * pow(nbc_gain_per_order, 6 - order);
}

int nbc_order_for(double tolerance, int outputs) {
    const double order = 6 + log(error_at_six / (tolerance / 2)) / log(nbc_gain_per_order) +
                         (outputs & NBC_GRADIENT ? 2 : 0);
    return (int)fmax(3, fmin(ceil(order), NBC_MAX_ORDER));
}

/* A pair costs as much as this many of a particle without the gradient. */
static double pair_weight(const nbc_attempt *attempt) {
    const nbc_plan *plan = attempt->plan;
    return nbc_pair_weights[plan->tree_kind] * (plan->variant.mode & NBC_WITH_GRADIENT ? 2.3 : 1);
}

/* Fitted to whole evaluations of several shapes, on an H100 and on Zen 4 (AVX2 and AVX-512). */
static double translation_cost(const nbc_attempt *attempt, int order) {
    const double terms = terms_up_to(order);
    const double on_tensor_cores = attempt->plan->variant.is_double ? 0.5 : 0.3;
    const double on_a_gpu =
        (attempt->on_tensor_cores ? on_tensor_cores : 1.5) * (0.13 * terms * terms + 400);
    const double on_a_cpu = 0.18 * terms * terms + 9 * terms + 880;
    return (nbc_is_on_gpu(attempt) ? on_a_gpu : on_a_cpu) / pair_weight(attempt);
}

static double point_cost(const nbc_attempt *attempt, int order) {
    return (15.0 * terms_up_to(order) + 600) / pair_weight(attempt);
}

/* With leaves of the best size, the near and the far field cost the same. */
double nbc_model_cost(const nbc_attempt *attempt) {
    const int order = attempt->plan->order;
    const double sources = (double)nbc_tree_sources(attempt->plan)->count;
    const double points = (double)attempt->plan->global.sets[NBC_FIELD].count;
    const double launches = nbc_is_on_gpu(attempt) ? 2e9 : 2e6;
    return 2 * sqrt(NBC_NEIGHBOURS * NBC_FAR_CELLS * translation_cost(attempt, order) * sources *
                    points) +
           sources * nbc_model_source_cost(attempt) + points * point_cost(attempt, order) / 2 +
           launches / nbc_pair_weights[attempt->plan->tree_kind];
}

double nbc_model_source_cost(const nbc_attempt *attempt) {
    const int order = attempt->plan->order;
    const int nodes = nbc_takes_segments(attempt) ? nodes_for(order) : 1;
    return nodes * point_cost(attempt, order) / 2;
}

static int64_t padding_of(const nbc_attempt *attempt, int64_t span) {
    return nbc_is_on_host(attempt) ? CPU_PADDING : span;
}

/* It goes by the first attempt's order, as only errors on the same cells show what a higher order
 * gains. A leaf just over a whole number of tasks would waste most of one more, and leaves vary by
 * the root of their count, so the aim is that much lower. */
int64_t nbc_model_leaf(const nbc_attempt *attempt, int64_t span) {
    const int order = nbc_order_for(attempt->plan->tolerance, attempt->plan->outputs);
    const double padding = (double)padding_of(attempt, span);
    const double balanced = sqrt(translation_cost(attempt, order) * NBC_FAR_CELLS / NBC_NEIGHBOURS);
    const double full = padding * fmax(1, round(balanced / padding));
    return (int64_t)fmax(1, full - sqrt(full));
}

/* The worst of an interpolation is twice its usual error. */
double nbc_channel_error(int order) {
    return 2 * nbc_error_at(order);
}

double nbc_model_leaf_factor(const nbc_attempt *attempt, double width) {
    const int order = nbc_order_for(attempt->plan->tolerance, attempt->plan->outputs);
    /* A whole number, so that leaves still fill their tasks. */
    return round(sqrt(nbc_count_channels(attempt->plan, width, nbc_channel_error(order))));
}

nbc_cores nbc_cores_for(const nbc_attempt *attempt, double root_width, int top_level) {
    const nbc_plan *plan = attempt->plan;
    nbc_cores cores =
        nbc_model_cores(plan, root_width, (int)nbc_max(top_level, NBC_FIRST_FAR_LEVEL),
                        nbc_channel_error(plan->order));
    if (plan->stops_at_top) cores.deepest_level = top_level;
    return cores;
}

nbc_split_job nbc_model_split(const nbc_attempt *attempt, const nbc_cores *cores, int level,
                              int64_t span) {
    const int order = attempt->plan->order;
    const double leaf = attempt->plan->physics.leaf_size;
    const int below = cores->channels[nbc_min(level + 1, NBC_KEY_LEVELS)];
    const double child_width = ldexp(cores->root_width, -level - 1);
    /* A point that is on a particle must have it in its near field. */
    const bool holds_blur = child_width >= nbc_widest_blur(attempt->plan);
    const bool holds_sources =
        level < NBC_KEY_LEVELS &&
        child_width >= attempt->plan->narrowest_cell * attempt->plan->frame.length_scale;
    return (nbc_split_job){
        .level = level,
        .may_split = level < cores->deepest_level && holds_blur && holds_sources,
        .may_split_sources = holds_sources,
        .padding = padding_of(attempt, span),
        .is_for_gpu = nbc_is_on_gpu(attempt),
        .translation_cost = below * translation_cost(attempt, order),
        .cell_cost = 10 * translation_cost(attempt, order),
        /* Half of it is p2m, which is done for each channel. */
        .point_cost = point_cost(attempt, order) * (1 + cores->channels[level]) / 2,
        .most_pairs = NBC_NEIGHBOURS * leaf * leaf,
    };
}

double nbc_effective_core(int law, int order, double core_in_half_widths) {
    const double change =
        nbc_plain_radial(law, 2, core_in_half_widths).k / nbc_plain_radial(law, 2, 0).k - 1;
    return fabs(change) < nbc_error_at(order) / 100 ? 0 : core_in_half_widths;
}
