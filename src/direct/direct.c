#include "direct/direct.h"

#include "direct/tensor.h"
#include "runtime/pacing.h"

enum {
    CPU_WORKING_BYTES = 8 << 20, /* so that the CPU back end holds no second copy of the data */
    MAX_SPLITS = 256,
    MAX_SPLITS_FOR_FEW_POINTS = 2048,
    REPRODUCIBLE_SPLITS = 16,
    LONG_PIECE = 1 << 18 /* of sources: enough to fill a GPU with few points */
};

static nbc_status vacate(void *owner) {
    nbc_direct *direct = owner;
    NBC_RELEASE_ALL(direct->buffers);
    direct->packed_sources = direct->packed_points = (nbc_contents){0};
    nbc_release_system_tasks(&direct->system_tasks);
    return NBC_OK;
}

static size_t cached_bytes(const void *owner) {
    return NBC_BYTES_IN(((const nbc_direct *)owner)->buffers);
}

void nbc_open_direct(nbc_direct *direct, nbc_context *context) {
    *direct = (nbc_direct){.context = context, .tenant = {direct, vacate, cached_bytes, NULL}};
    nbc_add_tenant(context, &direct->tenant);
}

void nbc_close_direct(nbc_direct *direct) {
    (void)vacate(direct);
    nbc_remove_tenant(direct->context, &direct->tenant);
}

static bool has_few_points_for_gpu(const nbc_context *context, const nbc_plan *plan) {
    return plan->has_few_points && context->device->info.kind == NBC_GPU_DEVICE;
}

/* Few points take the loop for short tasks, as systems do. */
static nbc_status ready_loop(nbc_context *context, const nbc_plan *plan, nbc_set_kind kind,
                             nbc_shape *shape) {
    return nbc_ready_variant(context, nbc_variant_for(plan, kind),
                             plan->has_systems || has_few_points_for_gpu(context, plan), shape);
}

nbc_status nbc_ready_direct(nbc_context *context, const nbc_plan *plan, nbc_shape *shape) {
    for (int kind = NBC_SOURCE_KINDS - 1; kind >= 0; kind--) {
        if (plan->global.sets[kind].count > 0 ||
            (kind == NBC_PARTICLES && !nbc_has_filaments(&plan->global)))
            NBC_TRY(ready_loop(context, plan, kind, shape));
    }
    return NBC_OK;
}

/* Splitting the sources over groups is what fills a device when the points are few. */
static int64_t choose_splits(const nbc_context *context, const nbc_plan *plan, nbc_shape shape,
                             int64_t points, int64_t tiles) {
    if (plan->has_systems) return 1;
    if (plan->physics.reproducible)
        return context->device == context->host ? 1 : nbc_clamp(tiles / 4, 1, REPRODUCIBLE_SPLITS);
    const int64_t tasks = nbc_max(1, nbc_divide_up(points, shape.span));
    const int64_t wanted = nbc_divide_up(shape.groups_wanted, tasks);
    /* Starting and adding up a split costs about as much as half a tile. A GPU takes as many short
     * splits as it needs to be full. It takes more only if each of them is long. */
    const int64_t most = context->device == context->host
                             ? nbc_divide_up(tiles, 8)
                             : nbc_clamp(nbc_divide_up(wanted, 3), nbc_divide_up(tiles, 16), tiles);
    const int64_t limit =
        has_few_points_for_gpu(context, plan) ? MAX_SPLITS_FOR_FEW_POINTS : MAX_SPLITS;
    return nbc_clamp(wanted, 1, nbc_min(most, limit));
}

static int64_t sums_bytes(const nbc_plan *plan, int64_t splits) {
    return splits * 2 * NBC_COMPONENTS(plan->variant.mode) *
           (int64_t)nbc_real_size(plan->variant.is_double);
}

static void choose_pieces(const nbc_context *context, const nbc_plan *plan, int64_t sources,
                          int64_t points, nbc_pieces *pieces) {
    const int64_t record = (int64_t)nbc_record_bytes(plan);
    const int64_t largest = (int64_t)context->device->info.largest_buffer;
    const bool is_host = context->device == context->host;
    int64_t memory = (int64_t)nbc_memory_budget(context);
    if (is_host) memory = nbc_min(memory, CPU_WORKING_BYTES);

    const int64_t fitting =
        nbc_max(1, nbc_min(memory / 2, largest) / record / NBC_TILE - 1) * NBC_TILE;
    pieces->sources = plan->is_ring ? sources : nbc_min(sources, fitting);
    /* A few points, as a check has, are not worth holding a second copy of all the sources. */
    if (has_few_points_for_gpu(context, plan) && !plan->is_ring)
        pieces->sources = nbc_min(
            pieces->sources, nbc_max(LONG_PIECE, nbc_divide_up(sources / 4, NBC_TILE) * NBC_TILE));
    pieces->splits = choose_splits(
        context, plan, pieces->shape, points,
        nbc_divide_up(plan->physics.reproducible ? sources : pieces->sources, NBC_TILE));

    const int64_t left = nbc_max(memory / 2, memory - (pieces->sources + NBC_TILE) * record);
    const int64_t fixed =
        (int64_t)nbc_point_bytes(plan) + (is_host ? 0 : 9 * (int64_t)sizeof(double));
    const int64_t wanted = nbc_min(points, pieces->shape.span);
    while (!plan->physics.reproducible && pieces->splits > 1 &&
           wanted * (fixed + sums_bytes(plan, pieces->splits)) > left) {
        pieces->splits /= 2;
    }
    pieces->points =
        nbc_clamp(nbc_min(left, largest) / (fixed + sums_bytes(plan, pieces->splits)), 1, points);
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Whether the tiles fit follows from this sum's sizes, and not from what earlier sums left. */
nbc_status nbc_cut_pieces(nbc_direct *direct, const nbc_plan *plan, int64_t sources, int64_t points,
                          nbc_pieces *pieces) {
    nbc_context *context = direct->context;
    nbc_sum_buffers *buffers = &direct->buffers;
    *pieces = (nbc_pieces){.points = 1};
    NBC_TRY(nbc_ready_direct(context, plan, &pieces->shape));
    choose_pieces(context, plan, sources, points, pieces);

    const size_t budget = nbc_memory_budget(context);
    const size_t source_bytes = (size_t)(pieces->sources + NBC_TILE) * nbc_record_bytes(plan);
    const size_t point_bytes = (size_t)pieces->points * nbc_point_bytes(plan);
    const size_t sum_bytes = (size_t)(pieces->points * sums_bytes(plan, pieces->splits));
    size_t tile_bytes = 0;
    if (pieces->sources == plan->global.sets[NBC_PARTICLES].count && points > 0)
        NBC_TRY(nbc_size_tiles(context, plan, pieces->sources, pieces->points, &tile_bytes));
    if (source_bytes + point_bytes + sum_bytes + tile_bytes > budget) tile_bytes = 0;
    pieces->may_tile = tile_bytes > 0;

    const size_t needed = source_bytes + point_bytes + sum_bytes + tile_bytes;
    const size_t if_kept = larger(source_bytes, buffers->sources.capacity) +
                           larger(point_bytes, buffers->points.capacity) +
                           larger(sum_bytes, buffers->sums.capacity) +
                           larger(tile_bytes, buffers->tiles.capacity);
    if (if_kept > larger(needed, budget)) NBC_TRY(vacate(direct));
    if (needed + nbc_other_caches(context, &direct->tenant) > budget)
        NBC_TRY(nbc_evict_other_caches(context, &direct->tenant));
    if (buffers->sources.capacity < source_bytes) direct->packed_sources = (nbc_contents){0};
    if (buffers->points.capacity < point_bytes) direct->packed_points = (nbc_contents){0};
    NBC_TRY(nbc_reserve(&buffers->sources, context->device, source_bytes));
    NBC_TRY(nbc_reserve(&buffers->points, context->device, point_bytes));
    NBC_TRY(nbc_reserve(&buffers->sums, context->device, sum_bytes));
    return nbc_reserve(&buffers->tiles, context->device, tile_bytes);
}

static nbc_status load_points(nbc_direct *direct, const nbc_plan *plan, const nbc_pieces *pieces,
                              const nbc_set *targets, nbc_range rows, nbc_sum *sum) {
    *sum = (nbc_sum){.variant = plan->variant,
                     .shape = pieces->shape,
                     .job = {.points = rows.count,
                             .splits = pieces->splits,
                             .rounding = nbc_field_rounding(plan, plan->variant.is_double)},
                     .sources = direct->buffers.sources.handle,
                     .points = direct->buffers.points.handle,
                     .sums = direct->buffers.sums.handle};
    return nbc_pack_points(direct->context, plan, targets, rows, &direct->buffers.points,
                           &direct->packed_points);
}

static nbc_status zero_sums(const nbc_direct *direct, const nbc_plan *plan, const nbc_sum *sum) {
    return nbc_zero(&direct->buffers.sums,
                    (size_t)(sum->job.points * sums_bytes(plan, sum->job.splits)));
}

nbc_status nbc_begin_piece(nbc_direct *direct, const nbc_plan *plan, const nbc_pieces *pieces,
                           const nbc_set *targets, nbc_range rows, nbc_sum *sum) {
    NBC_TRY(load_points(direct, plan, pieces, targets, rows, sum));
    return zero_sums(direct, plan, sum);
}

nbc_status nbc_choose_loop(nbc_context *context, const nbc_plan *plan, nbc_set_kind kind,
                           nbc_sum *sum) {
    sum->variant = nbc_variant_for(plan, kind);
    NBC_TRY(ready_loop(context, plan, kind, &sum->shape));
    sum->job.span = sum->shape.span;
    return NBC_OK;
}

static nbc_status load_sources(nbc_direct *direct, const nbc_plan *plan, const nbc_set *set,
                               nbc_range rows) {
    return nbc_pack_sources(direct->context, plan, set, rows, &direct->buffers.sources,
                            &direct->packed_sources);
}

/* A piece is loaded with a tile to spare, as a system's last tile may begin just inside it. */
static nbc_status add_sources(nbc_direct *direct, const nbc_plan *plan, const nbc_set *set,
                              nbc_sum sum, int64_t piece) {
    const int64_t end = sum.job.sources.first + sum.job.sources.count;
    for (int64_t first = sum.job.sources.first; first < end; first += piece) {
        sum.job.first_loaded = first;
        sum.job.window = (nbc_range){first, nbc_min(piece, end - first)};
        NBC_TRY(load_sources(direct, plan, set,
                             (nbc_range){first, nbc_min(piece + NBC_TILE, end - first)}));
        NBC_TRY(plan->has_systems ? nbc_run_system_tasks(direct->context, &direct->system_tasks,
                                                         sum, plan->launches_each_system)
                                  : nbc_run_dense(direct->context, sum));
    }
    return NBC_OK;
}

static nbc_status offer_to_tensor_cores(nbc_direct *direct, const nbc_plan *plan,
                                        const nbc_set *particles, nbc_sum *sum) {
    sum->job.sources = (nbc_range){0, particles->summary.count};
    NBC_TRY(load_sources(direct, plan, particles, sum->job.sources));
    const double start = nbc_now();
    NBC_TRY(nbc_try_tensor_cores(direct->context, sum, &direct->buffers.tiles,
                                 nbc_cube_around_particles(plan)));
    direct->context->seconds.device += nbc_now() - start;
    return NBC_OK;
}

nbc_status nbc_direct_sum(nbc_direct *direct, const nbc_plan *plan, const nbc_sources *sources,
                          const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                          nbc_usage *usage) {
    nbc_context *context = direct->context;
    const int64_t points = targets->summary.count;
    int64_t most = 1;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        most = nbc_max(most, sources->of[kind]->summary.count);
    }
    nbc_pieces pieces;
    NBC_TRY(nbc_cut_pieces(direct, plan, most, points, &pieces));
    usage->block_size = pieces.shape.block_size;
    for (int64_t first = 0; first < points; first += pieces.points) {
        const nbc_range rows = {first, nbc_min(pieces.points, points - first)};
        nbc_sum sum;
        NBC_TRY(load_points(direct, plan, &pieces, targets, rows, &sum));
        if (pieces.may_tile)
            NBC_TRY(offer_to_tensor_cores(direct, plan, sources->of[NBC_PARTICLES], &sum));
        usage->used_tensor_cores |= sum.tiles != NULL;
        NBC_TRY(zero_sums(direct, plan, &sum));
        for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
            sum.job.sources = (nbc_range){0, sources->of[kind]->summary.count};
            if (sum.job.sources.count == 0) continue;
            if (!sum.tiles) NBC_TRY(nbc_choose_loop(context, plan, kind, &sum));
            if (plan->has_systems)
                NBC_TRY(nbc_list_system_tasks(context, &direct->system_tasks, sources->systems,
                                              rows, &sum));
            NBC_TRY(add_sources(direct, plan, sources->of[kind], sum, pieces.sources));
        }
        NBC_TRY(nbc_deliver(context, plan, &sum, first, NULL, outputs));
    }
    return NBC_OK;
}
