EXTRA_DIST += cl/dialect.cl cl/items.cl cl/sum.cl build-aux/embed.awk

if HAVE_OPENCL
noinst_LTLIBRARIES += cl/libopencl.la
portable_libraries += cl/libopencl.la
cl_libopencl_la_SOURCES = cl/backend.c cl/copy.c cl/devices.c cl/launch.c cl/loader.c cl/opencl.h
cl_libopencl_la_CFLAGS = $(library_cflags) -pthread
cl_libopencl_la_LIBADD = $(OPENCL_LIBS) -lpthread

opencl_text = cl/items_text.h cl/sum_text.h
BUILT_SOURCES += $(opencl_text)
CLEANFILES += $(opencl_text)
embed = $(MKDIR_P) cl && $(AWK) -v root=$(srcdir) -f $(srcdir)/build-aux/embed.awk

$(opencl_text): cl/dialect.cl cl/items.cl cl/sum.cl $(kernel_text) build-aux/embed.awk
cl/items_text.h:
	$(AM_V_GEN)$(embed) -v name=items_text $(srcdir)/cl/items.cl >$@.tmp && mv $@.tmp $@
cl/sum_text.h:
	$(AM_V_GEN)$(embed) -v name=sum_text $(srcdir)/cl/sum.cl >$@.tmp && mv $@.tmp $@
endif
