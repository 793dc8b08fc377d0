#include "fmm/downward.h"

#include "fmm/m2l.h"
#include "fmm/terms.h"
#include "runtime/launch.h"

/* Many images together feel a core that one does not, so the lattice takes it as it is. */
static nbc_operator_key key_for(const nbc_attempt *attempt, const nbc_downward *pass, int l,
                                int64_t channel) {
    const nbc_tree *tree = pass->tree;
    const int order = attempt->plan->order;
    const bool is_top = l == tree->top.level;
    const double core =
        nbc_channel_core(pass->cores, l, channel) / (nbc_grid_at(tree->root, l).width / 2);
    nbc_operator_key key = {
        {.law = pass->cores->law,
         .order = order,
         .core = is_top ? core : nbc_effective_core(pass->cores->law, order, core)},
        attempt->plan->variant.is_double,
        attempt->on_tensor_cores && !is_top};
    memcpy(key.of.aspect, tree->root.aspect, sizeof key.of.aspect);
    if (is_top) key.of.top = tree->top;
    if (key.of.core == 0) key.of.law = NBC_SINGULAR;
    return key;
}

static nbc_status translate(const nbc_attempt *attempt, const nbc_downward *pass, int l) {
    nbc_m2l m2l = {.tree = pass->tree,
                   .lists = pass->lists,
                   .level = l,
                   .channels = pass->cores->channels[l],
                   .moments = &pass->moments->now.of_level[l],
                   .locals = &pass->locals->of_level[l],
                   .slots = &pass->locals->slots,
                   .halves = &pass->locals->halves,
                   .progress_goal = pass->progress_goal};
    for (; m2l.channel < m2l.channels; m2l.channel++) {
        NBC_TRY(nbc_get_operator(attempt->context, pass->operators,
                                 key_for(attempt, pass, l, m2l.channel), &m2l.with));
        NBC_TRY((l == pass->tree->top.level ? nbc_run_lattice_m2l : nbc_run_m2l)(attempt, &m2l));
    }
    return NBC_OK;
}

nbc_status nbc_go_down(const nbc_attempt *attempt, const nbc_downward *pass, int level) {
    const nbc_tree *tree = pass->tree;
    const nbc_lists *lists = pass->lists;
    nbc_buffer *locals = &pass->locals->of_level[level];
    const nbc_downward_job job = {
        .grid = nbc_grid_at(tree->root, level),
        .points = attempt->points,
        .order = attempt->plan->order,
        .coefficients = terms_up_to(attempt->plan->order),
        .mode = attempt->plan->variant.mode,
        .items_of_task = nbc_divide_up(lists->span, nbc_is_on_host(attempt) ? NBC_HOST_LANES : 1),
        .first_task = lists->tasks_of[level].first};
    const size_t bytes = nbc_real_bytes(attempt, tree->count[level] * job.coefficients * 3);
    NBC_TRY(nbc_reserve_ample(locals, attempt->context->device, bytes));
    NBC_TRY(level == pass->first
                ? nbc_zero(locals, bytes)
                : NBC_FMM_LAUNCH(attempt, l2l, tree->count[level - 1] * job.coefficients, &job,
                                 .parents = nbc_cells(tree, level - 1), .locals = locals->handle,
                                 .parent_locals = locals[-1].handle,
                                 .transfer = pass->operators->transfer.handle));
    if (tree->flags[level].has_translations) NBC_TRY(translate(attempt, pass, level));
    return NBC_FMM_LAUNCH(attempt, l2p, lists->tasks_of[level].count * job.items_of_task, &job,
                          .cells = nbc_cells(tree, level), .locals = locals->handle,
                          .tasks = lists->buffers.tasks.handle,
                          .task_cells = lists->buffers.task_cells.handle,
                          .points = pass->points->handle, .sums = pass->sums->handle);
}
