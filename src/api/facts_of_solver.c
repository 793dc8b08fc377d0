/* Where in a solver or a stepper each fact comes from. */
#include "api/facts.h"
#include "step/stepper.h"

nbc_solver_facts nbc_facts_of_solver(const nbc_solver *solver) {
    const nbc_facts *last = &solver->facts;
    const nbc_device *device = solver->device;
    const nbc_plan *plan = &solver->plan;
    nbc_solver_facts facts = {0};
    if (last->are_known) {
        facts = (nbc_solver_facts){
            .is_prepared = true,
            .backend = device->backend->name,
            .device_name = device->info.name,
            .device_id = device->info.id,
            .device_kind = nbc_device_kind_word(device->info.kind),
            .precision = nbc_precision_words[plan->variant.is_double],
            .kernel = nbc_kernel_words[plan->variant.law],
            .method = nbc_method_words[plan->order > 0],
            .device = device->index,
            .devices = last->devices,
            .block_size = plan->shape.block_size,
            .tensor_cores = last->used_tensor_cores,
            .threads = solver->host->threads,
            .cores = solver->cores,
            .field_points = (double)plan->points,
            .interactions = plan->pairs,
            .order = plan->order,
            .levels = plan->order > 0 ? last->levels : 0,
            .tolerance = plan->tolerance,
            .sampled_error_curl = last->sampled_error[0],
            .sampled_error_potential = last->sampled_error[1],
            .sampled_error_gradient = last->sampled_error[2],
            .seconds_setup = last->setup,
            .seconds_exchange = last->exchange,
            .seconds_compute = last->compute,
            .seconds_device = last->device,
            .seconds_check = last->check,
        };
    }
    facts.memory_cap = solver->limits.memory;
    facts.memory_cap_group = solver->limits.memory_group;
    return facts;
}

nbc_stepper_facts nbc_facts_of_stepper(const nbc_stepper *stepper) {
    const nbc_step_options *options = &stepper->options;
    const nbc_baseline baseline = nbc_current_baseline(stepper);
    return (nbc_stepper_facts){
        .step = options->step,
        .particles = (double)nbc_state(stepper)->summary.count,
        .state_bytes = sizeof(double),
        .stages = options->model == NBC_VORTEX_MODEL ? 3 + (options->relaxation > 0) : 1,
        .began_single = stepper->began_single || options->began_single,
        .baseline_energy = baseline.energy,
        .baseline_impulse_x = baseline.impulse[0],
        .baseline_impulse_y = baseline.impulse[1],
        .baseline_impulse_z = baseline.impulse[2],
        .baseline_impulse_scale = baseline.impulse_scale,
    };
}

const char *nbc_warning(const nbc_solver *solver, int index) {
    return solver && index >= 0 && index < solver->facts.warnings ? solver->facts.warning[index]
                                                                  : NULL;
}
