"""The direct sum does not stand in for the fast multipole method where it would take hours."""

import numpy as np
import pytest
from nbody_curl import Result, Solver, ToleranceError
from shapes import around_z

COUNT = 2_000_000


def on_one_core(**options):
    return Solver(backend="cpu", threads=1, tolerance=1e-3, **options)


def test_too_little_memory_is_refused_before_any_sum():
    position = np.random.default_rng(1).random((COUNT, 3))
    with on_one_core(memory_limit="16M") as solver:
        solver.set_sources(position, position)
        with pytest.raises(RuntimeError, match=r"too little memory.* 6 hours.* direct") as refusal:
            solver.prepare("gradient")
        assert not isinstance(refusal.value, ToleranceError)
        solver.set_options(method="direct")
        solver.prepare("gradient")
        assert solver.facts["method"] == "direct"


def test_a_missed_tolerance_leaves_the_attempt():
    """The ring's field is far below the rounding of its terms, so no order can meet a tolerance."""
    angle = np.arange(COUNT) * 2 * np.pi / COUNT
    ring = around_z(angle, 1, 0).astype("f4")
    strength = np.outer(np.cos(100 * angle), [0, 0, 1]).astype("f4")
    result = Result(None, None, np.full((COUNT, 3, 3), np.nan, "f4"))
    with on_one_core(precision="single") as solver:
        solver.set_sources(ring, strength)
        solver.set_field(ring + np.float32(1000))
        with pytest.raises(ToleranceError, match=r"reached only.* 3 hours.* direct"):
            solver.evaluate(out=result)
    assert np.isfinite(result.gradient).all()
