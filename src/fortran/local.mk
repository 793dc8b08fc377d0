AM_FCFLAGS = $(NBC_FCFLAGS)

fortran_sources = \
    src/fortran/nbody_curl_c.f90 \
    src/fortran/nbody_curl_arrays.f90 \
    src/fortran/nbody_curl_object.f90 \
    src/fortran/nbody_curl_solver.f90 \
    src/fortran/nbody_curl_stepper.f90 \
    src/fortran/nbody_curl.f90
fortran_modules = nbody_curl_c.mod nbody_curl_arrays.mod nbody_curl_object.mod \
    nbody_curl_solver.mod nbody_curl_stepper.mod nbody_curl.mod

if HAVE_FORTRAN
lib_LTLIBRARIES += libnbody_curl_fortran.la
libnbody_curl_fortran_la_SOURCES = $(fortran_sources)
libnbody_curl_fortran_la_LIBADD = libnbody_curl.la
libnbody_curl_fortran_la_LDFLAGS = -version-info $(NBC_ABI_VERSION)
pkgconfig_DATA += nbody_curl_fortran.pc

# Not in includedir itself: pkg-config drops -I/usr/include, where gfortran does not look.
# The sources go too, as compiled modules suit one compiler only.
fmoddir = $(pkgincludedir)
fmod_DATA = $(fortran_modules) $(fortran_sources)
CLEANFILES += $(fortran_modules)

$(fortran_modules): src/fortran/nbody_curl.lo
	@test -f $@

# Automake does not work out which modules a file uses.
src/fortran/nbody_curl_arrays.lo: src/fortran/nbody_curl_c.lo
src/fortran/nbody_curl_object.lo: src/fortran/nbody_curl_arrays.lo
src/fortran/nbody_curl_solver.lo: src/fortran/nbody_curl_object.lo
src/fortran/nbody_curl_stepper.lo: src/fortran/nbody_curl_solver.lo
src/fortran/nbody_curl.lo: src/fortran/nbody_curl_stepper.lo
endif
