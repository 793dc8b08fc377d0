/* `replicate`: every rank gets the sources of all, on the host and in rank order. */
#include "core/solver.h"

static nbc_status make_room(nbc_solver *solver, nbc_set *gathered) {
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        NBC_TRY(nbc_reserve(&gathered->column[c], solver->host, nbc_column_bytes(gathered, c)));
    }
    return NBC_OK;
}

/* A rank that brought all of a set, on the host, needs no second copy. */
static bool holds_all(const nbc_solver *solver, const nbc_set *own, const nbc_set_summary *whole) {
    return own->summary.count == whole->count &&
           (whole->count == 0 || nbc_set_device(own) == solver->host);
}

static nbc_status place_own_rows(nbc_solver *solver, const nbc_set *own, int census_set,
                                 nbc_set *gathered) {
    const int64_t first = nbc_rows_before(solver, census_set);
    NBC_TRY(make_room(solver, gathered));
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        if (!gathered->summary.column[c].is_given) continue;
        NBC_TRY(nbc_copy(nbc_view_from(nbc_column(gathered, c), first), nbc_column(own, c),
                         own->summary.count, &solver->on_host[NBC_STAGING_BUFFER]));
    }
    return NBC_OK;
}

static nbc_status broadcast_column(nbc_solver *solver, int census_set, nbc_view column) {
    char *at = column.handle;
    for (int rank = 0; rank < solver->comm.size; rank++) {
        const int64_t rows = nbc_census_of(solver, rank)->sets[census_set].count;
        const size_t bytes =
            (size_t)(rows * column.columns) * nbc_real_size(column.layout.is_double);
        NBC_TRY(solver->comm.broadcast(&solver->comm, at, bytes, rank));
        at += bytes;
    }
    return NBC_OK;
}

nbc_status nbc_gather_set(nbc_solver *solver, const nbc_set *own, int census_set, nbc_set *gathered,
                          const nbc_set **all) {
    const nbc_set_summary *whole = &solver->whole.sets[census_set];
    const bool is_own = holds_all(solver, own, whole);
    gathered->kind = census_set;
    gathered->summary = *whole;
    *all = is_own ? own : gathered;
    if (is_own) nbc_release_set(gathered);
    nbc_status status =
        nbc_agree(solver, is_own ? NBC_OK : place_own_rows(solver, own, census_set, gathered));
    for (int c = 0; c < NBC_MAX_COLUMNS && status == NBC_OK; c++) {
        if (whole->column[c].is_given)
            status = broadcast_column(solver, census_set, nbc_column(*all, c));
    }
    if (status != NBC_OK) gathered->summary = (nbc_set_summary){0};
    return status;
}

nbc_status nbc_gather_sources(nbc_solver *solver) {
    const double start = nbc_now();
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        nbc_set *gathered = &solver->gathered[kind];
        const nbc_set_summary *whole = &solver->whole.sets[kind];
        const nbc_set *all = NULL;
        if (solver->comm.size == 1 || solver->plan.has_systems || solver->plan.is_ring) continue;
        /* Versions only grow, so their sum over the ranks changes if any does. */
        if (nbc_set_version(&gathered->summary) == nbc_set_version(whole)) continue;
        NBC_TRY(nbc_gather_set(solver, &solver->sets[kind], kind, gathered, &all));
    }
    solver->facts.exchange += nbc_now() - start;
    return NBC_OK;
}

const nbc_set *nbc_acting_sources(const nbc_solver *solver, nbc_set_kind kind) {
    const nbc_set *own = &solver->sets[kind];
    return solver->plan.has_systems || own->summary.count == solver->whole.sets[kind].count
               ? own
               : &solver->gathered[kind];
}
