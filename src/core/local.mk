library_cflags = $(AM_CFLAGS) $(OPENMP_CFLAGS) -fvisibility=hidden
library_ldflags = -version-info $(NBC_ABI_VERSION) -no-undefined

# The text that every back end compiles.
kernel_text = \
    src/physics/circle.h src/physics/segment.h \
    src/physics/expansion.h src/physics/gaussian_fit.h src/physics/interaction.h \
    src/physics/motion.h src/physics/particle.h src/physics/variant.h src/physics/vector.h \
    src/kernels/far_field.h src/kernels/fmm_jobs.h src/kernels/gpu_shape.h src/kernels/gpu_sum.h \
    src/kernels/item_list.h src/kernels/items.h src/kernels/jobs.h src/kernels/one_lane.h \
    src/kernels/gpu_translate.h src/kernels/nvidia_roots.h src/kernels/survey.h \
    src/kernels/order.h src/kernels/pack.h src/kernels/precision.h src/kernels/rows.h \
    src/kernels/indicator.h src/kernels/sample.h src/kernels/step.h src/kernels/tiles.h src/kernels/translation_share.h src/kernels/tree.h
EXTRA_DIST += $(kernel_text) build-aux/fit_gaussian.py

noinst_LTLIBRARIES += src/core/libcore.la
src_core_libcore_la_CFLAGS = $(library_cflags)
src_core_libcore_la_LIBADD = -lm
src_core_libcore_la_SOURCES = \
    src/runtime/backend.h src/runtime/comm.h src/runtime/error.h src/runtime/memory.h \
    src/physics/plain.h src/data/sets.h src/core/solver.h \
    src/runtime/cgroup.c src/runtime/cgroup.h src/core/census.c src/core/devices.c src/core/direct.c src/core/evaluate.c \
    src/core/frame.c src/core/gather.c src/runtime/gpu.c src/core/input.c src/runtime/memory.c \
    src/core/pace.c src/core/packing.c src/core/placement.c src/core/plan.c \
    src/core/reference.c src/core/ring.c src/data/sets.c src/core/solver.c src/core/systems.c \
    src/physics/plain.c src/physics/plain_filaments.c src/core/tensor.c src/core/trial.c

# All of the library but CUDA and the list of back ends; the tests link these a second time.
portable_libraries = src/core/libcore.la

lib_LTLIBRARIES += libnbody_curl.la
include_HEADERS += src/include/nbody_curl.h
pkgconfig_DATA += nbody_curl.pc
libnbody_curl_la_SOURCES = src/api/backends.c
libnbody_curl_la_CFLAGS = $(library_cflags)
libnbody_curl_la_LDFLAGS = $(library_ldflags) -export-symbols-regex '^nbc_'
libnbody_curl_la_LIBADD = $(portable_libraries)
libnbody_curl_la_DEPENDENCIES = $(portable_libraries)
