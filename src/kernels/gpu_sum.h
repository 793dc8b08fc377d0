/* The tuned loop of CUDA and OpenCL. A group of threads owns a task's points, several to a thread,
 * and stages tiles of sources in shared memory. The dialect adds `real4` (four reals, read at
 * once), SHARED, GROUP, THREAD, THREADS, BARRIER and NBC_ON_GPU. */
#ifndef NBC_KERNELS_GPU_SUM_H
#define NBC_KERNELS_GPU_SUM_H

#include "kernels/gpu_shape.h"
#include "kernels/tiles.h"
#include "physics/interaction.h"

typedef struct {
    field_point point;
    real total[NBC_MAX_COMPONENTS], partial[NBC_MAX_COMPONENTS];
} point_state;

DEVICE_FUNCTION source source_in(SHARED const real4 *record) {
    const real4 a = record[0];
    const real4 b = record[1];
    const source from = {{a.x, a.y, a.z}, a.w, {b.x, b.y, b.z}, b.w};
    return from;
}

DEVICE_FUNCTION void add_record(int law, int mode, int each, SHARED const real4 *record,
                                point_state *mine) {
    const source from = source_in(record);
    UNROLL
    for (int p = 0; p < each; p++) {
        add_source(law, mode, mine[p].point, from, mine[p].partial);
    }
}

DEVICE_FUNCTION void add_tile(int law, int mode, int each, SHARED const real4 *tile, int count,
                              point_state *mine) {
    if (law < NBC_SEGMENT) {
        UNROLL_BY_4
        for (int j = 0; j < count; j++, tile += 2) {
            add_record(law, mode, each, tile, mine);
        }
    } else {
        for (; count > 0; count--, tile += 2) {
            add_record(law, mode, each, tile, mine);
        }
    }
    UNROLL
    for (int p = 0; p < each; p++) {
        UNROLL
        for (int c = 0; c < NBC_COMPONENTS(mode); c++) {
            carry_over(&mine[p].total[c], &mine[p].partial[c]);
        }
    }
}

DEVICE_FUNCTION real4 shifted(const nbc_sum_job *job, int image, real4 position) {
    position.x += (real)shift_of(image, 0) * (real)widen(job->period[0]);
    position.y += (real)shift_of(image, 1) * (real)widen(job->period[1]);
    position.z += (real)shift_of(image, 2) * (real)widen(job->period[2]);
    return position;
}

/* A thread has `each` points; `tile` has room for 2 NBC_TILE quads. */
DEVICE_FUNCTION void sum_on_gpu(int law, int mode, int each, const nbc_sum_job *job,
                                GLOBAL const real4 *sources, GLOBAL const real4 *points,
                                GLOBAL const nbc_task *tasks, GLOBAL const nbc_range *ranges,
                                GLOBAL real *sums, SHARED real4 *tile) {
    const nbc_task task = task_of(job, tasks, GROUP);
    const int64_t slot = GROUP % job->splits;
    sums += plane_of(job->points, NBC_COMPONENTS(mode), slot, 0) + task.points.first;

    /* Spare threads repeat the task's last point, as they must reach the barriers anyway. */
    point_state mine[NBC_MAX_POINTS_PER_THREAD];
    UNROLL
    for (int p = 0; p < each; p++) {
        const int64_t i = THREAD + p * THREADS;
        const real4 point = points[task.points.first + smaller(i, task.points.count - 1)];
        mine[p].point.position = vec(point.x, point.y, point.z);
        mine[p].point.blur = point.w;
        mine[p].point.rounding = (real)widen(job->rounding);
        mine[p].point.slack = (real)widen(job->slack);
        UNROLL
        for (int c = 0; c < NBC_COMPONENTS(mode); c++) {
            const int64_t at = plane_of(job->points, 0, 0, c) + i;
            mine[p].total[c] = i < task.points.count ? sums[at] : REAL(0.0);
            mine[p].partial[c] = i < task.points.count ? sums[at + job->points] : REAL(0.0);
        }
    }

    /* Many leaves and systems have at most one point for each thread. OpenCL on a CPU would spend
     * longer compiling a loop for those than it saves. */
    const int is_half_empty =
        NBC_ON_GPU && each == 2 && job->listed && task.points.count <= THREADS;
    for (int64_t r = 0; r < task.ranges.count; r++) {
        nbc_range range = range_of(job, ranges, task.ranges.first + r);
        const int image = take_image(&range);
        const int64_t end = end_of_tiles(job, range);
        for (int64_t at = first_tile(job, range, slot); at < end; at += job->splits * NBC_TILE) {
            const int count = (int)smaller(NBC_TILE, range.first + range.count - at);
            GLOBAL const real4 *next = sources + 2 * (at - job->first_loaded);
            for (int q = 2 * (int)THREAD; q < 2 * count; q += 2 * (int)THREADS) {
                const real4 record[2] = {next[q], next[q + 1]};
                tile[q] = image ? shifted(job, image, record[0]) : record[0];
                tile[q + 1] =
                    image && law == NBC_SEGMENT ? shifted(job, image, record[1]) : record[1];
            }
            BARRIER;
            if (is_half_empty) {
                add_tile(law, mode, 1, tile, count, mine);
            } else {
                add_tile(law, mode, each, tile, count, mine);
            }
            BARRIER;
        }
    }

    UNROLL
    for (int p = 0; p < each; p++) {
        const int64_t i = THREAD + p * THREADS;
        if (i < task.points.count) {
            UNROLL
            for (int c = 0; c < NBC_COMPONENTS(mode); c++) {
                const int64_t at = plane_of(job->points, 0, 0, c) + i;
                sums[at] = mine[p].total[c];
                sums[at + job->points] = mine[p].partial[c];
            }
        }
    }
}

#endif
