# NBC_OPENCL: finds the headers and the ICD loader.
AC_DEFUN([NBC_OPENCL], [
  NBC_WITH([opencl], [the OpenCL back end])
  have_opencl=no
  AS_IF([test "$with_opencl" != no], [
    AC_CHECK_HEADER([CL/cl.h],
      [AC_CHECK_LIB([OpenCL], [clEnqueueFillBuffer], [have_opencl=yes])], [],
      [#define CL_TARGET_OPENCL_VERSION 120])])
  AS_IF([test "$have_opencl" = yes], [
    AC_SUBST([OPENCL_LIBS], [-lOpenCL])
    AC_DEFINE([NBC_HAVE_OPENCL], [1], [Define to build the OpenCL back end.])])
  NBC_SETTLE([opencl], [OpenCL back end], [], [CL/cl.h or libOpenCL was not found])])
