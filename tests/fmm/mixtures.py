"""Inputs of which the tree takes only a part: with filaments, outliers or clumps."""

from dataclasses import dataclass, replace

import numpy as np
import shapes


@dataclass(frozen=True)
class Mixture:
    field: object  # None: at the particles
    particles: tuple = ()  # the arguments of set_sources, and so on
    segments: tuple = ()
    circles: tuple = ()

    def give_to(self, solver):
        for give, columns in (
            (solver.set_sources, self.particles),
            (solver.set_segments, self.segments),
            (solver.set_circles, self.circles),
        ):
            if columns:
                give(*columns)
        solver.set_field(self.field)

    def changed(self, change):
        """With `change` made to every array."""

        def columns(arrays):
            return tuple(change(array) if np.ndim(array) else array for array in arrays)

        field = None if self.field is None else change(self.field)
        return Mixture(field, *map(columns, (self.particles, self.segments, self.circles)))

    def as_type(self, dtype):
        return self.changed(lambda array: array.astype(dtype))


def helix(count):
    """Start, end and current."""
    angle = np.linspace(0, 8 * np.pi, count + 1)
    vertices = shapes.around_z(angle, 0.4, angle / 25) + np.array([0.5, 0.5, 0])
    return vertices[:-1], vertices[1:], np.ones(count)


def wire(count, random):
    """A third of the points each are at its vertices, at its middles and off it."""
    start, end, current = helix(count)
    field = np.r_[start[::3], (start + end)[1::3] / 2, random.random((count // 3, 3))]
    return Mixture(field, segments=(start, end, current))


def thick_wire(count, random):
    """With points inside it, and a few segments that are far thicker."""
    start, end, current = helix(count)
    radius = np.where(np.arange(count) % 500 == 7, 0.2, 0.002)
    field = start + random.normal(0, 0.002, start.shape)
    return Mixture(field, segments=(start, end, current, radius))


def all_lengths(count, random):
    """From none to that of the box, with a point on each of the longest."""
    start = random.random((count, 3))
    length = np.minimum(0.002 * random.pareto(1.2, (count, 1)), 1) * (np.arange(count) > 3)[:, None]
    end = start + length * shapes.swirl(start) / 3
    on_wire = (0.25 * start + 0.75 * end)[np.argsort(-length[:, 0])[:20]]
    return Mixture(np.r_[on_wire, random.random((count, 3))], segments=(start, end, np.ones(count)))


def bundle(count, random):
    """So many long ones that they are cut. Points lie along some, and a rounding from the cuts."""
    start = random.random((count, 3))
    end = start + np.array([0.15, 0.02, -0.03])
    along = np.array([n / d for d in range(1, 12) for n in range(d + 1)])[:, None]
    on_wire = start[:3, None] + along * (end - start)[:3, None]
    beside = np.nextafter(on_wire[1], 9), np.nextafter(on_wire[2], -9)
    field = np.concatenate([on_wire[0], *beside, random.random((count, 3))])
    return Mixture(field, segments=(start, end, np.ones(len(start))))


def wing(count, random):
    """Particles, with a few bound segments and a circle."""
    cloud = shapes.cube(count, random)
    segments = (*random.random((2, 5, 3)), np.full(5, 30.0), np.full(5, 0.01))
    circle = ([[0.5, 0.5, 0.5]], [[0, 1, 1]], [0.3], [50.0])
    particles = (cloud.position, cloud.strength, cloud.core_size)
    return Mixture(None, particles, segments, tuple(np.array(a, float) for a in circle))


def shielded(count, random):
    """A coaxial line from outside: each tree's error is large beside the total."""
    core = np.linspace([0, 0, 0], [0, 0, 1], count + 1)
    turn = np.arange(count) * np.pi / 4
    shield = shapes.around_z(turn, 0.1, (np.arange(count) // 8 + 0.5) * 8 / count)
    field = shapes.around_z(turn + 1, random.uniform(0.3, 0.6, count), random.random(count))
    return Mixture(
        field, (shield, core[:-1] - core[1:], 1e-6), (core[:-1], core[1:], np.ones(count))
    )


def strays(count, random, distance=1e7):
    """Far particles, one of them strong enough to matter, and two of them a close pair."""
    cloud = shapes.cube(count, random)
    position, strength = cloud.position, cloud.strength
    position[[0, 77, -1]] = distance * np.array([[1, 1, 1], [-1, 0, 0.5], [1, 1, 1.001]])
    strength[77] *= count * distance**2
    return Mixture(None, (position, strength, 0.02))


def far_probes(count, random):
    near = wire(count, random)
    far_start = np.array([[3e6, 0, 0]])
    far = (far_start, far_start + np.array([0, 1e3, 0]), np.array([1e10]))
    segments = tuple(np.concatenate(pair) for pair in zip(near.segments, far))
    field = np.r_[[[0, 0, 1e7]], near.field, [[-2e5, 1e3, 0]]]
    return replace(near, field=field, segments=segments)


def odd_cores(count, random):
    """Three are far wider than the rest and strong enough to matter, two are 0, and one is far."""
    cloud = shapes.cube(count, random)
    cores = np.full(count, 0.05)
    cores[[0, 500, -1, 1, 900]] = 2, 5, 3, 0, 0
    cloud.strength[[0, 500, -1]] *= 10 * count
    cloud.position[7] = 1e7
    return Mixture(None, (cloud.position, cloud.strength, cores))


def halo(count, random, distance=1e7):
    """A third of the particles are far off, and strong enough to matter to the rest."""
    cloud = shapes.cube(count, random)
    cloud.position[::3] = distance * (1 + cloud.position[::3])
    cloud.strength[::3] *= distance**2
    cloud.position[3::6, 0] *= -1
    return Mixture(None, (cloud.position, cloud.strength, 0.02))


def two_clumps(count, random, distance=4e6):
    """With field points of their own, and a few of those between them."""
    cloud = shapes.cube(count, random)
    cloud.position[::3, 0] += distance
    cloud.field[3 * count // 5 :, 0] += distance
    cloud.field[:40, 0] = np.geomspace(1e3, distance / 2, 40)
    return Mixture(cloud.field, (cloud.position, cloud.strength, 0.02))


OF_PARTS = {
    maker.__name__: maker
    for maker in (wire, thick_wire, all_lengths, bundle, wing, shielded, strays, far_probes)
}
OF_GROUPS = {maker.__name__: maker for maker in (odd_cores, halo, two_clumps)}
MIXTURES = OF_PARTS | OF_GROUPS


LEAF_SIZE = 4  # so small that cutting repays at the tests' sizes


def make(name, count=3000, seed=1):
    return MIXTURES[name](count, np.random.default_rng(seed))
