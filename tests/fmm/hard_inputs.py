"""A seeded family of inputs in which a handful of field points hold most of the error.

Each is a plain background with one to three small, strong structures whose own fields nearly
cancel, and a few probes beside each. The strengths are then adjusted to shield those probes.
"""

from dataclasses import dataclass

import numpy as np
import oracle
from shapes import Shape, around_z, swirl

OUTPUT_SETS = ("curl", "gradient", "potential", "curl", "gradient", "curl,potential,gradient")


def directions(random, count):
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def circle(count):
    angle = np.arange(count) * 2 * np.pi / count
    return angle, around_z(angle, 1, 0), around_z(angle + np.pi / 2, 1, 0) * angle[1]


# The structures are of unit size, and give (positions, strengths).


def toroidal_winding(random):
    turns, each = random.integers(40, 120), random.integers(20, 60)
    phi, theta = np.repeat(circle(turns)[0], each), np.tile(circle(each)[0], turns)
    position = around_z(phi, 1 + 0.3 * np.cos(theta), 0.3 * np.sin(theta))
    return position, around_z(phi, -np.sin(theta), np.cos(theta)) * 2 / each


def shielded_coil(random):
    """Two coaxial loops whose magnetic moments cancel."""
    _, position, strength = circle(random.integers(200, 2000))
    inner = random.uniform(0.5, 0.95)
    return np.r_[position, inner * position], np.r_[strength, -strength / inner]


def multipole_ring(random):
    """Its moments vanish up to a degree that may lie beyond the order."""
    angle, position, _ = circle(2000)
    return position, np.outer(np.cos(random.integers(4, 20) * angle), [0, 0, 1])


def dipole_pairs(random):
    count = random.integers(1, 12)
    position, strength = random.uniform(-0.7, 0.7, (count, 3)), directions(random, count)
    apart = 10 ** random.uniform(-5, -1) * directions(random, count)
    return np.r_[position, position + apart], np.r_[strength, -strength]


def nested_clumps(random):
    """Three scales, with strengths that add up to nothing in each."""
    size = np.repeat([0.7, 0.05, 0.004], 150)[:, None]
    strength = random.normal(size=(3, 150, 3))
    strength -= strength.mean(axis=1, keepdims=True)
    return size * random.uniform(-1, 1, (450, 3)), 0.1 * size * strength.reshape(-1, 3)


STRUCTURES = (toroidal_winding, shielded_coil, multipole_ring, dipole_pairs, nested_clumps)


def shield(position, strength, probes, output):
    """The nearest strengths that give next to no `output` at the probes, by the singular law."""
    r = probes[:, None] - position
    distance = np.linalg.norm(r, axis=-1)[..., None, None]
    if output == "potential":
        matrix = np.eye(3) / distance
    else:
        matrix = np.cross(np.eye(3), r[..., None, :]) / distance**3
    if output == "gradient":
        turned = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2) / distance[..., None] ** 3
        matrix = turned - 3 * matrix[..., None] * (r[..., None, None, :] / distance[..., None] ** 2)
    matrix = np.moveaxis(matrix, (1, 2), (0, 1)).reshape(strength.size, -1)
    if len(matrix) < 2 * matrix.shape[1]:
        return strength
    gram = matrix.T @ matrix
    gram += 1e-10 * np.trace(gram) * np.eye(len(gram))
    return strength - (matrix @ np.linalg.solve(gram, strength.ravel() @ matrix)).reshape(-1, 3)


def background(random, points):
    """A field map inside a loop or a shell, whose field is of order one everywhere."""
    if random.random() < 0.5:
        _, position, strength = circle(200)
    else:
        position = directions(random, 200)
        strength = swirl(position) / 50
    return position, strength, random.random((points, 3)) - 0.5


@dataclass(frozen=True)
class Case:
    shape: Shape
    outputs: str
    options: dict


def make(seed, points=40_000):
    random = np.random.default_rng([13, seed])
    is_single = seed % 4 == 3
    outputs = str(random.choice(OUTPUT_SETS))
    tolerance = random.choice([1e-2, 1e-2, 1e-3, 1e-3, 1e-3, 1e-4])
    power = {"potential": 1, "gradient": 3}.get(outputs, 2)
    parts = [background(random, points)]
    for structure in random.choice(STRUCTURES, random.integers(1, 4)):
        position, strength = structure(random)
        size = 10 ** random.uniform(-4.3, -2.7)
        at = random.uniform(-0.3, 0.3, 3) * random.choice([1, 1, size])
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
        count = random.choice([2, 6, 12, 24, 24, 40])
        probes = directions(random, count) * random.uniform(
            1.4, random.choice([1.7, 4]), (count, 1)
        )
        strength = shield(position, strength, probes, outputs.split(",")[-1])
        # The probes' terms are far larger than the whole background, but their sums need not be.
        terms = np.sqrt(points / count) * 10 ** random.uniform(1.3, 3)
        strength *= terms * size**power / np.linalg.norm(strength)
        parts.append((size * position @ turn + at, strength @ turn, size * probes + at))
    position, strength, field = (np.concatenate(arrays) for arrays in zip(*parts))
    if seed % 2:
        order = random.permutation(len(position))
        position, strength, field = position[order], strength[order], random.permutation(field)
    kernel = random.choice(oracle.KERNELS)
    core_size = 0.0 if kernel == "singular" else 10 ** random.uniform(-8, -5)
    shape = Shape(position, strength, core_size, field)
    options = {
        "kernel": str(kernel),
        "tolerance": tolerance,
        "leaf_size": random.choice([0, 2, 4, 8]),
    }
    return Case(shape.as_type("f4") if is_single else shape, outputs, options)


def loop_and_winding():
    """A field map inside a current loop, and 24 probes around a winding a 500th of its size."""
    random = np.random.default_rng(7)
    at, size = random.random(3) * 0.6 - 0.3, 0.002
    angle, loop, along = circle(2000)
    phi, theta = np.repeat(angle[::10], 100), np.tile(angle[::20], 200)
    winding = around_z(phi, 1 + 0.3 * np.cos(theta), 0.3 * np.sin(theta))
    around = around_z(phi, -np.sin(theta), np.cos(theta)) * 0.3 * angle[20]
    probes = 1.6 * size * directions(random, 24)
    field = np.r_[random.random((40_000, 3)) - 0.5, probes + at]
    shape = Shape(np.r_[loop, winding * size + at], np.r_[along, around * size * 100], 0.0, field)
    return Case(shape, "gradient", {"tolerance": 1e-3})


def winding_at_a_periodic_face(seed):
    """It is just inside the unit box at x = 0, and its probes are just inside at x = 1."""
    random = np.random.default_rng(seed)
    size = 1e-3
    position, strength, field = background(random, 20_000)
    winding, current = toroidal_winding(random)
    at = np.array([1.35 * size, 0.4, 0.6])
    probes = np.c_[random.uniform(-1.7, -1.4, 6), random.uniform(-0.3, 0.3, (6, 2))]
    current = shield(winding, current, probes, "curl")
    current *= 10**3.8 * size**2 / np.linalg.norm(current)
    position = np.r_[0.5 + 0.3 * position, at + size * winding]
    field = np.r_[0.5 + 0.98 * field, (at + size * probes) % 1]
    return Shape(position, np.r_[strength, current], 0.0, field).as_type("f4")
