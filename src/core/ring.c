/* `ring`: each rank keeps its own sources, and packed blocks of them pass from rank to rank while
 * the devices compute. */
#include "core/solver.h"

#include <math.h>

enum { LARGEST_BLOCK = 1 << 16 };

/* The same on every rank. Two blocks on the host and one on the device fit in half the limit. */
int64_t nbc_ring_rows(const nbc_solver *solver) {
    int64_t most = 1;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        most = nbc_max(most, nbc_most_rows(solver, kind));
    }
    const double fitting = solver->whole.memory_limit / 6 / (double)nbc_record_bytes(&solver->plan);
    return nbc_min(most, (int64_t)fmin(fitting, LARGEST_BLOCK));
}

nbc_status nbc_reserve_ring(nbc_solver *solver) {
    const size_t bytes = (size_t)nbc_ring_rows(solver) * nbc_record_bytes(&solver->plan);
    NBC_TRY(nbc_reserve(&solver->on_host[NBC_RING_BUFFER], solver->host, bytes));
    return nbc_reserve(&solver->on_host[NBC_OTHER_RING_BUFFER], solver->host, bytes);
}

static nbc_status pack_own_block(nbc_solver *solver, const nbc_set *own, nbc_range rows,
                                 const nbc_buffer *block) {
    if (nbc_set_device(own) == solver->host)
        return nbc_pack_sources(solver, own, rows, block, NULL);
    const nbc_buffer *packed = &solver->on_device.buffer[NBC_SOURCES_BUFFER];
    NBC_TRY(nbc_pack_sources(solver, own, rows, packed, NULL));
    return nbc_read(packed, 0, block->handle, (size_t)rows.count * nbc_record_bytes(&solver->plan));
}

static nbc_status sum_block(nbc_solver *solver, nbc_sum sum, const nbc_buffer *block,
                            int64_t rows) {
    if (rows == 0 || sum.job.points == 0) return NBC_OK;
    if (solver->device == solver->host) {
        sum.sources = block->handle;
    } else {
        NBC_TRY(nbc_write(&solver->on_device.buffer[NBC_SOURCES_BUFFER], 0, block->handle,
                          (size_t)rows * nbc_record_bytes(&solver->plan)));
    }
    sum.job.sources = sum.job.window = (nbc_range){0, rows};
    return nbc_run_dense(solver, sum);
}

/* The rows of the block from `first` on that reaches this rank after `step` passes. */
static int64_t rows_after(const nbc_solver *solver, nbc_set_kind kind, int64_t first,
                          int64_t block_rows, int step) {
    const int owner = (solver->comm.rank + solver->comm.size - step) % solver->comm.size;
    return nbc_clamp(nbc_census_of(solver, owner)->sets[kind].count - first, 0, block_rows);
}

nbc_status nbc_sum_ring(nbc_solver *solver, nbc_set_kind kind, nbc_sum sum, nbc_status status) {
    nbc_comm *comm = &solver->comm;
    const nbc_buffer *blocks = &solver->on_host[NBC_RING_BUFFER];
    const size_t record = nbc_record_bytes(&solver->plan);
    const int64_t block_rows = nbc_ring_rows(solver);
    const int64_t most = nbc_most_rows(solver, kind);
    solver->on_device.sources = (nbc_contents){0};
    for (int64_t first = 0; first < most; first += block_rows) {
        const nbc_range own = {first, rows_after(solver, kind, first, block_rows, 0)};
        if (status == NBC_OK) status = pack_own_block(solver, &solver->sets[kind], own, &blocks[0]);
        for (int step = 0; step < comm->size; step++) {
            const nbc_buffer *here = &blocks[step % 2];
            const int64_t rows = rows_after(solver, kind, first, block_rows, step);
            const bool passes = step + 1 < comm->size;
            status = nbc_alarm_on_failure(solver, status);
            if (passes) {
                const size_t coming =
                    (size_t)rows_after(solver, kind, first, block_rows, step + 1) * record;
                NBC_TRY(comm->begin_pass(comm, here->handle, (size_t)rows * record,
                                         blocks[1 - step % 2].handle, coming));
            }
            if (status == NBC_OK)
                status = nbc_alarm_on_failure(solver, sum_block(solver, sum, here, rows));
            if (passes) NBC_TRY(comm->end_pass(comm));
        }
    }
    return status;
}
