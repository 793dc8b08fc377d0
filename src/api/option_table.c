/* Every option of the library. The program, Python and their help read these rows through
 * nbc_describe. */
#include "api/options.h"
#include "step/drift.h"

#include <float.h>

const char *const nbc_method_words[] = {"direct", "fmm", NULL};
static const char *const distribute_words[] = {"replicate", "ring", NULL};
static const char *const model_words[] = {"vortex", "ballistic", NULL};
static const char *const formulation_words[] = {"classic", "reformulated", NULL};
static const char *const launch_words[] = {"batched", "per-system", NULL};

#define ANY_NUMBER .lowest = -DBL_MAX, .highest = DBL_MAX, .limits = "a finite number"
#define NOT_NEGATIVE .highest = DBL_MAX, .limits = "a finite number, 0 or more"
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* Ranks must agree on a SHARED option, and each sets an OWN one for itself. */
#define SHARED(field) .offset = offsetof(nbc_options, physics.field), .is_shared = true
#define OWN(field) .offset = offsetof(nbc_options, device.field)

const nbc_option nbc_solver_options[] = {
    {"backend", "auto", NBC_CHOICE_OR_AUTO, OWN(backend), .words = nbc_backend_words,
     .help = "auto is CUDA, else an OpenCL GPU, else the CPU; fastest\n"
             "takes the CPU where the work would not repay a GPU"},
    {"device", "auto", NBC_DEVICES, OWN(devices),
     .help = "devices of the back end, dealt to a node's ranks in turn"},
    {"precision", "auto", NBC_CHOICE_OR_AUTO, SHARED(precision), .words = nbc_precision_words,
     .help = "the arithmetic of the sum; auto is single if all positions\nare float32"},
    {"kernel", "auto", NBC_CHOICE_OR_AUTO, SHARED(kernel), .words = nbc_kernel_words,
     .help = "auto is offset while the core size is at most 1e-3 of the\nproblem's extent"},
    {"core_size", "0", NBC_NUMBER, SHARED(core_size), .alias = "epsilon", NOT_NEGATIVE,
     .help = "one core size for sources that have none of their own"},
    {"scale", "1", NBC_NUMBER, SHARED(scale), ANY_NUMBER, .help = "a factor on every output"},
    {"field_rounding", "0", NBC_NUMBER, SHARED(field_rounding), NOT_NEGATIVE,
     .help = "a field point this close to a particle is on it"},
    {"magnetic", "false", NBC_FLAG, SHARED(magnetic),
     .help = "multiply by mu0: amperes and metres give tesla"},
    {"periodic", "0,0,0", NBC_PERIODS, SHARED(period),
     .help = "the periods along x, y and z; 0 leaves an axis open"},
    {"wall", "none", NBC_PLANE, SHARED(wall),
     .help = "a plane that nothing flows through, as z=0, with all\nsources on one side"},
    {"method", "auto", NBC_CHOICE_OR_AUTO, SHARED(method), .words = nbc_method_words,
     .help = "auto is direct; with a tolerance, whichever is faster"},
    {"tolerance", "0", NBC_NUMBER, SHARED(tolerance), .highest = 1,
     .limits = "a relative error up to 1, or 0 for none",
     .help = "a bound on each output's normalized L2 error, which is\n"
             "checked on a sample (default: 1e-5 for fmm)"},
    {"leaf_size", "0", NBC_WHOLE, SHARED(leaf_size), .highest = 1e9, .multiple_of = 1,
     .limits = "a whole number from 0 to 1e9",
     .help = "about how many points make a leaf of the fmm's tree\n"
             "(default: by a model of the cost)"},
    {"block_size", "0", NBC_WHOLE, OWN(block_size), .highest = 1024, .multiple_of = 32,
     .limits = "a multiple of 32 up to 1024, or 0",
     .help = "GPU threads for each block (default: tuned)"},
    {"no_tensor_cores", "false", NBC_FLAG, OWN(no_tensor_cores),
     .help = "use no tensor cores, only plain arithmetic"},
    {"threads", "0", NBC_WHOLE, OWN(threads), .highest = 4096, .multiple_of = 1,
     .limits = "a whole number from 0 to 4096",
     .help = "CPU threads for each rank (default: the cores that it has)"},
    {"distribute", "replicate", NBC_CHOICE, SHARED(distribute), .words = distribute_words,
     .help = "each rank holds all sources, or 1/P of them"},
    {"reproducible", "false", NBC_FLAG, SHARED(reproducible),
     .help = "bitwise equal results for any number of ranks on like\ndevices"},
    {"memory_limit", "0", NBC_BYTES, OWN(memory_limit), .lowest = 32768, .highest = 0x1p62,
     .zero_too = true, .limits = "at least 32K bytes (as 1e9, 512M or 2G), or 0",
     .help = "a rank's working memory on its device, as 512M or 2G;\n"
             "larger problems go through in pieces"},
    {"evaluations", "1", NBC_NUMBER, OWN(evaluations), .lowest = 1, .highest = DBL_MAX,
     .limits = "a number, 1 or more",
     .help =
         "how many evaluations will share the cost of starting a GPU,\nfor the back end fastest"},
    {0},
};

#undef SHARED
#undef OWN
#define SHARED(field) .offset = offsetof(nbc_step_options, field), .is_shared = true
#define OWN(field) .offset = offsetof(nbc_step_options, field)
#define FREESTREAM ANY_NUMBER, .help = "a uniform velocity that carries the vortices"
#define WHOLE .highest = 0x1p53, .multiple_of = 1, .limits = "a whole number, 0 or more"
#define HISTORY(field)                                                                             \
#field, NULL, NBC_NUMBER, SHARED(history.field), .help = "part of the history of a resumed run"
#define BASELINE .help = "what drift counts from, in a run that is resumed"

const nbc_option nbc_stepper_options[] = {
    {"model", "vortex", NBC_CHOICE, SHARED(model), .words = model_words,
     .help = "move the solver's sources, or particles that do not interact"},
    {"formulation", "classic", NBC_CHOICE, SHARED(is_reformulated), .words = formulation_words,
     .help = "whether stretching also thins the cores"},
    {"relaxation", "0", NBC_NUMBER, SHARED(relaxation), .highest = 1, .limits = "from 0 to 1",
     .help = "how far each step turns strengths towards the vorticity,\nfrom 0 to 1"},
    {"viscosity", "0", NBC_NUMBER, SHARED(viscosity), NOT_NEGATIVE,
     .help = "the kinematic viscosity; gaussian-erf only"},
    {"remesh", "auto", NBC_SPACING, SHARED(remesh), .highest = DBL_MAX,
     .limits = "auto, off or a finite spacing",
     .help = "keep the particles on a mesh of this spacing; auto is off,\n"
             "until viscosity has widened the cores by half"},
    {"remesh_every", "0", NBC_NUMBER, SHARED(remesh_every), WHOLE,
     .help = "remesh at each multiple of so many steps (default: as the\nstrain and the viscosity "
             "call for it)"},
    {"remesh_cutoff", "0", NBC_NUMBER, SHARED(remesh_cutoff), .highest = 0.1,
     .limits = "from 0 to 0.1",
     .help = "drop nodes under this part of the largest strength\n(default: 1e-3, or 1e-4 with "
             "viscosity)"},
    {"freestream_x", "0", NBC_NUMBER, SHARED(freestream[0]), FREESTREAM},
    {"freestream_y", "0", NBC_NUMBER, SHARED(freestream[1]), FREESTREAM},
    {"freestream_z", "0", NBC_NUMBER, SHARED(freestream[2]), FREESTREAM},
    {"step", "0", NBC_NUMBER, SHARED(step), WHOLE, .help = "the number of the current step"},
    {"time", "0", NBC_NUMBER, SHARED(time), ANY_NUMBER,
     .help = "the time of the current step, for the outside velocity"},
    {"max_drift", TEXT_OF(NBC_DEFAULT_MAX_DRIFT), NBC_NUMBER, SHARED(max_drift), NOT_NEGATIVE,
     .help = "fail once the energy has grown, or the impulse has moved,\n"
             "by this fraction; 0 turns the test off"},
    {"began_single", "false", NBC_FLAG, SHARED(began_single),
     .help = "precision auto takes the positions for float32"},
    {"baseline_energy", NULL, NBC_NUMBER, SHARED(baseline.energy), ANY_NUMBER, BASELINE},
    {"baseline_impulse_x", "0", NBC_NUMBER, SHARED(baseline.impulse[0]), ANY_NUMBER, BASELINE},
    {"baseline_impulse_y", "0", NBC_NUMBER, SHARED(baseline.impulse[1]), ANY_NUMBER, BASELINE},
    {"baseline_impulse_z", "0", NBC_NUMBER, SHARED(baseline.impulse[2]), ANY_NUMBER, BASELINE},
    {"baseline_impulse_scale", "0", NBC_NUMBER, SHARED(baseline.impulse_scale), NOT_NEGATIVE,
     BASELINE},
    {HISTORY(next_id), WHOLE},
    {HISTORY(mesh_core), NOT_NEGATIVE},
    {HISTORY(strain), NOT_NEGATIVE},
    {HISTORY(widening), NOT_NEGATIVE},
    {HISTORY(remeshings), WHOLE},
    {HISTORY(dropped_strength), NOT_NEGATIVE},
    {HISTORY(excess_energy), NOT_NEGATIVE},
    {"launch", "batched", NBC_CHOICE, OWN(is_per_system), .words = launch_words,
     .help = "one launch for all systems or, to compare, one for each"},
    {"copy_back", "false", NBC_FLAG, OWN(copy_back),
     .help = "fetch the positions after every step, to compare"},
    {0},
};
