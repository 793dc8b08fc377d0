#include "app/common/results.h"

#include <stdlib.h>
#include <string.h>

int64_t results_bytes(int outputs, enum real_type type) {
    int64_t bytes = 0;
    for (int kind = 0; kind < OUTPUT_KINDS; kind++)
        if (outputs & 1 << kind) bytes += row_bytes(output_role(kind), type);
    return bytes;
}

bool results_allocate(struct results *results, struct job *job, int outputs, enum real_type type,
                      int64_t points) {
    results_free(results);
    *results = (struct results){.type = type};
    for (int kind = 0; kind < OUTPUT_KINDS; kind++)
        if (outputs & 1 << kind)
            results->values[kind] =
                allocate(points, row_bytes(output_role(kind), type), "the result", &job->error);
    return job_agree(job);
}

static nbc_array array_of(const struct results *results, int kind) {
    return host_array(results->values[kind], results->type);
}

bool results_evaluate(struct results *results, struct job *job, nbc_solver *solver,
                      struct error *unmet) {
    const nbc_status status =
        nbc_evaluate(solver, array_of(results, 0), array_of(results, 1), array_of(results, 2));
    if (status != NBC_ERROR_TOLERANCE) return solver_did(job, solver, status);
    record_failure(unmet, EXIT_ACCURACY, "%s", nbc_message(solver));
    return true;
}

void results_narrow(struct results *results, int64_t points) {
    for (int kind = 0; kind < OUTPUT_KINDS; kind++) {
        char *bytes = results->values[kind];
        for (int64_t i = 0; bytes && i < points * role_columns(output_role(kind)); i++) {
            const float value = (float)get_real(bytes, REAL64, i);
            memcpy(bytes + i * REAL32, &value, sizeof value);
        }
    }
    results->type = REAL32;
}

bool results_evaluate_plainly(struct results *results, struct job *job, nbc_solver *solver,
                              int64_t count, const int64_t *rows) {
    return solver_did(job, solver,
                      nbc_evaluate_reference(solver, count, rows, array_of(results, 0),
                                             array_of(results, 1), array_of(results, 2)));
}

void results_free(struct results *results) {
    for (int kind = 0; kind < OUTPUT_KINDS; kind++)
        free(results->values[kind]);
}
