#include "evaluate/groups.h"

#include "data/input.h"

void nbc_release_groups(nbc_groups *groups) {
    nbc_release(&groups->labels);
    NBC_RELEASE_ALL(groups->picker);
    nbc_release_set(&groups->picked);
}

nbc_status nbc_make_groups(nbc_context *context, nbc_sifting *sifting, const nbc_set *whole,
                           const nbc_sieve *sieves, int count, nbc_groups *groups) {
    const int64_t rows = whole->summary.count;
    groups->whole = whole;
    NBC_TRY(nbc_reserve(&groups->labels, context->host, nbc_room_for(rows)));
    uint8_t *labels = groups->labels.handle;
    memset(labels, count, (size_t)rows);
    for (int group = 0; group < count; group++) {
        NBC_TRY(
            nbc_sift(context, sifting, nbc_rows_to_sift(whole), sieves[group], &groups->picker));
        const int64_t *apart = groups->picker.rows.handle;
        for (int64_t row = 0, at = 0; row < rows; row++) {
            if (at < sifting->apart && apart[at] == row) {
                at++;
            } else {
                labels[row] = (uint8_t)group;
            }
        }
    }
    return NBC_OK;
}

nbc_status nbc_pick_group(nbc_context *context, nbc_groups *groups, nbc_set_kind kind, int group,
                          nbc_membership which) {
    const nbc_set *whole = groups->whole;
    const uint8_t *labels = groups->labels.handle;
    nbc_set *picked = &groups->picked;
    int64_t *listed = NULL;
    int64_t count = 0;
    NBC_TRY(nbc_list_rows(context, &groups->picker, whole->summary.count, &listed));
    for (int64_t row = 0; row < whole->summary.count; row++) {
        if ((labels[row] == group) == (which == NBC_MEMBERS)) listed[count++] = row;
    }
    picked->kind = kind;
    picked->summary = (nbc_set_summary){.count = count};
    for (int c = 0; c < NBC_MAX_COLUMNS && count > 0; c++) {
        const nbc_view from = nbc_column(whole, c);
        if (!from.device || nbc_set_forms[kind].column[c].role == NBC_NO_COLUMN) continue;
        picked->summary.column[c] = whole->summary.column[c];
        NBC_TRY(nbc_reserve(&picked->column[c], from.device, nbc_column_bytes(picked, c)));
        NBC_TRY(nbc_pick_rows(context, &groups->picker, nbc_column(picked, c), from, count));
        NBC_TRY(nbc_review_column(context, picked, c));
    }
    return NBC_OK;
}
