/* The public calls that list devices. */
#include "runtime/devices.h"
#include "api/solver.h"

static const char *const kind_words[] = {"gpu", "cpu", "other"};

const char *nbc_device_kind_word(nbc_device_kind kind) {
    return kind_words[kind];
}

static nbc_status find_backend(nbc_solver *solver, const char *name, const void *answer,
                               int *backend) {
    NBC_TRY(nbc_enter(solver));
    if (!name || !answer)
        return NBC_REFUSE(&solver->context.error,
                          "the back end's name or the place for the answer is NULL");
    for (*backend = 0; *backend < NBC_BACKENDS; ++*backend) {
        if (nbc_same_word(name, nbc_backend_words[*backend])) return NBC_OK;
    }
    return NBC_REFUSE(&solver->context.error,
                      "the back end must be cuda, opencl or cpu, not \"%.100s\"", name);
}

nbc_status nbc_device_count(nbc_solver *solver, const char *backend, int *count) {
    int which = 0;
    if (count) *count = 0;
    NBC_TRY(find_backend(solver, backend, count, &which));
    return nbc_count_devices(&solver->context, which, count);
}

nbc_status nbc_device_text(nbc_solver *solver, const char *backend, int index, const char *name,
                           const char **value) {
    int which = 0;
    nbc_device_info info;
    NBC_TRY(find_backend(solver, backend, value, &which));
    if (!name) return NBC_REFUSE(&solver->context.error, "the name is NULL");
    NBC_TRY(nbc_describe_device(&solver->context, which, index, &info));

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
    return NBC_REFUSE(&solver->context.error,
                      "a device has a name, id, kind, double and memory, but no \"%.100s\"", name);
}

nbc_status nbc_device_for_rank(nbc_solver *solver, const char *backend, int local_rank,
                               int *index) {
    int which = 0;
    NBC_TRY(find_backend(solver, backend, index, &which));
    if (local_rank < 0)
        return NBC_REFUSE(&solver->context.error, "the rank %d is negative", local_rank);
    return nbc_pick_device(&solver->context, which, local_rank, index);
}
