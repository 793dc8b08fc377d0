/* What is to be summed: the input and the options, reconciled. Rank 0 works it out for all. */
#ifndef APP_PROBLEM_H
#define APP_PROBLEM_H

#include "app/common/stream.h"

struct physics {
    char kernel[WORD_SIZE];
    bool is_named;    /* by the options or the file, rather than being the default */
    double core_size; /* NaN if each source has its own */
    double scale;
};

struct problem {
    bool is_ballistic; /* set by the caller: there is no sum, and `strength` is the velocity */
    int64_t sources, segments, circles, field_points, systems;
    int groups; /* of a coils file */
    struct physics physics;
    enum real_type precision;
    bool precision_is_open; /* the library picks it, to meet a tolerance */
    int outputs;            /* a sum of NBC_CURL, NBC_POTENTIAL and NBC_GRADIENT */
    struct rows position, strength, core_size, field;
    struct rows filaments[FILAMENT_ROLES];
    bool has_wire_radii;
    double field_rounding; /* the library's option */

    /* On rank 0 alone. */
    struct input *input;
    struct input *field_input; /* NULL unless the field points come from elsewhere */
    int64_t *system_size;
};

/* Takes ownership of `input`. On rank 0 alone. */
bool problem_define(struct problem *problem, struct input *input, const struct options *options,
                    struct job *job);

/* Sends rank 0's problem to the other ranks, unless one has failed. Collective. */
bool problem_announce(struct problem *problem, struct job *job);

/* Restricts the problem to one group of its coils. Collective. */
bool problem_select_group(struct problem *problem, struct job *job, int group);

void problem_close(struct problem *problem);

/* The physics of an input as it stands, or with some of it restated, as by a reference. */
struct physics physics_of(const struct input *input, const struct stated_physics *restated);

/* Whether two give the same field. */
bool same_physics(const struct physics *a, const struct physics *b);

/* As in "offset, core size 1e-06". */
void describe_physics(const struct physics *physics, char *text, size_t size);

const char *precision_name(enum real_type type);

#endif
