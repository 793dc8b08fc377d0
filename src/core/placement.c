/* Choosing, starting and stopping the solver's device. */
#include "core/solver.h"

#include <string.h>

/* A model, not a timing, so that the same input takes the same device every time: a core's rate for
 * the curl in single precision, and what starting a GPU and each evaluation on it cost at least.
 * They are fitted to the benchmark's `scaling` and `cuda` sections. */
static const double core_pairs_per_second = 1.1e9;
static const double gpu_start_seconds = 0.15;
static const double gpu_evaluation_seconds = 1.3e-4;

double nbc_model_gpu_saving(const nbc_solver *solver, double pairs, int mode, bool is_double) {
    const double weight = (is_double ? 2.5 : 1) * (mode & NBC_WITH_GRADIENT ? 2.5 : 1);
    return pairs * weight / (core_pairs_per_second * solver->host->threads) -
           gpu_evaluation_seconds;
}

void nbc_stop_device(nbc_solver *solver) {
    nbc_clear_fmm(solver->fmm);
    nbc_release_all(solver->on_device.buffer, NBC_DEVICE_BUFFERS);
    solver->on_device = (nbc_device_state){0};
    if (solver->device && solver->device != solver->host)
        solver->device->backend->close(solver->device);
    solver->device = NULL;
    solver->facts.are_known = false;
}

static bool is_running(const nbc_solver *solver, int backend, int index) {
    return solver->device && solver->device->backend == nbc_backends[backend] &&
           solver->device->index == index;
}

/* What was kept on the old device moves to the host first. */
static nbc_status switch_to(nbc_solver *solver, int backend, int index) {
    if (!is_running(solver, backend, index)) {
        int all = 0;
        int preferred = 0;
        bool are_gpus = false;
        NBC_TRY(nbc_count_devices(solver, backend, &all, &preferred, &are_gpus));
        for (int kind = 0; kind < NBC_HELD_SETS; kind++) {
            NBC_TRY(nbc_move_set(&solver->sets[kind], solver->host,
                                 &solver->on_host[NBC_STAGING_BUFFER]));
        }
        nbc_stop_device(solver);
        solver->facts.devices = preferred;
        if (backend == NBC_CPU_BACKEND) {
            solver->device = solver->host;
        } else {
            NBC_TRY(nbc_backends[backend]->open(index, &solver->device, &solver->error));
        }
    }
    solver->device_options = solver->options;
    return NBC_OK;
}

static bool options_chose_device(const nbc_solver *solver) {
    return solver->device && solver->device_options.backend == solver->options.backend &&
           memcmp(&solver->device_options.devices, &solver->options.devices,
                  sizeof solver->options.devices) == 0;
}

static int first_with_gpu(nbc_solver *solver) {
    int backend = 0;
    for (; backend < NBC_CPU_BACKEND; backend++) {
        int all = 0;
        int preferred = 0;
        bool are_gpus = false;
        if (nbc_count_devices(solver, backend, &all, &preferred, &are_gpus) == NBC_OK && are_gpus)
            break;
    }
    solver->error.message[0] = '\0';
    return backend;
}

static nbc_status explain_absence(nbc_solver *solver, int backend, nbc_status status) {
    if (status != NBC_ERROR_RUNTIME) return status;
    const nbc_error reason = solver->error;
    return NBC_FAIL(&solver->error, "the %s back end is not available: %.800s",
                    nbc_backend_words[backend], reason.message);
}

static nbc_status start_device(nbc_solver *solver, bool gpu_repays) {
    int backend = solver->options.backend;
    int index = 0;
    if (backend == NBC_FASTEST && !gpu_repays) return switch_to(solver, NBC_CPU_BACKEND, 0);
    if (backend == NBC_AUTO || backend == NBC_FASTEST) backend = first_with_gpu(solver);
    NBC_TRY(explain_absence(solver, backend,
                            nbc_pick_device(solver, backend, solver->comm.local_rank, &index)));
    return switch_to(solver, backend, index);
}

nbc_status nbc_start_device(nbc_solver *solver, double gpu_saving) {
    const bool gpu_repays = gpu_saving * solver->options.evaluations > gpu_start_seconds;
    const bool has_outgrown_cpu =
        solver->options.backend == NBC_FASTEST && solver->device == solver->host && gpu_repays;
    if (options_chose_device(solver) && !has_outgrown_cpu) return NBC_OK;
    const double start = nbc_now();
    const nbc_status status = start_device(solver, gpu_repays);
    solver->facts.setup += nbc_now() - start;
    return status;
}

/* The first CUDA array decides the device, unless the options do. Later ones must be there too. */
static nbc_status follow_array(nbc_solver *solver, const void *pointer) {
    const nbc_backend *cuda = nbc_backends[NBC_CUDA_BACKEND];
    const int asked = solver->options.backend;
    if (asked == NBC_OPENCL_BACKEND || asked == NBC_CPU_BACKEND) {
        return NBC_REFUSE(&solver->error, "an array is on a CUDA device, but the back end is %s",
                          nbc_backend_words[asked]);
    }
    const bool is_settled = options_chose_device(solver) && solver->device->backend == cuda;
    int wanted = is_settled ? solver->device->index : 0;
    int index = 0;
    if (!is_settled)
        NBC_TRY(explain_absence(
            solver, NBC_CUDA_BACKEND,
            nbc_pick_device(solver, NBC_CUDA_BACKEND, solver->comm.local_rank, &wanted)));
    NBC_TRY(cuda->locate(pointer, &index, &solver->error));
    if (index != wanted && (is_settled || solver->options.devices.count > 0)) {
        return NBC_REFUSE(&solver->error,
                          "an array is on CUDA device %d, but the solver is on device %d", index,
                          wanted);
    }
    return switch_to(solver, NBC_CUDA_BACKEND, index);
}

nbc_status nbc_start_device_of(nbc_solver *solver, const void *cuda_pointer) {
    const nbc_device *before = solver->device;
    const double start = nbc_now();
    const nbc_status status = follow_array(solver, cuda_pointer);
    if (solver->device != before) solver->facts.setup += nbc_now() - start;
    return status;
}
