"""Pictures of results, snapshots and diagnostics, and the command itself."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import BUILD, PROGRAM, SOURCE

pytest.importorskip("matplotlib")
from matplotlib.figure import Figure
from nbody_curl.plot import _diagnostics, _field, _particles, main
from PIL import Image


def grid(*counts):
    axes = [np.linspace(1, -2, count) if count > 1 else [0.5] for count in counts]
    return np.array([(x, y, z) for z, y, x in itertools.product(*reversed(axes))])


def save(path, datasets, **attributes):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.attrs.update(attributes)
    return path


def draw(folder, *files):
    assert main([*map(str, files), "-o", str(folder / "out")]) == 0
    return {path.name for path in (folder / "out").iterdir()} - {"summary.md"}


@pytest.fixture
def feet(monkeypatch):
    """The texts at the feet of the pictures of files."""
    texts, label = [], Figure.supxlabel

    def record(figure, text, **style):
        texts.append(" ".join(text[text.rindex("From ") :].split()))  # without the key
        return label(figure, text, **style)

    monkeypatch.setattr(Figure, "supxlabel", record)
    return texts


@pytest.fixture
def blank_moments(monkeypatch):
    """For tests of which files are written, as drawing takes most of their time."""
    for name in "moments", "tracks":
        monkeypatch.setattr(_particles, name, lambda *_: Figure(figsize=(1, 1)))


def test_every_shape_of_grid_gives_its_middle_planes():
    for counts in itertools.product((1, 2, 5), repeat=3):
        points = grid(*counts)
        lattice = points.reshape(*counts[::-1], 3)
        middles = [np.take(lattice, lattice.shape[axis] // 2, axis) for axis in range(3)]
        expected = [plane for plane in middles if min(plane.shape) > 1]
        planes = _field.grid_planes(points, 2 * points)
        assert len(planes) == len(expected), counts
        for (position, values), plane in zip(planes, expected):
            np.testing.assert_array_equal([position, values], [plane, 2 * plane])


def test_other_points_are_no_grid():
    random = np.random.default_rng(1)
    for points in (random.random((64, 3)), random.permutation(grid(4, 4, 1)), np.ones((9, 3))):
        assert not _field.grid_planes(points, points)


def test_a_plane_shows_the_magnitude_and_the_direction():
    points = grid(3, 1, 4)
    field = _field.read(Path("a"), "curl", points, points * [3, 0, 4])
    axes = _field.draw_planes(field, "V").axes[0]
    mesh, arrows = axes.collections
    size = np.hypot(3 * points[:, 0], 4 * points[:, 2])
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_title()) == ("x", "z", "y = 0.5")
    np.testing.assert_allclose(np.ravel(mesh.get_array()), size)
    np.testing.assert_allclose([arrows.U, arrows.V], (points * [3, 0, 4]).T[::2] / size)


def test_rounding_errors_get_no_arrows():
    points = grid(3, 1, 4)
    values = np.where(points[:, :1] > 0, 1.0, 1e-16) * np.ones(3)
    figure = _field.draw_planes(_field.read(Path("a"), "vorticity", points, values), "curl V")
    assert figure.axes[0].collections[1].X.tolist() == [1] * 4


def test_the_q_criterion_keeps_its_sign_about_the_middle_colour():
    points = grid(3, 1, 4)
    field = _field.read(Path("a"), "q_criterion", points, points[:, 0])
    [mesh] = _field.draw_planes(field, field.name).axes[0].collections
    np.testing.assert_array_equal(np.ravel(mesh.get_array()), points[:, 0])
    assert (mesh.norm(0), mesh.colorbar.ax.get_ylabel()) == (0.5, "Q")


@pytest.mark.parametrize(("scale", "labels"), [(1, ("x", "V")), (_field.MU0, ("x (m)", "B (T)"))])
def test_a_line_names_its_axes_with_their_units(scale, labels):
    field = _field.read(Path("a"), "curl", grid(5, 1, 1), grid(5, 1, 1), scale)
    [axes] = _field.draw_line(field, field.name, 0).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == labels


@pytest.mark.parametrize(("outlier", "ends"), [(1, "neither"), (100, "max")])
def test_a_colour_bar_shows_that_it_cuts_values_off(outlier, ends):
    values = np.ones((1000, 3))
    values[0] *= outlier
    figure = _field.draw_points(grid(10, 10, 10), values, "V")
    assert figure.axes[2].collections[0].colorbar.extend == ends


def test_vorticity_and_the_q_criterion_are_drawn(tmp_path):
    points = grid(4, 1, 1)
    data = {
        "field/position": points,
        "result/vorticity": points,
        "result/q_criterion": points[:, 0],
    }
    pictures = draw(tmp_path, save(tmp_path / "a.h5", data))
    assert pictures == {"a_vorticity.png", "a_q_criterion.png"}


def test_results_of_every_kind_and_like_names(tmp_path, feet):
    points = np.random.default_rng(1).random((30, 3))
    spoiled = np.where(points < 0.1, np.nan, points)
    made = {"format_version": 1, "version": np.bytes_("7"), "tolerance": [0.5], "backend": "cuda"}
    files = [
        save(tmp_path / "a.h5", {"field/position": points, "result/curl": spoiled}, **made),
        save(tmp_path / "b.h5", {"field/position": points[:0], "result/curl": points[:0]}),
        save(
            tmp_path / "c.h5",
            {"field/position": grid(2, 2, 1), "result/gradient": np.zeros((4, 3, 3))},
        ),
        tmp_path / "a.csv",
    ]
    files[-1].write_text("x,y,z,vx,vy,vz\n0,0,1,1,2,3\n")
    assert draw(tmp_path, *files) == {"a.png", "a-2.png", "c_gradient.png"}
    page = (tmp_path / "out/summary.md").read_text()
    assert f"not finite at {np.isnan(spoiled).any(axis=1).sum()} of 30" in page
    assert "no field points" in page
    assert [foot.removeprefix(f"From {tmp_path.name}/") for foot in feet] == [
        "a.h5: nbody_curl 7, tolerance 0.5, backend cuda",
        "c.h5",
        "a.csv",
    ]


def test_tracks_follow_particles_across_the_page():
    start = np.array([[0.0, 0, 0], [1, 0, 0]])
    moved = [start + np.array([0, 0, 5 * step]) for step in range(3)]
    run = [_particles.Snapshot(Path(), 0, 0, 2, "velocity", at, start) for at in moved]
    axes = _particles.tracks(run, _particles.View(run)).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("z", "x")
    assert axes.lines[1].get_xydata().tolist() == [[0, 1], [5, 1], [10, 1]]


@pytest.mark.parametrize("count", [8, 7])
@pytest.mark.usefixtures("blank_moments")
def test_a_remeshed_run_is_one_series_without_tracks(tmp_path, count):
    for step, ids in enumerate([np.arange(8), 8 + np.arange(count)]):
        rows = grid(2, 2, 2)[: len(ids)]
        data = {"sources/position": rows + step, "sources/strength": rows, "sources/id": ids}
        save(tmp_path / f"step_{step}.h5", data, step=step, time=step)
    assert draw(tmp_path, tmp_path) == {"snapshots.png", "animation.gif"}


def test_a_vectors_components_share_a_panel():
    columns = dict(zip(["step", "time", "impulse_x", "impulse_y", "energy"], np.eye(5)))
    impulse, energy = _diagnostics.against_time(columns).axes
    assert (impulse.get_ylabel(), len(impulse.lines)) == ("impulse", 2)
    np.testing.assert_array_equal(energy.lines[0].get_xydata().T, np.eye(5)[[1, 4]])


@pytest.mark.skipif(not PROGRAM.exists(), reason="the program was not built")
@pytest.mark.parametrize("case", ["leapfrog", "box"])
def test_what_advance_writes(tmp_path, case, feet):
    advance = "advance in.h5 -o run --dt 0.05 --steps 2 --save-every 1 --json run/report.json"
    for command in (f"generate {case} -n 32 -o in.h5", f"{advance} --backend cpu"):
        (tmp_path / "run").mkdir(exist_ok=True)
        subprocess.run([PROGRAM, *command.split(), "-q"], cwd=tmp_path, check=True, timeout=600)
    pictures = draw(tmp_path, tmp_path / "run")
    report = {"step_time.png", "phases.png", "memory.png"}
    assert pictures == {"snapshots.png", "tracks.png", "animation.gif", "diagnostics.png", *report}
    with Image.open(tmp_path / "out/animation.gif") as animation:
        assert animation.n_frames == 3
    page = (tmp_path / "out/summary.md").read_text()
    assert "to step 2, time 0.1." in page and " a step |" in page
    assert len(feet) == 4
    for foot in feet:
        assert foot.startswith((f"From {tmp_path.name}/run:", "From run/diagnostics.csv:"))
        assert foot.endswith("0.05, backend cpu")


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("absent.json", None, "no file"),
        ("a.json", "{", "cannot read"),
        ("a.json", "[]", "not a report"),
        ("a.json", '{"placement": []}', "lacks 'ranks'"),
        ("a.h5", "text", "cannot read"),
        ("a.h5", {"other": [1]}, "neither /result nor /sources"),
        ("a.h5", {"field/position": np.ones((2, 3)), "result/curl": np.ones((3, 3))}, "shape"),
        ("a.h5", {"sources/position": np.ones((3, 2))}, "shape"),
        ("a.csv", "a,b\n1,2\n", "neither step,time"),
        ("a.csv", "step,time,energy\n1,2\n", "columns"),
    ],
)
def test_bad_files_are_named_and_nothing_is_written(tmp_path, capsys, name, content, complaint):
    if isinstance(content, dict):
        save(tmp_path / name, content)
    elif content:
        (tmp_path / name).write_text(content)
    assert main([str(tmp_path / name), "-o", str(tmp_path / "out")]) == 2
    message = capsys.readouterr().err
    assert name in message and complaint in message
    assert not (tmp_path / "out").exists()


def command(path, folder, **variables):
    (folder / "diagnostics.csv").write_text("step,time,energy\n")
    return subprocess.run(
        [sys.executable, path, folder, "-o", folder],
        env={**os.environ, "NBC_LIBRARY": "absent", **variables},
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.mark.skipif(not (BUILD / "nbody_curl_plot").exists(), reason="configure found no Python")
def test_the_command_needs_no_c_library(tmp_path):
    done = command(BUILD / "nbody_curl_plot", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "no rows" in (tmp_path / "summary.md").read_text()


def test_a_missing_matplotlib_is_named(tmp_path):
    (tmp_path / "matplotlib.py").write_text("raise ModuleNotFoundError(name='matplotlib')")
    done = command(SOURCE / "src/python/nbody_curl_plot", tmp_path, PYTHONPATH=str(tmp_path))
    assert done.returncode == 1 and "pip install matplotlib" in done.stderr


@pytest.mark.parametrize("high", [0.05, 0.9, 9, 9e3])
def test_a_colour_bar_has_labels_enough_to_read(high):
    sizes = np.geomspace(0.012, high, 500)
    figure, (axes,) = _field.panels(1, 1, 4, 4)
    dots = axes.scatter(sizes, sizes, c=sizes, norm=_field.color_scale(sizes))
    _field.color_bar(figure, dots, [axes], "V")
    figure.draw_without_rendering()
    low, top = dots.get_clim()
    labels = dots.colorbar.ax.get_yticklabels()
    assert sum(low <= label.get_position()[1] <= top for label in labels if label.get_text()) >= 3


@pytest.mark.parametrize("name", ["summary.md", "snapshots.png", "animation.gif"])
@pytest.mark.usefixtures("blank_moments")
def test_only_its_own_files_are_replaced_without_force(tmp_path, capsys, name):
    for step in range(2):
        data = {"sources/position": grid(2, 2, 2) + step, "sources/strength": grid(2, 2, 2)}
        save(tmp_path / f"step_{step}.h5", data, step=step, time=step)
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_text("# nbody_curl\n\nmine")
    words = [str(tmp_path), "-o", str(out)]
    assert main(words) == 2 and "--force" in capsys.readouterr().err
    assert {path.name: path.read_text()[-4:] for path in out.iterdir()} == {name: "mine"}
    assert main([*words, "--force"]) == 0 and b"\n\nmine" not in (out / name).read_bytes()
    assert main(words) == 0


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.txt", " ")])
def test_tables_with_blanks_are_drawn(tmp_path, name, separator):
    header, rows = "x y z vx vy vz".replace(" ", separator), np.tile(grid(3, 1, 1), 2)
    np.savetxt(tmp_path / name, rows, delimiter=separator, header=header, comments="")
    assert draw(tmp_path, tmp_path / name) == {"a.png"}
