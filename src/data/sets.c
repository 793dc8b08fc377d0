#include "data/sets.h"

#include <math.h>

const nbc_set_form nbc_set_forms[NBC_SET_KINDS] = {
    [NBC_PARTICLES] = {"source",
                       {{"position", NBC_POSITION, 3},
                        {"strength", NBC_STRENGTH, 3},
                        {"core_size", NBC_CORE, 1}}},
    [NBC_SEGMENTS] = {"segment",
                      {{"start", NBC_POSITION, 3},
                       {"end", NBC_POSITION, 3},
                       {"strength", NBC_CURRENT, 1},
                       {"core_size", NBC_CORE, 1}}},
    [NBC_CIRCLES] = {"circle",
                     {{"center", NBC_POSITION, 3},
                      {"normal", NBC_DIRECTION, 3},
                      {"radius", NBC_LENGTH, 1},
                      {"strength", NBC_CURRENT, 1}}},
    [NBC_FIELD] = {"field", {{"position", NBC_POSITION, 3}}},
    [NBC_BALLISTIC] = {"particle", {{"position", NBC_POSITION, 3}, {"velocity", NBC_STRENGTH, 3}}},
    [NBC_BOXES] = {"box", {{"half_width", NBC_LENGTH, 1}, {"acceleration", NBC_STRENGTH, 3}}},
    [NBC_MARKS] = {"particle", {{"id", NBC_CURRENT, 1}}},
};

const nbc_set nbc_no_sources[NBC_SOURCE_KINDS] = {
    {.kind = NBC_PARTICLES}, {.kind = NBC_SEGMENTS}, {.kind = NBC_CIRCLES}};

const nbc_survey nbc_empty_survey = {
    {INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, INFINITY, -1, -1};

nbc_view nbc_column(const nbc_set *set, int column) {
    if (!set->summary.column[column].is_given) return (nbc_view){0};
    return nbc_view_of(&set->column[column], set->summary.column[column].is_double,
                       nbc_set_forms[set->kind].column[column].width);
}

size_t nbc_column_bytes(const nbc_set *set, int column) {
    const nbc_view view = nbc_column(set, column);
    return (size_t)(set->summary.count * view.columns) * nbc_real_size(view.layout.is_double);
}

nbc_device *nbc_set_device(const nbc_set *set) {
    return set->column[0].device;
}

/* A sum would not do, as one version may rise by as much as another falls. Nor may a rank whose
 * version is still 0 leave another's as it is, since that could equal a later one of its own. */
static uint64_t combined(uint64_t version, uint64_t other) {
    const uint64_t spread = (version + 1) * 0x9e3779b97f4a7c15U;
    return (spread ^ spread >> 32) + other;
}

uint64_t nbc_set_version(const nbc_set_summary *summary) {
    uint64_t version = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        version = combined(version, summary->column[c].version);
    }
    return version;
}

void nbc_release_set(nbc_set *set) {
    NBC_RELEASE_ALL(set->column);
}

nbc_status nbc_mirror_set(nbc_set *mirror, const nbc_set *set, nbc_device *device,
                          nbc_buffer *staging) {
    const nbc_set_summary held = mirror->summary;
    mirror->kind = set->kind;
    mirror->summary = (nbc_set_summary){0}; /* in case of a failure */
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        const nbc_view from = nbc_column(set, c);
        nbc_buffer *to = &mirror->column[c];
        if (to->device == device && held.column[c].version == set->summary.column[c].version &&
            held.count > 0)
            continue;
        NBC_TRY(nbc_reserve(to, device, nbc_column_bytes(set, c)));
        if (from.device)
            NBC_TRY(nbc_copy(nbc_view_of(to, from.layout.is_double, from.columns), from,
                             set->summary.count, staging));
    }
    mirror->summary = set->summary;
    return NBC_OK;
}

nbc_status nbc_move_set(nbc_set *set, nbc_device *to, nbc_buffer *staging) {
    if (nbc_set_device(set) == to) return NBC_OK;
    nbc_set moved = {0};
    const nbc_status status = nbc_mirror_set(&moved, set, to, staging);
    nbc_release_set(status == NBC_OK ? set : &moved);
    if (status == NBC_OK) *set = moved;
    return status;
}

/* Without its sign, the -1 for "none" comes after every row. */
static int64_t earlier(int64_t row, int64_t other) {
    return (uint64_t)other < (uint64_t)row ? other : row;
}

void nbc_merge_surveys(nbc_survey *into, const nbc_survey *other) {
    for (int c = 0; c < 3; c++) {
        if (other->lowest[c] < into->lowest[c]) into->lowest[c] = other->lowest[c];
        if (other->highest[c] > into->highest[c]) into->highest[c] = other->highest[c];
    }
    if (other->finest < into->finest) into->finest = other->finest;
    into->first_unsound = earlier(into->first_unsound, other->first_unsound);
    into->first_negative = earlier(into->first_negative, other->first_negative);
}

void nbc_merge_summaries(nbc_set_summary *into, const nbc_set_summary *other) {
    into->count += other->count;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        into->column[c].version = combined(into->column[c].version, other->column[c].version);
        if (!other->column[c].is_given) continue;
        if (!into->column[c].is_given) into->column[c].survey = nbc_empty_survey;
        into->column[c].is_given = true;
        into->column[c].is_double |= other->column[c].is_double;
        into->column[c].came_double |= other->column[c].came_double;
        nbc_merge_surveys(&into->column[c].survey, &other->column[c].survey);
    }
}

double nbc_survey_peak(const nbc_survey *survey) {
    double peak = 0;
    for (int c = 0; c < 3; c++) {
        peak = fmax(peak, fmax(survey->highest[c], -survey->lowest[c]));
    }
    return peak;
}
