#include "evaluate/glimpse.h"

#include "runtime/collective.h"

#include <math.h>

enum { GROUPS = 4 };

/* One row from each of `count` equal runs. Multiples of an irrational number spread evenly, and
 * miss the period of any grid. */
static nbc_status pick(nbc_context *context, nbc_picker *picker, const nbc_set *set,
                       nbc_set_kind kind, int64_t count, nbc_glimpse *glimpse) {
    const int64_t rows = set->summary.count;
    const double irrational = M_SQRT2 + (double)kind * M_PI;
    int64_t *listed = NULL;
    NBC_TRY(nbc_list_rows(context, picker, count, &listed));
    const int64_t shortest_run = rows / nbc_max(count, 1);
    for (int64_t i = 0; i < count; i++) {
        const double multiple = (double)(i + 1) * irrational;
        const double fraction = multiple - (double)(int64_t)multiple;
        listed[i] = i * rows / count + (int64_t)(fraction * (double)shortest_run);
    }
    for (int64_t i = count; i < NBC_GLIMPSED; i++) {
        glimpse->position[i][0] = NAN;
    }
    const nbc_view to = {context->host, glimpse->position, {true, 0, 3, 1}, 3};
    return nbc_pick_rows(context, picker, to, nbc_column(set, NBC_POSITIONS), count);
}

/* Each rank rounds its share up, so there may be too many. */
static void thin_out(const double *gathered, int64_t places, int64_t filled, nbc_glimpse *glimpse) {
    glimpse->count = 0;
    for (int64_t place = 0, seen = 0; place < places; place++) {
        if (isnan(gathered[3 * place])) continue;
        if (seen++ * NBC_GLIMPSED >= glimpse->count * filled)
            memcpy(glimpse->position[glimpse->count++], &gathered[3 * place], 3 * sizeof(double));
    }
}

nbc_status nbc_take_glimpse(nbc_context *context, nbc_picker *picker, const nbc_set *set,
                            nbc_set_kind kind, int64_t all_rows, nbc_glimpse *glimpse) {
    nbc_comm *comm = &context->comm;
    const int64_t rows = set->summary.count;
    const int64_t own = nbc_min(rows, nbc_divide_up(NBC_GLIMPSED * rows, nbc_max(all_rows, 1)));
    double most = (double)own;
    *glimpse = (nbc_glimpse){.count = (int)own};
    NBC_TRY(nbc_allreduce(context, pick(context, picker, set, kind, own, glimpse), NBC_MAX, &most));
    if (comm->size == 1) return NBC_OK;

    const size_t bytes = (size_t)most * sizeof *glimpse->position;
    nbc_buffer *all = &context->staging;
    double filled = (double)own;
    NBC_TRY(nbc_allreduce(context, nbc_reserve(all, context->host, bytes * (size_t)comm->size),
                          NBC_SUM, &filled));
    NBC_TRY(comm->allgather(comm, glimpse->position, all->handle, bytes));
    thin_out(all->handle, (int64_t)most * comm->size, (int64_t)filled, glimpse);
    return NBC_OK;
}

double nbc_longest_side(const nbc_survey *box) {
    double longest = 0;
    for (int c = 0; c < 3; c++) {
        longest = fmax(longest, box->highest[c] - box->lowest[c]);
    }
    return longest;
}

/* Rare outliers seldom get into every group, so the smallest of their boxes has none. */
nbc_survey nbc_bulk_of(const nbc_glimpse *glimpse) {
    nbc_survey bulk = nbc_empty_survey;
    for (int group = 0; group < GROUPS && group < glimpse->count; group++) {
        nbc_survey box = nbc_empty_survey;
        for (int i = group; i < glimpse->count; i += GROUPS) {
            for (int c = 0; c < 3; c++) {
                const double x = glimpse->position[i][c];
                box.lowest[c] = x < box.lowest[c] ? x : box.lowest[c];
                box.highest[c] = x > box.highest[c] ? x : box.highest[c];
            }
        }
        if (group == 0 || nbc_longest_side(&box) < nbc_longest_side(&bulk)) bulk = box;
    }
    return bulk;
}

void nbc_find_shares_within(const nbc_glimpse *a, const nbc_glimpse *b, double distance,
                            double shares[NBC_GRADES]) {
    memset(shares, 0, NBC_GRADES * sizeof *shares);
    for (int i = 0; i < a->count; i++) {
        for (int j = 0; j < b->count; j++) {
            double apart = 0x1p-40;
            for (int c = 0; c < 3; c++) {
                const double along = fabs(a->position[i][c] - b->position[j][c]) / distance;
                apart = along > apart ? along : apart;
            }
            const int grade = apart < 1 ? -ilogb(apart * apart * apart * apart) : 0;
            shares[nbc_min(grade, NBC_GRADES - 1)] += 1 / ((double)a->count * b->count);
        }
    }
    for (int grade = NBC_GRADES - 2; grade >= 0; grade--) {
        shares[grade] += shares[grade + 1];
    }
}
