# NBC_FORMAT(NAME, PACKAGE, LABEL, WHAT): an optional library for the program's files.
AC_DEFUN([NBC_FORMAT], [
  NBC_WITH([$1], [$4])
  have_$1=no
  AS_IF([test "$with_$1" != no], [PKG_CHECK_MODULES(m4_toupper([$1]), [$2], [have_$1=yes], [:])])
  AS_IF([test "$have_$1" = yes],
        [AC_DEFINE([NBC_HAVE_]m4_toupper([$1]), [1], [Define for $4.])],
        [m4_toupper([$1])_CFLAGS= m4_toupper([$1])_LIBS=])
  NBC_SETTLE([$1], [$3], [], [$2 was not found: set ]m4_toupper([$1])[_CFLAGS and ]m4_toupper([$1])[_LIBS])])

# NBC_PROGRAM: the program needs MPI and HDF5; the library needs neither.
AC_DEFUN([NBC_PROGRAM], [
  NBC_WITH([hdf5], [HDF5 and the program])
  have_hdf5=no
  AS_IF([test "$with_hdf5" != no],
        [PKG_CHECK_MODULES([HDF5], [hdf5 >= 1.10], [have_hdf5=yes], [:])])
  NBC_SETTLE([hdf5], [HDF5], [], [HDF5 was not found: set HDF5_CFLAGS and HDF5_LIBS])
  NBC_FORMAT([netcdf], [netcdf], [netCDF (--mgrid)], [writing mgrid files])
  NBC_FORMAT([lzf], [liblzf], [lzf compression], [reading lzf-compressed HDF5])
  AS_IF([test "$have_mpi$have_hdf5" = yesyes], [have_program=yes], [have_program="no (it needs MPI and HDF5)"])
  AM_CONDITIONAL([HAVE_PROGRAM], [test "$have_program" = yes])
  NBC_SUMMARY([nbody_curl program], [$have_program])])
