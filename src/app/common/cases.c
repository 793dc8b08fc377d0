#include "app/common/cases.h"

#include "app/common/flows.h"
#include "app/common/random.h"
#include "app/common/sharing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Where generated rows go. Values are rounded to the stored type first, whatever type is asked
 * for. */
struct sink {
    void *rows;
    enum real_type type, stored;
    int64_t filled;
};

struct built_in;

struct recipe {
    const char *name, *label;
    int64_t sources;
    enum real_type type;
    enum flow_kind flow;
    const char *kernel;
    double core_size;
    /* Makes positions, or strengths or velocities. */
    void (*make)(const struct built_in *self, enum role role, int64_t first, int64_t count,
                 struct sink *sink);
};

struct built_in {
    struct input input;
    const struct recipe *recipe;
    uint64_t seed;
    struct flow flow;
};

static void put(void *to, double value) {
    struct sink *sink = to;
    set_real(sink->rows, sink->type, sink->filled++, sink->stored == REAL32 ? (float)value : value);
}

/* The random streams have fixed numbers, not those of the roles, as a seed must give the same
 * points in every version. With a width that is a power of two, nothing is rounded. */
static void make_uniform(const struct built_in *self, uint64_t stream, double low, double width,
                         int64_t first, int64_t count, struct sink *sink) {
    const int digits = sink->stored == REAL32 ? 24 : 53;
    const double step = ldexp(width, -digits);
    for (int64_t i = 3 * first; i < 3 * (first + count); i++)
        put(sink, low + step * (double)(random_bits(self->seed, stream, i) >> (64 - digits)));
}

static void make_cube(const struct built_in *self, enum role role, int64_t first, int64_t count,
                      struct sink *sink) {
    if (role == ROLE_POSITION)
        make_uniform(self, 0, 0, 1, first, count, sink);
    else
        make_uniform(self, 1, -1, 2, first, count, sink);
}

static void make_box(const struct built_in *self, enum role role, int64_t first, int64_t count,
                     struct sink *sink) {
    const struct input_array *arrays = self->input.arrays;
    if (role != ROLE_SYSTEM_SIZE) {
        make_uniform(self, role == ROLE_POSITION ? 3 : 4, -1, 2, first, count, sink);
        return;
    }
    const int64_t size = arrays[ROLE_POSITION].rows / arrays[ROLE_SYSTEM_SIZE].rows;
    for (int64_t s = 0; s < count; s++)
        put(sink, (double)size);
}

/* Particle `index` of `count` on a ring of unit radius and circulation. */
static void put_on_ring(enum role role, int64_t index, int64_t count, double z, struct sink *sink) {
    const double arc = 2 * M_PI / (double)count;
    const double x = cos(arc * (double)index);
    const double y = sin(arc * (double)index);
    put(sink, role == ROLE_POSITION ? x : -y * arc);
    put(sink, role == ROLE_POSITION ? y : x * arc);
    put(sink, role == ROLE_POSITION ? z : 0);
}

static void make_ring(const struct built_in *self, enum role role, int64_t first, int64_t count,
                      struct sink *sink) {
    for (int64_t i = first; i < first + count; i++)
        put_on_ring(role, i, self->input.arrays[role].rows, 0, sink);
}

static void make_leapfrog(const struct built_in *self, enum role role, int64_t first, int64_t count,
                          struct sink *sink) {
    const int64_t upper = self->input.arrays[role].rows / 2;
    const int64_t lower = self->input.arrays[role].rows - upper;
    for (int64_t i = first; i < first + count; i++)
        if (i < lower)
            put_on_ring(role, i, lower, 0, sink);
        else
            put_on_ring(role, i - lower, upper, 1, sink);
}

static void make_flow(const struct built_in *self, enum role role, int64_t first, int64_t count,
                      struct sink *sink) {
    flow_make(&self->flow, role, first, count, put, sink);
}

static const struct recipe recipes[] = {
    {"cube", "the cube case", 32768, REAL32, NO_FLOW, "offset", 1e-6, make_cube},
    {"ring", "the ring case", 256, REAL64, NO_FLOW, "gaussian-erf", 0.05, make_ring},
    {"leapfrog", "the leapfrog case", 256, REAL64, NO_FLOW, "winckelmans", 0.1, make_leapfrog},
    {"hill", "the hill case", 4224, REAL64, FLOW_HILL, "gaussian-erf", NAN, make_flow},
    {"taylor-green", "the taylor-green case", 32768, REAL64, FLOW_TAYLOR_GREEN, "gaussian-erf", NAN,
     make_flow},
    {"thick-ring", "the thick-ring case", 4000, REAL64, FLOW_THICK_RING, "gaussian-erf", NAN,
     make_flow},
    {"collision", "the collision case", 27000, REAL64, FLOW_COLLISION, "gaussian-erf", NAN,
     make_flow},
    {"box", "the box case", 100000, REAL32, NO_FLOW, "", NAN, make_box},
};

static bool read_rows(struct input *input, enum role role, int64_t first, int64_t count,
                      enum real_type type, void *rows, struct error *error) {
    (void)error;
    const struct built_in *self = (const struct built_in *)input;
    struct sink sink = {rows, type, input->arrays[role].type, 0};
    if (role != ROLE_FIELD)
        self->recipe->make(self, role, first, count, &sink);
    else if (self->recipe->make == make_cube)
        make_uniform(self, 2, 0, 1, first, count, &sink);
    else
        make_uniform(self, 2, -2, 4, first, count, &sink);
    return true;
}

static const struct recipe *find_recipe(const char *name) {
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++)
        if (strcmp(recipes[i].name, name) == 0) return &recipes[i];
    return NULL;
}

static bool check_systems(const struct recipe *recipe, const struct options *options,
                          int64_t sources, int64_t systems, struct error *error) {
    if (recipe->make != make_box)
        return !option_given(options, OPTION_SYSTEMS) ||
               fail(error, EXIT_USAGE, "--systems is for the box case; leave it out");
    if (option_given(options, OPTION_FIELD_POINTS))
        return fail(error, EXIT_USAGE,
                    "the box case has systems, and so no field points; leave out -m");
    return sources % systems == 0 || fail(error, EXIT_USAGE,
                                          "%" PRId64 " particles do not make %" PRId64
                                          " equal systems; -n must be a multiple of --systems",
                                          sources, systems);
}

struct input *case_open(const char *name, const char *precision, const struct options *options,
                        struct error *error) {
    const struct recipe *recipe = find_recipe(name);
    if (!recipe) record_failure(error, EXIT_USAGE, "there is no case '%s'", name);
    struct built_in *self = recipe ? input_create(sizeof *self, recipe->label, error) : NULL;
    if (!self) return NULL;
    struct input *input = &self->input;
    input->read = read_rows;
    input_mark_computed(input);
    self->recipe = recipe;
    self->seed = (uint64_t)option_integer(options, OPTION_SEED);
    snprintf(input->physics.kernel, sizeof input->physics.kernel, "%s", recipe->kernel);
    input->physics.core_size = recipe->core_size;

    int64_t sources = option_given(options, OPTION_SOURCES)
                          ? option_integer(options, OPTION_SOURCES)
                          : recipe->sources;
    if (recipe->flow != NO_FLOW) {
        self->flow = flow_of(recipe->flow, sources);
        input->physics.core_size = self->flow.core_size;
        input->spacing = self->flow.spacing;
        for (int axis = 0; axis < 3; axis++)
            input->boundaries.period[axis] = self->flow.period;
        sources = self->flow.particles;
    }
    enum real_type type = strcmp(precision, "single") == 0 ? REAL32 : REAL64;
    if (strcmp(precision, "auto") == 0) type = recipe->type;
    input->arrays[ROLE_POSITION] = (struct input_array){"the positions", sources, type};
    const int64_t systems =
        option_given(options, OPTION_SYSTEMS) ? option_integer(options, OPTION_SYSTEMS) : 1;
    if (!check_systems(recipe, options, sources, systems, error)) {
        input_close(input);
        return NULL;
    }
    if (recipe->make == make_box) {
        input->arrays[ROLE_VELOCITY] = (struct input_array){"the velocities", sources, type};
        input->arrays[ROLE_SYSTEM_SIZE] = (struct input_array){"the sizes", systems, REAL64};
        return input;
    }
    input->arrays[ROLE_STRENGTH] = (struct input_array){"the strengths", sources, type};
    const bool counted = option_given(options, OPTION_FIELD_POINTS);
    if (counted || recipe->make == make_cube)
        input->arrays[ROLE_FIELD] = (struct input_array){
            "the field points", counted ? option_integer(options, OPTION_FIELD_POINTS) : sources,
            type};
    return input;
}

void case_share(const struct job *job, const char *name, const char *precision,
                const struct options *options, struct input **input) {
    if (sharing_is_offered(job, *input) && job->rank > 0)
        *input = case_open(name, precision, options, &(struct error){0});
    sharing_settle(job, input);
}
