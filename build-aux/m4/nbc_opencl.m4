# NBC_OPENCL: finds the headers, and dlopen, by which the library opens the ICD loader on first use.
AC_DEFUN([NBC_OPENCL], [
  NBC_WITH([opencl], [the OpenCL back end])
  have_opencl=no
  AS_IF([test "$with_opencl" != no], [
    NBC_TRY_LINK([for the headers of OpenCL 1.2, and dlopen], [], [-ldl],
      [[#define CL_TARGET_OPENCL_VERSION 120
        #include <CL/cl.h>
        #include <dlfcn.h>]],
      [[return !dlopen("", RTLD_NOW) + sizeof &clEnqueueFillBuffer;]], [have_opencl=yes])])
  AS_IF([test "$have_opencl" = yes], [
    AC_SUBST([OPENCL_LIBS], [-ldl])
    AC_DEFINE([NBC_HAVE_OPENCL], [1], [Define to build the OpenCL back end.])])
  NBC_SETTLE([opencl], [OpenCL back end], [], [CL/cl.h of OpenCL 1.2 or later was not found])])
