/* The solver's state, and what the files of the core offer each other. An evaluation goes:
 *
 *   census.c   ranks tell each other what they hold
 *   plan.c     options and data become a plan; frame.c and placement.c settle its frame and device
 *   gather.c   the other ranks' sources arrive, unless they are to go round (ring.c)
 *   direct.c   pieces are packed (packing.c), summed at a measured pace (pace.c) and delivered;
 *              tensor.c decides which loop sums them
 */
#ifndef NBC_CORE_SOLVER_H
#define NBC_CORE_SOLVER_H

#include "api/options.h"
#include "data/sets.h"
#include "runtime/cgroup.h"
#include "runtime/comm.h"

enum { NBC_OUTPUTS = 3 }; /* curl, potential, gradient: output o is bit o of a mask */
enum { NBC_MAX_WARNINGS = 4 };

/* Stopped because another rank failed. It never reaches a caller. */
#define NBC_HALTED ((nbc_status)5)

/* What a rank tells the others before an evaluation. */
typedef struct {
    nbc_physics physics;
    nbc_set_summary sets[NBC_SETS];
    int64_t systems;
    int outputs;
    bool has_field;
    double memory_limit;
} nbc_census;

typedef struct {
    int64_t status, raised_alarm, value;
} nbc_vote;

typedef struct {
    int outputs;
    nbc_variant variant; /* of the particles */
    bool has_systems, is_ring, all_have_double;
    double tolerance; /* 0 for none */
    int order;        /* of the fast multipole method; 0 for the direct sum */
    nbc_frame frame;
    nbc_coincidence coincidence;
    double strength_scale, core_size, scale;
    int64_t points; /* this rank's */
    double pairs;   /* this rank's */
    nbc_shape shape;
} nbc_plan;

/* What a packed buffer holds, so that the same is not packed again. */
typedef struct {
    nbc_pack_job job;
    const nbc_set *set;
    nbc_range rows;
    int64_t version, is_double;
} nbc_contents;

/* Buffers on the device, which go when it does. */
enum {
    NBC_SOURCES_BUFFER,
    NBC_POINTS_BUFFER,
    NBC_SUMS_BUFFER,
    NBC_TILES_BUFFER,
    NBC_DIRECT_BUFFERS, /* those so far are the direct sum's large ones */
    NBC_TASKS_BUFFER = NBC_DIRECT_BUFFERS,
    NBC_RANGES_BUFFER,
    NBC_RESULT_BUFFER,
    NBC_FLAG_BUFFER,
    NBC_SURVEY_BUFFER,
    NBC_LANDING_BUFFER,
    /* a stepper's: */
    NBC_SAVED_BUFFER,
    NBC_VECTORS_BUFFER,
    NBC_GRADIENT_BUFFER,
    NBC_INCREMENTS_BUFFER,
    NBC_MEMBERSHIP_BUFFER,
    NBC_BOXES_BUFFER,
    NBC_DEVICE_BUFFERS
};
enum {
    NBC_STAGING_BUFFER,
    NBC_HOST_SURVEY_BUFFER,
    NBC_RING_BUFFER,
    NBC_OTHER_RING_BUFFER,
    NBC_HOST_TASKS_BUFFER,
    NBC_HOST_RANGES_BUFFER,
    NBC_COSTS_BUFFER,
    NBC_SYSTEMS_BUFFER,
    NBC_CENSUS_BUFFER,
    NBC_VOTES_BUFFER,
    NBC_HOST_BUFFERS
};

typedef struct {
    nbc_buffer buffer[NBC_DEVICE_BUFFERS];
    nbc_contents sources, points;
    struct {
        int64_t version, span, count;
        nbc_range points;
    } tasks;
    bool flag_is_clear;
    int64_t boxes_version;                       /* what the stepper has uploaded */
    double launch_pairs[2][NBC_LAWS][NBC_MODES]; /* how many to launch at once; 0 until measured */
    bool tried[2][NBC_LAWS][NBC_MODES][2];       /* dense, listed */
} nbc_device_state;

typedef struct {
    nbc_progress_function function;
    void *context;
    double done, total; /* pairs */
    double last_call;
    bool raised_alarm;
    bool is_held; /* the work is a check, which progress does not count */
} nbc_pace;

typedef struct {
    bool are_known, used_tensor_cores;
    int devices, levels;
    double sampled_error[NBC_OUTPUTS];
    double setup, exchange, compute, device, check; /* seconds */
    int warnings;
    char warning[NBC_MAX_WARNINGS][256];
} nbc_facts;

/* How evaluations differ while a stepper makes them. It names an overflowing particle itself. */
typedef struct {
    bool is_on, is_per_system;
    double done, share;         /* of the stepper's work: before this evaluation, and in it */
    bool is_checked, is_double; /* this step's accuracy, and the precision and order that it took */
    int order;
} nbc_stepping;

typedef struct nbc_fmm nbc_fmm;

struct nbc_solver {
    nbc_error error;
    nbc_options options;
    nbc_comm comm;
    void *stream;
    nbc_cgroup_limits limits;
    int cores, default_threads;

    nbc_device *host;
    nbc_device *device;         /* NULL until started; the host itself for the cpu back end */
    nbc_options device_options; /* those that it was chosen under */
    nbc_buffer on_host[NBC_HOST_BUFFERS];
    nbc_device_state on_device;

    nbc_set sets[NBC_HELD_SETS];
    nbc_stepper *stepper; /* whose ballistic particles are in `sets` */
    bool has_sources, has_field;
    int64_t stepped_cores;   /* the version of the particles' cores that a stepper last left */
    bool cores_have_evolved; /* under a stepper, since core_size was last set */
    int64_t systems, systems_version; /* NBC_SYSTEMS_BUFFER has where each starts, and the end */

    nbc_census whole; /* of all ranks together */
    nbc_set gathered[NBC_SOURCE_KINDS];

    nbc_fmm *fmm; /* NULL until a tolerance is given */
    nbc_plan plan;
    nbc_pace pace;
    nbc_stepping stepping;
    nbc_facts facts;
    char text[256];
};

/* ---- solver.c ---- */

/* Starts a public call. */
nbc_status nbc_enter(nbc_solver *solver);
double nbc_now(void);
__attribute__((format(printf, 2, 3))) void nbc_warn(nbc_solver *solver, const char *format, ...);

static inline const nbc_set *nbc_field(const nbc_solver *solver) {
    return &solver->sets[solver->has_field ? NBC_FIELD : NBC_PARTICLES];
}

/* A point that was rounded to single precision stays that uncertain in a double sum. */
static inline double nbc_field_rounding(const nbc_solver *solver, bool sum_is_double) {
    return sum_is_double && solver->whole.sets[NBC_FIELD].column[NBC_POSITIONS].is_double ? 0x1p-53
                                                                                          : 0x1p-24;
}

static inline int64_t nbc_output_width(int output) {
    return (1 << output) == NBC_GRADIENT ? 9 : 3;
}

/* ---- input.c ---- */

nbc_status nbc_check_count(nbc_solver *solver, const char *what, int64_t count);

/* Checks a caller's array. One on a CUDA device starts that device, and waits for the caller's
 * stream. */
nbc_status nbc_view_array(nbc_solver *solver, nbc_array array, const char *name, int64_t rows,
                          int64_t columns, nbc_view *view);
nbc_status nbc_survey_view(nbc_solver *solver, nbc_view view, int64_t rows, nbc_role role,
                           nbc_survey *survey);

/* Checks and copies a whole set. It goes to the device if any of its arrays is there. */
nbc_status nbc_take_set(nbc_solver *solver, nbc_set *set, int64_t count,
                        const nbc_array arrays[NBC_MAX_COLUMNS]);

/* ---- census.c ---- */

/* Collective: every rank gets the status and message of the first that failed. */
nbc_status nbc_agree(nbc_solver *solver, nbc_status mine);

/* The same, and nbc_vote_of then gives each rank's value. */
nbc_status nbc_agree_and_tell(nbc_solver *solver, nbc_status mine, int64_t value);
int64_t nbc_vote_of(const nbc_solver *solver, int rank);
int64_t nbc_lowest_vote(const nbc_solver *solver);
int64_t nbc_highest_vote(const nbc_solver *solver);

/* Collective: fills solver->whole, and refuses ranks that disagree. */
nbc_status nbc_take_census(nbc_solver *solver, int outputs);
const nbc_census *nbc_census_of(const nbc_solver *solver, int rank);

/* Of a set: the rows of the ranks before this one, and the most that any rank has. */
int64_t nbc_rows_before(const nbc_solver *solver, nbc_set_kind kind);
int64_t nbc_most_rows(const nbc_solver *solver, nbc_set_kind kind);

static inline double nbc_all_pairs(const nbc_solver *solver) {
    return (double)solver->whole.sets[NBC_PARTICLES].count *
           (double)solver->whole.sets[NBC_FIELD].count;
}

/* ---- plan.c, frame.c ---- */

/* Collective: the part of the plan that needs no device. */
nbc_status nbc_settle_physics(nbc_solver *solver, int outputs);

/* Collective: the whole plan, with the device started and its kernels built. */
nbc_status nbc_make_plan(nbc_solver *solver, int outputs);
nbc_status nbc_require_double(nbc_solver *solver);

/* Builds the direct sum for every kind of source that there is, and sets the plan's shape. */
nbc_status nbc_ready_direct(nbc_solver *solver);

/* What the fast multipole method cannot be used with here, or NULL. */
const char *nbc_obstacle_to_fmm(const nbc_solver *solver);

/* Sets the plan's frame, strength scale and mode for its precision. */
void nbc_choose_frame(nbc_plan *plan, const nbc_census *whole);
bool nbc_has_double_positions(const nbc_census *whole);

/* Of the box around all sources and field points. */
double nbc_diagonal(const nbc_census *whole);

/* The furthest that any field point can be from a particle and be on it, in the frame's unit. */
double nbc_widest_blur(const nbc_plan *plan, const nbc_census *whole);

static inline bool nbc_has_filaments(const nbc_census *whole) {
    return whole->sets[NBC_SEGMENTS].count > 0 || whole->sets[NBC_CIRCLES].count > 0;
}

nbc_variant nbc_variant_for(const nbc_plan *plan, nbc_set_kind kind);

/* ---- devices.c, placement.c ---- */

const char *nbc_device_kind_word(nbc_device_kind kind);
nbc_status nbc_count_devices(nbc_solver *solver, int backend, int *all, int *preferred,
                             bool *are_gpus);
nbc_status nbc_pick_device(nbc_solver *solver, int backend, int local_rank, int *index);

/* Starts the device that the options ask for, if it is not running; `gpu_saving` is the
 * modelled seconds that a GPU gains on each evaluation, for `fastest`. */
nbc_status nbc_start_device(nbc_solver *solver, double gpu_saving);
nbc_status nbc_start_device_of(nbc_solver *solver, const void *cuda_pointer);
void nbc_stop_device(nbc_solver *solver);
double nbc_model_gpu_saving(const nbc_solver *solver, double pairs, int mode, bool is_double);

/* ---- trial.c ---- */

/* Builds a variant, and the first time checks a small sum on the device against the CPU's. */
nbc_status nbc_ready_variant(nbc_solver *solver, nbc_variant variant, bool listed,
                             nbc_shape *shape);

/* ---- gather.c ---- */

/* Collective: brings all ranks' sources here, unless they already are. */
nbc_status nbc_gather_sources(nbc_solver *solver);

/* Collective: *all becomes `gathered`, or `own` if that is everything. */
nbc_status nbc_gather_set(nbc_solver *solver, const nbc_set *own, int census_set, nbc_set *gathered,
                          const nbc_set **all);

/* The sources that act on this rank's points, outside a ring. */
const nbc_set *nbc_acting_sources(const nbc_solver *solver, nbc_set_kind kind);

/* ---- packing.c ---- */

size_t nbc_record_bytes(const nbc_plan *plan);
size_t nbc_point_bytes(const nbc_plan *plan);

/* Pack some rows of a set at the start of a buffer that has room, wherever each is. */
nbc_status nbc_pack_sources(nbc_solver *solver, const nbc_set *set, nbc_range rows,
                            const nbc_buffer *to, nbc_contents *held);
nbc_status nbc_pack_points(nbc_solver *solver, const nbc_set *set, nbc_range rows,
                           const nbc_buffer *to, nbc_contents *held);

/* Which of a point's sums make an output, and the factors that undo the frame. */
nbc_finish_job nbc_finish_job_for(const nbc_plan *plan, int output);

/* Turns the sums of `rows` into those rows of the outputs; or, given the int32 rows that all the
 * points belong to, on the device, into those. */
nbc_status nbc_deliver(nbc_solver *solver, const nbc_sum *sum, nbc_range rows, void *sorted_rows,
                       const nbc_view outputs[NBC_OUTPUTS]);

/* nbc_copy from the host to any view, packed or not. */
nbc_status nbc_copy_out(nbc_solver *solver, nbc_view to, nbc_view from, int64_t rows);

/* ---- pace.c ---- */

void nbc_begin_pace(nbc_solver *solver, double pairs);

/* Tells the caller how far we are, now and then, and listens for other ranks' failures. */
nbc_status nbc_keep_going(nbc_solver *solver);

/* Passes a status on, and raises the alarm if it is this rank's own failure. */
nbc_status nbc_alarm_on_failure(nbc_solver *solver, nbc_status status);

/* Run a sum, in launches short enough for a display's watchdog, and wait for it. A dense sum covers
 * its job's window; a listed one its job's tasks, where cost_before[t] counts the pairs before task
 * t, of which `share` lie in the window. */
nbc_status nbc_run_dense(nbc_solver *solver, nbc_sum sum);
nbc_status nbc_run_listed(nbc_solver *solver, nbc_sum sum, const double *cost_before, double share);

/* ---- direct.c, ring.c, systems.c ---- */

/* The bytes that the solver may take on its device. */
size_t nbc_working_memory(const nbc_solver *solver);

/* The buffers that the direct sum keeps between evaluations. */
size_t nbc_direct_bytes(const nbc_solver *solver);
void nbc_release_direct(nbc_solver *solver);

/* Collective. */
nbc_status nbc_direct_sum(nbc_solver *solver, const nbc_set *field,
                          const nbc_view outputs[NBC_OUTPUTS]);

int64_t nbc_ring_rows(const nbc_solver *solver);
nbc_status nbc_reserve_ring(nbc_solver *solver);

/* Passes every rank's sources of a kind through `sum`. A rank that has failed (`status`) keeps
 * passing them on, and returns that failure. */
nbc_status nbc_sum_ring(nbc_solver *solver, nbc_set_kind kind, nbc_sum sum, nbc_status status);

nbc_status nbc_check_systems(nbc_solver *solver, double *pairs);
nbc_status nbc_check_system_sizes(nbc_solver *solver, int64_t particles);
nbc_range nbc_system_rows(const nbc_solver *solver, int64_t system);
nbc_range nbc_system_of(const nbc_solver *solver, int64_t row);

/* Gives `sum` the tasks of these points; *cost_before is as for nbc_run_listed. */
nbc_status nbc_list_systems(nbc_solver *solver, nbc_range points, nbc_sum *sum,
                            const double **cost_before);

nbc_status nbc_run_systems(nbc_solver *solver, nbc_sum sum, const double *cost_before,
                           double share);

/* ---- tensor.c ---- */

nbc_status nbc_may_use_tensor_cores(nbc_solver *solver, bool is_double, bool *may);

/* The bytes are 0 unless the plan and the device allow them, and such a sum would repay them. */
nbc_status nbc_size_tiles(nbc_solver *solver, int64_t sources, int64_t points, size_t *bytes);
nbc_grid nbc_cube_around_sources(const nbc_solver *solver);

/* If they prove faster and as accurate for a sum that is all loaded, gives it tiles, their shape,
 * and no more splits than it had. */
nbc_status nbc_try_tensor_cores(nbc_solver *solver, nbc_sum *sum, const nbc_buffer *tiles,
                                nbc_grid cube);

/* ---- reference.c ---- */

/* Collective: nbc_evaluate_reference, under the present plan. */
nbc_status nbc_sum_reference(nbc_solver *solver, int64_t count, const int64_t *rows,
                             const nbc_view outputs[NBC_OUTPUTS]);

/* ---- src/fmm ---- */

/* Both collective, for a plan with a tolerance. */
nbc_status nbc_choose_method(nbc_solver *solver);
nbc_status nbc_meet_tolerance(nbc_solver *solver, const nbc_view outputs[NBC_OUTPUTS]);

/* Gives back all that it keeps. NULL is allowed. */
void nbc_clear_fmm(nbc_fmm *fmm);

/* Gives back what it keeps on the device, if so many more bytes would not fit beside that. */
void nbc_make_way_for_direct(nbc_solver *solver, size_t bytes);

/* ---- evaluate.c ---- */

/* Collective: nbc_evaluate for views, given this rank's status so far. */
nbc_status nbc_evaluate_views(nbc_solver *solver, nbc_status status,
                              const nbc_view outputs[NBC_OUTPUTS]);

/* nbc_view_array, for one that is to be written. */
nbc_status nbc_view_output(nbc_solver *solver, nbc_array array, const char *name, int64_t rows,
                           int64_t columns, nbc_view *view);
nbc_status nbc_view_outputs(nbc_solver *solver, const nbc_array arrays[NBC_OUTPUTS], int64_t rows,
                            nbc_view views[NBC_OUTPUTS]);
int nbc_outputs_in(const nbc_view views[NBC_OUTPUTS]);

#endif
