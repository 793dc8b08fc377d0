/* A plan: everything about a sum but its arrays. It is made once from the options and the data (see
 * evaluate/plan.h), and only read afterwards. A sum in another precision, at another order or of
 * other points takes a changed copy. All ranks have the same plan, but for what is marked. */
#ifndef NBC_DATA_PLAN_H
#define NBC_DATA_PLAN_H

#include "data/sets.h"
#include "data/systems.h"

enum { NBC_SINGLE, NBC_DOUBLE_PRECISION };
enum { NBC_REPLICATE, NBC_RING };
enum { NBC_DIRECT, NBC_FMM };
extern const char *const nbc_precision_words[];
extern const char *const nbc_kernel_words[];

/* The plane on which the coordinate `axis` is `at`. */
typedef struct {
    int64_t exists, axis;
    double at;
} nbc_wall;

/* The options that all ranks must agree on. */
typedef struct {
    int precision, kernel, distribute, magnetic, reproducible, method, leaf_size;
    double core_size, scale, tolerance, field_rounding;
    nbc_wall wall;
    double period[3]; /* 0 along an open axis */
} nbc_physics;

static inline int nbc_count_periods(const nbc_physics *physics) {
    return (physics->period[0] > 0) + (physics->period[1] > 0) + (physics->period[2] > 0);
}

double nbc_shortest_period(const nbc_physics *physics);

/* Output o is bit o of a mask. */
enum { NBC_CURL_OUTPUT, NBC_POTENTIAL_OUTPUT, NBC_GRADIENT_OUTPUT, NBC_OUTPUTS };

typedef struct {
    const char *name;
    const char *shape; /* of the values at one field point */
    int64_t width;
    int power; /* it goes as a strength over this power of a length */
} nbc_output_form;

/* It ends with a NULL name. */
extern const nbc_output_form nbc_output_forms[NBC_OUTPUTS + 1];

/* The sources of a sum. The targets are a set too: the particles' own, for a field at the sources.
 */
typedef struct {
    const nbc_set *of[NBC_SOURCE_KINDS];
    const nbc_systems *systems;
} nbc_sources;

static inline nbc_sources nbc_only_sources(const nbc_set *set, const nbc_systems *systems) {
    nbc_sources sources = {.systems = systems};
    for (nbc_set_kind kind = 0; kind < NBC_SOURCE_KINDS; kind++) {
        sources.of[kind] = kind == set->kind ? set : &nbc_no_sources[kind];
    }
    return sources;
}

/* What a rank holds, or all of them together. The field's entry has positions alone. */
typedef struct {
    nbc_set_summary sets[NBC_SETS];
    int64_t systems;
    int outputs;
    bool has_field;
    double memory_limit;
} nbc_summary;

typedef struct {
    nbc_physics physics;
    nbc_summary global;
    int64_t first_target, first_system; /* this rank's, among all ranks' */

    int outputs;         /* this rank's; under a ring or a tolerance, any rank's */
    nbc_variant variant; /* of the particles */
    double core_size;    /* of particles that have none of their own */
    double scale;
    nbc_frame frame;
    double strength_scale;
    nbc_coincidence coincidence;

    int order;        /* of the fast multipole method; 0 for the direct sum */
    double tolerance; /* 0 for none */
    bool has_systems, is_ring, all_have_double;
    int block_size;                /* of this rank's direct sum */
    bool has_tree[NBC_TREE_KINDS]; /* with an order: the kinds of source that repay one */

    /* With periods, the direct sum is a tree that goes no further than its top grid. The check's
     * has other cells than the sum that it checks, so that their errors are unrelated. */
    bool stops_at_top, is_reference;

    /* A direct sum at a few points, which would not fill one group of a GPU's wide loop. */
    bool has_few_points;

    /* What a part of a divided sum may change (evaluate/division.h). */
    nbc_set_kind tree_kind; /* the sources that the fast multipole method is to take */
    double narrowest_cell;  /* that they allow, in the caller's unit */
    bool adds_to_outputs;

    /* What a stepper may change. It finds an overflow itself, and names the particle. */
    bool allows_overflow, launches_each_system, skip_check;
} nbc_plan;

/* A copy in the given precision, with the frame, strength scale and mode that suit it. */
nbc_plan nbc_plan_in_precision(const nbc_plan *plan, bool is_double);

/* A copy for the tree over one kind of source, which leaves out the others. */
nbc_plan nbc_plan_for_tree(const nbc_plan *plan, nbc_set_kind kind);

nbc_variant nbc_variant_for(const nbc_plan *plan, nbc_set_kind kind);

/* Whether any position was given in double precision. */
bool nbc_has_double_positions(const nbc_summary *global);

/* Whether precision auto has put double positions into a single-precision sum. */
bool nbc_narrows_unasked(const nbc_plan *plan);

/* Whether even the strongest source gives less than `least` across the whole extent. */
bool nbc_is_faint(const nbc_plan *plan, int output, double least);

/* The narrowest core that counts; 0 for the singular kernel. */
double nbc_narrowest_core(const nbc_plan *plan);

/* The box around all sources and field points, and its diagonal. */
nbc_survey nbc_box_around(const nbc_summary *global);
double nbc_diagonal(const nbc_summary *global);

/* The furthest that any field point can be from a particle and be on it, in the frame's unit. */
double nbc_widest_blur(const nbc_plan *plan);

static inline bool nbc_is_periodic(const nbc_plan *plan) {
    return nbc_count_periods(&plan->physics) > 0;
}

/* Whether the plain direct sum may not stand in for the tree. */
static inline bool nbc_needs_tree(const nbc_plan *plan) {
    return plan->physics.method == NBC_FMM || nbc_is_periodic(plan);
}

static inline bool nbc_has_filaments(const nbc_summary *global) {
    return global->sets[NBC_SEGMENTS].count > 0 || global->sets[NBC_CIRCLES].count > 0;
}

static inline const nbc_set_summary *nbc_tree_sources(const nbc_plan *plan) {
    return &plan->global.sets[plan->tree_kind];
}

/* Of a field point and a particle, or whatever else the tree takes. */
static inline double nbc_all_pairs(const nbc_plan *plan) {
    return (double)nbc_tree_sources(plan)->count * (double)plan->global.sets[NBC_FIELD].count;
}

/* What a pair with each kind of source costs, in those with a particle. */
extern const double nbc_pair_weights[NBC_SOURCE_KINDS];

/* For wires. A point that was rounded to single precision stays that uncertain in a double sum. */
static inline double nbc_field_rounding(const nbc_plan *plan, bool sum_is_double) {
    const bool points_are_double = plan->global.sets[NBC_FIELD].column[NBC_POSITIONS].is_double;
    return sum_is_double && points_are_double ? 0x1p-53 : 0x1p-24;
}

/* With periods, a point that is on an image of a segment may be this far from it once both are
 * wrapped into the box. In open space it is 0. */
double nbc_wire_slack(const nbc_plan *plan);

/* How one rank ran a sum. */
typedef struct {
    int block_size, levels;
    bool used_tensor_cores;
    double net_strength[3]; /* of all ranks' sources; only with three periods */
} nbc_usage;

#endif
