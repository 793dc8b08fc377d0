"""Particles that come and go, and all else that acts on a flow or is carried by it."""

import runpy

import numpy as np
import oracle
import pytest
from nbody_curl import Solver, Stepper, ToleranceError
from support import SOURCE

RANDOM = np.random.default_rng(3)
POSITION, STRENGTH = RANDOM.random((30, 3)), RANDOM.normal(0, 0.05, (30, 3))
CORES = RANDOM.uniform(0.2, 0.3, 30)
FAINT = [[0, 0, 1e-12]]


def stepper_of(position=POSITION, strength=STRENGTH, cores=CORES, backend="cpu", **options):
    solver = Solver(backend=backend, kernel="gaussian-erf")
    solver.set_sources(position, strength, cores)
    return solver, Stepper(solver, **{"max_drift": 0} | options)


def test_added_particles_move_as_if_they_had_been_there(backend):
    _, whole = stepper_of(backend=backend)
    solver, parts = stepper_of(POSITION[:12], STRENGTH[:12], CORES[:12], backend)
    assert parts.add(RANDOM.random((5, 3)), np.ones((5, 3)), 0.1).tolist() == [12, 13, 14, 15, 16]
    assert parts.add(POSITION[12:], STRENGTH[12:], CORES[12:])[0] == 17
    parts.remove(np.isin(parts.state().ids, range(12, 17)))
    for stepper in whole, parts:
        stepper.advance(0.1, 2)
    state = parts.state()
    assert np.array_equal(state.positions, whole.state().positions)
    assert state.ids.tolist() == [*range(12), *range(17, 35)]
    wanted = oracle.field(state.positions, state.strengths, state.positions, "gaussian-erf", CORES)
    assert oracle.error(solver.evaluate().curl, wanted["curl"]) < 1e-12


@pytest.mark.parametrize("side", [1, -1])
def test_many_particles_keep_their_order_and_their_range(backend, side):
    """A wall finds a last particle on its far side, which it can only tell from the range."""
    random = np.random.default_rng(4)
    position, strength = side * random.uniform(1, 2, (2, 60000, 3))
    position[[7, 41234], 1] *= -1
    cores = random.uniform(0.1, 0.2, 60000)
    solver, stepper = stepper_of(position[:100], strength[:100], cores[:100], backend)
    stepper.add(position[100:], strength[100:], cores[100:])
    goes = random.random(60000) < 0.1
    goes[[0, 7, 41234, -1]] = True, True, False, True
    stepper.remove(goes)
    state = stepper.state()
    assert np.array_equal(state.ids, np.flatnonzero(~goes))
    assert np.array_equal(state.positions, position[~goes])
    assert np.array_equal(state.strengths, strength[~goes])
    assert np.array_equal(state.core_size, cores[~goes])
    solver.set_options(wall="y=0")
    with pytest.raises(ValueError, match="side"):
        stepper.advance(0, 0)
    solver.set_options(wall="none")
    stepper.remove(state.ids == 41234)
    solver.set_options(wall="y=0")
    stepper.advance(0, 0)


def velocity_at(points, start, end, radius, **options):
    """That with which smooth segments of unit circulation carry tracers."""
    solver = Solver(**{"backend": "cpu", "kernel": "gaussian-erf"} | options)
    solver.set_segments(np.array(start, float), np.array(end, float), 1, radius)
    stepper = Stepper(solver, segment_core="smooth")
    stepper.set_tracers(points)
    stepper.advance(1e-6)
    return (stepper.state().tracers - points) / 1e-6


@pytest.mark.parametrize("kernel", ["rosenhead", "winckelmans", "gaussian-erf"])
def test_a_ring_of_smooth_segments_has_kelvins_speed(kernel):
    angle = 2 * np.pi * np.arange(512) / 512
    corners = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    along = 0.5 - 12**-0.5  # where a side crosses the mean circle, about which the core spins
    points = (1 - along) * corners[[0, 77]] + along * corners[[1, 78]]
    found = velocity_at(points, corners, np.roll(corners, -1, axis=0), 0.05, kernel=kernel)
    assert found[:, 2] == pytest.approx((np.log(8 / 0.05) - 0.25) / (4 * np.pi), rel=2e-3)


def test_a_smooth_segment_is_half_of_a_lamb_oseen_vortex_at_its_end():
    distance = np.array([0.01, 0.04, 0.1, 0.3])
    points = np.array([[x, 0, z] for z in (0, 50) for x in distance])
    found = velocity_at(points, [[0, 0, 0]], [[0, 0, 100]], 0.1)
    whole = -np.expm1(-((distance / 0.04458) ** 2) / 2) / (2 * np.pi * distance)
    assert found[:, 1] == pytest.approx(np.r_[whole / 2, whole], rel=1e-3)


@pytest.mark.parametrize(
    "radius, kernel, phrase",
    [
        (0, "rosenhead", "no radius"),
        (1e-9, "rosenhead", "too long"),
        (1, "offset", "smooth kernel"),
    ],
)
def test_what_cannot_have_a_smooth_core_is_refused(radius, kernel, phrase):
    with pytest.raises(ValueError, match=phrase):
        velocity_at(np.ones((1, 3)), [[0, 0, 0]], [[0, 0, 1]], radius, kernel=kernel)


def test_with_arrays_on_the_gpu(need_backend):
    need_backend("cuda")
    cupy = pytest.importorskip("cupy")
    states = []
    for backend, place in ("cuda", cupy.asarray), ("cpu", np.asarray):
        _, stepper = stepper_of(
            place(POSITION), place(STRENGTH), place(CORES), backend, max_drift=1
        )
        stepper.add(place(POSITION + 1).astype("f4"), place(STRENGTH), place(CORES), static=True)
        stepper.set_tracers(place(POSITION / 2).astype("f4"))
        stepper.remove(stepper.state().positions[:, 0] < 0.2)
        stepper.advance(0.01, 10)
        states.append(stepper.state())
    assert np.array_equal(states[0].ids, states[1].ids)
    for name in "positions", "strengths", "tracers":
        assert oracle.error(getattr(states[0], name).get(), getattr(states[1], name)) < 1e-12


def test_ids_are_never_used_again():
    _, stepper = stepper_of()
    stepper.set_ids(np.arange(30) * 7)
    stepper.remove(np.ones(30, bool))
    stepper.advance(0.1)
    assert stepper.count == 0 and stepper.add(POSITION[:1], STRENGTH[:1], 0.1).tolist() == [204]


def test_the_first_particles_that_are_added_decide_the_precision():
    for dtype, precision in ("f4", "single"), ("f8", "double"):
        solver = Solver(backend="cpu", kernel="rosenhead", core_size=0.2)
        stepper = Stepper(solver)
        stepper.add(POSITION.astype(dtype), STRENGTH)
        stepper.advance(0.01)
        assert solver.fact("precision") == precision and (stepper.state().core_size == 0.2).all()


@pytest.mark.parametrize(
    "call, phrase",
    [
        (lambda s, t: t.add([[0, 0, np.nan]], FAINT, 0.1), "not finite"),
        (lambda s, t: t.add([[0, 0, 0]], FAINT), "positive core size"),
        (lambda s, t: t.add([[0, 0, 0]], FAINT, 0.1, static=[True]), "True or False"),
        (lambda s, t: t.remove([1, 2]), "booleans"),
        (lambda s, t: t.remove([True]), r"shape \(30\)"),
        (lambda s, t: (s.set_options(wall="z=0"), t.add([[0, 0, -1]], FAINT, 1)), "both sides"),
        (
            lambda s, t: (s.set_options(wall="z=0"), t.set_tracers([[0, 0, -1]]), t.advance(1)),
            "or tracers on both",
        ),
        (lambda s, t: t.set_ids([1]), "each of the 30"),
        (lambda s, t: t.set_ids(np.arange(30) - 1), "row 0"),
        (lambda s, t: (s.set_systems([30]), t.remove(CORES > 0)), "systems"),
        (lambda s, t: (t.set_outside(lambda x, _: x), t.advance(1)), "must return"),
        (lambda s, t: (t.set_outside(lambda x, _: (np.inf, 0)), t.advance(1)), "not finite"),
    ],
)
def test_a_bad_call_loses_nothing(call, phrase):
    solver, stepper = stepper_of()
    with pytest.raises(ValueError, match=phrase):
        call(solver, stepper)
    state = stepper.state()
    assert np.array_equal(state.positions, POSITION) and state.ids.tolist() == list(range(30))


def test_a_static_particle_acts_and_stays():
    """A faint particle goes round it, at the speed of the singular kernel."""
    options = {"relaxation": 0.3, "viscosity": 1e-4, "formulation": "reformulated"}
    _, stepper = stepper_of([[1, 0, 0]], FAINT, 0.05, freestream=(0, 0, 1e-9), **options)
    stepper.add([[0, 0, 0]], [[0, 0, 4 * np.pi]], 0.05, static=True)
    stepper.advance(0.025, 40)
    state = stepper.state()
    assert state.positions[0] == pytest.approx([np.cos(1), np.sin(1), 0], abs=1e-5)
    assert state.static.tolist() == [False, True] and state.core_size[1] == 0.05
    assert (state.positions[1] == 0).all() and state.strengths[1].tolist() == [0, 0, 4 * np.pi]


def test_filaments_act_and_can_be_replaced():
    solver, stepper = stepper_of([[1, 0, 0]], FAINT, 0.05)
    solver.set_segments([[0, 0, -1e4]], [[0, 0, 1e4]], 2 * np.pi)
    stepper.advance(0.025, 40)
    assert stepper.state().positions[0] == pytest.approx([np.cos(1), np.sin(1), 0], abs=1e-5)
    start = stepper.state().positions
    solver.set_segments([], [], [])
    solver.set_circles(start, [[0, 0, 1]], 100, 200)
    stepper.advance(0.01)
    assert stepper.state().positions - start == pytest.approx(np.array([[0, 0, 0.01]]), abs=1e-9)


def test_tracers_move_as_particles_without_strength(backend):
    tracers = RANDOM.random((7, 3))
    options = {"backend": backend, "freestream": (1, 2, 0)}
    _, carrying = stepper_of(**options)
    _, plain = stepper_of(
        np.r_[POSITION, tracers], np.r_[STRENGTH, 0 * tracers], np.r_[CORES, CORES[:7]], **options
    )
    carrying.set_tracers(tracers)
    for stepper in carrying, plain:
        stepper.set_outside(lambda position, time: (position * time, np.eye(3) * time))
        stepper.advance(0.1, 3)
    assert abs(carrying.state().tracers - plain.state().positions[30:]).max() < 1e-13


def test_an_outside_strain_that_grows_with_time():
    _, stepper = stepper_of([[1, 1, 1]], [[1e-12, 0, 1e-12]], 0.1, time=1)
    strain = np.diag([-0.5, -0.5, 1])
    stepper.set_outside(lambda position, time: (position @ strain * time, strain * time))
    stepper.advance(0.01, 100)
    state, factors = stepper.state(), np.exp(1.5 * strain.diagonal())
    assert state.positions[0] == pytest.approx(factors, rel=1e-6)
    assert state.strengths[0] * 1e12 == pytest.approx(factors * [1, 0, 1], rel=1e-6)


def test_an_exception_from_outside_leaves_the_last_whole_step():
    def failing(position, time):
        return 0, 1 / (time < 0.22)

    _, stepper = stepper_of()
    _, wanted = stepper_of()
    for each, function in (stepper, failing), (wanted, lambda position, time: (0, 1)):
        each.set_tracers(POSITION + 1)
        each.set_outside(function)
    wanted.advance(0.1, 2)
    with pytest.raises(ZeroDivisionError):
        stepper.advance(0.1, 5)
    assert stepper.step == 2
    for name in "positions", "strengths", "tracers":
        assert np.array_equal(getattr(stepper.state(), name), getattr(wanted.state(), name))


# ---- Drift ----


def ring(count=64):
    angle = 2 * np.pi * np.arange(count) / count
    position = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    return position, np.cross([0, 0, 1], position) * 2 * np.pi / count, 0.2


def test_forced_and_shed_energy_are_no_drift_and_the_test_leaves_the_bits():
    states = []
    for max_drift in 0.1, 0:
        _, stepper = stepper_of(*ring(), max_drift=max_drift)
        first = stepper.diagnostics()["energy"]
        strain = np.diag([0.2, 0.2, -0.4])
        stepper.set_outside(lambda position, _, strain=strain: (position @ strain, strain))
        for _ in range(3):
            stepper.advance(0.1, 12)
            stepper.add(*ring())
        assert stepper.diagnostics()["energy"] > 5 * first
        states.append(stepper.state())
    assert np.array_equal(states[0].strengths, states[1].strengths)


def test_a_blow_up_is_caught_while_particles_are_shed():
    _, stepper = stepper_of(POSITION, 30 * STRENGTH, 0.1, max_drift=0.1)
    first = stepper.diagnostics()["energy"]
    with pytest.raises(ToleranceError, match="energy has grown"):
        for _ in range(40):
            stepper.add(POSITION[:1] + 5, FAINT, 0.1)
            stepper.advance(0.05)
    assert stepper.diagnostics()["energy"] < 100 * first


@pytest.mark.parametrize("by", ["outside", "static"])
def test_a_step_that_is_too_long_for_what_drives_the_flow(by):
    position, strength, _ = ring()
    _, stepper = stepper_of(position / 100, strength * 1e-9, 0.2, max_drift=0.1)
    turn = np.array([[0, -25, 0], [25, 0, 0], [0, 0, 0]])
    if by == "outside":
        stepper.set_outside(lambda position, _: (position @ turn.T, turn))
    else:
        stepper.add([[0, 0, 0]], [[0, 0, 75 * (2 * np.pi) ** 1.5 * 1e18]], 1e6, static=True)
    stepper.advance(0.01, 10)
    with pytest.raises(ToleranceError, match="gradients of 25 that drive the flow"):
        stepper.advance(0.1, 10)


def test_the_error_belongs_to_the_particles_that_made_it():
    _, stepper = stepper_of(POSITION, 30 * STRENGTH, 0.1, max_drift=0.1)
    with pytest.raises(ToleranceError):
        for _ in range(40):
            stepper.add(np.full((500, 3), 9), FAINT * 500, 0.1, static=True)
            stepper.advance(0.05)
            stepper.remove(stepper.state().static)
    stepper.remove(np.ones(stepper.count, bool))
    stepper.add(*ring())
    stepper.advance(0.05, 10)
    assert stepper.state().history["excess_energy"] < 1e-3


def test_the_wing_of_the_manual():
    """Prandtl's lift of an elliptic wing, and Wieselsberger's gain near the ground."""
    fly = runpy.run_path(str(SOURCE / "docs/examples/wing.py"))["fly"]
    free, wake = fly()
    assert free == pytest.approx(0.4765, rel=0.02)
    assert fly(1.25)[0] / free == pytest.approx(1.059, abs=0.005)
    assert not wake.static.any() and 14 < wake.positions[:, 0].max() <= 15
