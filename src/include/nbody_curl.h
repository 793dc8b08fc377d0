/* nbody_curl: Biot-Savart sums on CUDA, OpenCL and the CPU. This header is the API reference, and
 * the manual's site is generated from its comments. */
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

/** ---- Conventions ----
 *
 * For particles at s_j with strengths W_j, the library sums the vector potential A and its curl V,
 * which is the velocity or the magnetic field:
 *
 *   A(r) = scale/(4 pi) sum_j W_j phi(|r - s_j|),  V(r) = curl A
 *
 * Create a solver, set options, give it sources and field points, and evaluate as often as needed.
 *
 * Ownership: the library copies what it is given, and keeps no pointer to a caller's array after a
 * call returns. Text that it returns belongs to the solver and lasts until the solver's next call.
 *
 * Errors: the library never prints or exits. A call that fails returns a status, leaves a text for
 * nbc_message, and leaves the solver usable, with the options and data that it had. The output
 * arrays of a failed evaluation hold nothing of use.
 *
 * Threads: solvers share no state, and may run side by side on different threads; each takes one
 * call at a time. Starting a CUDA device makes it the calling thread's current device. Later calls
 * restore the thread's own device, which starts device 0 if the thread never chose one.
 *
 * MPI: see nbody_curl_mpi.h. Once a solver has a communicator, every rank must make the calls that
 * are marked "collective".
 */

/** What a call returns. The first four are also the program's exit codes. */
typedef enum nbc_status {
    /** Success. */
    NBC_OK = 0,
    /** A device, memory or MPI failed, or a back end is absent. */
    NBC_ERROR_RUNTIME = 1,
    /** Bad input, or calls out of order. */
    NBC_ERROR_ARGUMENT = 2,
    /** The tolerance cannot be met. The output arrays hold the best attempt. */
    NBC_ERROR_TOLERANCE = 3,
    /** A callback asked to stop. */
    NBC_CANCELLED = 4
} nbc_status;

/** ---- Arrays ---- */

/** An array's element type: NBC_FLOAT32, NBC_FLOAT64, or NBC_NO_ARRAY if it is absent. */
typedef enum nbc_type { NBC_NO_ARRAY = 0, NBC_FLOAT32 = 1, NBC_FLOAT64 = 2 } nbc_type;

/** Where an array is: in host memory (NBC_HOST), or on a CUDA device (NBC_CUDA). */
typedef enum nbc_memory { NBC_HOST = 0, NBC_CUDA = 1 } nbc_memory;

/** Describes an array of the caller's, for input or output. Either element type may be used with
 * either precision of the sum. Element (i, c) is `data[i * row_stride + c * column_stride]`. Two
 * strides of zero mean packed rows, as in `double x[n][3]`. This struct will never grow. */
typedef struct nbc_array {
    /** The address of element (0, 0). */
    const void *data;
    /** An nbc_type. */
    int32_t type;
    /** An nbc_memory. NBC_CUDA needs the cuda back end. */
    int32_t memory;
    /** The distance between rows, in elements, not bytes. It may be negative. */
    int64_t row_stride;
    /** The distance between columns, likewise. */
    int64_t column_stride;
} nbc_array;

/** Describes packed rows of floats on the host. */
static inline nbc_array nbc_floats(const float *data) {
    nbc_array array = {data, NBC_FLOAT32, NBC_HOST, 0, 0};
    return array;
}

/** Describes packed rows of doubles on the host. */
static inline nbc_array nbc_doubles(const double *data) {
    nbc_array array = {data, NBC_FLOAT64, NBC_HOST, 0, 0};
    return array;
}

/** Stands for an optional array that is not given, or an output that is not wanted. */
static inline nbc_array nbc_none(void) {
    nbc_array array = {NULL, NBC_NO_ARRAY, NBC_HOST, 0, 0};
    return array;
}

/** Marks an array as CUDA device memory, as in `nbc_on_cuda(nbc_floats(device_pointer))`. */
static inline nbc_array nbc_on_cuda(nbc_array array) {
    array.memory = NBC_CUDA;
    return array;
}

/** ---- Creating a solver ---- */

/** An opaque handle that holds options, sources, field points and a device. */
typedef struct nbc_solver nbc_solver;

/** The library's version, as "MAJOR.MINOR.PATCH". */
NBC_API const char *nbc_version(void);

/** Creates a solver with the default options. It starts no device yet. It fails only if memory runs
 * out, and then sets `*solver` to NULL. */
NBC_API nbc_status nbc_create(nbc_solver **solver);

/** Frees a solver and its device memory. NULL is allowed. Collective. */
NBC_API void nbc_destroy(nbc_solver *solver);

/** Why the last call on this solver failed; "" if it did not. Never NULL. */
NBC_API const char *nbc_message(const nbc_solver *solver);

/** ---- Options ----
 *
 * Options may change between evaluations. In names, '-' and '_' are alike; in values, letter case
 * and padding do not matter. Numbers are read the same in every locale. Each entry below
 * gives the default first, and separates the alternatives with '|'.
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
 *   threads       0 (the cores that this rank may use) | CPU threads
 *   distribute    replicate | ring: under MPI, keep only this rank's sources and pass blocks around
 *   reproducible  false | true: bitwise equal results for any number of ranks on like devices
 *   memory_limit  0 (what the device has) | bytes of working memory, as 1e9, 64K, 512M or 2G;
 *                 larger problems go through in pieces
 *   evaluations   1 | how many evaluations will share the cost of starting a GPU, for `fastest`
 */

/** Sets one of the options above from text, as in `nbc_set_option(solver, "tolerance", "1e-4")`. */
NBC_API nbc_status nbc_set_option(nbc_solver *solver, const char *name, const char *value);

/** Sets an option that takes a number, or false (0) and true (1). */
NBC_API nbc_status nbc_set_number(nbc_solver *solver, const char *name, double value);

/** A progress callback. It is called about ten times a second during a long evaluation, on the
 * calling thread, with the fraction of this rank's work that is done (0 to 1). A non-zero return
 * ends the evaluation, on all ranks, with NBC_CANCELLED. It must not call the solver. */
typedef int (*nbc_progress_function)(void *context, double fraction);

/** Sets the progress callback, and the context that is passed to it. NULL removes it. */
NBC_API nbc_status nbc_set_progress(nbc_solver *solver, nbc_progress_function function,
                                    void *context);

/** Sets the cudaStream_t that orders the use of CUDA arrays; the default is the legacy default
 * stream. A call touches such arrays only after the work already queued on that stream, and has
 * finished with them when it returns. */
NBC_API nbc_status nbc_set_stream(nbc_solver *solver, void *cuda_stream);

/** ---- Sources and field points ----
 *
 * None of these calls is collective. A count may be zero, and the arrays are then not read. Values
 * that are not finite and negative sizes are refused, with a message that names the row.
 */

/** Sets the particles: position (count, 3), strength (count, 3), and core_size (count). Pass
 * nbc_none() as core_size to use the option of that name. */
NBC_API nbc_status nbc_set_sources(nbc_solver *solver, int64_t count, nbc_array position,
                                   nbc_array strength, nbc_array core_size);

/** Replaces the particles' strengths, (count, 3). The count must equal the number of particles. */
NBC_API nbc_status nbc_set_strengths(nbc_solver *solver, int64_t count, nbc_array strength);

/** Sets the straight filaments: start and end (count, 3), a circulation or current (count), and a
 * wire radius (count) or nbc_none() for thin wires. Filaments add to the particles' field. The
 * kernel and core_size options do not apply to them, and they cannot be combined with systems. */
NBC_API nbc_status nbc_set_segments(nbc_solver *solver, int64_t count, nbc_array start,
                                    nbc_array end, nbc_array strength, nbc_array core_size);

/** Sets the thin circular filaments: center and normal (count, 3), radius and strength (count). The
 * normal may have any length but zero, and the strength runs right-handed about it. */
NBC_API nbc_status nbc_set_circles(nbc_solver *solver, int64_t count, nbc_array center,
                                   nbc_array normal, nbc_array radius, nbc_array strength);

/** Sets the field points (the targets of the sum): position (count, 3). */
NBC_API nbc_status nbc_set_field(nbc_solver *solver, int64_t count, nbc_array position);

/** Makes this rank's particles the field points, also after they change. This is the default. */
NBC_API nbc_status nbc_set_field_at_sources(nbc_solver *solver);

/** Divides this rank's particles into `count` consecutive independent systems: particles interact
 * only within their own. The sizes (on the host) must add up to the number of particles when
 * evaluating, and the field must be at the sources. Under MPI each rank holds whole systems, and
 * no sources are exchanged. A count of zero removes the division. */
NBC_API nbc_status nbc_set_systems(nbc_solver *solver, int64_t count, const int64_t *size);

/** ---- Evaluation ---- */

/** Flags that name the outputs for nbc_prepare: NBC_CURL, NBC_POTENTIAL and NBC_GRADIENT. */
enum nbc_output_flag { NBC_CURL = 1, NBC_POTENTIAL = 2, NBC_GRADIENT = 4 };

/** Checks the options against the data, starts the device and builds the kernels for `outputs`, a
 * sum of flags. The call is optional: it takes that work out of the first evaluation, and makes
 * the facts below available. Collective. */
NBC_API nbc_status nbc_prepare(nbc_solver *solver, int outputs);

/** Fills curl (M, 3), potential (M, 3) and gradient (M, 9), whose column 3a + b is dV_a/dx_b, at
 * this rank's M field points. Pass nbc_none() for outputs that are not wanted: they cost nothing.
 * The same input gives bitwise the same result, and a repeated evaluation allocates nothing.
 * Collective. */
NBC_API nbc_status nbc_evaluate(nbc_solver *solver, nbc_array curl, nbc_array potential,
                                nbc_array gradient);

/** Computes the same sum by a plain double-precision loop on the CPU's threads, which shares no
 * tuned code and starts no device. It evaluates the `count` field points that `rows` lists, or the
 * first `count` if `rows` is NULL. The arrays are on the host and have `count` rows. No plain loop
 * can sum periodic images, so with periods it runs the device's own sum in double precision, at a
 * higher order. Collective. */
NBC_API nbc_status nbc_evaluate_reference(nbc_solver *solver, int64_t count, const int64_t *rows,
                                          nbc_array curl, nbc_array potential, nbc_array gradient);

/** Times this rank's device on a synthetic sum, for about half a second, with the kernel and
 * precision of the last nbc_prepare. Use it to share field points among unlike devices. Not
 * collective. */
NBC_API nbc_status nbc_measure_rate(nbc_solver *solver, double *interactions_per_second);

/** ---- Derivatives ----
 *
 * These calls are the adjoint of nbc_evaluate. Each takes by_curl and by_potential, the
 * derivatives of a scalar loss with respect to those outputs, (M, 3) at this rank's field points.
 * One of the two may be nbc_none(). It fills the derivatives of the loss with respect to this
 * rank's data, in the shapes of the data; pass nbc_none() for those not wanted. No evaluation need
 * come first. Afterwards the facts describe the last sum that the adjoint ran. After any failure
 * the output arrays hold nothing of use. Collective.
 */

/** Fills the derivatives with respect to the particles' positions and strengths, (N, 3) each. If
 * the field is at the sources, by_position includes the effect of moving the field points. */
NBC_API nbc_status nbc_adjoint_sources(nbc_solver *solver, nbc_array by_curl,
                                       nbc_array by_potential, nbc_array by_position,
                                       nbc_array by_strength);

/** Fills the derivatives with respect to the K segments' starts and ends, (K, 3) each, and their
 * strengths (K). */
NBC_API nbc_status nbc_adjoint_segments(nbc_solver *solver, nbc_array by_curl,
                                        nbc_array by_potential, nbc_array by_start,
                                        nbc_array by_end, nbc_array by_strength);

/** Fills the derivative with respect to the field points' positions, (M, 3). */
NBC_API nbc_status nbc_adjoint_field(nbc_solver *solver, nbc_array by_curl, nbc_array by_potential,
                                     nbc_array by_position);

/** ---- Facts about the last evaluation ----
 *
 * A fact is a named value that describes the last nbc_prepare or nbc_evaluate on this rank.
 *
 * Text:
 *   backend, precision, kernel, method
 *                     what really ran, with "auto" resolved
 *   distribute        likewise: replicate, ring, or partition for the fast multipole method
 *   result_precision  what suits the result's arrays: that of the sum, but double where precision
 *                     auto has summed double positions in single
 *   device_name, device_id, device_kind
 *                     the device's name; its UUID, or "" if unknown; and gpu, cpu or other
 *
 * Numbers:
 *   device, devices   the device's index, and how many of its kind this rank sees
 *   block_size        GPU threads per block; 0 on the CPU
 *   tensor_cores      1 if the evaluation used them, else 0
 *   threads, cores    the CPU threads in use, and the cores that this rank may run on
 *   field_points      how many this rank has
 *   interactions      this rank's pairs of a source and a field point
 *   tolerance         the one in force, or 0
 *   order, levels     of the fast multipole method; 0 for the direct sum
 *   net_strength_x, net_strength_y, net_strength_z
 *                     with three periods, the strengths' sum, which a background cancels; else 0
 *   sampled_error_curl, sampled_error_potential, sampled_error_gradient
 *                     over all ranks, as the check of a tolerance measured them; else NaN
 *   seconds_setup     starting the device, building kernels and operators: all so far
 *   seconds_exchange  gathering the other ranks' sources, or sending sources and points to the
 *                     ranks that own them in the fast multipole method
 *   seconds_compute   from allocating device memory to the results being in place
 *   seconds_device    the part of seconds_compute with the data resident on the device
 *   seconds_check     checking the accuracy
 *
 * Numbers that are known from the start:
 *   memory_cap        the bytes that a scheduler or container allows the process; else infinite
 *   memory_cap_group  a number that is equal for the processes of a node that share that cap
 *   bytes_sent        to other ranks, so far; what goes to all of them counts once
 */

/** Gets a fact that is text. The text lasts until the solver's next call. */
NBC_API nbc_status nbc_get_text(nbc_solver *solver, const char *name, const char **value);

/** Gets a fact that is a number. */
NBC_API nbc_status nbc_get_number(nbc_solver *solver, const char *name, double *value);

/** A warning of the last nbc_prepare or nbc_evaluate, counting from 0; NULL past the last. */
NBC_API const char *nbc_warning(const nbc_solver *solver, int index);

/** ---- Devices ----
 *
 * `backend` is "cuda", "opencl" or "cpu". None of these calls is collective.
 */

/** Counts a back end's devices. A back end with no device gives NBC_ERROR_RUNTIME, a count of 0,
 * and the reason as the message. */
NBC_API nbc_status nbc_device_count(nbc_solver *solver, const char *backend, int *count);

/** Gets a property of a device as text. `name` is one of name, id, kind, double ("true" or "false")
 * and memory (in bytes). */
NBC_API nbc_status nbc_device_text(nbc_solver *solver, const char *backend, int index,
                                   const char *name, const char **value);

/** Gets the index of the device that a rank would take under the `device` option. local_rank is the
 * rank's number within its node. */
NBC_API nbc_status nbc_device_for_rank(nbc_solver *solver, const char *backend, int local_rank,
                                       int *index);

/** ---- Time stepping ----
 *
 * A stepper moves particles through time on its solver's device, where they stay between steps. It
 * uses the solver's options, systems, communicator and progress callback, leaves its messages
 * there, and must be destroyed first. Under MPI each rank steps the particles that it brought,
 * until remeshing leaves each an even share of the new ones.
 *
 * The state is kept in double precision, so that small steps add up; if the device has none, it is
 * kept and moved on the host. Precision auto still sums in single if the positions came as float32.
 *
 * To resume a run bit for bit, give a new solver the state in double precision and the same
 * options, and give its stepper the ids, the tracers and the run's history. The history is every
 * number of nbc_stepper_get_number which is also an option, and is not NaN.
 *
 * After a step, setting the solver's core_size gives every particle that core. Once stepping has
 * changed the cores, new sources without any are refused in the next sum, unless core_size is set.
 */

/** An opaque handle that holds a time-stepping run. */
typedef struct nbc_stepper nbc_stepper;

/** Creates a stepper, with the default options, that works through this solver. */
NBC_API nbc_status nbc_stepper_create(nbc_solver *solver, nbc_stepper **stepper);

/** Frees a stepper. Call it before destroying the solver. NULL is allowed. */
NBC_API void nbc_stepper_destroy(nbc_stepper *stepper);

/** Sets an option of the stepper from text, by the rules of nbc_set_option. All ranks must set the
 * same values, except for launch and copy_back.
 *
 *   model         vortex: moves the solver's sources, which need a smooth kernel and positive
 *                 cores, and come to have core sizes of their own. Its filaments act and stay |
 *                 ballistic: moves those of nbc_stepper_set_ballistic, which do not interact
 *   formulation   classic | reformulated, in which stretching also thins the cores
 *   relaxation    0 | up to 1: how far each step turns a strength towards the local vorticity
 *   viscosity     0 | the kinematic viscosity; for gaussian-erf only. It widens the cores, until
 *                 remeshing returns them to their size and diffuses the strengths instead
 *   remesh        auto (off, until viscosity has widened the cores by half; the spacing is then
 *                 their first size) | off | the spacing of a mesh on which to keep the particles.
 *                 Remeshing changes their count
 *   remesh_every  0 (as the strain and the viscosity call for it) | at each multiple of this step
 *   remesh_cutoff  0 (1e-3, or 1e-4 with viscosity) | drop nodes under this part of the largest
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

/** Sets an option of the stepper that takes a number, or false (0) and true (1). */
NBC_API nbc_status nbc_stepper_set_number(nbc_stepper *stepper, const char *name, double value);

/** Gives the ballistic model its particles: position and velocity (count, 3). */
NBC_API nbc_status nbc_stepper_set_ballistic(nbc_stepper *stepper, int64_t count,
                                             nbc_array position, nbc_array velocity);

/** Gives each of the solver's systems (or the one, if it has none) a box of half_width (count) and
 * an acceleration (count, 3), on the host, for the ballistic model. nbc_none(), or a count of 0,
 * means a half width of 1 and no acceleration. Advancing refuses a particle that is outside its
 * box. */
NBC_API nbc_status nbc_stepper_set_boxes(nbc_stepper *stepper, int64_t count, nbc_array half_width,
                                         nbc_array acceleration);

/** Takes `steps` steps of dt. Zero steps check everything and start the device, after which the
 * solver's facts hold. If a value stops being finite (NBC_ERROR_RUNTIME, naming the step and the
 * particle) or the callback cancels, the state is that after the last whole step, which may have
 * been remeshed since.
 *
 * The drift is tested every ten steps, after a step that leaves the largest strength grown by a
 * quarter since the last test, and at the end of a call of ten steps or more, or of none: so
 * advance by zero steps before saving. Too much gives NBC_ERROR_TOLERANCE, and leaves the state
 * that failed the test. Collective. */
NBC_API nbc_status nbc_stepper_advance(nbc_stepper *stepper, double dt, int64_t steps);

/** Copies out this rank's `count` particles: position (count, 3), strength or velocity (count, 3),
 * and in the vortex model core_size (count). Pass nbc_none() for those not wanted. */
NBC_API nbc_status nbc_stepper_get_state(nbc_stepper *stepper, int64_t count, nbc_array position,
                                         nbc_array vector, nbc_array core_size);

/** Appends particles to this rank's. If is_static is not 0 they are static: they induce velocity,
 * but neither move nor change. Without core_size they take the solver's option. Their ids count on
 * from the value that is stored in `*first_id`; that pointer may be NULL. Collective. */
NBC_API nbc_status nbc_stepper_add(nbc_stepper *stepper, int64_t count, nbc_array position,
                                   nbc_array strength, nbc_array core_size, int is_static,
                                   int64_t *first_id);

/** Removes this rank's particles in the listed rows. The rest keep their order. Collective. */
NBC_API nbc_status nbc_stepper_remove(nbc_stepper *stepper, int64_t count, const int64_t *rows);

/** Sets the ids of this rank's particles and which of them are static, from host arrays of `count`
 * entries. is_static may be NULL. A particle keeps its id until it is removed or remeshed. New
 * sources are numbered from 0 over all ranks, unless this call then gives them ids; under MPI
 * those default ids read as -1 until the next collective call. */
NBC_API nbc_status nbc_stepper_set_ids(nbc_stepper *stepper, int64_t count, const int64_t *id,
                                       const int32_t *is_static);

/** Copies the particles' ids and static flags to host arrays of `count` entries. Either may be
 * NULL. */
NBC_API nbc_status nbc_stepper_get_ids(nbc_stepper *stepper, int64_t count, int64_t *id,
                                       int32_t *is_static);

/** Sets this rank's tracers, position (count, 3): passive points that the flow carries. */
NBC_API nbc_status nbc_stepper_set_tracers(nbc_stepper *stepper, int64_t count, nbc_array position);

/** Copies out the tracers' positions (count, 3), in the order in which they were set. */
NBC_API nbc_status nbc_stepper_get_tracers(nbc_stepper *stepper, int64_t count, nbc_array position);

/** A callback for an outside velocity, which adds to the free stream. In each stage of a step it
 * fills velocity (count, 3) and gradient (count, 9), as nbc_evaluate does, at some particles'
 * positions. For tracers the gradient is NULL. The arrays are on the host and start as zeros. It
 * must not call the library. Any result but 0 stops the step, with NBC_CANCELLED. */
typedef int (*nbc_velocity_function)(void *context, double time, int64_t count,
                                     const double *position, double *velocity, double *gradient);

/** Sets the outside velocity's callback, and the context that is passed to it. NULL removes it. */
NBC_API nbc_status nbc_stepper_set_outside(nbc_stepper *stepper, nbc_velocity_function function,
                                           void *context);

/** Gets a number that describes the run.
 *
 * `name` is one of:
 *   particles, tracers  how many this rank has
 *   state_bytes       the size of a number of the state, which is 8
 *   stages            the evaluations in a step; 1 in the ballistic model
 *   step, time, began_single
 *                     the present values of those options
 *   baseline_...      likewise; NaN until the first step or diagnostics
 *   next_id           above every id that has been used
 *   remeshings        how many times the particles have been remeshed
 *   dropped_strength  the fractions of the sum of |W| that remeshings have dropped, added up
 *   mesh_core         the core size to which remeshing returns; 0 if none is needed yet
 *   strain, widening  since the last remeshing: the time integral of the largest rate of strain,
 *                     and 2 viscosity t
 *   remesh_failed     1 if a failed remeshing ended the last advance, as when memory ran out. The
 *                     state is intact
 *   excess_energy     the fraction that a driven flow has gained by error; NaN if it is not driven
 */
NBC_API nbc_status nbc_stepper_get_number(nbc_stepper *stepper, const char *name, double *value);

/** Fills `values`, which has space for `room` numbers, with sums over all ranks' particles. The
 * order of summation does not depend on how the particles are shared out. The vortex model gives
 * 11 values, at the cost of an evaluation: total strength, linear impulse and angular impulse
 * (three each), energy and enstrophy. If there is room it goes on with the count of particles, the
 * helicity and, at the cost of more evaluations, flow_energy and flow_enstrophy (NaN except for
 * gaussian-erf). The ballistic model gives the kinetic energy. Collective. */
NBC_API nbc_status nbc_stepper_diagnostics(nbc_stepper *stepper, int room, double *values);

/** ---- Tables ----
 *
 * The names above can be listed at run time, without a solver, so that a program or a binding need
 * not repeat them. Every field is text that lasts as long as the library. Later versions may add
 * tables, rows and fields, and may reorder the rows of all but `outputs`.
 *
 * The tables `options` and `stepper_options` have these fields:
 *   name, alias, default, help
 *            the help is in lines of up to 60 characters
 *   type     choice, flag, integer, number, bytes, devices, periods, plane or spacing
 *   limits   of an integer, a number or bytes: words that follow "must be"
 *   ranks    same (all ranks must set the same value) or own
 *
 * The tables `facts` and `stepper_facts` have `name`, and:
 *   type     text, integer or number; nbc_get_number gives the last two
 *   known    always, or prepared (after nbc_prepare or nbc_evaluate)
 *
 * The table `outputs` is in the order of nbc_evaluate's arguments, and row r has the flag 1 << r.
 * It has `name`, and:
 *   shape    of the values at one field point: "3" or "3,3"
 *
 * A stepper's facts that are also its options are the history of a run.
 */

/** A field of a row, counting from 0. NULL past the last row, and for a field that the row lacks.
 */
NBC_API const char *nbc_describe(const char *table, int row, const char *field);

/** The words that an option of type choice takes, counting from 0; NULL past the last. */
NBC_API const char *nbc_describe_choice(const char *table, int row, int index);

/** The row that has this name or alias, or -1. */
NBC_API int nbc_find_row(const char *table, const char *name);

/** Tests whether the option in that row would take the value. If so, `*number` is the value of a
 * flag, an integer, a number, bytes or a spacing (-1 for auto), the coordinate of a plane, and
 * otherwise NaN. If not, `reason` receives up to `size` bytes to print after the option's name,
 * such as `must be true or false, not "2"`. Either pointer may be NULL. */
NBC_API nbc_status nbc_check_value(const char *table, int row, const char *value, double *number,
                                   char *reason, size_t size);

#ifdef __cplusplus
}
#endif

#endif
