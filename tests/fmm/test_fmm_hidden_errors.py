"""The tolerance holds over all points, also where a handful of them hold the error."""

from dataclasses import replace

import hard_inputs
import numpy as np
import oracle
import pytest
from nbody_curl import Solver, ToleranceError

pytestmark = pytest.mark.filterwarnings("ignore:the direct sum was used")

FAMILY = range(600)
# Cheap ones with each output. On the last ten, a plain sample of 1024 points misses the error.
QUICK = (1, 18, 13, 43, 45, 47, 53, 59, 62, 63, 69, 94)


def check(case, backend, **options):
    """Against the direct sum in double precision, at every point."""
    with Solver(backend=backend, **case.options | options) as solver:
        case.shape.give_to(solver)
        result = solver.evaluate(case.outputs)
        names = case.outputs.split(",")
        facts = solver.facts | {
            f"sampled_error_{n}": solver.fact(f"sampled_error_{n}") for n in names
        }
        solver.set_options(method="direct", tolerance=0, precision="double", no_tensor_cores=True)
        direct = solver.evaluate(case.outputs)
    errors = {name: oracle.error(getattr(result, name), getattr(direct, name)) for name in names}
    assert all(error <= facts["tolerance"] for error in errors.values()), (errors, facts)
    return facts, errors


@pytest.mark.parametrize("seed", QUICK)
def test_a_part_of_the_family(seed):
    check(hard_inputs.make(seed), "cpu", method="fmm")


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("cpu", marks=pytest.mark.slow),
        pytest.param("cuda", marks=pytest.mark.slow),
        # PoCL compiles each variant, and then takes up to minutes for one input.
        pytest.param("opencl", marks=pytest.mark.exhaustive),
    ],
    indirect=True,
)
@pytest.mark.parametrize("first", FAMILY[::20])
def test_the_whole_family(backend, first):
    for seed in range(first, first + 20):
        print(seed)
        check(hard_inputs.make(seed), backend, method="fmm")


@pytest.mark.on_opencl("slow")
@pytest.mark.parametrize(("seed", "leaf_size"), [(16, 300), (99, 1500), (238, 300)])
def test_rounding_among_many_near_sources_is_measured(backend, seed, leaf_size):
    """With large leaves a structure is all in the near field of its probes, and cancels there."""
    case = hard_inputs.make(seed)
    case = replace(case, shape=case.shape.as_type("f4"))
    facts, errors = check(case, backend, method="fmm", tolerance=1e-4, leaf_size=leaf_size)
    for name, error in errors.items():
        assert error < 1.3 * facts[f"sampled_error_{name}"]


@pytest.mark.filterwarnings("ignore:the strengths add up")
@pytest.mark.parametrize("seed", [9, 39])
def test_rounding_across_a_periodic_face_is_measured(seed):
    options = {"kernel": "singular", "periodic": (1, 1, 1), "leaf_size": 300}
    with Solver(backend="cpu", tolerance=1e-3, **options) as solver:
        hard_inputs.winding_at_a_periodic_face(seed).give_to(solver)
        found = solver.evaluate().curl
        solver.set_options(tolerance=1e-5, precision="double")
        assert oracle.error(found, solver.evaluate().curl) < 1e-3


def test_the_two_worst_probes_in_one_stratum_are_both_measured():
    case = hard_inputs.make(45)
    case = replace(case, shape=case.shape.as_type("f4"))
    facts, errors = check(case, "cpu", method="fmm", tolerance=1e-3, leaf_size=4)
    assert errors["curl"] < 1.05 * facts["sampled_error_curl"]


@pytest.mark.parametrize("output", ["curl", "gradient"])
@pytest.mark.parametrize(("method", "outlier"), [("direct", 0), ("fmm", 0), ("fmm", 1e7)])
def test_the_estimate_has_no_bias(method, outlier, output):
    """One estimate scatters by a tenth, and so the mean of twelve by 0.03. The library's own draw
    is always the same, so the points are shuffled to make it fall on others."""
    ratios = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        position = random.random((4000, 3), "f4")
        position[0] += outlier
        strength = np.sin(6 * position[:, ::-1])
        shape = hard_inputs.Shape(position, strength, 0.05, random.permutation(position))
        options = {"kernel": "rosenhead", "method": method, "tolerance": 1e-3, "leaf_size": 16}
        facts, errors = check(hard_inputs.Case(shape, output, options), "cpu")
        assert facts["method"] == method
        ratios.append(facts[f"sampled_error_{output}"] / errors[output])
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


@pytest.mark.on_opencl("slow")
def test_probes_beside_a_small_toroidal_winding(backend):
    """At the first order, 24 of the 40,024 points hold an error 236 times the whole field."""
    facts, _ = check(hard_inputs.loop_and_winding(), backend)
    assert facts["order"] != 8


@pytest.mark.parametrize("method", ["fmm", "direct"])
def test_a_weak_close_pair_that_single_precision_spoils(backend, method):
    """Its field is no larger than the rest, but rounding moves its points by a tenth of the gap."""
    random = np.random.default_rng(5)
    position, strength, field = hard_inputs.background(random, 20_000)
    weak = field[777] + 1e-7 * np.array([1, 2, 1.5])
    shape = hard_inputs.Shape(np.r_[position, [weak]], np.r_[strength, [[0, 3e-12, 0]]], 0.0, field)
    with Solver(backend=backend, method=method, tolerance=1e-4, precision="single") as solver:
        shape.give_to(solver)
        with pytest.raises(ToleranceError, match="double"):
            solver.evaluate()


@pytest.mark.parametrize("seed", range(3))
def test_probes_where_a_direct_sum_rounds_the_field_away(backend, seed):
    """Beside sources that cancel, terms of 1e8 leave a result no larger than any other."""
    random = np.random.default_rng(seed)
    position, strength, field = hard_inputs.background(random, 20_000)
    field[777:780] = 1e-4 * hard_inputs.directions(random, 3)
    position = np.r_[np.zeros((20, 3)), position, np.zeros((20, 3))]
    push = hard_inputs.directions(random, 20) / 10
    shape = hard_inputs.Shape(position, np.r_[push, strength, -push], 0.0, field).as_type("f4")
    options = {"method": "direct", "tolerance": 1e-4}
    facts, _ = check(hard_inputs.Case(shape, "curl", options), backend)
    assert facts["precision"] == "double"
