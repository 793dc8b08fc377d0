#include "runtime/collective.h"

#include <math.h>
#include <string.h>

static nbc_status gather_into(nbc_comm *comm, const void *mine, void *all, size_t bytes) {
    if (comm->size > 1) return comm->allgather(comm, mine, all, bytes);
    memcpy(all, mine, bytes);
    return NBC_OK;
}

nbc_status nbc_allgather(nbc_context *context, const void *mine, size_t bytes, const void **all) {
    *all = context->of_ranks.records.handle;
    return gather_into(&context->comm, mine, context->of_ranks.records.handle, bytes);
}

nbc_status nbc_broadcast(nbc_context *context, void *data, size_t bytes, int root) {
    nbc_comm *comm = &context->comm;
    return comm->size > 1 ? comm->broadcast(comm, data, bytes, root) : NBC_OK;
}

/* A fault of a device or of memory is one rank's own even if all have it, so the message names the
 * rank. Input that every rank refuses needs no name. */
static nbc_status share_message(nbc_context *context, int first, bool all_refuse) {
    const nbc_comm *comm = &context->comm;
    nbc_error shared = context->error;
    if (comm->size > 1 && comm->rank == first && !all_refuse) {
        nbc_explain(&shared, "rank %d on %s: %.700s", comm->rank, comm->host,
                    context->error.message);
    }
    NBC_TRY(nbc_broadcast(context, &shared, sizeof shared, first));
    context->error = shared;
    return NBC_OK;
}

static double reduce(const nbc_comm *comm, const nbc_vote *votes, nbc_reduction how) {
    double value = how == NBC_MIN || how == NBC_MAX ? votes[0].value : 0;
    for (int rank = 0; rank < (how == NBC_SUM_BEFORE ? comm->rank : comm->size); rank++) {
        if (how == NBC_MIN) value = fmin(value, votes[rank].value);
        if (how == NBC_MAX) value = fmax(value, votes[rank].value);
        if (how == NBC_NORM) value = hypot(value, votes[rank].value);
        if (how == NBC_SUM || how == NBC_SUM_BEFORE) value += votes[rank].value;
    }
    return value;
}

nbc_status nbc_allreduce(nbc_context *context, nbc_status mine, nbc_reduction how, double *value) {
    nbc_comm *comm = &context->comm;
    nbc_vote *votes = context->of_ranks.votes.handle;
    const nbc_vote vote = {mine == NBC_HALTED ? NBC_OK : mine, context->raised_alarm, *value};
    context->raised_alarm = false;
    NBC_TRY(gather_into(comm, &vote, votes, sizeof vote));

    int first = -1;
    int refusals = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        if (votes[rank].raised_alarm) NBC_TRY(comm->clear_alarm(comm, rank));
        if (votes[rank].status != NBC_OK && first < 0) first = rank;
        refusals +=
            votes[rank].status == NBC_ERROR_ARGUMENT || votes[rank].status == NBC_ERROR_TOLERANCE;
    }
    *value = reduce(comm, votes, how);
    if (first < 0) return mine;
    NBC_TRY(share_message(context, first, refusals == comm->size));
    return (nbc_status)votes[first].status;
}

nbc_status nbc_agree(nbc_context *context, nbc_status mine) {
    const nbc_status agreed = nbc_allreduce(context, mine, NBC_MIN, &(double){0});
    return agreed != NBC_OK ? agreed : mine;
}

nbc_status nbc_on_all_ranks(nbc_context *context, nbc_status mine, bool *holds) {
    double least = *holds;
    NBC_TRY(nbc_allreduce(context, mine, NBC_MIN, &least));
    *holds = least > 0;
    return NBC_OK;
}

nbc_status nbc_alarm_on_failure(nbc_context *context, nbc_status status) {
    nbc_comm *comm = &context->comm;
    if (status != NBC_OK && status != NBC_HALTED && comm->size > 1 && !context->raised_alarm)
        context->raised_alarm = comm->raise_alarm(comm) == NBC_OK;
    return status;
}
