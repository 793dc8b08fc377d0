"""What -o and --json replace, what they leave alone, and what an ending asks for."""

import h5py
import numpy as np
import oracle
import pytest
from launching import arrays_of, assert_refused, built_with, particles, read, run, succeed, write
from support import SOURCE

SUM = ("-n", 9, "--backend", "cpu")
MGRID = (SOURCE / "inputs" / "coils.torus", "--backend", "cpu", "--mgrid", "1:2:2,0:1:2,2")
BOXES = (
    "advance",
    "boxes.h5",
    "-o",
    "run",
    "--resume",
    "--dt",
    1,
    "--steps",
    1,
    "--backend",
    "cpu",
)

# A command, and the file of it that is under test.
WRITERS = {
    "result": ((*SUM, "-o", "a.h5"), "a.h5"),
    "xdmf": ((*SUM, "-o", "a.h5"), "a.xmf"),
    "table": ((*SUM, "-o", "a.csv"), "a.csv"),
    "mgrid": ((*MGRID, "-o", "a.nc"), "a.nc"),
    "case": (("generate", "ring", "-n", 8, "-o", "a.h5"), "a.h5"),
    "report": ((*SUM, "--json", "a.json"), "a.json"),
    "devices": (("devices", "--json", "a.json"), "a.json"),
    "advance": ((*BOXES, "--json", "a.json"), "a.json"),
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_protected(folder, name, *words, **options):
    before = contents(folder)
    assert_refused(run(*words, cwd=folder, **options), 2, name, "--force")
    assert contents(folder) == before


@pytest.mark.parametrize("kind", WRITERS)
def test_an_input_is_replaced_only_by_force_and_an_earlier_output_freely(tmp_path, kind):
    if kind == "mgrid" and not built_with("NETCDF"):
        pytest.skip("built without netCDF")
    words, name = WRITERS[kind]
    write(tmp_path / "boxes.h5", {"sources/position": [[0, 0, 0]], "sources/velocity": [[0, 0, 1]]})
    path = write(tmp_path / name, particles(4), format_version=1)
    assert_protected(tmp_path, name, *words)
    for more in ["--force"], []:
        before = path.stat().st_ino
        succeed(*words, *more, cwd=tmp_path)
        assert path.stat().st_ino != before


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("result", "notes"),
        ("result", "\x89HDF\r\n\x1a\n cut short"),
        ("xdmf", '<?xml version="1.0" encoding="UTF-8"?>\n<Xdmf Version="3.0"><Domain>\n</Domain>'),
        ("table", "x,y,z,wx,wy,wz\n0,0,0,0,0,1\n"),
        ("table", "x,y,z\n0,0,1\n"),
        ("table", "x,y,z,vx,vy,vz\n0,0,0,1,0.5,0\n"),
        ("table", "x,y,z,vx,vy,vz\n0.1,0.2,0.3,0.123456789012,0.0,0.0\n"),
        ("report", '{\n  "version": "1.0",\n  "name": "mine"\n}\n'),
    ],
)
def test_files_that_only_look_like_ours_are_protected(tmp_path, kind, text):
    words, name = WRITERS[kind]
    (tmp_path / name).write_text(text, encoding="latin-1")
    assert_protected(tmp_path, name, *words)


def test_a_pattern_with_two_matches_loses_neither_input(tmp_path):
    for name in "case_1.h5", "case_2.h5":
        succeed("generate", "ring", "-n", 8, "-o", name, cwd=tmp_path)
    assert_protected(tmp_path, "case_1.h5", "-o", "case_1.h5", "case_2.h5", ranks=2)
    assert_refused(run("-o", "case_1.h5", "case_1.h5", "--force", cwd=tmp_path), 2, "the input")


@pytest.mark.parametrize(("kind", "other"), [("result", "case"), ("case", "result")])
def test_our_own_file_is_protected_from_another_kind_and_once_added_to(tmp_path, kind, other):
    succeed(*WRITERS[kind][0], cwd=tmp_path)
    assert_protected(tmp_path, "a.h5", *WRITERS[other][0])
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["segments/strength"] = [1.0]
    assert_protected(tmp_path, "a.h5", *WRITERS[kind][0])


def test_the_refusal_comes_before_a_sum_of_hours(tmp_path):
    (tmp_path / "a.xmf").write_text("<Xdmf/>")
    words = ("-n", "3e6", "--backend", "cpu", "--threads", 1, "-o", "a.h5")
    assert_protected(tmp_path, "a.xmf", *words, timeout=60)


def test_an_empty_file_and_a_result_of_format_version_1_are_replaced(tmp_path):
    (tmp_path / "a.json").touch()
    (tmp_path / "a.h5").write_bytes((SOURCE / "tests/program/data/version1_result.h5").read_bytes())
    succeed(*SUM, "-o", "a.h5", "--json", "a.json", cwd=tmp_path)
    assert read(tmp_path / "a.h5")["result/curl"].shape == (9, 3)


@pytest.mark.parametrize(
    ("name", "separator", "count", "dtype", "outputs"),
    [
        ("a.csv", ",", 1, np.float64, "curl"),
        ("a.tsv", "\t", 90, np.float32, "curl,potential,gradient"),
        ("a.txt", " ", 90, np.float64, "curl,gradient"),
        ("a.DAT", " ", 2, np.float32, "curl"),
    ],
)
def test_endings_of_tables(tmp_path, name, separator, count, dtype, outputs):
    data = particles(count, dtype=dtype)
    words = (write(tmp_path / "in.h5", data), "--backend", "cpu", "--outputs", outputs, "-o", name)
    for _ in range(2):
        succeed(*words, cwd=tmp_path)
    header = (tmp_path / name).read_text().splitlines()[0].split(separator)
    rows = np.loadtxt(tmp_path / name, delimiter=separator, skiprows=1, ndmin=2)
    assert header[:6] == ["x", "y", "z", "vx", "vy", "vz"] and rows.shape == (count, len(header))
    wanted = oracle.field(*arrays_of(data))["curl"]
    assert np.linalg.norm(rows[:, 3:6] - wanted) <= 1e-6 * np.linalg.norm(wanted)
    assert {path.name for path in tmp_path.iterdir()} == {"in.h5", name}


@pytest.mark.parametrize(
    ("words", "name"),
    [
        *((SUM, name) for name in ("a.npy", "a.VTK", "a.nc", "a.csv.gz", "a.json")),
        *((("generate", "ring"), name) for name in ("a.txt", "a.npz")),
        (MGRID, "a.h5"),
    ],
)
def test_another_formats_ending_is_refused(tmp_path, words, name):
    if words is MGRID and not built_with("NETCDF"):
        pytest.skip("built without netCDF")
    assert_refused(run(*words, "--force", "-o", name, cwd=tmp_path), 2, "another format", "name it")
    assert not contents(tmp_path)


def test_an_ending_of_no_format_gives_hdf5(tmp_path):
    succeed(*SUM, "-o", tmp_path / "result.0.5")
    assert read(tmp_path / "result.0.5")["result/curl"].shape == (9, 3)
