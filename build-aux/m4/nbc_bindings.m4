# NBC_BINDINGS: the Fortran module and the Python package.
AC_DEFUN([NBC_BINDINGS], [
  AM_PATH_PYTHON([3.9], [], [:])])
