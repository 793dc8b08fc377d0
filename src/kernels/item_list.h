/* Item kernels are the simple passes around the tuned sum. Each is one function, written once in
 * this folder, that every back end calls for item = 0, 1, ... in any order:
 *
 *   PHYSICS void name(const job_type *job, int64_t item, item_buffers buffers)
 *
 * The list gives X(name, job type, grain): the CPU starts threads for more than `grain` items. */
#ifndef NBC_KERNELS_ITEM_LIST_H
#define NBC_KERNELS_ITEM_LIST_H

#include "kernels/fmm_jobs.h"

enum { NBC_BALLISTIC_GRAIN = 8192 }; /* named, as the model for `fastest` needs it too */

#define NBC_EACH_ITEM_KERNEL(X)                                                                    \
    X(copy_row, nbc_copy_job, 16384)                                                               \
    X(survey_rows, nbc_survey_job, 32)                                                             \
    X(pack_point, nbc_pack_job, 16384)                                                             \
    X(pack_source, nbc_pack_job, 8192)                                                             \
    X(finish_point, nbc_finish_job, 8192)                                                          \
    X(vortex_stage, nbc_stage_job, 4096)                                                           \
    X(vortex_settle, nbc_settle_job, 4096)                                                         \
    X(ballistic_step, nbc_ballistic_job, NBC_BALLISTIC_GRAIN)                                      \
    X(make_key, nbc_key_job, 8192)                                                                 \
    X(total_chunk, nbc_chunk_job, 8)                                                               \
    X(scan_chunk, nbc_chunk_job, 8)                                                                \
    X(count_digits, nbc_chunk_job, 16)                                                             \
    X(place_digits, nbc_chunk_job, 16)                                                             \
    X(permute_quad, nbc_permute_job, 8192)                                                         \
    X(pick_row, nbc_pick_job, 8192)                                                                \
    X(link_cell, nbc_split_job, 512)                                                               \
    X(count_children, nbc_split_job, 512)                                                          \
    X(make_children, nbc_split_job, 512)                                                           \
    X(weigh_points, nbc_weigh_job, 512)                                                            \
    X(count_tasks, nbc_list_job, 8192)                                                             \
    X(make_tasks, nbc_list_job, 512)                                                               \
    X(count_target, nbc_target_job, 8192)                                                          \
    X(list_target, nbc_target_job, 8192)                                                           \
    X(gather_moments, nbc_upward_job, 256)                                                         \
    X(lift_moments, nbc_upward_job, 1024)                                                          \
    X(inherit_local, nbc_downward_job, 2048)                                                       \
    X(add_slots, nbc_translate_job, 8192)                                                          \
    X(evaluate_local, nbc_downward_job, 512)                                                       \
    X(size_sources, nbc_summary_job, 256)                                                          \
    X(size_far_sources, nbc_summary_job, 256)                                                      \
    X(indicate_error, nbc_indicator_job, 2048)                                                     \
    X(scan_stratum, nbc_strata_job, 256)                                                           \
    X(merge_strata, nbc_merge_job, 8192)

/* `translate` is launched like them, but each kind of device has its own. */
#define NBC_EACH_KERNEL(X) NBC_EACH_ITEM_KERNEL(X) X(translate, nbc_translate_job, 32)

#define NBC_ITEM_KERNEL_ID(name, job_type, grain) NBC_RUN_##name,
typedef enum { NBC_EACH_KERNEL(NBC_ITEM_KERNEL_ID) NBC_ITEM_KERNELS } nbc_item_kernel;

enum { NBC_ITEM_BUFFERS = 9 };

#endif
