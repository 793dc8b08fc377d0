/* A solver's life and options. */
#include "core/solver.h"

#include "config.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#endif

const char *nbc_version(void) {
    return PACKAGE_VERSION;
}

double nbc_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void count_cores(nbc_solver *solver) {
    solver->cores = 1;
#ifdef _OPENMP
    solver->cores = omp_get_num_procs();
#endif
    /* A container may be allowed less time than the cores that it sees would give. */
    const int cores = (int)fmin(solver->cores, ceil(solver->limits.cores));
    solver->default_threads = (int)nbc_max(1, cores / solver->comm.core_sharers);
#ifdef _OPENMP
    if (getenv("OMP_NUM_THREADS")) solver->default_threads = omp_get_max_threads();
#endif
}

static nbc_status reserve_ranks(nbc_solver *solver, int ranks) {
    /* Both are made before either is given up, so that a failure leaves the solver usable. */
    nbc_buffer made[2] = {{0}};
    nbc_status status = nbc_reserve(&made[0], solver->host, (size_t)ranks * sizeof(nbc_census));
    if (status == NBC_OK)
        status = nbc_reserve(&made[1], solver->host, (size_t)ranks * sizeof(nbc_vote));
    nbc_release_all(status == NBC_OK ? &solver->on_host[NBC_CENSUS_BUFFER] : made, 2);
    if (status != NBC_OK) return status;
    solver->on_host[NBC_CENSUS_BUFFER] = made[0];
    solver->on_host[NBC_VOTES_BUFFER] = made[1];
    return NBC_OK;
}

nbc_status nbc_create(nbc_solver **created) {
    if (!created) return NBC_ERROR_ARGUMENT;
    nbc_solver *solver = calloc(1, sizeof *solver);
    *created = NULL;
    if (!solver) return NBC_ERROR_RUNTIME;
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        solver->facts.sampled_error[output] = NAN;
    }
    solver->comm = (nbc_comm){.size = 1, .core_sharers = 1};
    for (int kind = 0; kind < NBC_HELD_SETS; kind++) {
        solver->sets[kind].kind = kind;
    }
    solver->limits = nbc_read_cgroup_limits("");
    count_cores(solver);
    if (nbc_set_default_options(nbc_solver_options, &solver->options, &solver->error) != NBC_OK ||
        nbc_cpu_backend.open(0, &solver->host, &solver->error) != NBC_OK ||
        reserve_ranks(solver, 1) != NBC_OK) {
        nbc_destroy(solver);
        return NBC_ERROR_RUNTIME;
    }
    *created = solver;
    return NBC_OK;
}

void nbc_destroy(nbc_solver *solver) {
    if (!solver) return;
    for (int kind = 0; kind < NBC_HELD_SETS; kind++) {
        nbc_release_set(&solver->sets[kind]);
        if (kind < NBC_SOURCE_KINDS) nbc_release_set(&solver->gathered[kind]);
    }
    nbc_stop_device(solver);
    nbc_release_all(solver->on_host, NBC_HOST_BUFFERS);
    if (solver->host) nbc_cpu_backend.close(solver->host);
    if (solver->comm.destroy) solver->comm.destroy(&solver->comm);
    free(solver->fmm);
    free(solver);
}

const char *nbc_message(const nbc_solver *solver) {
    return solver ? solver->error.message : "the solver is NULL";
}

nbc_status nbc_enter(nbc_solver *solver) {
    if (!solver) return NBC_ERROR_ARGUMENT;
    solver->error.message[0] = '\0';
    solver->host->threads =
        solver->options.threads ? solver->options.threads : solver->default_threads;
    return NBC_OK;
}

void nbc_warn(nbc_solver *solver, const char *format, ...) {
    nbc_facts *facts = &solver->facts;
    if (facts->warnings == NBC_MAX_WARNINGS) return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(facts->warning[facts->warnings++], sizeof *facts->warning, format, arguments);
    va_end(arguments);
}

/* A stepper keeps a core size for each particle, which would hide a new value of the option. */
static nbc_status follow_option(nbc_solver *solver, const char *name) {
    nbc_set_summary *particles = &solver->sets[NBC_PARTICLES].summary;
    if (!nbc_same_word(name, "core_size") && !nbc_same_word(name, "epsilon")) return NBC_OK;
    solver->cores_have_evolved = false;
    if (particles->column[NBC_CORES].version == solver->stepped_cores) {
        particles->column[NBC_CORES].is_given = false;
        particles->column[NBC_CORES].version++;
    }
    return NBC_OK;
}

nbc_status nbc_set_option(nbc_solver *solver, const char *name, const char *value) {
    NBC_TRY(nbc_enter(solver));
    NBC_TRY(nbc_parse_option(nbc_solver_options, &solver->options, name, value, &solver->error));
    return follow_option(solver, name);
}

nbc_status nbc_set_number(nbc_solver *solver, const char *name, double value) {
    NBC_TRY(nbc_enter(solver));
    NBC_TRY(
        nbc_parse_number_option(nbc_solver_options, &solver->options, name, value, &solver->error));
    return follow_option(solver, name);
}

nbc_status nbc_set_progress(nbc_solver *solver, nbc_progress_function function, void *context) {
    NBC_TRY(nbc_enter(solver));
    solver->pace.function = function;
    solver->pace.context = context;
    return NBC_OK;
}

nbc_status nbc_set_stream(nbc_solver *solver, void *cuda_stream) {
    NBC_TRY(nbc_enter(solver));
    solver->stream = cuda_stream;
    return NBC_OK;
}

nbc_error *nbc_private_error(nbc_solver *solver) {
    return &solver->error;
}

nbc_status nbc_private_make_room(nbc_solver *solver, int ranks) {
    if (solver->comm.state)
        return NBC_REFUSE(&solver->error, "this solver already has a communicator");
    return reserve_ranks(solver, ranks);
}

void nbc_private_join(nbc_solver *solver, const nbc_comm *comm) {
    solver->comm = *comm;
    solver->facts.are_known = false;
    solver->device_options.backend = NBC_AUTO - 1; /* choose again, by the rank within the node */
    count_cores(solver);
}
