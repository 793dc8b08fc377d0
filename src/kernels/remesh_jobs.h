/* The jobs and buffers of the kernels that change the set of particles: records.h and remesh.h. */
#ifndef NBC_KERNELS_REMESH_JOBS_H
#define NBC_KERNELS_REMESH_JOBS_H

#include "kernels/jobs.h"

/* A particle's record is its position, strength and core size, and then its mark. The mark is its
 * id or, if it is static, -1 less its id. */
enum { NBC_RECORD_STRENGTH = 3, NBC_RECORD_CORE = 6, NBC_RECORD_MARK = 7 };

/* On the mesh, a record's position counts nodes, and its last two numbers are others. A particle
 * has the variance that it brings, and the pass that it enters. A node has its size class, and 0.
 */
enum { NBC_RECORD_VARIANCE = 6, NBC_RECORD_CLASS = 6, NBC_RECORD_PASS = 7 };

/* Nodes are kept in bricks of 4 x 4 x 4, which are runs of Morton keys. A key counts from
 * NBC_MESH_REACH nodes below the origin. */
enum { NBC_BRICK_BITS = 6, NBC_BRICK = 1 << NBC_BRICK_BITS, NBC_MESH_REACH = 1 << 20 };

/* Strengths are rounded to 2^-NBC_QUANTUM_BITS of the largest. Class NBC_CLASS_OF_PEAK is that of
 * the largest, and each later one is a quarter of an octave smaller. */
enum { NBC_QUANTUM_BITS = 30, NBC_CLASS_OF_PEAK = 48, NBC_SIZE_CLASSES = 192 };

/* Node i of an axis is at origin + (i + 1/2) spacing. A wall is at the origin of its axis. */
typedef struct {
    nbc_number origin[3], spacing[3];
    int64_t period[3];       /* in nodes; 0 along an open axis */
    int64_t wall_axis, side; /* the side is 0 without a wall */
    nbc_number core;         /* of a particle that is made from a node */
} nbc_mesh;

/* clang-format off */

/* A record is chosen if its number in `column` is from `lowest` to `highest`. */
typedef struct {
    int64_t column;
    nbc_number lowest, highest;
    int64_t first; /* where the first that is chosen goes */
} nbc_choice_job;
#define NBC_BUFFERS_count_chosen(X) X(const wide, records) X(int32_t, counts)
#define NBC_BUFFERS_list_chosen(X) X(const wide, records) X(const int32_t, offsets) X(wide, chosen)

/* For each row that is taken out, in order, `gaps` has the count of the rows before it that stay. */
typedef struct {
    int64_t gaps;
} nbc_gap_job;
#define NBC_BUFFERS_close_gaps(X) \
    X(const uint64_t, gaps) X(const wide, positions) X(const wide, strengths) X(const wide, cores) \
    X(const wide, marks) X(wide, new_positions) X(wide, new_strengths) X(wide, new_cores) \
    X(wide, new_marks)

typedef struct {
    nbc_number first_id;
    int64_t stride, offset, is_static;
} nbc_mark_job;
#define NBC_BUFFERS_mark_particle(X) X(wide, marks)

/* Variances are in units of the first spacing's square. Each of so many passes adds `variance`. */
typedef struct {
    nbc_mesh mesh;
    nbc_number variance;
    nbc_number lead; /* what each particle gains beyond its core's extra variance */
    int64_t passes;
} nbc_entry_job;
#define NBC_BUFFERS_enter_mesh(X) X(wide, records)
#define NBC_BUFFERS_leave_mesh(X) X(wide, records)

/* A run is of sorted keys that agree but for their lowest `shift` bits. */
typedef struct {
    int64_t shift, keys, bricks;
} nbc_brick_job;
#define NBC_BUFFERS_count_run(X) X(const uint64_t, keys) X(int32_t, counts)
#define NBC_BUFFERS_list_run(X) X(const uint64_t, keys) X(const int32_t, offsets) X(uint64_t, runs)
#define NBC_BUFFERS_surround_brick(X) X(const uint64_t, bricks) X(uint64_t, around)
#define NBC_BUFFERS_link_node(X) \
    X(const uint64_t, bricks) X(const uint64_t, keys) X(int32_t, neighbours) X(int32_t, starts)

/* `variance` is what the records that are nodes get. `values` count quanta. A closing pass has
 * only nodes, adds no variance, and takes `filter` 64ths from the shortest wave along an axis. */
typedef struct {
    nbc_mesh mesh;
    nbc_number variance, quantum;
    int64_t records, records_each;
    int64_t is_closing, filter;
} nbc_node_job;
#define NBC_BUFFERS_spread_to_node(X) \
    X(const uint64_t, bricks) X(const int32_t, neighbours) X(const int32_t, starts) \
    X(const wide, records) X(wide, values)
#define NBC_BUFFERS_damp_divergence(X) \
    X(const int32_t, neighbours) X(const wide, values) X(wide, damped) X(int32_t, counts)
#define NBC_BUFFERS_list_node(X) \
    X(const uint64_t, bricks) X(const wide, values) X(const int32_t, offsets) X(wide, records)
#define NBC_BUFFERS_merge_node(X) X(const wide, records) X(const int32_t, offsets) X(wide, merged)
#define NBC_BUFFERS_count_classes(X) X(const wide, records) X(int32_t, counts)

/* clang-format on */
#endif
