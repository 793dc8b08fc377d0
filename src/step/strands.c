#include "step/strands.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "step/columns.h"

/* Bounds the host's memory, at 2 GB. */
static const double most_particles = 0x1p24;

/* In the order of the sets' columns. */
typedef struct {
    double start[3], end[3], strength, radius;
} segment;

typedef struct {
    double position[3], strength[3], core;
} particle;

/* On the centre line of a thin unit ring, cores of size c induce (ln(8/c) - d)/(4 pi), where d is
 * ln 2 plus the mean of ln(rho/c) over a core. Kelvin's ring, whose uniform section has the radius
 * R, moves at (ln(8/R) - 1/4)/(4 pi). This is the c/R at which the two agree. */
static double core_per_radius(int law) {
    const double euler = 0.57721566490153286;
    const double d = law == NBC_ROSENHEAD     ? 1
                     : law == NBC_WINCKELMANS ? 0.5
                                              : 1 + (M_LN2 - euler) / 2;
    return exp(0.25 - d);
}

/* None is longer than a core, and each becomes two particles. */
static double pieces_of(const segment *s, double core) {
    const double *a = s->start;
    const double *b = s->end;
    return ceil(hypot(b[0] - a[0], hypot(b[1] - a[1], b[2] - a[2])) / core);
}

/* By Gauss's rule of two points on each piece. Returns the end of what it has written. */
static particle *lay_strand(const segment *s, double core, particle *to) {
    const int64_t pieces = (int64_t)pieces_of(s, core);
    for (int64_t piece = 0; piece < pieces; piece++) {
        for (int side = -1; side <= 1; side += 2, to++) {
            const double along = ((double)piece + 0.5 + side / sqrt(12)) / (double)pieces;
            for (int a = 0; a < 3; a++) {
                const double span = s->end[a] - s->start[a];
                to->position[a] = s->start[a] + along * span;
                to->strength[a] = s->strength * span / (double)(2 * pieces);
            }
            to->core = core;
        }
    }
    return to;
}

static nbc_status fetch_own(nbc_simulation *sim, nbc_buffer *all, int64_t count, int64_t first) {
    enum { NUMBERS = sizeof(segment) / sizeof(double) };
    nbc_context *context = sim->context;
    int64_t offset = first * NUMBERS;
    NBC_TRY(nbc_reserve(all, context->host, (size_t)count * sizeof(segment)));
    NBC_TRY(nbc_zero(all, (size_t)count * sizeof(segment)));
    for (int c = 0; c <= NBC_WIRE_RADII; c++) {
        const nbc_view from = nbc_column(sim->segments, c);
        const nbc_view to = {context->host, all->handle, {true, offset, NUMBERS, 1}, from.columns};
        if (from.device)
            NBC_TRY(nbc_copy(to, from, sim->segments->summary.count, &context->staging));
        offset += from.columns;
    }
    return NBC_OK;
}

/* Collective: gives each rank all segments, in their order. */
static nbc_status gather_segments(nbc_simulation *sim, nbc_buffer *all, int64_t *count) {
    nbc_context *context = sim->context;
    const int64_t own = sim->segments->summary.count;
    double before = (double)own;
    double total = (double)own;
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_SUM_BEFORE, &before));
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_SUM, &total));
    *count = (int64_t)total;
    NBC_TRY(nbc_agree(context, fetch_own(sim, all, *count, (int64_t)before)));
    for (int rank = 0; rank < context->comm.size; rank++) {
        nbc_range rows = {(int64_t)before, own};
        NBC_TRY(nbc_broadcast(context, &rows, sizeof rows, rank));
        NBC_TRY(nbc_broadcast(context, (segment *)all->handle + rows.first,
                              (size_t)rows.count * sizeof(segment), rank));
    }
    return NBC_OK;
}

static nbc_array array_of(const double *first) {
    return (nbc_array){first, NBC_FLOAT64, NBC_HOST, sizeof(particle) / sizeof(double), 1};
}

static nbc_status make_particles(nbc_simulation *sim, const segment *segments, int64_t count) {
    nbc_context *context = sim->context;
    nbc_buffer *room = &sim->buffers.fetched;
    const double ratio = core_per_radius(sim->plan.variant.law);
    double particles = 0;
    for (int64_t row = 0; row < count; row++) {
        if (segments[row].radius == 0)
            return NBC_REFUSE(&context->error,
                              "segment %lld has no radius, which segment_core smooth needs",
                              (long long)row);
        particles += 2 * pieces_of(&segments[row], ratio * segments[row].radius);
    }
    if (!(particles <= most_particles))
        return NBC_REFUSE(&context->error,
                          "the segments are too long for their radii: segment_core smooth would "
                          "make %.3g particles of them, and at most %.3g are allowed",
                          particles, most_particles);
    if (particles == 0) return NBC_OK;
    NBC_TRY(nbc_reserve(room, context->host, (size_t)particles * sizeof(particle)));
    particle *first = room->handle;
    particle *next = first;
    for (int64_t row = 0; row < count; row++) {
        next = lay_strand(&segments[row], ratio * segments[row].radius, next);
    }
    NBC_TRY(nbc_take_set(context, &sim->strands, next - first,
                         (nbc_array[NBC_MAX_COLUMNS]){array_of(first->position),
                                                      array_of(first->strength),
                                                      array_of(&first->core)}));
    return nbc_move_set(&sim->strands, nbc_state_device(sim), &context->staging);
}

/* The last rank has them all, so that the sources' order does not depend on the count of ranks. */
nbc_status nbc_lay_strands(nbc_simulation *sim) {
    nbc_context *context = sim->context;
    nbc_buffer segments = {0};
    int64_t count = 0;
    sim->strands.summary = (nbc_set_summary){0};
    sim->has_strands =
        sim->options.has_smooth_segments && sim->plan.global.sets[NBC_SEGMENTS].count > 0;
    if (!sim->has_strands) return NBC_OK;
    if (sim->plan.variant.law <= NBC_SINGULAR || sim->plan.variant.law >= NBC_SEGMENT)
        return NBC_REFUSE(&context->error, "segment_core smooth needs a smooth kernel (rosenhead, "
                                           "winckelmans or gaussian-erf)");
    nbc_status status = gather_segments(sim, &segments, &count);
    if (status == NBC_OK) {
        const bool is_last = context->comm.rank == context->comm.size - 1;
        status = nbc_agree(context, is_last ? make_particles(sim, segments.handle, count) : NBC_OK);
    }
    nbc_release(&segments);
    return status;
}

nbc_status nbc_use_strands(nbc_simulation *sim, nbc_sources *sources) {
    nbc_set *joined = &sim->joined;
    if (!sim->has_strands) return NBC_OK;
    joined->summary = (nbc_set_summary){0};
    NBC_TRY(nbc_append_particles(sim, joined, sources->of[NBC_PARTICLES], &joined->summary));
    NBC_TRY(nbc_append_particles(sim, joined, &sim->strands, &joined->summary));
    /* The segments keep their say in the precision. */
    joined->summary.column[NBC_POSITIONS].came_double |=
        sim->segments->summary.column[NBC_POSITIONS].came_double;
    sources->of[NBC_PARTICLES] = joined;
    sources->of[NBC_SEGMENTS] = &nbc_no_sources[NBC_SEGMENTS];
    return NBC_OK;
}
