/* Under MPI every rank builds the whole tree and takes a run of the sorted points, of equal
 * modelled cost. The results then go back to the ranks that brought the points. */
#include "fmm/fmm.h"

#include <string.h>

enum { MOST_WEIGHTS = 1 << 14, BLOCK_ROWS = 1 << 14 };

/* What rank 0 decides for all, as unlike devices grow unlike trees. */
typedef struct {
    double cost;
    int64_t start[]; /* of each rank's part, and the end */
} division;

static nbc_status weigh(nbc_solver *solver, division *parts) {
    nbc_fmm *fmm = solver->fmm;
    const int64_t points = solver->whole.sets[NBC_FIELD].count;
    const int64_t step =
        nbc_divide_up(points, nbc_max(MOST_WEIGHTS, (int64_t)64 * solver->comm.size));
    const int64_t count = nbc_divide_up(points, step);
    NBC_TRY(nbc_reserve(&fmm->buffer[NBC_WEIGHTS], solver->device, (size_t)count * sizeof(float)));
    NBC_TRY(nbc_reserve(&fmm->buffer[NBC_FETCHED], solver->host, (size_t)count * sizeof(float)));
    for (int l = 0; l < fmm->levels; l++) {
        if (!fmm->level[l].has_point_leaves) continue;
        nbc_weigh_job job = {fmm->recipe.splits[l], step};
        job.costs.translation_cost = fmm->recipe.splits[l > 0 ? l - 1 : 0].translation_cost;
        NBC_TRY(NBC_LAUNCH(solver->device, solver->plan.variant.is_double, weigh_points,
                           fmm->level[l].count, &job, .cells = fmm->level[l].cells.handle,
                           .weights = fmm->buffer[NBC_WEIGHTS].handle));
    }
    float *weights = fmm->buffer[NBC_FETCHED].handle;
    NBC_TRY(nbc_read(&fmm->buffer[NBC_WEIGHTS], 0, weights, (size_t)count * sizeof *weights));

    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += weights[i];
    }
    double before = 0;
    int64_t next = 0;
    for (int rank = 0; rank < solver->comm.size; rank++) {
        while (next < count && before + weights[next] / 2 < total * rank / solver->comm.size) {
            before += weights[next++];
        }
        parts->start[rank] = nbc_min(next * step, points);
    }
    parts->start[solver->comm.size] = points;
    parts->cost = total * (double)points / (double)count;
    return NBC_OK;
}

nbc_status nbc_divide_points(nbc_solver *solver, nbc_status status) {
    nbc_fmm *fmm = solver->fmm;
    nbc_comm *comm = &solver->comm;
    const size_t bytes = sizeof(division) + (size_t)(comm->size + 1) * sizeof(int64_t);
    if (status == NBC_OK) status = nbc_reserve(&fmm->buffer[NBC_PART_STARTS], solver->host, bytes);
    division *parts = fmm->buffer[NBC_PART_STARTS].handle;
    if (status == NBC_OK && comm->rank == 0) status = weigh(solver, parts);
    NBC_TRY(nbc_agree(solver, status));
    if (comm->size > 1) NBC_TRY(comm->broadcast(comm, parts, bytes, 0));
    fmm->cost = parts->cost;
    fmm->part = (nbc_range){parts->start[comm->rank],
                            parts->start[comm->rank + 1] - parts->start[comm->rank]};
    return NBC_OK;
}

/* A result in transit is the row that it belongs to, then each output that is wanted. */
static int64_t lay_out(const nbc_solver *solver, const nbc_buffer *buffer,
                       nbc_view views[NBC_OUTPUTS]) {
    int64_t width = 1;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        views[output] = (nbc_view){0};
        if (!(solver->plan.outputs >> output & 1)) continue;
        views[output] =
            (nbc_view){solver->host, buffer->handle, {true, width, 0, 1}, nbc_output_width(output)};
        width += nbc_output_width(output);
    }
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        views[output].layout.row_stride = width;
    }
    return width;
}

static nbc_status fetch_part(nbc_solver *solver, const nbc_sum *sum) {
    nbc_fmm *fmm = solver->fmm;
    nbc_buffer *buffers = fmm->buffer;
    nbc_view views[NBC_OUTPUTS];
    const int64_t width = lay_out(solver, &buffers[NBC_PART_RESULTS], views);
    const size_t row_bytes = (size_t)width * sizeof(double);
    NBC_TRY(
        nbc_reserve(&buffers[NBC_PART_RESULTS], solver->host, (size_t)fmm->part.count * row_bytes));
    NBC_TRY(nbc_reserve(&buffers[NBC_OWN_RESULTS], solver->host,
                        (size_t)solver->plan.points * row_bytes));
    NBC_TRY(nbc_reserve(&buffers[NBC_FETCHED], solver->host,
                        (size_t)nbc_max(BLOCK_ROWS * (int64_t)row_bytes,
                                        fmm->part.count * (int64_t)sizeof(int32_t))));
    if (fmm->part.count == 0) return NBC_OK;
    (void)lay_out(solver, &buffers[NBC_PART_RESULTS], views);
    NBC_TRY(nbc_deliver(solver, sum, (nbc_range){0, fmm->part.count}, NULL, views));
    int32_t *rows = buffers[NBC_FETCHED].handle;
    NBC_TRY(nbc_read(&nbc_point_order(fmm)->rows, (size_t)fmm->part.first * sizeof *rows, rows,
                     (size_t)fmm->part.count * sizeof *rows));
    for (int64_t i = 0; i < fmm->part.count; i++) {
        ((double *)buffers[NBC_PART_RESULTS].handle)[i * width] = rows[i];
    }
    return NBC_OK;
}

/* Every rank hears all results, as it did all points, and keeps its own. */
static nbc_status exchange(nbc_solver *solver, int64_t width, int64_t *received) {
    nbc_comm *comm = &solver->comm;
    const nbc_buffer *buffers = solver->fmm->buffer;
    const division *parts = buffers[NBC_PART_STARTS].handle;
    const int64_t first_own = nbc_rows_before(solver, NBC_FIELD);
    for (int rank = 0; rank < comm->size; rank++) {
        const int64_t count = parts->start[rank + 1] - parts->start[rank];
        for (int64_t first = 0; first < count; first += BLOCK_ROWS) {
            const int64_t rows = nbc_min(BLOCK_ROWS, count - first);
            double *block = rank == comm->rank
                                ? (double *)buffers[NBC_PART_RESULTS].handle + first * width
                                : buffers[NBC_FETCHED].handle;
            NBC_TRY(comm->broadcast(comm, block, (size_t)(rows * width) * sizeof *block, rank));
            for (const double *result = block; result < block + rows * width; result += width) {
                const int64_t row = (int64_t)result[0] - first_own;
                if (row < 0 || row >= solver->plan.points) continue;
                memcpy((double *)buffers[NBC_OWN_RESULTS].handle + row * width, result,
                       (size_t)width * sizeof *result);
                ++*received;
            }
        }
    }
    return NBC_OK;
}

nbc_status nbc_return_results(nbc_solver *solver, nbc_status status, const nbc_sum *sum,
                              const nbc_view outputs[NBC_OUTPUTS]) {
    nbc_fmm *fmm = solver->fmm;
    if (solver->comm.size == 1) {
        return status == NBC_OK
                   ? nbc_deliver(solver, sum, fmm->part, nbc_point_order(fmm)->rows.handle, outputs)
                   : status;
    }
    if (status == NBC_OK) status = fetch_part(solver, sum);
    NBC_TRY(nbc_agree(solver, nbc_alarm_on_failure(solver, status)));

    nbc_view own[NBC_OUTPUTS];
    int64_t received = 0;
    NBC_TRY(exchange(solver, lay_out(solver, &fmm->buffer[NBC_OWN_RESULTS], own), &received));
    if (received != solver->plan.points)
        status = NBC_FAIL(
            &solver->error,
            "the ranks' devices sorted the field points differently: use one back end for all");
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        if (outputs[output].device)
            status = nbc_copy_out(solver, outputs[output], own[output], solver->plan.points);
    }
    return nbc_agree(solver, status);
}
