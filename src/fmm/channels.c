#include "fmm/channels.h"

#include "physics/plain.h"

#include <math.h>

enum { MOST_CHANNELS = 32 };

/* As packed_core has it. */
static double packed(int law, double core) {
    return law == NBC_OFFSET ? core
                             : core * core * (law == NBC_GAUSSIAN_ERF ? NBC_GAUSSIAN_SPREAD : 1);
}

static double radius_of(const nbc_channels *channels, double packed_core) {
    return channels->is_squared ? sqrt(packed_core + channels->shift)
                                : packed_core + channels->shift;
}

static nbc_channels channels_for(const nbc_cores *cores, double width, int count) {
    nbc_channels channels = {.count = count};
    if (count == 1) return channels;
    channels.is_squared = cores->law != NBC_OFFSET;
    channels.first_node = cos(M_PI / 2 / count);
    channels.shift = packed(cores->law, width / 2);
    const double outer = radius_of(&channels, packed(cores->law, cores->highest));
    channels.radius = sqrt(outer * radius_of(&channels, packed(cores->law, cores->lowest)));
    channels.middle =
        channels.radius * (channels.is_squared ? channels.radius : 1) - channels.shift;
    channels.reach = (outer - channels.radius) / (outer + channels.radius);
    return channels;
}

/* The core whose interpolation variable is t. A lone channel lies midway, by packed cores. */
static double core_at(const nbc_cores *cores, const nbc_channels *channels, double t) {
    const int law = cores->law;
    if (cores->lowest == cores->highest) return cores->lowest;
    const double rise = 2 * channels->radius * t * channels->reach / (1 - t * channels->reach);
    const double core =
        channels->count == 1
            ? (packed(law, cores->lowest) + packed(law, cores->highest)) / 2
            : channels->middle + rise * (channels->is_squared ? 2 * channels->radius + rise : 1);
    return law == NBC_OFFSET ? fmax(core, 0) : sqrt(fmax(core, 0) / packed(law, 1));
}

static double node_of(int64_t count, int64_t channel) {
    return cos(M_PI * ((double)channel + 0.5) / (double)count);
}

nbc_channels nbc_channels_of(const nbc_cores *cores, int level) {
    return channels_for(cores, ldexp(cores->root_width, -level), cores->channels[level]);
}

double nbc_channel_core(const nbc_cores *cores, int level, int64_t channel) {
    const nbc_channels channels = nbc_channels_of(cores, level);
    return core_at(cores, &channels, node_of(channels.count, channel));
}

/* The worst relative error of k at this distance. It counts for less within a core, as little of a
 * source's field is there. The interpolation is in barycentric form. */
static double error_at(const nbc_cores *cores, const nbc_channels *channels, double distance) {
    const int count = (int)channels->count;
    double nodes[MOST_CHANNELS];
    double at_node[MOST_CHANNELS];
    double weights[MOST_CHANNELS];
    double worst = 0;
    for (int n = 0; n < count; n++) {
        nodes[n] = node_of(count, n);
        at_node[n] = nbc_plain_radial(cores->law, distance, core_at(cores, channels, nodes[n])).k;
        weights[n] = (n % 2 ? -1 : 1) * sqrt(1 - nodes[n] * nodes[n]);
    }
    for (int probe = 0; probe <= count; probe++) {
        const double t = cos(M_PI * probe / count);
        const double core = probe == 0       ? cores->highest
                            : probe == count ? cores->lowest
                                             : core_at(cores, channels, t);
        double above = 0;
        double below = 0;
        for (int n = 0; n < count; n++) {
            above += weights[n] / (t - nodes[n]) * at_node[n];
            below += weights[n] / (t - nodes[n]);
        }
        const double error = above / below / nbc_plain_radial(cores->law, distance, core).k - 1;
        worst = fmax(worst, fabs(error) * (distance < core ? pow(distance / core, 1.5) : 1));
    }
    return worst;
}

/* Sources are a cell's width away at the least. A level's channels also feed those above it. */
static bool suffice(const nbc_cores *cores, double width, int count, double error) {
    const nbc_channels channels = channels_for(cores, width, count);
    for (int doublings = 0; doublings < 3 && cores->lowest < cores->highest; doublings++) {
        if (error_at(cores, &channels, ldexp(1.25 * width, doublings)) > error) return false;
    }
    return true;
}

/* The fewest from `count` on that suffice, or one over the most. */
static int count_from(const nbc_cores *cores, double width, int count, double error) {
    while (count <= MOST_CHANNELS && !suffice(cores, width, count, error)) {
        count++;
    }
    return count;
}

/* Widens the range to fixed steps, so that the same operators serve while cores slowly grow. There
 * are eight steps to a doubling, or 16 times as many for each 16 times narrower range, which would
 * else gain channels. */
static void snap(nbc_cores *cores) {
    const double doublings = log2(cores->highest / cores->lowest);
    const double steps = 8 * pow(16, fmin(fmax(floor(-log2(4 * doublings) / 4), 0), 4));
    cores->lowest = exp2(floor(steps * log2(cores->lowest)) / steps);
    cores->highest = exp2(ceil(steps * log2(cores->highest)) / steps);
}

static nbc_cores range_of_cores(const nbc_plan *plan) {
    const nbc_set_summary *particles = &plan->global.sets[NBC_PARTICLES];
    const bool are_own = particles->column[NBC_CORES].is_given && plan->variant.law != NBC_SINGULAR;
    const nbc_survey *survey = &particles->column[NBC_CORES].survey;
    nbc_cores cores = {
        .law = plan->tree_kind == NBC_SEGMENTS ? NBC_SINGULAR : plan->variant.law,
        .lowest = (are_own ? survey->lowest[0] : plan->core_size) * plan->frame.length_scale,
        .highest = (are_own ? survey->highest[0] : plan->core_size) * plan->frame.length_scale};
    if (cores.lowest < cores.highest) snap(&cores);
    return cores;
}

int nbc_count_channels(const nbc_plan *plan, double width, double error) {
    const nbc_cores cores = range_of_cores(plan);
    return count_from(&cores, width, 1, error);
}

nbc_cores nbc_model_cores(const nbc_plan *plan, double root_width, int first_level, double error) {
    nbc_cores cores = range_of_cores(plan);
    cores.root_width = root_width;
    cores.deepest_level = NBC_KEY_LEVELS;
    for (int level = 0, count = 1; level < NBC_LEVELS; level++) {
        if (level >= first_level && level <= cores.deepest_level) {
            const int needed = count_from(&cores, ldexp(root_width, -level), count, error);
            if (needed > MOST_CHANNELS) cores.deepest_level = level - 1;
            /* The top of a periodic tree must translate, as well as it can. */
            const bool is_top = level == first_level && nbc_is_periodic(plan);
            count = needed <= MOST_CHANNELS ? needed : is_top ? MOST_CHANNELS : count;
        }
        cores.channels[level] = count;
    }
    return cores;
}
