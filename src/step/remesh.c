#include "step/remesh.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "runtime/launch.h"
#include "step/mesh_pass.h"

/* Remeshing is due once the particles may have been drawn apart by a factor of e, or once viscosity
 * has added a third of a squared spacing to their cores' variance. */
static const double most_strain = 1;
static const double most_widening = 1.0 / 3;

/* A flow of unknown spacing keeps its particles until their cores have widened by half. */
static const double first_widening = 1.5 * 1.5 - 1;

/* In squared spacings. More would flip the sign of the shortest wave. */
static const double variance_of_a_pass = 0.5;

/* Stretching carries vorticity to waves that the cores hide from the velocity. There the transposed
 * form makes divergence, and later turns that into energy. So a remeshing ends with up to this many
 * passes for a strain of 1, which damp the divergence and filter those waves. With only one,
 * colliding rings gain a tenth of their energy in a burst. */
static const double closing_passes_of_a_strain = 3;

/* The most that one pass takes out of the shortest wave along an axis. Much more would overshoot
 * for waves that are short along several axes. */
static const double filter_of_a_pass = 0.5;

/* What diffuses past the cutoff is lost, so a viscous flow needs a lower one. The passes before the
 * last only keep the mesh from filling with rounding. */
static const double default_cutoffs[2] = {1e-3, 1e-4};
static const double early_cutoff_ratio = 1.0 / 32;

/* Of the state, its sums and the method's tree. */
static const double particle_bytes = 1000;

enum { MOST_PASSES = 1000, FEWEST_NODES = 4 };

static double spacing_of(const nbc_simulation *sim) {
    return sim->options.remesh > 0 ? sim->options.remesh : sim->history.mesh_core;
}

bool nbc_is_on_mesh(const nbc_simulation *sim) {
    return sim->options.remesh > 0 ||
           (sim->options.remesh == NBC_AUTO && sim->history.remeshings > 0);
}

bool nbc_remeshing_is_due(const nbc_simulation *sim) {
    const nbc_history *history = &sim->history;
    const nbc_step_options *options = &sim->options;
    if (options->remesh == 0 || history->mesh_core == 0) return false;
    const double widening = history->widening / spacing_of(sim) / spacing_of(sim);
    if (!nbc_is_on_mesh(sim)) return widening >= first_widening;
    if (options->remesh_every == 0)
        return history->strain >= most_strain || widening >= most_widening;
    return fmod(options->step, options->remesh_every) == 0 && history->strain + widening > 0;
}

typedef struct {
    nbc_simulation *sim;
    double lead; /* the variance that is diffused ahead of time */
    nbc_bench bench;
    nbc_records all, fixed, free, nodes;
    struct {
        double fixed, free;
        nbc_survey positions, cores; /* of the free ones */
    } of_ranks;
} remeshing;

static void open_remeshing(remeshing *r, nbc_simulation *sim) {
    *r = (remeshing){.sim = sim};
    nbc_open_bench(&r->bench, sim);
}

static nbc_status close_remeshing(remeshing *r, nbc_status status) {
    nbc_close_bench(&r->bench);
    nbc_release(&r->all.buffer);
    nbc_release(&r->fixed.buffer);
    nbc_release(&r->free.buffer);
    nbc_release(&r->nodes.buffer);
    return status;
}

static nbc_status split_own(remeshing *r) {
    nbc_context *context = r->sim->context;
    NBC_TRY(nbc_pack_state(r->sim, &r->all));
    NBC_TRY(nbc_choose_records(&r->bench, &r->all, NBC_RECORD_MARK, -INFINITY, -1, &r->fixed));
    if (r->fixed.count == 0) {
        r->free = r->all;
    } else {
        NBC_TRY(nbc_choose_records(&r->bench, &r->all, NBC_RECORD_MARK, 0, INFINITY, &r->free));
        nbc_release(&r->all.buffer);
    }
    r->all = (nbc_records){0};
    r->of_ranks.fixed = (double)r->fixed.count;
    r->of_ranks.free = (double)r->free.count;
    r->of_ranks.positions = r->of_ranks.cores = nbc_empty_survey;
    if (r->free.count == 0) return NBC_OK;
    NBC_TRY(nbc_survey_view(context, nbc_view_records(&r->free, 0, 3), r->free.count, NBC_POSITION,
                            &r->of_ranks.positions));
    return nbc_survey_view(context, nbc_view_records(&r->free, NBC_RECORD_CORE, 1), r->free.count,
                           NBC_CORE, &r->of_ranks.cores);
}

/* Collective: parts the static particles from the free ones, and surveys those. */
static nbc_status split(remeshing *r) {
    nbc_context *context = r->sim->context;
    const void *gathered = NULL;
    NBC_TRY(nbc_agree(context, split_own(r)));
    const __typeof__(r->of_ranks) own = r->of_ranks;
    NBC_TRY(nbc_allgather(context, &own, sizeof own, &gathered));
    for (int rank = 0; rank < context->comm.size; rank++) {
        const __typeof__(own) *other = (const __typeof__(own) *)gathered + rank;
        if (rank == context->comm.rank) continue;
        r->of_ranks.fixed += other->fixed;
        r->of_ranks.free += other->free;
        nbc_merge_surveys(&r->of_ranks.positions, &other->positions);
        nbc_merge_surveys(&r->of_ranks.cores, &other->cores);
    }
    return NBC_OK;
}

/* The same on every rank. */
static nbc_status check_spacing(const nbc_simulation *sim, double core) {
    nbc_error *error = &sim->context->error;
    const double spacing = sim->options.remesh > 0 ? sim->options.remesh : core;
    if (sim->plan.global.systems > 0)
        return NBC_REFUSE(
            error, "systems cannot be remeshed%s: run each on its own, or turn remesh off",
            nbc_is_on_mesh(sim) ? "" : ", and viscosity has widened their cores by half");
    if (core > 0 && core < spacing / 2)
        return NBC_REFUSE(
            error,
            "cores of %.3g would not overlap on a mesh of spacing %.3g: give remesh at "
            "most twice the core size, or turn it off",
            core, spacing);
    for (int a = 0; a < 3 && spacing > 0; a++) {
        const double nodes = round(sim->physics->period[a] / spacing);
        if (sim->physics->period[a] > 0 && (nodes < FEWEST_NODES || 2 * nodes > NBC_MESH_REACH))
            return NBC_REFUSE(
                error,
                "a mesh of spacing %.3g has %.0f nodes to a period, but needs from %d "
                "to %d: give remesh another spacing, or turn it off",
                spacing, nodes, FEWEST_NODES, NBC_MESH_REACH / 2);
    }
    return NBC_OK;
}

nbc_status nbc_admit_cores(const nbc_simulation *sim, double narrowest, double widest,
                           double *mesh_core) {
    const double known = sim->history.mesh_core;
    *mesh_core = known > 0 ? fmin(known, narrowest) : narrowest;
    if (!nbc_is_on_mesh(sim)) return NBC_OK;
    if (sim->plan.variant.law != NBC_GAUSSIAN_ERF && fmax(known, widest) > 1.001 * *mesh_core)
        return NBC_REFUSE(
            &sim->context->error,
            "cores that differ can only be remeshed with the gaussian-erf kernel: give "
            "one core size, or turn remesh off");
    return check_spacing(sim, *mesh_core);
}

nbc_status nbc_ready_mesh(nbc_simulation *sim) {
    const nbc_step_options *options = &sim->options;
    const bool may_remesh =
        nbc_is_on_mesh(sim) || (options->remesh == NBC_AUTO && options->viscosity > 0);
    if (!may_remesh && options->remesh == NBC_AUTO && options->remesh_every > 0)
        return NBC_REFUSE(&sim->context->error,
                          "remesh_every needs a mesh: give remesh its spacing");
    if (may_remesh && sim->history.mesh_core == 0) {
        double core = 0;
        remeshing r;
        open_remeshing(&r, sim);
        NBC_TRY(close_remeshing(&r, split(&r)));
        if (r.of_ranks.free > 0)
            NBC_TRY(nbc_admit_cores(sim, r.of_ranks.cores.lowest[0], r.of_ranks.cores.highest[0],
                                    &core));
        sim->history.mesh_core = core;
        sim->history.widening = 0;
    }
    return nbc_is_on_mesh(sim) ? check_spacing(sim, sim->history.mesh_core) : NBC_OK;
}

/* A period holds a whole number of nodes. An open axis has its origin amid the particles. */
static nbc_status lay_out_mesh(const remeshing *r, int64_t passes, nbc_mesh *mesh) {
    const nbc_simulation *sim = r->sim;
    const nbc_survey *box = &r->of_ranks.positions;
    const nbc_wall wall = sim->physics->wall;
    *mesh = (nbc_mesh){.wall_axis = wall.axis, .side = sim->side, .core = sim->history.mesh_core};
    for (int a = 0; a < 3; a++) {
        const double period = sim->physics->period[a];
        const double spacing = spacing_of(sim);
        mesh->period[a] = llround(period / spacing);
        mesh->spacing[a] = period > 0 ? period / (double)mesh->period[a] : spacing;
        if (period > 0) continue;
        mesh->origin[a] = wall.exists && a == wall.axis
                              ? wall.at
                              : spacing * round((box->lowest[a] + box->highest[a]) / 2 / spacing);
        const double reach =
            fmax(box->highest[a] - mesh->origin[a], mesh->origin[a] - box->lowest[a]) / spacing;
        if (!(reach + (double)(8 * (passes + 4)) < NBC_MESH_REACH))
            return NBC_REFUSE(
                &sim->context->error,
                "the particles reach over a million spacings of %.3g along %c: remove "
                "the farthest, give remesh a wider spacing, or turn it off",
                spacing, (char)('x' + a));
    }
    return NBC_OK;
}

/* A Gaussian is a narrower one that has diffused, so that kernel alone can change its cores. Cores
 * that stretching has thinned are just reset. */
static nbc_status plan_entry(const remeshing *r, nbc_entry_job *entry) {
    const nbc_simulation *sim = r->sim;
    const nbc_survey *cores = &r->of_ranks.cores;
    const double core = sim->history.mesh_core;
    const bool is_gaussian = sim->plan.variant.law == NBC_GAUSSIAN_ERF;
    const double extra =
        is_gaussian ? fmax(pow(cores->highest[0], 2) - core * core, 0) + r->lead : 0;
    const double passes = fmax(1, ceil(extra / pow(spacing_of(sim), 2) / variance_of_a_pass));
    if (passes > MOST_PASSES)
        return NBC_REFUSE(
            &sim->context->error,
            "cores from %.3g to %.3g differ too much for one mesh: take shorter steps "
            "if viscosity has widened them, or turn remesh off",
            core, cores->highest[0]);
    NBC_TRY(lay_out_mesh(r, (int64_t)passes, &entry->mesh));
    entry->passes = (int64_t)passes;
    entry->lead = r->lead / pow(entry->mesh.spacing[0], 2);
    entry->variance = extra / pow(entry->mesh.spacing[0], 2) / passes;
    return NBC_OK;
}

/* Collective: ranks share a device if they have the same host and id. */
static nbc_status find_memory(nbc_context *context, double *memory) {
    const nbc_device_info *info = &context->device->info;
    struct {
        char host[sizeof context->comm.host], id[sizeof info->id];
    } own;
    const void *all = NULL;
    int sharers = 0;
    strncpy(own.host, context->comm.host, sizeof own.host);
    strncpy(own.id, info->id, sizeof own.id);
    NBC_TRY(nbc_allgather(context, &own, sizeof own, &all));
    for (int rank = 0; rank < context->comm.size; rank++) {
        sharers += nbc_same_bytes(&own, (const char *)all + rank * sizeof own, sizeof own);
    }
    const bool is_capped = info->kind != NBC_GPU_DEVICE && context->limits.memory > 0;
    const double whole = fmin((double)info->memory, is_capped ? context->limits.memory : INFINITY);
    *memory = fmin((double)nbc_memory_budget(context), 0.8 * whole / sharers);
    return NBC_OK;
}

/* Collective. The closing passes spread nothing: they only damp the divergence, and filter. */
static nbc_status make_nodes(remeshing *r, const nbc_entry_job *entry, nbc_mesh_pass *pass) {
    const nbc_step_options *options = &r->sim->options;
    const double cutoff = options->remesh_cutoff > 0 ? options->remesh_cutoff
                                                     : default_cutoffs[options->viscosity > 0];
    nbc_status status = NBC_FMM_LAUNCH(&r->bench.attempt, enter_mesh, r->free.count, entry,
                                       .records = r->free.buffer.handle);
    const double wanted = closing_passes_of_a_strain * fmin(r->sim->history.strain, 1);
    const int64_t closing = (int64_t)fmax(1, ceil(wanted));
    pass->filter = filter_of_a_pass * wanted / (double)closing;
    for (int64_t left = entry->passes; left > -closing; left--) {
        pass->is_closing = left <= 0;
        pass->variance = left > 0 ? entry->variance : 0;
        pass->cutoff = left > 1 - closing ? cutoff * early_cutoff_ratio : cutoff;
        if (status == NBC_OK && left > 0)
            status = nbc_choose_records(&r->bench, &r->free, NBC_RECORD_PASS, (double)left,
                                        (double)left, &r->nodes);
        NBC_TRY(nbc_run_mesh_pass(&r->bench, status, pass, &r->nodes));
    }
    return nbc_agree(r->sim->context, NBC_FMM_LAUNCH(&r->bench.attempt, leave_mesh, r->nodes.count,
                                                     entry, .records = r->nodes.buffer.handle));
}

/* Collective. Static particles come first, and then the nodes. */
static nbc_status become_state(remeshing *r, double memory) {
    nbc_simulation *sim = r->sim;
    double before = (double)r->nodes.count;
    double nodes = before;
    NBC_TRY(nbc_allreduce(sim->context, NBC_OK, NBC_SUM_BEFORE, &before));
    NBC_TRY(nbc_allreduce(sim->context,
                          nbc_mark_records(&r->nodes, 0, sim->history.next_id + before, false),
                          NBC_SUM, &nodes));
    const double all = r->of_ranks.fixed + nodes;
    NBC_TRY(
        nbc_refuse_to_outgrow(sim, NBC_OK, particle_bytes * all / sim->context->comm.size, memory));
    r->all.buffer = r->free.buffer; /* which has been spent */
    r->free = (nbc_records){0};
    NBC_TRY(nbc_deal_records(&r->bench, &r->fixed, 0, (int64_t)all, &r->all));
    NBC_TRY(
        nbc_deal_records(&r->bench, &r->nodes, (int64_t)r->of_ranks.fixed, (int64_t)all, &r->all));
    NBC_TRY(nbc_unpack_state(sim, NBC_OK, &r->all));
    sim->history.next_id += nodes;
    return NBC_OK;
}

/* Collective. */
static nbc_status remesh(remeshing *r) {
    nbc_history *history = &r->sim->history;
    nbc_entry_job entry;
    nbc_mesh_pass pass = {0};
    NBC_TRY(check_spacing(r->sim, history->mesh_core));
    NBC_TRY(split(r));
    if (r->of_ranks.free > 0) {
        NBC_TRY(plan_entry(r, &entry));
        pass.mesh = entry.mesh;
        NBC_TRY(find_memory(r->sim->context, &pass.memory));
        NBC_TRY(make_nodes(r, &entry, &pass));
        NBC_TRY(become_state(r, pass.memory));
    }
    history->strain = 0;
    history->widening = fmin(history->widening, 0) - r->lead;
    history->dropped_strength += pass.dropped;
    history->remeshings++;
    return NBC_OK;
}

/* The step would begin by widening the cores, and their wider smoothing would be an error of first
 * order in dt. So that half of its diffusion is done here, at the mesh's own core size. */
nbc_status nbc_remesh(nbc_simulation *sim, double dt) {
    remeshing r;
    open_remeshing(&r, sim);
    r.lead = fmax(sim->options.viscosity * fabs(dt) + fmin(sim->history.widening, 0), 0);
    return close_remeshing(&r, remesh(&r));
}
