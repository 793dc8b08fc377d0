#include "evaluate/sample.h"

#include "runtime/collective.h"
#include "runtime/launch.h"

#include <math.h>
#include <string.h>

enum { MERGED_RUNS = 32, MOST_RUNS = MERGED_RUNS * MERGED_RUNS, FEWEST_ROWS = 24 };

/* A point is not worth summing for its rounding, if that is under this part of the error allowed.
 */
static const double negligible_rounding = 1.0 / 64;

/* The strata of an output's arrays lie side by side: its result's, then its indicators'. */
static int64_t width_of(const nbc_evidence *evidence) {
    return (int64_t)(1 + evidence->indicators) * NBC_STRATA;
}

/* The array that the random points are drawn by. */
static int drawing_array(const nbc_evidence *evidence) {
    return evidence->indicators > 0;
}

static nbc_status merge(const nbc_evidence *evidence, nbc_merge_job job, const nbc_buffer *from,
                        nbc_buffer *to) {
    const int64_t strata = nbc_divide_up(job.runs, job.runs_each) * job.width;
    NBC_TRY(nbc_reserve(to, from->device, (size_t)strata * sizeof(nbc_stratum)));
    return NBC_LAUNCH(from->device, evidence->is_double, merge_strata, strata * NBC_PICKS, &job,
                      .from = from->handle, .to = to->handle);
}

/* Leaves this rank's strata in strata.own. A rank that left the output out has no rows. */
static nbc_status scan(nbc_context *context, const nbc_evidence *evidence, int output,
                       nbc_sample *sample) {
    const nbc_view result = evidence->of[output].result;
    nbc_device *device = result.device ? result.device : context->host;
    nbc_buffer *buffers = sample->strata.of_runs[device == context->host];
    const nbc_range points = {evidence->points.first, result.device ? evidence->points.count : 0};
    const int64_t rows = nbc_max(1, nbc_divide_up(points.count, NBC_STRATA));
    const int64_t most_runs = device->info.kind == NBC_GPU_DEVICE ? MOST_RUNS : MERGED_RUNS;
    nbc_strata_job job = {.points = points,
                          .rows_each = nbc_max(FEWEST_ROWS, nbc_divide_up(rows, most_runs)),
                          .width = width_of(evidence),
                          .spares_largest = true,
                          .is_sorted = evidence->sorted_rows != NULL};
    int64_t runs = nbc_divide_up(rows, job.rows_each);
    NBC_TRY(nbc_reserve(&buffers[0], device, (size_t)(runs * job.width) * sizeof(nbc_stratum)));
    for (int array = 0; array <= evidence->indicators; array++) {
        const nbc_view view = array == 0 ? result : evidence->of[output].indicator[array - 1];
        job.layout = view.layout;
        job.columns = view.columns;
        job.place = (int64_t)array * NBC_STRATA;
        job.draws = array == drawing_array(evidence);
        NBC_TRY(NBC_LAUNCH(device, evidence->is_double, scan_stratum, runs * NBC_STRATA, &job,
                           .array = view.handle, .strata = buffers[0].handle,
                           .rows = evidence->sorted_rows));
    }
    int side = 0;
    for (; runs > 1; runs = nbc_divide_up(runs, MERGED_RUNS), side = 1 - side) {
        NBC_TRY(merge(evidence, (nbc_merge_job){job.width, runs, MERGED_RUNS}, &buffers[side],
                      &buffers[1 - side]));
    }
    nbc_buffer *own = &sample->strata.own;
    const size_t bytes = (size_t)job.width * sizeof(nbc_stratum);
    NBC_TRY(nbc_reserve(own, context->host, bytes));
    NBC_TRY(nbc_reserve(&sample->strata.all, context->host, bytes * (size_t)context->comm.size));
    const int64_t draws = nbc_divide_up(sample->count, NBC_LARGEST_DRAW) + 1;
    NBC_TRY(nbc_reserve(&sample->strata.sorted, context->host,
                        (size_t)(draws * NBC_LARGEST_DRAW) * sizeof *sample->point));
    return nbc_read(&buffers[side], 0, own->handle, bytes);
}

static int64_t key_of(const nbc_sampled_point *point, bool by_place) {
    return by_place ? point->place : point->row;
}

/* A stable radix sort. The device waits for it, and qsort takes several times as long. */
static void sort_points(nbc_sample *sample, bool by_place) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    nbc_sampled_point *sorted = sample->strata.sorted.handle;
    int64_t bits = 0;
    for (int64_t at = 0; at < sample->count; at++) {
        bits |= key_of(&sample->point[at], by_place);
    }
    for (int shift = 0; shift < 64 && bits >> shift != 0; shift += DIGIT_BITS) {
        int starts[DIGITS + 1] = {0};
        for (int64_t at = 0; at < sample->count; at++) {
            starts[1 + (key_of(&sample->point[at], by_place) >> shift & (DIGITS - 1))]++;
        }
        for (int digit = 1; digit < DIGITS; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (int64_t at = 0; at < sample->count; at++) {
            const nbc_sampled_point *point = &sample->point[at];
            sorted[starts[key_of(point, by_place) >> shift & (DIGITS - 1)]++] = *point;
        }
        memcpy(sample->point, sorted, (size_t)sample->count * sizeof *sorted);
    }
}

static void add_point(nbc_sample *sample, const nbc_candidate *pick, int output, double weight) {
    if (pick->row < 0) return;
    nbc_sampled_point *point = &sample->point[sample->count++];
    *point = (nbc_sampled_point){.row = pick->row, .place = pick->place, .is_certain = weight == 0};
    point->weight[output] = weight;
}

static void add_stratum(nbc_sample *sample, int output, const nbc_stratum *stratum, double entrants,
                        bool draws) {
    add_point(sample, &stratum->pick[NBC_LARGEST], output, 0);
    for (int pick = NBC_BY_WEIGHT; pick < NBC_PICKS && draws; pick++) {
        const double share = stratum->pick[pick].weight / stratum->in_a_draw;
        add_point(sample, &stratum->pick[pick], output,
                  1 / (1 / entrants + (isfinite(share) ? share * share : 0)));
    }
}

void nbc_merge_draws(nbc_sample *sample, int draws) {
    sort_points(sample, false);
    int64_t kept = 0;
    for (int64_t at = 0; at < sample->count; at++) {
        nbc_sampled_point point = sample->point[at];
        for (int output = 0; output < NBC_OUTPUTS; output++) {
            point.weight[output] /= draws;
        }
        if (kept == 0 || sample->point[kept - 1].row != point.row) {
            sample->point[kept++] = point;
            continue;
        }
        sample->point[kept - 1].is_certain |= point.is_certain;
        for (int output = 0; output < NBC_OUTPUTS; output++) {
            sample->point[kept - 1].weight[output] += point.weight[output];
        }
    }
    sample->count = kept;
    sort_points(sample, true);
}

static nbc_status draw_for_output(nbc_context *context, const nbc_plan *plan,
                                  const nbc_evidence *evidence, int output, nbc_sample *sample) {
    nbc_buffer *own = &sample->strata.own;
    const nbc_buffer *all = &sample->strata.all;
    nbc_comm *comm = &context->comm;
    const int64_t width = width_of(evidence);
    NBC_TRY(nbc_agree(context, scan(context, evidence, output, sample)));
    if (comm->size > 1) {
        NBC_TRY(
            comm->allgather(comm, own->handle, all->handle, (size_t)width * sizeof(nbc_stratum)));
        NBC_TRY(merge(evidence, (nbc_merge_job){width, comm->size, comm->size}, all, own));
    }
    const nbc_stratum *strata = own->handle;
    const double entrants = fmax((double)plan->global.sets[NBC_FIELD].count / NBC_STRATA - 1, 1);
    double norm = 0;
    for (int at = 0; at < width; at++) {
        const int array = at / NBC_STRATA;
        if (array == 0) norm = hypot(norm, strata[at].norm);
        if (array == 1 + NBC_ROUNDING_INDICATOR && !evidence->is_of_a_part &&
            strata[at].pick[NBC_LARGEST].weight * evidence->of[output].rounding_unit <
                negligible_rounding * plan->tolerance * norm)
            continue;
        add_stratum(sample, output, &strata[at], entrants, array == drawing_array(evidence));
    }
    sample->norm[output] =
        fabs(norm * evidence->of[output].factors[0] * evidence->of[output].factors[1]);
    return NBC_OK;
}

nbc_status nbc_draw_sample(nbc_context *context, const nbc_plan *plan, const nbc_evidence *evidence,
                           nbc_sample *sample) {
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (plan->outputs >> output & 1)
            NBC_TRY(draw_for_output(context, plan, evidence, output, sample));
    }
    return NBC_OK;
}
