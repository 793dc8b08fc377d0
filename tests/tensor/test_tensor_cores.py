"""Large direct sums on a real card's tensor cores, against the plain loop and double precision."""

import ctypes
import json
import subprocess
from dataclasses import replace

import numpy as np
import oracle
import pytest
from nbody_curl import Solver
from support import PROGRAM

from fmm import shapes

COUNT = 2**17
ROWS = np.arange(5, COUNT, 331)
KERNELS = ("offset", "singular", "rosenhead", "winckelmans", "gaussian-erf")
LIMITS = {"f4": 2e-6, "f8": 1e-13}
MAJOR, MINOR = 75, 76  # the driver's attributes of compute capability

pytestmark = pytest.mark.filterwarnings("ignore:the singular kernel")


@pytest.fixture(autouse=True)
def capability(need_backend):
    need_backend("cuda")
    driver, parts = ctypes.CDLL("libcuda.so.1"), (ctypes.c_int(), ctypes.c_int())
    for part, attribute in zip(parts, (MAJOR, MINOR)):
        assert driver.cuDeviceGetAttribute(ctypes.byref(part), attribute, 0) == 0
    if parts[0].value < 8:
        pytest.skip("this card has no tensor cores")
    return 10 * parts[0].value + parts[1].value


@pytest.fixture(params=LIMITS)
def dtype(request, capability):
    if request.param == "f8" and capability not in (80, 90, 100):
        pytest.skip("this card's tensor cores gain nothing in double precision")
    return request.param


def solve(shape, output="curl", **options):
    with Solver(backend="cuda", **options) as solver:
        shape.give_to(solver)
        return getattr(solver.evaluate(output), output), solver.fact("tensor_cores")


def check(shape, dtype, kernel="offset", rows=ROWS, output="curl"):
    """Holds the sum to its promise, and says whether tensor cores did it."""
    shape = shape.as_type(dtype)
    with Solver(kernel=kernel) as solver:
        shape.give_to(solver)
        reference = getattr(solver.evaluate_reference(output, rows=rows), output)
    result, used = solve(shape, output, kernel=kernel)
    plain, used_for_plain = solve(shape, output, kernel=kernel, no_tensor_cores=True)
    assert not used_for_plain and np.array_equal(result, plain) != used
    plain_error = oracle.error(plain[rows], reference)
    assert oracle.error(result[rows], reference) <= max(LIMITS[dtype], 2 * plain_error)
    assert oracle.error(result, plain) <= max(LIMITS[dtype], 3 * plain_error)  # at every point
    return used


@pytest.mark.parametrize("coherent", [True, False])
@pytest.mark.parametrize("name", shapes.SHAPES)
def test_each_shape(name, coherent, dtype):
    used = check(shapes.make(name, COUNT, coherent=coherent), dtype, "rosenhead")
    assert used or name in ("coincident", "toroid", "wire")


@pytest.mark.parametrize("core_size", [1e-6, 1e-3, 0.3, 1e3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_from_narrow_to_wide_cores(kernel, core_size, dtype):
    shape = replace(shapes.make("cube", COUNT), core_size=core_size)
    assert check(shape, dtype, kernel) == (kernel != "gaussian-erf" or core_size < 0.3)


@pytest.mark.parametrize("coherent", [True, False])
@pytest.mark.parametrize("name", shapes.SHAPES)
def test_the_gradient_of_each_shape(name, coherent):
    shape = replace(shapes.make(name, COUNT, coherent=coherent), core_size=2e-3)
    used = check(shape, "f4", "rosenhead", output="gradient")
    assert used or name != "cube"


@pytest.mark.parametrize("core_size", [1e-4, 0.01, 0.3, 1e3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_gradient_of_each_kernel(kernel, core_size):
    shape = replace(shapes.make("cube", COUNT, coherent=False), core_size=core_size)
    used = check(shape, "f4", kernel, output="gradient")
    assert used == (kernel != "gaussian-erf" or core_size < 0.3)


def test_the_gradient_in_double_precision_takes_the_plain_loop():
    assert not check(shapes.make("cube", COUNT), "f8", output="gradient")


@pytest.mark.parametrize("kernel", ["offset", "rosenhead", "winckelmans", "gaussian-erf"])
def test_cores_of_their_own(kernel):
    shape = shapes.make("cube", COUNT, own_cores=True)
    shape = replace(shape, core_size=shape.core_size / 10)
    assert check(shape, "f4", kernel) == (kernel in ("rosenhead", "gaussian-erf"))


@pytest.mark.parametrize("strengths", ["tiny", "huge", "mixed", "graded", "mostly zero"])
def test_strengths_from_1e_minus_20_to_1e20(strengths, dtype):
    shape, random = shapes.make("cube", COUNT), np.random.default_rng(2)
    factor = {
        "tiny": 1e-20,
        "huge": 1e20,
        "mixed": 10 ** random.uniform(-20, 20, (COUNT, 1)),
        "graded": 10 ** (40 * shape.position[:, :1] - 20),
        "mostly zero": random.random((COUNT, 1)) < 1e-4,
    }[strengths]
    assert check(replace(shape, strength=shape.strength * factor), dtype)


def test_points_over_twelve_decades(dtype):
    random = np.random.default_rng(3)
    position, field = random.normal(size=(2, COUNT, 3)) * 10 ** random.uniform(-6, 6, (2, COUNT, 1))
    strength = shapes.swirl(position) * (position**2).sum(axis=1, keepdims=True)
    check(shapes.Shape(position, strength, 0.0, field), dtype, "singular")


def test_a_ring_from_afar_where_its_field_nearly_cancels():
    ring = shapes.make("ring", COUNT)
    check(replace(ring, field=1e3 * shapes.make("cube", COUNT).field + 1e3), "f4")


@pytest.mark.parametrize("coherent", [True, False])
def test_a_million_sources_keep_1e_minus_6(coherent):
    shape = replace(shapes.make("cube", 2**20, coherent=coherent), core_size=1e-6).as_type("f4")
    with Solver(backend="cuda") as solver:
        shape.give_to(solver)
        error = oracle.error(
            solver.evaluate().curl[:256], solver.evaluate_reference(rows=range(256)).curl
        )
        assert solver.fact("tensor_cores") and error <= 1e-6


def test_the_same_bits_however_the_launches_are_cut(dtype):
    """A solver's first launches are short, and its later ones long."""
    shape = shapes.make("ring", COUNT + 77).as_type(dtype)
    with Solver(backend="cuda", kernel="offset") as solver:
        shape.give_to(solver)
        first = solver.evaluate().curl
        assert solver.fact("tensor_cores")
        assert all(np.array_equal(solver.evaluate().curl, first) for _ in range(3))
    assert np.array_equal(solve(shape, kernel="offset")[0], first)


def test_the_choice_does_not_depend_on_what_came_before():
    """The gradient's sums fill the memory that the tiles need."""
    with Solver(backend="cuda", kernel="offset", memory_limit="200M") as solver:
        shapes.make("cube", COUNT).as_type("f4").give_to(solver)
        first = solver.evaluate().curl
        solver.evaluate(("curl", "potential", "gradient"))
        assert np.array_equal(solver.evaluate().curl, first) and solver.fact("tensor_cores")


def test_small_sums_and_other_outputs_take_the_plain_loop():
    assert not solve(shapes.make("cube", 2**13), kernel="offset")[1]
    with Solver(backend="cuda", kernel="offset") as solver:
        shapes.make("cube", COUNT).as_type("f4").give_to(solver)
        for outputs, expected in ("curl", 1), ("potential,gradient", 0), ("potential", 0):
            solver.evaluate(outputs)
            assert solver.fact("tensor_cores") == expected


@pytest.mark.skipif(not PROGRAM.exists(), reason="the program was not built")
@pytest.mark.parametrize("option", [None, "--no-tensor-cores", "--reproducible"])
def test_the_report_says_so(option):
    command = [PROGRAM, "-n", str(COUNT), "--backend", "cuda", "--max-error", "1e-6", "--json", "-"]
    done = subprocess.run([*command, *filter(None, [option])], capture_output=True, check=True)
    assert json.loads(done.stdout)["tensor_cores"] is (option is None)


@pytest.mark.parametrize("name", shapes.SHAPES)
def test_translations_lose_no_accuracy(name):
    """With a leaf size, the fast multipole method grows the same tree with and without them."""
    rows = ROWS[ROWS < 30_000]
    for turn, kernel in enumerate(KERNELS):
        shape = shapes.make(name, 30_000, coherent=turn != 1, own_cores=turn == 2)
        shape = shape if name == "far_from_origin" else shape.as_type("f4")
        options = {"kernel": kernel, "tolerance": (1e-3, 1e-5)[turn % 2], "leaf_size": 40}
        found = []
        for is_plain in False, True:
            with Solver(
                backend="cuda", method="fmm", no_tensor_cores=is_plain, **options
            ) as solver:
                shape.give_to(solver)
                curl = solver.evaluate().curl[rows]
                assert solver.fact("method") == "fmm"
                assert not (is_plain and solver.fact("tensor_cores"))
                found.append(oracle.error(curl, solver.evaluate_reference(rows=rows).curl))
        assert found[0] <= 1.25 * found[1] + 2e-7, (options, found)


@pytest.mark.parametrize("seed", range(8))
def test_a_few_probes_where_the_sum_cancels_cannot_hide(seed):
    """Three probes lie beside pairs that cancel, and grow until their rounding spoils the sum."""
    random = np.random.default_rng(seed)
    cube = shapes.make("cube", COUNT)
    pairs, direction = 1e-4 * random.random((1024, 3)), random.normal(size=(1024, 3))
    position = np.r_[cube.position + 0.5, pairs, pairs]
    plain_field, with_probes = cube.field + 0.5, cube.field + 0.5
    with_probes[random.choice(COUNT, 3)] = 4e-3 * (1 + random.random((3, 3)))

    def is_used(size, field):
        strength = np.r_[cube.strength, size * direction, -size * direction]
        shape = shapes.Shape(position, strength, 1e-5, field).as_type("f4")
        result, used = solve(shape, kernel="rosenhead")
        plain = solve(shape, kernel="rosenhead", no_tensor_cores=True)[0]
        print(size, used, oracle.error(result, plain))
        assert oracle.error(result, plain) <= LIMITS["f4"]
        return used

    sizes = 10.0 ** np.arange(1, 8)
    choices = [(is_used(size, plain_field), is_used(size, with_probes)) for size in sizes]
    assert choices[0] == (True, True)
    assert (True, False) in choices
