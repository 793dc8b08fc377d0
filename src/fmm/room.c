/* Keeping the fast multipole method and the direct sum, together, within the working memory. */
#include "fmm/fmm.h"
#include "fmm/terms.h"

#include <math.h>

static const double spare = 1.125; /* as nbc_reserve_ample leaves */

typedef struct {
    double total, largest; /* bytes, and those of one buffer */
} need;

static void add(need *sum, double buffers, double bytes) {
    sum->total += buffers * bytes;
    sum->largest = fmax(sum->largest, bytes);
}

static double real_bytes(const nbc_solver *solver) {
    return (double)nbc_real_size(solver->plan.variant.is_double);
}

/* Before any of its matrices is cut. */
static double operator_bytes(const nbc_solver *solver, int order) {
    const double terms = terms_up_to(order) + NBC_ROW_BLOCK;
    return NBC_OFFSET_CLASSES * terms * terms * real_bytes(solver);
}

/* The sorted sets, and the sums and results of this rank's part. */
static need for_points(const nbc_solver *solver, double part) {
    const double sources = (double)solver->whole.sets[NBC_PARTICLES].count;
    const double points = (double)solver->whole.sets[NBC_FIELD].count;
    const double real = real_bytes(solver);
    const double key_and_row = sizeof(uint64_t) + sizeof(int32_t);
    need sum = {0};
    add(&sum, 2, sources * NBC_RECORD * real);
    add(&sum, 1, points * NBC_POINT * real);
    add(&sum, 2, sources * key_and_row);
    add(&sum, 2, points * key_and_row);
    add(&sum, 1, (double)nbc_sort_bytes(solver, (int64_t)fmax(sources, points)));
    add(&sum, 1, part * NBC_POINT * real);
    add(&sum, 1, part * 2 * NBC_COMPONENTS(solver->plan.variant.mode) * real);
    add(&sum, 1, part * NBC_COMPONENTS(solver->plan.variant.mode) * sizeof(double));
    /* The check's indicators, and about as much again for its strata. */
    add(&sum, 2 * __builtin_popcount((unsigned)solver->plan.outputs),
        part * NBC_INDICATOR_KINDS * sizeof(float));
    return sum;
}

static void add_tree(need *sum, const nbc_solver *solver, int order, const nbc_cores *cores) {
    const nbc_fmm *fmm = solver->fmm;
    const double expansion = spare * terms_up_to(order) * 3 * real_bytes(solver);
    const double task = spare * (sizeof(nbc_task) + NBC_NEIGHBOURS * sizeof(nbc_range) + 8);
    for (int l = 0; l < fmm->levels; l++) {
        const double cells = (double)fmm->level[l].count;
        add(sum, 1,
            cells * spare * (sizeof(nbc_cell) + sizeof(nbc_cell_summary) + sizeof(int32_t)));
        add(sum, 1, cells * expansion * cores->channels[l]);
        add(sum, 1, cells * expansion);
    }
    add(sum, 1, (double)nbc_most_tasks(fmm) * task);
}

static need for_order(const nbc_solver *solver, int order, const nbc_cores *cores) {
    need sum =
        for_points(solver, cores ? (double)solver->fmm->part.count
                                 : (double)solver->whole.sets[NBC_FIELD].count / solver->comm.size);
    add(&sum, 1, operator_bytes(solver, order));
    add(&sum, 1, (double)nbc_slot_bytes(solver, order));
    if (cores) add_tree(&sum, solver, order, cores);
    return sum;
}

nbc_status nbc_check_room(nbc_solver *solver, int order, const nbc_cores *cores, bool *fits) {
    const need wanted = for_order(solver, order, cores);
    const size_t memory = nbc_working_memory(solver);
    *fits =
        solver->whole.sets[NBC_PARTICLES].count + solver->whole.sets[NBC_FIELD].count < INT32_MAX &&
        wanted.total <= (double)memory &&
        wanted.largest <= (double)solver->device->info.largest_buffer;
    nbc_status status = NBC_OK;
    if (!*fits && solver->whole.physics.method == NBC_FMM) {
        status = NBC_FAIL(&solver->error,
                          "the fast multipole method needs fewer than 2^31 points, and at order %d "
                          "at least %.3g bytes, %.3g of them in one buffer, where it has %zu; the "
                          "direct sum can go in pieces",
                          order, wanted.total, wanted.largest, memory);
    }
    NBC_TRY(nbc_agree_and_tell(solver, status, *fits));
    *fits = nbc_lowest_vote(solver);
    return NBC_OK;
}

static double bytes_in(const nbc_buffer *buffers, size_t count) {
    double bytes = 0;
    for (size_t b = 0; b < count; b++) {
        bytes += (double)buffers[b].capacity;
    }
    return bytes;
}

static double sorted_bytes(const nbc_sorted_set *set) {
    return (double)(set->packed.capacity + set->sorted.capacity + set->keys.capacity +
                    set->rows.capacity);
}

static double kept_bytes(const nbc_fmm *fmm) {
    double bytes = bytes_in(fmm->buffer, NBC_FETCHED) + sorted_bytes(&fmm->sources) +
                   sorted_bytes(&fmm->points);
    for (const nbc_level *level = fmm->level; level < fmm->level + NBC_LEVELS; level++) {
        bytes += (double)(level->cells.capacity + level->moments.capacity + level->locals.capacity +
                          level->targets.capacity);
    }
    for (int kept = 0; kept < NBC_KEPT_OPERATORS; kept++) {
        bytes += (double)fmm->operators[kept].matrices.capacity;
    }
    return bytes;
}

static void release_sorted(nbc_sorted_set *set) {
    nbc_release(&set->packed);
    nbc_release(&set->sorted);
    nbc_release(&set->keys);
    nbc_release(&set->rows);
}

/* What is on the device; the sample of a check that is under way stays. */
static void release_kept(nbc_fmm *fmm) {
    nbc_release_all(fmm->buffer, NBC_FETCHED);
    release_sorted(&fmm->sources);
    release_sorted(&fmm->points);
    for (nbc_level *level = fmm->level; level < fmm->level + NBC_LEVELS; level++) {
        nbc_release(&level->cells);
        nbc_release(&level->moments);
        nbc_release(&level->locals);
        nbc_release(&level->targets);
    }
    for (int kept = 0; kept < NBC_KEPT_OPERATORS; kept++) {
        nbc_release_operator(&fmm->operators[kept]);
    }
    fmm->has_tree = false;
}

void nbc_clear_fmm(nbc_fmm *fmm) {
    if (!fmm) return;
    release_kept(fmm);
    nbc_release_all(fmm->buffer, NBC_FMM_BUFFERS);
    nbc_release_set(&fmm->all_points);
    nbc_release_set(&fmm->checked);
}

void nbc_make_way_for_direct(nbc_solver *solver, size_t bytes) {
    if (solver->fmm && kept_bytes(solver->fmm) + (double)bytes > (double)nbc_working_memory(solver))
        release_kept(solver->fmm);
}

void nbc_make_way_for_fmm(nbc_solver *solver, int order, const nbc_cores *cores) {
    nbc_fmm *fmm = solver->fmm;
    const double left = (double)nbc_working_memory(solver) - for_order(solver, order, cores).total;
    if (!cores && !fmm->has_tree && kept_bytes(fmm) > left) release_kept(fmm);
    if ((double)nbc_direct_bytes(solver) > left / 2) nbc_release_direct(solver);
    fmm->room_for_operators = left - (double)nbc_direct_bytes(solver);
}
