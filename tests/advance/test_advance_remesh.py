"""Remeshing and wakes in the program: what is saved, and that runs resume to the same bits."""

import re

import h5py
import numpy as np
import oracle
import pytest
from advancing import (
    GAUSSIAN,
    advance,
    assert_refused,
    assert_same_state,
    boxes,
    command,
    diagnostics,
    read,
    run,
    saved_steps,
    snapshot,
    snapshot_path,
    succeed,
    vortices,
    write,
)

COARSE = ("--remesh-cutoff", 0.02, "--remesh-every", 2, "--max-drift", 0)
WAKE = {
    "sources/id": np.arange(24) * 3 + 5,
    "sources/static": np.arange(24) % 5 == 0,
    "tracers/position": np.random.default_rng(1).random((5, 3)).astype("f4"),
    "segments/start": np.array([[2.0, 0, 0.5], [2, 1, 1]]),
    "segments/end": np.array([[2.0, 1, 1], [3, 1, 1]]),
    "segments/strength": np.array([1.0, 2]),
}


def generated(tmp_path, case, *more):
    succeed("generate", case, "--no-reference", "-o", tmp_path / "in.h5", *more)
    return tmp_path / "in.h5"


def test_a_known_spacing_remeshes_by_default(tmp_path):
    hill = generated(tmp_path, "hill", "-n", 300)
    report = advance(hill, tmp_path / "run", "--save-every", 4, dt=0.2, steps=8)
    rows, last = diagnostics(tmp_path / "run"), snapshot(tmp_path / "run", 8)
    assert (report["remesh"], report["sources"]) == (0.25, len(last["sources/id"]))
    assert report["remeshings"] > 0 and 0 < report["dropped_strength"] < 0.01
    assert rows["particles"][0] == 280 < rows["particles"][-1] == report["sources"]
    assert -0.03 < rows["energy"][-1] / rows["energy"][0] - 1 < 0
    counts = re.findall(r'NumberOfElements="(\d+)"', (tmp_path / "run/series.xmf").read_text())
    assert list(map(float, counts)) == rows["particles"].tolist()
    assert advance(snapshot_path(tmp_path / "run", 8), tmp_path / "on", steps=0)["remesh"] == 0.25
    assert advance(hill, tmp_path / "off", "--remesh", "off", dt=0.2, steps=8)["sources"] == 280


@pytest.mark.parametrize(
    ("ranks", "more"),
    [
        (1, ()),
        (3, ("--wall", "z=0")),
        (3, ("--method", "fmm", "--tolerance", 0.03, "--leaf-size", 30, "--viscosity", 0.1)),
        pytest.param(2, ("--periodic", "0,2,0", "--tolerance", 0.03), marks=pytest.mark.slow),
    ],
)
def test_a_resumed_run_keeps_its_bits(tmp_path, ranks, more):
    source = write(tmp_path / "in.h5", vortices() | WAKE, **GAUSSIAN, spacing=0.4)
    advance(source, tmp_path / "whole", *COARSE, *more, steps=5, ranks=ranks)
    advance(source, tmp_path / "parts", *COARSE, *more, steps=3, ranks=ranks)
    report = advance(source, tmp_path / "parts", "--resume", steps=5, ranks=ranks)
    whole, parts = (snapshot(tmp_path / name, 5) for name in ("whole", "parts"))
    assert report["remeshings"] == 2
    assert_same_state(whole, parts)
    assert np.array_equal(whole["tracers/position"], parts["tracers/position"])
    assert np.array_equal(parts["segments/end"], WAKE["segments/end"])
    assert parts["sources/id"][:5].tolist() == WAKE["sources/id"][::5].tolist()
    assert np.array_equal(parts["sources/position"][:5], vortices()["sources/position"][::5])


def test_reproducible_bits_on_any_ranks(tmp_path):
    source = write(tmp_path / "in.h5", vortices() | WAKE, **GAUSSIAN)
    for ranks in 1, 4:
        more = ("--remesh", 0.4, "--viscosity", 1, "--reproducible", *COARSE)
        advance(source, tmp_path / str(ranks), *more, steps=3, ranks=ranks)
    assert_same_state(snapshot(tmp_path / "1", 3), snapshot(tmp_path / "4", 3))


def test_smooth_segments_resume_on_other_ranks_and_act_as_thin_ones_from_afar(tmp_path):
    """The particles are over 20 radii from them."""
    data = vortices() | WAKE | {"segments/core_size": np.array([0.03, 0.02])}
    source = write(tmp_path / "in.h5", data, **GAUSSIAN)
    more = ("--wall", "z=0", "--reproducible")
    advance(source, tmp_path / "wire", *more, steps=2)
    advance(source, tmp_path / "whole", *more, "--segment-core", "smooth", steps=2)
    advance(source, tmp_path / "parts", *more, "--segment-core", "smooth", steps=1)
    report = advance(source, tmp_path / "parts", "--resume", steps=2, ranks=3)
    wire, whole, parts = (snapshot(tmp_path / name, 2) for name in ("wire", "whole", "parts"))
    assert_same_state(whole, parts)
    assert report["sources"] == 24
    assert 0 < oracle.error(whole["sources/position"], wire["sources/position"]) < 1e-9


def test_ranks_on_the_gpu_agree_with_the_cpu(tmp_path, need_backend):
    need_backend("cuda")
    source = write(tmp_path / "in.h5", vortices() | WAKE, **GAUSSIAN, spacing=0.4)
    for backend, ranks in ("cpu", 1), ("cuda", 3):
        advance(
            source,
            tmp_path / backend,
            *COARSE,
            "--viscosity",
            0.1,
            steps=3,
            backend=backend,
            ranks=ranks,
        )
    found, wanted = snapshot(tmp_path / "cuda", 3), snapshot(tmp_path / "cpu", 3)
    for name in "sources/position", "sources/strength", "tracers/position":
        assert oracle.error(found[name], wanted[name]) < 1e-7


def test_migrating_particles_keep_their_ids_and_the_static_ones_their_places(tmp_path):
    data = vortices(400) | {
        "sources/id": np.arange(400)[::-1],
        "sources/static": np.arange(400) % 3,
    }
    source = write(tmp_path / "in.h5", data, **GAUSSIAN)
    fast = ("--method", "fmm", "--tolerance", 1e-4, "--leaf-size", 8)
    advance(source, tmp_path / "fast", *fast, dt=0.001, steps=2, ranks=3)
    advance(source, tmp_path / "direct", dt=0.001, steps=2)
    found, wanted = (snapshot(tmp_path / name, 2) for name in ("fast", "direct"))
    moves = [state["sources/position"] - data["sources/position"] for state in (found, wanted)]
    assert oracle.error(*moves) < 1e-3
    assert moves[0].any(axis=1).tolist() == (data["sources/static"] == 0).tolist()
    assert np.array_equal(found["sources/id"], data["sources/id"])


def test_a_run_that_would_outgrow_its_memory_saves_and_can_go_on(tmp_path):
    source = write(tmp_path / "in.h5", vortices(), **GAUSSIAN, spacing=0.3)
    done = run(*command(source, tmp_path / "run", *COARSE, "--memory-limit", "100K"), ranks=2)
    assert_refused(done, 1, "outgrow the memory", "Step 2 is saved")
    assert saved_steps(tmp_path / "run") == [0, 2]
    advance(source, tmp_path / "run", "--resume", ranks=2)
    advance(source, tmp_path / "whole", *COARSE, ranks=2)
    assert_same_state(snapshot(tmp_path / "run", 4), snapshot(tmp_path / "whole", 4))


def test_one_system_is_remeshed_and_several_are_saved_and_refused(tmp_path):
    more = ("--viscosity", 1, "--remesh-cutoff", 0.02, "--max-drift", 0)
    one, two = (write(tmp_path / f"{n}.h5", vortices(sizes=[12] * n), **GAUSSIAN) for n in (1, 2))
    count = advance(one, tmp_path / "one", *more, steps=3)["sources"]
    assert snapshot(tmp_path / "one", 3)["systems/size"].tolist() == [count] != [12]
    done = run(*command(two, tmp_path / "two", *more))
    assert_refused(done, 2, "systems cannot be remeshed", "Step 2 is saved")
    assert advance(two, tmp_path / "two", "--resume", "--remesh", "off")["last_step"] == 4


def test_a_file_with_only_filaments_and_tracers(tmp_path):
    line = {
        "segments/start": [[0, 0, -1e4]],
        "segments/end": [[0, 0, 1e4]],
        "segments/strength": [2 * np.pi],
    }
    source = write(tmp_path / "in.h5", line | {"tracers/position": [[1.0, 0, 0]]})
    advance(source, tmp_path / "run", dt=0.025, steps=40, ranks=2)
    assert snapshot(tmp_path / "run", 40)["tracers/position"][0] == pytest.approx(
        [np.cos(1), np.sin(1), 0], abs=1e-5
    )


def test_a_run_of_the_first_format_only_spreads_its_cores(tmp_path):
    """Its snapshots have none of the later attributes, and its table none of the later columns."""
    source = write(tmp_path / "in.h5", vortices(), **GAUSSIAN)
    more = ("--viscosity", 1, "--max-drift", 0)
    advance(source, tmp_path / "run", *more, steps=0)
    (tmp_path / "run/diagnostics.csv").unlink()
    with h5py.File(snapshot_path(tmp_path / "run", 0), "a") as file:
        for name in "remesh", "particles", "wake_digest", "mesh_core", "next_id":
            del file.attrs[name]
        del file["sources/id"]
    advance(source, tmp_path / "run", "--resume")
    assert snapshot(tmp_path / "run", 4)["sources/core_size"] == pytest.approx([0.7] * 24)
    assert diagnostics(tmp_path / "run").dtype.names[-1] == "enstrophy"
    assert advance(source, tmp_path / "new", *more)["sources"] > 24


def test_outputs_in_snapshots_and_results(tmp_path):
    source = write(tmp_path / "in.h5", vortices(), **GAUSSIAN)
    advance(source, tmp_path / "run", "--outputs", "curl,vorticity,q_criterion", steps=1, ranks=2)
    state = snapshot(tmp_path / "run", 1)
    position, strength = state["sources/position"], state["sources/strength"]
    field = oracle.field(position, strength, position, "gaussian-erf", 0.3)
    g = field["gradient"]
    wanted = {
        "curl": field["curl"],
        "vorticity": np.c_[
            g[:, 2, 1] - g[:, 1, 2], g[:, 0, 2] - g[:, 2, 0], g[:, 1, 0] - g[:, 0, 1]
        ],
        "q_criterion": -np.einsum("iab,iba->i", g, g) / 2,
    }
    assert (
        "result/gradient" not in state
        and "q_criterion" in (tmp_path / "run/series.xmf").read_text()
    )
    solve = (snapshot_path(tmp_path / "run", 1), "--outputs", "curl,vorticity,q_criterion", "-o")
    assert "warning" not in succeed(*solve, tmp_path / "out.h5").stderr
    for _ in range(2):  # the second replaces the first
        succeed(*solve, tmp_path / "out.csv")
    for name, values in wanted.items():
        assert oracle.error(state[f"result/{name}"], values) < 1e-12
        assert oracle.error(read(tmp_path / "out.h5")[f"result/{name}"], values) < 1e-12
    table = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)
    assert oracle.error(table["q_criterion"], wanted["q_criterion"]) < 1e-12


@pytest.mark.parametrize(
    ("data", "attributes", "more", "phrase"),
    [
        (vortices(), {"spacing": [1, 1, 1]}, (), "attribute spacing must be one number"),
        (vortices(), {"spacing": -1}, (), "attribute spacing must be one number"),
        (vortices(), {}, ("--remesh-every", 2), "needs a mesh"),
        (vortices(), {}, ("--remesh", "-1"), "--remesh must be auto, off or"),
        (vortices() | {"sources/id": np.arange(3)}, {}, (), "has 3 rows"),
        (vortices() | {"sources/id": np.arange(24) - 0.5}, {}, (), "an id must be"),
        (vortices() | {"tracers/points": np.ones((2, 3))}, {}, (), "/tracers needs position"),
        (boxes() | {"tracers/position": np.ones((2, 3))}, {}, (), "belong to the vortex model"),
        (boxes(), {}, ("--remesh", 1), "belongs to the vortex model"),
    ],
)
def test_refusals(tmp_path, data, attributes, more, phrase):
    source = write(tmp_path / "in.h5", data, **GAUSSIAN, **attributes)
    assert_refused(run(*command(source, tmp_path / "run", *more)), 2, phrase)


def test_another_mesh_or_wake_is_refused_on_resuming(tmp_path):
    source = write(tmp_path / "in.h5", vortices() | WAKE, **GAUSSIAN, spacing=0.4)
    advance(source, tmp_path / "run", steps=0)
    advance(source, tmp_path / "run", "--resume", "--remesh", "4e-1", steps=0)
    again = command(source, tmp_path / "run", "--resume")
    assert_refused(run(*again, "--remesh", 0.5), 2, "was made with --remesh 0.4")
    write(source, vortices() | WAKE | {"segments/strength": np.ones(2)}, **GAUSSIAN, spacing=0.4)
    assert_refused(run(*again), 2, "tracers or filaments")


# ---- The cases ----


def test_taylor_green_has_its_velocity(tmp_path):
    source = generated(tmp_path, "taylor-green", "-n", 512)
    succeed(source, "--tolerance", 1e-5, "--backend", "cpu", "-o", tmp_path / "out.h5")
    result = read(tmp_path / "out.h5")
    x, y, z = result["field/position"].T
    wanted = np.c_[np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z), 0 * z]
    assert oracle.error(result["result/curl"], wanted) < 1e-4


@pytest.mark.parametrize(
    ("case", "height", "variance"), [("thick-ring", 0, 0.15**2 / 2), ("collision", -0.6, 0.15**2)]
)
def test_the_rings_have_their_circulation_and_section(tmp_path, case, height, variance):
    data = read(generated(tmp_path, case, "-n", 20000))
    position, strength = data["sources/position"], data["sources/strength"]
    with h5py.File(tmp_path / "in.h5") as file:
        core = file.attrs["core_size"]
        assert file.attrs["spacing"] == core and 15000 < len(position) < 27000
    flux = np.cross(position, strength)[:, 2] / (position[:, :2] ** 2).sum(axis=1) / (2 * np.pi)
    assert flux[flux > 0].sum() == pytest.approx(1, rel=1e-3)
    assert flux.sum() == pytest.approx(1 if height == 0 else 0, abs=1e-3)
    spread = flux[flux > 0] @ (position[flux > 0, 2] - height) ** 2
    assert spread + core**2 == pytest.approx(variance, rel=5e-3)
