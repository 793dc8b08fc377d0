python_modules = \
    src/python/nbody_curl/__init__.py \
    src/python/nbody_curl/_arrays.py \
    src/python/nbody_curl/_cuda.py \
    src/python/nbody_curl/_devices.py \
    src/python/nbody_curl/_errors.py \
    src/python/nbody_curl/_handle.py \
    src/python/nbody_curl/_library.py \
    src/python/nbody_curl/_options.py \
    src/python/nbody_curl/_progress.py \
    src/python/nbody_curl/_result.py \
    src/python/nbody_curl/_solver.py

if HAVE_PYTHON
pkgpython_PYTHON = $(python_modules)
dist_pkgpython_DATA = src/python/nbody_curl/py.typed

# Tells the package where the library is. Written on installing, as the prefix may change until then.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(pkgpythondir)"
	printf '%s\n' "$(libdir)" >"$(DESTDIR)$(pkgpythondir)/libdir.txt"
	chmod 644 "$(DESTDIR)$(pkgpythondir)/libdir.txt"

uninstall-local:
	rm -f "$(DESTDIR)$(pkgpythondir)/libdir.txt"
endif
