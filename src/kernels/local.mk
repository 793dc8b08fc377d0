# The text that every back end compiles.
kernel_text = \
    src/physics/circle.h src/physics/expansion.h src/physics/gaussian_fit.h \
    src/physics/interaction.h src/physics/motion.h src/physics/particle.h src/physics/segment.h \
    src/physics/variant.h src/physics/vector.h src/kernels/buffers.h src/kernels/check_jobs.h \
    src/kernels/channels.h src/kernels/downward.h src/kernels/expansions.h src/kernels/fmm_jobs.h src/kernels/gpu_m2l.h \
    src/kernels/gpu_shape.h src/kernels/gpu_sum.h src/kernels/indicator.h src/kernels/item_list.h \
    src/kernels/items.h src/kernels/jobs.h src/kernels/m2l_share.h src/kernels/nvidia_roots.h \
    src/kernels/one_lane.h src/kernels/order.h src/kernels/pack.h src/kernels/precision.h \
    src/kernels/rows.h src/kernels/sample.h src/kernels/slices.h src/kernels/step.h src/kernels/survey.h \
    src/kernels/tiles.h src/kernels/tree.h src/kernels/tree_jobs.h src/kernels/twins.h src/kernels/upward.h \
    src/kernels/ghosts.h src/kernels/owners.h src/kernels/rank_jobs.h src/kernels/set_jobs.h \
    src/kernels/sets.h src/kernels/lattice.h src/kernels/records.h src/kernels/remesh.h \
    src/kernels/row_block.h src/kernels/halves.h \
    src/kernels/remesh_jobs.h src/kernels/adjoint.h src/kernels/adjoint_jobs.h src/physics/derivatives.h
EXTRA_DIST += $(kernel_text) build-aux/fit_gaussian.py
