# shellcheck shell=bash
# rattler-build runs this in a copy of the sources, and sets PREFIX, PYTHON and CPU_COUNT.
set -euo pipefail

cuda=(--with-cuda "--with-cuda-arch=${NBC_CUDA_ARCH// /,}")
[[ $NBC_CUDA_ARCH != off ]] || cuda=(--without-cuda)

# Otherwise Python would cache its own modules in the prefix, and those would be packaged as ours.
export PYTHONDONTWRITEBYTECODE=1

autoreconf --install
# Each part is asked for by name, so that one which is not found stops the build.
./configure --prefix="$PREFIX" --disable-dependency-tracking "${cuda[@]}" \
    --with-opencl --with-mpi --with-hdf5 --with-netcdf --with-lzf --with-fortran \
    MPICC="$PREFIX/bin/mpicc" PYTHON="$PYTHON"
make -j"$CPU_COUNT"
make install
# Libtool's archives name the compilers' folders, which are gone after the build.
rm "$PREFIX"/lib/libnbody_curl*.la
