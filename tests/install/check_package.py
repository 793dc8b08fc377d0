"""Checks an installed wheel or conda package against sums written out in NumPy.

It needs nothing else of the checkout, so it can be copied to a machine with a GPU:

    python check_package.py --run cpu opencl cuda --arrays cupy torch jax
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nbody_curl
import numpy as np

RANDOM = np.random.default_rng(1)
X, W, POINTS = (RANDOM.uniform(-1, 1, (count, 3)) for count in (700, 700, 300))
APART = POINTS[:, None] - X
WANTED = (np.cross(W, APART) / np.linalg.norm(APART, axis=2, keepdims=True) ** 3).sum(1) / (
    4 * np.pi
)


def compare(label, found, bound=1e-13):
    error = np.linalg.norm(np.array(found.tolist()) - WANTED) / np.linalg.norm(WANTED)
    print(f"{label}: error {error:.1e}")
    assert error < bound, label


def loaded(name):
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {Path(line.split(maxsplit=5)[-1]) for line in lines if name in line}


def check_that_it_stands_alone():
    (library,) = loaded("libnbody_curl.so")
    assert Path(sys.prefix).resolve() in library.parents, library
    nbody_curl.curl(X, W, backend="cpu")
    assert not loaded("libOpenCL") and not loaded("libcudart")


def check_the_reader_of_coils(folder):
    """It is a library of its own. The field is that at the centre of a square of side 2."""
    corners = ["1 1 0 1", "-1 1 0 1", "-1 -1 0 1", "1 -1 0 1", "1 1 0 0 1 square"]
    path = folder / "coils.square"
    path.write_text("\n".join(["periods 1", "begin filament", "mirror NIL", *corners, "end", ""]))
    field = nbody_curl.read_coils(path).group_fields([[0, 0, 0]], backend="cpu").curl
    np.testing.assert_allclose(field[0, 0, 2], np.sqrt(2) * 4e-7, rtol=1e-13)


def check_the_program(folder):
    sources, points, result = (folder / f"{name}.csv" for name in ("sources", "points", "result"))
    np.savetxt(sources, np.c_[X, W], delimiter=",")
    np.savetxt(points, POINTS, delimiter=",")
    tools = Path(sys.prefix, "bin")
    program = [tools / "mpiexec", "-n", "2", tools / "nbody_curl", sources, "--field", points]
    options = ["--backend", "cpu", "--precision", "double", "-q", "-o", result]
    subprocess.run([*program, *options], check=True, timeout=300)
    compare("the program on two ranks", np.loadtxt(result, delimiter=",", skiprows=1)[:, -3:])


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def check_gpu_arrays(name):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    package = importlib.import_module(name)
    if name == "jax":
        package.config.update("jax_enable_x64", True)
        arrays = package.device_put([X, W, POINTS], package.devices("cuda")[0])
    else:
        on_gpu = {"device": "cuda"} if name == "torch" else {}
        arrays = [package.asarray(array, **on_gpu) for array in (X, W, POINTS)]
    found = nbody_curl.curl(*arrays)
    assert type(found) is type(arrays[0]) and found.device == arrays[0].device
    compare(f"{name} arrays", found)
    compare(f"{name} arrays through DLPack", nbody_curl.curl(*map(OnlyDLPack, arrays)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--run", nargs="+", default=["cpu"], help="back ends that must sum")
    parser.add_argument("--built", nargs="+", default=[], help="back ends that may lack a device")
    parser.add_argument("--arrays", nargs="+", default=[], choices=["cupy", "torch", "jax"])
    parser.add_argument("--program", action="store_true", help="also run the program under MPI")
    asked = parser.parse_args()

    check_that_it_stands_alone()
    for backend in asked.built:
        reason = nbody_curl.why_unavailable(backend)
        print(f"{backend}: {reason or 'has a device'}")
        assert "configured without" not in (reason or "")
    for backend in asked.run:
        compare(backend, nbody_curl.curl(X, W, POINTS, backend=backend))
        fast = nbody_curl.curl(
            X, W, POINTS, backend=backend, method="fmm", tolerance=1e-4, leaf_size=8
        )
        compare(f"{backend}, fast multipole method", fast, 1e-4)
    compare("auto", nbody_curl.curl(X, W, POINTS))
    with tempfile.TemporaryDirectory() as folder:
        check_the_reader_of_coils(Path(folder))
        if asked.program:
            check_the_program(Path(folder))
    for name in asked.arrays:
        check_gpu_arrays(name)
    print("All checks passed.")


if __name__ == "__main__":
    main()
