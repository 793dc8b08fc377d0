/* Item kernels that move particles. The state is always double, as a step may be far below the
 * rounding of a float, so they never run on a device that lacks the type. */
#ifndef NBC_KERNELS_STEP_H
#define NBC_KERNELS_STEP_H

#include "kernels/rows.h"
#include "physics/motion.h"

PHYSICS void load_row(GLOBAL const void *array, int64_t row, int width, wide *to) {
    UNROLL
    for (int c = 0; c < width; c++) {
        to[c] = ((GLOBAL const wide *)array)[row * width + c];
    }
}

PHYSICS void store_row(GLOBAL void *array, int64_t row, int width, const wide *from) {
    UNROLL
    for (int c = 0; c < width; c++) {
        ((GLOBAL wide *)array)[row * width + c] = from[c];
    }
}

/* A stage of low-storage Runge-Kutta: q <- keep q + dt f, y <- y + weight q.
 * Buffers: position, strength, core size, gradient, curl, q. */
PHYSICS void vortex_stage(const nbc_stage_job *job, int64_t i, item_buffers buffers) {
    wide state[VORTEX_STATE];
    wide gradient[9];
    wide velocity[3];
    wide rate[VORTEX_STATE];
    wide q[VORTEX_STATE] = {0, 0, 0, 0, 0, 0, 0};
    load_row(buffers.at[0], i, 3, state);
    load_row(buffers.at[1], i, 3, state + VORTEX_STRENGTH);
    load_row(buffers.at[2], i, 1, state + VORTEX_CORE);
    load_row(buffers.at[3], i, 9, gradient);
    load_row(buffers.at[4], i, 3, velocity);
    if (!job->is_first) load_row(buffers.at[5], i, VORTEX_STATE, q);
    UNROLL
    for (int a = 0; a < 3; a++) {
        velocity[a] += widen(job->freestream[a]);
    }
    vortex_rates(state, velocity, gradient, (int)job->is_reformulated, rate);
    UNROLL
    for (int c = 0; c < VORTEX_STATE; c++) {
        q[c] = widen(job->keep) * q[c] + widen(job->dt) * rate[c];
        state[c] += widen(job->weight) * q[c];
    }
    store_row(buffers.at[0], i, 3, state);
    store_row(buffers.at[1], i, 3, state + VORTEX_STRENGTH);
    store_row(buffers.at[2], i, 1, state + VORTEX_CORE);
    store_row(buffers.at[5], i, VORTEX_STATE, q);
}

/* What follows a step: relaxation and core spreading. Buffers as for vortex_stage. */
PHYSICS void vortex_settle(const nbc_settle_job *job, int64_t i, item_buffers buffers) {
    if (widen(job->relaxation) > 0) {
        wide strength[3];
        wide gradient[9];
        load_row(buffers.at[1], i, 3, strength);
        load_row(buffers.at[3], i, 9, gradient);
        relax_strength(strength, gradient, widen(job->relaxation));
        store_row(buffers.at[1], i, 3, strength);
    }
    if (widen(job->spread) > 0) {
        wide core = 0;
        load_row(buffers.at[2], i, 1, &core);
        core = hypot(core, widen(job->spread));
        store_row(buffers.at[2], i, 1, &core);
    }
}

/* Buffers: position, velocity, each particle's system (int32), and each system's acceleration and
 * half width. */
PHYSICS void ballistic_step(const nbc_ballistic_job *job, int64_t item, item_buffers buffers) {
    const int64_t i = job->first + item;
    wide x[3];
    wide v[3];
    wide box[4];
    load_row(buffers.at[0], i, 3, x);
    load_row(buffers.at[1], i, 3, v);
    load_row(buffers.at[3], ((GLOBAL const int32_t *)buffers.at[2])[i], 4, box);
    UNROLL
    for (int a = 0; a < 3; a++) {
        fly(&x[a], &v[a], box[a], box[3], widen(job->dt));
    }
    store_row(buffers.at[0], i, 3, x);
    store_row(buffers.at[1], i, 3, v);
}

#endif
