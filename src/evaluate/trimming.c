#include "evaluate/trimming.h"

#include "fmm/fmm.h"
#include "runtime/collective.h"

#include <math.h>

/* At most one particle in FEWEST_KEPT leaves at either end of the range. */
enum { FEWEST_KEPT = 64, USUAL_LEAF = 128 };

/* Trimming must gain this factor, as it also takes a copy, a second sort and a larger sample. */
static const double least_gain = 1.2;

/* The direct part is summed in double precision. */
static const double direct_pair = 2;

typedef struct {
    nbc_plan tree;
    nbc_attempt attempt;
    nbc_survey *cores; /* the tree's */
    double leaf_width;
} model;

/* What the channels multiply the tree's cost by, with leaves of the best size. */
static double factor_of(const model *m) {
    return sqrt(nbc_count_channels(&m->tree, m->leaf_width, nbc_channel_error(m->tree.order)));
}

/* The first grade, by this step, that is left when at most so many particles go. */
static int trim(const int64_t in_grade[NBC_GRADES], int grade, int step, int64_t most,
                int64_t *apart) {
    int64_t gone = 0;
    for (; grade + step > 0 && grade + step < NBC_GRADES && gone + in_grade[grade] <= most;
         grade += step) {
        gone += in_grade[grade];
    }
    *apart += gone;
    return grade;
}

/* The widest core of a grade. */
static double core_of(int grade, double unit) {
    return unit * exp2((double)(1 - grade) / NBC_GRADES_TO_AN_OCTAVE);
}

/* Tries ever fewer particles. Grade 0 holds those that are outliers in space. */
static void choose(model *m, const int64_t in_grade[NBC_GRADES], double unit, nbc_sieve *sieve) {
    const double points = (double)m->tree.global.sets[NBC_FIELD].count;
    const double lowest = m->cores->lowest[0];
    const double plain = nbc_model_cost(&m->attempt);
    double least = plain * factor_of(m) / least_gain;
    for (int64_t most = nbc_tree_sources(&m->tree)->count / FEWEST_KEPT; most > 0; most /= 4) {
        int64_t apart = 0;
        const int first = trim(in_grade, 1, 1, most, &apart);
        const int last = trim(in_grade, NBC_GRADES - 1, -1, most, &apart);
        if (apart == 0 || first > last) return;
        most = nbc_min(most, 4 * apart - 1); /* so that the next try differs sooner */
        m->cores->highest[0] = core_of(first, unit);
        m->cores->lowest[0] = last + 1 < NBC_GRADES ? core_of(last + 1, unit) : lowest;
        const double cost = plain * factor_of(m) + direct_pair * (double)apart * points;
        if (cost >= least) continue;
        least = cost;
        sieve->radius_factor = 1 / unit;
        sieve->first_kept = first;
        sieve->thin_grades = NBC_GRADES - 1 - last;
    }
}

/* Ranks with unlike devices would choose differently, so they follow the first. */
nbc_status nbc_trim_cores(nbc_context *context, const nbc_plan *plan, nbc_sifting *sifting,
                          const nbc_set *particles, double side, nbc_sieve *sieve) {
    const nbc_set_summary *all = &plan->global.sets[NBC_PARTICLES];
    const nbc_survey *cores = &all->column[NBC_CORES].survey;
    if (!all->column[NBC_CORES].is_given || plan->variant.law == NBC_SINGULAR ||
        cores->highest[0] <= least_gain * cores->lowest[0])
        return NBC_OK;
    nbc_comm *comm = &context->comm;
    const double unit = 1.01 * cores->highest[0];
    int64_t in_grade[2][NBC_GRADES] = {{0}};
    nbc_sieve grading = *sieve;
    grading.radius_factor = 1 / unit;
    model m = {.tree = nbc_plan_for_tree(plan, NBC_PARTICLES)};
    m.cores = &m.tree.global.sets[NBC_PARTICLES].column[NBC_CORES].survey;
    const double leaf = plan->physics.leaf_size > 0 ? plan->physics.leaf_size : USUAL_LEAF;
    m.leaf_width = side * m.tree.frame.length_scale * cbrt(leaf / (double)all->count);
    nbc_status status = nbc_begin_attempt(context, &m.tree, 0, 0, &m.attempt);
    if (status == NBC_OK) status = nbc_count_grades(context, sifting, particles, grading, in_grade);
    NBC_TRY(nbc_agree(context, status));
    if (comm->size > 1) NBC_TRY(comm->add_up(comm, in_grade[NBC_BY_RADIUS], NBC_GRADES));
    choose(&m, in_grade[NBC_BY_RADIUS], unit, sieve);
    return nbc_broadcast(context, sieve, sizeof *sieve, 0);
}
