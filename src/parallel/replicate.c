#include "parallel/replicate.h"

#include "runtime/collective.h"

static nbc_status place_own_rows(nbc_context *context, const nbc_set *own, int64_t first,
                                 nbc_set *replica) {
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        NBC_TRY(nbc_reserve(&replica->column[c], context->host, nbc_column_bytes(replica, c)));
        if (!replica->summary.column[c].is_given) continue;
        NBC_TRY(nbc_copy(nbc_view_from(nbc_column(replica, c), first), nbc_column(own, c),
                         own->summary.count, &context->staging));
    }
    return NBC_OK;
}

static nbc_status broadcast_column(nbc_context *context, const int64_t *counts, nbc_view column) {
    char *at = column.handle;
    for (int rank = 0; rank < context->comm.size; rank++) {
        const size_t bytes =
            (size_t)(counts[rank] * column.columns) * nbc_real_size(column.layout.is_double);
        NBC_TRY(nbc_broadcast(context, at, bytes, rank));
        at += bytes;
    }
    return NBC_OK;
}

static nbc_status exchange(nbc_context *context, const nbc_set *own, nbc_set *replica,
                           const nbc_set *all) {
    const void *gathered = NULL;
    NBC_TRY(nbc_allgather(context, &own->summary.count, sizeof own->summary.count, &gathered));
    const int64_t *counts = gathered;
    int64_t first = 0;
    for (int rank = 0; rank < context->comm.rank; rank++) {
        first += counts[rank];
    }
    NBC_TRY(nbc_agree(context, all == own ? NBC_OK : place_own_rows(context, own, first, replica)));
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (replica->summary.column[c].is_given)
            NBC_TRY(broadcast_column(context, counts, nbc_column(all, c)));
    }
    return NBC_OK;
}

nbc_status nbc_replicate(nbc_context *context, const nbc_set *own, const nbc_set_summary *global,
                         nbc_set *replica, const nbc_set **all) {
    *all = own;
    if (context->comm.size == 1) return NBC_OK;
    const bool holds_all = own->summary.count == global->count;
    *all = holds_all ? own : replica;
    if (nbc_set_version(&replica->summary) == nbc_set_version(global)) return NBC_OK;

    /* A rank that brought all the rows needs a second copy only to send them from the host. */
    const bool sends_own =
        holds_all && (global->count == 0 || nbc_set_device(own) == context->host);
    if (sends_own) nbc_release_set(replica);
    replica->summary = *global;
    const nbc_status status = exchange(context, own, replica, sends_own ? own : replica);
    if (status != NBC_OK) replica->summary = (nbc_set_summary){0};
    return status;
}
