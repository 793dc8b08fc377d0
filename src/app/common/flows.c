#include "app/common/flows.h"

#include <math.h>

/* Rings have unit radius and circulation, and a Gaussian section of this deviation. The thick
 * ring's is that of a = 0.15 in Saffman's exp(-r^2/a^2). */
static const double thick_deviation = 0.15 * M_SQRT1_2, colliding_deviation = 0.15;
static const double colliding_height = 0.6, wave_height = 0.02;
enum { WAVES = 8 };

/* In spacings. The error of a resolved flow goes as the square of the core size, and cores this
 * narrow still overlap so well that the lattice shows as a ripple of only 3e-5. */
static const double taylor_green_core = 0.75;

/* In deviations: where a section has fallen to 1e-4. */
static const double section_reach = 4.3;

static double deviation_of(enum flow_kind kind) {
    return kind == FLOW_COLLISION ? colliding_deviation : thick_deviation;
}

/* The particles' cores widen the section, so their strengths follow a narrower one. */
static double narrowed_deviation(const struct flow *flow) {
    return sqrt(pow(deviation_of(flow->kind), 2) - pow(flow->core_size, 2));
}

/* Cell centres lie at odd multiples of half a cell. A column along z is at the odd multiples x and
 * y, and has `count` particles from the odd multiple `lowest` on. */
struct column {
    int64_t x, y, lowest, count;
};

static struct column hill_column(const struct flow *flow, int64_t x, int64_t y) {
    const int64_t room = 4 * flow->cells * flow->cells - x * x - y * y;
    const int64_t half = room > 0 ? ((int64_t)sqrt((double)room) + 1) / 2 : 0;
    return (struct column){x, y, 1 - 2 * half, 2 * half};
}

/* A ring's radius at an angle, and its derivative. */
static double ring_radius(const struct flow *flow, double angle, double *slope) {
    const double height = flow->kind == FLOW_COLLISION ? wave_height : 0;
    *slope = -height * WAVES * sin(WAVES * angle);
    return 1 + height * cos(WAVES * angle);
}

static double ring_height(const struct flow *flow) {
    return flow->kind == FLOW_COLLISION ? -colliding_height : 0;
}

/* Of the colliding rings, this is the lower. It is cut off at z = 0, where the other begins. */
static struct column ring_column(const struct flow *flow, int64_t x, int64_t y) {
    const double half = flow->spacing / 2;
    double slope = 0;
    const double out =
        half * hypot((double)x, (double)y) - ring_radius(flow, atan2((double)y, (double)x), &slope);
    const double room = pow(section_reach * narrowed_deviation(flow), 2) - out * out;
    if (room <= 0) return (struct column){x, y, 0, 0};
    const double first = ceil((ring_height(flow) - sqrt(room)) / flow->spacing - 0.5);
    double last = floor((ring_height(flow) + sqrt(room)) / flow->spacing - 0.5);
    if (flow->kind == FLOW_COLLISION) last = fmin(last, -1);
    return (struct column){x, y, 2 * (int64_t)first + 1, (int64_t)(last - first + 1)};
}

static int64_t columns_across(const struct flow *flow) {
    if (flow->kind == FLOW_TAYLOR_GREEN) return flow->cells;
    return flow->kind == FLOW_HILL ? 2 * flow->cells : 4 * flow->cells;
}

static struct column column_at(const struct flow *flow, int64_t index) {
    const int64_t across = columns_across(flow);
    const int64_t x = 2 * (index / across) + 1;
    const int64_t y = 2 * (index % across) + 1;
    if (flow->kind == FLOW_TAYLOR_GREEN) return (struct column){x, y, 1, across};
    return (flow->kind == FLOW_HILL ? hill_column : ring_column)(flow, x - across, y - across);
}

/* Unit radius and speed: the vorticity is 15/2 (-y, x, 0). */
static void hill_strength(const struct flow *flow, struct column at, double strength[3]) {
    const double half = 1 / (double)(2 * flow->cells);
    const double weight = 7.5 * half * pow(2 * half, 3);
    strength[0] = -weight * (double)at.y;
    strength[1] = weight * (double)at.x;
}

/* The curl of (sin x cos y cos z, -cos x sin y cos z, 0), less the smoothing of the cores. */
static void taylor_green_strength(const struct flow *flow, const double r[3], double strength[3]) {
    const double weight = pow(flow->spacing, 3) * exp(1.5 * pow(flow->core_size, 2));
    strength[0] = -weight * cos(r[0]) * sin(r[1]) * sin(r[2]);
    strength[1] = -weight * sin(r[0]) * cos(r[1]) * sin(r[2]);
    strength[2] = 2 * weight * sin(r[0]) * sin(r[1]) * cos(r[2]);
}

/* The vortex lines follow the wave, so they close. */
static void ring_strength(const struct flow *flow, const double r[3], double strength[3]) {
    const double variance = pow(narrowed_deviation(flow), 2);
    const double radius = hypot(r[0], r[1]);
    double slope = 0;
    const double out = radius - ring_radius(flow, atan2(r[1], r[0]), &slope);
    const double square = out * out + pow(r[2] - ring_height(flow), 2);
    const double weight =
        pow(flow->spacing, 3) * exp(-square / (2 * variance)) / (2 * M_PI * variance) / radius;
    strength[0] = weight * (slope * r[0] / radius - r[1]);
    strength[1] = weight * (slope * r[1] / radius + r[0]);
}

static void make_row(const struct flow *flow, enum role role, struct column at, int64_t level,
                     double row[3]) {
    const double half = flow->spacing / 2;
    const double r[3] = {half * (double)at.x, half * (double)at.y,
                         half * (double)(at.lowest + 2 * level)};
    for (int a = 0; a < 3; a++)
        row[a] = role == ROLE_POSITION ? r[a] : 0;
    if (role == ROLE_POSITION) return;
    if (flow->kind == FLOW_HILL)
        hill_strength(flow, at, row);
    else
        (flow->kind == FLOW_TAYLOR_GREEN ? taylor_green_strength : ring_strength)(flow, r, row);
}

/* Each particle of the lower colliding ring is followed by its mirror image. */
static int64_t copies_of(const struct flow *flow) {
    return flow->kind == FLOW_COLLISION ? 2 : 1;
}

void flow_make(const struct flow *flow, enum role role, int64_t first, int64_t count,
               void (*put)(void *sink, double value), void *sink) {
    const int64_t copies = copies_of(flow);
    const int64_t end = first + count;
    for (int64_t index = 0, before = 0; before < end; index++) {
        const struct column at = column_at(flow, index);
        const int64_t rows = copies * at.count;
        for (int64_t i = first > before ? first - before : 0; i < rows && before + i < end; i++) {
            double row[3];
            make_row(flow, role, at, i / copies, row);
            for (int a = 0; a < 3; a++)
                put(sink,
                    i % copies == 1 && (a == 2) == (role == ROLE_POSITION) ? -row[a] : row[a]);
        }
        before += rows;
    }
}

/* A ring's section needs a spacing of at most 0.8 of its deviation. Its volume narrows with the
 * cores, so the count is found by trial. */
static int64_t cells_for_rings(struct flow flow, double particles) {
    for (flow.cells = (int64_t)ceil(1.25 / deviation_of(flow.kind));; flow.cells++) {
        flow.core_size = flow.spacing = 1 / ((double)flow.cells + 0.5);
        const double section = M_PI * pow(section_reach * narrowed_deviation(&flow), 2);
        if ((double)copies_of(&flow) * 2 * M_PI * section >= particles * pow(flow.spacing, 3))
            return flow.cells;
    }
}

struct flow flow_of(enum flow_kind kind, int64_t particles) {
    struct flow flow = {.kind = kind, .period = kind == FLOW_TAYLOR_GREEN ? 2 * M_PI : 0};
    if (kind == FLOW_HILL)
        flow.cells = llround(fmax(1, cbrt(0.75 / M_PI * (double)particles)));
    else if (kind == FLOW_TAYLOR_GREEN)
        flow.cells = llround(fmax(4, cbrt((double)particles)));
    else
        flow.cells = cells_for_rings(flow, (double)particles);
    flow.spacing = (flow.period > 0 ? flow.period : 1) / (double)flow.cells;
    flow.core_size = (kind == FLOW_TAYLOR_GREEN ? taylor_green_core : 1) * flow.spacing;
    const int64_t across = columns_across(&flow);
    for (int64_t index = 0; index < across * across && particles > 0; index++)
        flow.particles += copies_of(&flow) * column_at(&flow, index).count;
    return flow;
}
