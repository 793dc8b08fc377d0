library_cflags = $(AM_CFLAGS) $(OPENMP_CFLAGS) -fvisibility=hidden
library_ldflags = -version-info $(NBC_ABI_VERSION) -no-undefined

noinst_LTLIBRARIES += src/libcore.la
src_libcore_la_CFLAGS = $(library_cflags)
src_libcore_la_LIBADD = -lm
src_libcore_la_SOURCES = \
    src/api/describe.c src/api/devices.c src/api/evaluate.c src/api/facts.c src/api/facts.h \
    src/api/facts_of_solver.c src/api/option_table.c src/api/options.c src/api/options.h \
    src/api/solver.c src/api/solver.h src/api/stepper.c \
    src/api/stepper_particles.c \
    src/adjoint/adjoint.c src/adjoint/adjoint.h src/adjoint/pairs.c src/adjoint/pairs.h \
    src/adjoint/totals.c src/adjoint/totals.h \
    src/step/ballistic.c src/step/ballistic.h src/step/drift.c src/step/drift.h \
    src/step/simulation.c src/step/simulation.h src/step/state.c src/step/state.h src/step/sums.c \
    src/step/diagnostics.c src/step/diagnostics.h src/step/mesh_pass.c src/step/mesh_pass.h \
    src/step/records.c src/step/records.h src/step/remesh.c src/step/remesh.h src/step/roster.c \
    src/step/roster.h src/step/scheme.c src/step/scheme.h src/step/columns.c src/step/columns.h \
    src/step/strands.c src/step/strands.h \
    src/step/sums.h src/step/vortex.c src/step/vortex.h src/step/migration.c src/step/migration.h \
    src/evaluate/check.c src/evaluate/check.h src/evaluate/evaluate.c src/evaluate/evaluate.h \
    src/evaluate/plan.c src/evaluate/plan.h src/evaluate/sample.c src/evaluate/sample.h \
    src/evaluate/subset.c src/evaluate/subset.h src/evaluate/sum.c src/evaluate/sum.h \
    src/evaluate/fast_sum.c src/evaluate/fast_sum.h src/evaluate/division.c \
    src/evaluate/division.h src/evaluate/exact.c src/evaluate/exact.h src/evaluate/glimpse.c \
    src/evaluate/glimpse.h src/evaluate/mirror.c src/evaluate/mirror.h \
    src/evaluate/parts.c src/evaluate/parts.h src/evaluate/sifting.c \
    src/evaluate/sifting.h src/evaluate/wall.c src/evaluate/wall.h \
    src/evaluate/periods.c src/evaluate/periods.h src/evaluate/cutting.c src/evaluate/cutting.h \
    src/evaluate/groups.c src/evaluate/groups.h src/evaluate/trimming.c src/evaluate/trimming.h \
    src/evaluate/clumps.c src/evaluate/clumps.h \
    src/parallel/cuts.c src/parallel/cuts.h src/parallel/exchange.c src/parallel/exchange.h \
    src/parallel/gathered_sum.c src/parallel/gathered_sum.h src/parallel/ghosts.c \
    src/parallel/ghosts.h src/parallel/owners.c src/parallel/owners.h src/parallel/partition.c \
    src/parallel/partition.h src/parallel/reference.c src/parallel/reference.h \
    src/parallel/replicate.c src/parallel/replicate.h src/parallel/ring.c src/parallel/ring.h \
    src/parallel/summary.c src/parallel/summary.h \
    src/direct/direct.c src/direct/direct.h src/direct/rate.c src/direct/rate.h src/direct/tasks.c \
    src/direct/tasks.h src/direct/tensor.c src/direct/tensor.h \
    src/fmm/budget.c src/fmm/budget.h src/fmm/downward.c src/fmm/downward.h src/fmm/fmm.c \
    src/fmm/fmm.h src/fmm/indicator.c src/fmm/indicator.h src/fmm/lists.c src/fmm/lists.h \
    src/fmm/channels.c src/fmm/channels.h src/fmm/quadrature.c src/fmm/quadrature.h \
    src/fmm/halves.c src/fmm/halves.h \
    src/fmm/classes.c src/fmm/classes.h src/fmm/lattice_sum.c src/fmm/lattice_sum.h \
    src/fmm/top_grid.c src/fmm/top_grid.h \
    src/fmm/m2l.c src/fmm/m2l.h src/fmm/matrix.c src/fmm/matrix.h src/fmm/model.c src/fmm/model.h \
    src/fmm/operators.c src/fmm/operators.h src/fmm/sort.c src/fmm/sort.h src/fmm/terms.h \
    src/fmm/slices.c src/fmm/slices.h \
    src/fmm/tree.c src/fmm/tree.h src/fmm/upward.c src/fmm/upward.h \
    src/data/evidence.h src/data/input.c src/data/input.h src/data/packing.c src/data/packing.h \
    src/data/plan.c src/data/plan.h src/data/sets.c src/data/sets.h src/data/systems.c \
    src/data/systems.h \
    src/runtime/backend.h src/runtime/cgroup.c src/runtime/cgroup.h src/runtime/collective.c \
    src/runtime/collective.h src/runtime/comm.h src/runtime/context.c src/runtime/context.h \
    src/runtime/devices.c src/runtime/devices.h src/runtime/error.h src/runtime/gpu.c \
    src/runtime/bounce.c src/runtime/bounce.h \
    src/runtime/threaded_copy.c src/runtime/threaded_copy.h \
    src/runtime/launch.h src/runtime/memory.c src/runtime/memory.h src/runtime/pacing.c \
    src/runtime/pacing.h src/runtime/self_test.c src/runtime/self_test.h \
    src/mpi/join.h src/physics/plain.c src/physics/plain.h src/physics/plain_filaments.c

# All of the library but CUDA and the list of back ends; the tests link these a second time.
portable_libraries = src/libcore.la

lib_LTLIBRARIES += libnbody_curl.la
include_HEADERS += src/include/nbody_curl.h
pkgconfig_DATA += nbody_curl.pc
libnbody_curl_la_SOURCES = src/api/backends.c
libnbody_curl_la_CFLAGS = $(library_cflags)
libnbody_curl_la_LDFLAGS = $(library_ldflags) -export-symbols-regex '^nbc_'
libnbody_curl_la_LIBADD = $(portable_libraries)
libnbody_curl_la_DEPENDENCIES = $(portable_libraries)
