/* What a time-stepping caller pays for each sum: new host arrays in, and a host array out. */
#include <nbody_curl.h>
#include <stdio.h>
#include <time.h>

enum { WARM_UP_CALLS = 2 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The mean over `calls`; negative after a failure. */
double seconds_per_evaluation(const char *backend, const char *kernel, double core_size, int count,
                              const float *position, const float *strength, const float *field,
                              float *curl, int calls);

double seconds_per_evaluation(const char *backend, const char *kernel, double core_size, int count,
                              const float *position, const float *strength, const float *field,
                              float *curl, int calls) {
    nbc_solver *solver = NULL;
    int failed = nbc_create(&solver) || nbc_set_option(solver, "backend", backend) ||
                 nbc_set_option(solver, "kernel", kernel) ||
                 nbc_set_number(solver, "core_size", core_size);
    double start = 0;
    for (int call = -WARM_UP_CALLS; call < calls && !failed; call++) {
        if (call == 0) start = now();
        failed = nbc_set_sources(solver, count, nbc_floats(position), nbc_floats(strength),
                                 nbc_none()) ||
                 nbc_set_field(solver, count, nbc_floats(field)) ||
                 nbc_evaluate(solver, nbc_floats(curl), nbc_none(), nbc_none());
    }
    double seconds = (now() - start) / calls;
    if (failed) fprintf(stderr, "%s\n", nbc_message(solver));
    nbc_destroy(solver);
    return failed ? -1 : seconds;
}
