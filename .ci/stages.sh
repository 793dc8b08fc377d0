# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with .ci/run
# The stages of .ci/run. To add one, name it in a lane and write stage_NAME: ask for its packages with
# `need` and `install_packages`, then put `check` before each command that counts as a test.
#
# Whatever runs the programs in build/ must follow `test`, which relinks them. `sanitize`
# follows `test` to find PoCL's kernels built, which takes three times as long under ASan.
main_lane=(test races)
side_lane=(lint fuzz arm phdf5 dist tidy sanitize slurm vtk docs)
# These run only when named, at the end of the main lane.
on_request=(conda julia autodiff slow exhaustive)
on_request+=(wheel recipe)

# For every build, as in NBC_CONFIGURE_FLAGS=--without-cuda .ci/run test.
read -ra configure_flags <<<"--quiet --enable-werror --with-cuda-arch=90 ${NBC_CONFIGURE_FLAGS:-}"
python=${TEST_PYTHON:-/usr/bin/python3}
library_test=tests/library/test_library
# Its cases that vary how kernels are launched. The rest vary numbers, and take minutes in a checker.
launch_cases=(block_sizes new_strengths sizes_off_the_tile systems_of_unequal_sizes
    vortex_steps ballistic_boxes filaments_off_the_tile fmm_passes wall_images
    remeshing_keeps_the_strength a_wake_with_tracers)
long_launch_cases=(periodic_box divided_sum fmm_with_a_crowded_leaf)

# ---- Shared steps ----

# The files of the project that match git's patterns, into the array `files`.
list_files() {
    files=()
    local name
    while IFS= read -rd '' name; do
        [[ ! -f $name ]] || files+=("$name")
    done < <(git ls-files -z --cached --others --exclude-standard -- "$@")
    [[ ${#files[@]} -gt 0 ]]
}

# Leaves the program and the test programs in build/, and installs the tests' tools, but runs no test.
main_build() {
    PYTEST_FLAGS=--version ./quickstart test CFLAGS="-O2 -g1" "${configure_flags[@]}"
}

# Libtool starts three times as fast under dash as under bash. The main build keeps the users' default.
use_quick_shell() { export CONFIG_SHELL=/bin/sh; }

# side_build NAME CONFIGURE_ARGUMENTS...: builds, with the library's test, in $work/NAME and goes there.
side_build() {
    once main_build # which installs the tools and bootstraps
    mkdir -p "$work/$1"
    cd "$work/$1" || return
    use_quick_shell
    ../../configure "${configure_flags[@]}" --without-cuda --without-fortran "${@:2}" >/dev/null
    make -s -j"$cores"
    make -s -j"$cores" "$library_test"
}

install_python_tools() {
    need python3-venv /usr/bin/python3 -c 'import ensurepip'
    install_packages
    local venv=$work/venv
    if ! cmp -s .ci/requirements.txt "$venv/requirements.txt"; then
        /usr/bin/python3 -m venv --clear "$venv"
        "$venv/bin/pip" install -q --disable-pip-version-check -r .ci/requirements.txt
        cp .ci/requirements.txt "$venv"
    fi
}

# Puts the tools of .ci/requirements.txt on PATH.
python_tools() {
    install_packages
    once install_python_tools
    PATH=$work/venv/bin:$PATH
}

# mpirun RANKS COMMAND...: as root, on any number of cores, and quick to start.
mpi() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=-opencl,-gl \
        timeout 600 mpirun --oversubscribe --mca pml ob1 --mca btl self,vader -np "$@"
}

exits_with() {
    local status=0
    "${@:2}" || status=$?
    [[ $status -eq $1 ]]
}

# ---- Stages ----

stage_test() {
    once main_build
    ./quickstart test
    # The build has one card's code, to save minutes. Only these files differ for older cards.
    local nvcc name
    nvcc=$(make_value NVCC)
    if [[ -z $nvcc ]]; then
        printf '%s\n' "No nvcc, so none of cuda/ was compiled for a GPU." "0 passed, 0 failed, 1 skipped"
        return
    fi
    for name in cuda/tensor/*.cu; do
        check "$nvcc" -std=c++17 -Isrc/include -Isrc -Werror all-warnings -c "$name" \
            -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 -o "$work/cards.o"
    done
}

# scripts_for REGEX: the files that name such an interpreter, whatever they are called.
scripts_for() { git grep -lIE --untracked "^#(!.*\b$1\b| shellcheck shell=$1)" -- ':!*.py' ':!*.md'; }

stage_lint() {
    need clang-format command -v clang-format
    need shellcheck command -v shellcheck
    python_tools
    check python3 build-aux/check_layers.py
    list_files '*.c' '*.h' '*.cc' '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.cl'
    check clang-format --dry-run --Werror "${files[@]}"

    local scripts
    mapfile -t scripts < <(scripts_for '(ba)?sh')
    list_files '*.sh' '*.slurm' '*.pbs' "${scripts[@]}"
    check shellcheck --external-sources "${files[@]}"

    mapfile -t scripts < <(scripts_for 'python3?')
    check ruff format --check . "${scripts[@]}"
    check ruff check . "${scripts[@]}"
    list_files '*.py' "${scripts[@]}" ':!tests'
    check mypy --strict --cache-dir "$work/mypy" --scripts-are-modules "${files[@]}"
}

make_value() { make -s -C build --eval="show: ; @echo \$($1)" show; }

# clang-tidy checks a file once for each of its entries in compile_commands.json.
tidy_file() {
    local report
    report=$(clang-tidy --quiet -p build "$1" 2>&1) || ! echo "$report"
}

stage_tidy() {
    need clang-tidy command -v clang-tidy
    need libomp-dev dpkg -s libomp-dev
    install_packages
    once main_build # for config.h, the generated sources and compile_commands.json
    test -s build/compile_commands.json
    list_files '*.c'
    export -f check tidy_file
    printf '%s\0' "${files[@]}" | xargs -0 -n 1 -P "$cores" bash -c 'check tidy_file "$@"' -
}

stage_sanitize() {
    local root=$PWD sanitize="-fsanitize=address,undefined -fno-sanitize-recover=all"
    side_build sanitize CFLAGS="-O1 -g1 -fno-omit-frame-pointer $sanitize" LDFLAGS="$sanitize"
    # A status of their own, so that a finding cannot pass for an expected refusal.
    export ASAN_OPTIONS=exitcode=99:intercept_tls_get_addr=0 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
    check "$library_test" cpu --small
    # PoCL's compiler leaks, and tracing that takes minutes.
    ASAN_OPTIONS+=:detect_leaks=0 POCL_CACHE_DIR=$root/build/pocl-cache \
        check "$library_test" opencl --small "${launch_cases[@]}" small_memory_limits

    # Telling MPI's leaks from ours takes whole stacks.
    ASAN_OPTIONS+=:fast_unwind_on_malloc=0
    export LSAN_OPTIONS=suppressions=$root/.ci/leaks.supp:print_suppressions=0
    local solve=(./nbody_curl --backend cpu -q)
    rm -f cube.h5 result.h5
    check mpi 1 ./nbody_curl generate cube -n 301 -m 77 -o cube.h5
    check mpi 3 "${solve[@]}" cube.h5 --max-error 1e-6 -o result.h5 --json report.json
    check mpi 2 "${solve[@]}" -n 200 --kernel gaussian-erf --core-size 0.1 --precision double \
        --outputs curl,potential,gradient --distribute ring --max-error 1e-13
    head -c 1000 cube.h5 >truncated.h5
    check exits_with 2 mpi 2 "${solve[@]}" truncated.h5
    check mpi 2 "${solve[@]}" "$root/inputs/coils.torus" --mgrid 1:2:3,0:1:2,2 --check 3 -o mgrid.nc
    check mpi 2 "${solve[@]}" "$root/inputs/coils.torus" --field result.h5 -o result.csv

    local advance=(./nbody_curl advance --backend cpu -q --dt 0.01 --save-every 1)
    rm -rf box.h5 ring.h5 bounce flow
    check mpi 1 ./nbody_curl generate box -n 50 -o box.h5
    check mpi 2 "${advance[@]}" box.h5 -o bounce --model ballistic --steps 2
    check mpi 1 ./nbody_curl generate ring -n 60 -o ring.h5
    check mpi 2 "${advance[@]}" ring.h5 -o flow --steps 1
    check mpi 1 "${advance[@]}" ring.h5 -o flow --steps 2 --resume
}

# The same inputs on every run: comparisons are not traced, as some are of addresses. Older ASans
# collide with a program that is loaded at a random place.
stage_fuzz() {
    need clang command -v clang
    need libclang-rt-dev dpkg -s libclang-rt-dev
    install_packages
    once main_build # for config.h
    rm -rf "$work/fuzz"
    mkdir -p "$work/fuzz/corpus"
    local headers
    read -ra headers <<<"$(for name in HDF5 MPI NETCDF LZF; do make_value "${name}_CFLAGS"; done | xargs)"
    local compile=(clang -std=c11 -O1 -g -D_GNU_SOURCE -I"$PWD"/{build,src,src/include} "${headers[@]}"
        -fno-pie "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all)
    # From an archive, the linker takes only the readers of text, which need no other library.
    list_files 'src/io/*.c'
    (cd "$work/fuzz" && "${compile[@]}" -c "${files[@]/#/$OLDPWD/}" && ar rcs io.a ./*.o)
    "${compile[@]}" -no-pie -o "$work/fuzz/fuzz_text" tests/fuzz/fuzz_text.c "$work/fuzz/io.a"
    check "$work/fuzz/fuzz_text" -seed=1 -runs=4000 -max_len=400 -use_cmp=0 -use_memmem=0 -reload=0 \
        -verbosity=0 -artifact_prefix="$work/fuzz/" "$work/fuzz/corpus" tests/fuzz/seeds
}

# Reads our XDMF files as ParaView does. The other stages skip these tests, for want of VTK.
stage_vtk() {
    local site=$work/vtk-9.7.2
    python_tools
    once main_build
    [[ -d $site ]] || pip install -q --disable-pip-version-check --no-deps --target "$site" vtk==9.7.2
    export PYTHONPATH=$site
    /usr/bin/python3 -c 'import vtkmodules.vtkIOXdmf2'
    /usr/bin/python3 -m pytest -k test_vtk tests/program tests/advance
}

# The manual's site, in build/html. Sphinx stays out of the linters' environment, where it would
# change what mypy sees.
stage_docs() {
    local site=$work/sphinx wanted=docs/site/requirements.txt
    python_tools
    once main_build
    if ! cmp -s "$wanted" "$site/requirements.txt"; then
        rm -rf "$site"
        pip install -q --disable-pip-version-check --no-compile --target "$site" -r "$wanted"
        cp "$wanted" "$site"
    fi
    PYTHONPATH=$site check make -s -C build html SPHINX_BUILD="python3 -m sphinx"
}

# Oclgrind exits 0 whatever it finds, so its log is the verdict. That must be a pipe, as each new
# OpenCL context would empty a file.
race_free() {
    local findings
    { findings=$(oclgrind --data-races --max-errors 3 --log /dev/fd/3 "$@" 3>&1 >&4); } 4>&1 || return
    [[ -z $findings ]] || ! echo "$findings"
}

stage_races() {
    need oclgrind command -v oclgrind
    install_packages
    once main_build
    check race_free "build/$library_test" opencl --small "${launch_cases[@]}" every_variant
}

# Needs root, for the namespaces that the tests' own Slurm lives in.
stage_slurm() {
    local name
    for name in slurmctld slurmd; do need "$name" test -x "/usr/sbin/$name"; done
    need slurm-client command -v sbatch
    need munge test -x /usr/sbin/munged
    need iproute2 command -v ip
    install_packages
    once main_build
    NBC_TEST_SLURM=1 "$python" -m pytest tests/jobs/test_slurm.py
}

stage_arm() {
    need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
    need libc6-dev-arm64-cross test -f /usr/aarch64-linux-gnu/include/stdio.h
    need qemu-user command -v qemu-aarch64
    install_packages
    side_build arm --host=aarch64-linux-gnu CC=aarch64-linux-gnu-gcc FC=no CFLAGS=-O2 \
        --without-opencl --without-mpi --without-hdf5 --disable-shared --enable-static
    check qemu-aarch64 -L /usr/aarch64-linux-gnu "$library_test" cpu --small
}

# distcheck leaves CUDA out, so it alone would not miss those files.
tarball_is_whole() {
    local tracked missing
    tracked=$(git ls-files ':!.*') || return
    missing=$(comm -23 <(sort <<<"$tracked") <(tar tf "$1" | cut -d/ -f2- | sort))
    [[ -z $missing ]] || ! echo "not in the tarball: $missing"
}

# distcheck's one build also serves the tests of an installation, through `make installcheck`.
stage_dist() {
    once main_build
    use_quick_shell
    rm -f build/nbody_curl-*.tar.gz
    check make -s -C build -j"$cores" distcheck LIBTOOLFLAGS=--silent \
        PYTEST_FLAGS=tests/python/test_python_solver.py \
        DISTCHECK_CONFIGURE_FLAGS="--quiet --without-cuda CFLAGS=-O1 TEST_PYTHON=$python"
    check tarball_is_whole build/nbody_curl-*.tar.gz
    "$python" -c 'import setuptools, wheel, pip' # or the test would skip
    NBC_TEST_SLOW=1 "$python" -m pytest tests/install -m slow
}

# unpack_parallel_hdf5 FOLDER. If Debian's package were installed, it would make itself the machine's
# default HDF5, and the other stages would lose the serial one.
unpack_parallel_hdf5() (
    rm -rf "$1.part" && mkdir -p "$1.part" && cd "$1.part" || return
    apt-cache show libhdf5-openmpi-dev &>/dev/null || apt_get update
    runtime=$(apt-cache depends libhdf5-openmpi-dev | grep -o 'libhdf5-openmpi-[0-9].*' | sort -u)
    apt-get -qq download libhdf5-openmpi-dev "$runtime"
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    mv "$1.part" "$1"
)

# The flags are those that a cluster's module gives, with no word of MPI.
stage_phdf5() {
    once main_build # for MPI, and the libraries that both kinds of HDF5 need
    local root=$PWD hdf5=$work/hdf5-openmpi libraries
    [[ -d $hdf5 ]] || unpack_parallel_hdf5 "$hdf5"
    libraries=$(dirname "$hdf5"/usr/lib/*/libhdf5_openmpi.so)
    # The library knows nothing of HDF5, so its test is not built.
    library_test=nbody_curl side_build phdf5 CFLAGS=-O0 --without-opencl \
        HDF5_CFLAGS="-I$hdf5/usr/include/hdf5/openmpi" \
        HDF5_LIBS="-L$libraries -lhdf5_openmpi" LDFLAGS="-Wl,-rpath,$libraries"
    check grep -q libhdf5_openmpi .libs/nbody_curl
    cd "$root" || return
    NBC_BUILD_DIR=$work/phdf5 "$python" -m pytest -k "own_rows or mgrid or series" \
        tests/program/test_{own_rows,coils}.py tests/advance/test_advance_series.py
}

# conda_environment FOLDER PACKAGES...
conda_environment() {
    command -v micromamba >/dev/null || ! echo "this stage needs micromamba"
    [[ -d $1 ]] || micromamba create -q -y -p "$1" -c conda-forge "${@:2}"
}

# outside_checkout: makes the folder $outside, which goes when the stage ends.
outside_checkout() {
    outside=$(mktemp -d)
    trap 'rm -rf "$outside"' EXIT
    unset PYTHONPATH NBC_LIBRARY
}

# Needs nvcc. One card's code is enough to show that the CUDA back end is in the wheel.
stage_wheel() {
    need python3-venv /usr/bin/python3 -c 'import ensurepip'
    need gcc command -v gcc
    need g++ command -v g++
    need make command -v make
    need autoconf command -v autoreconf
    need automake command -v automake
    need libtool command -v libtoolize
    need ocl-icd-opencl-dev test -f /usr/include/CL/cl.h
    need pocl-opencl-icd test -f /etc/OpenCL/vendors/pocl.icd
    install_packages
    outside_checkout
    rm -rf "$work/wheel"
    PYTHON=/usr/bin/python3 build-aux/make-wheel.sh "$work/wheel" --with-cuda-arch=90
    /usr/bin/python3 -m venv "$outside"
    "$outside/bin/pip" install -q --disable-pip-version-check "$work"/wheel/*-py3-none-manylinux*.whl
    check "$outside/bin/python" -I tests/install/check_package.py --built cuda --run cpu opencl
}

stage_recipe() {
    local tools=$work/conda-rattler
    conda_environment "$tools" rattler-build
    need pocl-opencl-icd test -f /etc/OpenCL/vendors/pocl.icd
    install_packages
    outside_checkout
    rm -rf "$work/recipe"
    PATH=$tools/bin:$PATH build-aux/make-conda.sh "$work/recipe" --log-style plain
    micromamba create -q -y -p "$outside/env" -c "$work/recipe" -c conda-forge nbody_curl
    check micromamba run -p "$outside/env" python -I tests/install/check_package.py \
        --run cpu opencl --program
}

# Another MPI, and HDF5 2, from outside the system's folders.
stage_conda() {
    local root=$PWD stack=$work/conda-stack
    conda_environment "$stack" mpich 'hdf5>=2=nompi*' libnetcdf
    library_test=tests/program/pure_driver side_build conda CFLAGS=-O1 --without-opencl \
        --with-mpi --with-hdf5 --with-netcdf MPICC="$stack/bin/mpicc" PKG_CONFIG_PATH="$stack/lib/pkgconfig"
    cd "$root" || return
    PATH=$stack/bin:$PATH NBC_BUILD_DIR=$work/conda "$python" -m pytest tests/program
}

stage_julia() {
    local tools=$work/conda-julia package=src/julia/NBodyCurl
    conda_environment "$tools" 'julia>=1.12' actionlint
    once main_build
    export NBC_LIBRARY=$PWD/build/.libs/libnbody_curl.so JULIA_DEPOT_PATH=$work/julia-depot:
    check "$tools/bin/julia" --project="$package" "$package/test/runtests.jl"
    check "$tools/bin/actionlint" .github/workflows/ci.yml
}

# nbody_curl.jax and nbody_curl.torch, whose packages take a gigabyte. The other stages skip them.
stage_autodiff() {
    local site=$work/jax-0.10.2
    need python3-torch /usr/bin/python3 -c 'import torch'
    python_tools
    once main_build
    [[ -d $site ]] || pip install -q --disable-pip-version-check --target "$site" jax==0.10.2
    /usr/bin/python3 -m pytest -k Torch tests/python/test_python_{autodiff,dlpack}.py
    PYTHONPATH=$site /usr/bin/python3 -m pytest -k Jax tests/python/test_python_{autodiff,dlpack}.py
}

# The tests that `test` skips for their cost. `dist` runs the one in tests/install.
stage_slow() {
    once main_build
    NBC_TEST_SLOW=1 PYTEST_FLAGS="-m slow --ignore tests/install -rs --durations 10" ./quickstart test
}

stage_exhaustive() {
    once main_build
    NBC_TEST_EXHAUSTIVE=1 PYTEST_FLAGS="-m exhaustive -rs --durations 10" ./quickstart test
    need oclgrind command -v oclgrind
    install_packages
    check race_free "build/$library_test" opencl --small "${long_launch_cases[@]}"
}
