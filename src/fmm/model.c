/* Fixed models of accuracy and cost. They only steer: the error is measured afterwards. */
#include "fmm/fmm.h"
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

/* A pair with the gradient costs as much as this many without. */
static double pair_weight(const nbc_solver *solver) {
    return solver->plan.variant.mode & NBC_WITH_GRADIENT ? 2.3 : 1;
}

/* Fitted to whole evaluations of clouds, rings and sheets, on an H100 and on Zen 3 cores. */
static double translation_cost(const nbc_solver *solver, int order) {
    const double terms = terms_up_to(order);
    const double on_a_gpu = solver->fmm->on_tensor_cores ? 0.7 : 1.5;
    const double slowness = solver->device->info.kind == NBC_GPU_DEVICE ? on_a_gpu : 2.2;
    return slowness * (0.13 * terms * terms + 400) / pair_weight(solver);
}

static double point_cost(const nbc_solver *solver, int order) {
    return (15.0 * terms_up_to(order) + 600) / pair_weight(solver);
}

/* With leaves of the best size, the near and the far field cost the same. */
double nbc_model_cost(const nbc_solver *solver, int order) {
    const double sources = (double)solver->whole.sets[NBC_PARTICLES].count;
    const double points = (double)solver->whole.sets[NBC_FIELD].count;
    const double launches = solver->device->info.kind == NBC_GPU_DEVICE ? 2e9 : 2e6;
    return 2 * sqrt(NBC_NEIGHBOURS * NBC_FAR_CELLS * translation_cost(solver, order) * sources *
                    points) +
           (sources + points) * point_cost(solver, order) / 2 + launches;
}

static int64_t padding_of(const nbc_solver *solver, int64_t span) {
    return solver->device == solver->host ? CPU_PADDING : span;
}

/* Leaves vary by the root of their count, and those just over a whole task would waste the next. */
int64_t nbc_model_leaf(const nbc_solver *solver, int order, int64_t span) {
    const double padding = (double)padding_of(solver, span);
    const double balanced = sqrt(translation_cost(solver, order) * NBC_FAR_CELLS / NBC_NEIGHBOURS);
    const double full = padding * fmax(1, round(balanced / padding));
    return (int64_t)fmax(1, full - sqrt(full));
}

nbc_split_job nbc_model_split(const nbc_solver *solver, int order, const nbc_cores *cores,
                              int level, int64_t span) {
    const double leaf = solver->options.physics.leaf_size;
    const int below = cores->channels[nbc_min(level + 1, NBC_KEY_LEVELS)];
    return (nbc_split_job){
        .level = level,
        .may_split = level < cores->deepest_level,
        .padding = padding_of(solver, span),
        .is_for_gpu = solver->device->info.kind == NBC_GPU_DEVICE,
        .translation_cost = below * translation_cost(solver, order),
        .cell_cost = 10 * translation_cost(solver, order),
        .point_cost = point_cost(solver, order),
        .most_pairs = NBC_NEIGHBOURS * leaf * leaf,
    };
}

/* The kernels are smooth in c, and all but `offset` in c^2, which is what their records hold. */
double nbc_channel_core(int law, const nbc_cores *cores, double node) {
    const double upper = (1 + node) / 2;
    if (cores->lowest == cores->highest) return cores->lowest;
    if (law == NBC_OFFSET) return (1 - upper) * cores->lowest + upper * cores->highest;
    return sqrt((1 - upper) * cores->lowest * cores->lowest +
                upper * cores->highest * cores->highest);
}

static nbc_channels chebyshev_nodes(int count) {
    nbc_channels channels = {.count = count};
    for (int n = 0; n < count; n++) {
        channels.node[n] = count == 1 ? 0 : cos(M_PI * (n + 0.5) / count);
    }
    return channels;
}

nbc_channels nbc_channels_of(const nbc_cores *cores, int level) {
    return chebyshev_nodes(cores->channels[level]);
}

/* The worst relative error of k at this distance, from interpolating between the channels. */
static double interpolation_error(int law, const nbc_cores *cores, int count, double distance) {
    const nbc_channels channels = chebyshev_nodes(count);
    double at_node[NBC_MAX_CHANNELS];
    double worst = 0;
    for (int n = 0; n < count; n++) {
        at_node[n] =
            nbc_plain_radial(law, distance, nbc_channel_core(law, cores, channels.node[n])).k;
    }
    for (int probe = 0; probe <= count; probe++) {
        const double t = cos(M_PI * probe / count);
        double k = 0;
        for (int n = 0; n < count; n++) {
            double share = 1;
            for (int other = 0; other < count; other++) {
                if (other != n)
                    share *= (t - channels.node[other]) / (channels.node[n] - channels.node[other]);
            }
            k += share * at_node[n];
        }
        worst =
            fmax(worst,
                 fabs(k / nbc_plain_radial(law, distance, nbc_channel_core(law, cores, t)).k - 1));
    }
    return worst;
}

/* Outwards to a step of 2^(1/8), so that operators outlast the cores' slow change in time. */
static double snapped(double core, double (*outwards)(double)) {
    return core > 0 ? exp2(outwards(8 * log2(core)) / 8) : 0;
}

void nbc_model_cores(const nbc_solver *solver, int order, double root_width, nbc_cores *cores) {
    const nbc_plan *plan = &solver->plan;
    const nbc_set_summary *particles = &solver->whole.sets[NBC_PARTICLES];
    const bool are_own = particles->column[NBC_CORES].is_given && plan->variant.law != NBC_SINGULAR;
    const nbc_survey *survey = &particles->column[NBC_CORES].survey;
    cores->lowest = (are_own ? survey->lowest[0] : plan->core_size) * plan->frame.length_scale;
    cores->highest = (are_own ? survey->highest[0] : plan->core_size) * plan->frame.length_scale;
    if (cores->lowest < cores->highest) {
        cores->lowest = snapped(cores->lowest, floor);
        cores->highest = snapped(cores->highest, ceil);
    }

    /* Sources are a cell's width away at the least, and most of them over twice that. */
    int count = 1;
    /* A point that is on a particle must have it in its near field. */
    cores->deepest_level = (int)fmin(
        NBC_KEY_LEVELS, fmax(0, log2(root_width / nbc_widest_blur(plan, &solver->whole))));
    for (int level = 0; level < NBC_LEVELS; level++) {
        while (level >= NBC_FIRST_FAR_LEVEL && level <= cores->deepest_level &&
               cores->lowest < cores->highest &&
               interpolation_error(plan->variant.law, cores, count,
                                   1.25 * ldexp(root_width, -level)) > 2 * nbc_error_at(order)) {
            if (count == NBC_MAX_CHANNELS) cores->deepest_level = level - 1;
            count = count < NBC_MAX_CHANNELS ? count + 1 : cores->channels[level - 1];
        }
        cores->channels[level] = count;
    }
}

double nbc_effective_core(int law, int order, double core_in_half_widths) {
    const double change =
        nbc_plain_radial(law, 2, core_in_half_widths).k / nbc_plain_radial(law, 2, 0).k - 1;
    return fabs(change) < nbc_error_at(order) / 100 ? 0 : core_in_half_widths;
}
