if HAVE_MPI
lib_LTLIBRARIES += libnbody_curl_mpi.la
include_HEADERS += src/include/nbody_curl_mpi.h
pkgconfig_DATA += nbody_curl_mpi.pc
libnbody_curl_mpi_la_SOURCES = src/mpi/comm.c
libnbody_curl_mpi_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden $(MPI_CFLAGS)
libnbody_curl_mpi_la_LDFLAGS = $(library_ldflags)
libnbody_curl_mpi_la_LIBADD = libnbody_curl.la $(MPI_LIBS)
endif
