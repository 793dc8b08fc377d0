"""Remeshing and diffusion, against a dense mesh in NumPy and against closed forms."""

import itertools

import numpy as np
import oracle
import pytest
from nbody_curl import Solver, Stepper, fit_particles

H = 0.25
DUE = {"strain": 1}  # a history that has the next step remesh first
BOX = (40, 40, 40)  # holds all that a remeshing makes of the cloud
ALL = {"remesh": H, "remesh_cutoff": 1e-12, "max_drift": 0}


def cloud(count=40):
    random = np.random.default_rng(5)
    return random.uniform(0.02, 1, (count, 3)), random.normal(size=(count, 3))


def ring(count=128):
    angle = 2 * np.pi * np.arange(count) / count
    position = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    return position, np.cross([0, 0, 1], position) * 2 * np.pi / count


def solver_of(position, strength, core_size=H, **options):
    solver = Solver(**{"backend": "cpu", "kernel": "gaussian-erf"} | options)
    solver.set_sources(position, strength, core_size)
    return solver


def remeshed(solver, history=DUE, **options):
    stepper = Stepper(solver, history=history, **ALL | options)
    stepper.advance(0)
    return stepper.state()


def on_grid(position, strength, counts):
    """Of particles at cell centres, on a grid that wraps around."""
    index = np.round(position / H - 0.5).astype(int)
    assert abs(position - (index + 0.5) * H).max() < 1e-14
    assert len(np.unique(index % counts, axis=0)) == len(index)
    grid = np.zeros((*counts, 3))
    grid[tuple((index % counts).T)] = strength
    return grid


def dense_remesh(position, strength, counts, filters=(0.5, 0.5, 0.5)):
    """M4', and then passes of W += (27/128) grad div W in Fourier space.

    Each but the first also takes out a part of the sum of sin^8(k/2): by default, as after a strain
    of 1.
    """
    grid = np.zeros((*counts, 3))
    for offset in itertools.product(range(-1, 3), repeat=3):
        node = np.floor(position / H - 0.5).astype(int) + offset
        u = abs(position / H - 0.5 - node)
        weight = np.where(u < 1, 1 - 2.5 * u**2 + 1.5 * u**3, (2 - u) ** 2 * (1 - u) / 2)
        np.add.at(grid, tuple((node % counts).T), weight.prod(axis=1)[:, None] * strength)
    k = np.stack(np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in counts), indexing="ij"), -1)
    first = (8 * np.sin(k) - np.sin(2 * k)) / 6
    second = (15 - 16 * np.cos(k) + np.cos(2 * k)) / 6
    waves = np.fft.fftn(grid, axes=(0, 1, 2))
    for part in 0, *filters:
        rough = part * (np.sin(k / 2) ** 8).sum(axis=-1, keepdims=True)
        divergence = (first * waves).sum(axis=-1, keepdims=True)
        waves = (1 - rough) * waves - 27 / 128 * (first * divergence + (second - first**2) * waves)
    return np.fft.ifftn(waves, axes=(0, 1, 2)).real


def test_against_a_dense_mesh(backend):
    position, strength = cloud()
    state = remeshed(solver_of(position - 0.6, strength, backend=backend, precision="single"))
    wanted = dense_remesh(position - 0.6, strength, BOX)
    assert abs(on_grid(state.positions, state.strengths, BOX) - wanted).max() < 1e-7
    assert (state.core_size == H).all() and state.history["remeshings"] == 1
    assert state.ids.tolist() == list(range(40, 40 + len(state.ids)))


@pytest.mark.parametrize(("strain", "filters"), [(0.25, [0.375]), (0.5, [0.375, 0.375])])
def test_less_strain_takes_fewer_passes(strain, filters):
    position, strength = cloud()
    state = remeshed(solver_of(position, strength), {"strain": strain}, remesh_every=1)
    wanted = dense_remesh(position, strength, BOX, filters)
    assert abs(on_grid(state.positions, state.strengths, BOX) - wanted).max() < 1e-7


@pytest.mark.slow
def test_without_double_precision_the_host_remeshes(need_backend, monkeypatch):
    need_backend("opencl")
    wanted = remeshed(solver_of(*cloud(), precision="single"))
    monkeypatch.setenv("NBC_OPENCL_NO_FP64", "1")
    state = remeshed(solver_of(*cloud(), backend="opencl", precision="single"))
    assert np.array_equal(state.strengths, wanted.strengths)


def test_nodes_wrap_around_a_periodic_box():
    position, strength = cloud()
    position = position * 4 - 2
    options = {"periodic": (5 * H, 6 * H, 9 * H), "tolerance": 0.1}
    state = remeshed(solver_of(position, strength - strength.mean(axis=0), **options))
    wanted = dense_remesh(position, strength - strength.mean(axis=0), (5, 6, 9))
    assert abs(on_grid(state.positions, state.strengths, (5, 6, 9)) - wanted).max() < 1e-7
    assert (state.positions > 0).all() and (state.positions < options["periodic"]).all()


@pytest.mark.parametrize("side", [1, -1])
def test_a_wall_is_a_mirror(side):
    position, strength = cloud()
    position[:, 1] *= side
    state = remeshed(solver_of(position, strength, wall="y=0"))
    mirror = np.array([1, -1, 1])
    both = np.r_[position, position * mirror], np.r_[strength, -strength * mirror]
    found = on_grid(state.positions, state.strengths, (40, 48, 40))
    half = np.s_[:, :24] if side > 0 else np.s_[:, 24:]
    assert abs(found - dense_remesh(*both, (40, 48, 40)))[half].max() < 1e-7
    assert (side * state.positions[:, 1] > 0).all()


def test_wide_cores_become_diffusion():
    """It is their widening that calls for this remeshing, so no strain adds a filter to it."""
    position, strength = ring()
    cores = np.linspace(1, 1.7, len(position)) * H
    widened = {"mesh_core": H, "widening": H**2}
    state = remeshed(solver_of(position, strength, cores, tolerance=0.1), widened)
    assert (state.core_size == H).all()
    assert abs(state.strengths.sum(axis=0)).max() < 1e-6
    impulse = np.cross(state.positions, state.strengths).sum(axis=0)
    assert impulse == pytest.approx([0, 0, 2 * np.pi], abs=1e-6)
    points = np.random.default_rng(1).uniform(-1.5, 1.5, (100, 3))
    found = oracle.field(state.positions, state.strengths, points, "gaussian-erf", H)["curl"]
    wanted = oracle.field(position, strength, points, "gaussian-erf", cores)["curl"]
    assert oracle.error(found, wanted) < 0.01


def test_what_is_dropped_is_reported_and_a_weak_wide_vortex_stays():
    position, strength = ring()
    whole, cut = (remeshed(solver_of(position, strength), remesh_cutoff=c) for c in (1e-12, 1e-2))
    totals = [np.linalg.norm(state.strengths, axis=1).sum() for state in (whole, cut)]
    assert cut.history["dropped_strength"] == pytest.approx(1 - totals[1] / totals[0], rel=0.2)
    wide = np.argwhere(np.ones((20, 20, 20))) * H + 3
    weak = np.full_like(wide, 2e-5)
    state = remeshed(solver_of(np.r_[position, wide], np.r_[strength, weak]), remesh_cutoff=1e-3)
    assert state.strengths[state.positions[:, 0] > 2].sum() == pytest.approx(weak.sum(), rel=0.1)


def test_static_particles_are_not_remeshed():
    position, strength = cloud()
    stepper = Stepper(solver_of(position, strength), history=DUE, **ALL)
    stepper.set_ids(np.arange(40) + 100, np.arange(40) % 10 == 3)
    stepper.advance(0)
    state = stepper.state()
    assert state.ids[:5].tolist() == [103, 113, 123, 133, 140] and state.static.sum() == 4
    assert np.array_equal(state.positions[:4], position[3::10])
    assert state.strengths.sum(axis=0) == pytest.approx(strength.sum(axis=0), abs=1e-6)


def test_remeshing_follows_the_strain_or_the_count_of_steps():
    def remeshings(dt, steps, **options):
        stepper = Stepper(
            solver_of([[0, 0, 0]], [[0, 0, 1e-9]]),
            remesh=H,
            remesh_cutoff=0.1,
            max_drift=0,
            **options,
        )
        gradient = np.diag([1.0, -1, 0])
        stepper.set_outside(lambda position, _: (position @ gradient, gradient))
        stepper.advance(dt, steps)
        return stepper.state().history["remeshings"]

    assert remeshings(0.26, 9) == remeshings(0.051, 45) == 2
    assert remeshings(0.01, 10, remesh_every=3) == 3


def test_viscosity_remeshes_once_the_cores_have_widened_by_half():
    solver = solver_of(*ring(32))
    stepper = Stepper(solver, viscosity=1.25 * H**2 / 2 / 3.9)
    stepper.advance(1e-6, 1)
    stepper.set_options(viscosity=1.25 * H**2 / 2 / 0.039)
    stepper.advance(0.01, 4)
    assert stepper.count == 32 and stepper.state().core_size.min() > 1.5 * H
    stepper.advance(0.01)
    assert stepper.count > 1000 and stepper.state().core_size.max() < 1.2 * H
    assert len(solver.evaluate().curl) == len(solver.evaluate_reference().curl) == stepper.count


def test_the_speed_and_the_dissipation_of_a_viscous_ring():
    """Fukumoto and Kaplanski's speed at nu t = 0.05. A core c is what nu t = c^2/2 makes."""

    def centroid():
        state = stepper.state()
        impulses = np.cross(state.positions, state.strengths)[:, 2]
        return impulses @ state.positions[:, 2] / impulses.sum()

    stepper = Stepper(solver_of(*ring(), 0.1, tolerance=1e-2), viscosity=1)
    stepper.advance(0.009, 5)
    stepper.advance(0)  # which remeshes, as is due
    height, before = centroid(), stepper.diagnostics()
    stepper.advance(1e-4)
    after = stepper.diagnostics()
    assert (centroid() - height) / 1e-4 == pytest.approx(0.15315, rel=0.03)
    assert after["impulse"][2] == pytest.approx(np.pi, rel=2e-3)
    stepper.advance(2e-3)
    later = stepper.diagnostics()
    dissipation = later["flow_enstrophy"] + after["flow_enstrophy"]
    assert (after["flow_energy"] - later["flow_energy"]) / 2e-3 == pytest.approx(
        dissipation, rel=0.02
    )
    assert later["particles"] == stepper.count > before["particles"] / 2 > 128


def test_a_step_on_a_mesh_is_of_second_order_with_viscosity():
    """Against short classical Runge-Kutta steps, in which the cores widen all the time."""
    position, strength = cloud(6)
    viscosity, end = 0.1, 0.2

    def rate(state, time):
        core = np.sqrt(H**2 + 2 * viscosity * time)
        field = oracle.field(*state, state[0], "gaussian-erf", core)
        return np.array([field["curl"], np.einsum("iba,ib->ia", field["gradient"], state[1])])

    wanted, dt = np.array([position, strength]), end / 20
    for time in dt * np.arange(20):
        first = rate(wanted, time)
        second = rate(wanted + dt / 2 * first, time + dt / 2)
        third = rate(wanted + dt / 2 * second, time + dt / 2)
        wanted += dt / 6 * (first + 2 * second + 2 * third + rate(wanted + dt * third, time + dt))
    errors = []
    for steps in 8, 16:
        solver = solver_of(position, strength)
        stepper = Stepper(solver, viscosity=viscosity, remesh_every=100, **ALL)
        stepper.advance(end / steps, steps)
        errors.append(oracle.error(stepper.state().strengths, wanted[1]))
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("lead", [0.4, 2])
def test_remeshing_diffuses_ahead_by_half_a_step(lead):
    """The vorticity still spreads as the heat equation says: by 2 nu dt along each axis."""
    solver = solver_of([[0.1, 0.2, 0.3]], [[0, 0, 1e-12]], tolerance=0.1)
    stepper = Stepper(solver, history=DUE, viscosity=lead * H**2, **ALL)
    stepper.advance(1)
    state = stepper.state()
    assert state.core_size**2 == pytest.approx((1 + lead) * H**2)
    spread = 1e12 * state.strengths[:, 2] @ (state.positions[:, 0] - 0.1) ** 2
    assert spread + state.core_size[0] ** 2 == pytest.approx((1 + 2 * lead) * H**2, rel=1e-5)


def test_a_run_goes_on_from_its_state_with_the_same_bits():
    options = {"viscosity": 0.5, "remesh_cutoff": 0.03, "max_drift": 0}
    whole, first = (Stepper(solver_of(*ring(32), 0.4), **options) for _ in range(2))
    whole.advance(0.03, 14)
    first.advance(0.03, 8)
    state = first.state()
    second = Stepper(
        solver_of(state.positions, state.strengths, state.core_size),
        history=state.history,
        **options,
    )
    second.set_ids(state.ids)
    second.advance(0.03, 6)
    found, wanted = second.state(), whole.state()
    assert wanted.history["remeshings"] > state.history["remeshings"] > 0
    assert found.history == wanted.history
    for name in "positions", "strengths", "core_size", "ids":
        assert np.array_equal(getattr(found, name), getattr(wanted, name))


@pytest.mark.parametrize("options", [{"viscosity": 1}, {"remesh": H, "remesh_every": 2}])
def test_a_caller_who_sets_the_particles_in_each_step_is_remeshed_too(options):
    solver = solver_of(*ring(32))
    stepper = Stepper(solver, remesh_cutoff=0.03, max_drift=0, **options)
    for _ in range(4):
        stepper.advance(0.02)
        state = stepper.state()
        solver.set_sources(state.positions, state.strengths, state.core_size)
    assert stepper.count > 100


def test_a_narrower_core_that_is_added_is_kept_or_refused():
    stepper = Stepper(solver_of(*ring(32)), remesh=H / 1.5, remesh_cutoff=0.03, max_drift=0)
    with pytest.raises(ValueError, match="would not overlap"):
        stepper.add([[5, 0, 0]], [[0, 0, 1]], H / 4)
    stepper.add([[5, 0, 0]], [[0, 0, 1]], 0.8 * H)
    stepper.set_options(**DUE)
    stepper.advance(0)
    assert (stepper.state().core_size == 0.8 * H).all()


def test_new_sources_begin_a_new_history():
    solver = solver_of(*cloud())
    stepper = Stepper(solver, history=DUE, **ALL)
    stepper.advance(0)
    solver.set_sources(*cloud(5), 1.5 * H)
    stepper.advance(0)
    state = stepper.state()
    assert state.ids.tolist() == list(range(5))
    assert (state.history["remeshings"], state.history["mesh_core"]) == (0, 1.5 * H)


@pytest.mark.parametrize(
    "change, error, phrase",
    [
        (lambda solver: solver.set_options(core_size=H / 3), ValueError, "would not overlap"),
        (lambda solver: solver.set_systems([20, 20]), ValueError, "systems cannot be remeshed"),
        (lambda solver: solver.set_options(periodic=(0, 0, 2 * H)), ValueError, "2 nodes to a"),
        (lambda solver: solver.set_options(memory_limit="200K"), RuntimeError, "outgrow"),
        (lambda solver: solver.set_options(wall="x=-1e6"), ValueError, "million spacings"),
        (
            lambda solver: (
                solver.set_options(kernel="rosenhead"),
                solver.set_sources(*cloud(), np.linspace(H, 2 * H, 40)),
            ),
            ValueError,
            "cores that differ",
        ),
    ],
)
def test_what_cannot_be_remeshed_is_refused_and_loses_nothing(change, error, phrase):
    solver = solver_of(*cloud())
    change(solver)
    stepper = Stepper(solver, history=DUE, **ALL)
    with pytest.raises(error, match=phrase):
        stepper.advance(0)
    assert np.array_equal(stepper.state().strengths, cloud()[1])


# ---- The flow's integrals ----


def test_the_integrals_of_a_thin_ring():
    sums = Stepper(solver_of(*ring(256), 0.05)).diagnostics()
    found = [sums[name] for name in ("energy", "enstrophy", "flow_energy", "flow_enstrophy")]
    assert found == pytest.approx([1.509, 200, 1.335, 100], rel=3e-3)


def test_the_integrals_with_unlike_cores():
    position, strength = cloud(20)
    cores = np.geomspace(0.1, 0.4, 20)
    energy = enstrophy = 0
    for at, own, core in zip(position, strength, cores):
        field = oracle.field(position, strength, at[None], "gaussian-erf", np.hypot(cores, core))
        turn = field["gradient"][0].T - field["gradient"][0]
        energy += own @ field["potential"][0] / 2
        enstrophy += own @ turn[[1, 2, 0], [2, 0, 1]] / 2
    velocity = oracle.field(position, strength, position, "gaussian-erf", cores)["curl"]
    sums = Stepper(solver_of(position, strength, cores)).diagnostics()
    assert [sums["flow_energy"], sums["flow_enstrophy"]] == pytest.approx([energy, enstrophy], 1e-4)
    assert sums["helicity"] == pytest.approx((velocity * strength).sum(), rel=1e-12)
    assert "flow_energy" not in Stepper(solver_of(*ring(), kernel="rosenhead")).diagnostics()


# ---- In and out ----


def test_particles_fitted_to_a_ring_give_its_vorticity():
    spacing, deviation = 0.075, 0.15
    origin = -spacing * np.array([23, 23, 10])
    grid = np.moveaxis(np.indices((47, 47, 21)), 0, -1) * spacing + origin
    radius = np.hypot(grid[..., 0], grid[..., 1])
    size = np.exp(-((radius - 1) ** 2 + grid[..., 2] ** 2) / (2 * deviation**2))
    vorticity = np.cross([0, 0, 1], grid) * (size / np.maximum(radius, 0.1))[..., None]
    solver = solver_of(*fit_particles(vorticity, spacing, origin), spacing)
    solver.set_field(grid[::3, 23])
    assert oracle.error(solver.evaluate("vorticity").vorticity, vorticity[::3, 23]) < 1e-3


def test_a_periodic_fit_undoes_the_smoothing_of_a_wave():
    z = np.arange(8) * np.pi / 4
    vorticity = np.broadcast_to(np.outer(np.sin(z + 1), [1, 2, 0]), (2, 3, 8, 3))
    position, strength = fit_particles(vorticity, np.pi / 4, periodic=(True,) * 3)
    wanted = np.outer(np.sin(position[:, 2] + 1), [1, 2, 0]) * np.exp(np.pi**2 / 32)
    assert oracle.error(strength, wanted * (np.pi / 4) ** 3) < 1e-6


def test_vorticity_and_q_at_the_centre_of_a_particle():
    """It turns as a solid there, at a third of the Gaussian's peak."""
    result = solver_of([[0, 0, 0]], [[0, 3, 0]], 1).evaluate(("vorticity", "q_criterion"))
    rate = (2 * np.pi) ** -1.5
    assert result.vorticity[0] == pytest.approx([0, 2 * rate, 0])
    assert result.q_criterion == pytest.approx([rate**2])
