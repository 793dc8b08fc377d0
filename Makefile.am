# One non-recursive build: each folder's local.mk adds to these.
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -I$(srcdir)/src/include -I$(srcdir)/src -D_GNU_SOURCE
AM_CFLAGS = $(NBC_CFLAGS)

bin_PROGRAMS =
bin_SCRIPTS =
check_PROGRAMS =
check_LTLIBRARIES =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
include_HEADERS =
pkgconfig_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md CITATION.cff CONTRIBUTING.md LICENSE README.md quickstart build-aux/packages.sh \
    MANIFEST.in pyproject.toml setup.py ruff.toml src/julia

include src/kernels/local.mk
include src/library.mk
include src/cpu/local.mk
include cuda/local.mk
include cl/local.mk
include src/mpi/local.mk
include src/io/local.mk
include src/app/local.mk
include src/fortran/local.mk
include src/python/local.mk
include src/cmake/local.mk
include jobs/local.mk
include docs/local.mk
include tests/local.mk

# Folders are shipped whole, so drop what building and running the tests leave in them.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .libs -o -name .dirstamp \
	    -o -name '*.o' -o -name '*.lo' \) -prune -exec rm -rf {} +
	cd $(distdir) && rm -f $(check_PROGRAMS) $(check_LTLIBRARIES)

EXTRA_DIST += build-aux/make-wheel.sh build-aux/make-conda.sh build-aux/conda

EXTRA_DIST += build-aux/check_layers.py build-aux/compile_commands.py

# For editors and clang-tidy. Phony, as make does not know of the files that only tests compile.
.PHONY: compile_commands.json
compile_commands.json:
	@test "$(PYTHON)" != : || { echo "$@ needs Python 3.9 or later"; exit 1; }
	$(AM_V_GEN)$(PYTHON) $(srcdir)/build-aux/compile_commands.py --make="$(MAKE)" --srcdir=$(srcdir) \
	    --default="$(CC) -I. $(AM_CPPFLAGS) $(MPI_CFLAGS) $(AM_CFLAGS) $(OPENMP_CFLAGS)" \
	    all-am $(check_PROGRAMS) $(EXTRA_PROGRAMS)
DISTCLEANFILES = compile_commands.json

# The tests of an installation, on the one in $(prefix). `make distcheck` runs them too.
installcheck-local:
	@test -n "$(TEST_PYTHON)" || { echo "make installcheck needs a Python with pytest, NumPy and h5py"; exit 1; }
	cd $(srcdir) && NBC_BUILD_DIR="$(abs_builddir)" NBC_INSTALLED_PREFIX="$(prefix)" \
	    PYTHONDONTWRITEBYTECODE=1 $(TEST_PYTHON) -m pytest tests/install/test_install.py -m "not slow"
