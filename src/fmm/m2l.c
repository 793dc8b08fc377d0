#include "fmm/m2l.h"

#include "fmm/halves.h"
#include "fmm/terms.h"
#include "runtime/launch.h"
#include "runtime/pacing.h"

#include <math.h>

enum { AMPLE_SLOT_BYTES = 256 << 20, SLOT_BYTES_A_POINT = 72, CORE_CACHE_BYTES = 512 << 10 };

/* The groups of threads that do one part of the translations for a batch of cells. */
static int64_t groups_for_a_batch(const nbc_attempt *attempt) {
    const bool is_double = attempt->plan->variant.is_double;
    const int rows = attempt->on_tensor_cores
                         ? NBC_TENSOR_ROWS(is_double)
                         : NBC_ROWS_PER_THREAD(is_double) * NBC_M2L_GROUP / NBC_CELL_RUN;
    return nbc_divide_up(terms_up_to(attempt->plan->order), rows);
}

static bool splits_moments(const nbc_attempt *attempt) {
    return nbc_is_split(&(nbc_operator_key){.is_double = attempt->plan->variant.is_double,
                                            .on_tensor_cores = attempt->on_tensor_cores});
}

/* Each permutation of the axes is a part of its own, unless the matrices are split. A coarse level
 * has too few cells to fill a GPU, so its translations are divided into more parts. */
static int64_t parts_for(const nbc_attempt *attempt, int64_t batches) {
    enum {
        GROUPS_WANTED = 1024,
        MOST_PARTS = 24,
        SHORT_GROUPS_WANTED = 2048,
        MOST_OF_A_PERMUTATION = 8
    };
    const double limit = attempt->context->options.memory_limit;
    const bool divides = nbc_is_on_gpu(attempt) && (limit == 0 || limit >= AMPLE_SLOT_BYTES);
    const int64_t groups = batches * groups_for_a_batch(attempt);
    if (splits_moments(attempt))
        return divides ? nbc_min(nbc_divide_up(GROUPS_WANTED, groups), MOST_PARTS) : 1;
    return NBC_PERMUTATIONS * nbc_clamp(SHORT_GROUPS_WANTED / (NBC_PERMUTATIONS * groups), 1,
                                        divides ? MOST_OF_A_PERMUTATION : 1);
}

static int64_t batch_bytes(const nbc_attempt *attempt, int64_t slots) {
    return (int64_t)nbc_real_bytes(attempt,
                                   slots * NBC_CELL_RUN * terms_up_to(attempt->plan->order) * 3);
}

int64_t nbc_halves_bytes(const nbc_attempt *attempt, int64_t cells) {
    return splits_moments(attempt)
               ? nbc_bytes_of_split_moments(terms_up_to(attempt->plan->order), cells)
               : 0;
}

int64_t nbc_slot_bytes(const nbc_attempt *attempt) {
    const int64_t most = (int64_t)nbc_memory_budget(attempt->context) / 16;
    if (nbc_is_on_host(attempt))
        return nbc_min((int64_t)attempt->context->host->threads * CORE_CACHE_BYTES, most);
    const int64_t ample =
        nbc_clamp(SLOT_BYTES_A_POINT * attempt->points, AMPLE_SLOT_BYTES / 4, AMPLE_SLOT_BYTES);
    return nbc_max(batch_bytes(attempt, parts_for(attempt, 1)), nbc_min(ample, most));
}

static nbc_status launch(const nbc_attempt *attempt, const nbc_m2l *m2l, const nbc_m2l_job *job,
                         int64_t items) {
    const nbc_operator *with = m2l->with;
    return NBC_FMM_LAUNCH(
        attempt, m2l, items, job, .cells = nbc_cells(m2l->tree, m2l->level),
        .parents = nbc_cells(m2l->tree, m2l->level - 1), .moments = m2l->moments->handle,
        .locals = m2l->locals->handle, .slots = m2l->slots->handle, .halves = m2l->halves->handle,
        .targets = m2l->lists->buffers.targets[m2l->level].handle,
        .translations = with->buffers.translations.handle,
        .matrices = with->buffers.matrices.handle, .places = with->buffers.places.handle,
        .signs = with->buffers.signs.handle);
}

static nbc_status on_host(const nbc_attempt *attempt, const nbc_m2l *m2l, nbc_m2l_job job) {
    const int64_t items = job.batches * NBC_CELL_RUN * job.padded_terms / NBC_ROW_BLOCK;
    for (job.permutation = 0; job.permutation < NBC_PERMUTATIONS; job.permutation++) {
        NBC_TRY(launch(attempt, m2l, &job, items));
    }
    return NBC_OK;
}

static nbc_status on_device(const nbc_attempt *attempt, const nbc_m2l *m2l, nbc_m2l_job job) {
    const int64_t groups = job.batches * groups_for_a_batch(attempt) * job.parts;
    NBC_TRY(nbc_reserve(m2l->slots, attempt->context->device,
                        (size_t)(job.batches * batch_bytes(attempt, job.slots))));
    NBC_TRY(nbc_reserve_ample(m2l->halves, attempt->context->device,
                              (size_t)nbc_halves_bytes(attempt, job.level_cells)));
    NBC_TRY(launch(attempt, m2l, &job, groups * NBC_M2L_GROUP));
    if (job.slots == 0) return NBC_OK;
    return NBC_FMM_LAUNCH(attempt, add_slots, job.batches * NBC_CELL_RUN * job.coefficients * 3,
                          &job, .targets = m2l->lists->buffers.targets[m2l->level].handle,
                          .locals = m2l->locals->handle, .slots = m2l->slots->handle);
}

/* In pairs. */
static double launch_cost(const nbc_attempt *attempt) {
    return nbc_is_on_gpu(attempt) ? 0x1p33 : 0x1p27 * attempt->context->host->threads;
}

nbc_status nbc_run_m2l(const nbc_attempt *attempt, const nbc_m2l *m2l) {
    nbc_context *context = attempt->context;
    const bool is_host = nbc_is_on_host(attempt);
    const int64_t count = (is_host ? m2l->tree->count : m2l->lists->target_count)[m2l->level];
    if (count == 0) return NBC_OK;
    nbc_m2l_job job = {.coefficients = terms_up_to(attempt->plan->order),
                       .padded_terms = m2l->with->padded_terms,
                       .channels = m2l->channels,
                       .channel = m2l->channel,
                       .level_cells = m2l->tree->count[m2l->level],
                       .parts = parts_for(attempt, nbc_divide_up(count, NBC_CELL_RUN)),
                       .on_tensor_cores = attempt->on_tensor_cores};
    job.slots = job.parts - splits_moments(attempt);
    memcpy(job.by_permutation, m2l->with->by_permutation, sizeof job.by_permutation);

    const double cell_cost =
        m2l->tree->splits[m2l->level - 1].translation_cost / (double)m2l->channels * NBC_FAR_CELLS;
    int64_t batches = (int64_t)ceil(launch_cost(attempt) / cell_cost / NBC_CELL_RUN);
    if (!is_host && job.slots > 0)
        batches = nbc_min(batches, nbc_slot_bytes(attempt) / batch_bytes(attempt, job.slots));
    double queued = 0; /* the host waits, and so can cancel, once that is a launch's worth */
    for (int64_t first = 0; first < count; first += job.cells.count) {
        job.cells = (nbc_range){first, nbc_min(batches * NBC_CELL_RUN, count - first)};
        job.batches = nbc_divide_up(job.cells.count, NBC_CELL_RUN);
        NBC_TRY((is_host ? on_host : on_device)(attempt, m2l, job));
        queued += cell_cost * (double)job.cells.count;
        if (first + job.cells.count < count && queued >= launch_cost(attempt)) {
            NBC_TRY(nbc_finish(context->device));
            queued = 0;
        }
        NBC_TRY(nbc_report_work(context, fmin(cell_cost * (double)job.cells.count,
                                              m2l->progress_goal - context->progress.done)));
    }
    return NBC_OK;
}

nbc_status nbc_run_lattice_m2l(const nbc_attempt *attempt, const nbc_m2l *m2l) {
    const nbc_operator *with = m2l->with;
    nbc_lattice_job job = {.top = m2l->tree->top,
                           .cells = m2l->tree->count[m2l->level],
                           .coefficients = terms_up_to(attempt->plan->order),
                           .padded_terms = with->padded_terms,
                           .channels = m2l->channels,
                           .channel = m2l->channel};
    const double cell_cost = (double)(job.cells * job.coefficients * job.coefficients);
    const int64_t step = (int64_t)ceil(launch_cost(attempt) / cell_cost);
    const int64_t runs = job.padded_terms / NBC_LATTICE_ROWS(nbc_is_on_host(attempt));
    for (; job.first_cell < job.cells; job.first_cell += step) {
        if (job.first_cell > 0) NBC_TRY(nbc_finish(attempt->context->device));
        NBC_TRY(NBC_FMM_LAUNCH(
            attempt, lattice_m2l, nbc_min(step, job.cells - job.first_cell) * runs, &job,
            .cells = nbc_cells(m2l->tree, m2l->level), .locals = m2l->locals->handle,
            .moments = m2l->moments->handle, .translations = with->buffers.translations.handle,
            .matrices = with->buffers.matrices.handle, .signs = with->buffers.signs.handle));
        NBC_TRY(nbc_report_work(attempt->context, 0));
    }
    return NBC_OK;
}
