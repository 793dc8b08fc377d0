/* The outputs at this rank's field points. */
#ifndef APP_RESULTS_H
#define APP_RESULTS_H

#include "app/solver.h"

/* Output k has the bit 1 << k in a problem's `outputs`. */
enum { OUTPUT_KINDS = 3 };

struct results {
    enum real_type type;
    void *values[OUTPUT_KINDS]; /* NULL if not wanted */
};

static inline enum role output_role(int kind) {
    return (enum role)(ROLE_CURL + kind);
}

const char *output_name(int kind);

/* For one field point. */
int64_t results_bytes(int outputs, enum real_type type);

/* Collective. */
bool results_allocate(struct results *results, struct job *job, int outputs, enum real_type type,
                      int64_t points);

/* By the tuned sum; by the plain one, at the points that `rows` lists (NULL: the first `count`).
 * Collective. */
bool results_evaluate(struct results *results, struct job *job, nbc_solver *solver);
bool results_evaluate_plainly(struct results *results, struct job *job, nbc_solver *solver,
                              int64_t count, const int64_t *rows);

void results_free(struct results *results);

#endif
