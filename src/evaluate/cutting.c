#include "evaluate/cutting.h"

#include "evaluate/periods.h"
#include "fmm/fmm.h"
#include "fmm/top_grid.h"
#include "runtime/collective.h"

#include <math.h>

/* Cutting must gain this factor, as a point that is on a cut segment then takes a direct sum. */
static const double least_gain = 1.2;

/* The most pieces for each segment and field point that was given, which bounds the memory. */
static const double most_pieces = 8;

typedef struct {
    nbc_plan tree;
    nbc_attempt attempt;
    const nbc_segments_to_cut *segments;
    double unit, widest_cell;
    int64_t in_grade[2][NBC_GRADES];
    double
        near_share[NBC_GRADES]; /* of all pairs, if cells are no narrower than that grade needs */
} model;

/* In the model's unit. */
static double cell_for(int64_t grade) {
    return exp2((double)(1 - grade) / NBC_GRADES_TO_AN_OCTAVE);
}

/* A segment belongs to the cell of its middle, and may stick out of it by so much that the
 * expansions still converge. A wire radius R changes its field by about (R/distance)^3, which the
 * expansions leave out. */
static nbc_sieve sieve_for(const model *m) {
    const nbc_plan *plan = &m->tree;
    const int order = nbc_is_periodic(plan) ? nbc_plan_periodic_reference(plan).order : plan->order;
    nbc_sieve sieve = m->segments->zone;
    sieve.length_factor = (order > 12 ? 8 : 4) / m->unit;
    sieve.radius_factor = 1 / cbrt(plan->tolerance) / m->unit;
    return sieve;
}

/* A glimpse sees neither small shares nor images, so an evenly filled box gives the least. */
static void find_near_shares(model *m) {
    const nbc_survey box = nbc_box_around(&m->tree.global);
    nbc_find_shares_within(m->segments->glimpse, m->segments->of_points, 1.5 * m->unit,
                           m->near_share);
    for (int64_t grade = 0; grade < NBC_GRADES; grade++) {
        double even = 1;
        for (int c = 0; c < 3; c++) {
            const double period = m->tree.physics.period[c];
            const double reach = 3 * cell_for(grade) * m->unit;
            even *= period > 0 ? reach / period : fmin(1, reach / (box.highest[c] - box.lowest[c]));
        }
        m->near_share[grade] = fmax(m->near_share[grade], even);
    }
}

/* In pairs. With leaves of the best size, the near field is half of a tree's cost. */
static double tree_cost(model *m, double pieces, int64_t first_kept) {
    const double points = (double)m->tree.global.sets[NBC_FIELD].count;
    const double leaf = m->tree.physics.leaf_size;
    m->tree.global.sets[NBC_SEGMENTS].count = (int64_t)pieces;
    const double best =
        leaf > 0 ? (points + pieces) * leaf * NBC_NEIGHBOURS : nbc_model_cost(&m->attempt);
    return best / 2 + hypot(best / 2, m->near_share[first_kept] * pieces * points);
}

static double count_under(const int64_t in_grade[NBC_GRADES], int64_t grade) {
    double count = 0;
    while (grade-- > 0) {
        count += (double)in_grade[grade];
    }
    return count;
}

/* Tries cutting ever longer segments, to the length of those that are kept whole. */
static void try_first_kept(model *m, double all, int64_t first_kept, double *least,
                           nbc_cutting *cutting) {
    const bool is_periodic = nbc_is_periodic(&m->tree);
    const double points = (double)m->tree.global.sets[NBC_FIELD].count;
    const double thick = count_under(m->in_grade[NBC_BY_RADIUS], first_kept);
    const double uncut = count_under(m->in_grade[NBC_BY_LENGTH], first_kept);
    const bool may_cut =
        m->segments->cuts_freely || cell_for(first_kept - 1) * m->unit > m->widest_cell;
    double too_long = uncut;
    double pieces = all - too_long;
    for (int64_t first_cut = first_kept; first_cut > 0; first_cut--) {
        if (first_cut < first_kept) {
            const double count = (double)m->in_grade[NBC_BY_LENGTH][first_cut];
            if (count == 0) continue;
            too_long -= count;
            pieces += count * ceil(cell_for(first_cut) / cell_for(first_kept));
            if (!may_cut || (!is_periodic && pieces > most_pieces * (all + points))) return;
        }
        const double apart = fmin(too_long + thick, all);
        if (apart == all || (is_periodic && apart > 0)) continue;
        const double cost = (apart * points + tree_cost(m, pieces, first_kept)) *
                            (too_long < uncut ? least_gain : 1);
        if (!(cost < *least)) continue;
        *least = cost;
        *cutting = (nbc_cutting){.has_tree = true,
                                 .cuts = too_long<uncut, .sets_apart = apart> 0,
                                 .sieve = cutting->sieve,
                                 .narrowest_cell = cell_for(first_kept) * m->unit};
        cutting->sieve.first_cut = first_cut;
        cutting->sieve.first_kept = first_kept;
        cutting->sieve.longest_piece = cell_for(first_kept);
    }
}

/* The widest cell is exactly that of a grade, and no segment within the zone is of grade 0. */
static void choose_unit(model *m, const nbc_plan *plan) {
    const nbc_sieve *zone = &m->segments->zone;
    const double diagonal =
        fmin(nbc_diagonal(&plan->global), 2 * (zone->highest[0] - zone->lowest[0]));
    m->widest_cell = nbc_is_periodic(plan) ? nbc_widest_top_cell(plan) : diagonal;
    m->unit = ldexp(m->widest_cell,
                    4 + (diagonal > m->widest_cell ? ilogb(diagonal / m->widest_cell) + 1 : 0));
}

/* Ranks with unlike devices would choose differently, so they follow the first. */
nbc_status nbc_choose_cutting(nbc_context *context, const nbc_plan *plan, nbc_sifting *sifting,
                              const nbc_segments_to_cut *segments, nbc_cutting *cutting) {
    nbc_comm *comm = &context->comm;
    const double all = (double)plan->global.sets[NBC_SEGMENTS].count;
    model m = {.tree = nbc_plan_for_tree(plan, NBC_SEGMENTS), .segments = segments};
    choose_unit(&m, plan);
    *cutting = (nbc_cutting){.sieve = sieve_for(&m)};
    nbc_status status = nbc_begin_attempt(context, &m.tree, 0, 0, &m.attempt);
    if (status == NBC_OK)
        status = nbc_count_grades(context, sifting, segments->set, cutting->sieve, m.in_grade);
    NBC_TRY(nbc_agree(context, status));
    for (int by = NBC_BY_LENGTH; by <= NBC_BY_RADIUS && comm->size > 1; by++) {
        NBC_TRY(comm->add_up(comm, m.in_grade[by], NBC_GRADES));
    }
    find_near_shares(&m);
    double least = nbc_needs_tree(plan) ? INFINITY : nbc_all_pairs(&m.tree);
    for (int64_t first_kept = 1; first_kept < NBC_GRADES; first_kept++) {
        if (cell_for(first_kept) * m.unit <= m.widest_cell)
            try_first_kept(&m, all, first_kept, &least, cutting);
    }
    NBC_TRY(nbc_broadcast(context, cutting, sizeof *cutting, 0));
    if (cutting->has_tree || !nbc_is_periodic(plan)) return NBC_OK;
    return NBC_REFUSE(&context->error,
                      "with these periods and this tolerance, wire radii must be under %.3g: "
                      "loosen the tolerance",
                      m.widest_cell / m.unit / cutting->sieve.radius_factor);
}
