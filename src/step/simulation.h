/* Particles that are moved through time, with all that their steps keep. The sums are ordinary
 * evaluations, with these particles as the sources and the targets. */
#ifndef NBC_STEP_SIMULATION_H
#define NBC_STEP_SIMULATION_H

#include "evaluate/evaluate.h"

#include <math.h>

#define NBC_DEFAULT_MAX_DRIFT 0.1

enum { NBC_VORTEX_MODEL, NBC_BALLISTIC_MODEL };
enum { NBC_VELOCITIES = 1 };                 /* the ballistic particles' second column */
enum { NBC_HALF_WIDTHS, NBC_ACCELERATIONS }; /* the boxes' columns */

/* Of one system, or of all together: what drift is measured from. An energy or a scale of 0 is
 * not tested. */
typedef struct {
    double energy, impulse[3], impulse_scale;
} nbc_baseline;

/* What a run carries from step to step beside its particles. It is the same on every rank. */
typedef struct {
    double next_id;
    double mesh_core; /* to which remeshing returns the cores; 0 until it is known */
    double strain;    /* since the last remeshing */
    double widening; /* of the squared cores since then; below 0 while remeshing is ahead of time */
    double remeshings, dropped_strength;
    double excess_energy; /* the part that a driven flow has gained by error; else NaN */
} nbc_history;

static const nbc_history nbc_no_history = {.excess_energy = NAN};
static const nbc_history nbc_nothing_given = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};

typedef struct {
    int model, is_reformulated, is_per_system, copy_back, began_single, has_smooth_segments;
    double relaxation, viscosity, freestream[3], step, time, max_drift;
    double remesh; /* a spacing, 0 for off, or NBC_AUTO */
    double remesh_every, remesh_cutoff;
    nbc_history
        history; /* of a run that is to go on; each is NaN unless given and not yet taken up */
    nbc_baseline baseline; /* of a run that is to go on; its energy is NaN once taken up */
} nbc_step_options;

typedef struct {
    /* What the baselines hold for. */
    uint64_t version;
    nbc_physics physics;
    int is_reformulated;

    bool has_baseline;
    nbc_baseline whole;
    nbc_buffer systems; /* on the host: a baseline for each of this rank's */

    int64_t untested;    /* steps since the last measurement */
    double peak;         /* the largest component of any strength at that time */
    double rate;         /* the largest velocity gradient on this rank while the run was sound */
    double outside_rate; /* the largest of the outside velocity on this rank, in the last step */
    double dt;           /* of the last step */
    struct {
        double size;    /* the largest on this rank, as a fraction */
        bool is_energy; /* or else the impulse */
        int64_t system; /* of this rank's; -1 for the whole */
    } worst;
} nbc_drift;

typedef struct {
    nbc_context *context;
    nbc_evaluator *evaluator;
    nbc_tenant tenant;
    nbc_step_options options;
    const nbc_physics *physics;
    const nbc_systems *systems;

    const nbc_set *segments, *circles; /* which act on the flow */
    struct {
        nbc_velocity_function function;
        void *argument;
    } outside;

    nbc_set vortices, marks, tracers, ballistic;
    nbc_set strands, joined; /* of strands.h: alone, and behind the particles of a sum */
    bool has_strands;        /* on any rank */
    nbc_history history;
    bool has_new_particles, has_new_cores; /* from the caller, since the last call */
    bool has_bound;                        /* static particles or filaments, on any rank */
    bool has_tracers;                      /* on any rank */
    bool remesh_failed;                    /* which ended the last call */
    nbc_set boxes;                         /* on the host */
    bool has_ballistic, is_saved;
    bool began_single;      /* on all ranks, as of the last call that advanced */
    uint64_t boxes_version; /* of what the device has; 0 for nothing */
    bool is_away; /* `vortices` are those that this rank owns (migration.h); only within a call */
    struct {
        nbc_set particles, marks, tracers; /* that it brought, as they were at this step */
        double step, time;
        nbc_history history;
    } home;
    int side; /* of the wall, as nbc_find_side gives it; 0 without one */
    nbc_drift drift;
    nbc_plan plan;       /* of the last evaluation */
    nbc_outcome outcome; /* of the last evaluation of a step */
    struct {
        nbc_buffer saved, fields[NBC_OUTPUTS], increments, tracer_increments, outside;
        nbc_buffer membership, boxes, travellers, keys, records;
        nbc_buffer spare[4], gaps; /* of columns.h */
        nbc_buffer fetched;        /* on the host */
    } buffers;
} nbc_simulation;

/* It may not move afterwards. The physics, and the filaments and systems of `bound`, stay the
 * caller's, who may change them between calls. */
void nbc_open_simulation(nbc_simulation *sim, nbc_evaluator *evaluator, const nbc_physics *physics,
                         const nbc_sources *bound);
void nbc_close_simulation(nbc_simulation *sim);

#endif
