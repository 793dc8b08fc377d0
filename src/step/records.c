#include "step/records.h"

#include "data/input.h"
#include "runtime/collective.h"
#include "runtime/launch.h"

enum { COLUMNS = 3 };

void nbc_open_bench(nbc_bench *bench, nbc_simulation *sim) {
    *bench = (nbc_bench){.sim = sim,
                         .device_of_sums = sim->context->device,
                         .plan.variant.is_double = true,
                         .attempt = {.context = sim->context, .plan = &bench->plan},
                         .exchanger.context = sim->context};
    sim->context->device = nbc_state_device(sim);
}

void nbc_close_bench(nbc_bench *bench) {
    bench->sim->context->device = bench->device_of_sums;
    NBC_RELEASE_ALL(bench->sorter);
    nbc_release_journey(&bench->journey);
    nbc_release(&bench->cuts.memory);
    nbc_release(&bench->cuts.scratch);
    nbc_release_exchanger(&bench->exchanger);
    nbc_release(&bench->keys);
    nbc_release(&bench->spare);
}

static size_t bytes_of(int64_t records) {
    return (size_t)records * NBC_RECORD * sizeof(double);
}

nbc_view nbc_view_records(const nbc_records *records, int64_t column, int64_t columns) {
    nbc_view view = nbc_view_of(&records->buffer, true, columns);
    view.layout = (nbc_layout){true, column, NBC_RECORD, 1};
    return view;
}

nbc_status nbc_extend_records(nbc_device *device, nbc_records *records, int64_t more) {
    const size_t bytes = bytes_of(records->count + more);
    nbc_records larger = {.count = records->count};
    if (records->count + more >= INT32_MAX)
        return NBC_FAIL(device->error, "a rank would hold 2^31 particles or more: use more ranks");
    if (records->count == 0 || bytes <= records->buffer.capacity)
        return nbc_reserve_ample(&records->buffer, device, bytes);
    NBC_TRY(nbc_reserve_ample(&larger.buffer, device, bytes));
    const nbc_status status =
        nbc_copy(nbc_view_records(&larger, 0, NBC_RECORD), nbc_view_records(records, 0, NBC_RECORD),
                 records->count, NULL);
    nbc_release(&records->buffer);
    *records = larger;
    return status;
}

static nbc_status pack_set(nbc_simulation *sim, const nbc_set *set, nbc_records *to) {
    const int64_t count = set->summary.count;
    NBC_TRY(nbc_extend_records(nbc_state_device(sim), to, count));
    for (int64_t c = 0; c < COLUMNS && count > 0; c++) {
        const nbc_view column = nbc_column(set, (int)c);
        NBC_TRY(nbc_copy(nbc_view_from(nbc_view_records(to, 3 * c, column.columns), to->count),
                         column, count, NULL));
    }
    to->count += count;
    return NBC_OK;
}

nbc_status nbc_pack_state(nbc_simulation *sim, nbc_records *to) {
    const int64_t first = to->count;
    NBC_TRY(pack_set(sim, &sim->vortices, to));
    return nbc_copy(nbc_view_from(nbc_view_records(to, NBC_RECORD_MARK, 1), first),
                    nbc_column(&sim->marks, 0), to->count - first, NULL);
}

nbc_status nbc_choose_records(nbc_bench *bench, const nbc_records *from, int64_t column,
                              double lowest, double highest, nbc_records *to) {
    const nbc_attempt *attempt = &bench->attempt;
    const nbc_choice_job job = {column, lowest, highest, to->count};
    nbc_sorter *sorter = &bench->sorter;
    int64_t chosen = 0;
    if (from->count == 0) return NBC_OK;
    NBC_TRY(nbc_reserve_counters(attempt, sorter, from->count));
    NBC_TRY(NBC_FMM_LAUNCH(attempt, count_chosen, from->count, &job, .records = from->buffer.handle,
                           .counts = sorter->counters.handle));
    NBC_TRY(nbc_scan_counters(attempt, sorter, from->count, &chosen));
    if (chosen == 0) return NBC_OK;
    NBC_TRY(nbc_extend_records(attempt->context->device, to, chosen));
    to->count += chosen;
    return NBC_FMM_LAUNCH(attempt, list_chosen, from->count, &job, .records = from->buffer.handle,
                          .offsets = sorter->counters.handle, .chosen = to->buffer.handle);
}

nbc_status nbc_mark_records(const nbc_records *records, int64_t first, double first_id,
                            bool is_static) {
    const nbc_mark_job job = {first_id, NBC_RECORD, first * NBC_RECORD + NBC_RECORD_MARK,
                              is_static};
    if (records->count == first) return NBC_OK;
    return NBC_LAUNCH(records->buffer.device, true, mark_particle, records->count - first, &job,
                      .marks = records->buffer.handle);
}

/* The marks are the last of the four columns. */
static nbc_buffer *column_of(nbc_simulation *sim, int c) {
    return c < COLUMNS ? &sim->vortices.column[c] : &sim->marks.column[0];
}

static nbc_status fill_column(nbc_simulation *sim, nbc_set *set, int column,
                              const nbc_records *from, int64_t offset) {
    set->summary.count = from->count;
    set->summary.column[column].is_given = set->summary.column[column].is_double = from->count > 0;
    set->summary.column[column].came_double = from->count > 0 && !sim->began_single;
    set->summary.column[column].version = nbc_new_version(sim->context);
    if (from->count == 0) return NBC_OK;
    const nbc_view to = nbc_column(set, column);
    NBC_TRY(nbc_copy(to, nbc_view_records(from, offset, to.columns), from->count, NULL));
    return nbc_review_column(sim->context, set, column);
}

nbc_status nbc_unpack_state(nbc_simulation *sim, nbc_status status, const nbc_records *from) {
    nbc_device *device = nbc_state_device(sim);
    nbc_buffer larger[COLUMNS + 1] = {{0}};
    for (int c = 0; c <= COLUMNS && status == NBC_OK; c++) {
        const size_t bytes = (size_t)from->count * (c < NBC_CORES ? 3 : 1) * sizeof(double);
        if (column_of(sim, c)->device != device || column_of(sim, c)->capacity < bytes)
            status = nbc_reserve_ample(&larger[c], device, bytes);
    }
    status = nbc_agree(sim->context, status);
    for (int c = 0; c <= COLUMNS; c++) {
        const bool replaces = status == NBC_OK && larger[c].device;
        nbc_release(replaces ? column_of(sim, c) : &larger[c]);
        if (replaces) *column_of(sim, c) = larger[c];
    }
    NBC_TRY(status);
    status = fill_column(sim, &sim->marks, 0, from, NBC_RECORD_MARK);
    for (int64_t c = 0; c < COLUMNS && status == NBC_OK; c++) {
        status = fill_column(sim, &sim->vortices, (int)c, from, 3 * c);
    }
    return nbc_agree(sim->context, status);
}

static nbc_brought_rows rows_of(nbc_bench *bench, nbc_grid root, const nbc_records *records) {
    return (nbc_brought_rows){&bench->attempt, root,         &records->buffer, records->count,
                              NBC_RECORD,      &bench->keys, &bench->sorter};
}

/* Collective. */
static nbc_status send_to_owners(nbc_bench *bench, nbc_status status, nbc_grid root,
                                 nbc_records *records) {
    nbc_context *context = bench->sim->context;
    const nbc_brought_rows rows = rows_of(bench, root, records);
    nbc_key_sample samples[NBC_KEY_SAMPLES] = {{0}};
    double all = (double)records->count;
    NBC_TRY(nbc_allreduce(context, status, NBC_SUM, &all));
    status = nbc_sample_keys(&rows, nbc_sampling_step(context, (int64_t)all), 1, &bench->journey,
                             &samples[0]);
    NBC_TRY(nbc_cut_curve(context, status, samples, &bench->cuts));
    NBC_TRY(nbc_find_owners(&rows, nbc_key_rows(&rows, &bench->journey), &bench->cuts,
                            &bench->journey));
    NBC_TRY(
        nbc_send_rows(&rows, &bench->journey, &bench->exchanger, &bench->spare, &records->buffer));
    records->count = nbc_rows_in(context, bench->journey.routes.in);
    return NBC_OK;
}

nbc_status nbc_key_records(nbc_bench *bench, nbc_grid root, const nbc_records *records) {
    const nbc_brought_rows rows = rows_of(bench, root, records);
    return records->count > 0 ? nbc_key_rows(&rows, &bench->journey) : NBC_OK;
}

static nbc_status sort_own(nbc_bench *bench, nbc_grid root, nbc_records *records) {
    const nbc_buffer *order = &bench->journey.buffers.order;
    const nbc_buffer unsorted = records->buffer;
    NBC_TRY(nbc_extend_records(bench->sim->context->device, records, 0));
    if (records->count == 0) return NBC_OK;
    NBC_TRY(nbc_key_records(bench, root, records));
    NBC_TRY(nbc_sort(&bench->attempt, &bench->sorter, &bench->keys, order, records->count,
                     NBC_KEY_BITS));
    NBC_TRY(nbc_reserve_ample(&bench->spare, unsorted.device, bytes_of(records->count)));
    records->buffer = bench->spare;
    bench->spare = unsorted;
    return nbc_permute(&bench->attempt, order, &unsorted, &records->buffer, records->count,
                       NBC_RECORD);
}

nbc_status nbc_sort_records(nbc_bench *bench, nbc_status status, nbc_grid root,
                            nbc_records *records) {
    nbc_context *context = bench->sim->context;
    if (status == NBC_OK) status = nbc_extend_records(context->device, records, 0);
    if (context->comm.size > 1) status = send_to_owners(bench, status, root, records);
    return nbc_agree(context, status == NBC_OK ? sort_own(bench, root, records) : status);
}

/* The first ranks take what is left over, as they do when the program reads a snapshot. */
static int64_t start_of_share(int64_t all, int64_t ranks, int64_t rank) {
    return all / ranks * rank + nbc_min(rank, all % ranks);
}

nbc_status nbc_deal_records(nbc_bench *bench, const nbc_records *from, int64_t first, int64_t all,
                            nbc_records *to) {
    nbc_context *context = bench->sim->context;
    const int ranks = context->comm.size;
    nbc_routes *routes = &bench->journey.routes;
    nbc_records arrived = *from;
    double before = (double)from->count;
    NBC_TRY(nbc_allreduce(context, nbc_clear_routes(context, routes), NBC_SUM_BEFORE, &before));
    first += (int64_t)before;
    for (int rank = 0; rank < ranks; rank++) {
        const int64_t start = nbc_clamp(start_of_share(all, ranks, rank) - first, 0, from->count);
        const int64_t end = nbc_clamp(start_of_share(all, ranks, rank + 1) - first, 0, from->count);
        routes->out[rank] = (nbc_range){start, end - start};
    }
    if (ranks > 1) {
        nbc_buffer sent = from->buffer;
        sent.device = context->device; /* even if there are none */
        NBC_TRY(nbc_announce_routes(context, NBC_OK, routes));
        NBC_TRY(nbc_exchange(&bench->exchanger, NBC_OK,
                             (nbc_message_set){*routes, bytes_of(1), true, &sent, &bench->spare}));
        arrived = (nbc_records){bench->spare, nbc_rows_in(context, routes->in)};
    }
    nbc_status status = nbc_extend_records(context->device, to, arrived.count);
    if (status == NBC_OK)
        status = nbc_copy(nbc_view_from(nbc_view_records(to, 0, NBC_RECORD), to->count),
                          nbc_view_records(&arrived, 0, NBC_RECORD), arrived.count, NULL);
    to->count += arrived.count;
    return nbc_agree(context, status);
}
