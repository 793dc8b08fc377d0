# NBC_TESTS: the Python that runs the tests, which may not be the one that the package is for.
AC_DEFUN([NBC_TESTS], [
  AC_ARG_VAR([TEST_PYTHON], [a Python with pytest, NumPy and h5py, for make check])
  AC_MSG_CHECKING([for a Python with pytest, NumPy and h5py])
  for nbc_python in "$PYTHON" python3 /usr/bin/python3; do
    AS_IF([test -z "$TEST_PYTHON" && test "$nbc_python" != : &&
           "$nbc_python" -c 'import pytest, numpy, h5py' 2>/dev/null], [TEST_PYTHON=$nbc_python])
  done
  AC_MSG_RESULT([${TEST_PYTHON:-none}])
  NBC_SUMMARY([Python for the tests], [${TEST_PYTHON:-none: make check needs pytest, NumPy and h5py}])])
