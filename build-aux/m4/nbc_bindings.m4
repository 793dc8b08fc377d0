# NBC_BINDINGS: the Fortran module and the Python package.
AC_DEFUN([NBC_BINDINGS], [
  NBC_FORTRAN
  NBC_PYTHON])

AC_DEFUN([NBC_FORTRAN], [
  NBC_WITH([fortran], [the Fortran module])
  have_fortran=no
  AS_IF([test "$with_fortran" != no && test -n "$FC" && test "$FC" != no], [
    AC_LANG_PUSH([Fortran])
    AC_MSG_CHECKING([for Fortran 2008])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[
      use, intrinsic :: iso_c_binding
      class(*), pointer :: anything
      real(c_double), pointer, contiguous :: values(:)
      error stop 1]])], [have_fortran=yes])
    AC_MSG_RESULT([$have_fortran])
    AC_LANG_POP([Fortran])])
  AS_IF([test "$ac_cv_fc_compiler_gnu" = yes && $FC --version 2>/dev/null | grep 'GNU Fortran' >/dev/null], [
    NBC_FCFLAGS="-std=f2008 -Wall -Wextra"
    AS_IF([test "$enable_werror" = yes], [NBC_FCFLAGS="$NBC_FCFLAGS -Werror"])])
  AC_SUBST([NBC_FCFLAGS])
  AC_CONFIG_FILES([nbody_curl_fortran.pc:src/fortran/nbody_curl_fortran.pc.in])
  NBC_SETTLE([fortran], [Fortran module], [, for $FC], [no Fortran 2008 compiler was found: set FC])])

AC_DEFUN([NBC_PYTHON], [
  AM_PATH_PYTHON([3.9], [], [:])
  AM_CONDITIONAL([HAVE_PYTHON], [test "$PYTHON" != :])
  AS_IF([test "$PYTHON" = :], [NBC_SUMMARY([Python package], [no (Python 3.9 or later was not found)])], [
    # Automake's choice is not one that Debian's Python searches, so prefer any that is.
    AS_IF([test "$prefix" = NONE], [nbc_prefix=$ac_default_prefix], [nbc_prefix=$prefix])
    nbc_site=`$PYTHON -c 'import os, site, sys
folders = [[os.path.relpath(folder, sys.argv[1]) for folder in site.getsitepackages()]]
print(next((folder for folder in folders if folder.startswith("lib")), ""))' "$nbc_prefix" 2>/dev/null`
    AS_IF([test -n "$nbc_site"], [pythondir='${prefix}'/$nbc_site])
    NBC_SUMMARY([Python package], [yes, for $PYTHON])])])
