"""Arrays so long that their surveys, and the partial sums over them, are merged in rounds."""

import numpy as np
import oracle
import pytest
from nbody_curl import Solver

COUNT = 600_001
X, W = np.random.default_rng(1).random((2, COUNT, 3), "f4")


@pytest.fixture(params=["on the host", "on_the_gpu"])
def place(request, need_backend):
    if request.param == "on the host":
        return np.asarray
    need_backend("cuda")
    return pytest.importorskip("cupy").asarray


@pytest.mark.parametrize("rows", [[0, 5], [40_000, 40_001, 500_000], [COUNT - 1]])
def test_the_first_bad_row_is_named(place, rows):
    position, cores = X.copy(), np.ones(COUNT, "f4")
    position[rows, 1], cores[rows] = np.nan, -1
    with Solver() as solver:
        with pytest.raises(ValueError, match=f"not finite in row {rows[0]}$"):
            solver.set_sources(place(position), place(W))
        with pytest.raises(ValueError, match=f"negative in row {rows[0]}$"):
            solver.set_sources(place(X), place(W), place(cores))


@pytest.mark.parametrize("row", [0, 333_333, COUNT - 1])
@pytest.mark.parametrize("far", [-1e4, 1e4])
def test_one_row_sets_the_extent(place, row, far):
    """A core needs a named kernel only if it is over a thousandth of the extent."""
    position = X.copy()
    position[row, 2] = far
    with Solver() as solver:
        solver.set_sources(place(position), place(W), 9.0)
        solver.prepare()
        solver.set_options(core_size=11.0)
        with pytest.raises(ValueError, match="must be named"):
            solver.prepare()


def test_many_sources_at_a_few_points(backend):
    points = np.array([[2, 0, 1], [-1, 3, 0.5]], "f4")
    with Solver(backend=backend, kernel="singular") as solver:
        solver.set_sources(X[:150_000], W[:150_000])
        solver.set_field(points)
        curl = solver.evaluate().curl
    assert oracle.error(curl, oracle.field(X[:150_000], W[:150_000], points)["curl"]) < 2e-7
