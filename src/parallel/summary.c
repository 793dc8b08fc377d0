#include "parallel/summary.h"

#include "runtime/collective.h"

#include <math.h>

_Static_assert(sizeof(nbc_summary) <= NBC_LARGEST_RECORD, "ranks must be able to exchange it");

static nbc_status check_rank(nbc_context *context, const nbc_summary *global,
                             const nbc_summary *theirs, int rank) {
    if (global->systems > 0 && theirs->systems == 0 &&
        (theirs->sets[NBC_PARTICLES].count > 0 || theirs->sets[NBC_FIELD].count > 0)) {
        return NBC_REFUSE(&context->error, "rank %d has no systems, but other ranks have", rank);
    }
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        const nbc_set_form *form = &nbc_set_forms[kind];
        for (int c = 0; c < NBC_MAX_COLUMNS && theirs->sets[kind].count > 0; c++) {
            if (global->sets[kind].column[c].is_given && !theirs->sets[kind].column[c].is_given) {
                return NBC_REFUSE(&context->error, "rank %d gives no %s %s, but other ranks do",
                                  rank, form->name, form->column[c].name);
            }
        }
    }
    return NBC_OK;
}

nbc_status nbc_summarize(nbc_context *context, const nbc_sources *sources, const nbc_set *targets,
                         int outputs, nbc_plan *plan) {
    nbc_summary mine;
    memset(&mine, 0, sizeof mine); /* the padding is sent too */
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        mine.sets[kind] = sources->of[kind]->summary;
    }
    mine.sets[NBC_FIELD].count = targets->summary.count;
    mine.sets[NBC_FIELD].column[NBC_POSITIONS] = targets->summary.column[NBC_POSITIONS];
    mine.systems = sources->systems->count;
    mine.outputs = outputs;
    mine.has_field = targets != sources->of[NBC_PARTICLES];
    mine.memory_limit = context->options.memory_limit;
    const void *gathered = NULL;
    NBC_TRY(nbc_allgather(context, &mine, sizeof mine, &gathered));

    const nbc_summary *all = gathered;
    nbc_summary *global = &plan->global;
    *global = (nbc_summary){.memory_limit = INFINITY};
    for (int rank = 0; rank < context->comm.size; rank++) {
        if (rank == context->comm.rank) {
            plan->first_target = global->sets[NBC_FIELD].count;
            plan->first_system = global->systems;
        }
        global->systems += all[rank].systems;
        global->outputs |= all[rank].outputs;
        global->has_field |= all[rank].has_field;
        if (all[rank].memory_limit > 0)
            global->memory_limit = fmin(global->memory_limit, all[rank].memory_limit);
        for (int kind = 0; kind < NBC_SETS; kind++) {
            nbc_merge_summaries(&global->sets[kind], &all[rank].sets[kind]);
        }
    }
    for (int rank = 0; rank < context->comm.size; rank++) {
        NBC_TRY(check_rank(context, global, &all[rank], rank));
    }
    return NBC_OK;
}

nbc_status nbc_count_sources(nbc_context *context, const nbc_sources *sources,
                             const nbc_counts **counts) {
    nbc_counts mine;
    for (int kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        mine.of[kind] = sources->of[kind]->summary.count;
    }
    const void *all = NULL;
    NBC_TRY(nbc_allgather(context, &mine, sizeof mine, &all));
    *counts = all;
    return NBC_OK;
}
