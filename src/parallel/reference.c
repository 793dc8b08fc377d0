#include "parallel/reference.h"

#include "parallel/summary.h"
#include "physics/plain.h"
#include "runtime/collective.h"
#include "runtime/pacing.h"

#include <math.h>

enum {
    BLOCK_ROWS = 1 << 14,
    PIECE_POINTS = 1 << 13,
    PARTIAL_ROWS = 256, /* to a partial sum, which keeps the rounding of long sums small */
    ROW = 8,
    PAIRS_BETWEEN_REPORTS = 1 << 23
};

typedef struct {
    nbc_context *context;
    const nbc_plan *plan;
    const nbc_sources *sources;
    const nbc_set *targets;
    const nbc_counts *counts;
    const int64_t *rows;
    nbc_range piece; /* of the rows asked for */
    struct {
        nbc_buffer block, points, sums;
    } buffers;
    nbc_status status; /* a rank that has failed still sends its sources */
} reference;

static int64_t row_of(const reference *r, int64_t point) {
    return r->rows ? r->rows[r->piece.first + point] : r->piece.first + point;
}

static nbc_view doubles(const nbc_buffer *buffer, int64_t offset, int64_t stride, int64_t columns) {
    return (nbc_view){buffer->device, buffer->handle, {true, offset, stride, 1}, columns};
}

static nbc_status copy(reference *r, nbc_view to, nbc_view from, int64_t rows) {
    return nbc_copy(to, from, rows, &r->context->staging);
}

static nbc_status load_points(reference *r) {
    const nbc_view field = nbc_column(r->targets, NBC_POSITIONS);
    memset(r->buffers.sums.handle, 0, (size_t)r->piece.count * sizeof(nbc_plain_field));
    for (int64_t p = 0; p < r->piece.count; p++) {
        NBC_TRY(copy(r, doubles(&r->buffers.points, 3 * p, 3, 3),
                     nbc_view_from(field, row_of(r, p)), 1));
    }
    return NBC_OK;
}

static nbc_status load_block(reference *r, const nbc_set *set, nbc_range rows) {
    double *block = r->buffers.block.handle;
    int64_t offset = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        const nbc_column_form *form = &nbc_set_forms[set->kind].column[c];
        if (set->summary.column[c].is_given) {
            NBC_TRY(copy(r, doubles(&r->buffers.block, offset, ROW, form->width),
                         nbc_view_from(nbc_column(set, c), rows.first), rows.count));
        }
        for (int64_t j = 0;
             j < rows.count && form->role == NBC_CORE && !set->summary.column[c].is_given; j++) {
            block[j * ROW + offset] = set->kind == NBC_PARTICLES ? r->plan->core_size : 0;
        }
        offset += form->width;
    }
    return NBC_OK;
}

static void add_field(nbc_plain_field *sum, const nbc_plain_field *part) {
    for (int a = 0; a < 3; a++) {
        sum->curl[a] += part->curl[a];
        sum->potential[a] += part->potential[a];
        for (int b = 0; b < 3; b++) {
            sum->gradient[a][b] += part->gradient[a][b];
        }
    }
}

static double blur_at(const nbc_coincidence *rule, const double position[3]) {
    double largest = 0;
    for (int c = 0; c < 3; c++) {
        largest = fmax(largest, fmin(fabs(position[c]), rule->cap[c]));
    }
    return fmax(largest > 0 ? ldexp(rule->factor, ilogb(largest)) : 0, rule->least);
}

static void sum_point(const reference *r, nbc_set_kind kind, nbc_range block, int64_t point) {
    const nbc_plan *plan = r->plan;
    const double *position = (const double *)r->buffers.points.handle + 3 * point;
    const nbc_range acting =
        plan->has_systems ? nbc_system_of(r->sources->systems, row_of(r, point)) : block;
    const int64_t end = nbc_min(acting.first + acting.count, block.first + block.count);
    nbc_plain_field total = {{0}, {0}, {{0}}};
    const double rounding = nbc_field_rounding(plan, true);
    const double blur = blur_at(&plan->coincidence, position);
    for (int64_t first = nbc_max(acting.first, block.first); first < end; first += PARTIAL_ROWS) {
        nbc_plain_field partial = {{0}, {0}, {{0}}};
        for (int64_t j = first; j < nbc_min(first + PARTIAL_ROWS, end); j++) {
            const double *row = (const double *)r->buffers.block.handle + (j - block.first) * ROW;
            if (kind == NBC_PARTICLES)
                nbc_plain_particle(plan->variant.law, plan->outputs, position, blur, row, &partial);
            if (kind == NBC_SEGMENTS) nbc_plain_segment(position, rounding, row, &partial);
            if (kind == NBC_CIRCLES)
                nbc_plain_circle(plan->outputs, position, rounding, row, &partial);
        }
        add_field(&total, &partial);
    }
    add_field((nbc_plain_field *)r->buffers.sums.handle + point, &total);
}

static nbc_status sum_block(reference *r, nbc_set_kind kind, nbc_range block) {
    const int threads = r->context->host->threads;
    const int64_t step = threads * nbc_divide_up(PAIRS_BETWEEN_REPORTS,
                                                 block.count * (kind == NBC_CIRCLES ? 256 : 1));
    for (int64_t first = 0; first < r->piece.count; first += step) {
        const int64_t end = nbc_min(first + step, r->piece.count);
#pragma omp parallel for num_threads(threads) schedule(dynamic, 4)
        for (int64_t point = first; point < end; point++) {
            sum_point(r, kind, block, point);
        }
        NBC_TRY(nbc_report_work(r->context, (double)(end - first) * (double)block.count));
    }
    return NBC_OK;
}

/* Returns only a failure of MPI; others are left in r->status. */
static nbc_status sum_rank(reference *r, nbc_set_kind kind, int owner) {
    nbc_context *context = r->context;
    const bool is_shared = context->comm.size > 1 && !r->plan->has_systems;
    const int64_t count = r->counts[owner].of[kind];
    if (!is_shared && (owner != context->comm.rank || r->piece.count == 0)) return NBC_OK;
    for (int64_t first = 0; first < count; first += BLOCK_ROWS) {
        const nbc_range block = {first, nbc_min(BLOCK_ROWS, count - first)};
        if (r->status == NBC_OK && owner == context->comm.rank)
            r->status = load_block(r, r->sources->of[kind], block);
        if (is_shared)
            NBC_TRY(nbc_broadcast(context, r->buffers.block.handle,
                                  (size_t)block.count * ROW * sizeof(double), owner));
        if (r->status == NBC_OK) r->status = sum_block(r, kind, block);
        r->status = nbc_alarm_on_failure(context, r->status);
    }
    return NBC_OK;
}

static nbc_status deliver(reference *r, const nbc_view outputs[NBC_OUTPUTS]) {
    const int64_t width = sizeof(nbc_plain_field) / sizeof(double);
    double *sums = r->buffers.sums.handle;
    for (int64_t at = 0; at < r->piece.count * width; at++) {
        sums[at] *= r->plan->scale / (4 * M_PI);
    }
    for (int64_t output = 0; output < NBC_OUTPUTS; output++) {
        const nbc_view to = nbc_view_from(outputs[output], r->piece.first);
        if (to.device)
            NBC_TRY(copy(r, to, doubles(&r->buffers.sums, 3 * output, width, to.columns),
                         r->piece.count));
    }
    return NBC_OK;
}

static nbc_status reserve_buffers(reference *r) {
    NBC_TRY(nbc_reserve(&r->buffers.block, r->context->host, sizeof(double) * BLOCK_ROWS * ROW));
    NBC_TRY(nbc_reserve(&r->buffers.points, r->context->host, sizeof(double) * PIECE_POINTS * 3));
    return nbc_reserve(&r->buffers.sums, r->context->host, sizeof(nbc_plain_field) * PIECE_POINTS);
}

static nbc_status sum_all(reference *r, int64_t count, const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_context *context = r->context;
    double most = (double)count;
    NBC_TRY(nbc_count_sources(context, r->sources, &r->counts));
    NBC_TRY(nbc_allreduce(context, reserve_buffers(r), NBC_MAX, &most));
    double sources = 0;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        sources += (double)(r->plan->has_systems ? r->sources->of[kind]->summary.count
                                                 : r->plan->global.sets[kind].count);
    }
    nbc_expect_work(context, sources * (double)count);
    for (int64_t first = 0;
         first < (int64_t)most && (r->status == NBC_OK || context->comm.size > 1);
         first += PIECE_POINTS) {
        r->piece = (nbc_range){first, nbc_clamp(count - first, 0, PIECE_POINTS)};
        if (r->status == NBC_OK) r->status = load_points(r);
        for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
            for (int owner = 0; owner < context->comm.size; owner++) {
                NBC_TRY(sum_rank(r, kind, owner));
            }
        }
        if (r->status == NBC_OK) r->status = deliver(r, outputs);
    }
    return nbc_agree(context, r->status);
}

nbc_status nbc_reference_sum(nbc_context *context, const nbc_plan *plan, const nbc_sources *sources,
                             const nbc_set *targets, int64_t count, const int64_t *rows,
                             const nbc_view outputs[NBC_OUTPUTS]) {
    reference r = {
        .context = context, .plan = plan, .sources = sources, .targets = targets, .rows = rows};
    const nbc_status status = sum_all(&r, count, outputs);
    NBC_RELEASE_ALL(r.buffers);
    return status;
}
