/* Launching a level's translations, in steps of bounded work. */
#include "fmm/fmm.h"
#include "fmm/terms.h"

#include <math.h>
#include <string.h>

enum { GROUPS_WANTED = 2048, MOST_PARTS = 8, AMPLE_SLOT_BYTES = 256 << 20 };

/* The groups that one slot of a batch takes. */
static int64_t groups_for_a_batch(const nbc_solver *solver, int order) {
    const bool is_double = solver->plan.variant.is_double;
    const int rows = solver->fmm->on_tensor_cores
                         ? NBC_TENSOR_ROWS(is_double)
                         : NBC_ROWS_PER_THREAD(is_double) * NBC_TRANSLATING_GROUP / NBC_CELL_RUN;
    return nbc_divide_up(terms_up_to(order), rows);
}

/* Dealing out the translations is what fills a GPU at the coarse levels. */
static int64_t parts_for(const nbc_solver *solver, int order, int64_t batches) {
    const double limit = solver->options.memory_limit;
    if (solver->device->info.kind != NBC_GPU_DEVICE || (limit > 0 && limit < AMPLE_SLOT_BYTES))
        return 1;
    return nbc_clamp(GROUPS_WANTED /
                         (NBC_PERMUTATIONS * batches * groups_for_a_batch(solver, order)),
                     1, MOST_PARTS);
}

static int64_t batch_bytes(const nbc_solver *solver, int order, int64_t parts) {
    return parts * NBC_PERMUTATIONS * NBC_CELL_RUN * terms_up_to(order) * 3 *
           (int64_t)nbc_real_size(solver->plan.variant.is_double);
}

int64_t nbc_slot_bytes(const nbc_solver *solver, int order) {
    if (solver->device == solver->host) return 0;
    return nbc_max(batch_bytes(solver, order, parts_for(solver, order, 1)),
                   nbc_min(AMPLE_SLOT_BYTES, (int64_t)nbc_working_memory(solver) / 16));
}

static nbc_status launch(nbc_solver *solver, const nbc_level *level, const nbc_operator *with,
                         const nbc_m2l_job *job, int64_t items) {
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, m2l, items, job,
                      .cells = level->cells.handle, .locals = level->locals.handle,
                      .slots = solver->fmm->buffer[NBC_SLOTS].handle,
                      .parents = level[-1].cells.handle, .moments = level->moments.handle,
                      .translations = with->translations.handle, .matrices = with->matrices.handle,
                      .places = with->places.handle, .signs = with->signs.handle,
                      .targets = level->targets.handle);
}

static nbc_status on_host(nbc_solver *solver, const nbc_level *level, const nbc_operator *with,
                          nbc_m2l_job job) {
    const int64_t items = job.batches * NBC_CELL_RUN * job.padded_terms / NBC_ROW_BLOCK;
    for (job.permutation = 0; job.permutation < NBC_PERMUTATIONS; job.permutation++) {
        NBC_TRY(launch(solver, level, with, &job, items));
    }
    return NBC_OK;
}

static nbc_status on_device(nbc_solver *solver, const nbc_level *level, const nbc_operator *with,
                            nbc_m2l_job job) {
    const int order = (int)with->key.order;
    const int64_t groups =
        job.batches * groups_for_a_batch(solver, order) * NBC_PERMUTATIONS * job.parts;
    nbc_buffer *slots = &solver->fmm->buffer[NBC_SLOTS];
    NBC_TRY(nbc_reserve(slots, solver->device,
                        (size_t)(job.batches * batch_bytes(solver, order, job.parts))));
    NBC_TRY(launch(solver, level, with, &job, groups * NBC_TRANSLATING_GROUP));
    return NBC_LAUNCH(solver->device, solver->plan.variant.is_double, add_slots,
                      job.batches * NBC_CELL_RUN * job.coefficients * 3, &job,
                      .targets = level->targets.handle, .locals = level->locals.handle,
                      .slots = slots->handle);
}

nbc_status nbc_translate_level(nbc_solver *solver, int l, const nbc_operator *with,
                               int64_t channels, int64_t channel) {
    const nbc_fmm *fmm = solver->fmm;
    const nbc_level *level = &fmm->level[l];
    const int order = (int)with->key.order;
    const bool is_host = solver->device == solver->host;
    const int64_t count = is_host ? level->count : level->target_count;
    if (count == 0) return NBC_OK;
    nbc_m2l_job job = {.points = fmm->part,
                       .coefficients = terms_up_to(order),
                       .padded_terms = with->padded_terms,
                       .channels = channels,
                       .channel = channel,
                       .parts = parts_for(solver, order, nbc_divide_up(count, NBC_CELL_RUN)),
                       .on_tensor_cores = fmm->on_tensor_cores};
    solver->facts.used_tensor_cores = fmm->on_tensor_cores;
    memcpy(job.by_permutation, with->by_permutation, sizeof job.by_permutation);

    const double cell_cost =
        fmm->recipe.splits[l - 1].translation_cost / (double)channels * NBC_FAR_CELLS;
    const double launch_cost =
        solver->device->info.kind == NBC_GPU_DEVICE ? 0x1p33 : 0x1p27 * solver->host->threads;
    int64_t batches = (int64_t)ceil(launch_cost / cell_cost / NBC_CELL_RUN);
    if (!is_host)
        batches =
            nbc_min(batches, nbc_slot_bytes(solver, order) / batch_bytes(solver, order, job.parts));
    for (int64_t first = 0; first < count; first += job.cells.count) {
        job.cells = (nbc_range){first, nbc_min(batches * NBC_CELL_RUN, count - first)};
        job.batches = nbc_divide_up(job.cells.count, NBC_CELL_RUN);
        NBC_TRY((is_host ? on_host : on_device)(solver, level, with, job));
        if (first + job.cells.count < count) NBC_TRY(nbc_finish(solver->device));
        solver->pace.done =
            fmin(solver->pace.done + cell_cost * (double)job.cells.count / solver->comm.size,
                 solver->pace.total - fmm->near_pairs);
        NBC_TRY(nbc_keep_going(solver));
    }
    return NBC_OK;
}
