/* Item kernels that spread particles to the nodes of a sparse mesh, and damp the divergence there.
 * Like those of step.h, they need double precision.
 *
 * What a particle gives a node is rounded to whole quanta, and the weights of the damping and the
 * filter are short binary fractions. So all sums are exact, and do not depend on their order or on
 * the ranks. */
#ifndef NBC_KERNELS_REMESH_H
#define NBC_KERNELS_REMESH_H

#include "kernels/order.h"
#include "physics/motion.h"

/* ---- Between particles and the mesh ---- */

DEVICE_FUNCTION void enter_mesh(const nbc_entry_job *job, int64_t row, enter_mesh_buffers buffers) {
    const nbc_mesh *mesh = &job->mesh;
    GLOBAL wide *record = buffers.records + row * NBC_RECORD;
    for (int a = 0; a < 3; a++) {
        const wide at = (record[a] - widen(mesh->origin[a])) / widen(mesh->spacing[a]) - 0.5F;
        const wide period = (wide)mesh->period[a];
        record[a] = period > 0 ? at - period * floor(at / period) : at;
    }
    /* A particle enters with as many passes left as its core's extra variance needs. */
    const wide each = widen(job->variance);
    const wide core = record[NBC_RECORD_CORE] / widen(mesh->spacing[0]);
    const wide least = widen(mesh->core) / widen(mesh->spacing[0]);
    const wide extra =
        each > 0 ? fmax((core - least) * (core + least), (wide)0) + widen(job->lead) : 0;
    const wide passes = extra > 0 ? fmin(ceil(extra / each), (wide)job->passes) : 1;
    record[NBC_RECORD_VARIANCE] = extra - (passes - 1) * each;
    record[NBC_RECORD_PASS] = passes;
}

DEVICE_FUNCTION void leave_mesh(const nbc_entry_job *job, int64_t row, leave_mesh_buffers buffers) {
    const nbc_mesh *mesh = &job->mesh;
    GLOBAL wide *record = buffers.records + row * NBC_RECORD;
    for (int a = 0; a < 3; a++) {
        record[a] = fma(record[a] + 0.5F, widen(mesh->spacing[a]), widen(mesh->origin[a]));
    }
    record[NBC_RECORD_CORE] = widen(mesh->core);
}

/* ---- Bricks ---- */

DEVICE_FUNCTION void count_run(const nbc_brick_job *job, int64_t i, count_run_buffers buffers) {
    buffers.counts[i] = i == 0 || (buffers.keys[i] ^ buffers.keys[i - 1]) >> job->shift != 0;
}

DEVICE_FUNCTION void list_run(const nbc_brick_job *job, int64_t i, list_run_buffers buffers) {
    if (buffers.offsets[i + 1] > buffers.offsets[i])
        buffers.runs[buffers.offsets[i]] = buffers.keys[i] >> job->shift;
}

/* The neighbour's digits to base 3 are its offsets along z, y and x, each plus one. */
DEVICE_FUNCTION uint64_t brick_beside(uint64_t brick, int neighbour) {
    uint64_t key = 0;
    for (int a = 0; a < 3; a++, neighbour /= 3) {
        key |= spread_bits(gather_bits(brick >> a) + (uint64_t)(neighbour % 3) - 1) << a;
    }
    return key;
}

DEVICE_FUNCTION void surround_brick(const nbc_brick_job *job, int64_t item,
                                    surround_brick_buffers buffers) {
    (void)job;
    buffers.around[item] =
        brick_beside(buffers.bricks[item / NBC_NEIGHBOURS], (int)(item % NBC_NEIGHBOURS));
}

DEVICE_FUNCTION uint64_t key_of_node(GLOBAL const uint64_t *bricks, int64_t node) {
    return bricks[node / NBC_BRICK] * NBC_BRICK + (uint64_t)(node % NBC_BRICK);
}

DEVICE_FUNCTION int64_t index_along(uint64_t key, int axis) {
    return (int64_t)gather_bits(key >> axis) - NBC_MESH_REACH;
}

/* A node's start is that of the records in the cell above it. A brick's first nodes also find its
 * neighbours, or -1 for those that are absent. */
DEVICE_FUNCTION void link_node(const nbc_brick_job *job, int64_t node, link_node_buffers buffers) {
    const int64_t brick = node / NBC_BRICK;
    const int neighbour = (int)(node % NBC_BRICK);
    buffers.starts[node] =
        (int32_t)keys_before(buffers.keys, job->keys, key_of_node(buffers.bricks, node));
    if (node == 0) buffers.starts[job->bricks * NBC_BRICK] = (int32_t)job->keys;
    if (neighbour >= NBC_NEIGHBOURS) return;
    const uint64_t key = brick_beside(buffers.bricks[brick], neighbour);
    const int64_t found = keys_before(buffers.bricks, job->bricks, key);
    buffers.neighbours[brick * NBC_NEIGHBOURS + neighbour] =
        found < job->bricks && buffers.bricks[found] == key ? (int32_t)found : -1;
}

/* Each step is from -4 to 4. Returns -1 if that brick is absent. */
DEVICE_FUNCTION int64_t node_beside(GLOBAL const int32_t *neighbours, int64_t node,
                                    const int step[3]) {
    int neighbour = 0;
    int within = 0;
    UNROLL
    for (int a = 2; a >= 0; a--) {
        const int at = (int)((node >> a & 1) | (node >> (a + 2) & 2)) + step[a] + 4;
        neighbour = 3 * neighbour + at / 4;
        within |= ((at & 1) | (at & 2) << 2) << a;
    }
    const int64_t brick = neighbours[node / NBC_BRICK * NBC_NEIGHBOURS + neighbour];
    return brick < 0 ? -1 : brick * NBC_BRICK + within;
}

/* ---- Nodes ---- */

DEVICE_FUNCTION void spread_to_node(const nbc_node_job *job, int64_t node,
                                    spread_to_node_buffers buffers) {
    const uint64_t key = key_of_node(buffers.bricks, node);
    const wide per_quantum = 1 / widen(job->quantum);
    wide at[3];
    wide per_variance[3];
    wide sum[3] = {0, 0, 0};
    UNROLL
    for (int a = 0; a < 3; a++) {
        const wide ratio = widen(job->mesh.spacing[0]) / widen(job->mesh.spacing[a]);
        at[a] = (wide)index_along(key, a);
        per_variance[a] = ratio * ratio / 2;
    }
    enum { OWN_CELL = 2 + 2 * 4 + 2 * 16 }; /* a node that gains no variance stays as it is */
    for (int c = job->is_closing ? OWN_CELL : 0; c < (job->is_closing ? OWN_CELL + 1 : 64); c++) {
        const int step[3] = {c % 4 - 2, c / 4 % 4 - 2, c / 16 - 2};
        const int64_t cell = node_beside(buffers.neighbours, node, step);
        if (cell < 0) continue;
        for (int64_t row = buffers.starts[cell]; row < buffers.starts[cell + 1]; row++) {
            GLOBAL const wide *record = buffers.records + row * NBC_RECORD;
            const wide variance =
                record[NBC_RECORD_PASS] > 0 ? record[NBC_RECORD_VARIANCE] : widen(job->variance);
            wide share = per_quantum;
            UNROLL
            for (int a = 0; a < 3; a++) {
                share *= remeshing_weight(fabs(record[a] - at[a]), variance * per_variance[a]);
            }
            UNROLL
            for (int a = 0; a < 3; a++) {
                sum[a] += rint(share * record[NBC_RECORD_STRENGTH + a]);
            }
        }
    }
    UNROLL
    for (int a = 0; a < 3; a++) {
        buffers.values[3 * node + a] = sum[a];
    }
}

/* Component b at the node i steps along axis a, and then j along axis b. */
DEVICE_FUNCTION wide value_beside(damp_divergence_buffers buffers, int64_t node, int a, int i,
                                  int b, int j) {
    const int step[3] = {(a == 0) * i + (b == 0) * j, (a == 1) * i + (b == 1) * j,
                         (a == 2) * i + (b == 2) * j};
    const int64_t other = node_beside(buffers.neighbours, node, step);
    return other < 0 ? 0 : buffers.values[3 * other + b];
}

/* The sum over the axes of the eighth differences. It multiplies a wave by the sum of 256
 * sin^8(k h/2), and has no moment below the eighth. */
DEVICE_FUNCTION void find_roughness(damp_divergence_buffers buffers, int64_t node, wide *sum) {
    for (int axis = 0; axis < 3; axis++) {
        for (int i = -4; i <= 4; i++) {
            const int step[3] = {(axis == 0) * i, (axis == 1) * i, (axis == 2) * i};
            const int64_t other = node_beside(buffers.neighbours, node, step);
            if (other < 0) continue;
            UNROLL
            for (int a = 0; a < 3; a++) {
                sum[a] += (wide)eighth_difference(i) * buffers.values[3 * other + a];
            }
        }
    }
}

/* W += (27/128) h^2 grad div W, by differences of fourth order. A gradient induces no velocity, and
 * has no strength or impulse. Along its own axis a component takes the compact second difference,
 * as two first differences would not see the shortest waves. A closing pass also filters those. */
DEVICE_FUNCTION void damp_divergence(const nbc_node_job *job, int64_t node,
                                     damp_divergence_buffers buffers) {
    wide roughness[3] = {0, 0, 0};
    int has_any = 0;
    if (job->filter > 0) find_roughness(buffers, node, roughness);
    for (int a = 0; a < 3; a++) {
        wide change = 0; /* times 144 */
        for (int i = -2; i <= 2; i++) {
            change += (wide)(12 * second_difference(i)) * value_beside(buffers, node, a, i, a, 0);
            for (int j = -2; j <= 2; j++) {
                const int weight = first_difference(i) * first_difference(j);
                if (weight == 0) continue;
                change += (wide)weight * (value_beside(buffers, node, a, i, (a + 1) % 3, j) +
                                          value_beside(buffers, node, a, i, (a + 2) % 3, j));
            }
        }
        buffers.damped[3 * node + a] = buffers.values[3 * node + a] + change * 3 / 2048 -
                                       roughness[a] * (wide)job->filter / (64 * 256);
        has_any |= buffers.damped[3 * node + a] != 0;
    }
    buffers.counts[node] = has_any;
}

/* A node outside a periodic box is wrapped into it, and one behind the wall becomes its image. */
DEVICE_FUNCTION void list_node(const nbc_node_job *job, int64_t node, list_node_buffers buffers) {
    const nbc_mesh *mesh = &job->mesh;
    if (buffers.offsets[node + 1] == buffers.offsets[node]) return;
    const uint64_t key = key_of_node(buffers.bricks, node);
    const int is_behind = (2 * index_along(key, (int)mesh->wall_axis) + 1) * mesh->side < 0;
    GLOBAL wide *record = buffers.records + (int64_t)buffers.offsets[node] * NBC_RECORD;
    for (int a = 0; a < 3; a++) {
        const int64_t period = mesh->period[a];
        int64_t index = index_along(key, a);
        if (period > 0) index = (index % period + period) % period;
        record[a] = (wide)(is_behind && a == mesh->wall_axis ? -1 - index : index);
        record[NBC_RECORD_STRENGTH + a] =
            (wide)(is_behind && a != mesh->wall_axis ? -1 : 1) * buffers.values[3 * node + a];
    }
    record[NBC_RECORD_CLASS] = record[NBC_RECORD_PASS] = 0;
}

/* Adds up each run of records of one node. */
DEVICE_FUNCTION void merge_node(const nbc_node_job *job, int64_t row, merge_node_buffers buffers) {
    const int64_t to = buffers.offsets[row];
    if (buffers.offsets[row + 1] == to) return;
    GLOBAL wide *merged = buffers.merged + to * NBC_RECORD;
    wide square = 0;
    for (int a = 0; a < 3; a++) {
        wide sum = 0;
        for (int64_t i = row; i < job->records && buffers.offsets[i + 1] == to + 1; i++) {
            sum += buffers.records[i * NBC_RECORD + NBC_RECORD_STRENGTH + a];
        }
        merged[a] = buffers.records[row * NBC_RECORD + a];
        merged[NBC_RECORD_STRENGTH + a] = sum * widen(job->quantum);
        square += sum * sum;
    }
    const int last = NBC_SIZE_CLASSES - 1;
    const int found =
        square > 0 ? NBC_CLASS_OF_PEAK + 4 * NBC_QUANTUM_BITS - ilogb(square * square) : last;
    merged[NBC_RECORD_CLASS] = (wide)(found < 0 ? 0 : found > last ? last : found);
    merged[NBC_RECORD_PASS] = 0;
}

/* An item is a run of records. The counts are [run][class], and start at zero. */
DEVICE_FUNCTION void count_classes(const nbc_node_job *job, int64_t run,
                                   count_classes_buffers buffers) {
    const int64_t end = smaller((run + 1) * job->records_each, job->records);
    for (int64_t row = run * job->records_each; row < end; row++) {
        buffers.counts[run * NBC_SIZE_CLASSES +
                       (int64_t)buffers.records[row * NBC_RECORD + NBC_RECORD_CLASS]]++;
    }
}

#endif
