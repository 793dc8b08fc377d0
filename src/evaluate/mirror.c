#include "evaluate/mirror.h"

#include "runtime/collective.h"

enum { MIRRORS_IN_BUDGET = 16 };

void nbc_release_mirror(nbc_mirror *mirror) {
    nbc_release_set(&mirror->particles);
    NBC_RELEASE_ALL(mirror->outputs);
}

static bool has_room(const nbc_context *context, const nbc_plan *plan, size_t bytes) {
    return plan->all_have_double && bytes > 0 && context->options.memory_limit == 0 &&
           bytes < nbc_memory_budget(context) / MIRRORS_IN_BUDGET;
}

nbc_status nbc_mirror_particles(nbc_context *context, nbc_mirror *mirror, const nbc_plan *plan,
                                const nbc_set **particles) {
    const double start = nbc_now();
    nbc_status status = NBC_OK;
    size_t bytes = 0;
    for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
        bytes += nbc_column_bytes(*particles, c);
    }
    if (plan->order > 0 && nbc_set_device(*particles) != context->device &&
        has_room(context, plan, bytes)) {
        status = nbc_mirror_set(&mirror->particles, *particles, context->device, &context->staging);
        /* Otherwise the end of the upload would count as the sum's device time. */
        if (status == NBC_OK) status = nbc_finish(context->device);
        *particles = &mirror->particles;
    } else {
        nbc_release_set(&mirror->particles);
    }
    context->seconds.compute += nbc_now() - start;
    return plan->order > 0 ? nbc_agree(context, status) : NBC_OK;
}

/* None, if it is absent or already on the device. */
static size_t bytes_to_mirror(const nbc_context *context, int64_t points, nbc_view output) {
    if (!output.device || output.device == context->device) return 0;
    return (size_t)(points * output.columns) * nbc_real_size(output.layout.is_double);
}

nbc_status nbc_mirror_outputs(nbc_context *context, nbc_mirror *mirror, const nbc_plan *plan,
                              int64_t points, const nbc_view outputs[NBC_OUTPUTS],
                              nbc_view near[NBC_OUTPUTS]) {
    nbc_status status = NBC_OK;
    size_t all_bytes = 0;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        all_bytes += bytes_to_mirror(context, points, outputs[output]);
    }
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        const nbc_view own = near[output] = outputs[output];
        const size_t bytes = bytes_to_mirror(context, points, own);
        if (bytes == 0 || !has_room(context, plan, all_bytes)) {
            nbc_release(&mirror->outputs[output]);
            continue;
        }
        status = nbc_reserve(&mirror->outputs[output], context->device, bytes);
        near[output] = nbc_view_of(&mirror->outputs[output], own.layout.is_double, own.columns);
    }
    return nbc_agree(context, status);
}

nbc_status nbc_fetch_outputs(nbc_context *context, int64_t points,
                             const nbc_view outputs[NBC_OUTPUTS],
                             const nbc_view near[NBC_OUTPUTS]) {
    const double start = nbc_now();
    nbc_status status = NBC_OK;
    for (int output = 0; output < NBC_OUTPUTS && status == NBC_OK; output++) {
        if (near[output].device != outputs[output].device)
            status = nbc_copy(outputs[output], near[output], points, &context->staging);
    }
    context->seconds.compute += nbc_now() - start;
    return nbc_agree(context, status);
}
