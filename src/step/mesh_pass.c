#include "step/mesh_pass.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "runtime/launch.h"

/* A pass drops at most this many cutoffs of the sum of |W|, so that a wide and weak vortex outlasts
 * a small and strong one beside it. */
static const double most_dropped = 3;

/* At the peak of a pass: a node's values twice, its start and count, and its record and key twice.
 */
static const double node_bytes = 2 * 24 + 8 + 2 * (64 + 12);

static const nbc_grid root = {.corner = {-NBC_MESH_REACH, -NBC_MESH_REACH, -NBC_MESH_REACH},
                              .width = 2.0 * NBC_MESH_REACH,
                              .aspect = {1, 1, 1},
                              .filled = {1, 1, 1}};

typedef struct {
    nbc_bench *bench;
    const nbc_attempt *attempt;
    nbc_device *device;
    nbc_node_job job;
    int64_t bricks;
    struct {
        nbc_buffer bricks, around, neighbours, starts, values, damped;
    } buffers;
    nbc_records merged; /* in the bench's spare buffer */
} passing;

nbc_status nbc_refuse_to_outgrow(nbc_simulation *sim, nbc_status status, double bytes,
                                 double memory) {
    double excess = bytes / memory;
    NBC_TRY(nbc_allreduce(sim->context, status, NBC_MAX, &excess));
    if (excess <= 1) return NBC_OK;
    return NBC_FAIL(
        &sim->context->error,
        "step %.0f: the remeshed particles would outgrow the memory, and need %.3g times "
        "what a rank has: use more ranks, or a higher remesh_cutoff",
        sim->options.step + 1, excess);
}

/* Counts the runs of sorted keys, and leaves their offsets in the counters. */
static nbc_status count_runs(const passing *p, const nbc_buffer *keys, nbc_brick_job job,
                             int64_t *runs) {
    nbc_sorter *sorter = &p->bench->sorter;
    NBC_TRY(nbc_reserve_counters(p->attempt, sorter, job.keys));
    NBC_TRY(NBC_FMM_LAUNCH(p->attempt, count_run, job.keys, &job, .keys = keys->handle,
                           .counts = sorter->counters.handle));
    return nbc_scan_counters(p->attempt, sorter, job.keys, runs);
}

static nbc_status list_bricks(passing *p, const nbc_buffer *keys, nbc_brick_job job) {
    NBC_TRY(count_runs(p, keys, job, &p->bricks));
    NBC_TRY(nbc_reserve(&p->buffers.bricks, p->device, (size_t)p->bricks * sizeof(uint64_t)));
    return NBC_FMM_LAUNCH(p->attempt, list_run, job.keys, &job, .keys = keys->handle,
                          .offsets = p->bench->sorter.counters.handle,
                          .runs = p->buffers.bricks.handle);
}

/* A record reaches from three nodes below its cell to four above, or four either way in the
 * closing passes, and so only into the bricks around its own. Too many are only counted, for the
 * caller to refuse. */
static nbc_status find_bricks(passing *p, int64_t records) {
    nbc_buffer *order = &p->bench->journey.buffers.order;
    nbc_buffer *around = &p->buffers.around;
    if (records == 0) return NBC_OK;
    NBC_TRY(list_bricks(p, &p->bench->keys, (nbc_brick_job){NBC_BRICK_BITS, records, 0}));
    const nbc_brick_job job = {.keys = p->bricks * NBC_NEIGHBOURS};
    if (job.keys >= INT32_MAX) return NBC_OK;
    NBC_TRY(nbc_reserve(around, p->device, (size_t)job.keys * sizeof(uint64_t)));
    NBC_TRY(nbc_reserve(order, p->device, (size_t)job.keys * sizeof(int32_t)));
    NBC_TRY(nbc_zero(order, (size_t)job.keys * sizeof(int32_t)));
    NBC_TRY(NBC_FMM_LAUNCH(p->attempt, surround_brick, job.keys, &job,
                           .bricks = p->buffers.bricks.handle, .around = around->handle));
    NBC_TRY(nbc_sort(p->attempt, &p->bench->sorter, around, order, job.keys, NBC_KEY_BITS));
    return list_bricks(p, around, job);
}

static nbc_status spread(passing *p, const nbc_records *records) {
    const int64_t nodes = p->bricks * NBC_BRICK;
    const nbc_brick_job job = {.keys = records->count, .bricks = p->bricks};
    NBC_TRY(nbc_reserve(&p->buffers.neighbours, p->device,
                        (size_t)p->bricks * NBC_NEIGHBOURS * sizeof(int32_t)));
    NBC_TRY(nbc_reserve(&p->buffers.starts, p->device, (size_t)(nodes + 1) * sizeof(int32_t)));
    NBC_TRY(nbc_reserve(&p->buffers.values, p->device, (size_t)nodes * sizeof(double[3])));
    NBC_TRY(NBC_FMM_LAUNCH(p->attempt, link_node, nodes, &job, .bricks = p->buffers.bricks.handle,
                           .keys = p->bench->keys.handle,
                           .neighbours = p->buffers.neighbours.handle,
                           .starts = p->buffers.starts.handle));
    return NBC_FMM_LAUNCH(
        p->attempt, spread_to_node, nodes, &p->job, .bricks = p->buffers.bricks.handle,
        .neighbours = p->buffers.neighbours.handle, .starts = p->buffers.starts.handle,
        .records = records->buffer.handle, .values = p->buffers.values.handle);
}

/* Replaces the records by this rank's parts of the nodes that are not zero. */
static nbc_status make_parts(passing *p, nbc_records *records) {
    const int64_t nodes = p->bricks * NBC_BRICK;
    nbc_sorter *sorter = &p->bench->sorter;
    int64_t parts = 0;
    if (records->count == 0) return NBC_OK;
    NBC_TRY(spread(p, records));
    NBC_TRY(nbc_reserve(&p->buffers.damped, p->device, (size_t)nodes * sizeof(double[3])));
    NBC_TRY(nbc_reserve_counters(p->attempt, sorter, nodes));
    NBC_TRY(NBC_FMM_LAUNCH(p->attempt, damp_divergence, nodes, &p->job,
                           .neighbours = p->buffers.neighbours.handle,
                           .values = p->buffers.values.handle, .damped = p->buffers.damped.handle,
                           .counts = sorter->counters.handle));
    NBC_TRY(nbc_scan_counters(p->attempt, sorter, nodes, &parts));
    records->count = 0;
    NBC_TRY(nbc_extend_records(p->device, records, parts));
    records->count = parts;
    return NBC_FMM_LAUNCH(p->attempt, list_node, nodes, &p->job, .bricks = p->buffers.bricks.handle,
                          .values = p->buffers.damped.handle, .offsets = sorter->counters.handle,
                          .records = records->buffer.handle);
}

static nbc_status merge_parts(passing *p, const nbc_records *parts) {
    int64_t nodes = 0;
    if (parts->count == 0) return NBC_OK;
    NBC_TRY(count_runs(p, &p->bench->keys, (nbc_brick_job){.keys = parts->count}, &nodes));
    NBC_TRY(nbc_reserve_ample(&p->bench->spare, p->device,
                              (size_t)nodes * NBC_RECORD * sizeof(double)));
    p->merged = (nbc_records){p->bench->spare, nodes};
    p->job.records = parts->count;
    return NBC_FMM_LAUNCH(
        p->attempt, merge_node, parts->count, &p->job, .records = parts->buffer.handle,
        .offsets = p->bench->sorter.counters.handle, .merged = p->merged.buffer.handle);
}

static nbc_status tally_classes(passing *p, int64_t in_class[NBC_SIZE_CLASSES]) {
    enum { MOST_RUNS = 8192 };
    nbc_buffer *of_runs = &p->bench->sorter.counters;
    nbc_buffer *of_blocks = &p->bench->sorter.chunk_totals;
    nbc_context *context = p->attempt->context;
    if (p->merged.count == 0) return NBC_OK;
    p->job.records = p->merged.count;
    p->job.records_each = nbc_max(NBC_SIZE_CLASSES, nbc_divide_up(p->merged.count, MOST_RUNS));
    const nbc_totals_job job = {nbc_divide_up(p->merged.count, p->job.records_each),
                                NBC_SIZE_CLASSES};
    const int64_t totals = nbc_divide_up(job.runs, NBC_RUNS_IN_A_BLOCK) * job.width;
    const size_t run_bytes = (size_t)(job.runs * job.width) * sizeof(int32_t);
    const size_t block_bytes = (size_t)totals * sizeof(int64_t);
    NBC_TRY(nbc_reserve(of_runs, p->device, run_bytes));
    NBC_TRY(nbc_reserve(of_blocks, p->device, block_bytes));
    NBC_TRY(nbc_reserve(&context->staging, context->host, block_bytes));
    NBC_TRY(nbc_zero(of_runs, run_bytes));
    NBC_TRY(NBC_FMM_LAUNCH(p->attempt, count_classes, job.runs, &p->job,
                           .records = p->merged.buffer.handle, .counts = of_runs->handle));
    NBC_TRY(NBC_FMM_LAUNCH(p->attempt, total_counts, totals, &job, .of_runs = of_runs->handle,
                           .of_blocks = of_blocks->handle));
    NBC_TRY(nbc_read(of_blocks, 0, context->staging.handle, block_bytes));
    for (int64_t i = 0; i < totals; i++) {
        in_class[i % NBC_SIZE_CLASSES] += ((const int64_t *)context->staging.handle)[i];
    }
    return NBC_OK;
}

/* The last class that is kept. The very last, which has the zeros, never is. */
static int choose_last_class(const int64_t in_class[NBC_SIZE_CLASSES], nbc_mesh_pass *pass) {
    double sizes[NBC_SIZE_CLASSES];
    double total = 0;
    double dropped = 0;
    int largest = 0;
    int last = NBC_SIZE_CLASSES - 2;
    for (int c = last; c >= 0; c--) {
        sizes[c] = (double)in_class[c] * exp2(-c / 4.0);
        total += sizes[c];
        if (in_class[c] > 0) largest = c;
    }
    while (last > largest - 4 * log2(pass->cutoff) &&
           dropped + sizes[last] <= most_dropped * pass->cutoff * total) {
        dropped += sizes[last--];
    }
    if (dropped > 0) pass->dropped += dropped / total;
    return last;
}

/* Collective. */
static nbc_status choose_quantum(passing *p, const nbc_records *records) {
    nbc_context *context = p->attempt->context;
    nbc_survey survey = nbc_empty_survey;
    nbc_status status = NBC_OK;
    if (records->count > 0)
        status = nbc_survey_view(context, nbc_view_records(records, NBC_RECORD_STRENGTH, 3),
                                 records->count, NBC_STRENGTH, &survey);
    double peak = nbc_survey_peak(&survey);
    NBC_TRY(nbc_allreduce(context, status, NBC_MAX, &peak));
    p->job.quantum = ldexp(1, ilogb(fmax(peak, 0x1p-900)) - NBC_QUANTUM_BITS);
    return NBC_OK;
}

/* Collective. `are_in_order` speaks of this rank's records, and so is enough only on one rank. */
static nbc_status order(const passing *p, nbc_status status, bool are_in_order,
                        nbc_records *records) {
    if (!are_in_order || p->attempt->context->comm.size > 1)
        return nbc_sort_records(p->bench, status, root, records);
    return status == NBC_OK ? nbc_key_records(p->bench, root, records) : status;
}

/* Whether list_node moves some nodes, which spoils their order. */
static bool folds(const nbc_mesh *mesh) {
    return mesh->side != 0 || mesh->period[0] + mesh->period[1] + mesh->period[2] > 0;
}

/* Collective. */
static nbc_status run(passing *p, nbc_status status, nbc_mesh_pass *pass, nbc_records *records) {
    nbc_simulation *sim = p->bench->sim;
    nbc_comm *comm = &sim->context->comm;
    int64_t in_class[NBC_SIZE_CLASSES] = {0};
    NBC_TRY(order(p, status, pass->is_closing, records));
    NBC_TRY(choose_quantum(p, records));
    status = find_bricks(p, records->count);
    NBC_TRY(nbc_refuse_to_outgrow(sim, status, (double)p->bricks * NBC_BRICK * node_bytes,
                                  fmin(pass->memory, INT32_MAX * node_bytes)));
    status = make_parts(p, records);
    NBC_RELEASE_ALL(p->buffers);
    NBC_TRY(order(p, status, !folds(&pass->mesh), records));
    status = merge_parts(p, records);
    NBC_TRY(nbc_agree(sim->context, status == NBC_OK ? tally_classes(p, in_class) : status));
    if (comm->size > 1) NBC_TRY(comm->add_up(comm, in_class, NBC_SIZE_CLASSES));
    records->count = 0;
    return nbc_agree(sim->context, nbc_choose_records(p->bench, &p->merged, NBC_RECORD_CLASS, 0,
                                                      choose_last_class(in_class, pass), records));
}

nbc_status nbc_run_mesh_pass(nbc_bench *bench, nbc_status status, nbc_mesh_pass *pass,
                             nbc_records *records) {
    passing p = {.bench = bench,
                 .attempt = &bench->attempt,
                 .device = bench->sim->context->device,
                 .job = {.mesh = pass->mesh,
                         .variance = pass->variance,
                         .is_closing = pass->is_closing,
                         .filter = pass->is_closing ? llround(64 * pass->filter) : 0}};
    status = run(&p, status, pass, records);
    NBC_RELEASE_ALL(p.buffers);
    return status;
}
