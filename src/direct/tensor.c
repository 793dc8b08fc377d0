#include "direct/tensor.h"

#include "kernels/gpu_shape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    int64_t fewest_sources; /* for tiles so small that few pairs are near */
    double most_near_share; /* as a near pair costs two plain ones, on top of a far one */
    double agreement;       /* with the plain loop, which a sum that nearly cancels misses */
} limits[2] = {{1 << 16, 0.12, 7e-7}, {1 << 17, 0.08, 1e-14}}; /* single, double */

/* Below these, sorting the sources and trying the sample cost more than is gained. */
static const int64_t fewest_points = 1 << 13;
static const double fewest_pairs = 0x1p31;

enum { TILES_IN_A_LONG_SPLIT = 64 };

/* For tests: the tensor cores are then taken even where they would be slower. */
static bool is_forced(void) {
    const char *setting = getenv("NBC_TENSOR_CORES");
    return setting && strcmp(setting, "always") == 0;
}

static bool has_kernel(nbc_variant variant) {
    return NBC_COMPONENTS(variant.mode) == 3 ||
           (variant.mode == NBC_WITH_GRADIENT && !variant.is_double);
}

static bool suits(const nbc_context *context, const nbc_plan *plan, int64_t sources,
                  int64_t points) {
    const bool is_large = sources >= limits[plan->variant.is_double].fewest_sources &&
                          points >= fewest_points &&
                          (double)sources * (double)points >= fewest_pairs;
    return context->options.block_size == 0 && !plan->physics.reproducible && !plan->has_systems &&
           !plan->is_ring && !nbc_has_filaments(&plan->global) && has_kernel(plan->variant) &&
           sources < INT32_MAX - NBC_TENSOR_TILE &&
           (is_large || (sources > 0 && points > 0 && is_forced()));
}

nbc_grid nbc_cube_around_particles(const nbc_plan *plan) {
    const nbc_frame *frame = &plan->frame;
    const nbc_survey *survey = &plan->global.sets[NBC_PARTICLES].column[NBC_POSITIONS].survey;
    nbc_grid cube = {.width = 0x1p-80};
    for (int axis = 0; axis < 3; axis++) {
        cube.corner[axis] = (survey->lowest[axis] - frame->origin[axis]) * frame->length_scale;
        cube.width =
            fmax(cube.width, (survey->highest[axis] - frame->origin[axis]) * frame->length_scale -
                                 cube.corner[axis]);
    }
    return cube;
}

nbc_status nbc_size_tiles(nbc_context *context, const nbc_plan *plan, int64_t sources,
                          int64_t points, size_t *bytes) {
    const nbc_sum sum = {.variant = plan->variant,
                         .job = {.points = points, .sources = {0, sources}}};
    bool may = false;
    *bytes = 0;
    if (suits(context, plan, sources, points))
        NBC_TRY(nbc_may_use_tensor_cores(context, sum.variant.is_double, &may));
    return may ? context->device->backend->size_tiles(context->device, &sum, bytes) : NBC_OK;
}

nbc_status nbc_try_tensor_cores(nbc_context *context, nbc_sum *sum, const nbc_buffer *tiles,
                                nbc_grid cube) {
    nbc_device *device = context->device;
    nbc_sum tiled = *sum;
    nbc_tensor_trial trial;
    tiled.tiles = tiles->handle;
    NBC_TRY(device->backend->make_tiles(device, &tiled, tiles->capacity, &cube, &trial));
    const double agreement = limits[sum->variant.is_double].agreement;
    const bool agrees = trial.difference[0] <= agreement * trial.size[0] &&
                        trial.difference[1] <= agreement * trial.size[1];
    const bool pays = trial.near_share <= limits[sum->variant.is_double].most_near_share;
    if (!agrees || !(pays || is_forced())) return NBC_OK;

    tiled.job.span = tiled.shape.span = tiled.shape.block_size = NBC_TENSOR_BLOCK;
    tiled.job.tasks = (nbc_range){0, nbc_divide_up(sum->job.points, NBC_TENSOR_BLOCK)};
    /* More splits than fill the device shorten the idle end of each launch, while they stay long.
     */
    const int64_t tile_count = nbc_divide_up(sum->job.sources.count, NBC_TENSOR_TILE);
    const int64_t wanted = nbc_max(nbc_divide_up(tiled.shape.groups_wanted, tiled.job.tasks.count),
                                   tile_count / TILES_IN_A_LONG_SPLIT);
    tiled.job.splits = nbc_min(wanted, nbc_min(sum->job.splits, tile_count));
    *sum = tiled;
    return NBC_OK;
}
