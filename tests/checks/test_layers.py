"""Each rule of build-aux/check_layers.py can fail, shown on made-up trees."""

import subprocess
import sys

import pytest
from support import SOURCE

SOUND = {
    "src/app/main.c": '#include "app/solve/solve.h"\n#include <mpi.h>',
    "src/app/solve/solve.h": '#include "app/common/job.h"\n#include "parts/part.h"',
    "src/app/solve/parts/part.h": "",
    "src/app/advance/advance.h": '#include "io/file.h"',
    "src/app/common/job.h": "#include <nbody_curl_mpi.h>\nnbc_solver *solver;",
    "src/io/file.h": "#include <hdf5.h>\n#include <mpi.h>\n#include <nbody_curl.h>",
    "src/api/facade.h": '#include "fmm/tree.h"\n#include "config.h"\nnbc_solver *solver;',
    "src/direct/dense.h": '#include "runtime/context.h"',
    "src/fmm/tree.h": '#include "runtime/context.h"\nint nbc_solver_like;',
    "src/cpu/lanes.h": "",
    "src/mpi/comm.c": "#include <mpi.h>\nnbc_solver *solver;",
    "cuda/dialect.cuh": '#include "physics/vector.h"',
    "cuda/tensor/tile.cuh": '#include "../dialect.cuh"',
    "src/runtime/context.h": '#include "physics/vector.h"',
    "src/physics/vector.h": "#include <nbody_curl.h>",
    "src/include/nbody_curl.h": "typedef struct nbc_solver nbc_solver;",
    "src/include/nbody_curl_mpi.h": "#include <mpi.h>\n#include <nbody_curl.h>",
    "tests/harness.h": "",
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    command = [sys.executable, SOURCE / "build-aux/check_layers.py", root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == ""
    return done.returncode, done.stdout.splitlines()


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, SOUND) == (0, [])


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("src/runtime/x.c", '#include "fmm/tree.h"', "src/fmm is not below"),
        ("src/runtime/x.c", ' #  include "../fmm/tree.h"', "src/fmm is not below"),
        ("src/runtime/x.c", "#include <fmm/tree.h>", "src/fmm is not below"),
        ("src/api/x.c", '#include "io/file.h"', "src/io is not below"),
        ("src/include/x.h", '#include "physics/vector.h"', "src/physics is not below"),
        ("src/fmm/x.c", '#include "direct/dense.h"', "src/direct is not below"),
        ("src/direct/x.c", '#include "fmm/tree.h"', "src/fmm is not below"),
        ("cuda/tensor/x.cu", '#include "cpu/lanes.h"', "src/cpu is not below"),
        ("cl/x.cl", '#include "cuda/dialect.cuh"', "cuda is not below"),
        ("src/app/x.c", '#include "api/facade.h"', "only src/include"),
        ("src/app/solve/x.c", '#include "runtime/context.h"', "only src/include"),
        ("src/io/x.c", '#include "physics/vector.h"', "only src/include"),
        ("src/app/solve/x.c", '#include "app/advance/advance.h"', "advance is not below"),
        ("src/app/common/x.c", '#include "app/solve/solve.h"', "solve is not below"),
        ("src/parallel/x.c", "#include <mpi.h>", "mpi.h may be included only"),
        ("src/include/x.h", "#include <mpi.h>", "mpi.h may be included only"),
        ("src/api/x.c", "#include <nbody_curl_mpi.h>", "mpi.h may be included only"),
        ("src/app/x.c", '#include "hdf5.h"', "hdf5.h may be included only"),
        ("src/step/x.c", "void step(nbc_solver *solver);", "nbc_solver may be named only"),
        ("src/fmm/x.c", '#include "tests/harness.h"', "in no layer"),
    ],
)
def test_a_forbidden_line_is_named(tmp_path, file, line, complaint):
    status, (fault,) = check(tmp_path, {**SOUND, file: "\n" + line})
    assert status == 1 and fault.startswith(f"{file}:2: ") and complaint in fault


@pytest.mark.parametrize("folder", ["src/core", "src"])
def test_a_folder_that_the_table_lacks(tmp_path, folder):
    fault = f"{folder}: this folder is not in the table of layers"
    assert check(tmp_path, {**SOUND, f"{folder}/x.c": ""}) == (1, [fault])


def test_a_cycle_within_one_folder(tmp_path):
    ring = {f"src/fmm/{a}.h": f'#include "fmm/{b}.h"' for a, b in ("ab", "bc", "ca")}
    status, (fault,) = check(tmp_path, {**SOUND, **ring})
    assert status == 1 and "cycle" in fault and "src/fmm/b.h -> src/fmm/c.h" in fault


def test_a_tree_without_sources_does_not_pass(tmp_path):
    assert check(tmp_path, {}) == (1, [f"{tmp_path}: no source files"])
