#include "evaluate/division.h"

#include "evaluate/trimming.h"
#include "runtime/collective.h"

#include <math.h>

/* An outlier is this many of the bulk's widths away from it. */
static const double outlying_widths = 64;

/* Outliers stay in the tree if their pairs would add more than this to its modelled cost. */
static const double dearest_outliers = 0.25;

/* A clump's own trees, and their check, add about this much to the modelled cost. */
static const double cost_of_a_clump = 0.5;

void nbc_release_division(nbc_division *division) {
    nbc_release_exact_sum(&division->far);
    nbc_release_exact_sum(&division->on_wires);
    NBC_RELEASE_ALL(division->picker);
    NBC_RELEASE_ALL(division->sifting.buffers);
    nbc_release_set(&division->kept_points);
    nbc_release_groups(&division->by_core);
    nbc_release_clumps(&division->clumps);
    for (int kind = 0; kind < NBC_TREE_KINDS; kind++) {
        nbc_release_set(&division->kept[kind]);
        nbc_release_set(&division->apart[kind]);
    }
}

typedef struct {
    nbc_division *division;
    nbc_context *context;
    const nbc_plan *plan;
    const nbc_set *sets[NBC_SETS];
    nbc_glimpse glimpses[NBC_SETS];
    nbc_sieve zone;         /* which sets apart the outliers alone */
    nbc_sieve of_particles; /* and those with odd cores too */
    nbc_survey bulk;
    bool has_outliers[NBC_SETS];
} dividing;

static bool is_sifted(const dividing *d, int kind) {
    return kind == NBC_FIELD || (kind < NBC_TREE_KINDS && d->plan->has_tree[kind]);
}

static bool field_repeats_particles(const dividing *d) {
    return !d->plan->global.has_field && !nbc_has_filaments(&d->plan->global);
}

static double count_of(const dividing *d, int kind) {
    return (double)d->plan->global.sets[kind].count;
}

/* Collective: in pairs of that kind of source. Ranks with unlike devices take the least. */
static nbc_status model_tree(const dividing *d, nbc_set_kind kind, double *cost) {
    const nbc_plan plan = nbc_plan_for_tree(d->plan, kind);
    nbc_attempt attempt;
    const nbc_status status = nbc_begin_attempt(d->context, &plan, 0, 0, &attempt);
    *cost = nbc_model_cost(&attempt);
    return nbc_allreduce(d->context, status, NBC_MIN, cost);
}

static nbc_status sift(const dividing *d, int kind, nbc_sieve sieve, nbc_picker *picker) {
    return nbc_sift(d->context, &d->division->sifting, nbc_rows_to_sift(d->sets[kind]), sieve,
                    picker);
}

/* ---- Outliers ---- */

/* Collective. With periods it stays open, as no image can be summed directly. */
static nbc_status choose_zone(dividing *d) {
    nbc_survey *bulk = &d->bulk;
    for (int kind = 0; kind < NBC_SETS; kind++) {
        if (!is_sifted(d, kind) || (kind == NBC_FIELD && field_repeats_particles(d))) continue;
        NBC_TRY(nbc_take_glimpse(d->context, &d->division->picker, d->sets[kind], kind,
                                 d->plan->global.sets[kind].count, &d->glimpses[kind]));
        const nbc_survey box = nbc_bulk_of(&d->glimpses[kind]);
        nbc_merge_surveys(bulk, &box);
    }
    for (int c = 0; c < 3 && !nbc_is_periodic(d->plan); c++) {
        d->zone.lowest[c] = bulk->lowest[c] - outlying_widths * nbc_longest_side(bulk);
        d->zone.highest[c] = bulk->highest[c] + outlying_widths * nbc_longest_side(bulk);
    }
    return NBC_OK;
}

static bool leaves_zone(const dividing *d, int kind) {
    const nbc_survey *box = &d->plan->global.sets[kind].column[NBC_POSITIONS].survey;
    bool leaves = false;
    for (int c = 0; c < 3; c++) {
        leaves |= box->lowest[c] < d->zone.lowest[c] || box->highest[c] > d->zone.highest[c];
    }
    return leaves;
}

/* Collective. Opens the zone to everything if the outliers are too many. */
static nbc_status find_outliers(dividing *d) {
    double outliers[NBC_SETS] = {0};
    bool has_any = false;
    nbc_sifting *sifting = &d->division->sifting;
    const nbc_set *counted = NULL; /* a field at the sources is the same set */
    for (int kind = 0; kind < NBC_SETS; kind++) {
        if (!is_sifted(d, kind) || !leaves_zone(d, kind)) continue;
        const nbc_status status =
            d->sets[kind] == counted
                ? NBC_OK
                : nbc_count_apart(d->context, sifting, nbc_rows_to_sift(d->sets[kind]), d->zone);
        counted = d->sets[kind];
        outliers[kind] = (double)sifting->apart;
        NBC_TRY(nbc_allreduce(d->context, status, NBC_SUM, &outliers[kind]));
        has_any = true;
    }
    bool are_few = true;
    for (int kind = 0; kind < NBC_TREE_KINDS && has_any; kind++) {
        double cost = INFINITY;
        if (is_sifted(d, kind)) NBC_TRY(model_tree(d, kind, &cost));
        const double pairs =
            outliers[kind] * count_of(d, NBC_FIELD) + outliers[NBC_FIELD] * count_of(d, kind);
        are_few &= pairs <= dearest_outliers * cost;
    }
    for (int kind = 0; kind < NBC_SETS; kind++) {
        d->has_outliers[kind] = are_few && outliers[kind] > 0;
    }
    if (!are_few) d->zone = nbc_open_sieve;
    return NBC_OK;
}

/* Collective, once the zone is settled. */
static nbc_status find_odd_cores(dividing *d) {
    d->of_particles = d->zone;
    if (!is_sifted(d, NBC_PARTICLES) || nbc_is_periodic(d->plan)) return NBC_OK;
    const nbc_survey bulk = nbc_bulk_of(&d->glimpses[NBC_PARTICLES]);
    return nbc_trim_cores(d->context, d->plan, &d->division->sifting, d->sets[NBC_PARTICLES],
                          nbc_longest_side(&bulk), &d->of_particles);
}

static bool has_odd_cores(const dividing *d) {
    return d->of_particles.radius_factor > 0;
}

/* Collective, once the outliers are settled. Beside a tree of segments there are none, as the
 * check could not weigh its draws. */
static nbc_status find_clumps(const dividing *d) {
    const nbc_plan *plan = d->plan;
    if (!is_sifted(d, NBC_PARTICLES) || is_sifted(d, NBC_SEGMENTS) || nbc_is_periodic(plan))
        return NBC_OK;
    const nbc_plan tree = nbc_plan_for_tree(plan, NBC_PARTICLES);
    const bool has_outliers = d->has_outliers[NBC_PARTICLES] || d->has_outliers[NBC_FIELD];
    const nbc_survey box = has_outliers ? d->bulk : nbc_box_around(&tree.global);
    double cost = (count_of(d, NBC_PARTICLES) + count_of(d, NBC_FIELD)) * plan->physics.leaf_size *
                  NBC_NEIGHBOURS;
    if (plan->physics.leaf_size == 0) NBC_TRY(model_tree(d, NBC_PARTICLES, &cost));
    nbc_find_clumps(&d->glimpses[NBC_PARTICLES],
                    &d->glimpses[field_repeats_particles(d) ? NBC_PARTICLES : NBC_FIELD],
                    nbc_longest_side(&box), cost_of_a_clump * cost / nbc_all_pairs(&tree),
                    &d->division->clumps);
    return NBC_OK;
}

/* ---- Parting ---- */

static nbc_status set_apart(const dividing *d, nbc_set_kind kind, nbc_sieve sieve) {
    nbc_division *division = d->division;
    NBC_TRY(sift(d, kind, sieve, &division->picker));
    division->direct.of[kind] = &division->apart[kind];
    division->apart[kind].kind = kind;
    return nbc_pick_subset(d->context, &division->picker, d->sets[kind], NBC_MAX_COLUMNS,
                           division->sifting.apart, &division->apart[kind]);
}

/* Collective. If any rank has pieces then all make them, as they must have the same columns. */
static nbc_status divide_segments(const dividing *d, bool cuts_freely) {
    nbc_division *division = d->division;
    const nbc_set *segments = d->sets[NBC_SEGMENTS];
    const nbc_segments_to_cut to_cut = {segments, &d->glimpses[NBC_SEGMENTS],
                                        &d->glimpses[NBC_FIELD], d->zone, cuts_freely};
    nbc_cutting cutting;
    NBC_TRY(nbc_choose_cutting(d->context, d->plan, &division->sifting, &to_cut, &cutting));
    division->has_tree[NBC_SEGMENTS] = cutting.has_tree;
    division->has_direct |= !cutting.has_tree || cutting.sets_apart;
    division->has_pieces = cutting.cuts;
    division->narrowest_cell = cutting.narrowest_cell;
    division->longest_piece = cutting.sieve.longest_piece / cutting.sieve.length_factor;
    if (!cutting.has_tree) division->direct.of[NBC_SEGMENTS] = segments;
    if (!cutting.cuts && !cutting.sets_apart) return NBC_OK;

    const nbc_plan tree = nbc_plan_for_tree(d->plan, NBC_SEGMENTS);
    nbc_status status = set_apart(d, NBC_SEGMENTS, cutting.sieve);
    division->in_tree[NBC_SEGMENTS] = &division->kept[NBC_SEGMENTS];
    if (status == NBC_OK)
        status = nbc_cut_segments(d->context, &division->sifting, segments, &tree,
                                  &division->kept[NBC_SEGMENTS]);
    return nbc_agree(d->context, status);
}

/* A particle with an odd core cannot keep its row, as that core would still set the range. */
static nbc_status keep_usual_cores(const dividing *d) {
    nbc_groups *by_core = &d->division->by_core;
    d->division->in_tree[NBC_PARTICLES] = &by_core->picked;
    NBC_TRY(nbc_make_groups(&d->division->sifting, d->sets[NBC_PARTICLES], &d->of_particles, 1,
                            by_core));
    return nbc_pick_group(d->context, by_core, NBC_PARTICLES, 0, NBC_MEMBERS);
}

static nbc_status divide_particles(const dividing *d) {
    nbc_division *division = d->division;
    division->has_direct = true;
    NBC_TRY(set_apart(d, NBC_PARTICLES, d->of_particles));
    if (division->sifting.apart == 0) return NBC_OK;
    if (has_odd_cores(d)) return keep_usual_cores(d);
    division->in_tree[NBC_PARTICLES] = &division->kept[NBC_PARTICLES];
    return nbc_keep_in_place(d->context, &division->sifting, &division->picker,
                             d->sets[NBC_PARTICLES], d->bulk.lowest,
                             &division->kept[NBC_PARTICLES]);
}

/* For a field at the sources, just after the same rows were set apart from those. */
static nbc_status follow_particles(const dividing *d) {
    nbc_division *division = d->division;
    int64_t *listed = NULL;
    division->far_points = division->sifting.apart;
    division->targets = division->in_tree[NBC_PARTICLES];
    NBC_TRY(nbc_list_rows(d->context, &division->far.picker, division->far_points, &listed));
    memcpy(listed, division->picker.rows.handle, (size_t)division->far_points * sizeof *listed);
    return NBC_OK;
}

static nbc_status divide_points(const dividing *d) {
    nbc_division *division = d->division;
    if (d->sets[NBC_FIELD] == d->sets[NBC_PARTICLES] && d->has_outliers[NBC_PARTICLES] &&
        !has_odd_cores(d))
        return follow_particles(d);
    NBC_TRY(sift(d, NBC_FIELD, d->zone, &division->far.picker));
    division->far_points = division->sifting.apart;
    if (division->far_points == 0) return NBC_OK;
    division->targets = &division->kept_points;
    return nbc_keep_in_place(d->context, &division->sifting, &division->far.picker,
                             d->sets[NBC_FIELD], d->bulk.lowest, &division->kept_points);
}

static nbc_status group_by_clumps(const dividing *d) {
    nbc_division *division = d->division;
    nbc_clumps *clumps = &division->clumps;
    NBC_TRY(nbc_make_groups(&division->sifting, division->in_tree[NBC_PARTICLES], clumps->zones,
                            clumps->count, &clumps->particles));
    return nbc_make_groups(&division->sifting, division->targets, clumps->zones, clumps->count,
                           &clumps->points);
}

/* As if nothing were set apart. */
static void begin_division(nbc_division *division, const nbc_plan *plan, const nbc_sources *sources,
                           const nbc_set *targets) {
    division->direct = *sources;
    division->targets = targets;
    division->far_points = division->clumps.count = 0;
    division->has_far_points = division->has_pieces = false;
    division->is_divided = nbc_has_filaments(&plan->global);
    division->narrowest_cell = 0;
    division->has_direct = plan->global.sets[NBC_CIRCLES].count > 0;
    for (int kind = 0; kind < NBC_TREE_KINDS; kind++) {
        division->has_tree[kind] = plan->has_tree[kind];
        division->in_tree[kind] = sources->of[kind];
        if (plan->has_tree[kind]) division->direct.of[kind] = &nbc_no_sources[kind];
        division->has_direct |= !plan->has_tree[kind] && plan->global.sets[kind].count > 0;
    }
}

nbc_status nbc_divide(nbc_division *division, nbc_context *context, const nbc_plan *plan,
                      const nbc_sources *sources, const nbc_set *targets, bool cuts_freely) {
    dividing d = {.division = division,
                  .context = context,
                  .plan = plan,
                  .sets = {[NBC_PARTICLES] = sources->of[NBC_PARTICLES],
                           [NBC_SEGMENTS] = sources->of[NBC_SEGMENTS],
                           [NBC_FIELD] = targets},
                  .zone = nbc_open_sieve,
                  .bulk = nbc_empty_survey};
    begin_division(division, plan, sources, targets);
    if (nbc_is_periodic(plan) && !division->is_divided) return NBC_OK;
    NBC_TRY(choose_zone(&d));
    NBC_TRY(find_outliers(&d));
    NBC_TRY(find_odd_cores(&d));
    NBC_TRY(find_clumps(&d));
    const bool parts_particles = d.has_outliers[NBC_PARTICLES] || has_odd_cores(&d);
    division->has_far_points = d.has_outliers[NBC_FIELD];
    division->is_divided |=
        parts_particles || division->has_far_points || division->clumps.count > 0;
    if (!division->is_divided) return NBC_OK;
    if (plan->has_tree[NBC_SEGMENTS]) NBC_TRY(divide_segments(&d, cuts_freely));
    nbc_status status = parts_particles ? divide_particles(&d) : NBC_OK;
    if (status == NBC_OK && division->has_far_points) status = divide_points(&d);
    if (status == NBC_OK && division->clumps.count > 0) status = group_by_clumps(&d);
    return nbc_agree(context, status);
}
