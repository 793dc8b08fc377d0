#include "step/roster.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "runtime/launch.h"
#include "step/columns.h"
#include "step/remesh.h"

enum { NUMBERS = sizeof(nbc_history) / sizeof(double) };

nbc_history nbc_current_history(const nbc_simulation *sim) {
    nbc_history history = sim->has_new_particles ? nbc_no_history : sim->history;
    double numbers[NUMBERS];
    double given[NUMBERS];
    history.strain = sim->history.strain;
    if (sim->has_new_cores) history.mesh_core = history.widening = 0;
    memcpy(numbers, &history, sizeof numbers);
    memcpy(given, &sim->options.history, sizeof given);
    for (int i = 0; i < NUMBERS; i++) {
        if (!isnan(given[i])) numbers[i] = given[i];
    }
    memcpy(&history, numbers, sizeof numbers);
    return history;
}

typedef struct {
    int64_t has_new_particles, has_new_cores, has_static, has_outside, tracers, unmarked;
    double next_id;
} roll;

static roll own_roll(const nbc_simulation *sim) {
    const int64_t count = sim->vortices.summary.count;
    const bool is_marked = count > 0 && sim->marks.summary.count == count;
    const nbc_survey *marks = &sim->marks.summary.column[0].survey;
    return (roll){.has_new_particles = sim->has_new_particles,
                  .has_new_cores = sim->has_new_cores,
                  .has_static = is_marked && marks->lowest[0] < 0,
                  .has_outside = sim->outside.function != NULL,
                  .tracers = sim->tracers.summary.count,
                  .unmarked = is_marked ? 0 : count,
                  .next_id = is_marked ? fmax(marks->highest[0] + 1, -marks->lowest[0]) : 0};
}

static nbc_status mark_all(nbc_simulation *sim, double first_id) {
    nbc_set *marks = &sim->marks;
    const int64_t count = sim->vortices.summary.count;
    const nbc_mark_job job = {.first_id = first_id, .stride = 1};
    NBC_TRY(nbc_reserve(&marks->column[0], nbc_state_device(sim), (size_t)count * sizeof(double)));
    NBC_TRY(NBC_LAUNCH(nbc_state_device(sim), true, mark_particle, count, &job,
                       .marks = marks->column[0].handle));
    marks->summary.count = count;
    marks->summary.column[0].is_given = marks->summary.column[0].is_double = true;
    return nbc_review_column(sim->context, marks, 0);
}

/* A caller may change the particles by getting them and setting them again. Viscosity must then go
 * on towards its remeshing, so new particles count as the old ones if their cores are those. */
static void keep_widening(nbc_simulation *sim) {
    const nbc_history *old = &sim->history;
    nbc_history *given = &sim->options.history;
    const nbc_set_summary *particles = &sim->plan.global.sets[NBC_PARTICLES];
    const nbc_survey *cores = &particles->column[NBC_CORES].survey;
    if (!sim->has_new_particles || sim->has_new_cores || particles->count == 0 ||
        !isnan(given->mesh_core) || cores->highest[0] <= old->mesh_core ||
        cores->lowest[0] < old->mesh_core / 2 ||
        cores->lowest[0] > 1.001 * sqrt(old->mesh_core * old->mesh_core + old->widening))
        return;
    given->mesh_core = old->mesh_core;
    given->widening = old->widening;
    given->remeshings = old->remeshings;
}

nbc_status nbc_take_roll(nbc_simulation *sim) {
    nbc_context *context = sim->context;
    const roll own = own_roll(sim);
    const void *gathered = NULL;
    roll all = {0};
    int64_t unmarked_before = 0;
    NBC_TRY(nbc_allgather(context, &own, sizeof own, &gathered));
    for (int rank = 0; rank < context->comm.size; rank++) {
        const roll *other = (const roll *)gathered + rank;
        if (rank == context->comm.rank) unmarked_before = all.unmarked;
        sim->has_new_particles |= other->has_new_particles;
        sim->has_new_cores |= other->has_new_cores;
        all.has_static |= other->has_static;
        all.has_outside |= other->has_outside;
        all.tracers += other->tracers;
        all.unmarked += other->unmarked;
        all.next_id = fmax(all.next_id, other->next_id);
    }
    nbc_history *history = &sim->history;
    keep_widening(sim);
    *history = nbc_current_history(sim);
    sim->options.history = nbc_nothing_given;
    sim->has_new_particles = sim->has_new_cores = false;
    sim->has_tracers = all.tracers > 0;
    sim->has_bound = all.has_static || nbc_has_filaments(&sim->plan.global);
    if (sim->has_bound || all.has_outside) history->excess_energy = fmax(history->excess_energy, 0);
    /* Particles that come with a history but without ids take the last that it used. */
    const double first_id = fmax(history->next_id - (double)all.unmarked, all.next_id);
    history->next_id = first_id + (double)all.unmarked;
    return nbc_agree(context, own.unmarked > 0 ? mark_all(sim, first_id + (double)unmarked_before)
                                               : nbc_move_set(&sim->marks, nbc_state_device(sim),
                                                              &context->staging));
}

static nbc_status refuse_systems(const nbc_simulation *sim) {
    if (sim->plan.global.systems == 0) return NBC_OK;
    return NBC_REFUSE(&sim->context->error, "particles cannot be added to systems, or removed");
}

static void end_change(nbc_simulation *sim) {
    sim->history.excess_energy = fmax(sim->history.excess_energy, 0);
    sim->drift.worst.size = 0;
}

/* Collective: refuses particles with which no later call could go on. */
static nbc_status admit(nbc_simulation *sim, const nbc_set *added, bool is_static,
                        double *mesh_core) {
    const nbc_survey *cores = added->summary.count > 0 && !is_static
                                  ? &added->summary.column[NBC_CORES].survey
                                  : &nbc_empty_survey;
    const nbc_sources sources = nbc_sources_of(sim, &sim->vortices, true);
    double narrowest = cores->lowest[0];
    double widest = cores->highest[0];
    int side = 0;
    NBC_TRY(nbc_allreduce(sim->context, refuse_systems(sim), NBC_MIN, &narrowest));
    NBC_TRY(nbc_allreduce(sim->context, NBC_OK, NBC_MAX, &widest));
    if (sim->physics->wall.exists)
        NBC_TRY(nbc_find_side(&sim->evaluator->images, sim->context, sim->physics->wall, &sources,
                              added, &side));
    *mesh_core = sim->history.mesh_core;
    if (widest < narrowest || (*mesh_core == 0 && !nbc_is_on_mesh(sim))) return NBC_OK;
    return nbc_admit_cores(sim, narrowest, widest, mesh_core);
}

nbc_status nbc_add_vortices(nbc_simulation *sim, nbc_set *added, bool is_static,
                            int64_t *first_id) {
    nbc_context *context = sim->context;
    double before = (double)added->summary.count;
    double all = before;
    bool came_single = !added->summary.column[NBC_POSITIONS].came_double;
    double fresh = is_static ? 0 : all;
    double mesh_core = 0;
    NBC_TRY(admit(sim, added, is_static, &mesh_core));
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_SUM_BEFORE, &before));
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_SUM, &fresh));
    NBC_TRY(nbc_allreduce(context, NBC_OK, NBC_SUM, &all));
    NBC_TRY(nbc_on_all_ranks(context, NBC_OK, &came_single));
    /* The first particles decide the precision, as they do when they are set. */
    if (sim->plan.global.sets[NBC_PARTICLES].count == 0) sim->began_single = came_single;
    const double first = sim->history.next_id + before;
    NBC_TRY(nbc_lengthen_state(sim, added, first, is_static));
    end_change(sim);
    *first_id = (int64_t)first;
    sim->history.next_id += all;
    sim->history.mesh_core = mesh_core;
    /* New particles have no error yet. In a steady wake, that washes out what the old ones gained.
     */
    const double old =
        (double)sim->plan.global.sets[NBC_PARTICLES].count / (1 + sim->physics->wall.exists);
    if (fresh > 0) sim->history.excess_energy *= old / (old + fresh);
    return NBC_OK;
}

nbc_status nbc_remove_vortices(nbc_simulation *sim, int64_t count, const int64_t *rows) {
    NBC_TRY(refuse_systems(sim));
    NBC_TRY(nbc_shorten_state(sim, count, rows));
    end_change(sim);
    return NBC_OK;
}
