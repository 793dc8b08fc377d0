"""The XDMF file beside a result: as XML and, where VTK is installed, as ParaView reads it."""

import os
import re
import shlex
from xml.etree import ElementTree

import numpy as np
import oracle
import pytest
from launching import particles, read, solve, succeed, write
from support import SOURCE

CASES = {
    "points": ("out", []),
    "single": ("out", ["--precision", "single"]),
    "grid": ("out", ["--grid", "0:1:2,-1:1:3,2:5:4"]),
    "plane": ("out", ["--grid", "0:1:2,3:3:1,2:5:4"]),
    "line": ("out", ["--grid", "1:1:1,3:3:1,2:5:4"]),
    "falling grid": ("out", ["--grid", "1:0:2,-1:1:3,2:5:4"]),
    "colons": ("12:30:05", []),
    "two lines": ("a\nb\tc", []),
    "odd name": (" <a> & \"b\" 'é' %s]]>", []),
}


@pytest.fixture(params=CASES)
def result(request, tmp_path):
    """The XDMF file and the result, in a folder that has been moved since."""
    name, options = CASES[request.param]
    (tmp_path / "first").mkdir()
    path = write(tmp_path / "in.h5", particles(9, 5))
    output = ["--outputs", "curl,potential,gradient", "-o", tmp_path / "first" / f"{name}.h5"]
    solve(path, *options, *output)
    folder = (tmp_path / "first").rename(tmp_path / "moved")
    return folder / f"{name}.xmf", read(folder / f"{name}.h5")


def test_every_item_describes_its_dataset(result):
    path, saved = result
    items = ElementTree.parse(path).findall(".//DataItem[@Format='HDF']")
    assert len(items) in (3, 5)
    for item in items:
        file, dataset = item.text.removeprefix("FILE:").split(":/")
        assert (path.parent / file).samefile(path.with_suffix(".h5"))
        assert np.prod([int(n) for n in item.get("Dimensions").split()]) == saved[dataset].size
        assert int(item.get("Precision")) == saved[dataset].itemsize


def assert_vtk_shows(path, saved, outputs):
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2", reason="VTK is not installed")
    from vtkmodules.util.numpy_support import vtk_to_numpy

    reader = xdmf.vtkXdmfReader()
    reader.SetFileName(str(path))
    reader.Update()
    shown = reader.GetOutputDataObject(0)
    points = [shown.GetPoint(i) for i in range(shown.GetNumberOfPoints())]
    assert shown.GetNumberOfCells() > 0
    np.testing.assert_allclose(points, saved["field/position"], rtol=1e-7, atol=1e-15)
    for name in outputs:
        values = vtk_to_numpy(shown.GetPointData().GetArray(name))
        assert np.array_equal(values, saved[f"result/{name}"].reshape(len(points), -1))


def test_vtk_reads_a_result(result):
    assert_vtk_shows(*result, oracle.OUTPUTS)


@pytest.mark.parametrize("name", ["a\x01b.h5", os.fsdecode(b"\xff.h5")], ids=ascii)
def test_a_name_that_xdmf_cannot_hold(tmp_path, name):
    assert "XDMF" in solve("-n", 3, "-o", tmp_path / name)["warnings"][0]
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_vtk_shows_the_flowvpm_walk_through(tmp_path):
    page = (SOURCE / "docs/flowvpm-to-picture.md").read_text()
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    exec(script.replace('"pfield.h5"', repr(str(tmp_path / "pfield.h5"))), {})
    for command in re.findall(r"^    nbody_curl (.*)", page.replace("\\\n", ""), re.MULTILINE):
        succeed(*shlex.split(command), "--backend", "cpu", cwd=tmp_path)
    plane = read(tmp_path / "plane.h5")
    centre = np.linalg.norm(plane["field/position"], axis=1).argmin()
    assert plane["result/curl"][centre] == pytest.approx([0, 0, 0.5], abs=1e-9)
    assert_vtk_shows(tmp_path / "plane.xmf", plane, ["curl"])
