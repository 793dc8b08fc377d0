/* Which commands take which options, in the order of the help. */
#include "app/common/options.h"

enum {
    SOLVE = COMMAND_SOLVE,
    GENERATE = COMMAND_GENERATE,
    DEVICES = COMMAND_DEVICES,
    ADVANCE = COMMAND_ADVANCE,
    COILS = COMMAND_COILS,
    TRACE = COMMAND_TRACE,
    EVERY = SOLVE | GENERATE | DEVICES | ADVANCE | COILS | TRACE
};

/* Far beyond any memory, and low enough that counts of bytes cannot overflow. */
#define MOST_POINTS (INT64_C(1) << 53)

#define OF_SOLVER .owner = OWNER_SOLVER
#define OF_STEPPER .owner = OWNER_STEPPER
#define POSITIVE .is_optional = true, .refuses_zero = true

/* A name without a leading dash is the command's operand. An option that means something else to
 * another command has a row for each. */
struct option_spec option_specs[] = {
    {OPTION_OPERAND, SOLVE | ADVANCE | COILS | TRACE, "INPUT", .kind = KIND_TEXT},
    {OPTION_OPERAND, GENERATE, "CASE",
     .argument = "cube|ring|leapfrog|hill|taylor-green|thick-ring|collision|box",
     .kind = KIND_CHOICE},

    {OPTION_OUTPUT, SOLVE, "--output", "-o", "FILE", KIND_TEXT, SCOPE_JOB,
     .help = "write the result: HDF5, with an XDMF file beside it, or a\ntext table if FILE ends "
             "in .csv, .tsv, .txt or .dat",
     .heading = "Output"},
    {OPTION_OUTPUT, GENERATE, "--output", "-o", "FILE", KIND_TEXT, SCOPE_JOB,
     .help = "the HDF5 file to write"},
    {OPTION_OUTPUT, ADVANCE, "--output", "-o", "DIR", KIND_TEXT, SCOPE_JOB,
     .help = "the directory of the run"},
    {OPTION_OUTPUT, COILS, "--output", "-o", "FILE", KIND_TEXT, SCOPE_JOB,
     .help = "write the force along each coil: HDF5 and XDMF, or a text\ntable, as solve does"},
    {OPTION_OUTPUT, TRACE, "--output", "-o", "FILE", KIND_TEXT, SCOPE_JOB,
     .help = "write the lines and their crossings of phi = 0: HDF5, with\nan XDMF file beside it"},
    {OPTION_FORCE, EVERY, "--force", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "replace a file that is not an earlier output of the same kind"},

    {OPTION_FIELD, TRACE, "--start", "", "FILE", KIND_TEXT,
     .help = "where the lines start: any file of field points", .heading = "Lines"},
    {OPTION_TRANSITS, TRACE, "--transits", "", "K", KIND_INTEGER, .least = 1, .most = INT32_MAX,
     .help = "end each line at its Kth crossing of phi = 0"},
    {OPTION_LENGTH, TRACE, "--length", "", "S", KIND_NUMBER, .help = "or after this arc length"},
    {OPTION_FIND_AXIS, TRACE, "--find-axis", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "search for the magnetic axis from the first point, and give\neach line's rotational "
             "transform"},
    {OPTION_REGION, TRACE, "--region", "", "R0:R1,Z0:Z1", KIND_WORD,
     .help = "a line that leaves this is lost (default: with --transits,\nten times as far from "
             "the origin as it began)"},
    {OPTION_ACCURACY, TRACE, "--accuracy", "", "E", KIND_NUMBER, SCOPE_SAME, "1e-8",
     .help = "how far a line may stray, for each unit of its length"},
    {OPTION_SAVED_TRANSITS, TRACE, "--saved-transits", "", "K", KIND_INTEGER, SCOPE_JOB, "10",
     .most = INT32_MAX,
     .help = "with --transits, -o has so much of each line, and all its\ncrossings"},

    {OPTION_MODEL, ADVANCE, "--model", OF_STEPPER, .fallback = "auto",
     .help = "auto is ballistic if INPUT has velocities but no strengths",
     .heading = "Time stepping"},
    {OPTION_DT, ADVANCE, "--dt", "", "DT", KIND_NUMBER, .help = "the time step"},
    {OPTION_STEPS, ADVANCE, "--steps", "", "K", KIND_INTEGER, .most = MOST_POINTS,
     .help = "the number of the last step, also on resuming"},
    {OPTION_FORMULATION, ADVANCE, "--formulation", OF_STEPPER},
    {OPTION_RELAXATION, ADVANCE, "--relaxation", "", "F", OF_STEPPER},
    {OPTION_VISCOSITY, ADVANCE, "--viscosity", "", "NU", OF_STEPPER},
    {OPTION_REMESH, ADVANCE, "--remesh", "", "H|off", OF_STEPPER,
     .help = "keep the particles on a mesh of spacing H; auto is INPUT's\nspacing, else off until "
             "viscosity has widened the cores\nby half"},
    {OPTION_REMESH_EVERY, ADVANCE, "--remesh-every", "", "K", OF_STEPPER, POSITIVE},
    {OPTION_REMESH_CUTOFF, ADVANCE, "--remesh-cutoff", "", "F", OF_STEPPER, POSITIVE},
    {OPTION_SEGMENT_CORE, ADVANCE, "--segment-core", OF_STEPPER},
    {OPTION_OUTPUTS, ADVANCE, "--outputs", .kind = KIND_SET,
     .help = "also save these in each snapshot"},
    {OPTION_FREESTREAM, ADVANCE, "--freestream", "", "X,Y,Z", KIND_WORD, SCOPE_SAME, "0,0,0",
     .help = "a uniform velocity that carries the vortices"},
    {OPTION_MAX_DRIFT, ADVANCE, "--max-drift", "", "F", OF_STEPPER,
     .help = "exit 3 once the energy has grown, or the impulse has\n"
             "moved, by this fraction; 0 turns the test off"},
    {OPTION_SAVE_EVERY, ADVANCE, "--save-every", "", "K", KIND_INTEGER, SCOPE_JOB, .least = 1,
     .most = MOST_POINTS, .help = "save each multiple of K, beside the first and last step",
     .heading = "Saving and resuming"},
    {OPTION_RESUME, ADVANCE, "--resume", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "go on from DIR's newest snapshot, or from INPUT if it has none"},
    {OPTION_WITHOUT_INPUT, ADVANCE, "--without-input", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "resume without comparing INPUT with the run's first\nparticles, as when it is gone"},
    {OPTION_WALL_TIME, ADVANCE, "--wall-time", "", "SECONDS", KIND_NUMBER, SCOPE_JOB,
     .help =
         "save and exit 75 before this runs out; SIGUSR1, SIGUSR2\nand SIGTERM ask for the same"},

    {OPTION_OUTPUTS, SOLVE, "--outputs", .kind = KIND_SET, .fallback = "curl",
     .help = "what to evaluate: one or more of these", .heading = "Physics"},
    {OPTION_KERNEL, SOLVE | GENERATE | TRACE, "--kernel", "", "NAME", OF_SOLVER,
     .help = "offset, singular, rosenhead, winckelmans or gaussian-erf;\n"
             "auto is the file's or the case's, else offset while the\n"
             "core size is at most 1e-3 of the problem's extent"},
    {OPTION_KERNEL, ADVANCE, "--kernel", "", "NAME", OF_SOLVER,
     .help = "rosenhead, winckelmans or gaussian-erf; auto is the file's"},
    {OPTION_CORE_SIZE, SOLVE | GENERATE | ADVANCE | TRACE, "--core-size", "", "S", OF_SOLVER,
     .is_optional = true,
     .help = "one core size for all sources, in place of the file's\nor the case's"},
    {OPTION_MAGNETIC, SOLVE | TRACE, "--magnetic", OF_SOLVER},
    {OPTION_FREESTREAM, SOLVE | TRACE, "--freestream", "", "X,Y,Z", KIND_WORD,
     .help = "a uniform field, added to the curl; in tesla if that is"},
    {OPTION_WIRE_RADIUS, SOLVE, "--wire-radius", "", "R", KIND_NUMBER,
     .help = "the radius of all segments' and circles' wire, in place\nof the file's"},
    {OPTION_WIRE_RADIUS, COILS, "--wire-radius", "", "R", KIND_NUMBER,
     .help = "the coils have a round section of this radius"},
    {OPTION_SECTION, COILS, "--section", "", "A,B", KIND_WORD,
     .help = "the coils have a rectangular section with these sides"},
    {OPTION_CORNER_ANGLE, COILS, "--corner-angle", "", "DEG", KIND_NUMBER, SCOPE_SAME, "40",
     .help = "a point where a coil turns by more stays a corner; with 0\nall do"},
    {OPTION_PERIODIC, SOLVE | ADVANCE | TRACE, "--periodic", "", "LX,LY,LZ", OF_SOLVER,
     .help = "the periods, in place of the file's; 0 leaves an axis open"},
    {OPTION_WALL, SOLVE | ADVANCE | TRACE, "--wall", "", "AXIS=VALUE", OF_SOLVER,
     .help = "a plane that nothing flows through, as z=0, in place of\nthe file's; all sources "
             "must be on one side"},
    {OPTION_PRECISION, SOLVE | ADVANCE, "--precision", OF_SOLVER,
     .heading = "Precision and method"},
    {OPTION_PRECISION, COILS | TRACE, "--precision", OF_SOLVER, .help = "auto is double"},
    {OPTION_PRECISION, GENERATE, "--precision", OF_SOLVER,
     .help = "the stored type; auto is single for cube and box, else double"},
    {OPTION_METHOD, SOLVE | ADVANCE | TRACE, "--method", OF_SOLVER,
     .help = "auto is direct; with --tolerance, whichever is faster"},
    {OPTION_TOLERANCE, SOLVE | ADVANCE | TRACE, "--tolerance", "", "T", OF_SOLVER, POSITIVE},
    {OPTION_LEAF_SIZE, SOLVE | ADVANCE, "--leaf-size", "", "N", OF_SOLVER, POSITIVE},
    {OPTION_DATASET, SOLVE | ADVANCE | COILS | TRACE, "--dataset", "", "ROLE=PATH", KIND_LIST,
     SCOPE_SAME,
     .help = "where position, strength, core_size, field, velocity, or a\n"
             "segment's start, end or current is: a dataset, or three\n"
             "datasets or columns joined by commas",
     .heading = "Input and field points"},
    {OPTION_FIELD, SOLVE, "--field", "", "FILE", KIND_TEXT,
     .help = "field points from another file, HDF5 or text"},
    {OPTION_GRID, SOLVE, "--grid", "", "X0:X1:NX,Y0:Y1:NY,Z0:Z1:NZ", KIND_TEXT,
     .help = "field points on a grid, both ends included, x fastest"},
    {OPTION_CURRENTS, SOLVE | COILS | TRACE, "--currents", "", "I1,I2,...", KIND_WORD,
     .help = "scale each group of a coils file so that its first coil\ncarries this"},
    {OPTION_COIL_CURRENT, SOLVE | COILS | TRACE, "--coil-current", "", "first|rows", KIND_CHOICE,
     SCOPE_SAME,
     .help = "where a coil's rows differ in current: the first row's\n"
             "holds for the whole coil, or each for its own segment"},
    {OPTION_MGRID, SOLVE, "--mgrid", "", "R0:R1:NR,Z0:Z1:NZ,NPHI|namelist", KIND_WORD,
     .help = "write -o as the mgrid file of a coils file, for VMEC, on\nthis grid or that of the "
             "file's &MGRID_NLI",
     .heading = "An mgrid for VMEC"},
    {OPTION_MGRID_MODE, SOLVE, "--mgrid-mode", "", "raw|scaled", KIND_CHOICE, SCOPE_JOB, "raw",
     .help = "scaled gives each group's field for one ampere"},
    {OPTION_MGRID_SCALE, SOLVE, "--mgrid-scale", "", "first|largest", KIND_CHOICE, SCOPE_JOB,
     .help = "which coil of a group carries that ampere; needed only\nwhere they differ"},
    {OPTION_MGRID_SYMMETRIC, SOLVE, "--mgrid-symmetric", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "sum half of the planes and mirror them, also where the\ncoils are symmetric only to "
             "1e-3"},

    {OPTION_SOURCES, SOLVE, "-n", "", "N", KIND_INTEGER, .most = MOST_POINTS,
     .help = "sources of the built-in case (default: 32768)", .heading = "The built-in case"},
    {OPTION_SOURCES, GENERATE, "-n", "", "N", KIND_INTEGER, .most = MOST_POINTS,
     .help = "sources (default: 32768 for cube, 100000 for box, 256 for\n"
             "ring and leapfrog); the others take a lattice of about N"},
    {OPTION_FIELD_POINTS, SOLVE, "-m", "", "M", KIND_INTEGER, .most = MOST_POINTS,
     .help = "field points of the built-in case (default: N)"},
    {OPTION_FIELD_POINTS, GENERATE, "-m", "", "M", KIND_INTEGER, .most = MOST_POINTS,
     .help =
         "random field points (default: N for cube; the flows are\nevaluated at their sources)"},
    {OPTION_SYSTEMS, GENERATE, "--systems", "", "S", KIND_INTEGER, .least = 1, .most = MOST_POINTS,
     .help = "equal systems that box divides its sources into (default: 1)"},
    {OPTION_SEED, SOLVE | GENERATE, "--seed", "", "SEED", KIND_INTEGER, SCOPE_SAME, "1",
     .most = INT64_MAX, .help = "of the random points"},
    {OPTION_NO_REFERENCE, GENERATE, "--no-reference", .kind = KIND_FLAG,
     .help = "leave out the reference, which takes time as N times M"},

    {OPTION_REFERENCE, SOLVE, "--reference", "", "FILE", KIND_TEXT, SCOPE_JOB,
     .help = "compare with FILE's /result/curl, else its\n/reference/curl (default: INPUT's "
             "reference)",
     .heading = "Checking the result"},
    {OPTION_CHECK, SOLVE, "--check", "", "K", KIND_INTEGER, SCOPE_JOB, .most = INT64_MAX,
     .help = "compare K field points with a plain double-precision sum\n"
             "instead (default: 256 for the built-in case, else 0)"},
    {OPTION_MAX_ERROR, SOLVE, "--max-error", "", "E", KIND_NUMBER, SCOPE_JOB,
     .help = "exit 3 if the normalized L2 error is above E"},

    {OPTION_BACKEND, SOLVE | ADVANCE | COILS | TRACE, "--backend", OF_SOLVER,
     .heading = "Devices and ranks"},
    {OPTION_DEVICE, SOLVE | DEVICES | ADVANCE | COILS | TRACE, "--device", "", "I[,J,...]",
     OF_SOLVER},
    {OPTION_THREADS, SOLVE | GENERATE | ADVANCE | COILS | TRACE, "--threads", "", "T", OF_SOLVER,
     POSITIVE},
    {OPTION_BLOCK_SIZE, SOLVE | ADVANCE | COILS | TRACE, "--block-size", "", "B", OF_SOLVER,
     POSITIVE},
    {OPTION_NO_TENSOR_CORES, SOLVE | ADVANCE | TRACE, "--no-tensor-cores", OF_SOLVER},
    {OPTION_MEMORY_LIMIT, SOLVE | ADVANCE | COILS | TRACE, "--memory-limit", "", "BYTES", OF_SOLVER,
     .is_optional = true},
    {OPTION_DISTRIBUTE, SOLVE | ADVANCE, "--distribute", OF_SOLVER},
    {OPTION_BALANCE, SOLVE | ADVANCE, "--balance", "", "even|speed", KIND_CHOICE, SCOPE_JOB, "even",
     .help = "share field points evenly, or by each device's rate"},
    {OPTION_REPRODUCIBLE, SOLVE | ADVANCE, "--reproducible", OF_SOLVER},
    {OPTION_LAUNCH, ADVANCE, "--launch", OF_STEPPER},
    {OPTION_COPY_BACK, ADVANCE, "--copy-back", OF_STEPPER},
    {OPTION_TASK_FARM, EVERY, "--task-farm", .kind = KIND_FLAG, .scope = SCOPE_RANK,
     .help = "the launcher's processes are separate runs of one rank each"},

    {OPTION_REPEAT, SOLVE, "--repeat", "", "R", KIND_INTEGER, SCOPE_JOB, .least = 1,
     .most = 1000000, .help = "warm up once, then report the medians of R evaluations",
     .heading = "Reports and help"},
    {OPTION_JSON, SOLVE | DEVICES | ADVANCE | COILS | TRACE, "--json", "", "FILE", KIND_TEXT,
     SCOPE_JOB, .help = "the report as JSON; with -, alone on standard output"},
    {OPTION_PREFLIGHT, EVERY, "--preflight", .kind = KIND_FLAG, .scope = SCOPE_RANK,
     .help = "only check the arguments and the input, without MPI or a GPU"},
    {OPTION_INPUT_LATER, EVERY, "--input-later", .kind = KIND_FLAG, .scope = SCOPE_RANK,
     .help = "with --preflight: the input need not exist yet"},
    {OPTION_QUIET, SOLVE | GENERATE | ADVANCE | COILS | TRACE, "--quiet", "-q", .kind = KIND_FLAG,
     .scope = SCOPE_JOB, .help = "no report and no progress"},
    {OPTION_HELP, EVERY, "--help", "-h", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "show this help"},
    {OPTION_VERSION, EVERY, "--version", .kind = KIND_FLAG, .scope = SCOPE_JOB,
     .help = "show the version"},
    {0}};
