# NBC_COMPILER: C11, warnings, OpenMP, and the instruction sets of the CPU back end.
AC_DEFUN([NBC_COMPILER], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  NBC_CFLAGS="-std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
  AS_IF([test "$enable_werror" = yes], [NBC_CFLAGS="$NBC_CFLAGS -Werror"])
  AC_SUBST([NBC_CFLAGS])

  AC_OPENMP
  AS_IF([test -z "$OPENMP_CFLAGS"], [NBC_CFLAGS="$NBC_CFLAGS -Wno-unknown-pragmas"])
  NBC_SUMMARY([OpenMP], [${OPENMP_CFLAGS:-no: one thread for each rank}])

  AS_CASE([$host_cpu], [x86_64], [nbc_isas="SSE2, AVX2, AVX-512"],
          [aarch64], [nbc_isas=NEON], [nbc_isas=portable])
  AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
  NBC_SUMMARY([CPU back end], [$nbc_isas])])
