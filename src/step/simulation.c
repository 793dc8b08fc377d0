#include "step/simulation.h"

static nbc_status vacate(void *owner) {
    nbc_simulation *sim = owner;
    nbc_context *context = sim->context;
    NBC_TRY(nbc_move_set(&sim->vortices, context->host, &context->staging));
    NBC_TRY(nbc_move_set(&sim->marks, context->host, &context->staging));
    NBC_TRY(nbc_move_set(&sim->tracers, context->host, &context->staging));
    NBC_TRY(nbc_move_set(&sim->ballistic, context->host, &context->staging));
    NBC_TRY(nbc_move_set(&sim->strands, context->host, &context->staging));
    NBC_TRY(nbc_move_set(&sim->joined, context->host, &context->staging));
    NBC_RELEASE_ALL(sim->buffers);
    sim->boxes_version = 0;
    sim->outcome.is_known = false;
    return NBC_OK;
}

void nbc_open_simulation(nbc_simulation *sim, nbc_evaluator *evaluator, const nbc_physics *physics,
                         const nbc_sources *bound) {
    *sim = (nbc_simulation){.context = evaluator->work.context,
                            .evaluator = evaluator,
                            .tenant = {.owner = sim, .vacate = vacate},
                            .physics = physics,
                            .systems = bound->systems,
                            .segments = bound->of[NBC_SEGMENTS],
                            .circles = bound->of[NBC_CIRCLES],
                            .history = nbc_no_history,
                            .marks.kind = NBC_MARKS,
                            .tracers.kind = NBC_FIELD,
                            .ballistic.kind = NBC_BALLISTIC,
                            .boxes.kind = NBC_BOXES};
    nbc_add_tenant(sim->context, &sim->tenant);
}

void nbc_close_simulation(nbc_simulation *sim) {
    nbc_remove_tenant(sim->context, &sim->tenant);
    nbc_release_set(&sim->vortices);
    nbc_release_set(&sim->marks);
    nbc_release_set(&sim->tracers);
    nbc_release_set(&sim->ballistic);
    nbc_release_set(&sim->boxes);
    nbc_release_set(&sim->strands);
    nbc_release_set(&sim->joined);
    nbc_release(&sim->drift.systems);
    NBC_RELEASE_ALL(sim->buffers);
}
