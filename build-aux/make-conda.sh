#!/usr/bin/env bash
# Builds and tests the conda package with rattler-build. docs/install.md describes it.
set -euo pipefail

if [[ $# -eq 0 || $1 == -* ]]; then
    echo "usage: $0 FOLDER [rattler-build arguments, such as --variant cuda_arch='80 90']" >&2
    exit 2
fi
here=$(dirname "${BASH_SOURCE[0]}")
NBC_VERSION=$(sed -n 's/^AC_INIT(\[nbody_curl\], \[\([^]]*\)\].*/\1/p' "$here/../configure.ac")
export NBC_VERSION
exec rattler-build build --recipe "$here/conda" --channel conda-forge --output-dir "$@"
