#include "data/systems.h"

#include "data/input.h"

static const int64_t *starts(const nbc_systems *systems) {
    return systems->starts.handle;
}

nbc_status nbc_take_systems(nbc_context *context, nbc_systems *systems, int64_t count,
                            const int64_t *size) {
    NBC_TRY(nbc_check_count(context, "system", count));
    if (count > 0 && !size) return NBC_REFUSE(&context->error, "the systems' sizes are NULL");
    int64_t total = 0;
    for (int64_t s = 0; s < count; s++) {
        if (size[s] < 0 || size[s] > INT64_MAX - total) {
            return NBC_REFUSE(&context->error, "system %lld cannot have the size %lld",
                              (long long)s, (long long)size[s]);
        }
        total += size[s];
    }
    nbc_buffer *kept = &systems->starts;
    const size_t bytes = (size_t)(count + 1) * sizeof total;
    if (kept->capacity < bytes) {
        nbc_buffer larger = {0};
        NBC_TRY(nbc_reserve(&larger, context->host, bytes));
        nbc_release(kept);
        *kept = larger;
    }
    int64_t *start = kept->handle;
    start[0] = 0;
    systems->pairs = 0;
    for (int64_t s = 0; s < count; s++) {
        start[s + 1] = start[s] + size[s];
        systems->pairs += (double)size[s] * (double)size[s];
    }
    systems->count = count;
    systems->version = nbc_new_version(context);
    return NBC_OK;
}

nbc_range nbc_system_rows(const nbc_systems *systems, int64_t system) {
    return (nbc_range){starts(systems)[system],
                       starts(systems)[system + 1] - starts(systems)[system]};
}

nbc_status nbc_check_system_sizes(nbc_context *context, const nbc_systems *systems,
                                  int64_t particles) {
    if (systems->count == 0 || starts(systems)[systems->count] == particles) return NBC_OK;
    return NBC_REFUSE(&context->error,
                      "the systems' sizes add up to %lld, but there are %lld particles",
                      (long long)starts(systems)[systems->count], (long long)particles);
}

nbc_range nbc_system_of(const nbc_systems *systems, int64_t row) {
    int64_t low = 0;
    int64_t high = systems->count;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(starts(systems)[middle] <= row ? &low : &high) = middle;
    }
    return nbc_system_rows(systems, low);
}
