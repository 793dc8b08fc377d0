/* Item kernels are the simple passes around the tuned sum. Each is one function, written once in
 * this folder, that every back end calls for item = 0, 1, ... in any order:
 *
 *   DEVICE_FUNCTION void name(const job_type *job, int64_t item, name_buffers buffers)
 *
 * The job holds its numbers. Its buffers are listed beside the job's struct, as X(type, name) in a
 * macro NBC_BUFFERS_name. From that list come `name_buffers` (buffers.h) and the names by which the
 * host passes them (runtime/launch.h). */
#ifndef NBC_KERNELS_ITEM_LIST_H
#define NBC_KERNELS_ITEM_LIST_H

#include "kernels/adjoint_jobs.h"
#include "kernels/check_jobs.h"
#include "kernels/rank_jobs.h"
#include "kernels/remesh_jobs.h"
#include "kernels/set_jobs.h"

/* This grain has a name because the stepper's model of the fastest device uses it too. */
enum { NBC_BALLISTIC_GRAIN = 8192 };

/* X(name, job type, grain). The CPU deals items to its threads in runs of `grain`. */
#define NBC_EACH_COMMON_KERNEL(X)                                                                  \
    X(copy_row, nbc_copy_job, 16384)                                                               \
    X(survey_rows, nbc_survey_job, 32)                                                             \
    X(merge_surveys, nbc_merge_surveys_job, 1024)                                                  \
    X(pack_point, nbc_pack_job, 16384)                                                             \
    X(pack_source, nbc_pack_job, 8192)                                                             \
    X(fold_slots, nbc_fold_job, 1024)                                                              \
    X(finish_point, nbc_finish_job, 8192)                                                          \
    X(vortex_stage, nbc_stage_job, 4096)                                                           \
    X(vortex_settle, nbc_settle_job, 4096)                                                         \
    X(tracer_stage, nbc_stage_job, 4096)                                                           \
    X(count_chosen, nbc_choice_job, 16384)                                                         \
    X(list_chosen, nbc_choice_job, 8192)                                                           \
    X(close_gaps, nbc_gap_job, 8192)                                                               \
    X(mark_particle, nbc_mark_job, 16384)                                                          \
    X(enter_mesh, nbc_entry_job, 8192)                                                             \
    X(leave_mesh, nbc_entry_job, 8192)                                                             \
    X(count_run, nbc_brick_job, 16384)                                                             \
    X(list_run, nbc_brick_job, 16384)                                                              \
    X(surround_brick, nbc_brick_job, 8192)                                                         \
    X(link_node, nbc_brick_job, 2048)                                                              \
    X(spread_to_node, nbc_node_job, 256)                                                           \
    X(damp_divergence, nbc_node_job, 256)                                                          \
    X(list_node, nbc_node_job, 8192)                                                               \
    X(merge_node, nbc_node_job, 8192)                                                              \
    X(count_classes, nbc_node_job, 8)                                                              \
    X(ballistic_step, nbc_ballistic_job, NBC_BALLISTIC_GRAIN)                                      \
    X(add_terms, nbc_terms_job, 8192)                                                              \
    X(pull_back_pairs, nbc_pairs_job, 64)                                                          \
    X(make_key, nbc_key_job, 8192)                                                                 \
    X(total_chunk, nbc_chunk_job, 8)                                                               \
    X(scan_chunk, nbc_chunk_job, 8)                                                                \
    X(count_digits, nbc_chunk_job, 16)                                                             \
    X(place_digits, nbc_chunk_job, 16)                                                             \
    X(permute_quad, nbc_permute_job, 8192)                                                         \
    X(point_of_source, nbc_permute_job, 8192)                                                      \
    X(pick_row, nbc_pick_job, 8192)                                                                \
    X(place_row, nbc_place_job, 8192)                                                              \
    X(count_grades, nbc_sift_job, 32)                                                              \
    X(total_counts, nbc_totals_job, 1024)                                                          \
    X(count_parts, nbc_sift_job, 32)                                                               \
    X(total_parts, nbc_sift_job, 256)                                                              \
    X(label_row, nbc_label_job, 8192)                                                              \
    X(look_up_row, nbc_look_up_job, 8192)                                                          \
    X(cut_segments, nbc_cut_job, 8)                                                                \
    X(list_apart, nbc_sift_job, 32)                                                                \
    X(add_image, nbc_image_job, 8192)                                                              \
    X(span_rim, nbc_rim_job, 8192)                                                                 \
    X(link_cell, nbc_split_job, 512)                                                               \
    X(count_children, nbc_split_job, 512)                                                          \
    X(make_children, nbc_split_job, 4096)                                                          \
    X(weigh_points, nbc_weigh_job, 512)                                                            \
    X(count_tasks, nbc_list_job, 8192)                                                             \
    X(make_tasks, nbc_list_job, 512)                                                               \
    X(total_bundle, nbc_bundle_job, 256)                                                           \
    X(count_target, nbc_target_job, 8192)                                                          \
    X(list_target, nbc_target_job, 8192)                                                           \
    X(find_twin, nbc_twin_job, 4096)                                                               \
    X(confirm_twin, nbc_twin_job, 4096)                                                            \
    X(copy_from_twin, nbc_twin_job, 16384)                                                         \
    X(slice_leaf, nbc_slice_job, 8192)                                                             \
    X(add_up_slices, nbc_slice_job, 64)                                                            \
    X(p2m_of_segments, nbc_upward_job, 64)                                                         \
    X(m2m, nbc_upward_job, 1024)                                                                   \
    X(l2l, nbc_downward_job, 2048)                                                                 \
    X(lattice_m2l, nbc_lattice_job, 4)                                                             \
    X(add_slots, nbc_m2l_job, 8192)                                                                \
    X(l2p, nbc_downward_job, 512)                                                                  \
    X(find_owner, nbc_owner_job, 8192)                                                             \
    X(find_first_owned, nbc_owner_job, 512)                                                        \
    X(number_traveller, nbc_traveller_job, 8192)                                                   \
    X(key_by_number, nbc_traveller_job, 8192)                                                      \
    X(count_sampled, nbc_traveller_job, 8192)                                                      \
    X(list_sampled, nbc_traveller_job, 8192)                                                       \
    X(count_request, nbc_request_job, 2048)                                                        \
    X(list_request, nbc_request_job, 2048)                                                         \
    X(answer_request, nbc_request_job, 256)                                                        \
    X(attach_parcel, nbc_request_job, 8192)                                                        \
    X(copy_ghost_sources, nbc_ghost_job, 64)                                                       \
    X(pack_ghost_values, nbc_ghost_job, 256)                                                       \
    X(add_ghost_values, nbc_ghost_job, 256)                                                        \
    X(total_strengths, nbc_summary_job, 256)                                                       \
    X(size_sources, nbc_summary_job, 256)                                                          \
    X(size_far_sources, nbc_summary_job, 256)                                                      \
    X(indicate_error, nbc_indicator_job, 2048)                                                     \
    X(scan_stratum, nbc_strata_job, NBC_STRATA)                                                    \
    X(merge_strata, nbc_merge_job, 8192)

/* CUDA has a p2m of its own, in cuda/p2m.cuh. */
#define NBC_EACH_ITEM_KERNEL(X) NBC_EACH_COMMON_KERNEL(X) X(p2m, nbc_upward_job, 256)

/* m2l is launched in the same way, but is tuned for each kind of device. On the CPU it is an item
 * kernel (cpu/m2l.h). On CUDA and OpenCL an item is one thread of a group that works together
 * (gpu_m2l.h, or cuda/tensor/m2l_*.cuh on tensor cores). */
#define NBC_EACH_KERNEL(X) NBC_EACH_ITEM_KERNEL(X) X(m2l, nbc_m2l_job, 32)

#define NBC_ITEM_KERNEL_ID(name, job_type, grain) NBC_RUN_##name,
typedef enum { NBC_EACH_KERNEL(NBC_ITEM_KERNEL_ID) NBC_ITEM_KERNELS } nbc_item_kernel;

#endif
