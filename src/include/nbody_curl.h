/* nbody_curl: Biot-Savart sums on CUDA, OpenCL and the CPU. This header is the API reference.
 *
 *   A(r) = scale/(4 pi) sum_j W_j phi(|r - s_j|)        V(r) = curl A
 *
 * Create a solver, set options, give it sources and field points, and evaluate at will.
 *
 * Ownership: the library copies what it is given, and keeps no pointer to a caller's array after a
 * call returns. Text that it returns belongs to the solver and lasts until the solver's next call.
 *
 * Errors: it never prints or exits. A call that fails returns a status, leaves a text for
 * nbc_message, and leaves the solver usable, with the options and data that it had. The arrays that
 * a failed evaluation was to fill hold nothing of use.
 *
 * Threads: solvers share no state, and may run side by side on different threads; each takes one
 * call at a time. Starting a CUDA device makes it the calling thread's current device. Later
 * calls put a thread's own device back, which for one that never chose any starts device 0.
 *
 * MPI: see nbody_curl_mpi.h. Calls marked "collective" are so once a solver has a communicator.
 */
#ifndef NBODY_CURL_H
#define NBODY_CURL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define NBC_API __attribute__((visibility("default")))
#else
#define NBC_API
#endif

typedef struct nbc_solver nbc_solver;

/* The first four are also the program's exit codes. */
typedef enum nbc_status {
    NBC_OK = 0,
    NBC_ERROR_RUNTIME = 1,   /* a device, memory or MPI failed, or a back end is absent */
    NBC_ERROR_ARGUMENT = 2,  /* bad input, or calls out of order */
    NBC_ERROR_TOLERANCE = 3, /* the tolerance cannot be met; the arrays hold the best attempt */
    NBC_CANCELLED = 4        /* the progress callback asked to stop */
} nbc_status;

/* ---- Arrays ---- */

typedef enum nbc_type { NBC_NO_ARRAY = 0, NBC_FLOAT32 = 1, NBC_FLOAT64 = 2 } nbc_type;
typedef enum nbc_memory { NBC_HOST = 0, NBC_CUDA = 1 } nbc_memory;

/* Where the rows of an array are. Either type serves whatever the working precision. Element (i, c)
 * is data[i * row_stride + c * column_stride], in elements, not bytes; two strides of zero mean
 * packed rows, as in double x[n][3]. Strides may be negative. This struct will never grow. */
typedef struct nbc_array {
    const void *data;
    int32_t type;   /* an nbc_type */
    int32_t memory; /* an nbc_memory; NBC_CUDA needs the cuda back end */
    int64_t row_stride;
    int64_t column_stride;
} nbc_array;

static inline nbc_array nbc_floats(const float *data) {
    nbc_array array = {data, NBC_FLOAT32, NBC_HOST, 0, 0};
    return array;
}

static inline nbc_array nbc_doubles(const double *data) {
    nbc_array array = {data, NBC_FLOAT64, NBC_HOST, 0, 0};
    return array;
}

/* Stands for an optional array that is not given, or an output that is not wanted. */
static inline nbc_array nbc_none(void) {
    nbc_array array = {NULL, NBC_NO_ARRAY, NBC_HOST, 0, 0};
    return array;
}

/* As in nbc_on_cuda(nbc_floats(device_pointer)). */
static inline nbc_array nbc_on_cuda(nbc_array array) {
    array.memory = NBC_CUDA;
    return array;
}

/* ---- Life of a solver ---- */

NBC_API const char *nbc_version(void);

/* Starts no device yet. Fails only for want of memory, and then sets *solver to NULL. */
NBC_API nbc_status nbc_create(nbc_solver **solver);

/* NULL is allowed. Collective. */
NBC_API void nbc_destroy(nbc_solver *solver);

/* Why the last call on this solver failed; "" if it did not. Never NULL. */
NBC_API const char *nbc_message(const nbc_solver *solver);

/* ---- Options ----
 *
 * Options may change between evaluations. In names, '-' and '_' are alike; in values, letter case
 * and padding do not matter. Numbers are read the same in every locale. The default comes first.
 *
 *   backend       auto (CUDA, else an OpenCL GPU, else the CPU) | cuda | opencl | cpu |
 *                 fastest (as auto, but the CPU where the work would not repay a GPU)
 *   device        auto | I[,J,...]: indices within the back end, dealt to a node's ranks in turn
 *   precision     auto (single if all positions are float32, and in the fast multipole method
 *                 wherever that meets the tolerance) | single | double
 *   kernel        auto | offset | singular | rosenhead | winckelmans | gaussian-erf. Auto is
 *                 offset, but an error with per-source cores, or with a core above 1e-3 of the
 *                 diagonal of the box around the sources and field points
 *   core_size     0 | one core size for sources that were given none of their own (alias: epsilon)
 *   scale         1 | a factor on every output
 *   field_rounding  0 | a field point this close to a particle is on it, as one within rounding of
 *                 its own coordinates always is; for grids, whose points round as their ends do
 *   magnetic      false | true: a further factor mu0 = 4e-7 pi, so that A m and m give tesla
 *   periodic      0,0,0 | LX,LY,LZ: the periods; 0 leaves an axis open. The tolerance is then 1e-5
 *                 in single precision and 1e-10 in double, unless one is given
 *   wall          none | AXIS=VALUE, as z=0: a plane that nothing flows through. All sources must
 *                 be on one side of it
 *   method        auto (direct; with a tolerance, whichever is faster) | direct | fmm
 *   tolerance     0 (none; 1e-5 for fmm) | a bound on each output's normalized L2 error. It is
 *                 checked on a sample, and with precision auto it may call for double precision
 *   leaf_size     0 (by a model of the cost) | about how many points make a leaf of the fmm's tree
 *   block_size    0 (tuned) | GPU threads per block: a multiple of 32, up to 1024
 *   no_tensor_cores  false | true: plain arithmetic only, also for large sums and the FMM on CUDA
 *   threads       0 (the cores that this rank really has) | CPU threads
 *   distribute    replicate | ring: under MPI, keep only this rank's sources and pass blocks around
 *   reproducible  false | true: the same bits for any number of ranks on like devices
 *   memory_limit  0 (what the device has) | bytes of working memory, as 1e9, 64K, 512M or 2G;
 *                 larger problems go through in pieces
 *   evaluations   1 | how many evaluations will share the cost of starting a GPU, for `fastest`
 */
NBC_API nbc_status nbc_set_option(nbc_solver *solver, const char *name, const char *value);

/* The same for options that take a number, or false (0) and true (1). */
NBC_API nbc_status nbc_set_number(nbc_solver *solver, const char *name, double value);

/* Called about ten times a second during a long evaluation, on the calling thread, with the part of
 * this rank's work that is done (0 to 1). A non-zero return ends it, on all ranks, with
 * NBC_CANCELLED. It must not call the solver. NULL removes it. */
typedef int (*nbc_progress_function)(void *context, double fraction);
NBC_API nbc_status nbc_set_progress(nbc_solver *solver, nbc_progress_function function,
                                    void *context);

/* CUDA arrays are touched only after the work already queued on this cudaStream_t (by default the
 * legacy default stream), and every call has finished with them when it returns. */
NBC_API nbc_status nbc_set_stream(nbc_solver *solver, void *cuda_stream);

/* ---- Data ----
 * None of these is collective. Counts may be zero, and the arrays are then not looked at. Values
 * that are not finite and negative sizes are refused, with their row. */

/* Particles: position (count, 3), strength (count, 3), and core_size (count) or nbc_none(). */
NBC_API nbc_status nbc_set_sources(nbc_solver *solver, int64_t count, nbc_array position,
                                   nbc_array strength, nbc_array core_size);

/* New strengths for the same particles; count must be theirs. */
NBC_API nbc_status nbc_set_strengths(nbc_solver *solver, int64_t count, nbc_array strength);

/* Straight filaments: start and end (count, 3), a circulation or current (count), and a wire radius
 * (count) or nbc_none() for thin wires. Filaments add to the particles' field. The kernel and
 * core_size options do not apply to them, and they do not go with systems. */
NBC_API nbc_status nbc_set_segments(nbc_solver *solver, int64_t count, nbc_array start,
                                    nbc_array end, nbc_array strength, nbc_array core_size);

/* Thin circular filaments: center and normal (count, 3), radius and strength (count). The normal
 * may have any length but zero, and the strength runs right-handed about it. */
NBC_API nbc_status nbc_set_circles(nbc_solver *solver, int64_t count, nbc_array center,
                                   nbc_array normal, nbc_array radius, nbc_array strength);

/* Field points: position (count, 3). */
NBC_API nbc_status nbc_set_field(nbc_solver *solver, int64_t count, nbc_array position);

/* Evaluate at this rank's particles, whichever they are at the time. This is the default. */
NBC_API nbc_status nbc_set_field_at_sources(nbc_solver *solver);

/* Divides this rank's particles into `count` consecutive independent systems: all pairs within
 * each, none across. The sizes (on the host) must add up to the number of particles when
 * evaluating, and the field must be at the sources. Under MPI each rank holds whole systems, and no
 * sources are exchanged. A count of zero undoes it. */
NBC_API nbc_status nbc_set_systems(nbc_solver *solver, int64_t count, const int64_t *size);

/* ---- Evaluation ---- */

enum { NBC_CURL = 1, NBC_POTENTIAL = 2, NBC_GRADIENT = 4 };

/* Optional. Checks options against data, starts the device and builds the kernels for `outputs` (a
 * sum of the above), so that an evaluation need not. The facts below then hold. Collective. */
NBC_API nbc_status nbc_prepare(nbc_solver *solver, int outputs);

/* Fills curl (M, 3), potential (M, 3) and gradient (M, 9), whose column 3a + b is dV_a/dx_b, at
 * this rank's M field points. Pass nbc_none() for those not wanted: they cost nothing. The same
 * input gives the same bits, and a repeated evaluation allocates nothing. Collective. */
NBC_API nbc_status nbc_evaluate(nbc_solver *solver, nbc_array curl, nbc_array potential,
                                nbc_array gradient);

/* The same sum by a plain double-precision loop on the CPU's threads, which shares no tuned code
 * and starts no device: at the `count` field points that `rows` lists, or at the first `count` if
 * `rows` is NULL. The arrays are on the host and have `count` rows. No plain loop can sum periods,
 * so with those it is the device's own sum in double precision, at a higher order. Collective. */
NBC_API nbc_status nbc_evaluate_reference(nbc_solver *solver, int64_t count, const int64_t *rows,
                                          nbc_array curl, nbc_array potential, nbc_array gradient);

/* Times this rank's device on a made-up sum, for about half a second, with the kernel and precision
 * of the last nbc_prepare: for sharing field points among unlike devices. Not collective. */
NBC_API nbc_status nbc_measure_rate(nbc_solver *solver, double *interactions_per_second);

/* ---- Derivatives ----
 *
 * The adjoint of nbc_evaluate. It takes a loss's derivatives by_curl and by_potential, (M, 3) at
 * this rank's field points, of which one may be nbc_none(). It fills that loss's derivatives by
 * this rank's data, in the shapes of the data; pass nbc_none() for those not wanted. No evaluation
 * need come first. The facts become those of the last sum that it took, and after any failure the
 * arrays hold nothing of use. Collective.
 */

/* If the field is at the sources, by_position includes the moving of the field points. */
NBC_API nbc_status nbc_adjoint_sources(nbc_solver *solver, nbc_array by_curl,
                                       nbc_array by_potential, nbc_array by_position,
                                       nbc_array by_strength);
NBC_API nbc_status nbc_adjoint_segments(nbc_solver *solver, nbc_array by_curl,
                                        nbc_array by_potential, nbc_array by_start,
                                        nbc_array by_end, nbc_array by_strength);
NBC_API nbc_status nbc_adjoint_field(nbc_solver *solver, nbc_array by_curl, nbc_array by_potential,
                                     nbc_array by_position);

/* ---- Facts about the last nbc_prepare or nbc_evaluate, on this rank ----
 *
 * Text:
 *   backend, precision, kernel, method: what really ran
 *   distribute        likewise: replicate, ring, or partition for the fast multipole method
 *   result_precision  what suits the result's arrays: that of the sum, but double where precision
 *                     auto has summed double positions in single
 *   device_name, device_id (a UUID; "" if unknown), device_kind (gpu, cpu or other)
 *
 * Numbers:
 *   device, devices   its index, and how many of its kind this rank sees
 *   block_size        0 on the CPU
 *   tensor_cores      1 if the evaluation used them, else 0
 *   threads, cores    the CPU threads in use, and the cores that this rank may run on
 *   field_points      this rank's
 *   interactions      this rank's pairs of a source and a field point
 *   tolerance         the one in force, or 0
 *   order, levels     of the fast multipole method; 0 for the direct sum
 *   net_strength_x, net_strength_y, net_strength_z
 *                 with three periods, the sum of the strengths, which a background cancels; else 0
 *   sampled_error_curl, sampled_error_potential, sampled_error_gradient
 *                     over all ranks, as the check of a tolerance measured them; else NaN
 *   seconds_setup     starting the device, building kernels and operators: all so far
 *   seconds_exchange  gathering the other ranks' sources, or sending sources and points to the
 *                     ranks that own them in the fast multipole method
 *   seconds_compute   from allocating device memory to the results being in place
 *   seconds_device    the part of that with the data resident
 *   seconds_check     checking the accuracy
 *
 * Numbers that are known from the start:
 *   memory_cap        the bytes that a scheduler or container allows the process; else infinite
 *   memory_cap_group  alike for the processes of a node that share that cap
 *   bytes_sent        to other ranks, so far; what goes to all of them counts once
 */
NBC_API nbc_status nbc_get_text(nbc_solver *solver, const char *name, const char **value);
NBC_API nbc_status nbc_get_number(nbc_solver *solver, const char *name, double *value);

/* Its warnings, counting from 0; NULL past the last. */
NBC_API const char *nbc_warning(const nbc_solver *solver, int index);

/* ---- Devices ---- `backend` is "cuda", "opencl" or "cpu". None of these is collective. */

/* A back end with no device gives NBC_ERROR_RUNTIME, a count of 0, and the reason as the message.
 */
NBC_API nbc_status nbc_device_count(nbc_solver *solver, const char *backend, int *count);

/* `name` is one of name, id, kind, double ("true" or "false") and memory (in bytes). */
NBC_API nbc_status nbc_device_text(nbc_solver *solver, const char *backend, int index,
                                   const char *name, const char **value);

/* The device that the rank with this number within its node would take, under the `device` option.
 */
NBC_API nbc_status nbc_device_for_rank(nbc_solver *solver, const char *backend, int local_rank,
                                       int *index);

/* ---- Time stepping ----
 *
 * A stepper moves particles through time on its solver's device, where they stay between steps. It
 * uses the solver's options, systems, communicator and progress callback, leaves its messages
 * there, and must be destroyed first. Under MPI each rank steps the particles that it brought,
 * until remeshing leaves each an even share of the new ones.
 *
 * The state is kept in double precision, so that small steps add up; if the device has none, it is
 * kept and moved on the host. Precision auto still sums in single if the positions came as float32.
 *
 * To resume a run with the same bits, give a new solver the state in double precision and the same
 * options, and give its stepper the ids, the tracers and the run's history. That is every number
 * which is also an option, and is not NaN.
 *
 * After a step, setting the solver's core_size gives every particle that core. Once stepping has
 * changed the cores, new sources without any are refused in the next sum, unless core_size is set.
 */
typedef struct nbc_stepper nbc_stepper;

NBC_API nbc_status nbc_stepper_create(nbc_solver *solver, nbc_stepper **stepper);

/* NULL is allowed. */
NBC_API void nbc_stepper_destroy(nbc_stepper *stepper);

/* As for the solver. All ranks must set the same, but for launch and copy_back.
 *
 *   model         vortex: moves the solver's sources, which need a smooth kernel and positive
 *                 cores, and come to have core sizes of their own. Its filaments act and stay |
 *                 ballistic: moves those of nbc_stepper_set_ballistic, which do not interact
 *   formulation   classic | reformulated, in which stretching also thins the cores
 *   relaxation    0 | up to 1: how far each step turns a strength towards the local vorticity
 *   viscosity     0 | kinematic; for gaussian-erf only. It widens the cores, until remeshing
 *                 returns them to their size and diffuses the strengths instead
 *   remesh        auto (off, until viscosity has widened the cores by half; the spacing is then
 *                 their first size) | off | the spacing of a mesh on which to keep the particles.
 *                 Remeshing changes their count
 *   remesh_every  0 (as the strain and the viscosity call for it) | at each multiple of this step
 *   remesh_cutoff  0 (1e-3, or 1e-4 with viscosity) | drop nodes under this part of the largest
 *   segment_core  wire | smooth: in a step, a segment acts as a line of the kernel's cores, sized
 *                 so that a thin ring has Kelvin's speed for its radius. Each must have a radius
 *   freestream_x  0 | a uniform velocity; likewise freestream_y and freestream_z
 *   max_drift     0.1 | vortex model: fail once a system's energy has grown by this fraction, or
 *                 its impulse has moved by this fraction of sum |x cross W|/2 about its centroid.
 *                 The impulse counts only in the classic formulation, and where the strengths add
 *                 up to zero. 0 turns the test off. Drift counts anew from the state at hand when
 *                 the caller sets new particles, systems, kernel, scale or formulation. Once
 *                 particles are added or removed, or anything else acts on them, it is the
 *                 energy that the free ones gain on their own
 *   launch        batched | per-system: a launch and a wait for each system, as a comparison
 *   copy_back     false | true: fetch the positions to the host after every step, likewise
 *   step          0 | the number of the current step, for messages; advancing counts it up
 *   time          0 | for the outside velocity; the vortex model adds each dt to it
 *   began_single  false | true: precision auto takes the next advance's positions for float32
 *   baseline_energy, baseline_impulse_x, _y, _z, baseline_impulse_scale
 *                 what the drift of all systems together counts from, as of the next advance
 *   next_id, mesh_core, strain, widening, remeshings, dropped_strength, excess_energy
 *                 the rest of a run's history, likewise; see nbc_stepper_get_number
 */
NBC_API nbc_status nbc_stepper_set_option(nbc_stepper *stepper, const char *name,
                                          const char *value);
NBC_API nbc_status nbc_stepper_set_number(nbc_stepper *stepper, const char *name, double value);

/* Gives the ballistic model its particles: position and velocity (count, 3). */
NBC_API nbc_status nbc_stepper_set_ballistic(nbc_stepper *stepper, int64_t count,
                                             nbc_array position, nbc_array velocity);

/* Gives each of the solver's systems (or the one, if it has none) a box of half_width (count) and
 * an acceleration (count, 3), on the host. nbc_none(), or a count of 0, means 1 and 0.
 * Advancing refuses a particle that is outside its box. */
NBC_API nbc_status nbc_stepper_set_boxes(nbc_stepper *stepper, int64_t count, nbc_array half_width,
                                         nbc_array acceleration);

/* Takes `steps` steps of dt. Zero steps check everything and start the device, after which the
 * solver's facts hold. If a value stops being finite (NBC_ERROR_RUNTIME, naming the step and the
 * particle) or the callback cancels, the state is that after the last whole step, which may have
 * been remeshed since.
 *
 * The drift is tested every ten steps, after a step that leaves the largest strength grown by a
 * quarter since the last test, and at the end of a call of ten steps or more, or of none: so
 * advance by zero steps before saving. Too much gives NBC_ERROR_TOLERANCE, and leaves the state
 * that failed the test. Collective. */
NBC_API nbc_status nbc_stepper_advance(nbc_stepper *stepper, double dt, int64_t steps);

/* Copies out this rank's `count` particles: position (count, 3), strength or velocity (count, 3),
 * and in the vortex model core_size (count). Pass nbc_none() for those not wanted. */
NBC_API nbc_status nbc_stepper_get_state(nbc_stepper *stepper, int64_t count, nbc_array position,
                                         nbc_array vector, nbc_array core_size);

/* Adds this rank's particles after those that it has, as static ones if is_static is not 0: those
 * act, but neither move nor change. Without core_size they take the solver's option. Their ids
 * count on from *first_id, which may be NULL. Collective. */
NBC_API nbc_status nbc_stepper_add(nbc_stepper *stepper, int64_t count, nbc_array position,
                                   nbc_array strength, nbc_array core_size, int is_static,
                                   int64_t *first_id);

/* Removes this rank's particles in the listed rows. The rest keep their order. Collective. */
NBC_API nbc_status nbc_stepper_remove(nbc_stepper *stepper, int64_t count, const int64_t *rows);

/* A particle keeps its id until it is removed or remeshed. New sources count from 0 over all ranks,
 * unless they are then given ids; under MPI those read as -1 until the next collective call. The
 * arrays are on the host. is_static may be NULL, and so may an id that is not wanted. */
NBC_API nbc_status nbc_stepper_set_ids(nbc_stepper *stepper, int64_t count, const int64_t *id,
                                       const int32_t *is_static);
NBC_API nbc_status nbc_stepper_get_ids(nbc_stepper *stepper, int64_t count, int64_t *id,
                                       int32_t *is_static);

/* This rank's tracers, position (count, 3), which the flow carries. They keep their order. */
NBC_API nbc_status nbc_stepper_set_tracers(nbc_stepper *stepper, int64_t count, nbc_array position);
NBC_API nbc_status nbc_stepper_get_tracers(nbc_stepper *stepper, int64_t count, nbc_array position);

/* An outside velocity, which adds to the free stream. In each stage the function fills velocity
 * (count, 3) and gradient (count, 9), as nbc_evaluate does, at some particles' positions. For
 * tracers the gradient is NULL. The arrays are on the host and start as zeros. It must not call the
 * library. Any result but 0 stops the step, with NBC_CANCELLED. A NULL function removes it. */
typedef int (*nbc_velocity_function)(void *context, double time, int64_t count,
                                     const double *position, double *velocity, double *gradient);
NBC_API nbc_status nbc_stepper_set_outside(nbc_stepper *stepper, nbc_velocity_function function,
                                           void *context);

/* `name` is particles or tracers (this rank's), state_bytes (8, to a number), stages (a step's
 * evaluations; 1 in the ballistic model), step, time, began_single, one of the baseline's (NaN
 * until the first step or diagnostics), or:
 *
 *   next_id           above every id that has been used
 *   remeshings        how many there have been
 *   dropped_strength  the parts of the sum of |W| that they have dropped, added up
 *   mesh_core         the core size to which they return; 0 if none is needed yet
 *   strain, widening  since the last: the integral of the largest rate of strain; 2 viscosity t,
 *                     less the half step by which remeshing diffuses ahead
 *   remesh_failed     1 if that ended the last advance, as for want of memory. The state is whole
 *   excess_energy     the part that a driven flow has gained by error; NaN if it is not driven
 */
NBC_API nbc_status nbc_stepper_get_number(nbc_stepper *stepper, const char *name, double *value);

/* Sums over all ranks' particles, in an order that does not depend on how they are shared out. The
 * vortex model gives 11 values, at the cost of an evaluation: total strength, linear impulse and
 * angular impulse (three each), energy and enstrophy. If there is room it goes on with the count of
 * particles, the helicity and, at the cost of more, flow_energy and flow_enstrophy (NaN but for
 * gaussian-erf). The ballistic model gives the kinetic energy. `room` is how many `values` can
 * take. Collective. */
NBC_API nbc_status nbc_stepper_diagnostics(nbc_stepper *stepper, int room, double *values);

/* ---- Tables ----
 *
 * The names above can be listed at run time, without a solver, so that a program or a binding need
 * not repeat them. Every field is text that lasts as long as the library. Later versions may add
 * tables, rows and fields, and may reorder the rows of all but `outputs`.
 *
 *   options, stepper_options
 *       name, alias, default, help (in lines of up to 60 characters)
 *       type     choice, flag, integer, number, bytes, devices, periods, plane or spacing
 *       limits   of an integer, a number or bytes: words that follow "must be"
 *       ranks    same (all ranks must set the same value) or own
 *   facts, stepper_facts
 *       name
 *       type     text, integer or number; nbc_get_number gives the last two
 *       known    always, or prepared (after nbc_prepare or nbc_evaluate)
 *   outputs      in the order of nbc_evaluate's arguments; row r has the flag 1 << r
 *       name
 *       shape    of the values at one field point: "3" or "3,3"
 *
 * A stepper's facts that are also its options are the history of a run.
 */

/* A field of a row, counting from 0. NULL past the last row, and for a field that the row lacks. */
NBC_API const char *nbc_describe(const char *table, int row, const char *field);

/* The words that an option of type choice takes, counting from 0; NULL past the last. */
NBC_API const char *nbc_describe_choice(const char *table, int row, int index);

/* The row that has this name or alias, or -1. */
NBC_API int nbc_find_row(const char *table, const char *name);

/* Whether the option in that row would take the value. If so, *number is the value of a flag, an
 * integer, a number, bytes or a spacing (-1 for auto), the coordinate of a plane, and otherwise
 * NaN. If not, `reason` receives up to `size` bytes to print after the option's name, such as `must
 * be true or false, not "2"`. Either may be NULL. */
NBC_API nbc_status nbc_check_value(const char *table, int row, const char *value, double *number,
                                   char *reason, size_t size);

#ifdef __cplusplus
}
#endif

#endif
