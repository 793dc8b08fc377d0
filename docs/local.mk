EXTRA_DIST += docs

# `make html` builds the manual's site in html/. Sphinx cannot tell when the sources of the
# reference change, so it reads everything anew.
SPHINX_BUILD = sphinx-build
html-local: all
	NBC_BUILD_DIR="$(abs_builddir)" MPI_CFLAGS="$(MPI_CFLAGS)" $(SPHINX_BUILD) --quiet --fresh-env \
	    --fail-on-warning --conf-dir $(srcdir)/docs/site $(srcdir) html

mostlyclean-local:
	rm -rf html
