#include "evaluate/check.h"

#include "evaluate/periods.h"
#include "runtime/collective.h"

#include <math.h>

enum { FEW_POINTS = 1024, WIDEST_OUTPUT = 9 };

static nbc_status vacate(void *owner) {
    nbc_check *check = owner;
    NBC_RELEASE_ALL(check->buffers);
    NBC_RELEASE_ALL(check->sample.strata);
    nbc_release_exact_sum(&check->expected);
    return NBC_OK;
}

void nbc_open_check(nbc_check *check, nbc_workspace *work) {
    *check = (nbc_check){.work = work, .tenant = {.owner = check, .vacate = vacate}};
    nbc_add_tenant(work->context, &check->tenant);
}

void nbc_close_check(nbc_check *check) {
    (void)vacate(check);
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        nbc_release_set(&check->thinned[kind]);
    }
    nbc_remove_tenant(check->work->context, &check->tenant);
}

/* A direct sum has no indicator that would find the close pairs which narrowing doubles spoils, nor
 * the one system in which terms cancel. */
static bool checks_every_point(const nbc_plan *plan) {
    return plan->global.sets[NBC_FIELD].count <= FEW_POINTS ||
           (plan->order == 0 && !plan->variant.is_double &&
            (plan->has_systems || nbc_has_double_positions(&plan->global)));
}

static nbc_status thin(nbc_check *check, const nbc_sources *sources, int64_t points,
                       nbc_evidence *evidence) {
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        NBC_TRY(nbc_thin_sources(check->work->context, &check->expected.picker, sources->of[kind],
                                 &check->thinned[kind]));
    }
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        const nbc_view result = evidence->of[output].result;
        nbc_buffer *buffer = &check->buffers.indicators[output];
        if (!result.device) continue;
        NBC_TRY(nbc_reserve(buffer, result.device,
                            (size_t)(points * result.columns) *
                                nbc_real_size(result.layout.is_double)));
        evidence->of[output].indicator[0] =
            nbc_view_of(buffer, result.layout.is_double, result.columns);
    }
    return NBC_OK;
}

/* Collective. The error of a direct sum is its rounding, whose indicator is the field of a few of
 * the sources. They go round a ring, so that the replicas of all sources stay in place. */
static nbc_status indicate_rounding(nbc_check *check, const nbc_plan *plan,
                                    const nbc_sources *sources, const nbc_set *targets,
                                    nbc_evidence *evidence) {
    nbc_context *context = check->work->context;
    NBC_TRY(nbc_agree(context, thin(check, sources, targets->summary.count, evidence)));
    nbc_plan rough = *plan;
    nbc_sources few = *sources;
    nbc_view indicators[NBC_OUTPUTS];
    rough.allows_overflow = true;
    rough.is_ring = context->comm.size > 1;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        few.of[kind] = &check->thinned[kind];
    }
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        indicators[output] = evidence->of[output].indicator[0];
    }
    evidence->indicators = 1;
    return nbc_sum_plan(check->work, &rough, &few, targets, indicators, &(nbc_sum_report){0});
}

/* For the draw that begins at `first`. A tree's evidence numbers the points in its own way. */
static nbc_status keep_own_rows(nbc_check *check, const nbc_plan *plan, bool is_of_tree,
                                int64_t first, int64_t points) {
    nbc_sample *sample = &check->sample;
    int64_t kept = first;
    for (int64_t at = first; at < sample->count; at++) {
        nbc_sampled_point point = sample->point[at];
        if (is_of_tree) {
            NBC_TRY(nbc_row_in_evidence(&check->work->fast, point.row, &point.row));
        } else {
            point.row -= plan->first_target;
        }
        if (point.row >= 0 && point.row < points) sample->point[kept++] = point;
    }
    sample->count = kept;
    return NBC_OK;
}

/* Collective. */
static nbc_status draw_by(nbc_check *check, const nbc_plan *plan, const nbc_evidence *evidence,
                          bool is_of_tree, int64_t points) {
    const int64_t first = check->sample.count;
    NBC_TRY(nbc_draw_sample(check->work->context, plan, evidence, &check->sample));
    check->draws++;
    return nbc_agree(check->work->context, keep_own_rows(check, plan, is_of_tree, first, points));
}

/* Collective. */
static nbc_status draw_by_tree(nbc_check *check, const nbc_plan *plan, bool is_of_a_part,
                               int64_t points) {
    nbc_evidence evidence;
    NBC_TRY(nbc_fast_sum_evidence(&check->work->fast, plan, &evidence));
    evidence.is_of_a_part = is_of_a_part;
    return draw_by(check, plan, &evidence, true, points);
}

/* Collective. The parts of a divided sum may cancel, so its norm must come from the outputs. */
static nbc_status draw(nbc_check *check, const nbc_plan *plan, const nbc_sources *sources,
                       const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS]) {
    const int64_t points = targets->summary.count;
    if (plan->order > 0 && check->draws == 0) return draw_by_tree(check, plan, false, points);
    nbc_evidence evidence = {.points = {plan->first_target, points}};
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        evidence.of[output].result = outputs[output];
        evidence.of[output].factors[0] = evidence.of[output].factors[1] = 1;
    }
    if (plan->order == 0 && !plan->variant.is_double)
        NBC_TRY(indicate_rounding(check, plan, sources, targets, &evidence));
    return draw_by(check, plan, &evidence, false, points);
}

/* Collective. */
static nbc_status sum_expected(nbc_check *check, const nbc_plan *plan, const nbc_sample *sample,
                               const nbc_sources *sources, const nbc_set *targets) {
    const int64_t count = sample ? sample->count : targets->summary.count;
    int64_t *rows = NULL;
    const nbc_status status =
        nbc_list_rows(check->work->context, &check->expected.picker, count, &rows);
    for (int64_t i = 0; i < count && status == NBC_OK; i++) {
        rows[i] = sample ? sample->point[i].row : i;
    }
    return nbc_sum_exactly(&check->expected, status, check->work, plan, sources, targets, count,
                           !sample);
}

static nbc_status fetch_found(nbc_check *check, nbc_view result, int64_t count) {
    nbc_context *context = check->work->context;
    nbc_buffer *found = &check->buffers.found;
    NBC_TRY(nbc_reserve(found, context->host,
                        nbc_room_for(count) * (size_t)result.columns * sizeof(double)));
    return nbc_pick_rows(context, &check->expected.picker, nbc_view_of(found, true, result.columns),
                         result, count);
}

/* Returns hypot(norm, the row's norm). One call of hypot for each number would be slow. */
static double add_to_norm(double norm, const double *row, int64_t width) {
    double squares = norm * norm;
    for (int64_t c = 0; c < width; c++) {
        squares += row[c] * row[c];
    }
    if (squares > 0x1p-900 && squares < INFINITY) return sqrt(squares);
    for (int64_t c = 0; c < width; c++) {
        norm = hypot(norm, row[c]);
    }
    return norm;
}

/* Collective. */
static nbc_status compare(nbc_check *check, const nbc_plan *plan, const nbc_sample *sample,
                          int output, nbc_view result, double *error) {
    nbc_context *context = check->work->context;
    const int64_t count = result.device ? check->expected.points.summary.count : 0;
    const int64_t width = nbc_output_forms[output].width;
    const nbc_status status = fetch_found(check, result, count);
    const double *found = check->buffers.found.handle;
    const double *expected = check->expected.values[output].handle;
    double difference = 0;
    double size = 0;
    for (int64_t i = 0; i < count && status == NBC_OK; i++) {
        const nbc_sampled_point *point = sample ? &sample->point[i] : NULL;
        const double factor = point && !point->is_certain ? sqrt(point->weight[output]) : 1;
        double errors[WIDEST_OUTPUT];
        double values[WIDEST_OUTPUT];
        for (int64_t c = 0; c < width; c++) {
            errors[c] = factor * (found[i * width + c] - expected[i * width + c]);
            values[c] = factor * expected[i * width + c];
        }
        difference = add_to_norm(difference, errors, width);
        size = add_to_norm(size, values, width);
    }
    NBC_TRY(nbc_allreduce(context, status, NBC_NORM, &difference));
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_NORM, &size));
    /* The result's own norm is known in full, and is the better guide unless it is mostly error. */
    if (sample && !isfinite(sample->norm[output])) difference = INFINITY;
    if (sample && difference < sample->norm[output] / 2) size = sample->norm[output] - difference;
    const double noise = nbc_is_periodic(plan) ? nbc_periodic_noise(plan, output) : 0;
    *error = difference == 0 || (difference < noise && size < noise) ? 0 : difference / size;
    return NBC_OK;
}

static nbc_status measure(nbc_check *check, const nbc_plan *plan, const nbc_sources *sources,
                          const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                          double errors[NBC_OUTPUTS]) {
    const nbc_sample *sample =
        check->has_every_point || checks_every_point(plan) ? NULL : &check->sample;
    if (sample) {
        NBC_TRY(draw(check, plan, sources, targets, outputs));
        nbc_merge_draws(&check->sample, check->draws);
    }
    if (!check->has_every_point) NBC_TRY(sum_expected(check, plan, sample, sources, targets));
    check->has_every_point = !sample && !nbc_is_periodic(plan); /* whose reference has an order */
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (plan->outputs >> output & 1)
            NBC_TRY(compare(check, plan, sample, output, outputs[output], &errors[output]));
    }
    return NBC_OK;
}

/* While checking, progress stands still, and the time counts as that alone. */
typedef struct {
    nbc_span span;
    nbc_seconds seconds;
    double start;
} interruption;

static interruption pause_sum(nbc_context *context) {
    const interruption before = {context->progress.span, context->seconds,
                                 nbc_now() - context->setup_seconds};
    context->progress.span = (nbc_span){before.span.start + before.span.share, 0};
    return before;
}

static nbc_status resume_sum(nbc_context *context, interruption before, nbc_status status) {
    context->progress.span = before.span;
    context->seconds = before.seconds;
    context->seconds.check += nbc_now() - context->setup_seconds - before.start;
    return status;
}

void nbc_begin_check(nbc_check *check, bool is_retry) {
    check->has_every_point &= is_retry;
    check->sample.count = check->draws = 0;
}

nbc_status nbc_sample_part(nbc_check *check, const nbc_plan *whole, const nbc_plan *part,
                           int64_t points) {
    if (part->skip_check || check->has_every_point || checks_every_point(whole)) return NBC_OK;
    const interruption before = pause_sum(check->work->context);
    return resume_sum(check->work->context, before, draw_by_tree(check, part, true, points));
}

nbc_status nbc_measure_error(nbc_check *check, const nbc_plan *plan, const nbc_sources *sources,
                             const nbc_set *targets, const nbc_view outputs[NBC_OUTPUTS],
                             double errors[NBC_OUTPUTS]) {
    const interruption before = pause_sum(check->work->context);
    return resume_sum(check->work->context, before,
                      measure(check, plan, sources, targets, outputs, errors));
}
