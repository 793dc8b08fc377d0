if HAVE_PROGRAM
noinst_LTLIBRARIES += libnbc_io.la
libnbc_io_la_SOURCES = \
    src/io/atomic_file.c src/io/atomic_file.h \
    src/io/error.c src/io/error.h \
    src/io/hdf5_attribute.c src/io/hdf5_attribute.h \
    src/io/hdf5_common.c src/io/hdf5_common.h \
    src/io/hdf5_input.c src/io/hdf5_input.h \
    src/io/hdf5_output.c src/io/output.h \
    src/io/hdf5_root.c src/io/hdf5_root.h \
    src/io/input.c src/io/input.h \
    src/io/json.c src/io/json.h \
    src/io/number_text.h \
    src/io/role.c src/io/role.h \
    src/io/run_directory.c src/io/run_directory.h \
    src/io/series.c src/io/series.h
libnbc_io_la_CPPFLAGS = $(AM_CPPFLAGS) $(HDF5_CFLAGS)
libnbc_io_la_LIBADD = $(HDF5_LIBS) -lm
endif
