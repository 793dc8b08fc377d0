library_cflags = $(AM_CFLAGS) $(OPENMP_CFLAGS) -fvisibility=hidden
library_ldflags = -version-info $(NBC_ABI_VERSION) -no-undefined

noinst_LTLIBRARIES += src/core/libcore.la
src_core_libcore_la_CFLAGS = $(library_cflags)
src_core_libcore_la_LIBADD = -lm
src_core_libcore_la_SOURCES = \
    src/runtime/backend.h src/runtime/comm.h src/runtime/error.h src/runtime/launch.h src/runtime/memory.h \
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
