"""`make install` and `pip install` give copies that stand alone, and the examples run on them."""

import importlib.util
import json
import math
import os
import re
import shutil
import sys
from pathlib import Path

import installation
import numpy as np
import oracle
import pytest
from advance import stepping_oracle
from installation import configured, make_in_build, run
from support import BUILD, SOURCE

from python import filament_oracle

EXAMPLES = SOURCE / "docs" / "examples"
HERE = Path(__file__).parent
LOOP_FIELD = 4e-7 * math.pi * 1000 / 2  # at the centre of the examples' current loop


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """`make installcheck` names the real prefix, where all must run with no variable set."""
    if prefix := os.environ.get("NBC_INSTALLED_PREFIX"):
        return installation.Installation(Path(prefix), {})
    return installation.staged(tmp_path_factory.mktemp("staged"))


def numbers(text):
    return [float(word) for word in re.findall(r"-?\d+(?:\.\d+)?(?:[eE][-+]\d+)?", text)]


def test_the_program_and_its_manual(installed):
    program = installed.need("bin/nbody_curl", "nbody_curl")
    report = json.loads(installed.run(program, "-n", "300", "--backend", "cpu", "--json", "-"))
    assert report["sources"] == 300 and report["error"]["normalized_l2"] < 1e-6
    assert ".TH" in next(installed.prefix.rglob("man1/nbody_curl.1")).read_text()


def test_nothing_leads_back_to_the_build(installed):
    binaries = [
        *installed.libdir.glob("libnbody_curl*.so"),
        *installed.prefix.glob("bin/nbody_curl"),
    ]
    for binary in binaries:
        assert str(BUILD) not in run("readelf", "--dynamic", binary)
        for line in installed.run("ldd", binary).splitlines():
            assert "not found" not in line
            assert "libnbody_curl" not in line or str(installed.libdir) in line


def test_no_script_or_setting_names_the_sources_or_the_build(installed):
    """Users delete both. Binaries are left out, as their debugging information names them."""
    prefix = installed.prefix
    ours = [path for path in prefix.rglob("*") if "nbody_curl" in str(path.relative_to(prefix))]
    texts = {path: path.read_bytes() for path in ours if path.is_file()}
    texts = {path: text for path, text in texts.items() if b"\0" not in text}
    assert any(path.suffix == ".pc" for path in texts)
    own_prefix = configured("prefix")  # which `make distcheck` puts inside the sources
    for path, text in texts.items():
        rest = text.decode().replace(own_prefix, "")
        assert f"{SOURCE}/" not in rest and f"{BUILD}/" not in rest, path


def test_the_core_library_needs_no_mpi_hdf5_or_driver(installed):
    dynamic = run("readelf", "--dynamic", installed.libdir / "libnbody_curl.so")
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert needed and not [
        name for name in needed if re.search("mpi|hdf5|cuda|OpenCL|fortran", name)
    ]
    assert re.search(r"SONAME.*\[libnbody_curl\.so\.0\]", dynamic)


@pytest.mark.parametrize("name", ["nbody_curl", "nbody_curl_mpi"])
def test_libraries_export_their_header_and_only_nbc_names(installed, name):
    library = installed.need(f"lib{name}.so", f"lib{name}.la")
    exported = {
        line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()
    }
    header = next(installed.prefix.rglob(f"{name}.h")).read_text()
    declared = set(re.findall(r"^NBC_API [^(]*?(\w+)\(", header, re.MULTILINE))
    assert declared and declared <= exported
    assert {symbol for symbol in exported if not symbol.startswith("nbc_")} == set()


def test_c_example(installed, tmp_path):
    compiler = configured("CC") + " -std=c99 -pedantic -Wall -Wextra -Werror"
    program = installed.compile(compiler, EXAMPLES / "ring.c", ["nbody_curl"], tmp_path)
    speed, _ = numbers(installed.run(program))
    assert speed == pytest.approx((math.log(8 / 0.05) - 1) / (4 * math.pi), rel=1e-3)


def test_mpi_example(installed, tmp_path):
    source = EXAMPLES / "loop_mpi.c"
    program = installed.compile(configured("CC"), source, ["nbody_curl_mpi"], tmp_path)
    found = sorted(map(numbers, installed.run("mpirun", "-np", "3", program).splitlines()))
    wanted = [[z, LOOP_FIELD / (1 + z * z) ** 1.5] for z in range(3)]
    np.testing.assert_allclose(found, wanted, rtol=1e-11)


def test_fortran_example(installed, tmp_path):
    source = EXAMPLES / "loop.f90"
    program = installed.compile(configured("FC"), source, ["nbody_curl_fortran"], tmp_path)
    z, field, slope = np.reshape(numbers(installed.run(program)), (4, 3)).T
    np.testing.assert_allclose(field, LOOP_FIELD / (1 + z * z) ** 1.5, rtol=1e-11)
    np.testing.assert_allclose(slope, -3 * z * LOOP_FIELD / (1 + z * z) ** 2.5, rtol=1e-11)


def test_cmake_finds_an_installation_that_has_moved(installed, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("there is no cmake")
    moved, build = tmp_path / "else where", tmp_path / "build"
    shutil.copytree(installed.prefix, moved, symlinks=True)
    run("cmake", "-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={moved}")
    run("cmake", "--build", build)
    for name, library in ("ring", ""), ("loop_mpi", "_mpi"), ("loop", "_fortran"):
        if not (BUILD / f"libnbody_curl{library}.la").exists():
            continue
        assert f"{moved}/" in run("readelf", "--dynamic", build / name)
        found = numbers(run(build / name, LD_LIBRARY_PATH=f"{moved}/{installed.libdir.name}"))
        if name == "ring":
            assert found[0] == pytest.approx((math.log(8 / 0.05) - 1) / (4 * math.pi), rel=1e-3)
        else:
            assert found[1] == pytest.approx(LOOP_FIELD / (1 + found[0] ** 2) ** 1.5, rel=1e-11)


def test_python_example(installed):
    last = installed.python(EXAMPLES / "leapfrog.py").splitlines()[-1]
    np.testing.assert_allclose(numbers(last), [10, 1.25130, 5.00959, 0.65897, 4.66633], atol=2e-4)


def test_every_python_file_is_installed(installed):
    package = next(installed.prefix.rglob("nbody_curl/py.typed")).parent
    for source in (SOURCE / "src/python").glob("nbody_curl/**/*.py"):
        assert (package / source.relative_to(SOURCE / "src/python/nbody_curl")).exists()


def test_the_job_scripts_find_the_program_and_the_plots(installed, tmp_path):
    pytest.importorskip("matplotlib")
    installed.need("bin/nbody_curl", "nbody_curl")
    scaling = installed.prefix / "share/nbody_curl/jobs/scaling"
    study = ["--scheduler", "local", "--backends", "cpu", "--ranks", "1", "--sizes", "50"]
    installed.python(scaling, *study, "-o", tmp_path)
    assert (tmp_path / "time.png").exists()
    linked = installed.prefix / "bin/nbody_curl_scaling"
    assert "n50-m50" in installed.python(linked, *study, "--dry-run", "-o", tmp_path / "other")
    assert "--links" in installed.run(installed.prefix / "bin/nbody_curl_submit", "--help")


def run_fortran(installed, tmp_path, source):
    """The program, what it said by label, and its positions, strengths, cores and field points."""
    random = np.random.default_rng(1)
    x, w, points = (random.uniform(-1, 1, (n, 3)).astype("f4") for n in (20, 20, 7))
    cores = random.uniform(0.1, 0.3, 20).astype("f4")
    data = np.concatenate([array.ravel() for array in (x, w, cores, points)])
    np.savetxt(tmp_path / "data", data)
    program = installed.compile(configured("FC"), HERE / source, ["nbody_curl_fortran"], tmp_path)
    said = dict(
        line.split(":", 1) for line in installed.run(program, tmp_path / "data").splitlines()
    )
    return program, said, (x, w, cores, points)


def test_fortran_module(installed, tmp_path):
    program, said, (x, w, cores, points) = run_fortran(installed, tmp_path, "fortran_calls.f90")
    at_points = oracle.field(x, w, points, "winckelmans", cores)
    thick = filament_oracle.segments(points, x, w, w[:, 0], cores)
    circles = filament_oracle.circles(points, x, w, cores, w[:, 1])
    by_strength = np.array(
        [
            oracle.field(points, points, [at], "winckelmans", core)["curl"]
            for at, core in zip(x, cores)
        ]
    )
    by_current = np.array(
        [
            np.vdot(points, filament_oracle.segments(points, [a], [b], [1])["potential"])
            for a, b in zip(x, w)
        ]
    )
    halves = [oracle.field(x[s], w[s], None, "rosenhead", 0.25) for s in (slice(8), slice(8, None))]
    for label, wanted, tolerance in [
        *((name, value, 1e-13) for name, value in at_points.items()),
        ("single", at_points["gradient"], 2e-6),
        ("section", -at_points["curl"], 1e-13),
        ("gradient section", -at_points["gradient"], 1e-13),
        ("reference", -at_points["curl"][[6, 0]], 1e-13),
        ("by strength", by_strength, 1e-13),
        ("by field", -np.einsum("ia,iab->ib", points, at_points["gradient"]), 1e-13),
        ("by current", by_current, 1e-13),
        ("filaments", thick["curl"] + circles["curl"], 1e-13),
        ("thin segments", filament_oracle.segments(points, x, w, cores)["curl"], 1e-13),
        ("systems", 3 * np.concatenate([half["potential"] for half in halves]), 1e-13),
    ]:
        assert oracle.error(np.array(said[label].split(), float), wanted.ravel()) < tolerance, label
    for label, text in {
        "facts": "single 140",
        "untouched": "T",
        "not created": "2 call create",
        "option": "2 .*colour",
        "shape": r"2 strength must have shape \(3, 20\), not \(3, 19\)",
        "segment shape": r"2 strength must have shape \(20\), not \(19\)",
        "output shape": r"2 curl must have shape \(3, 7\), not \(3, 6\)",
        "output type": "2 curl must be real",
        "output spacing": "2 gradient .*evenly",
        "empty": "0 $",
        "warning": ".*singular.* T$",
    }.items():
        assert re.match(text, said[label]), label
    assert "colour" in installed.run(program, tmp_path / "data", "stop", status=1)


def test_fortran_stepper(installed, tmp_path):
    _, said, (x, w, cores, _) = run_fortran(installed, tmp_path, "fortran_steps.f90")
    data = {"sources/position": x, "sources/strength": w, "sources/core_size": cores}
    options = {"formulation": "reformulated", "relaxation": 0.25}
    vortex = stepping_oracle.vortex(data, 0.01, 2, "winckelmans", **options)
    data |= {"sources/velocity": w, "systems/size": [8, 12], "systems/half_width": [1, 2]}
    data["systems/acceleration"] = [[0, 0, -1], [0.5, 0, 0]]
    for label, wanted, tolerance in [
        ("vortex", np.column_stack(list(vortex.values())), 1e-13),
        ("diagnostics", stepping_oracle.vortex_diagnostics(vortex, "winckelmans"), 1e-13),
        ("tracers", x[2:4], 1e-15),
        ("ballistic", list(stepping_oracle.ballistic(data, 0.25, 9).values()), 2e-6),
    ]:
        assert oracle.error(said[label].split(), np.ravel(wanted)) < tolerance, label
    for label, text in {
        "no solver": "2 create the solver",
        "not created": "2 call create",
        "option": "2 .*relaxation",
        "shape": r"2 position must have shape \(3, 20\)",
        "step": "42$",
        "mask": "2 the mask must have an entry for each",
        "ids": "121 103 122 2 ?$",
    }.items():
        assert re.match(text, said[label]), label


def test_fortran_with_mpi(installed, tmp_path):
    if not shutil.which("mpifort"):
        pytest.skip("no mpifort")
    packages = ["nbody_curl_fortran", "nbody_curl_mpi"]
    program = installed.compile("mpifort", HERE / "fortran_ranks.f90", packages, tmp_path)
    found = numbers(installed.run("mpirun", "-np", "2", program))
    np.testing.assert_allclose(found, [(1 + 2) / (4 * math.pi)] * 2, rtol=1e-13)


def test_uninstall_leaves_no_file(tmp_path):
    installation.staged(tmp_path)
    make_in_build("uninstall", f"DESTDIR={tmp_path}")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


@pytest.mark.slow
def test_pip_builds_the_library_into_the_package(tmp_path):
    for module in ("pip", "setuptools", "wheel"):
        if not importlib.util.find_spec(module):
            pytest.skip(f"no {module}")
    if not (SOURCE / ".git").exists():
        pytest.skip("not a git clone")
    clone, site = tmp_path / "a clone", tmp_path / "site"
    for name in filter(None, run("git", "ls-files", "-z", cwd=SOURCE).split("\0")):
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(SOURCE / name, clone / name)
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    flags = {"NBC_CONFIGURE_FLAGS": "--without-cuda CFLAGS=-O1"}
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, clone, **flags)
    shutil.rmtree(clone)

    text = """
import nbody_curl
print(nbody_curl.curl([[0, 0, 0]], [[0, 0, 1]], [[1, 0, 0]])[0, 1])
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libnbody_curl" in line})
"""
    speed, loaded = run(sys.executable, "-c", text, PYTHONPATH=str(site)).splitlines()
    assert float(speed) == pytest.approx(1 / (4 * math.pi), rel=1e-14)
    assert Path(loaded).parent == site / "nbody_curl"
    assert (site / "nbody_curl" / "py.typed").exists()
    plot = run(sys.executable, site / "bin/nbody_curl_plot", "--help", PYTHONPATH=str(site))
    assert "summary.md" in plot
    if configured("MPI_LIBS"):
        pytest.importorskip("mpi4py")
        text = "import nbody_curl; from mpi4py import MPI; nbody_curl.Solver(comm=MPI.COMM_WORLD)"
        run(sys.executable, "-c", text, PYTHONPATH=str(site))
