#include "parallel/share.h"

#include "parallel/replicate.h"
#include "runtime/collective.h"

enum { BLOCK_ROWS = 1 << 14 };

/* Rank 0 decides this for all, as unlike devices grow unlike trees. */
typedef struct {
    double cost;
    int64_t start[]; /* of each rank's part, and the end */
} division;

void nbc_release_share(nbc_share *share) {
    nbc_release_set(&share->all_points);
    NBC_RELEASE_ALL(share->buffers);
}

/* Collective. */
static nbc_status agree_on_fit(const nbc_attempt *attempt, nbc_status status, nbc_need need,
                               bool *fits) {
    nbc_context *context = attempt->context;
    *fits = nbc_fits(attempt, need);
    if (status == NBC_OK && !*fits && attempt->plan->physics.method == NBC_FMM) {
        status =
            NBC_FAIL(&context->error,
                     "the fast multipole method needs fewer than 2^31 points, and at order %d "
                     "at least %.3g bytes, %.3g of them in one buffer, where it has %zu; the "
                     "direct sum can go in pieces",
                     attempt->plan->order, need.total, need.largest, nbc_memory_budget(context));
    }
    return nbc_on_all_ranks(context, status, fits);
}

static double even_part(const nbc_attempt *attempt) {
    return (double)attempt->points / attempt->context->comm.size;
}

nbc_status nbc_fmm_may_fit(nbc_context *context, const nbc_plan *plan, nbc_attempt *attempt,
                           bool *fits) {
    const nbc_status status =
        nbc_begin_attempt(context, plan, plan->global.sets[NBC_PARTICLES].count,
                          plan->global.sets[NBC_FIELD].count, attempt);
    return agree_on_fit(attempt, status, nbc_need_for_points(attempt, even_part(attempt)), fits);
}

/* Collective. All ranks must sort alike, whatever their devices, so they take the smallest leaf. */
static nbc_status load(nbc_share *share, nbc_fmm *fmm, const nbc_attempt *attempt,
                       const nbc_set *particles, const nbc_set *targets) {
    nbc_context *context = attempt->context;
    const nbc_summary *global = &attempt->plan->global;
    int64_t own_leaf = 0;
    nbc_status status = nbc_ready_fmm(fmm, attempt, &own_leaf);
    double leaf = (double)own_leaf;
    NBC_TRY(nbc_allreduce(context, status, NBC_MIN, &leaf));
    const nbc_set *points = particles;
    share->all_points.kind = NBC_FIELD;
    if (global->has_field)
        NBC_TRY(
            nbc_replicate(context, targets, &global->sets[NBC_FIELD], &share->all_points, &points));
    status = nbc_load_fmm(fmm, attempt, particles, points, (int64_t)leaf, even_part(attempt));
    share->is_divided &= fmm->has_tree;
    return nbc_on_all_ranks(context, status, &share->is_divided);
}

/* Collective. */
static nbc_status grow_and_divide(nbc_share *share, nbc_fmm *fmm, const nbc_attempt *attempt) {
    nbc_context *context = attempt->context;
    const size_t bytes = sizeof(division) + (size_t)(context->comm.size + 1) * sizeof(int64_t);
    nbc_status status = nbc_grow_fmm(fmm, attempt);
    if (status == NBC_OK) status = nbc_reserve(&share->buffers.division, context->host, bytes);
    division *parts = share->buffers.division.handle;
    if (status == NBC_OK && !share->is_divided && context->comm.rank == 0)
        status =
            nbc_divide_tree(attempt, &fmm->tree, context->comm.size, parts->start, &parts->cost);
    NBC_TRY(nbc_agree(context, status));
    if (!share->is_divided) NBC_TRY(nbc_broadcast(context, parts, bytes, 0));
    share->is_divided = true;
    return NBC_OK;
}

/* A result in transit is the row that it belongs to, then each output that is wanted. Returns how
 * many numbers that is. */
static int64_t lay_out(const nbc_plan *plan, const nbc_buffer *buffer,
                       nbc_view views[NBC_OUTPUTS]) {
    int64_t width = 1;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        views[output] = (nbc_view){0};
        if (!(plan->outputs >> output & 1)) continue;
        views[output] = nbc_view_of(buffer, true, nbc_output_forms[output].width);
        views[output].layout.offset = width;
        width += views[output].columns;
    }
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        views[output].layout.row_stride = width;
    }
    return width;
}

static nbc_status fetch_part(nbc_share *share, const nbc_fmm *fmm, const nbc_plan *plan,
                             const nbc_sum *sum, int64_t own_rows) {
    nbc_device *host = fmm->context->host;
    const nbc_range part = fmm->lists.part;
    nbc_view views[NBC_OUTPUTS];
    const int64_t width = lay_out(plan, &share->buffers.part_results, views);
    const int64_t row_bytes = width * (int64_t)sizeof(double);
    NBC_TRY(nbc_reserve(&share->buffers.part_results, host, (size_t)(part.count * row_bytes)));
    NBC_TRY(nbc_reserve(&share->buffers.own_results, host, (size_t)(own_rows * row_bytes)));
    NBC_TRY(nbc_reserve(
        &share->buffers.block, host,
        (size_t)nbc_max(BLOCK_ROWS * row_bytes, part.count * (int64_t)sizeof(int32_t))));
    if (part.count == 0) return NBC_OK;
    (void)lay_out(plan, &share->buffers.part_results, views);
    NBC_TRY(nbc_deliver(fmm->context, plan, sum, 0, NULL, views));
    int32_t *rows = share->buffers.block.handle;
    NBC_TRY(nbc_read(&nbc_point_order(fmm)->rows, (size_t)part.first * sizeof *rows, rows,
                     (size_t)part.count * sizeof *rows));
    for (int64_t i = 0; i < part.count; i++) {
        ((double *)share->buffers.part_results.handle)[i * width] = rows[i];
    }
    return NBC_OK;
}

/* Every rank receives all results, as it did all points, and keeps the rows in `own`. */
static nbc_status exchange(nbc_context *context, const nbc_share *share, nbc_range own,
                           int64_t width, int64_t *received) {
    const division *parts = share->buffers.division.handle;
    for (int rank = 0; rank < context->comm.size; rank++) {
        const int64_t count = parts->start[rank + 1] - parts->start[rank];
        for (int64_t first = 0; first < count; first += BLOCK_ROWS) {
            const int64_t rows = nbc_min(BLOCK_ROWS, count - first);
            double *block = rank == context->comm.rank
                                ? (double *)share->buffers.part_results.handle + first * width
                                : share->buffers.block.handle;
            NBC_TRY(nbc_broadcast(context, block, (size_t)(rows * width) * sizeof *block, rank));
            for (const double *result = block; result < block + rows * width; result += width) {
                const int64_t row = (int64_t)result[0] - own.first;
                if (row < 0 || row >= own.count) continue;
                memcpy((double *)share->buffers.own_results.handle + row * width, result,
                       (size_t)width * sizeof *result);
                ++*received;
            }
        }
    }
    return NBC_OK;
}

/* Collective. */
static nbc_status return_results(nbc_share *share, const nbc_fmm *fmm, const nbc_plan *plan,
                                 nbc_status status, const nbc_sum *sum, int64_t own_rows,
                                 const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_context *context = fmm->context;
    if (context->comm.size == 1)
        return status == NBC_OK
                   ? nbc_deliver(context, plan, sum, 0, nbc_point_order(fmm)->rows.handle, outputs)
                   : status;
    if (status == NBC_OK) status = fetch_part(share, fmm, plan, sum, own_rows);
    NBC_TRY(nbc_agree(context, nbc_alarm_on_failure(context, status)));

    nbc_view own[NBC_OUTPUTS];
    int64_t received = 0;
    const int64_t width = lay_out(plan, &share->buffers.own_results, own);
    NBC_TRY(exchange(context, share, (nbc_range){plan->first_target, own_rows}, width, &received));
    if (received != own_rows)
        status = NBC_FAIL(
            &context->error,
            "the ranks' devices sorted the field points differently: use one back end for all");
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        if (outputs[output].device)
            status = nbc_copy_out(context, outputs[output], own[output], own_rows);
    }
    return nbc_agree(context, status);
}

/* Collective. Building kernels and operators counts as set-up, and not as the sum's time. */
static nbc_status run(nbc_share *share, nbc_fmm *fmm, const nbc_attempt *attempt, int64_t own_rows,
                      const nbc_view outputs[NBC_OUTPUTS], nbc_usage *usage,
                      nbc_fmm_verdict *verdict) {
    nbc_context *context = attempt->context;
    const nbc_plan *plan = attempt->plan;
    const double start = nbc_now() - context->setup_seconds - context->seconds.device;
    NBC_TRY(grow_and_divide(share, fmm, attempt));
    const division *parts = share->buffers.division.handle;
    const int64_t *own = &parts->start[context->comm.rank];
    const nbc_range part = {own[0], own[1] - own[0]};
    bool fits = false;
    *verdict = NBC_FMM_IS_SLOWER;
    if (plan->physics.method == NBC_FMM || parts->cost < nbc_all_pairs(plan)) {
        NBC_TRY(agree_on_fit(attempt, NBC_OK, nbc_fmm_need(fmm, attempt, part.count), &fits));
        *verdict = fits ? NBC_FMM_RAN : NBC_FMM_IS_TOO_LARGE;
    }
    nbc_sum sum;
    const nbc_status status =
        fits ? nbc_sum_fmm(fmm, attempt, part, parts->cost / context->comm.size, &sum, usage)
             : NBC_OK;
    context->seconds.device = nbc_now() - context->setup_seconds - start;
    return fits ? return_results(share, fmm, plan, status, &sum, own_rows, outputs) : NBC_OK;
}

nbc_status nbc_share_fmm(nbc_share *share, nbc_fmm *fmm, const nbc_plan *plan,
                         const nbc_set *particles, const nbc_set *targets,
                         const nbc_view outputs[NBC_OUTPUTS], nbc_usage *usage,
                         nbc_fmm_verdict *verdict) {
    nbc_context *context = fmm->context;
    nbc_attempt attempt;
    bool fits = false;
    *verdict = NBC_FMM_IS_TOO_LARGE;
    NBC_TRY(nbc_fmm_may_fit(context, plan, &attempt, &fits));
    if (!fits) return NBC_OK;
    const double start = nbc_now() - context->setup_seconds;
    NBC_TRY(load(share, fmm, &attempt, particles, targets));
    const nbc_status status =
        run(share, fmm, &attempt, targets->summary.count, outputs, usage, verdict);
    context->seconds.compute += nbc_now() - context->setup_seconds - start;
    return status;
}
