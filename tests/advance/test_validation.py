"""The long runs of docs/validation.md. Each prints what it measured; pytest -s shows that."""

import numpy as np
import pytest
from advancing import advance, diagnostics, snapshot, succeed
from nbody_curl import Solver, Stepper

pytestmark = pytest.mark.slow


def run_case(tmp_path, case, count, *more, **settings):
    succeed("generate", case, "-n", count, "--no-reference", "-o", tmp_path / f"{count}.h5")
    advance(tmp_path / f"{count}.h5", tmp_path / str(count), *more, **settings)
    return diagnostics(tmp_path / str(count))


def centroid(position, strength):
    """Its height, weighted by the impulse."""
    impulses = np.cross(position, strength)[:, 2]
    return impulses @ position[:, 2] / impulses.sum()


def test_hills_vortex_stays_as_it_is(tmp_path):
    rows = run_case(tmp_path, "hill", 1500, "--tolerance", 1e-2, dt=0.1, steps=100)
    changes = [rows[name][-1] / rows[name][0] - 1 for name in ("energy", "impulse_z", "enstrophy")]
    print("hill", changes, rows["particles"][-1])
    assert (np.abs(changes) < [0.03, 0.02, 0.05]).all()


def test_a_thick_ring_has_saffmans_speed(tmp_path):
    """From a^2 = 4 nu t = 0.15^2 to 0.19^2."""
    more = ("--viscosity", 1 / 500, "--tolerance", 1e-2, "--save-every", 17)
    rows = run_case(tmp_path, "thick-ring", 12000, *more, dt=0.05, steps=34)
    heights = []
    for step in 0, 34:
        state = snapshot(tmp_path / "12000", step)
        heights.append(centroid(state["sources/position"], state["sources/strength"]))
    radii = np.sqrt(np.linspace(0.15**2, 0.19**2, 101))
    wanted = np.mean(np.log(8 / radii) - 0.558) / (4 * np.pi)
    speed = (heights[1] - heights[0]) / 1.7
    dissipation = 2 / 500 * 1.7 * rows["flow_enstrophy"] @ [1, 4, 1] / 6
    loss = rows["flow_energy"][0] - rows["flow_energy"][-1]
    print("thick ring", speed, wanted, loss / dissipation, rows["particles"][-1])
    assert speed == pytest.approx(wanted, rel=0.02)
    assert loss == pytest.approx(dissipation, rel=0.02)


def test_a_ring_from_zero_thickness_has_the_speed_of_fukumoto_and_kaplanski():
    """A core c is what nu t = c^2/2 makes, so the run starts at 0.005."""
    angle = 2 * np.pi * np.arange(128) / 128
    position = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    solver = Solver(backend="cpu", kernel="gaussian-erf", core_size=0.1, tolerance=1e-2)
    solver.set_sources(position, np.cross([0, 0, 1], position) * 2 * np.pi / 128)
    stepper = Stepper(solver, viscosity=1)
    for dt, wanted in (0.009, 0.15315), (0.00998, 0.10799):
        stepper.advance(dt, 5)
        heights = []
        for short in 0, 1e-4:  # the first takes any remeshing that is due
            stepper.advance(short)
            heights.append(centroid(stepper.state().positions, stepper.state().strengths))
        print("thin ring", (heights[1] - heights[0]) / 1e-4)
        assert (heights[1] - heights[0]) / 1e-4 == pytest.approx(wanted, rel=0.03)


def test_taylor_green_on_the_gpu(tmp_path, need_backend):
    """Box means at t = 5 and Re = 100, against a spectral solution.

    The sums' tolerance is well under the smallest error whose order is tested.
    """
    need_backend("cuda")
    errors = {}
    for side in 64, 128:
        more = ("--viscosity", 0.01, "--tolerance", 1e-4, "--save-every", 8)
        rows = run_case(
            tmp_path, "taylor-green", side**3, *more, dt=0.125, steps=40, backend="cuda"
        )
        means = np.array([rows["flow_energy"][-1], rows["flow_enstrophy"][-1]]) / (2 * np.pi) ** 3
        errors[side] = abs(means / [0.073963, 0.6484] - 1)
        print("taylor-green", side, errors[side], rows[["flow_energy", "flow_enstrophy"]])
    assert (errors[128] < [0.015, 0.04]).all() and (errors[64] > 3 * errors[128]).all()


def test_colliding_rings_on_the_gpu_gain_no_energy(tmp_path, need_backend):
    need_backend("cuda")
    more = ("--viscosity", 2.5e-4, "--tolerance", 1e-3, "--save-every", 10)
    rows = run_case(tmp_path, "collision", 27000, *more, dt=0.08, steps=200, backend="cuda")
    impulse = max(abs(rows[f"impulse_{axis}"]).max() for axis in "xyz")
    rises = [
        (rows[name] - np.minimum.accumulate(rows[name])).max() / rows[name][0]
        for name in ("energy", "flow_energy")
    ]
    print("collision", rises, impulse / np.pi, rows["flow_energy"], rows["particles"])
    assert max(rises) < 0.01 and impulse < 0.02 * np.pi
