/* What devices there are, and which one a rank takes. */
#include "core/solver.h"

#include <string.h>

static const char *const kind_words[] = {"gpu", "cpu", "other"};

const char *nbc_device_kind_word(nbc_device_kind kind) {
    return kind_words[kind];
}

static nbc_status count_all(nbc_solver *solver, int backend, int *count) {
    *count = 0;
    if (!nbc_backends[backend])
        return NBC_FAIL(&solver->error, "this build was configured without %s",
                        nbc_backend_words[backend]);
    return nbc_backends[backend]->count(count, &solver->error);
}

/* The preferred devices are the first ones: the GPUs, or all if there is none. */
nbc_status nbc_count_devices(nbc_solver *solver, int backend, int *all, int *preferred,
                             bool *are_gpus) {
    NBC_TRY(count_all(solver, backend, all));
    int gpus = backend == NBC_CUDA_BACKEND ? *all : 0;
    for (; gpus < *all; gpus++) {
        nbc_device_info info;
        NBC_TRY(nbc_backends[backend]->describe(gpus, &info, &solver->error));
        if (info.kind != NBC_GPU_DEVICE) break;
    }
    *are_gpus = gpus > 0;
    *preferred = gpus > 0 ? gpus : *all;
    return NBC_OK;
}

/* Ranks go by their number within the node, modulo the devices that they see, which is right both
 * when they see all of a node's GPUs and when the launcher has bound each to its own. */
static int device_for(int local_rank, int preferred, const nbc_device_list *listed) {
    return listed->count > 0 ? listed->index[local_rank % listed->count] : local_rank % preferred;
}

static nbc_status check_index(nbc_solver *solver, int backend, int index, int count) {
    if (index >= 0 && index < count) return NBC_OK;
    return NBC_REFUSE(&solver->error, "there is no %s device %d: there %s %d, counting from 0",
                      nbc_backend_words[backend], index, count == 1 ? "is" : "are", count);
}

nbc_status nbc_pick_device(nbc_solver *solver, int backend, int local_rank, int *index) {
    int all = 0;
    int preferred = 0;
    bool are_gpus = false;
    NBC_TRY(nbc_count_devices(solver, backend, &all, &preferred, &are_gpus));
    *index = device_for(local_rank, preferred, &solver->options.devices);
    return check_index(solver, backend, *index, all);
}

static nbc_status find_backend(nbc_solver *solver, const char *name, const void *answer,
                               int *backend) {
    NBC_TRY(nbc_enter(solver));
    if (!name || !answer)
        return NBC_REFUSE(&solver->error,
                          "the back end's name or the place for the answer is NULL");
    for (*backend = 0; *backend < NBC_BACKENDS; ++*backend) {
        if (nbc_same_word(name, nbc_backend_words[*backend])) return NBC_OK;
    }
    return NBC_REFUSE(&solver->error, "the back end must be cuda, opencl or cpu, not \"%.100s\"",
                      name);
}

nbc_status nbc_device_count(nbc_solver *solver, const char *backend, int *count) {
    int which = 0;
    if (count) *count = 0;
    NBC_TRY(find_backend(solver, backend, count, &which));
    return count_all(solver, which, count);
}

nbc_status nbc_device_text(nbc_solver *solver, const char *backend, int index, const char *name,
                           const char **value) {
    int which = 0;
    int count = 0;
    nbc_device_info info;
    NBC_TRY(find_backend(solver, backend, value, &which));
    if (!name) return NBC_REFUSE(&solver->error, "the name is NULL");
    NBC_TRY(count_all(solver, which, &count));
    NBC_TRY(check_index(solver, which, index, count));
    NBC_TRY(nbc_backends[which]->describe(index, &info, &solver->error));

    char memory[32];
    (void)snprintf(memory, sizeof memory, "%zu", info.memory);
    const char *const answers[][2] = {{"name", info.name},
                                      {"id", info.id},
                                      {"kind", kind_words[info.kind]},
                                      {"double", info.has_double ? "true" : "false"},
                                      {"memory", memory}};
    for (size_t a = 0; a < NBC_COUNT_OF(answers); a++) {
        if (!nbc_same_word(name, answers[a][0])) continue;
        (void)snprintf(solver->text, sizeof solver->text, "%s", answers[a][1]);
        *value = solver->text;
        return NBC_OK;
    }
    return NBC_REFUSE(&solver->error,
                      "a device has a name, id, kind, double and memory, but no \"%.100s\"", name);
}

nbc_status nbc_device_for_rank(nbc_solver *solver, const char *backend, int local_rank,
                               int *index) {
    int which = 0;
    NBC_TRY(find_backend(solver, backend, index, &which));
    if (local_rank < 0) return NBC_REFUSE(&solver->error, "the rank %d is negative", local_rank);
    return nbc_pick_device(solver, which, local_rank, index);
}
