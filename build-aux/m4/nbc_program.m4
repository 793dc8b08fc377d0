# NBC_PROGRAM: the program needs MPI and HDF5; the library needs neither.
AC_DEFUN([NBC_PROGRAM], [
  NBC_WITH([hdf5], [HDF5 and the program])
  have_hdf5=no
  AS_IF([test "$with_hdf5" != no],
        [PKG_CHECK_MODULES([HDF5], [hdf5 >= 1.10], [have_hdf5=yes], [:])])
  NBC_SETTLE([hdf5], [HDF5], [], [HDF5 was not found: set HDF5_CFLAGS and HDF5_LIBS])
  AS_IF([test "$have_mpi$have_hdf5" = yesyes], [have_program=yes], [have_program="no (it needs MPI and HDF5)"])
  AM_CONDITIONAL([HAVE_PROGRAM], [test "$have_program" = yes])
  NBC_SUMMARY([nbody_curl program], [$have_program])])
