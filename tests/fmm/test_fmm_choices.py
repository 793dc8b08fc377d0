"""What the library does to meet a tolerance, what it reports, and what it keeps."""

import math
from dataclasses import replace

import nbody_curl
import numpy as np
import oracle
import pytest
import shapes
from fast_sums import assert_meets, assert_real_tree, errors, solver_for
from nbody_curl import Result, SolverWarning, Stepper, ToleranceError

pytestmark = pytest.mark.filterwarnings("ignore:single precision rounds")

CUBE = shapes.make("cube")
RING = shapes.make("ring", 1000)


def test_facts_tell_the_error_that_was_measured():
    solver = solver_for(RING, tolerance=1e-3)
    found = errors(solver, assert_meets(solver, 1e-3, "curl,gradient"))
    for name, error in found.items():  # so few points are all in the sample
        assert solver.facts[f"sampled_error_{name}"] == pytest.approx(error, rel=1e-6)
    assert math.isnan(solver.facts["sampled_error_potential"])
    solver.set_options(method="direct", tolerance=0)
    solver.evaluate()
    assert {"method": "direct", "order": 0, "levels": 0}.items() <= solver.facts.items()
    assert math.isnan(solver.facts["sampled_error_curl"])


def test_the_default_tolerance():
    solver = solver_for(RING)
    assert_meets(solver, 1e-5)
    assert solver.fact("tolerance") == 1e-5


@pytest.mark.on_opencl("slow")
def test_the_order_rises_where_the_field_cancels(backend):
    orders = []
    for shape in CUBE, shapes.make("toroid"):
        solver = solver_for(shape, backend, tolerance=1e-2)
        assert_meets(solver, 1e-2)
        orders.append(solver.fact("order"))
    assert orders[1] > orders[0]


@pytest.mark.parametrize("seed", [6, 7, 12, 15])
def test_an_error_that_falls_unevenly_does_not_end_in_the_direct_sum(seed):
    """Few cells act on a small, distant box, so a rise in order may by chance gain nothing."""
    random = np.random.default_rng(seed)
    position, strength = random.random((3000, 3)), random.normal(size=(3000, 3))
    field = 0.05 * random.random((1000, 3)) + random.uniform(1, 3, 3)
    shape = shapes.Shape(position, strength, 0.0, field)
    solver = solver_for(shape, kernel="singular", tolerance=1e-2, leaf_size=0)
    assert_meets(solver, 1e-2)


def cancelling_pairs():
    """Sources whose fields cancel to 1e-4, which costs single precision as much."""
    ring = RING.as_type("f4")
    strength = np.r_[ring.strength, np.float32(-0.9999) * ring.strength]
    return replace(ring, position=np.r_[ring.position, ring.position], strength=strength)


@pytest.mark.parametrize("method", ["fmm", "direct"])
@pytest.mark.on_opencl("slow")
def test_the_precision_rises_where_single_is_not_enough(backend, method):
    solver = solver_for(cancelling_pairs(), backend, method=method, tolerance=1e-4, leaf_size=60)
    solver.prepare()
    assert solver.fact("precision") == "single"
    assert errors(solver, solver.evaluate())["curl"] <= 1e-4
    assert (solver.fact("method"), solver.fact("precision")) == (method, "double")


@pytest.mark.filterwarnings("ignore:the direct sum")
@pytest.mark.parametrize("method", ["fmm", "auto", "direct"])
def test_a_tolerance_out_of_reach_leaves_the_best_attempt(method):
    shape = cancelling_pairs()
    solver = solver_for(shape, method=method, tolerance=1e-5, precision="single", leaf_size=60)
    with pytest.raises(ToleranceError, match="double") as raised:
        solver.evaluate()
    assert 1e-5 < errors(solver, raised.value.result)["curl"] < 1e-2
    solver.set_options(method="fmm", tolerance=1e-2)
    RING.give_to(solver)
    assert_meets(solver, 1e-2)


@pytest.mark.parametrize("tolerance", [2e-6, 3e-7, 1e-9])
def test_float32_input_does_not_limit_the_result(tolerance):
    ring = RING.as_type("f4")
    velocity = nbody_curl.curl(ring.position, ring.strength, tolerance=tolerance, backend="cpu")
    assert oracle.error(velocity, oracle.field(ring.position, ring.strength)["curl"]) <= tolerance


def test_a_float32_array_cannot_take_a_tight_result():
    solver = solver_for(RING, method="auto", tolerance=1e-9)
    with pytest.raises(ToleranceError, match="type"):
        solver.evaluate(out=Result(curl=np.empty((1000, 3), "f4")))


def test_auto_takes_the_tree_for_many_points_and_not_for_few():
    many = shapes.make("cube", 100_000).as_type("f4")
    solver = solver_for(many, method="auto", tolerance=1e-2, leaf_size=0)
    rows = np.arange(0, 100_000, 499)
    velocity = solver.evaluate().curl[rows]
    assert_real_tree(solver)
    assert oracle.error(velocity, solver.evaluate_reference(rows=rows).curl) <= 1e-2
    shapes.make("cube", 100).give_to(solver)
    assert errors(solver, solver.evaluate())["curl"] < 1e-13
    assert solver.fact("method") == "direct"


def test_auto_goes_direct_for_wide_cores_and_says_so():
    shape = shapes.make("cube", 20_000).as_type("f4")
    wide = replace(shape, core_size=np.geomspace(1e-3, 3, 20_000))
    solver = solver_for(shape, method="auto", tolerance=1e-3, kernel="rosenhead", leaf_size=0)
    solver.evaluate()
    assert_real_tree(solver)
    wide.give_to(solver)
    with pytest.warns(SolverWarning, match="direct sum"):
        velocity = solver.evaluate().curl
    assert solver.fact("method") == "direct"
    assert oracle.error(velocity[:99], solver.evaluate_reference(rows=range(99)).curl) < 2e-6


@pytest.mark.parametrize(
    "obstacle, word",
    [
        (lambda solver: solver.set_systems([400, 600]), "systems"),
        (lambda solver: solver.set_options(distribute="ring"), "ring"),
        (lambda solver: solver.set_options(reproducible=True), "reproducible"),
    ],
)
def test_what_rules_out_the_tree_is_refused_or_summed_directly(obstacle, word):
    solver = solver_for(RING, tolerance=1e-3)
    obstacle(solver)
    with pytest.raises(ValueError, match=word):
        solver.evaluate()
    solver.set_options(method="auto")
    assert errors(solver, solver.evaluate())["curl"] < 1e-13
    assert solver.fact("method") == "direct" and solver.fact("sampled_error_curl") < 1e-13


@pytest.mark.parametrize(
    "options",
    [{"method": "tree"}, {"tolerance": -1e-3}, {"tolerance": math.nan}, {"leaf_size": -1}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        solver_for(RING, **options)


def test_too_little_memory_for_a_tree():
    solver = solver_for(CUBE, tolerance=1e-2, memory_limit="64K")
    with pytest.raises(RuntimeError, match="direct sum"):
        solver.evaluate()
    solver.set_options(method="auto")
    assert errors(solver, solver.evaluate())["curl"] < 1e-13


@pytest.mark.on_opencl("slow")
def test_the_bits_do_not_depend_on_what_came_before(backend):
    """Each change meets a solver that holds the tree and operators of all the earlier ones."""
    toroid, options = shapes.make("toroid"), {"tolerance": 1e-2}
    used, shape = solver_for(CUBE, backend, **options), CUBE
    used.evaluate()
    for change in [
        {"strength": CUBE.strength[::-1] * 1e6},
        {"field": CUBE.field[:1500] + 0.5},
        {"field": None},
        {"core_size": 0.2},
        {"position": toroid.position, "strength": toroid.strength, "field": toroid.field},
        {"strength": CUBE.strength},
        {"tolerance": 1e-3},
        {"leaf_size": 40},
        {"scale": -2},
        {"precision": "single"},
        {"position": CUBE.position, "field": CUBE.field},
    ]:
        of_shape = {name: value for name, value in change.items() if hasattr(shape, name)}
        shape = replace(shape, **of_shape)
        if not of_shape or "core_size" in change:
            options |= change
            used.set_options(**change)
        elif "position" in change:
            shape.give_to(used)
        elif "field" in change:
            used.set_field(shape.field)
        else:
            used.set_strengths(shape.strength)
        fresh = solver_for(shape, backend, **options, threads=2)
        wanted = assert_meets(fresh, options["tolerance"]).curl
        np.testing.assert_array_equal(used.evaluate().curl, wanted, str(list(change)))


def test_a_cancelled_sum_leaves_nothing_behind():
    """With leaves so large the sum is far too long to end before its first report."""
    stops = [KeyboardInterrupt]

    def report(fraction):
        if stops:
            raise stops[0]

    large = shapes.make("cube", 400_000)
    solver = solver_for(large, tolerance=1e-2, leaf_size=20_000, progress=report)
    with pytest.raises(KeyboardInterrupt):
        solver.evaluate()
    stops.clear()
    solver.set_options(leaf_size=16)
    CUBE.give_to(solver)
    fresh = solver_for(CUBE, tolerance=1e-2).evaluate().curl
    np.testing.assert_array_equal(assert_meets(solver, 1e-2).curl, fresh)


@pytest.mark.on_opencl("slow")
def test_in_the_stepper(backend):
    def state_after(shape, steps, **options):
        solver = solver_for(shape, backend, kernel="winckelmans", **options)
        stepper = Stepper(solver, formulation="reformulated", relaxation=0.3)
        stepper.advance(0.01, steps)
        if "tolerance" in options:
            assert_real_tree(solver)
        state = stepper.state()
        return shapes.Shape(state.positions, state.strengths, state.core_size)

    start = replace(RING, strength=RING.strength / 100, core_size=0.1)
    fast, direct = state_after(start, 2, tolerance=1e-2), state_after(start, 2, method="direct")
    assert 0 < oracle.error(fast.position - start.position, direct.position - start.position) < 1e-2
    assert 0 < oracle.error(fast.strength - start.strength, direct.strength - start.strength) < 1e-2
    resumed = state_after(state_after(start, 1, tolerance=1e-2), 1, tolerance=1e-2)
    np.testing.assert_array_equal(resumed.strength, fast.strength)


@pytest.mark.parametrize(
    "kernel",
    [
        "offset",
        "gaussian-erf",
        *(pytest.param(k, marks=pytest.mark.slow) for k in ("rosenhead", "winckelmans")),
    ],
)
@pytest.mark.on_opencl("exhaustive")
def test_unlike_cores_do_not_stop_the_tree(backend, kernel):
    """The leaves are narrower than the narrowest core."""
    shape = shapes.make("cube", 4000)
    cores = 0.2 * 4 ** np.random.default_rng(1).random(4000)
    levels = []
    for core_size in 0.2, cores:
        solver = solver_for(
            replace(shape, core_size=core_size), backend, kernel=kernel, tolerance=1e-2, leaf_size=4
        )
        assert_meets(solver, 1e-2, "curl,gradient")
        levels.append(solver.fact("levels"))
    assert levels[1] == levels[0] > 3


@pytest.mark.parametrize("spread", [1e-12, 1e-2])
def test_cores_that_hardly_differ(spread):
    shape = shapes.make("cube", 3000)
    cores = 0.1 * (1 + spread * np.random.default_rng(1).random(3000))
    shape = replace(shape, core_size=cores)
    solver = solver_for(shape, "cpu", kernel="gaussian-erf", tolerance=1e-4, leaf_size=12)
    assert_meets(solver, 1e-4, "curl")
    assert solver.fact("order") == 8  # that of the first attempt
