AC_PREREQ([2.69])
AC_INIT([nbody_curl], [0.2.0])
AC_CONFIG_SRCDIR([src/include/nbody_curl.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [],
        [AC_MSG_ERROR([nbody_curl needs Linux, for its control groups and processor sets, and this is $host_os])])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# libtool's current:revision:age, kept apart from the release number.
AC_SUBST([NBC_ABI_VERSION], [1:0:1])

AC_PROG_CC
AC_PROG_FC
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

NBC_COMPILER
NBC_CUDA
NBC_OPENCL
NBC_MPI
NBC_PROGRAM
NBC_BINDINGS
NBC_TESTS

AC_CONFIG_FILES([Makefile
                 nbody_curl.pc:src/api/nbody_curl.pc.in
                 nbody_curl_mpi.pc:src/mpi/nbody_curl_mpi.pc.in])
AC_OUTPUT
NBC_PRINT_SUMMARY
