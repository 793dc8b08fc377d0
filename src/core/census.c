/* Keeping the ranks in step: what each holds, and whether any has failed. */
#include "core/solver.h"

#include <math.h>
#include <string.h>

static nbc_status gather_all(nbc_comm *comm, const void *mine, void *all, size_t bytes) {
    if (comm->size > 1) return comm->gather_all(comm, mine, all, bytes);
    memcpy(all, mine, bytes);
    return NBC_OK;
}

static nbc_status share_message(nbc_solver *solver, int first, bool is_unanimous) {
    nbc_comm *comm = &solver->comm;
    if (comm->size == 1) return NBC_OK;
    nbc_error shared = solver->error;
    /* A device or memory fault is one rank's own even if all have it; bad input need not be. */
    if (comm->rank == first && !is_unanimous) {
        nbc_explain(&shared, "rank %d on %s: %.700s", comm->rank, comm->host,
                    solver->error.message);
    }
    NBC_TRY(comm->broadcast(comm, &shared, sizeof shared, first));
    solver->error = shared;
    return NBC_OK;
}

nbc_status nbc_agree_and_tell(nbc_solver *solver, nbc_status mine, int64_t value) {
    nbc_comm *comm = &solver->comm;
    nbc_vote *votes = solver->on_host[NBC_VOTES_BUFFER].handle;
    const nbc_vote vote = {mine == NBC_HALTED ? NBC_OK : mine, solver->pace.raised_alarm, value};
    solver->pace.raised_alarm = false;
    NBC_TRY(gather_all(comm, &vote, votes, sizeof vote));

    int first = -1;
    int refusals = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        if (votes[rank].raised_alarm) NBC_TRY(comm->clear_alarm(comm, rank));
        if (votes[rank].status != NBC_OK && first < 0) first = rank;
        refusals +=
            votes[rank].status == NBC_ERROR_ARGUMENT || votes[rank].status == NBC_ERROR_TOLERANCE;
    }
    if (first < 0) return NBC_OK;
    NBC_TRY(share_message(solver, first, refusals == comm->size));
    return (nbc_status)votes[first].status;
}

nbc_status nbc_agree(nbc_solver *solver, nbc_status mine) {
    const nbc_status agreed = nbc_agree_and_tell(solver, mine, 0);
    return agreed != NBC_OK ? agreed : mine;
}

int64_t nbc_vote_of(const nbc_solver *solver, int rank) {
    return ((const nbc_vote *)solver->on_host[NBC_VOTES_BUFFER].handle)[rank].value;
}

static int64_t fold_votes(const nbc_solver *solver, int64_t (*fold)(int64_t, int64_t)) {
    int64_t value = nbc_vote_of(solver, 0);
    for (int rank = 1; rank < solver->comm.size; rank++) {
        value = fold(value, nbc_vote_of(solver, rank));
    }
    return value;
}

int64_t nbc_lowest_vote(const nbc_solver *solver) {
    return fold_votes(solver, nbc_min);
}

int64_t nbc_highest_vote(const nbc_solver *solver) {
    return fold_votes(solver, nbc_max);
}

const nbc_census *nbc_census_of(const nbc_solver *solver, int rank) {
    return (const nbc_census *)solver->on_host[NBC_CENSUS_BUFFER].handle + rank;
}

int64_t nbc_rows_before(const nbc_solver *solver, nbc_set_kind kind) {
    int64_t rows = 0;
    for (int rank = 0; rank < solver->comm.rank; rank++) {
        rows += nbc_census_of(solver, rank)->sets[kind].count;
    }
    return rows;
}

int64_t nbc_most_rows(const nbc_solver *solver, nbc_set_kind kind) {
    int64_t most = 0;
    for (int rank = 0; rank < solver->comm.size; rank++) {
        most = nbc_max(most, nbc_census_of(solver, rank)->sets[kind].count);
    }
    return most;
}

/* The field's entry has positions alone, wherever they come from. Its version grows with either. */
static void fill_census(const nbc_solver *solver, nbc_census *census) {
    memset(census, 0, sizeof *census);
    census->physics = solver->options.physics;
    census->systems = solver->systems;
    census->memory_limit = solver->options.memory_limit;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        census->sets[kind] = solver->sets[kind].summary;
    }
    census->sets[NBC_FIELD].count = nbc_field(solver)->summary.count;
    census->sets[NBC_FIELD].column[0] = nbc_field(solver)->summary.column[0];
    census->sets[NBC_FIELD].column[0].version =
        solver->sets[NBC_FIELD].summary.column[0].version +
        solver->sets[NBC_PARTICLES].summary.column[0].version;
    census->has_field = solver->has_field;
}

static nbc_status check_rank(nbc_solver *solver, int rank) {
    const nbc_census *whole = &solver->whole;
    const nbc_census *census = nbc_census_of(solver, rank);
    const char *option = nbc_physics_difference(&whole->physics, &census->physics);
    if (option)
        return NBC_REFUSE(&solver->error, "ranks 0 and %d disagree on the option %s", rank, option);
    if (whole->systems > 0 && census->systems == 0 &&
        (census->sets[NBC_PARTICLES].count > 0 || census->sets[NBC_FIELD].count > 0)) {
        return NBC_REFUSE(&solver->error, "rank %d has no systems, but other ranks have", rank);
    }
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        const nbc_set_form *form = &nbc_set_forms[kind];
        for (int c = 0; c < NBC_MAX_COLUMNS && census->sets[kind].count > 0; c++) {
            if (whole->sets[kind].column[c].is_given && !census->sets[kind].column[c].is_given) {
                return NBC_REFUSE(&solver->error, "rank %d gives no %s %s, but other ranks do",
                                  rank, form->name, form->column[c].name);
            }
        }
    }
    return NBC_OK;
}

nbc_status nbc_take_census(nbc_solver *solver, int outputs) {
    nbc_census mine;
    fill_census(solver, &mine);
    mine.outputs = outputs;
    NBC_TRY(
        gather_all(&solver->comm, &mine, solver->on_host[NBC_CENSUS_BUFFER].handle, sizeof mine));

    nbc_census *whole = &solver->whole;
    *whole = (nbc_census){.physics = nbc_census_of(solver, 0)->physics, .memory_limit = INFINITY};
    for (int rank = 0; rank < solver->comm.size; rank++) {
        const nbc_census *census = nbc_census_of(solver, rank);
        whole->systems += census->systems;
        whole->outputs |= census->outputs;
        whole->has_field |= census->has_field;
        if (census->memory_limit > 0)
            whole->memory_limit = fmin(whole->memory_limit, census->memory_limit);
        for (int kind = 0; kind < NBC_SETS; kind++) {
            nbc_merge_summaries(&whole->sets[kind], &census->sets[kind]);
        }
    }
    for (int rank = 0; rank < solver->comm.size; rank++) {
        NBC_TRY(check_rank(solver, rank));
    }
    return NBC_OK;
}
