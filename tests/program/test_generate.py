"""generate: the cases, against the closed forms of their flows."""

import math
import subprocess

import numpy as np
import oracle
import pytest
from launching import TINY_PIECES, arrays_of, read, solve, succeed
from support import PROGRAM


@pytest.fixture
def generate(tmp_path):
    def generate(*arguments, **options):
        succeed("generate", *arguments, "-o", tmp_path / "case.h5", **options)
        return read(tmp_path / "case.h5")

    return generate


@pytest.fixture
def solved(tmp_path):
    def solved(*arguments):
        solve(tmp_path / "case.h5", *arguments, "-o", tmp_path / "out.h5")
        return read(tmp_path / "out.h5")

    return solved


def test_cube(generate):
    cube = generate("cube", "-n", 600, "-m", 50)
    assert (cube["format_version"], cube["kernel"], cube["core_size"]) == (1, "offset", 1e-6)
    position, strength, points = arrays_of(cube)
    assert position.dtype == strength.dtype == points.dtype == np.float32
    assert (position.shape, points.shape) == ((600, 3), (50, 3))
    for uniform in (position, (strength + 1) / 2):
        # 0.05 is the Kolmogorov-Smirnov distance that one sample in 4000 exceeds.
        assert np.abs(np.sort(uniform, axis=None) - np.linspace(0, 1, 1800)).max() < 0.05
    assert not np.isin(points, position).all()
    expected = oracle.field(position, strength, points, "offset", 1e-6)["curl"]
    assert oracle.error(cube["reference/curl"], expected) < 1e-14


def splitmix(state, steps):
    bits = (state + (steps + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


@pytest.mark.parametrize(("precision", "digits"), [("single", 24), ("double", 53)])
def test_a_seed_gives_the_same_points_for_ever(generate, precision, digits):
    cube = generate("cube", "-n", 20, "--seed", 5, "--precision", precision, "--no-reference")
    assert "reference/curl" not in cube
    for stream, (values, low, width) in enumerate(zip(arrays_of(cube), (0, -1, 0), (1, 2, 1))):
        bits = [splitmix(splitmix(5, stream), i) >> (64 - digits) for i in range(60)]
        assert values.ravel().tolist() == [low + width * b / 2**digits for b in bits]


def test_the_built_in_case_is_the_generated_one(generate, tmp_path):
    generate("cube", "-n", 90, "-m", 40, "--seed", 3)
    report = solve("-n", 90, "-m", 40, "--seed", 3, "--reference", tmp_path / "case.h5")
    assert report["error"]["against"] == "reference" and report["error"]["normalized_l2"] < 1e-6


@pytest.mark.parametrize("case", ["cube", "leapfrog", "hill"])
def test_ranks_and_pieces_change_nothing(generate, case):
    alone = generate(case, "-n", 101, "-m", 31)
    shared = generate(case, "-n", 101, "-m", 31, ranks=3, env=TINY_PIECES)
    assert alone.keys() == shared.keys()
    for name, value in alone.items():
        assert np.array_equal(shared[name], value), name


@pytest.mark.parametrize(
    ("kernel", "constant"), [("rosenhead", 1), ("winckelmans", 0.5), ("gaussian-erf", 1.057966)]
)
def test_a_ring_moves_at_its_known_speed(generate, solved, kernel, constant):
    generate("ring", "--kernel", kernel)
    speed = (math.log(8 / 0.05) - constant) / (4 * math.pi)
    assert solved()["result/curl"] == pytest.approx(np.tile([0, 0, speed], (256, 1)), rel=1e-3)


def test_the_default_ring_has_the_known_sum(generate):
    assert generate("ring")["reference/curl"][:, 2] == pytest.approx(0.319641914123, rel=1e-11)


def test_a_current_loop_on_its_axis_in_tesla(generate, solved):
    generate("ring", "--core-size", 0, "--kernel", "singular", "--no-reference")
    result = solved("--magnetic", "--grid", "0:0:1,0:0:1,-2:2:9", "--outputs", "curl,gradient")
    z, half_mu0 = np.linspace(-2, 2, 9), 2e-7 * math.pi
    assert (
        oracle.error(result["result/curl"], np.outer((1 + z**2) ** -1.5, [0, 0, half_mu0])) < 1e-13
    )
    slope = -3 * half_mu0 * z * (1 + z**2) ** -2.5
    expected = slope[:, None, None] * np.diag([-0.5, -0.5, 1])
    assert oracle.error(result["result/gradient"], expected) < 1e-13


def test_leapfrog_is_two_unit_rings(generate):
    case = generate("leapfrog")
    assert (case["kernel"], case["core_size"]) == ("winckelmans", 0.1)
    position, strength, _ = arrays_of(case)
    assert position[:, 2].tolist() == [0] * 128 + [1] * 128
    assert np.hypot(*position.T[:2]) == pytest.approx(1)
    assert np.cross(position, strength).sum(axis=0) / 2 == pytest.approx([0, 0, 2 * math.pi])


def hills_velocity(points):
    x, y, z = points.T
    r = np.linalg.norm(points, axis=1, keepdims=True)
    inside = np.stack([1.5 * x * z, 1.5 * y * z, 2.5 - 1.5 * (2 * (x * x + y * y) + z * z)], axis=1)
    outside = 0.5 * (3 * z[:, None] * points / r**5 - np.array([0, 0, 1]) / r**3)
    return np.where(r < 1, inside, outside)


@pytest.mark.parametrize(("cells", "bound"), [(10, 0.031), (20, 0.0084)])
def test_hills_vortex_converges_to_its_closed_form(generate, solved, cells, bound):
    case = generate("hill", "-n", round(4 / 3 * math.pi * cells**3), "--no-reference")
    centres = (np.arange(-cells, cells) + 0.5) / cells
    lattice = np.stack(np.meshgrid(centres, centres, centres, indexing="ij"), -1).reshape(-1, 3)
    lattice = lattice[np.linalg.norm(lattice, axis=1) < 1]
    assert np.allclose(case["sources/position"], lattice, rtol=0, atol=1e-15)
    assert (case["kernel"], case["core_size"]) == ("gaussian-erf", 1 / cells)
    result = solved("--grid", "0.2:1.7:2,0.1:0.1:1,-0.3:1.5:2")
    expected = hills_velocity(result["field/position"])
    assert oracle.error(result["result/curl"], expected) < bound


def test_a_long_reference_is_announced_first(tmp_path):
    command = [PROGRAM, "generate", "cube", "-n", "1e6", "--threads", "1", "-o", tmp_path / "a.h5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            warning = next(line for line in process.stderr if "reference" in line)
        finally:
            process.kill()
    assert "--no-reference" in warning and "--check" in warning
    assert list(tmp_path.iterdir()) == []
