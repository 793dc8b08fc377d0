/* The direct sum: every piece of the field points against every piece of the sources. On a GPU
 * there is usually one of each. */
#include "core/solver.h"

#include <math.h>

enum {
    CPU_WORKING_BYTES = 8 << 20, /* so that the CPU back end holds no second copy of the data */
    MAX_SPLITS = 256,
    REPRODUCIBLE_SPLITS = 16
};

typedef struct {
    int64_t sources, points, splits;
    bool may_tile;
} piece_sizes;

size_t nbc_working_memory(const nbc_solver *solver) {
    const double limit = solver->options.memory_limit > 0 ? solver->options.memory_limit : INFINITY;
    return (size_t)fmin(limit, 0.8 * (double)solver->device->info.memory);
}

/* Splitting the sources over groups is what fills a device when the points are few. */
static int64_t choose_splits(const nbc_solver *solver, int64_t tiles) {
    const nbc_plan *plan = &solver->plan;
    if (plan->has_systems) return 1;
    if (solver->whole.physics.reproducible)
        return solver->device == solver->host ? 1 : nbc_clamp(tiles / 4, 1, REPRODUCIBLE_SPLITS);
    const int64_t tasks = nbc_max(1, nbc_divide_up(plan->points, plan->shape.span));
    const int64_t wanted = nbc_divide_up(plan->shape.groups_wanted, tasks);
    /* Starting and adding up a split costs about as much as half a tile. A GPU pays that as far as
     * it must to be full, and beyond only for splits that are long. */
    const int64_t most = solver->device == solver->host
                             ? nbc_divide_up(tiles, 8)
                             : nbc_clamp(nbc_divide_up(wanted, 3), nbc_divide_up(tiles, 16), tiles);
    return nbc_clamp(wanted, 1, nbc_min(most, MAX_SPLITS));
}

static int64_t sums_bytes(const nbc_plan *plan, int64_t splits) {
    return splits * 2 * NBC_COMPONENTS(plan->variant.mode) *
           (int64_t)nbc_real_size(plan->variant.is_double);
}

static piece_sizes choose_pieces(const nbc_solver *solver) {
    const nbc_plan *plan = &solver->plan;
    const int64_t record = (int64_t)nbc_record_bytes(plan);
    const int64_t largest = (int64_t)solver->device->info.largest_buffer;
    int64_t memory = (int64_t)nbc_working_memory(solver);
    if (solver->device == solver->host) memory = nbc_min(memory, CPU_WORKING_BYTES);

    int64_t most = 1;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        most = nbc_max(most, plan->has_systems ? solver->sets[kind].summary.count
                                               : solver->whole.sets[kind].count);
    }
    piece_sizes sizes = {0};
    sizes.sources =
        plan->is_ring
            ? nbc_ring_rows(solver)
            : nbc_min(most,
                      nbc_max(1, nbc_min(memory / 2, largest) / record / NBC_TILE - 1) * NBC_TILE);
    sizes.splits = choose_splits(
        solver, nbc_divide_up(solver->whole.physics.reproducible ? most : sizes.sources, NBC_TILE));

    const int64_t left = nbc_max(memory / 2, memory - (sizes.sources + NBC_TILE) * record);
    const int64_t fixed = (int64_t)nbc_point_bytes(plan) +
                          (solver->device == solver->host ? 0 : 9 * (int64_t)sizeof(double));
    const int64_t wanted = nbc_min(plan->points, plan->shape.span);
    while (!solver->whole.physics.reproducible && sizes.splits > 1 &&
           wanted * (fixed + sums_bytes(plan, sizes.splits)) > left) {
        sizes.splits /= 2;
    }
    sizes.points = nbc_max(1, nbc_min(plan->points, nbc_min(left, largest) /
                                                        (fixed + sums_bytes(plan, sizes.splits))));
    return sizes;
}

static nbc_status reserve_packed(nbc_solver *solver, int which, size_t bytes, nbc_contents *held) {
    nbc_buffer *buffer = &solver->on_device.buffer[which];
    if (buffer->capacity < bytes) *held = (nbc_contents){0};
    return nbc_reserve(buffer, solver->device, bytes);
}

size_t nbc_direct_bytes(const nbc_solver *solver) {
    size_t bytes = 0;
    for (int b = 0; b < NBC_DIRECT_BUFFERS; b++) {
        bytes += solver->on_device.buffer[b].capacity;
    }
    return bytes;
}

void nbc_release_direct(nbc_solver *solver) {
    nbc_device_state *state = &solver->on_device;
    nbc_release_all(state->buffer, NBC_DIRECT_BUFFERS);
    state->sources = state->points = (nbc_contents){0};
}

/* Whether tiles fit follows from this sum's sizes, and not from what earlier ones left. */
static nbc_status make_room(nbc_solver *solver, piece_sizes *sizes) {
    const nbc_plan *plan = &solver->plan;
    const size_t memory = nbc_working_memory(solver);
    nbc_device_state *state = &solver->on_device;
    size_t bytes[NBC_DIRECT_BUFFERS] = {
        [NBC_SOURCES_BUFFER] = (size_t)(sizes->sources + NBC_TILE) * nbc_record_bytes(plan),
        [NBC_POINTS_BUFFER] = (size_t)sizes->points * nbc_point_bytes(plan),
        [NBC_SUMS_BUFFER] = (size_t)(sizes->points * sums_bytes(plan, sizes->splits))};
    size_t needed = bytes[NBC_SOURCES_BUFFER] + bytes[NBC_POINTS_BUFFER] + bytes[NBC_SUMS_BUFFER];
    size_t tiles = 0;
    if (sizes->sources == solver->whole.sets[NBC_PARTICLES].count && plan->points > 0)
        NBC_TRY(nbc_size_tiles(solver, sizes->sources, sizes->points, &tiles));
    sizes->may_tile = tiles > 0 && needed + tiles <= memory;
    if (sizes->may_tile) needed += bytes[NBC_TILES_BUFFER] = tiles;

    size_t excess = 0;
    for (int b = 0; b < NBC_DIRECT_BUFFERS; b++) {
        if (state->buffer[b].capacity > bytes[b]) excess += state->buffer[b].capacity - bytes[b];
    }
    if (excess > 0 && needed + excess > memory) nbc_release_direct(solver);
    nbc_make_way_for_direct(solver, needed);
    NBC_TRY(reserve_packed(solver, NBC_SOURCES_BUFFER, bytes[NBC_SOURCES_BUFFER], &state->sources));
    NBC_TRY(reserve_packed(solver, NBC_POINTS_BUFFER, bytes[NBC_POINTS_BUFFER], &state->points));
    for (int b = NBC_SUMS_BUFFER; b <= NBC_TILES_BUFFER; b++) {
        NBC_TRY(nbc_reserve(&state->buffer[b], solver->device, bytes[b]));
    }
    return plan->is_ring ? nbc_reserve_ring(solver) : NBC_OK;
}

/* A piece is loaded with a tile to spare, as a system's last tile may begin just inside it. */
static nbc_status sum_in_pieces(nbc_solver *solver, const nbc_set *set, nbc_sum sum,
                                nbc_range points, int64_t piece) {
    const double *cost_before = NULL;
    sum.job.sources = (nbc_range){0, set->summary.count};
    if (solver->plan.has_systems) NBC_TRY(nbc_list_systems(solver, points, &sum, &cost_before));
    const int64_t end = sum.job.sources.first + sum.job.sources.count;
    for (int64_t first = sum.job.sources.first; first < end; first += piece) {
        const nbc_range loaded = {first, nbc_min(piece + NBC_TILE, end - first)};
        sum.job.first_loaded = first;
        sum.job.window = (nbc_range){first, nbc_min(piece, end - first)};
        NBC_TRY(nbc_pack_sources(solver, set, loaded, &solver->on_device.buffer[NBC_SOURCES_BUFFER],
                                 &solver->on_device.sources));
        const double share = (double)sum.job.window.count / (double)sum.job.sources.count;
        NBC_TRY(cost_before ? nbc_run_systems(solver, sum, cost_before, share)
                            : nbc_run_dense(solver, sum));
    }
    return NBC_OK;
}

static nbc_status offer_to_tensor_cores(nbc_solver *solver, int64_t sources, nbc_sum *sum) {
    nbc_device_state *state = &solver->on_device;
    sum->job.sources = (nbc_range){0, sources};
    NBC_TRY(nbc_pack_sources(solver, nbc_acting_sources(solver, NBC_PARTICLES), sum->job.sources,
                             &state->buffer[NBC_SOURCES_BUFFER], &state->sources));
    const double start = nbc_now();
    NBC_TRY(nbc_try_tensor_cores(solver, sum, &state->buffer[NBC_TILES_BUFFER],
                                 nbc_cube_around_sources(solver)));
    solver->facts.device += nbc_now() - start;
    if (sum->tiles) solver->facts.used_tensor_cores = true;
    return NBC_OK;
}

static nbc_status start_sum(nbc_solver *solver, const nbc_set *field, nbc_range points,
                            piece_sizes sizes, nbc_sum *sum) {
    nbc_device_state *state = &solver->on_device;
    NBC_TRY(
        nbc_pack_points(solver, field, points, &state->buffer[NBC_POINTS_BUFFER], &state->points));
    if (sizes.may_tile) NBC_TRY(offer_to_tensor_cores(solver, sizes.sources, sum));
    return nbc_zero(&state->buffer[NBC_SUMS_BUFFER],
                    (size_t)(points.count * sums_bytes(&solver->plan, sum->job.splits)));
}

/* In a ring this goes through the motions even after a failure, as the other ranks wait for it. */
static nbc_status sum_piece(nbc_solver *solver, const nbc_set *field, piece_sizes sizes,
                            nbc_range points, const nbc_view outputs[NBC_OUTPUTS]) {
    const nbc_plan *plan = &solver->plan;
    const nbc_buffer *buffers = solver->on_device.buffer;
    nbc_sum sum = {.variant = plan->variant,
                   .job = {.points = points.count,
                           .splits = sizes.splits,
                           .rounding = nbc_field_rounding(solver, plan->variant.is_double)},
                   .sources = buffers[NBC_SOURCES_BUFFER].handle,
                   .points = buffers[NBC_POINTS_BUFFER].handle,
                   .sums = buffers[NBC_SUMS_BUFFER].handle};
    nbc_status status = start_sum(solver, field, points, sizes, &sum);
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        if (solver->whole.sets[kind].count == 0) continue;
        sum.variant = nbc_variant_for(plan, kind);
        if (status == NBC_OK && !sum.tiles)
            status = nbc_ready_variant(solver, sum.variant, plan->has_systems, &sum.shape);
        sum.job.span = sum.shape.span;
        if (plan->is_ring) {
            status = nbc_sum_ring(solver, kind, sum, status);
        } else if (status == NBC_OK) {
            status =
                sum_in_pieces(solver, nbc_acting_sources(solver, kind), sum, points, sizes.sources);
        }
    }
    sum.variant = plan->variant;
    return status == NBC_OK && points.count > 0 ? nbc_deliver(solver, &sum, points, NULL, outputs)
                                                : status;
}

nbc_status nbc_direct_sum(nbc_solver *solver, const nbc_set *field,
                          const nbc_view outputs[NBC_OUTPUTS]) {
    const nbc_plan *plan = &solver->plan;
    const double start = nbc_now();
    piece_sizes sizes = choose_pieces(solver);
    int64_t pieces = nbc_divide_up(plan->points, sizes.points);
    nbc_status status = make_room(solver, &sizes);
    if (plan->is_ring) {
        NBC_TRY(nbc_agree_and_tell(solver, status, pieces));
        pieces = nbc_highest_vote(solver);
    }
    nbc_begin_pace(solver, plan->pairs);
    for (int64_t piece = 0; piece < pieces && status == NBC_OK; piece++) {
        const int64_t first = nbc_min(piece * sizes.points, plan->points);
        status =
            sum_piece(solver, field, sizes,
                      (nbc_range){first, nbc_min(sizes.points, plan->points - first)}, outputs);
        if (plan->is_ring && piece + 1 < pieces) NBC_TRY(nbc_agree(solver, status));
    }
    solver->facts.compute += nbc_now() - start; /* before waiting for slower ranks */
    return nbc_agree(solver, nbc_alarm_on_failure(solver, status));
}
