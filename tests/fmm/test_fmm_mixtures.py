"""No filament and no outlier turns the fast multipole method off for the other sources."""

from dataclasses import replace
from functools import partial

import fast_sums
import mixtures
import numpy as np
import oracle
import pytest
import shapes
from fast_sums import assert_meets, assert_real_tree, errors
from nbody_curl import Result, Solver, SolverWarning, ToleranceError

pytestmark = pytest.mark.on_opencl("slow")

solver_for = partial(fast_sums.solver_for, leaf_size=mixtures.LEAF_SIZE)


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


@pytest.mark.parametrize("name", [*mixtures.OF_PARTS, *slow(*mixtures.OF_GROUPS)])
@pytest.mark.parametrize(
    "dtype, tolerance",
    [("f4", 1e-3), ("f8", 1e-2), pytest.param("f8", 1e-6, marks=pytest.mark.slow)],
)
def test_every_output_meets_the_tolerance(name, dtype, tolerance):
    count = 1600 if tolerance > 1e-6 else 3200  # fewer long segments would not repay their tree
    mixture = mixtures.make(name, count).as_type(dtype)
    assert_meets(solver_for(mixture, tolerance=tolerance), tolerance, oracle.OUTPUTS)


@pytest.mark.parametrize(
    "name", ["all_lengths", "bundle", "strays", "far_probes", "odd_cores", "halo", "two_clumps"]
)
def test_on_every_back_end(name, backend):
    mixture = mixtures.make(name, 1600).as_type("f4")
    assert_meets(solver_for(mixture, backend, tolerance=1e-3), 1e-3)


def test_the_parts_reach_strided_outputs_of_either_type(backend):
    solver = solver_for(mixtures.make("strays", 1600).as_type("f4"), backend, tolerance=1e-3)
    wide, narrow = np.full((1600, 5), np.nan), np.full((3, 1600), np.nan, "f4")
    result = solver.evaluate(out=Result(curl=wide[::-1, 1:4], potential=narrow.T))
    assert_real_tree(solver)
    assert max(errors(solver, result).values()) < 1e-3
    assert np.isnan(wide[:, ::4]).all()


@pytest.mark.filterwarnings("ignore::nbody_curl.SolverWarning")
def test_a_divided_sum_that_misses_its_tolerance_still_gives_its_result(backend):
    """Single precision spoils the first point alone."""
    cloud = shapes.make("cube", 1600)
    cloud.position[0], cloud.field[0] = 1e7, cloud.position[1] + 1e-8
    options = {"kernel": "singular", "precision": "single", "tolerance": 1e-4}
    solver = solver_for(cloud, backend, **options)
    curl = np.full((1600, 3), np.nan)
    with pytest.raises(ToleranceError):
        solver.evaluate(out=Result(curl=curl))
    wanted = oracle.field(cloud.position, cloud.strength, cloud.field[1:], kernel="singular")
    assert oracle.error(curl[1:], wanted["curl"]) < 1e-4


@pytest.mark.parametrize("name", ["bundle", "wing", "strays", "far_probes", "odd_cores", "halo"])
def test_arrays_on_the_gpu(name, need_backend):
    need_backend("cuda")
    cupy = pytest.importorskip("cupy")
    mixture = mixtures.make(name, 4000).as_type("f4")
    on_host = solver_for(mixture, "cuda", tolerance=1e-3)
    wanted = assert_meets(on_host, 1e-3, oracle.OUTPUTS)
    solver = solver_for(mixture.changed(cupy.asarray), "cuda", tolerance=1e-3)
    found = solver.evaluate(oracle.OUTPUTS)
    for output in oracle.OUTPUTS:
        assert oracle.error(getattr(found, output).get(), getattr(wanted, output)) < 1e-6


def test_segments_against_the_textbook_formula():
    """Which shares nothing with the library's reference."""
    random = np.random.default_rng(2)
    start, end, current = mixtures.helix(3000)
    field = random.random((1500, 3))
    u, v = field[:, None] - start, field[:, None] - end
    a, b = (np.linalg.norm(offset, axis=2) for offset in (u, v))
    factor = (a + b) / (a * b * (a * b + (u * v).sum(axis=2))) / (4 * np.pi)
    wanted = np.einsum("mn,mnc->mc", factor, np.cross(u, v))
    solver = solver_for(mixtures.Mixture(field, segments=(start, end, current)), tolerance=1e-7)
    assert oracle.error(solver.evaluate().curl, wanted) < 1e-7
    assert_real_tree(solver)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_point_on_a_wire_gets_what_the_direct_sum_gives(dtype):
    solver = solver_for(mixtures.make("wire").as_type(dtype), tolerance=1e-4)
    found = solver.evaluate(oracle.OUTPUTS)
    assert_real_tree(solver)
    solver.set_options(method="direct", tolerance=0, precision="double")
    wanted = solver.evaluate(oracle.OUTPUTS)
    for output in "curl", "potential":
        size = np.linalg.norm(getattr(wanted, output)[:2000], axis=1)
        difference = (getattr(found, output) - getattr(wanted, output))[:2000]
        assert (np.linalg.norm(difference, axis=1) < 1e-3 * size).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("output", oracle.OUTPUTS)
def test_each_point_on_a_cut_segment_gets_the_direct_sum(dtype, output):
    solver = solver_for(mixtures.make("bundle").as_type(dtype), tolerance=1e-3)
    found = getattr(solver.evaluate(output), output)[:231]
    assert_real_tree(solver)
    wanted = getattr(solver.evaluate_reference(output, rows=range(231)), output)
    assert abs(found - wanted).max() < 1e-6 * abs(wanted).max()


def test_the_check_goes_by_the_total_where_the_parts_cancel():
    solver = solver_for(mixtures.make("shielded", 2000), tolerance=1e-3)
    error = errors(solver, solver.evaluate())["curl"]
    assert error < 1e-3 and solver.fact("order") > 6
    assert error / 3 < solver.fact("sampled_error_curl") < 3 * error


@pytest.mark.parametrize("distance", [1e3, 1e7, 1e12])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_outlier_leaves_the_tree_as_it_was(distance, dtype):
    cloud = replace(shapes.make("cube", 6000), field=None).as_type(dtype)
    plain = solver_for(cloud, tolerance=1e-3)
    plain.evaluate()
    cloud.position[0] = distance
    solver = solver_for(cloud, tolerance=1e-3)
    found = assert_meets(solver, 1e-3).curl
    for fact in "levels", "order", "precision":
        assert solver.fact(fact) == plain.fact(fact)
    wanted = oracle.field(cloud.position, cloud.strength, cloud.position[:1], core_size=0.02)
    assert oracle.error(found[:1], wanted["curl"]) < 1e-6


def test_an_outlier_at_the_origin_of_a_survey():
    """A row that was left at zero, among map coordinates."""
    cloud = replace(shapes.make("far_from_origin", 6000), field=None)
    cloud.position[-1] = 0
    solver = solver_for(cloud, tolerance=1e-3)
    assert_meets(solver, 1e-3)
    assert solver.fact("levels") < 8 and solver.fact("precision") == "single"


def test_many_far_points_stay_in_the_tree():
    cloud = shapes.make("cube", 4000)
    cloud.field[::2] += 300
    solver = solver_for(cloud, tolerance=1e-3)
    assert_meets(solver, 1e-3)
    assert solver.fact("levels") > 10


@pytest.mark.parametrize("name", ["two_clumps", *slow("halo")])
def test_a_clump_has_a_tree_and_a_frame_of_its_own(name):
    """One tree would have all 22 levels, and two clumps would need double precision."""
    solver = solver_for(mixtures.make(name), tolerance=1e-3)
    error = errors(solver, solver.evaluate())["curl"]
    assert_real_tree(solver)
    assert solver.fact("levels") < 12 and solver.fact("precision") == "single"
    assert error < 1e-3 and error / 1.5 < solver.fact("sampled_error_curl") < 1.5 * error


def test_a_far_cluster_is_summed_in_many_slices():
    random = np.random.default_rng(7)
    particles = (1e7 + random.random((40_000, 3)), random.random((40_000, 3)), 0.0)
    shape = mixtures.Mixture(random.random((3000, 3)), particles)
    solver = solver_for(shape, kernel="singular", tolerance=1e-3)
    assert errors(solver, solver.evaluate())["curl"] < 1e-3
    assert solver.fact("method") == "fmm" and solver.fact("levels") == 3


@pytest.mark.slow
def test_more_clumps_than_get_their_own_trees():
    cloud = replace(shapes.make("cube", 3000), field=None)
    cloud.position[:] += 1e7 * np.r_[np.eye(3), -np.eye(3)][np.arange(3000) % 6]
    assert_meets(solver_for(cloud, tolerance=1e-2, leaf_size=2), 1e-2)


def test_the_check_finds_one_spoilt_point_in_a_clump():
    """Single precision merges it with a particle, so that its result is no larger than the rest."""
    clumps = mixtures.make("two_clumps")
    position, strength, _ = clumps.particles
    position[1] = clumps.field[1000] + 1e-12
    order = np.random.default_rng(4).permutation(len(position))
    shape = mixtures.Mixture(clumps.field[order], (position, strength, 0.0))
    solver = solver_for(shape, kernel="singular", tolerance=1e-3)
    assert_meets(solver, 1e-3)
    assert solver.fact("precision") == "double"


@pytest.mark.parametrize("odd", [3, *slow(0)])
def test_odd_cores_leave_the_tree_as_it_was(odd):
    """Without strength they leave its very bits, which other channels would not."""
    cloud = shapes.make("cube", 1500)
    cores, strength = np.full(1503, 0.05), np.r_[np.zeros((3, 3)), cloud.strength]
    position = np.r_[np.full((3, 3), 0.5), cloud.position]
    cores[:3] = odd
    found, wanted = (
        solver_for(shape, kernel="gaussian-erf", tolerance=1e-3).evaluate().curl
        for shape in (
            replace(cloud, position=position, strength=strength, core_size=cores),
            replace(cloud, core_size=cores[3:]),
        )
    )
    assert np.array_equal(found, wanted)


def test_bits_do_not_depend_on_what_came_before():
    solver = solver_for(mixtures.make("wing"), tolerance=1e-3)
    wing = solver.evaluate().curl
    for name in "strays", "far_probes", "halo":
        mixtures.make(name).give_to(solver)
        solver.evaluate()
    mixtures.make("wing").give_to(solver)
    assert np.array_equal(solver.evaluate().curl, wing)


def test_auto_takes_the_tree_for_thin_segments_alone():
    random = np.random.default_rng(3)
    start, field = random.random((2, 20_000, 3)).astype("f4")
    with Solver(backend="cpu", tolerance=1e-2) as solver:
        solver.set_field(field)
        solver.set_segments(start, start + np.float32(1e-3), 1)
        solver.evaluate()
        assert_real_tree(solver)
        solver.set_field(field[:6000])
        solver.set_segments(start[:6000], field[:6000] + np.float32(0.5), 1, np.float32(0.3))
        with pytest.warns(SolverWarning, match="the direct sum was used"):
            result = solver.evaluate()
        assert solver.fact("method") == "direct"
        assert oracle.error(result.curl[:99], solver.evaluate_reference(rows=range(99)).curl) < 1e-5


def test_circles_alone_are_summed_directly():
    solver = solver_for(replace(mixtures.make("wing"), field=np.eye(3), particles=(), segments=()))
    assert errors(solver, solver.evaluate())["curl"] < 1e-13
    assert solver.fact("method") == "direct"


def test_the_slices_of_far_clusters_fit_a_memory_limit():
    """Each slice has a set of moments for each channel, and these cores need many."""
    random = np.random.default_rng(1)
    position = 1e-9 * random.random((100_000, 3))
    position[::3, 0] += 0.4
    position[1::3, 1] += 0.4
    options = {"method": "fmm", "tolerance": 1e-3, "leaf_size": 100, "memory_limit": 8e7}
    with Solver(backend="cpu", kernel="gaussian-erf", **options) as solver:
        cores = 10 ** random.uniform(-3, 0, len(position))
        solver.set_sources(position, random.normal(size=position.shape), cores)
        solver.set_field(0.9 + 0.05 * random.random((1500, 3)))
        rows = np.arange(0, 1500, 100)
        wanted = solver.evaluate_reference(rows=rows).curl
        assert oracle.error(solver.evaluate().curl[rows], wanted) < 1e-3
