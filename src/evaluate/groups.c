#include "evaluate/groups.h"

#include "data/input.h"
#include "runtime/launch.h"

void nbc_release_groups(nbc_groups *groups) {
    NBC_RELEASE_ALL(groups->buffers);
    NBC_RELEASE_ALL(groups->picker);
    nbc_release_set(&groups->picked);
}

nbc_status nbc_make_groups(nbc_sifting *sifting, const nbc_set *whole, const nbc_sieve *sieves,
                           int count, nbc_groups *groups) {
    groups->whole = whole;
    groups->sifting = sifting;
    return nbc_label_rows(nbc_rows_to_sift(whole), sieves, count, &groups->buffers.labels);
}

/* A label is sifted as a position that has it for every coordinate. */
static nbc_status list_group(nbc_context *context, nbc_groups *groups, int group,
                             nbc_membership which) {
    nbc_sifted_rows labels = {.count = groups->whole->summary.count,
                              .positions = nbc_view_of(&groups->buffers.labels, false, 1),
                              .is_inverted = which == NBC_MEMBERS};
    labels.positions.layout.column_stride = 0;
    const nbc_sieve sieve = {.lowest = {group, group, group}, .highest = {group, group, group}};
    NBC_TRY(nbc_count_apart(context, groups->sifting, labels, sieve));
    return nbc_list_apart(context, groups->sifting, &groups->buffers.rows);
}

nbc_status nbc_pick_group(nbc_context *context, nbc_groups *groups, nbc_set_kind kind, int group,
                          nbc_membership which) {
    const nbc_set *whole = groups->whole;
    nbc_set *picked = &groups->picked;
    NBC_TRY(list_group(context, groups, group, which));
    const int64_t count = groups->sifting->apart;
    picked->kind = kind;
    picked->summary = (nbc_set_summary){.count = count};
    for (int c = 0; c < NBC_MAX_COLUMNS && count > 0; c++) {
        const nbc_view from = nbc_column(whole, c);
        if (!from.device || nbc_set_forms[kind].column[c].role == NBC_NO_COLUMN) continue;
        picked->summary.column[c] = whole->summary.column[c];
        NBC_TRY(nbc_reserve(&picked->column[c], from.device, nbc_column_bytes(picked, c)));
        NBC_TRY(nbc_gather(&groups->buffers.rows, &picked->column[c], from, count));
        NBC_TRY(nbc_review_column(context, picked, c));
    }
    return NBC_OK;
}

nbc_status nbc_rows_in_whole(nbc_groups *groups, int64_t *rows, int64_t count) {
    if (count == 0) return NBC_OK;
    const nbc_look_up_job job = {0};
    const size_t bytes = (size_t)count * sizeof *rows;
    nbc_device *device = groups->buffers.rows.device;
    nbc_buffer *places = &groups->buffers.places;
    NBC_TRY(nbc_reserve(places, device, nbc_room_for(count) * sizeof *rows));
    NBC_TRY(nbc_write(places, 0, rows, bytes));
    NBC_TRY(NBC_LAUNCH(device, false, look_up_row, count, &job, .rows = groups->buffers.rows.handle,
                       .places = places->handle));
    return nbc_read(places, 0, rows, bytes);
}

nbc_status nbc_place_group(nbc_context *context, nbc_groups *groups, nbc_view to, nbc_view from) {
    const int64_t count = groups->picked.summary.count;
    const nbc_buffer *rows = &groups->buffers.rows;
    if (count == 0) return NBC_OK;
    if (rows->device == to.device) return nbc_scatter(rows, to, from, count);
    int64_t *listed = NULL;
    NBC_TRY(nbc_list_rows(context, &groups->picker, count, &listed));
    NBC_TRY(nbc_read(rows, 0, listed, (size_t)count * sizeof *listed));
    return nbc_place_rows(context, &groups->picker, to, from, count);
}
