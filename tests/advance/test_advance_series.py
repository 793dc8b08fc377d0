"""series.xmf, as an XML parser and as VTK's readers see it."""

import xml.etree.ElementTree as ElementTree

import h5py
import numpy as np
import pytest
from advancing import GAUSSIAN, advance, boxes, snapshot, vortices, write

CASES = {
    "vortex": (vortices(), ["strength", "core_size"]),
    "ballistic": (boxes(dtype=np.float32), ["velocity"]),
}
STEPS = [0, 2, 4, 5]


@pytest.fixture(scope="module", params=CASES)
def series(request, tmp_path_factory):
    """A directory that was resumed and then moved, under names that mean something in XML."""
    folder = tmp_path_factory.mktemp("series")
    data, arrays = CASES[request.param]
    source = write(folder / "<in&>.h5", data, **GAUSSIAN)
    for steps in (2, 5):
        advance(source, folder / '"a" & <b>', "--save-every", 2, "--resume", steps=steps)
    return (folder / '"a" & <b>').rename(folder / "moved & <c>"), arrays


def test_every_item_describes_its_dataset(series):
    directory, arrays = series
    grids = ElementTree.parse(directory / "series.xmf").findall("Domain/Grid/Grid")
    assert [float(grid.find("Time").get("Value")) for grid in grids] == [0.05 * s for s in STEPS]
    for grid, step in zip(grids, STEPS):
        assert [item.get("Name") for item in grid.iter("Attribute")] == arrays
        for item in grid.iter("DataItem"):
            name, path = item.text.split(":")
            with h5py.File(directory / name) as file:
                assert file.attrs["step"] == step
                assert list(file[path].shape) == [int(n) for n in item.get("Dimensions").split()]
                assert file[path].dtype == item.get("NumberType")[0].lower() + item.get("Precision")


def test_vtk_reads_a_time_series(series):
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2", reason="VTK is not installed")
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline

    directory, arrays = series
    reader = xdmf.vtkXdmfReader()
    reader.SetFileName(str(directory / "series.xmf"))
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    assert times == pytest.approx([0.05 * step for step in STEPS])
    for time, step in zip(times, STEPS):
        reader.UpdateTimeStep(time)
        grid, saved = reader.GetOutputDataObject(0), snapshot(directory, step)
        assert grid.GetNumberOfCells() == len(saved["sources/position"])
        assert np.array_equal(vtk_to_numpy(grid.GetPoints().GetData()), saved["sources/position"])
        for name in arrays:
            shown = vtk_to_numpy(grid.GetPointData().GetArray(name))
            assert np.array_equal(shown, saved[f"sources/{name}"])
