/* A solver's options, as nbody_curl.h lists them. */
#ifndef NBC_API_OPTIONS_H
#define NBC_API_OPTIONS_H

#include "runtime/backend.h"

/* A choice is an index into its list of words; "auto" is -1. */
enum { NBC_AUTO = -1 };
enum { NBC_FASTEST = NBC_BACKENDS };
enum { NBC_SINGLE, NBC_DOUBLE_PRECISION };
enum { NBC_REPLICATE, NBC_RING };
enum { NBC_DIRECT, NBC_FMM };

extern const char *const nbc_backend_words[];
extern const char *const nbc_precision_words[];
extern const char *const nbc_kernel_words[];
extern const char *const nbc_method_words[];

enum { NBC_MAX_LISTED_DEVICES = 64 };

typedef struct {
    int count; /* 0 for auto */
    int index[NBC_MAX_LISTED_DEVICES];
} nbc_device_list;

/* What all ranks must agree on. */
typedef struct {
    int precision, kernel, distribute, magnetic, reproducible, method, leaf_size;
    double core_size, scale, tolerance, field_rounding;
} nbc_physics;

typedef struct {
    nbc_physics physics;
    int backend, block_size, threads, no_tensor_cores;
    nbc_device_list devices;
    double memory_limit, evaluations;
} nbc_options;

typedef enum {
    NBC_CHOICE,
    NBC_CHOICE_OR_AUTO,
    NBC_FLAG,
    NBC_WHOLE,
    NBC_NUMBER,
    NBC_BYTES,
    NBC_DEVICES
} nbc_option_type;

/* Where and how an option is kept in some struct: an int for all but NBC_NUMBER and NBC_BYTES. */
typedef struct {
    const char *name;
    nbc_option_type type;
    bool zero_too;
    size_t offset;
    const char *const *words;
    double lowest, highest, multiple_of;
    const char *wants; /* for numbers: the rule in words */
} nbc_option;

/* `table` ends with a NULL name. */
nbc_status nbc_parse_option(const nbc_option *table, void *options, const char *name,
                            const char *value, nbc_error *error);
nbc_status nbc_parse_number_option(const nbc_option *table, void *options, const char *name,
                                   double value, nbc_error *error);

/* Whether two names are the same but for letter case, padding, and '-' for '_'. */
bool nbc_same_word(const char *text, const char *word);

extern const nbc_option nbc_solver_options[];
extern const nbc_options nbc_default_options;

/* The name of an option on which the two differ, or NULL. */
const char *nbc_option_difference(const nbc_option *table, size_t count, const void *a,
                                  const void *b);
const char *nbc_physics_difference(const nbc_physics *a, const nbc_physics *b);

#endif
