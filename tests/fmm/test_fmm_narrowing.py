"""Float64 positions in a single-precision sum, where the tolerance allows that."""

from dataclasses import replace

import numpy as np
import pytest
import shapes
from fast_sums import assert_meets, errors, solver_for

pytestmark = pytest.mark.on_opencl("slow")

CUBE = shapes.make("cube", 5000)


def test_a_loose_tolerance_is_summed_in_single_and_given_in_double(backend):
    solver = solver_for(CUBE, backend, tolerance=1e-3)
    assert assert_meets(solver, 1e-3).curl.dtype == np.float64
    assert (solver.fact("precision"), solver.fact("result_precision")) == ("single", "double")


@pytest.mark.parametrize(
    "options, precision",
    [
        ({"tolerance": 1e-5, "kernel": "singular"}, "double"),
        ({"tolerance": 1e-5, "kernel": "rosenhead"}, "single"),
        ({"tolerance": 3e-6, "kernel": "rosenhead", "core_size": 0.5}, "single"),
        ({"tolerance": 1e-6, "kernel": "rosenhead", "core_size": 0.5}, "double"),
        ({"tolerance": 1e-3, "precision": "double"}, "double"),
        ({"tolerance": 1e-3, "method": "direct"}, "double"),
        ({"tolerance": 1e-3, "method": "auto", "memory_limit": "64K"}, "double"),
    ],
)
def test_where_it_starts(options, precision):
    solver = solver_for(CUBE)
    solver.set_options(**options)
    solver.prepare()
    assert solver.fact("precision") == precision


@pytest.mark.slow
@pytest.mark.parametrize("method, precision", [("fmm", "single"), ("direct", "double")])
def test_a_tree_serves_a_tighter_tolerance_in_single_than_the_direct_sum(method, precision):
    cube = shapes.make("cube", 1500).as_type("f4")
    solver = solver_for(cube, method=method, tolerance=3e-6, leaf_size=8)
    assert errors(solver, solver.evaluate())["curl"] < 3e-6
    assert solver.fact("precision") == precision


@pytest.mark.parametrize("gap", [1e-13, 1e-10, 3e-8, 1e-6])
@pytest.mark.parametrize("field", ["sources", "copies", "others"])
def test_one_close_pair_among_many_that_coincide(backend, field, gap):
    """In single precision, the pair is one point or is far off its distance."""
    position = np.r_[CUBE.position, CUBE.position[:2000]]
    strength = np.r_[CUBE.strength, CUBE.strength[:2000]]
    points = {"sources": position, "copies": position.copy(), "others": CUBE.field.copy()}[field]
    points[3777] = position[4321] + gap * np.array([0.6, -0.48, 0.64])
    shape = shapes.Shape(position, strength, 0.0, None if field == "sources" else points)
    solver = solver_for(shape, backend, kernel="singular", tolerance=1e-3)
    assert_meets(solver, 1e-3)
    assert solver.fact("precision") == "double"


def test_points_that_truly_coincide_stay_in_single():
    solver = solver_for(replace(CUBE, field=CUBE.position[::2].copy()), tolerance=1e-3)
    assert_meets(solver, 1e-3)
    assert solver.fact("precision") == "single"


def test_a_pair_that_overflows_single_precision(backend):
    position = np.r_[CUBE.position, [[0, 0, 0], [0, 1e-25, 0]]]
    shape = shapes.Shape(position, np.r_[CUBE.strength, [[1, 0, 0], [0, 0, 1]]], 0.0, None)
    solver = solver_for(shape, backend, kernel="singular", tolerance=1e-3)
    assert_meets(solver, 1e-3)


def test_the_direct_sum_that_stands_in_is_in_double():
    solver = solver_for(CUBE, method="auto", tolerance=1e-3, memory_limit="64K")
    assert errors(solver, solver.evaluate())["curl"] < 1e-13
