/* Every option of the library. The program, Python and their help read these rows through
 * nbc_describe. */
#include "api/options.h"
#include "step/stepper.h"

#include <float.h>

const char *const nbc_backend_words[] = {"cuda", "opencl", "cpu", "fastest", NULL};
const char *const nbc_precision_words[] = {"single", "double", NULL};
const char *const nbc_kernel_words[] = {"offset",      "singular",     "rosenhead",
                                        "winckelmans", "gaussian-erf", NULL};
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
#define SHARED(field) offsetof(nbc_options, physics.field), .is_shared = true
#define OWN(field) offsetof(nbc_options, field)

const nbc_option nbc_solver_options[] = {
    {"backend", NBC_CHOICE_OR_AUTO, "auto", OWN(backend), .words = nbc_backend_words,
     .help = "auto is CUDA, else an OpenCL GPU, else the CPU; fastest\n"
             "takes the CPU where the work would not repay a GPU"},
    {"device", NBC_DEVICES, "auto", OWN(devices),
     .help = "devices of the back end, dealt to a node's ranks in turn"},
    {"precision", NBC_CHOICE_OR_AUTO, "auto", SHARED(precision), .words = nbc_precision_words,
     .help = "of the sum; auto is single if all positions are float32"},
    {"kernel", NBC_CHOICE_OR_AUTO, "auto", SHARED(kernel), .words = nbc_kernel_words,
     .help = "auto is offset while the core size is at most 1e-3 of the\nproblem's extent"},
    {"core_size", NBC_NUMBER, "0", SHARED(core_size), .alias = "epsilon", NOT_NEGATIVE,
     .help = "one core size for sources that have none of their own"},
    {"scale", NBC_NUMBER, "1", SHARED(scale), ANY_NUMBER, .help = "a factor on every output"},
    {"field_rounding", NBC_NUMBER, "0", SHARED(field_rounding), NOT_NEGATIVE,
     .help = "a field point this close to a particle is on it"},
    {"magnetic", NBC_FLAG, "false", SHARED(magnetic),
     .help = "multiply by mu0: amperes and metres give tesla"},
    {"method", NBC_CHOICE_OR_AUTO, "auto", SHARED(method), .words = nbc_method_words,
     .help = "auto is direct; with a tolerance, whichever is faster"},
    {"tolerance", NBC_NUMBER, "0", SHARED(tolerance), .highest = 1,
     .limits = "a relative error up to 1, or 0 for none",
     .help = "a bound on each output's normalized L2 error, which is\n"
             "checked on a sample (default: 1e-5 for fmm)"},
    {"leaf_size", NBC_WHOLE, "0", SHARED(leaf_size), .highest = 1e9, .multiple_of = 1,
     .limits = "a whole number from 0 to 1e9",
     .help = "about how many points make a leaf of the fmm's tree\n"
             "(default: by a model of the cost)"},
    {"block_size", NBC_WHOLE, "0", OWN(block_size), .highest = 1024, .multiple_of = 32,
     .limits = "a multiple of 32 up to 1024, or 0",
     .help = "GPU threads for each block (default: tuned)"},
    {"no_tensor_cores", NBC_FLAG, "false", OWN(no_tensor_cores), .help = "plain arithmetic only"},
    {"threads", NBC_WHOLE, "0", OWN(threads), .highest = 4096, .multiple_of = 1,
     .limits = "a whole number from 0 to 4096",
     .help = "CPU threads for each rank (default: the cores that it has)"},
    {"distribute", NBC_CHOICE, "replicate", SHARED(distribute), .words = distribute_words,
     .help = "each rank holds all sources, or 1/P of them"},
    {"reproducible", NBC_FLAG, "false", SHARED(reproducible),
     .help = "the same bits for any number of ranks on like devices"},
    {"memory_limit", NBC_BYTES, "0", OWN(memory_limit), .lowest = 32768, .highest = 0x1p62,
     .zero_too = true, .limits = "at least 32K bytes (as 1e9, 512M or 2G), or 0",
     .help = "a rank's working memory on its device, as 512M or 2G;\n"
             "larger problems go through in pieces"},
    {"evaluations", NBC_NUMBER, "1", OWN(evaluations), .lowest = 1, .highest = DBL_MAX,
     .limits = "a number, 1 or more",
     .help = "how many will share the cost of starting a GPU, for fastest"},
    {0},
};

#undef SHARED
#undef OWN
#define SHARED(field) offsetof(nbc_step_options, field), .is_shared = true
#define OWN(field) offsetof(nbc_step_options, field)
#define FREESTREAM ANY_NUMBER, .help = "a uniform velocity that carries the vortices"
#define BASELINE .help = "what drift counts from, in a run that is resumed"

const nbc_option nbc_stepper_options[] = {
    {"model", NBC_CHOICE, "vortex", SHARED(model), .words = model_words,
     .help = "move the solver's sources, or particles that do not interact"},
    {"formulation", NBC_CHOICE, "classic", SHARED(is_reformulated), .words = formulation_words,
     .help = "whether stretching also thins the cores"},
    {"relaxation", NBC_NUMBER, "0", SHARED(relaxation), .highest = 1, .limits = "from 0 to 1",
     .help = "how far each step turns strengths towards the vorticity,\nfrom 0 to 1"},
    {"viscosity", NBC_NUMBER, "0", SHARED(viscosity), NOT_NEGATIVE,
     .help = "kinematic, by core spreading; gaussian-erf only"},
    {"freestream_x", NBC_NUMBER, "0", SHARED(freestream[0]), FREESTREAM},
    {"freestream_y", NBC_NUMBER, "0", SHARED(freestream[1]), FREESTREAM},
    {"freestream_z", NBC_NUMBER, "0", SHARED(freestream[2]), FREESTREAM},
    {"step", NBC_NUMBER, "0", SHARED(step), .highest = 0x1p53, .multiple_of = 1,
     .limits = "a whole number, 0 or more", .help = "the number of the current step"},
    {"max_drift", NBC_NUMBER, TEXT_OF(NBC_DEFAULT_MAX_DRIFT), SHARED(max_drift), NOT_NEGATIVE,
     .help = "fail once the energy has grown, or the impulse has moved,\n"
             "by this fraction; 0 turns the test off"},
    {"began_single", NBC_FLAG, "false", SHARED(began_single),
     .help = "precision auto takes the positions for float32"},
    {"baseline_energy", NBC_NUMBER, NULL, SHARED(baseline.energy), ANY_NUMBER, BASELINE},
    {"baseline_impulse_x", NBC_NUMBER, "0", SHARED(baseline.impulse[0]), ANY_NUMBER, BASELINE},
    {"baseline_impulse_y", NBC_NUMBER, "0", SHARED(baseline.impulse[1]), ANY_NUMBER, BASELINE},
    {"baseline_impulse_z", NBC_NUMBER, "0", SHARED(baseline.impulse[2]), ANY_NUMBER, BASELINE},
    {"baseline_impulse_scale", NBC_NUMBER, "0", SHARED(baseline.impulse_scale), NOT_NEGATIVE,
     BASELINE},
    {"launch", NBC_CHOICE, "batched", OWN(is_per_system), .words = launch_words,
     .help = "one launch for all systems or, to compare, one for each"},
    {"copy_back", NBC_FLAG, "false", OWN(copy_back),
     .help = "fetch the positions after every step, to compare"},
    {0},
};
