#include "runtime/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#endif

const char *const nbc_backend_words[] = {"cuda", "opencl", "cpu", "fastest", NULL};

double nbc_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

uint64_t nbc_new_version(nbc_context *context) {
    return ++context->last_version;
}

static void count_cores(nbc_context *context) {
    context->cores = 1;
#ifdef _OPENMP
    context->cores = omp_get_num_procs();
#endif
    /* A container may be allowed less time than the cores that it sees would give. */
    const int cores = (int)fmin(context->cores, ceil(context->limits.cores));
    context->default_threads = (int)nbc_max(1, cores / context->comm.core_sharers);
#ifdef _OPENMP
    if (getenv("OMP_NUM_THREADS")) context->default_threads = omp_get_max_threads();
#endif
}

/* Both buffers are made before either is given up, so that a failure leaves the context usable. */
nbc_status nbc_reserve_for_ranks(nbc_context *context, int ranks) {
    nbc_buffer made[2] = {{0}};
    nbc_status status = nbc_reserve(&made[0], context->host, (size_t)ranks * sizeof(nbc_vote));
    if (status == NBC_OK)
        status = nbc_reserve(&made[1], context->host, (size_t)ranks * NBC_LARGEST_RECORD);
    if (status != NBC_OK) {
        NBC_RELEASE_ALL(made);
        return status;
    }
    NBC_RELEASE_ALL(context->of_ranks);
    context->of_ranks.votes = made[0];
    context->of_ranks.records = made[1];
    return NBC_OK;
}

void nbc_join_ranks(nbc_context *context, const nbc_comm *comm) {
    context->comm = *comm;
    context->chosen_by.backend = NBC_AUTO - 1; /* choose again, by the rank within the node */
    count_cores(context);
}

nbc_status nbc_open_context(nbc_context *context) {
    context->limits = nbc_read_cgroup_limits("");
    nbc_join_ranks(context, &(nbc_comm){.size = 1, .core_sharers = 1});
    NBC_TRY(nbc_cpu_backend.open(0, &context->host, &context->error));
    return nbc_reserve_for_ranks(context, 1);
}

void nbc_close_context(nbc_context *context) {
    (void)nbc_stop_device(context);
    nbc_release(&context->staging);
    nbc_release(&context->host_surveys);
    NBC_RELEASE_ALL(context->of_ranks);
    if (context->host) nbc_cpu_backend.close(context->host);
    if (context->comm.destroy) context->comm.destroy(&context->comm);
}

void nbc_enter_context(nbc_context *context, const nbc_device_options *options) {
    context->error.message[0] = '\0';
    context->options = *options;
    context->host->threads = options->threads ? options->threads : context->default_threads;
    if (context->device) context->device->threads = context->host->threads;
    context->progress.span = (nbc_span){0, 1};
    context->progress.last_call = nbc_now();
}

void nbc_add_tenant(nbc_context *context, nbc_tenant *tenant) {
    tenant->next = context->tenants;
    context->tenants = tenant;
}

void nbc_remove_tenant(nbc_context *context, const nbc_tenant *tenant) {
    nbc_tenant **link = &context->tenants;
    while (*link && *link != tenant) {
        link = &(*link)->next;
    }
    if (*link) *link = tenant->next;
}

nbc_status nbc_stop_device(nbc_context *context) {
    for (const nbc_tenant *tenant = context->tenants; tenant; tenant = tenant->next) {
        NBC_TRY(tenant->vacate(tenant->owner));
    }
    NBC_RELEASE_ALL(context->scratch);
    memset(&context->known, 0, sizeof context->known);
    if (context->device && context->device != context->host)
        context->device->backend->close(context->device);
    context->device = NULL;
    return NBC_OK;
}

size_t nbc_memory_budget(const nbc_context *context) {
    const double limit = context->options.memory_limit;
    return (size_t)fmin(limit > 0 ? limit : INFINITY, 0.8 * (double)context->device->info.memory);
}

size_t nbc_other_caches(const nbc_context *context, const nbc_tenant *self) {
    size_t bytes = 0;
    for (const nbc_tenant *tenant = context->tenants; tenant; tenant = tenant->next) {
        if (tenant != self && tenant->cached_bytes) bytes += tenant->cached_bytes(tenant->owner);
    }
    return bytes;
}

nbc_status nbc_evict_other_caches(nbc_context *context, const nbc_tenant *self) {
    for (const nbc_tenant *tenant = context->tenants; tenant; tenant = tenant->next) {
        if (tenant != self && tenant->cached_bytes) NBC_TRY(tenant->vacate(tenant->owner));
    }
    return NBC_OK;
}

nbc_status nbc_may_use_tensor_cores(nbc_context *context, bool is_double, bool *may) {
    nbc_device *device = context->device;
    *may = false;
    if (!device->backend->has_tensor_cores || context->options.no_tensor_cores) return NBC_OK;
    bool *answer = &context->known.has_tensor_cores[is_double].answer;
    if (!context->known.has_tensor_cores[is_double].is_known)
        NBC_TRY(device->backend->has_tensor_cores(device, is_double, answer));
    context->known.has_tensor_cores[is_double].is_known = true;
    *may = *answer;
    return NBC_OK;
}
