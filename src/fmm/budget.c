#include "fmm/budget.h"

#include "data/evidence.h"
#include "fmm/m2l.h"
#include "fmm/slices.h"
#include "fmm/terms.h"

#include <math.h>

static void add(nbc_need *need, double buffers, double bytes) {
    need->total += buffers * bytes;
    need->largest = fmax(need->largest, bytes);
}

nbc_need nbc_need_for_points(const nbc_attempt *attempt) {
    const double sources = (double)attempt->sources;
    const double points = (double)attempt->points;
    const double real = (double)nbc_real_bytes(attempt, 1);
    const double key_and_row = sizeof(uint64_t) + sizeof(int32_t);
    const double components = NBC_COMPONENTS(attempt->plan->variant.mode);
    const nbc_operator_key key = {.of.order = attempt->plan->order,
                                  .is_double = attempt->plan->variant.is_double,
                                  .on_tensor_cores = attempt->on_tensor_cores};
    nbc_need need = {0};
    add(&need, 2, sources * NBC_RECORD * real);
    add(&need, 1, points * NBC_POINT * real);
    add(&need, 2, sources * key_and_row);
    add(&need, 2, points * key_and_row);
    add(&need, 1, (double)nbc_sort_bytes(attempt, (int64_t)fmax(sources, points)));
    /* Rows that are sent are packed, sorted by owner and copied; ghosts arrive, and are copied. */
    add(&need, 2, (double)attempt->brought * (NBC_RECORD * real + key_and_row));
    add(&need, 2, (double)attempt->ghosts * NBC_RECORD * real);
    add(&need, 1, points * NBC_POINT * real);
    add(&need, 1, points * 2 * components * real);
    add(&need, 1, points * components * sizeof(double));
    /* The check's indicators for each output, and about as much again for its strata. */
    add(&need, 2 * __builtin_popcount((unsigned)attempt->plan->outputs),
        points * nbc_count_indicators(attempt->plan) * sizeof(float));
    add(&need, 1, nbc_uncut_bytes(&key));
    add(&need, 1, (double)nbc_slot_bytes(attempt));
    return need;
}

void nbc_add_need_for_tree(const nbc_attempt *attempt, const nbc_tree *tree, const nbc_cores *cores,
                           int64_t tasks, nbc_need *need) {
    const double expansion =
        (double)nbc_real_bytes(attempt, (int64_t)terms_up_to(attempt->plan->order) * 3);
    int64_t most_cells = 0;
    for (int l = 0; l < tree->levels; l++) {
        most_cells = nbc_max(most_cells, tree->count[l]);
        const double cells = NBC_AMPLE * (double)tree->count[l];
        add(need, 1,
            cells *
                (sizeof(nbc_cell) + sizeof(nbc_cell_summary) + sizeof(int32_t) + sizeof(double)));
        add(need, 1, cells * expansion * cores->channels[l]);
        add(need, 1, cells * expansion);
        const double slices = (double)nbc_count_slices(attempt, tree, l);
        if (slices > 1)
            add(need, 1, slices * cells * (sizeof(nbc_cell) + expansion * cores->channels[l]));
    }
    add(need, 1, NBC_AMPLE * (double)most_cells * sizeof(nbc_octants));
    add(need, 1, NBC_AMPLE * (double)nbc_halves_bytes(attempt, most_cells));
    add(need, 1,
        NBC_AMPLE * (double)tasks * (sizeof(nbc_task) + NBC_NEIGHBOURS * sizeof(nbc_range) + 8));
}

bool nbc_fits(const nbc_attempt *attempt, nbc_need need) {
    return attempt->sources + attempt->ghosts + attempt->points < INT32_MAX &&
           attempt->brought < INT32_MAX &&
           need.total <= (double)nbc_memory_budget(attempt->context) &&
           need.largest <= (double)attempt->context->device->info.largest_buffer;
}
