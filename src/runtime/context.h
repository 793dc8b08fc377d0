/* What every sum runs in: a device, the other ranks, a memory budget and a progress callback. The
 * context holds no data of any problem. */
#ifndef NBC_RUNTIME_CONTEXT_H
#define NBC_RUNTIME_CONTEXT_H

#include "runtime/cgroup.h"
#include "runtime/comm.h"
#include "runtime/memory.h"

/* A choice is an index into its list of words; "auto" is -1. */
enum { NBC_AUTO = -1 };
enum { NBC_FASTEST = NBC_BACKENDS };
extern const char *const nbc_backend_words[];

enum { NBC_MAX_LISTED_DEVICES = 64 };

typedef struct {
    int count; /* 0 for auto */
    int index[NBC_MAX_LISTED_DEVICES];
} nbc_device_list;

/* The options that each rank may set for itself. */
typedef struct {
    int backend, block_size, threads, no_tensor_cores;
    nbc_device_list devices;
    double memory_limit, evaluations;
} nbc_device_options;

/* Whatever keeps buffers on the device between calls is a tenant of the context. */
typedef struct nbc_tenant nbc_tenant;
struct nbc_tenant {
    void *owner;
    /* Moves to the host what must outlast the device, and releases the rest. */
    nbc_status (*vacate)(void *owner);
    /* Only for a cache, which may also be vacated to make room for another. */
    size_t (*cached_bytes)(const void *owner);
    nbc_tenant *next;
};

/* A long call, such as a run of steps, gives each of its sums a span of its own progress. */
typedef struct {
    double start, share;
} nbc_span;

typedef struct {
    nbc_progress_function function;
    void *argument;
    nbc_span span;
    double done, total; /* of the sum at hand, in pairs */
    double last_call;
} nbc_progress;

typedef struct {
    double exchange, compute, device, check;
} nbc_seconds;

/* A loop that has passed its test keeps its shape, as asking the driver takes microseconds. */
typedef struct {
    bool is_tested;
    int block_size; /* the option that the shape is for */
    nbc_shape shape;
} nbc_tested_loop;

typedef struct {
    nbc_error error;
    nbc_device_options options;
    void *stream; /* the caller's, for CUDA arrays */
    nbc_cgroup_limits limits;
    int cores, default_threads;

    nbc_comm comm;
    bool raised_alarm;
    struct {
        nbc_buffer votes, records;
    } of_ranks; /* what collective.c gathers */

    nbc_device *host;
    nbc_device *device;           /* NULL until started; the host itself for the cpu back end */
    nbc_device_options chosen_by; /* the options that it was chosen under */
    int device_count;             /* of its kind */
    bool keeps_device;            /* a tenant cannot vacate, so `fastest` must not move to a GPU */
    nbc_tenant *tenants;

    /* Scratch space, which holds nothing from one function to the next. */
    nbc_buffer staging, host_surveys;
    struct {
        nbc_buffer landing, results, surveys, overflow_flag;
    } scratch; /* on the device */

    struct {
        double launch_pairs[2][NBC_LAWS][NBC_MODES]; /* how many to launch at once; 0 if unknown */
        nbc_tested_loop loops[2][NBC_LAWS][NBC_MODES][2]; /* dense, listed */
        struct {
            bool is_known, answer;
        } has_tensor_cores[2];
        bool flag_is_clear;
    } known; /* of the device */

    uint64_t last_version;
    nbc_progress progress;
    double setup_seconds; /* all so far */
    nbc_seconds seconds;  /* of the evaluation at hand */
} nbc_context;

/* `context` must be zeroed, and may not move afterwards. It can be closed even if this fails. */
nbc_status nbc_open_context(nbc_context *context);

/* The tenants must have left. */
void nbc_close_context(nbc_context *context);

/* Starts a public call. */
void nbc_enter_context(nbc_context *context, const nbc_device_options *options);

/* Joining other ranks takes two steps, so that they can agree in between that all have the room. */
nbc_status nbc_reserve_for_ranks(nbc_context *context, int ranks);
void nbc_join_ranks(nbc_context *context, const nbc_comm *comm);

void nbc_add_tenant(nbc_context *context, nbc_tenant *tenant);
void nbc_remove_tenant(nbc_context *context, const nbc_tenant *tenant);

/* Vacates every tenant, and closes the device. */
nbc_status nbc_stop_device(nbc_context *context);

/* The bytes that sums may take on the device. */
size_t nbc_memory_budget(const nbc_context *context);

/* The caches of all tenants but `self`: their bytes, and giving those back. */
size_t nbc_other_caches(const nbc_context *context, const nbc_tenant *self);
nbc_status nbc_evict_other_caches(nbc_context *context, const nbc_tenant *self);

nbc_status nbc_may_use_tensor_cores(nbc_context *context, bool is_double, bool *may);

double nbc_now(void);

/* A number that this context has not given before. It names a state of some data. */
uint64_t nbc_new_version(nbc_context *context);

#endif
