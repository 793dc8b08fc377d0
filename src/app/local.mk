if HAVE_PROGRAM
bin_PROGRAMS += nbody_curl
nbody_curl_SOURCES = \
    src/app/advance.c \
    src/app/cases.c src/app/cases.h \
    src/app/commands.h \
    src/app/comparison.c src/app/comparison.h \
    src/app/destinations.c src/app/destinations.h \
    src/app/devices.c \
    src/app/generate.c \
    src/app/grid.c src/app/grid.h \
    src/app/job.c src/app/job.h \
    src/app/main.c \
    src/app/mgrid.c src/app/mgrid.h \
    src/app/norms.c src/app/norms.h \
    src/app/opening.c src/app/opening.h \
    src/app/option_table.c \
    src/app/options.c src/app/options.h \
    src/app/origin.c src/app/origin.h \
    src/app/particles.c src/app/particles.h \
    src/app/placement.c src/app/placement.h \
    src/app/portion.c src/app/portion.h \
    src/app/problem.c src/app/problem.h \
    src/app/progress.c src/app/progress.h \
    src/app/random.h \
    src/app/report.c src/app/report.h \
    src/app/report_advance.c src/app/report_advance.h \
    src/app/report_json.c \
    src/app/report_table.c \
    src/app/result_file.c src/app/result_file.h \
    src/app/results.c src/app/results.h \
    src/app/saving.c src/app/saving.h \
    src/app/settings.c src/app/settings.h \
    src/app/shares.c src/app/shares.h \
    src/app/solve.c \
    src/app/solver.c src/app/solver.h \
    src/app/stop.c src/app/stop.h \
    src/app/stream.c src/app/stream.h \
    src/app/survey.c src/app/survey.h \
    src/app/warnings.c src/app/warnings.h \
    src/app/watch.c src/app/watch.h
nbody_curl_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
nbody_curl_LDADD = libnbc_io.la libnbody_curl_mpi.la libnbody_curl.la $(MPI_LIBS) -lm
libnbc_io_la_SOURCES += src/io/file_kind.c src/io/file_kind.h
dist_man1_MANS = src/app/nbody_curl.1

check_PROGRAMS += tests/program/pure_driver
tests_program_pure_driver_SOURCES = tests/program/pure_driver.c \
    src/runtime/cgroup.c src/app/placement.c src/app/progress.c src/app/shares.c src/app/warnings.c
tests_program_pure_driver_LDADD = -lm
endif

EXTRA_DIST += inputs
