/* nbc_evaluate_reference: the plain loop, spread over threads and ranks. Sources come in blocks,
 * each from the rank that holds it, so it needs no more memory than a ring does. */
#include "core/solver.h"
#include "physics/plain.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_ROWS = 1 << 14,
    PIECE_POINTS = 1 << 13,
    PARTIAL_ROWS = 256, /* to a partial sum, which keeps the rounding of long sums small */
    ROW = 8,
    PAIRS_BETWEEN_REPORTS = 1 << 23
};
enum { BLOCK, POINTS, SUMS, BUFFERS };

typedef struct {
    nbc_solver *solver;
    const int64_t *rows;
    nbc_range piece; /* of the rows asked for */
    nbc_buffer buffers[BUFFERS];
    nbc_status status; /* a rank that has failed still hands its sources out */
} reference;

static int64_t row_of(const reference *r, int64_t point) {
    return r->rows ? r->rows[r->piece.first + point] : r->piece.first + point;
}

static nbc_view doubles(const nbc_buffer *buffer, int64_t offset, int64_t stride, int64_t columns) {
    return (nbc_view){buffer->device, buffer->handle, {true, offset, stride, 1}, columns};
}

static nbc_status copy(reference *r, nbc_view to, nbc_view from, int64_t rows) {
    return nbc_copy(to, from, rows, &r->solver->on_host[NBC_STAGING_BUFFER]);
}

static nbc_status load_points(reference *r) {
    const nbc_view field = nbc_column(nbc_field(r->solver), NBC_POSITIONS);
    memset(r->buffers[SUMS].handle, 0, (size_t)r->piece.count * sizeof(nbc_plain_field));
    for (int64_t p = 0; p < r->piece.count; p++) {
        NBC_TRY(copy(r, doubles(&r->buffers[POINTS], 3 * p, 3, 3),
                     nbc_view_from(field, row_of(r, p)), 1));
    }
    return NBC_OK;
}

static nbc_status load_block(reference *r, const nbc_set *set, nbc_range rows) {
    double *block = r->buffers[BLOCK].handle;
    int64_t offset = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        const nbc_column_form *form = &nbc_set_forms[set->kind].column[c];
        if (set->summary.column[c].is_given) {
            NBC_TRY(copy(r, doubles(&r->buffers[BLOCK], offset, ROW, form->width),
                         nbc_view_from(nbc_column(set, c), rows.first), rows.count));
        }
        for (int64_t j = 0;
             j < rows.count && form->role == NBC_CORE && !set->summary.column[c].is_given; j++) {
            block[j * ROW + offset] = set->kind == NBC_PARTICLES ? r->solver->plan.core_size : 0;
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
    const nbc_plan *plan = &r->solver->plan;
    const double *position = (const double *)r->buffers[POINTS].handle + 3 * point;
    const nbc_range acting = plan->has_systems ? nbc_system_of(r->solver, row_of(r, point)) : block;
    const int64_t end = nbc_min(acting.first + acting.count, block.first + block.count);
    nbc_plain_field total = {{0}, {0}, {{0}}};
    const double rounding = nbc_field_rounding(r->solver, true);
    const double blur = blur_at(&plan->coincidence, position);
    for (int64_t first = nbc_max(acting.first, block.first); first < end; first += PARTIAL_ROWS) {
        nbc_plain_field partial = {{0}, {0}, {{0}}};
        for (int64_t j = first; j < nbc_min(first + PARTIAL_ROWS, end); j++) {
            const double *row = (const double *)r->buffers[BLOCK].handle + (j - block.first) * ROW;
            if (kind == NBC_PARTICLES)
                nbc_plain_particle(plan->variant.law, plan->outputs, position, blur, row, &partial);
            if (kind == NBC_SEGMENTS) nbc_plain_segment(position, rounding, row, &partial);
            if (kind == NBC_CIRCLES)
                nbc_plain_circle(plan->outputs, position, rounding, row, &partial);
        }
        add_field(&total, &partial);
    }
    add_field((nbc_plain_field *)r->buffers[SUMS].handle + point, &total);
}

static nbc_status sum_block(reference *r, nbc_set_kind kind, nbc_range block) {
    const int threads = r->solver->host->threads;
    const int64_t step = threads * nbc_divide_up(PAIRS_BETWEEN_REPORTS,
                                                 block.count * (kind == NBC_CIRCLES ? 256 : 1));
    for (int64_t first = 0; first < r->piece.count; first += step) {
        const int64_t end = nbc_min(first + step, r->piece.count);
#pragma omp parallel for num_threads(threads) schedule(dynamic, 4)
        for (int64_t point = first; point < end; point++) {
            sum_point(r, kind, block, point);
        }
        r->solver->pace.done += (double)(end - first) * (double)block.count;
        NBC_TRY(nbc_keep_going(r->solver));
    }
    return NBC_OK;
}

/* Returns only a failure of MPI; others are left in r->status. */
static nbc_status sum_rank(reference *r, nbc_set_kind kind, int owner) {
    nbc_solver *solver = r->solver;
    const bool is_shared = solver->comm.size > 1 && !solver->plan.has_systems;
    const int64_t count = nbc_census_of(solver, owner)->sets[kind].count;
    if (!is_shared && (owner != solver->comm.rank || r->piece.count == 0)) return NBC_OK;
    for (int64_t first = 0; first < count; first += BLOCK_ROWS) {
        const nbc_range block = {first, nbc_min(BLOCK_ROWS, count - first)};
        if (r->status == NBC_OK && owner == solver->comm.rank)
            r->status = load_block(r, &solver->sets[kind], block);
        if (is_shared)
            NBC_TRY(solver->comm.broadcast(&solver->comm, r->buffers[BLOCK].handle,
                                           (size_t)block.count * ROW * sizeof(double), owner));
        if (r->status == NBC_OK) r->status = sum_block(r, kind, block);
        r->status = nbc_alarm_on_failure(solver, r->status);
    }
    return NBC_OK;
}

static nbc_status deliver(reference *r, const nbc_view outputs[NBC_OUTPUTS]) {
    const int64_t width = sizeof(nbc_plain_field) / sizeof(double);
    double *sums = r->buffers[SUMS].handle;
    for (int64_t at = 0; at < r->piece.count * width; at++) {
        sums[at] *= r->solver->plan.scale / (4 * M_PI);
    }
    for (int64_t output = 0; output < NBC_OUTPUTS; output++) {
        const nbc_view to = nbc_view_from(outputs[output], r->piece.first);
        if (to.device)
            NBC_TRY(copy(r, to, doubles(&r->buffers[SUMS], 3 * output, width, to.columns),
                         r->piece.count));
    }
    return NBC_OK;
}

static nbc_status make_room(reference *r) {
    NBC_TRY(nbc_reserve(&r->buffers[BLOCK], r->solver->host, sizeof(double) * BLOCK_ROWS * ROW));
    NBC_TRY(nbc_reserve(&r->buffers[POINTS], r->solver->host, sizeof(double) * PIECE_POINTS * 3));
    return nbc_reserve(&r->buffers[SUMS], r->solver->host, sizeof(nbc_plain_field) * PIECE_POINTS);
}

static nbc_status sum_all(reference *r, int64_t count, const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_solver *solver = r->solver;
    NBC_TRY(nbc_agree_and_tell(solver, make_room(r), count));
    const int64_t most = nbc_highest_vote(solver);
    double sources = 0;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        sources += (double)(solver->plan.has_systems ? solver->sets[kind].summary.count
                                                     : solver->whole.sets[kind].count);
    }
    nbc_begin_pace(solver, sources * (double)count);
    for (int64_t first = 0; first < most && (r->status == NBC_OK || solver->comm.size > 1);
         first += PIECE_POINTS) {
        r->piece = (nbc_range){first, nbc_clamp(count - first, 0, PIECE_POINTS)};
        if (r->status == NBC_OK) r->status = load_points(r);
        for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
            for (int owner = 0; owner < solver->comm.size; owner++) {
                NBC_TRY(sum_rank(r, kind, owner));
            }
        }
        if (r->status == NBC_OK) r->status = deliver(r, outputs);
    }
    return nbc_agree(solver, r->status);
}

nbc_status nbc_sum_reference(nbc_solver *solver, int64_t count, const int64_t *rows,
                             const nbc_view outputs[NBC_OUTPUTS]) {
    reference r = {.solver = solver, .rows = rows};
    const nbc_status status = sum_all(&r, count, outputs);
    nbc_release_all(r.buffers, BUFFERS);
    return status;
}

static nbc_status check_request(nbc_solver *solver, int64_t count, const int64_t *rows,
                                const nbc_array arrays[NBC_OUTPUTS],
                                nbc_view outputs[NBC_OUTPUTS]) {
    const int64_t points = nbc_field(solver)->summary.count;
    NBC_TRY(nbc_check_count(solver, "row", count));
    for (int64_t p = rows ? 0 : nbc_max(count - 1, 0); p < count; p++) {
        const int64_t row = rows ? rows[p] : p;
        if (row < 0 || row >= points)
            return NBC_REFUSE(&solver->error, "there is no row %lld among the %lld field points",
                              (long long)row, (long long)points);
    }
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        if (arrays[output].memory == NBC_CUDA)
            return NBC_REFUSE(&solver->error, "the reference's arrays must be on the host");
    }
    return nbc_view_outputs(solver, arrays, count, outputs);
}

nbc_status nbc_evaluate_reference(nbc_solver *solver, int64_t count, const int64_t *rows,
                                  nbc_array curl, nbc_array potential, nbc_array gradient) {
    NBC_TRY(nbc_enter(solver));
    nbc_view outputs[NBC_OUTPUTS] = {{0}};
    NBC_TRY(nbc_agree(solver, check_request(solver, count, rows,
                                            (nbc_array[]){curl, potential, gradient}, outputs)));

    /* The facts stay those of the last evaluation. */
    const nbc_plan plan = solver->plan;
    const nbc_facts facts = solver->facts;
    nbc_status status = nbc_settle_physics(solver, nbc_outputs_in(outputs));
    if (status == NBC_OK) status = nbc_sum_reference(solver, count, rows, outputs);
    solver->plan = plan;
    solver->facts = facts;
    return status;
}
