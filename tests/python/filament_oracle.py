"""Filaments by the textbook formulas, in so many digits that their cancellation does no harm.

The gradient is taken by differences, so it shares nothing with the library's.
"""

import numpy as np
import pytest

DIGITS = 130


def _sum(element, points, *columns):
    """{output: array}. `element` gives V and A, times 4 pi, of one filament at one point."""
    mp = pytest.importorskip("mpmath").mp

    def exactly(array):
        return np.vectorize(mp.mpf, otypes=[object])(np.asarray(array, float))

    def total(point):
        return sum(np.array(element(mp, point, *row)) for row in rows) / (4 * mp.pi)

    with mp.workdps(DIGITS):
        rows = list(zip(*map(exactly, columns)))
        sums = {"curl": [], "potential": [], "gradient": []}
        for point in exactly(points):
            step = mp.mpf(10) ** (-DIGITS // 3)
            curl, potential = total(point)
            beside = np.array([total(point + step * axis)[0] for axis in np.eye(3, dtype=int)])
            for name, value in zip(sums, (curl, potential, (beside - curl).T / step)):
                sums[name].append(value.astype(float))
    return {name: np.array(values) for name, values in sums.items()}


def _segment(mp, point, start, end, strength, wire):
    length = mp.norm(end - start)
    along = (end - start) / length
    z = (point - start) @ along
    outward = point - start - along * z
    distance = mp.norm(outward)
    d = max(distance, wire)
    per_distance = (z / mp.hypot(z, d) + (length - z) / mp.hypot(length - z, d)) / d**2
    potential = mp.asinh(z / d) + mp.asinh((length - z) / d)
    potential += per_distance * (d**2 - distance**2) / 2
    return np.cross(along, outward) * (per_distance * strength), along * (potential * strength)


def _circle(mp, point, center, normal, a, strength):
    axis = normal / mp.norm(normal)
    z = (point - center) @ axis
    outward = point - center - axis * z
    p = mp.norm(outward)
    if p == 0:
        return axis * (2 * mp.pi * strength * a**2 / mp.hypot(a, z) ** 3), 0 * axis
    with mp.extradps(-2 * min(0, int(mp.log10(p / (a + abs(z)))))):
        far, near = (a + p) ** 2 + z**2, (a - p) ** 2 + z**2
        m = 4 * a * p / far
        k, e, scale = mp.ellipk(m), mp.ellipe(m), 2 * strength / mp.sqrt(far)
        axial = scale * (k + (a**2 - p**2 - z**2) * e / near)
        radial = scale * z * ((a**2 + p**2 + z**2) * e / near - k) / p**2
        around = scale * far * ((1 - m / 2) * k - e) / p**2
    return axis * axial + outward * radial, np.cross(axis, outward) * around


def segments(points, start, end, strength, core_size=0):
    strength, core_size, _ = np.broadcast_arrays(strength, core_size, np.empty(len(start)))
    return _sum(_segment, points, start, end, strength, core_size)


def circles(points, center, normal, radius, strength):
    radius, strength, _ = np.broadcast_arrays(radius, strength, np.empty(len(center)))
    return _sum(_circle, points, center, normal, radius, strength)
