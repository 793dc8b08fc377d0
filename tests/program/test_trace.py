"""nbody_curl trace, against closed forms and a fixed-step integrator in NumPy."""

import functools
import json

import h5py
import numpy as np
import pytest
from launching import assert_refused, report_of, run, succeed, write
from nbody_curl import plot

PERIODS = 5


def trace(folder, source, starts, *options, backend="cpu", threads=1, **more):
    np.savetxt(folder / "start.csv", np.reshape(starts, (-1, 3)), delimiter=",")
    words = ("--start", folder / "start.csv", "--backend", backend, "--threads", threads)
    return run("trace", source, *words, "--json", "-", *options, **more)


RING = {"center": [[0, 0, 0]], "normal": [[0, 0, 1]], "radius": [1], "strength": [1]}
RING = {f"circles/{name}": value for name, value in RING.items()}


def straight_wire(folder, current=1, reach=5, more=None):
    ends = {"segments/start": [[0, 0, -reach]], "segments/end": [[0, 0, reach]]}
    return write(folder / "wire.h5", ends | {"segments/strength": [current]} | (more or {}))


@functools.cache
def stellarator():
    """Two helical windings, and twenty rings of toroidal field: [(points, current)]."""

    def on_torus(radius, phi, theta):
        r = 1 + radius * np.cos(theta)
        return np.c_[r * np.cos(phi), r * np.sin(phi), radius * np.sin(theta)]

    t = np.linspace(0, 2 * np.pi, 121)
    helices = [
        (on_torus(0.3, 2 * t, PERIODS * t + k * np.pi / 2), 9e4 * (-1) ** k) for k in range(2)
    ]
    rings = [(on_torus(0.5, np.full(13, k * np.pi / 10), t[::10]), 1e5) for k in range(20)]
    return helices + rings


def coils_file(folder, periods=PERIODS):
    rows = [f"periods {periods}", "begin filament", "mirror NIL"]
    for points, current in stellarator():
        rows += [f"{x:.17g} {y:.17g} {z:.17g} {current}" for x, y, z in points[:-1]]
        rows.append("{:.17g} {:.17g} {:.17g} 0 1 all".format(*points[0]))
    (folder / "coils.test").write_text("\n".join([*rows, "end", ""]))
    return folder / "coils.test"


def slopes(phi, places):
    """dR/dphi and dZ/dphi at rows of (R, Z)."""
    a, b = (np.vstack([p[part] for p, _ in stellarator()]) for part in (slice(-1), slice(1, None)))
    current = np.concatenate([np.full(len(p) - 1, i) for p, i in stellarator()])
    out, around = np.array([np.cos(phi), np.sin(phi), 0]), np.array([-np.sin(phi), np.cos(phi), 0])
    points = np.outer(places[:, 0], out) + np.outer(places[:, 1], [0, 0, 1])
    u, v = points[:, None] - a, points[:, None] - b
    r, s = np.linalg.norm(u, axis=2), np.linalg.norm(v, axis=2)
    weights = current * (r + s) / (r * s * (r * s + (u * v).sum(2)))
    field = np.einsum("mk,mka->ma", weights, np.cross(u, v))
    assert (field @ around < 0).all()
    return places[:, :1] * np.c_[field @ out, field[:, 2]] / (field @ around)[:, None]


def follow(places, angle, steps):
    """Every step's (R, Z), from phi = 0 along the field, by the classical Runge-Kutta rule."""
    path, h = [np.array(places, float)], -angle / steps
    for phi in h * np.arange(steps):
        k = [slopes(phi, path[-1])]
        for part in 0.5, 0.5, 1:
            k.append(slopes(phi + part * h, path[-1] + part * h * k[-1]))
        path.append(path[-1] + h * (k[0] + 2 * k[1] + 2 * k[2] + k[3]) / 6)
    return np.array(path)


@functools.cache
def axis_and_iota():
    place, d = np.array([0.98, 0]), 1e-5
    for _ in range(5):
        moves = d * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        ends = follow(place + moves, 2 * np.pi / PERIODS, 80)[-1]
        jacobian = np.c_[ends[1] - ends[2], ends[3] - ends[4]] / (2 * d)
        place = place - np.linalg.solve(jacobian - np.eye(2), ends[0] - place)
    return place, PERIODS * np.arccos(np.trace(jacobian) / 2) / (2 * np.pi)


@pytest.mark.parametrize("current, ranks, transits", [(1, 1, 12), (-1, 2, 1)])
def test_circles_around_a_wire(tmp_path, current, ranks, transits):
    starts = np.array([[2, 0, 0.5], [0, 1e-3, 0], [-30, 0, 1]])
    wire = straight_wire(tmp_path, current)
    more = ("--transits", transits, "-o", tmp_path / "lines.h5")
    lines = report_of(trace(tmp_path, wire, starts, *more, ranks=ranks))["lines"]
    radii = np.hypot(*starts.T[:2])
    turns = transits - np.array([0, 0.25 if current > 0 else 0.75, 0.5])
    np.testing.assert_allclose([line["length"] for line in lines], 2 * np.pi * radii * turns, 1e-6)
    ends = np.c_[radii, 0 * radii, starts[:, 2]]
    for line, end, radius in zip(lines, ends, radii):
        assert (
            not line["lost"]
            and np.linalg.norm(line["end"] - end) < 1e-8 * 2 * np.pi * transits * radius
        )
    with h5py.File(tmp_path / "lines.h5") as file:
        assert list(file["crossings/line"]) == sorted([0, 1, 2] * transits)
        np.testing.assert_allclose(
            file["crossings/position"], ends.repeat(transits, 0), 1e-6, 1e-12
        )
        line, points = file["lines/line"][:], file["lines/position"][:]
        np.testing.assert_allclose(np.hypot(*points.T[:2]), radii[line], 1e-6)
        np.testing.assert_allclose(file["lines/magnitude"][line == 1], 1e3 / (2 * np.pi), 1e-6)
        links = file["xdmf/links"][:].reshape(-1, 2)
        assert len(links) == len(line) - 3 and (line[links[:, 0]] == line[links[:, 1]]).all()


def test_a_long_line_needs_no_more_sums_and_keeps_its_accuracy(tmp_path):
    short, long = (
        report_of(trace(tmp_path, straight_wire(tmp_path), [1, 0, 0.1], "--transits", transits))
        for transits in (200, 2000)
    )
    assert long["field_points"] < 2 * short["field_points"]
    (line,) = long["lines"]
    assert np.linalg.norm(np.subtract(line["end"], [1, 0, 0.1])) < 1e-8 * line["length"]


@pytest.mark.parametrize("current, accuracy", [(1e-60, 1e-6), (1e60, 1e-11)])
def test_fits_hold_in_either_precision_and_any_units(tmp_path, current, accuracy):
    """A helix around a long wire. At the coarser accuracy, the fits are in single precision."""
    wire = straight_wire(tmp_path, 2 * np.pi * current, 1e8)
    more = ("--transits", 100, "--freestream", f"0,0,{current * 1e-4}", "--accuracy", accuracy)
    report = report_of(trace(tmp_path, wire, [1, 0, 0.1], *more))
    (line,) = report["lines"]
    miss = np.linalg.norm(np.subtract(line["end"], [1, 0, 0.1 + 0.02 * np.pi]))
    assert not line["lost"] and miss < accuracy * line["length"]


def test_threads_change_nothing(tmp_path):
    """One thread takes these lines abreast, and three take them singly, each in several turns."""
    starts = np.linspace([1, 0, 0.1], [1.1, 0.5, 0.15], 35)
    more = (straight_wire(tmp_path), starts, "--transits", 120, "--accuracy", 1e-7)
    one, three = (report_of(trace(tmp_path, *more, threads=threads)) for threads in (1, 3))
    assert one["lines"] == three["lines"] and one["field_points"] == three["field_points"]
    for line, start in zip(one["lines"], starts):
        end = [np.hypot(*start[:2]), 0, start[2]]
        assert np.linalg.norm(np.subtract(line["end"], end)) < 1e-7 * line["length"]


def test_a_feature_that_breaks_a_symmetry_out_of_sight_still_counts(tmp_path):
    """Two cores, which cancel from afar, lie on a line around a wire. They bend it there alone."""
    blob = {"sources/position": [[-1, 0, 0.01]] * 2, "sources/core_size": [0.05, 0.06]}
    blob["sources/strength"] = [[1e-4, 0, 1e-4], [-1e-4, 0, -1e-4]]
    source = straight_wire(tmp_path, more=blob)
    options = ("--kernel", "gaussian-erf", "--accuracy", 1e-7)
    more = ("--transits", 100, "--saved-transits", 100, "-o", tmp_path / "lines.h5")
    report_of(trace(tmp_path, source, [1, 0, 0], *more, *options))
    with h5py.File(tmp_path / "lines.h5") as file:
        x, y, z = file["lines/position"][:].T
    transit = np.unwrap(np.arctan2(y, x)) // (2 * np.pi)
    first, last = (np.ptp(z[transit == k]) for k in (0, 99))
    assert first > 1e-5 and last == pytest.approx(first, rel=0.1)
    assert np.ptp(z[(transit == 99) & (x > 0)]) < first / 20


def test_vtk_shows_lines_and_crossings(tmp_path):
    reader = pytest.importorskip("vtkmodules.vtkIOXdmf2").vtkXdmfReader()
    more = ("--transits", 3, "-o", tmp_path / "lines.h5")
    report_of(trace(tmp_path, straight_wire(tmp_path), [[1, 0, 0], [2, 0, 1]], *more))
    reader.SetFileName(str(tmp_path / "lines.xmf"))
    reader.Update()
    lines, crossings = map(reader.GetOutputDataObject(0).GetBlock, range(2))
    assert lines.GetNumberOfCells() == lines.GetNumberOfPoints() - 2 > 20
    assert lines.GetCell(0).GetCellDimension() == 1
    assert lines.GetBounds() == pytest.approx([-2, 2, -2, 2, 0, 1], abs=0.02)
    assert crossings.GetNumberOfCells() == 6
    assert crossings.GetPointData().GetArray("line").GetRange() == (0, 1)


@pytest.mark.on_opencl("slow")
def test_a_streamline_of_a_given_length(tmp_path, backend):
    """In a stream along a vortex, it is a helix."""
    wire = straight_wire(tmp_path, 2 * np.pi * 0.6, 1e6)
    more = ("--length", 25, "--freestream", "0,0,0.8")
    (line,) = report_of(trace(tmp_path, wire, [1, 0, 0], *more, backend=backend))["lines"]
    assert line["length"] == 25 and line["transits"] == 2
    assert np.linalg.norm(np.array([np.cos(15), np.sin(15), 20]) - line["end"]) < 25e-8 * 5


def test_a_greater_length_does_not_change_the_way(tmp_path):
    """A helix leaves the region after five turns, but a circle would never end."""
    wire = straight_wire(tmp_path, 2 * np.pi, 1e4)
    more = ("--freestream", "0,0,0.1", "--region", "0:2,-1:3")
    for length in 1e5, 1e300:
        (line,) = report_of(trace(tmp_path, wire, [1, 0, 0], "--length", length, *more))["lines"]
        x, y, z = line["end"]
        assert line["reason"] == "region" and abs(complex(x, y) - np.exp(10j * z)) < 1e-5
    (line,) = report_of(trace(tmp_path, wire, [1, 0, 0], "--length", 1e300))["lines"]
    assert line["reason"] == "steps" and np.hypot(*line["end"][:2]) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("stream", [0.05, 0], ids=["in a stream", "in a larger ring"])
def test_a_small_source_is_not_lost_between_the_nodes(tmp_path, stream):
    """A line through a small ring keeps to its tube of flux, which widens in the stream beyond."""
    ring = RING | {"circles/center": [[3, 1, 0.7]], "circles/radius": [1e-3]}
    ring["circles/strength"] = [1e-3]
    if not stream:
        large = RING | {"circles/radius": [1e4], "circles/strength": [1e3]}
        ring = {name: ring[name] + large[name] for name in ring}
    more = ("--length", 2, "--freestream", f"0,0,{stream}", "--accuracy", 1e-5)
    done = trace(tmp_path, write(tmp_path / "rings.h5", ring), [3.0007, 1, 0.7], *more)
    (line,) = report_of(done)["lines"]
    cosines = np.cos(np.arange(100) * np.pi / 50)
    potential = 1e-3 / 2 * np.mean(cosines / np.sqrt(1.49 - 1.4 * cosines))
    radius = np.sqrt(7e-4**2 + 2 * 7e-4 * potential / 0.05)
    assert line["end"][0] - 3 == pytest.approx(radius, rel=0.01)


@pytest.mark.parametrize("x", [0, 1000])
def test_a_periodic_sum_is_asked_only_near_the_lines(tmp_path, x):
    """It refuses a box of very many periods, and a point on a segment as long as the period."""
    ends = {"segments/start": [[x, 0, 0]], "segments/end": [[x, 0, 1]], "segments/strength": [1]}
    more = ("--periodic", "0,0,1", "--tolerance", 1e-3, "--length", 0.6 * np.pi * 3)
    done = trace(tmp_path, write(tmp_path / "wire.h5", ends), [x + 0.3, 0, 0.5], *more)
    (line,) = report_of(done)["lines"]
    assert not line["lost"] and line["end"] == pytest.approx([x + 0.3, 0, 0.5], abs=6e-3)


@pytest.mark.parametrize(
    "ranks, periods", [(1, PERIODS), pytest.param(2, 2, marks=pytest.mark.slow)]
)
def test_a_stellarator(tmp_path, ranks, periods):
    """The second file names periods that its coils do not have."""
    (r, z), iota = axis_and_iota()
    starts = [[r + 0.015, 0, 0.01], [r, 0, z], [r + 0.003, 0, z], [r + 0.02, 0, z]]
    more = ("--transits", 40, "--find-axis", "-o", tmp_path / "lines.h5")
    report = report_of(trace(tmp_path, coils_file(tmp_path, periods), starts, *more, ranks=ranks))
    assert [report["axis"][key] for key in "rz"] == pytest.approx([r, z], abs=1e-6)
    assert report["axis"]["iota"] == report["lines"][1]["iota"] == pytest.approx(iota, abs=1e-5)
    assert report["lines"][2]["iota"] == pytest.approx(iota, rel=0.01)

    with h5py.File(tmp_path / "lines.h5") as file:
        crossings = file["crossings/position"][:].reshape(4, 40, 3)[..., ::2]
    path = follow(crossings[:, -2], 2 * np.pi, 400)
    assert abs(path[-1] - crossings[:, -1]).max() < 1e-6
    # That transit shows the whole turns around the axis, which the crossings alone do not.
    turns = np.unwrap(np.angle((path[:, 3] - path[:, 1]) @ [1, 1j])) / (2 * np.pi)
    sense = np.sign(turns[0] - turns[-1])
    assert report["axis"]["sense"] == sense
    angles = np.angle((crossings[3] - [r, z]) @ [1, 1j]) / (2 * np.pi)
    steps = turns[-1] - turns[0] + (np.diff(angles) - (turns[-1] - turns[0]) + 0.5) % 1 - 0.5
    slope = np.polyfit(range(39), steps.cumsum(), 1)[0]
    assert report["lines"][3]["iota"] == pytest.approx(-sense * slope, abs=1e-3)


def test_lost_lines_are_reported_and_the_rest_go_on(tmp_path):
    """Around a ring, beside a wire along its axis."""
    source = straight_wire(tmp_path, 3, 50, RING)
    starts = [[1.2, 0, 0], [1 + 1e-6, 0, 0], [0, 0, 0.1], [0, 0, 0], [1.003, 0, 0]]
    lines = report_of(trace(tmp_path, source, starts, "--transits", 2, "--accuracy", 1e-4))["lines"]
    assert [line["reason"] for line in lines] == [None, "wire", "region", "trapped", "trapped"]
    assert [line["lost"] for line in lines] == [False, True, True, True, True]
    more = ("--transits", 2, "--region", "0.9:2,-1:1")
    (line,) = report_of(trace(tmp_path, source, starts[0], *more))["lines"]
    assert line["reason"] == "region" and 0.8 < np.hypot(*line["end"][:2]) < 0.9


def test_a_streamline_ends_at_a_stagnation_point(tmp_path):
    """On a ring's axis the speed is (1 + z^2)^(-3/2)/2, which this stream cancels at z = 1."""
    source = write(tmp_path / "ring.h5", RING)
    more = ("--length", 5, "--freestream", f"0,0,{-(2**-2.5)}")
    (line,) = report_of(trace(tmp_path, source, [0, 0, 0], *more))["lines"]
    speed = (1 + line["end"][2] ** 2) ** -1.5 / 2 - 2**-2.5
    assert line["reason"] == "null" and abs(speed) < 1e-3 * (0.5 - 2**-2.5)


def test_particles_with_the_fast_method_on_ranks(tmp_path):
    """Hill's vortex keeps its streamlines in their planes through its axis."""
    succeed("generate", "hill", "-n", 300, "--no-reference", "-o", tmp_path / "h.h5")
    starts, ends = [[0.3, 0.3, 0], [0.5, 0.5, 0.1], [2, 2, 1]], []
    for more, ranks in ((), 1), (("--method", "fmm", "--tolerance", 1e-3), 2):
        done = trace(tmp_path, tmp_path / "h.h5", starts, "--length", 0.5, *more, ranks=ranks)
        ends.append(np.array([line["end"] for line in report_of(done)["lines"]]))
    assert json.loads(done.stdout)["accuracy"] == 1e-3
    assert abs(ends[0][:, 0] - ends[0][:, 1]).max() < 1e-6 and abs(ends[0] - ends[1]).max() < 1e-3


def test_the_section_and_the_lines_are_drawn(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    more = ("--transits", 3, "-o", tmp_path / "lines.h5")
    report_of(trace(tmp_path, straight_wire(tmp_path), [[1, 0, 0], [2, 0, 1]], *more))
    assert plot.main([str(tmp_path / "lines.h5"), "-o", str(tmp_path)]) == 0
    for name in "section", "lines":
        pixels = image.imread(tmp_path / f"lines-{name}.png")[..., :3]
        for colour in (31, 119, 180), (255, 127, 14):  # of the first two lines
            assert (abs(255 * pixels - colour).max(axis=-1) < 60).any()


def test_refusals(tmp_path):
    wire, start = straight_wire(tmp_path), [1, 0, 0]
    (tmp_path / "mine.h5").write_text("notes")
    for options, words in (
        ((), "either --transits K or --length S"),
        (("--length", 1, "--transits", 1), "either --transits K or --length S"),
        (("--length", 0), "more than 0"),
        (("--length", 1, "--accuracy", 0), "--accuracy must be"),
        (("--length", 1, "--region", "2:1,0:1"), "R0 < R1"),
        (("--length", 1, "--wall", "z=-5", "--freestream", "0,0,1"), "through the wall"),
        (("--length", 1, "-o", tmp_path / "lines.csv"), "trace writes HDF5"),
        (("--length", 1, "-o", tmp_path / "mine.h5"), "--force"),
        (("--length", 1, "-o", wire, "--force"), "would overwrite data of the input"),
    ):
        assert_refused(trace(tmp_path, wire, start, *options), 2, words)
    more = ("--transits", 1, "--find-axis", "--region", "0.9:1.1,-0.1:0.1")
    done = trace(tmp_path, coils_file(tmp_path), [1.09, 0, 0], *more, ranks=2)
    assert_refused(done, 3, "no magnetic axis was found")
    for _ in range(2):
        report_of(trace(tmp_path, wire, start, "--length", 1, "-o", tmp_path / "lines.h5"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, start, r, iota",
    [("ncsx", 1.56, 1.5990030, 0.395586), ("hsx", 1.46, 1.4463841, 1.041890)],
)
def test_the_axes_of_real_stellarators(tmp_path, name, start, r, iota):
    coils = pytest.importorskip("simsopt.configs").get_data(name)[-1].coils
    steps = [c.current.get_value() * c.curve.gammadash() / len(c.curve.gamma()) for c in coils]
    arrays = {"position": [c.curve.gamma() for c in coils], "strength": steps}
    source = write(tmp_path / "coils.h5", {f"sources/{k}": np.vstack(v) for k, v in arrays.items()})
    axis = report_of(trace(tmp_path, source, [start, 0, 0.02], "--transits", 1, "--find-axis"))[
        "axis"
    ]
    assert axis["r"] == pytest.approx(r, abs=1e-6) and axis["iota"] == pytest.approx(iota, abs=1e-5)
