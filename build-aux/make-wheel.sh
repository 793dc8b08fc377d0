#!/usr/bin/env bash
# Builds a manylinux wheel with the CUDA, OpenCL and CPU back ends. docs/install.md describes it.
set -euo pipefail

if [[ $# -eq 0 || $1 == -* ]]; then
    echo "usage: $0 FOLDER [configure arguments, such as --with-cuda-arch=80,90]" >&2
    exit 2
fi
source=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install -q --disable-pip-version-check \
    auditwheel==6.8.2 build==1.6.1 patchelf==0.19.3.0 wheel
PATH=$scratch/tools/bin:$PATH

# A back end that is not found is an error, not a poorer wheel. MPI is left out, as auditwheel would
# copy this machine's into the wheel, and that is not the one which a user's mpi4py runs on.
flags=(--with-cuda --with-opencl --without-mpi CFLAGS=-O2 "${@:2}")
# The wheel is built from a source archive, so nothing stale in the checkout can get into it.
NBC_CONFIGURE_FLAGS=${flags[*]@Q} python -m build --outdir "$scratch/built" "$source"

# ctypes loads the library, so the wheel serves every version of Python.
wheel tags --remove --python-tag py3 --abi-tag none "$scratch"/built/*.whl
auditwheel repair --wheel-dir "$1" "$scratch"/built/*.whl
