python_modules = \
    src/python/nbody_curl/__init__.py \
    src/python/nbody_curl/_arrays.py \
    src/python/nbody_curl/_coils.py \
    src/python/nbody_curl/_coils_file.py \
    src/python/nbody_curl/_cuda.py \
    src/python/nbody_curl/_derivatives.py \
    src/python/nbody_curl/_devices.py \
    src/python/nbody_curl/_differentiable.py \
    src/python/nbody_curl/_dlpack.py \
    src/python/nbody_curl/jax.py \
    src/python/nbody_curl/torch.py \
    src/python/nbody_curl/_errors.py \
    src/python/nbody_curl/_handle.py \
    src/python/nbody_curl/_library.py \
    src/python/nbody_curl/_mgrid.py \
    src/python/nbody_curl/_options.py \
    src/python/nbody_curl/_progress.py \
    src/python/nbody_curl/_fit.py \
    src/python/nbody_curl/_outside.py \
    src/python/nbody_curl/_result.py \
    src/python/nbody_curl/_solver.py \
    src/python/nbody_curl/_stepper.py

plot_modules = \
    src/python/nbody_curl/plot/__init__.py \
    src/python/nbody_curl/plot/_axes.py \
    src/python/nbody_curl/plot/_diagnostics.py \
    src/python/nbody_curl/plot/_field.py \
    src/python/nbody_curl/plot/_figures.py \
    src/python/nbody_curl/plot/_files.py \
    src/python/nbody_curl/plot/_magnets.py \
    src/python/nbody_curl/plot/_lines.py \
    src/python/nbody_curl/plot/_page.py \
    src/python/nbody_curl/plot/_particles.py \
    src/python/nbody_curl/plot/_provenance.py \
    src/python/nbody_curl/plot/_reading.py \
    src/python/nbody_curl/plot/_reports.py \
    src/python/nbody_curl/plot/_scaling.py

EXTRA_DIST += src/python/nbody_curl_plot

if HAVE_PYTHON
pkgpython_PYTHON = $(python_modules)
dist_pkgpython_DATA = src/python/nbody_curl/py.typed

# Tells the package where the library is. Written on installing, as the prefix may change until then.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(pkgpythondir)"
	printf '%s\n' "$(libdir)" >"$(DESTDIR)$(pkgpythondir)/libdir.txt"
	chmod 644 "$(DESTDIR)$(pkgpythondir)/libdir.txt"

plotdir = $(pkgpythondir)/plot
plot_PYTHON = $(plot_modules)

# The command learns where the package is: in the sources for the build's copy, else where installed.
write_plot_command = sed "s|^INSTALLED_IN = \"\"|INSTALLED_IN = \"$$package\"|; \
    s|^BUILT_LIBRARY = \"\"|BUILT_LIBRARY = \"$$library\"|" \
    $(srcdir)/src/python/nbody_curl_plot >"$$target" && chmod 755 "$$target"
noinst_SCRIPTS = nbody_curl_plot
CLEANFILES += nbody_curl_plot

nbody_curl_plot: src/python/nbody_curl_plot
	$(AM_V_GEN)package="$(abs_srcdir)/src/python" target=$@ \
	    library="$(abs_builddir)/.libs/libnbody_curl.so"; $(write_plot_command)

install-exec-local:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	package="$(pythondir)" library= target="$(DESTDIR)$(bindir)/nbody_curl_plot"; $(write_plot_command)

uninstall-local:
	rm -f "$(DESTDIR)$(pkgpythondir)/libdir.txt" "$(DESTDIR)$(bindir)/nbody_curl_plot"
endif
