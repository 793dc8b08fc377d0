/* Calls that all ranks make together. They also work with one rank and no MPI.
 *
 * A rank that fails between two of them must not return early, as the others would wait for it. It
 * carries its status along to the next call that takes one. There every rank gets the status and
 * the message of the first rank that failed. */
#ifndef NBC_RUNTIME_COLLECTIVE_H
#define NBC_RUNTIME_COLLECTIVE_H

#include "runtime/context.h"

/* This rank stopped because another one failed. It never reaches a caller. */
#define NBC_HALTED ((nbc_status)5)

nbc_status nbc_agree(nbc_context *context, nbc_status mine);

typedef enum {
    NBC_MIN,
    NBC_MAX,
    NBC_SUM,
    NBC_NORM,      /* the root of the sum of the squares */
    NBC_SUM_BEFORE /* over the ranks before this one */
} nbc_reduction;

/* Agrees, and replaces `value` by its reduction over the ranks, taken in their order. */
nbc_status nbc_allreduce(nbc_context *context, nbc_status mine, nbc_reduction how, double *value);

/* The same for whether something holds on every rank. */
nbc_status nbc_on_all_ranks(nbc_context *context, nbc_status mine, bool *holds);

/* *all becomes an array of every rank's record, which lasts until the next such call. */
nbc_status nbc_allgather(nbc_context *context, const void *mine, size_t bytes, const void **all);

nbc_status nbc_broadcast(nbc_context *context, void *data, size_t bytes, int root);

/* Not collective. Passes a status on; if it is this rank's own failure, it also raises the alarm,
 * so that the other ranks stop their sums early. */
nbc_status nbc_alarm_on_failure(nbc_context *context, nbc_status status);

#endif
