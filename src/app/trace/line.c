#include "app/trace/line.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Row s gives the point of stage s; the last is the step's end. */
static const double tableau[STAGES][STAGES - 1] = {
    {0},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}};
static const double error_weights[STAGES] = {
    71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

/* In the line's scale. Shorter steps may err as much as this one, so that they can pass a kink in
 * the field, as at a wire's surface. */
static const double short_step = 1e-5;

/* A line has stalled if so many attempts take it less far than this, in its scale. It is trapped if
 * it takes too many, or goes too far, without reaching a new plane. */
enum { CHECKED_ATTEMPTS = 1000, LONGEST_TRANSIT = 300 };
static const double most_transit_attempts = 200; /* at an accuracy of 1; steps go as its 4th root */
static const double shortest_step = 1e-12;
static const double least_progress[2] = {1e-4, 0.1}; /* for a length; for transits */
static const double most_steps = 1e7;   /* that a length may take, at the line's pace */
static const double least_scale = 1e-6; /* in the length, or in 1 if that is less */

static bool counts_planes(const struct rules *rules) {
    return isinf(rules->length);
}

static void append(struct line *line, struct trail *trail, const double point[3], double fourth) {
    if (trail->count == trail->capacity) {
        const int64_t capacity = 2 * trail->capacity + 16;
        void *grown = realloc(trail->points, (size_t)capacity * sizeof *trail->points);
        if (!grown) {
            line->ending = OUT_OF_MEMORY;
            return;
        }
        trail->points = grown;
        trail->capacity = capacity;
    }
    memcpy(trail->points[trail->count], point, sizeof(double[3]));
    trail->points[trail->count++][3] = fourth;
}

static double radius_of(const double point[3]) {
    return sqrt(point[0] * point[0] + point[1] * point[1]);
}

/* Of the angles around the axis that a point at `phi` has, the nearest to the line's. */
static double theta_at(const struct line *line, const double point[3], double phi,
                       const struct axis_curve *axis) {
    if (!axis) return NAN;
    const double turns = phi / (2 * M_PI);
    const double place = (turns - floor(turns)) * AXIS_PLANES;
    const double *before = axis->at[(int)place % AXIS_PLANES];
    const double *after = axis->at[((int)place + 1) % AXIS_PLANES];
    const double part = place - floor(place);
    const double angle = atan2(point[2] - before[1] - part * (after[1] - before[1]),
                               radius_of(point) - before[0] - part * (after[0] - before[0]));
    return line->theta + remainder(angle - line->theta, 2 * M_PI);
}

static void check_region(struct line *line, const struct rules *rules) {
    const struct region *region = rules->region;
    const double r = radius_of(line->position);
    const double z = line->position[2];
    if (region
            ? r < region->r[0] || r > region->r[1] || z < region->z[0] || z > region->z[1]
            : counts_planes(rules) && norm(vector_of(line->position)) > DEFAULT_REACH * line->scale)
        line->ending = LEFT_REGION;
}

/* A line of a given length may go anywhere, so its scale follows it outwards. The length only
 * bounds that: a line that is to go further must not take other steps for it. */
static void grow_scale(struct line *line, const struct rules *rules) {
    if (counts_planes(rules)) return;
    const double least = least_scale * fmin(rules->length, 1);
    const double distance = fmax(norm(vector_of(line->position)), least);
    line->scale = fmin(rules->length, fmax(line->scale, distance));
}

void line_begin(struct line *line, const double start[3], const struct rules *rules) {
    *line = (struct line){
        .is_waiting = true, .phi = atan2(start[1], start[0]), .scale = norm(vector_of(start))};
    memcpy(line->position, start, sizeof line->position);
    grow_scale(line, rules);
    memcpy(line->asked, start, sizeof line->asked);
    line->free_step = short_step * line->scale;
    line->theta = theta_at(line, start, line->phi, rules->axis);
    if (line->scale == 0) line->ending = TRAPPED; /* the origin has no phi */
    check_region(line, rules);
}

static void keep_path(struct line *line, const struct rules *rules) {
    if (line->farthest < rules->path_crossings)
        append(line, &line->path, line->position, line->magnitude);
}

/* A line that starts on a plane is in the sector that it heads into. */
static void set_out(struct line *line, const struct rules *rules) {
    const double *x = line->position;
    const double heading = x[0] * line->slopes[0][1] - x[1] * line->slopes[0][0];
    const double nudged = line->phi + copysign(1e-12, heading);
    line->first_sector = line->sector = (int64_t)floor(nudged * rules->planes / (2 * M_PI));
    line->first_magnitude = line->magnitude;
    keep_path(line, rules);
}

enum crossing { GRAZES, LANDS, MISSES };

/* For a step that passes the plane at `angle`. If an end is near enough, its tangent gives the
 * crossing, and `distance` is that from the step's start. If not, `distance` is the step to try. */
static enum crossing find_crossing(const struct line *line, const struct rules *rules, double angle,
                                   double point[3], double *distance) {
    const double normal[3] = {-sin(angle), cos(angle), 0};
    const double *ends[2] = {line->position, line->asked};
    const double *tangents[2] = {line->slopes[0], line->slopes[STAGES - 1]};
    const double rates[2] = {dot(vector_of(normal), vector_of(tangents[0])),
                             dot(vector_of(normal), vector_of(tangents[1]))};
    if (fmax(fabs(rates[0]), fabs(rates[1])) < sqrt(rules->accuracy)) return GRAZES;
    const double gaps[2] = {-dot(vector_of(normal), vector_of(ends[0])) / rates[0],
                            -dot(vector_of(normal), vector_of(ends[1])) / rates[1]};
    const int nearer = !(fabs(gaps[0]) <= fabs(gaps[1]));
    const double near_enough = sqrt(rules->accuracy) * line->free_step;
    *distance = nearer * line->step + gaps[nearer];
    if (fabs(gaps[nearer]) <= near_enough) {
        for (int a = 0; a < 3; a++)
            point[a] = ends[nearer][a] + gaps[nearer] * tangents[nearer][a];
        return LANDS;
    }
    if (line->step <= near_enough) return GRAZES;
    if (!(*distance > 0 && *distance < line->step)) *distance = line->step / 2;
    return MISSES;
}

/* Whether the step, which ends at `phi`, may stand. If not, it has been shortened. */
static bool cross_planes(struct line *line, const struct rules *rules, double phi) {
    const double width = 2 * M_PI / rules->planes;
    const int64_t sector = (int64_t)floor(phi / width);
    if (sector == line->sector) return true;
    const int way = sector > line->sector ? 1 : -1;
    const double angle = width * (double)(line->sector + (way > 0));
    double point[3];
    double distance = line->step / 2;
    const enum crossing crossing = llabs(sector - line->sector) > 1
                                       ? MISSES
                                       : find_crossing(line, rules, angle, point, &distance);
    if (crossing == MISSES) {
        line->step = distance;
        return false;
    }
    line->sector = sector;
    const int64_t planes = llabs(sector - line->first_sector);
    line->has_turned_back |= planes <= line->farthest;
    if (crossing == GRAZES) return true;
    append(line, &line->crossings, point, theta_at(line, point, angle, rules->axis));
    if (line->ending == GOING && counts_planes(rules) && planes >= rules->crossings) {
        memcpy(line->asked, point, sizeof line->asked);
        line->step = distance;
        line->ending = ARRIVED;
    }
    return true;
}

static void move_on(struct line *line, const struct rules *rules, double phi) {
    const bool is_last = line->step == rules->length - line->length;
    memcpy(line->position, line->asked, sizeof line->position);
    memcpy(line->slopes[0], line->slopes[STAGES - 1], sizeof *line->slopes);
    line->length = is_last ? rules->length : line->length + line->step;
    line->phi = phi;
    grow_scale(line, rules);
    line->theta = theta_at(line, line->position, phi, rules->axis);
    keep_path(line, rules);
    if (llabs(line->sector - line->first_sector) > line->farthest) {
        line->farthest++;
        line->at_farthest = (struct mark){line->attempts, line->length};
    }
    if (line->ending == GOING) check_region(line, rules);
    if (line->ending == GOING && is_last) line->ending = ARRIVED;
}

/* Steps collapse around a wire, where the field is strong, and at a null. Past that, rounding
 * would choose the way. */
static void check_progress(struct line *line, const struct rules *rules) {
    const bool is_weak = line->magnitude < 1e-3 * line->first_magnitude;
    bool has_stalled = line->free_step < (is_weak ? short_step : shortest_step) * line->scale;
    if (++line->attempts % CHECKED_ATTEMPTS == 0) {
        const double progress = line->length - line->checked_length;
        has_stalled |= progress < least_progress[counts_planes(rules)] * line->scale;
        if (!counts_planes(rules) && progress / CHECKED_ATTEMPTS < rules->length / most_steps)
            line->ending = TOO_LONG;
        line->checked_length = line->length;
    }
    if (has_stalled) line->ending = is_weak ? MET_NULL : MET_WIRE;
    if (line->ending == GOING && counts_planes(rules) &&
        (line->attempts - line->at_farthest.attempts >
             (int64_t)(most_transit_attempts / sqrt(sqrt(rules->accuracy))) ||
         line->length - line->at_farthest.length > LONGEST_TRANSIT * line->scale))
        line->ending = TRAPPED;
}

/* The step's error over what is allowed. Noise in the sums shows in the estimate at about a
 * twentieth of its size. Where the direction swings, as across a null, the estimate says nothing.
 */
static double excess_of(const struct line *line, const struct rules *rules) {
    vector miss = {0};
    for (int s = 0; s < STAGES; s++) {
        if (dot(vector_of(line->slopes[s]), vector_of(line->slopes[0])) < 0.5) return INFINITY;
        miss = plus(miss, error_weights[s], vector_of(line->slopes[s]));
    }
    return norm(miss) * fmin(1, line->step / (short_step * line->scale)) /
           fmax(rules->accuracy, line->noise / 20);
}

/* Accepts or rejects the step. True if that has settled the next one's length too. */
static bool judge_step(struct line *line, const struct rules *rules) {
    const double excess = excess_of(line, rules);
    if (excess > 1 || line->step == line->free_step) {
        /* The estimate dips where the error changes sign, and a step grown on that would fail. */
        const double feared = fmax(excess, 0.8 * line->recent_excess);
        line->recent_excess = fmin(feared, 1);
        line->free_step = line->step * fmin(4, fmax(0.2, 0.9 / sqrt(sqrt(feared))));
    }
    if (excess > 1) return false;
    const double *from = line->position;
    const double *to = line->asked;
    const double phi =
        line->phi + atan2(from[0] * to[1] - from[1] * to[0], from[0] * to[0] + from[1] * to[1]);
    if (!cross_planes(line, rules, phi)) return true;
    move_on(line, rules, phi);
    return false;
}

static void begin_step(struct line *line, const struct rules *rules) {
    line->step = fmin(line->free_step, rules->length - line->length);
}

void line_take(struct line *line, const struct sample *field, const struct rules *rules) {
    line->magnitude = norm(field->value);
    if (!(line->magnitude > 0 && isfinite(line->magnitude))) {
        line->ending = line->magnitude == 0 ? MET_NULL : MET_WIRE;
        return;
    }
    const vector slope = times(1 / line->magnitude, field->value);
    memcpy(line->slopes[line->stage], &slope, sizeof slope);
    if (field->noise > line->noise * line->magnitude) line->noise = field->noise / line->magnitude;
    if (line->stage == 0) {
        set_out(line, rules);
        begin_step(line, rules);
    } else if (line->stage == STAGES - 1) {
        if (!judge_step(line, rules)) begin_step(line, rules);
        if (line->ending == GOING) check_progress(line, rules);
        line->stage = 0;
        line->noise = 0;
    }
    const double *weights = tableau[++line->stage];
    vector mean = {0};
    for (int s = 0; s < line->stage; s++)
        mean = plus(mean, weights[s], vector_of(line->slopes[s]));
    const vector asked = plus(vector_of(line->position), line->step, mean);
    memcpy(line->asked, &asked, sizeof asked);
}

/* On a flux surface, a mean with these smooth weights converges far faster than a plain one. */
double line_winding(const struct line *line) {
    const struct trail *crossings = &line->crossings;
    double sum = 0;
    double weights = 0;
    for (int64_t i = 1; i < crossings->count; i++) {
        const double t = (double)i / (double)crossings->count;
        const double weight = exp(-1 / (t * (1 - t)));
        sum += weight * (crossings->points[i][3] - crossings->points[i - 1][3]);
        weights += weight;
    }
    return line->ending == ARRIVED && !line->has_turned_back ? sum / weights / (2 * M_PI) : NAN;
}

void line_free(struct line *line) {
    free(line->path.points);
    free(line->crossings.points);
}
