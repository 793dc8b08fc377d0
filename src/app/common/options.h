/* The command line: one table of options serves parsing, help and agreement among ranks. */
#ifndef APP_OPTIONS_H
#define APP_OPTIONS_H

#include "io/error.h"

#include <limits.h>
#include <stdio.h>

enum command_id {
    COMMAND_SOLVE = 1,
    COMMAND_GENERATE = 2,
    COMMAND_DEVICES = 4,
    COMMAND_ADVANCE = 8,
    COMMAND_COILS = 16,
    COMMAND_TRACE = 32
};

enum option_id {
    OPTION_OPERAND,
    OPTION_OUTPUT,
    OPTION_FORCE,
    OPTION_OUTPUTS,
    OPTION_KERNEL,
    OPTION_CORE_SIZE,
    OPTION_MAGNETIC,
    OPTION_PERIODIC,
    OPTION_WALL,
    OPTION_PRECISION,
    OPTION_METHOD,
    OPTION_TOLERANCE,
    OPTION_LEAF_SIZE,
    OPTION_DATASET,
    OPTION_FIELD,
    OPTION_GRID,
    OPTION_CURRENTS,
    OPTION_COIL_CURRENT,
    OPTION_MGRID,
    OPTION_MGRID_MODE,
    OPTION_MGRID_SCALE,
    OPTION_MGRID_SYMMETRIC,
    OPTION_WIRE_RADIUS,
    OPTION_SECTION,
    OPTION_CORNER_ANGLE,
    OPTION_TRANSITS,
    OPTION_LENGTH,
    OPTION_FIND_AXIS,
    OPTION_REGION,
    OPTION_ACCURACY,
    OPTION_SAVED_TRANSITS,
    OPTION_SOURCES,
    OPTION_FIELD_POINTS,
    OPTION_SYSTEMS,
    OPTION_SEED,
    OPTION_NO_REFERENCE,
    OPTION_REFERENCE,
    OPTION_CHECK,
    OPTION_MAX_ERROR,
    OPTION_MODEL,
    OPTION_DT,
    OPTION_STEPS,
    OPTION_FORMULATION,
    OPTION_RELAXATION,
    OPTION_VISCOSITY,
    OPTION_REMESH,
    OPTION_REMESH_EVERY,
    OPTION_REMESH_CUTOFF,
    OPTION_SEGMENT_CORE,
    OPTION_FREESTREAM,
    OPTION_MAX_DRIFT,
    OPTION_SAVE_EVERY,
    OPTION_RESUME,
    OPTION_WITHOUT_INPUT,
    OPTION_WALL_TIME,
    OPTION_LAUNCH,
    OPTION_COPY_BACK,
    OPTION_BACKEND,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_BLOCK_SIZE,
    OPTION_NO_TENSOR_CORES,
    OPTION_MEMORY_LIMIT,
    OPTION_DISTRIBUTE,
    OPTION_BALANCE,
    OPTION_REPRODUCIBLE,
    OPTION_TASK_FARM,
    OPTION_PREFLIGHT,
    OPTION_INPUT_LATER,
    OPTION_REPEAT,
    OPTION_JSON,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
};

enum option_kind {
    KIND_FLAG,    /* integer is 0 or 1 */
    KIND_TEXT,    /* text, as given */
    KIND_LIST,    /* text: a line for each time that it is given */
    KIND_WORD,    /* text, in lower case and unpadded */
    KIND_CHOICE,  /* the same, and one of those that `argument` lists as a|b|c */
    KIND_SET,     /* some of those that `argument` lists as a,b,c; integer has a bit for each */
    KIND_INTEGER, /* integer, from `least` to `most` */
    KIND_NUMBER   /* number, finite and not negative */
};

/* For launches that give ranks different command lines. */
enum option_scope {
    SCOPE_SAME, /* it shapes the sum: every rank must have the same value */
    SCOPE_JOB,  /* one rank may give it for all */
    SCOPE_RANK  /* each rank has its own */
};

enum option_owner { OWNER_PROGRAM, OWNER_SOLVER, OWNER_STEPPER };

/* A row for an option of the solver or the stepper takes its alias, kind, scope, choices and limits
 * from the library, and also its default and help unless it states its own. */
struct option_spec {
    enum option_id id;
    int commands; /* a sum of command_id */
    const char *name;
    char alias[32];
    char argument[80];
    enum option_kind kind;
    enum option_scope scope;
    const char *fallback; /* the value when it is not given */
    enum option_owner owner;
    bool is_optional;  /* it has no value unless given, whatever the library's default is */
    bool refuses_zero; /* where 0 tells the library to choose, users leave the option out instead */
    int64_t least, most;
    const char *help;
    const char *heading; /* of the group in the help that this row begins */
};

/* Ends with a row whose name is NULL. options_parse fills in what the library knows. */
extern struct option_spec option_specs[];

/* The name without its dashes. The library takes '-' for '_'. */
static inline const char *library_name(const struct option_spec *spec) {
    return spec->name + 2;
}

/* Holds no pointer, so that ranks can send it. */
struct option_value {
    bool given;
    int64_t integer;
    double number;
    char text[PATH_MAX];
};

struct options {
    enum command_id command;
    const char *command_name;
    struct option_value value[OPTION_COUNT];
};

/* Parses what follows the command's name. Call it once, with the command set. */
bool options_parse(struct options *options, int count, char **words, struct error *error);

/* The row of an option that the command has. */
const struct option_spec *option_spec_of(const struct options *options, enum option_id id);

/* Parses a value that did not come from the command line; `given` stays as it is. */
bool option_assign(struct options *options, enum option_id id, const char *text,
                   struct error *error);

void options_print_help(enum command_id command, FILE *stream);

bool option_values_equal(const struct option_spec *spec, const struct option_value *a,
                         const struct option_value *b);

static inline bool option_given(const struct options *options, enum option_id id) {
    return options->value[id].given;
}

static inline const char *option_text(const struct options *options, enum option_id id) {
    return options->value[id].text;
}

static inline int64_t option_integer(const struct options *options, enum option_id id) {
    return options->value[id].integer;
}

static inline double option_number(const struct options *options, enum option_id id) {
    return options->value[id].number;
}

bool option_is(const struct options *options, enum option_id id, const char *word);

/* In place: lower case, without padding. */
void normalize_word(char *word);

#endif
