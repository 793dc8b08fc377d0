/* What a caller can ask about the last evaluation. */
#include "core/solver.h"

static nbc_status begin_question(nbc_solver *solver, const char *name, const void *answer) {
    NBC_TRY(nbc_enter(solver));
    if (!name || !answer)
        return NBC_REFUSE(&solver->error, "the name or the place for the answer is NULL");
    if (!solver->facts.are_known)
        return NBC_REFUSE(
            &solver->error,
            "nothing is known of \"%.100s\" before a successful nbc_prepare or nbc_evaluate", name);
    return NBC_OK;
}

nbc_status nbc_get_text(nbc_solver *solver, const char *name, const char **value) {
    NBC_TRY(begin_question(solver, name, value));
    const nbc_device *device = solver->device;
    const nbc_plan *plan = &solver->plan;
    const char *const answers[][2] = {
        {"backend", device->backend->name},
        {"device_name", device->info.name},
        {"device_id", device->info.id},
        {"device_kind", nbc_device_kind_word(device->info.kind)},
        {"precision", nbc_precision_words[plan->variant.is_double]},
        {"kernel", nbc_kernel_words[plan->variant.law]},
        {"method", nbc_method_words[plan->order > 0]},
    };
    for (size_t a = 0; a < NBC_COUNT_OF(answers); a++) {
        if (!nbc_same_word(name, answers[a][0])) continue;
        *value = answers[a][1];
        return NBC_OK;
    }
    return NBC_REFUSE(&solver->error, "there is no text called \"%.100s\"", name);
}

nbc_status nbc_get_number(nbc_solver *solver, const char *name, double *value) {
    const bool is_cap = name && nbc_same_word(name, "memory_cap");
    if (solver && value && (is_cap || (name && nbc_same_word(name, "memory_cap_group")))) {
        *value = is_cap ? solver->limits.memory : solver->limits.memory_group;
        return nbc_enter(solver);
    }
    NBC_TRY(begin_question(solver, name, value));
    const nbc_facts *facts = &solver->facts;
    const struct {
        const char *name;
        double value;
    } answers[] = {
        {"device", solver->device->index},
        {"devices", facts->devices},
        {"block_size", solver->plan.shape.block_size},
        {"tensor_cores", facts->used_tensor_cores},
        {"threads", solver->host->threads},
        {"cores", solver->cores},
        {"field_points", (double)solver->plan.points},
        {"interactions", solver->plan.pairs},
        {"order", solver->plan.order},
        {"levels", solver->plan.order > 0 ? facts->levels : 0},
        {"tolerance", solver->plan.tolerance},
        {"sampled_error_curl", facts->sampled_error[0]},
        {"sampled_error_potential", facts->sampled_error[1]},
        {"sampled_error_gradient", facts->sampled_error[2]},
        {"seconds_setup", facts->setup},
        {"seconds_exchange", facts->exchange},
        {"seconds_compute", facts->compute},
        {"seconds_device", facts->device},
        {"seconds_check", facts->check},
    };
    for (size_t a = 0; a < NBC_COUNT_OF(answers); a++) {
        if (!nbc_same_word(name, answers[a].name)) continue;
        *value = answers[a].value;
        return NBC_OK;
    }
    return NBC_REFUSE(&solver->error, "there is no number called \"%.100s\"", name);
}

const char *nbc_warning(const nbc_solver *solver, int index) {
    return solver && index >= 0 && index < solver->facts.warnings ? solver->facts.warning[index]
                                                                  : NULL;
}
