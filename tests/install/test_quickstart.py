"""What quickstart says where it cannot go on. CI's test stage is the run where it can."""

import shutil

from installation import run
from support import SOURCE


def test_without_apt_it_names_what_is_missing(tmp_path):
    for tool in ("cat", "dirname", "make"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    bare = {"PATH": str(tmp_path), "CC": "", "MPICC": "", "MPI_LIBS": "", "HDF5_LIBS": ""}
    said = run(shutil.which("bash"), SOURCE / "quickstart", "build", status=1, **bare)
    missing = set(said.splitlines()[0].split(":")[1].split())
    assert {"gcc", "libopenmpi-dev", "libhdf5-dev"} <= missing
    assert not {"make", "gfortran"} & missing  # one is there, the other optional


def test_an_unknown_goal_gets_the_usage():
    assert "run|test|build" in run(SOURCE / "quickstart", "fly", status=2)
