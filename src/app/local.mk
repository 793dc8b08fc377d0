if HAVE_PROGRAM
bin_PROGRAMS += nbody_curl
nbody_curl_SOURCES = \
    src/app/main.c \
    src/app/common/beside.c src/app/common/beside.h \
    src/app/common/cases.c src/app/common/cases.h \
    src/app/common/commands.h \
    src/app/common/destinations.c src/app/common/destinations.h \
    src/app/common/fit.c src/app/common/fit.h \
    src/app/common/flows.c src/app/common/flows.h \
    src/app/common/grid.c src/app/common/grid.h \
    src/app/common/job.c src/app/common/job.h \
    src/app/common/numbers.c src/app/common/numbers.h \
    src/app/common/opening.c src/app/common/opening.h \
    src/app/common/option_table.c \
    src/app/common/options.c src/app/common/options.h \
    src/app/common/placement.c src/app/common/placement.h \
    src/app/common/placement_gather.c src/app/common/placement_gather.h \
    src/app/common/portion.c src/app/common/portion.h \
    src/app/common/preflight.c src/app/common/preflight.h \
    src/app/common/problem.c src/app/common/problem.h \
    src/app/common/progress.c src/app/common/progress.h \
    src/app/common/random.h \
    src/app/common/report.c src/app/common/report.h \
    src/app/common/report_json.c \
    src/app/common/report_table.c \
    src/app/common/results.c src/app/common/results.h \
    src/app/common/saving.c src/app/common/saving.h \
    src/app/common/shares.c src/app/common/shares.h \
    src/app/common/sharing.c src/app/common/sharing.h \
    src/app/common/solver.c src/app/common/solver.h \
    src/app/common/space.h \
    src/app/common/stream.c src/app/common/stream.h \
    src/app/common/thick_wires.c src/app/common/thick_wires.h \
    src/app/common/uniform_field.c src/app/common/uniform_field.h \
    src/app/common/warm_up.c src/app/common/warm_up.h \
    src/app/common/warnings.c src/app/common/warnings.h \
    src/app/common/watch.c src/app/common/watch.h \
    src/app/solve/comparison.c src/app/solve/comparison.h \
    src/app/solve/freestream.c src/app/solve/freestream.h \
    src/app/solve/head_start.c src/app/solve/head_start.h \
    src/app/solve/mgrid.c src/app/solve/mgrid.h \
    src/app/solve/mgrid_plan.c src/app/solve/mgrid_plan.h \
    src/app/solve/norms.c src/app/solve/norms.h \
    src/app/solve/report_solve.c src/app/solve/report_solve.h \
    src/app/solve/result_file.c src/app/solve/result_file.h \
    src/app/solve/solve.c \
    src/app/generate/generate.c \
    src/app/advance/advance.c \
    src/app/advance/wake.c src/app/advance/wake.h \
    src/app/advance/origin.c src/app/advance/origin.h \
    src/app/advance/particles.c src/app/advance/particles.h \
    src/app/advance/report_advance.c src/app/advance/report_advance.h \
    src/app/advance/settings.c src/app/advance/settings.h \
    src/app/advance/stop.c src/app/advance/stop.h \
    src/app/coils/coils.c \
    src/app/coils/curve.c src/app/coils/curve.h \
    src/app/coils/far.c src/app/coils/far.h \
    src/app/coils/force_file.c src/app/coils/force_file.h \
    src/app/coils/loads.c src/app/coils/loads.h \
    src/app/coils/loops.c src/app/coils/loops.h \
    src/app/coils/near.c src/app/coils/near.h \
    src/app/coils/panels.c src/app/coils/panels.h \
    src/app/coils/report_coils.c src/app/coils/report_coils.h \
    src/app/coils/section.c src/app/coils/section.h \
    src/app/coils/thinning.c src/app/coils/thinning.h \
    src/app/trace/axis.c src/app/trace/axis.h \
    src/app/trace/interpolant.c src/app/trace/interpolant.h \
    src/app/trace/line.c src/app/trace/line.h \
    src/app/trace/lines_file.c src/app/trace/lines_file.h \
    src/app/trace/report_trace.c src/app/trace/report_trace.h \
    src/app/trace/series.c src/app/trace/series.h \
    src/app/trace/symmetry.c src/app/trace/symmetry.h \
    src/app/trace/tracer.c src/app/trace/tracer.h \
    src/app/trace/trace.c \
    src/app/devices/devices.c
nbody_curl_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
nbody_curl_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS) -pthread
nbody_curl_LDADD = libnbc_io.la libnbody_curl_mpi.la libnbody_curl.la $(MPI_LIBS) -lm
dist_man1_MANS = src/app/nbody_curl.1

check_PROGRAMS += tests/program/pure_driver
tests_program_pure_driver_SOURCES = tests/program/pure_driver.c \
    src/runtime/cgroup.c src/app/common/placement.c src/app/common/progress.c \
    src/app/common/shares.c src/app/common/warnings.c
tests_program_pure_driver_LDADD = -lm
endif

EXTRA_DIST += inputs
