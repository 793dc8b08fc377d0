EXTRA_DIST += tests pytest.ini

# As in: make check PYTEST_FLAGS="-k cuda -x"
PYTEST_FLAGS =

.PHONY: check-programs
check-programs: all
	@$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES) $(check_PROGRAMS) all

check-local:
	@test -n "$(TEST_PYTHON)" || { echo "make check needs a Python with pytest, NumPy and h5py"; exit 1; }
	cd $(srcdir) && NBC_BUILD_DIR="$(abs_builddir)" PYTHONDONTWRITEBYTECODE=1 \
	    $(TEST_PYTHON) -m pytest $(PYTEST_FLAGS)
