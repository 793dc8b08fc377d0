/* Launching a level's translations, in steps of bounded work. */
#include "fmm/fmm.h"
#include "fmm/terms.h"

#include <math.h>
#include <string.h>

enum { GROUPS_WANTED = 2048, MOST_PARTS = 8, AMPLE_SLOT_BYTES = 256 << 20 };

/* The groups that one slot of a run of parents takes. */
static int64_t groups_for_a_run(const nbc_solver *solver, int order) {
    const int rows =
        NBC_ROWS_PER_THREAD(solver->plan.variant.is_double) * NBC_TRANSLATING_GROUP / NBC_CELL_RUN;
    return 8 * nbc_divide_up(terms_up_to(order), rows);
}

/* Dealing out the translations is what fills a GPU at the coarse levels. */
static int64_t parts_for(const nbc_solver *solver, int order, int64_t runs) {
    if (solver->device->info.kind != NBC_GPU_DEVICE) return 1;
    return nbc_clamp(GROUPS_WANTED / (NBC_PERMUTATIONS * runs * groups_for_a_run(solver, order)), 1,
                     MOST_PARTS);
}

static int64_t run_bytes(const nbc_solver *solver, int order, int64_t parts) {
    return parts * NBC_PERMUTATIONS * 8 * NBC_CELL_RUN * terms_up_to(order) * 3 *
           (int64_t)nbc_real_size(solver->plan.variant.is_double);
}

int64_t nbc_slot_bytes(const nbc_solver *solver, int order) {
    if (solver->device == solver->host) return 0;
    return nbc_max(run_bytes(solver, order, parts_for(solver, order, 1)),
                   nbc_min(AMPLE_SLOT_BYTES, (int64_t)nbc_working_memory(solver) / 16));
}

static nbc_status launch(nbc_solver *solver, const nbc_level *level, const nbc_operator *with,
                         const nbc_translate_job *job, int64_t items, const nbc_buffer *to) {
    return NBC_LAUNCH(solver, translate, items, job, level->cells.handle, to->handle,
                      level[-1].cells.handle, level->moments.handle, with->translations.handle,
                      with->matrices.handle, with->places.handle, with->signs.handle);
}

static nbc_status on_host(nbc_solver *solver, const nbc_level *level, const nbc_operator *with,
                          nbc_translate_job job) {
    const int64_t items = nbc_divide_up(job.cells.count, NBC_CELL_RUN) * NBC_CELL_RUN *
                          job.padded_terms / NBC_ROW_BLOCK;
    for (job.permutation = 0; job.permutation < NBC_PERMUTATIONS; job.permutation++) {
        NBC_TRY(launch(solver, level, with, &job, items, &level->locals));
    }
    return NBC_OK;
}

static nbc_status on_device(nbc_solver *solver, const nbc_level *level, const nbc_operator *with,
                            nbc_translate_job job) {
    const int order = (int)with->key.order;
    const int64_t runs = nbc_divide_up(job.cells.count, NBC_CELL_RUN);
    const int64_t groups = runs * groups_for_a_run(solver, order) * NBC_PERMUTATIONS * job.parts;
    nbc_buffer *slots = &solver->fmm->buffer[NBC_SLOTS];
    NBC_TRY(
        nbc_reserve(slots, solver->device, (size_t)(runs * run_bytes(solver, order, job.parts))));
    NBC_TRY(launch(solver, level, with, &job, groups * NBC_TRANSLATING_GROUP, slots));
    return NBC_LAUNCH(solver, add_slots, runs * 8 * NBC_CELL_RUN * job.coefficients * 3, &job,
                      level->cells.handle, level->locals.handle, level[-1].cells.handle,
                      slots->handle);
}

nbc_status nbc_translate_level(nbc_solver *solver, int l, const nbc_operator *with,
                               int64_t channels, int64_t channel) {
    const nbc_fmm *fmm = solver->fmm;
    const nbc_level *level = &fmm->level[l];
    const int order = (int)with->key.order;
    const bool is_host = solver->device == solver->host;
    const int64_t count = is_host ? level->count : level[-1].count;
    nbc_translate_job job = {.points = fmm->part,
                             .coefficients = terms_up_to(order),
                             .padded_terms = with->padded_terms,
                             .channels = channels,
                             .channel = channel,
                             .parts = parts_for(solver, order, nbc_divide_up(count, NBC_CELL_RUN))};
    memcpy(job.by_permutation, with->by_permutation, sizeof job.by_permutation);

    const double cost_each = fmm->recipe.splits[l - 1].translation_cost / (double)channels *
                             NBC_FAR_CELLS * (double)level->count / (double)count;
    const double launch_cost =
        solver->device->info.kind == NBC_GPU_DEVICE ? 0x1p33 : 0x1p27 * solver->host->threads;
    int64_t runs = (int64_t)ceil(launch_cost / cost_each / NBC_CELL_RUN);
    if (!is_host)
        runs = nbc_min(runs, nbc_slot_bytes(solver, order) / run_bytes(solver, order, job.parts));
    for (int64_t first = 0; first < count; first += job.cells.count) {
        job.cells = (nbc_range){first, nbc_min(runs * NBC_CELL_RUN, count - first)};
        NBC_TRY((is_host ? on_host : on_device)(solver, level, with, job));
        if (first + job.cells.count < count) NBC_TRY(nbc_finish(solver->device));
        solver->pace.done =
            fmin(solver->pace.done + cost_each * (double)job.cells.count / solver->comm.size,
                 solver->pace.total - fmm->near_pairs);
        NBC_TRY(nbc_keep_going(solver));
    }
    return NBC_OK;
}
