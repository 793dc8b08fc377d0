"""The cases of partitioned.py, under mpirun."""

import os
import shutil
import subprocess
import sys

import pytest
from support import LIBRARY, SOURCE

pytest.importorskip("mpi4py")
pytestmark = pytest.mark.skipif(
    not LIBRARY.with_name("libnbody_curl_mpi.so").exists() or not shutil.which("mpirun"),
    reason="built without MPI, or there is no mpirun",
)


def launch(ranks, case, backend="cpu"):
    script = SOURCE / "tests/mpi/partitioned.py"
    path = os.pathsep.join(str(SOURCE / folder) for folder in ("src/python", "tests", "tests/fmm"))
    return subprocess.run(
        ["mpirun", "-np", str(ranks), sys.executable, "-m", "mpi4py", script, case, backend],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=900,
    )


def run_on(*arguments):
    done = launch(*arguments)
    assert done.returncode == 0, done.stderr


def test_three_ranks_agree_with_one(backend):
    run_on(3, "same_as_one_rank", backend)


@pytest.mark.parametrize("ranks", [7, pytest.param(64, marks=pytest.mark.slow)])
def test_many_ranks_agree_with_one(ranks):
    run_on(ranks, "same_as_one_rank")


@pytest.mark.parametrize("backend", ["cpu", "cuda"], indirect=True)
@pytest.mark.parametrize(
    "case",
    [pytest.param("hidden_errors", marks=pytest.mark.slow), "divided", "periodic", "migration"],
)
def test_on_four_ranks(case, backend):
    run_on(4, case, backend)


def test_no_rank_holds_all_the_rows():
    run_on(8, "memory")


def test_a_killed_rank_ends_the_job():
    done = launch(3, "killed")
    assert done.returncode != 0 and "started" in done.stdout and "survived" not in done.stdout


@pytest.mark.slow
def test_a_message_of_over_a_gigabyte():
    run_on(2, "long_message")
