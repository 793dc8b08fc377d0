#include "step/vortex.h"

#include "runtime/collective.h"
#include "step/drift.h"
#include "step/migration.h"
#include "step/remesh.h"
#include "step/roster.h"
#include "step/scheme.h"
#include "step/strands.h"

/* The same on every rank. */
static nbc_status check_physics(const nbc_simulation *sim) {
    nbc_context *context = sim->context;
    const nbc_set_summary *particles = &sim->plan.global.sets[NBC_PARTICLES];
    const int law = sim->plan.variant.law;
    if (particles->count == 0) return NBC_OK;
    if (law <= NBC_SINGULAR) {
        return NBC_REFUSE(&context->error,
                          "the vortex model needs a smooth kernel (rosenhead, winckelmans or "
                          "gaussian-erf), not %s",
                          nbc_kernel_words[law]);
    }
    if (nbc_narrowest_core(&sim->plan) <= 0)
        return NBC_REFUSE(&context->error,
                          "the vortex model needs a positive core size for every particle");
    if (sim->options.viscosity > 0 && law != NBC_GAUSSIAN_ERF) {
        return NBC_REFUSE(&context->error,
                          "viscosity holds only for the gaussian-erf kernel, not %s",
                          nbc_kernel_words[law]);
    }
    return NBC_OK;
}

/* Collective. */
static nbc_status check_wall(nbc_simulation *sim) {
    const nbc_wall wall = sim->physics->wall;
    const nbc_sources sources = nbc_sources_of(sim, &sim->vortices, true);
    sim->side = 0;
    if (!wall.exists) return NBC_OK;
    if (sim->options.freestream[wall.axis] != 0)
        return NBC_REFUSE(&sim->context->error,
                          "the free stream would flow through the wall: its %c must be 0",
                          (char)('x' + wall.axis));
    nbc_images *images = &sim->evaluator->images;
    NBC_TRY(nbc_find_side(images, sim->context, wall, &sources, NULL, &sim->side));
    return nbc_find_side(images, sim->context, wall, &sources, &sim->tracers, &sim->side);
}

nbc_status nbc_ready_vortices(nbc_simulation *sim) {
    nbc_set_summary *state = &sim->vortices.summary;
    sim->remesh_failed = sim->context->keeps_device = false;
    sim->has_new_cores |= state->count > 0 && !state->column[NBC_CORES].is_given;
    NBC_TRY(check_wall(sim));
    NBC_TRY(nbc_enter_drift(sim));
    if (sim->options.began_single) state->column[NBC_POSITIONS].came_double = false;
    sim->options.began_single = false;
    NBC_TRY(nbc_plan_state(sim, NBC_CURL | NBC_GRADIENT, &sim->outcome));
    sim->began_single = !sim->plan.global.sets[NBC_PARTICLES].column[NBC_POSITIONS].came_double;
    NBC_TRY(nbc_adopt_state(sim, check_physics(sim)));
    sim->context->keeps_device = true;
    nbc_leave_drift(sim);
    NBC_TRY(nbc_take_roll(sim));
    if (sim->has_tracers && sim->plan.global.systems > 0)
        return NBC_REFUSE(&sim->context->error, "tracers cannot go with systems");
    NBC_TRY(nbc_agree(sim->context, nbc_adopt_tracers(sim)));
    return nbc_ready_mesh(sim);
}

/* Collective: takes steps until they are done, or remeshing is due. */
static nbc_status repeat_step(nbc_simulation *sim, nbc_step step, int64_t *steps) {
    const bool migrates = nbc_migrates(sim);
    do {
        double strain = 0;
        if (migrates) NBC_TRY(nbc_migrate(sim, step.first_particle));
        NBC_TRY(nbc_take_step(sim, step, &strain));
        sim->options.step++;
        sim->options.time += step.dt;
        sim->history.strain += strain;
        sim->history.widening += 2 * sim->options.viscosity * step.dt;
        --*steps;
        NBC_TRY(nbc_watch_drift(sim, step.dt));
    } while (*steps > 0 && !nbc_remeshing_is_due(sim));
    return NBC_OK;
}

/* Remeshing opens a step, so that a run which it stops can be saved and resumed. The new particles
 * may call for another method or device. */
static nbc_status remesh_if_due(nbc_simulation *sim, double dt) {
    if (!nbc_remeshing_is_due(sim)) return NBC_OK;
    sim->remesh_failed = true;
    NBC_TRY(nbc_remesh(sim, dt));
    nbc_leave_drift(sim);
    return nbc_ready_vortices(sim);
}

static nbc_status take_steps(nbc_simulation *sim, double dt, int64_t steps) {
    sim->context->progress.span.share = 1 / ((double)steps * nbc_vortex_stages(&sim->options));
    NBC_TRY(nbc_need_baseline(sim));
    for (int64_t left = steps; left > 0;) {
        NBC_TRY(remesh_if_due(sim, dt));
        nbc_step step = {.dt = dt, .measures_strain = nbc_is_on_mesh(sim)};
        if (sim->context->comm.size > 1)
            NBC_TRY(nbc_plan_state(sim, NBC_CURL | NBC_GRADIENT, &(nbc_outcome){0}));
        NBC_TRY(nbc_number_particles(sim, &step.first_particle));
        NBC_TRY(nbc_return_home(sim, repeat_step(sim, step, &left), step.first_particle));
    }
    /* A test after each short call would slow a caller who takes one step at a time. */
    return steps < NBC_STEPS_BETWEEN_TESTS ? NBC_OK : nbc_test_drift(sim);
}

nbc_status nbc_advance_vortices(nbc_simulation *sim, double dt, int64_t steps) {
    NBC_TRY(nbc_lay_strands(sim));
    const nbc_status status = steps > 0 ? take_steps(sim, dt, steps) : nbc_test_drift(sim);
    nbc_leave_drift(sim);
    return status;
}
