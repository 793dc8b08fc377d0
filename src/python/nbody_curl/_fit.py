"""Particles whose Gaussian cores add up to a given vorticity."""

from __future__ import annotations

import math

import numpy as np
import numpy.typing as npt

from . import _arrays

Array = npt.NDArray[np.float64]

# A few iterations fit what the grid resolves. Many would also fit its noise, with huge strengths.
_MOST_ITERATIONS, _RESIDUAL = 15, 1e-5


def _smoothing(count: int, core: float, is_periodic: bool) -> Array:
    """What a unit strength at each node gives at each other, along one axis and in spacings."""
    offsets = np.subtract.outer(np.arange(count), np.arange(count))
    images = int(8 * core / count) + 1 if is_periodic else 0
    distances = offsets[..., None] + count * np.arange(-images, images + 1)
    weights: Array = np.exp(-((distances / core) ** 2) / 2).sum(axis=-1)
    return weights / (core * math.sqrt(2 * math.pi))


def _deconvolved(vorticity: Array, along: list[Array]) -> Array:
    """By conjugate gradients."""
    fitted, residual, direction = np.zeros_like(vorticity), vorticity, vorticity
    first = square = np.vdot(residual, residual)
    for _ in range(_MOST_ITERATIONS):
        if square <= _RESIDUAL**2 * first:
            break
        smoothed = np.einsum("ia,jb,kc,abcd->ijkd", *along, direction, optimize=True)
        length = square / np.vdot(direction, smoothed)
        fitted, residual = fitted + length * direction, residual - length * smoothed
        before, square = square, np.vdot(residual, residual)
        direction = residual + square / before * direction
    return fitted


def fit_particles(
    vorticity: npt.ArrayLike,
    spacing: float,
    origin: npt.ArrayLike = (0, 0, 0),
    *,
    core_size: float | None = None,
    periodic: tuple[bool, bool, bool] = (False, False, False),
    cutoff: float = 1e-4,
) -> tuple[Array, Array]:
    """Fits particles to a vorticity that is given on a grid, (NX, NY, NZ, 3).

    It returns their positions and strengths, (N, 3) each, for the gaussian-erf kernel.
    vorticity[i, j, k] is that at origin + (i, j, k) * spacing. Along a `periodic` axis the grid is
    one period, without its repeated end. The core size is the spacing unless it is given. Particles
    under `cutoff` times the strongest are left out.
    """
    field = np.asarray(vorticity, np.float64)
    core = spacing if core_size is None else core_size
    if field.ndim != 4 or field.shape[3] != 3 or not field.size or not np.isfinite(field).all():
        raise ValueError(f"vorticity must be finite, of shape (NX, NY, NZ, 3), not {field.shape}")
    if not 0 < spacing / 2 <= core <= 4 * spacing < np.inf:
        raise ValueError("spacing must be above 0, and core_size from half to four times as much")
    wraps = _arrays.mask("periodic", periodic, 3)
    along = [_smoothing(n, core / spacing, wrap) for n, wrap in zip(field.shape, wraps)]
    scale = np.abs(field).max() or 1
    strengths = _deconvolved(field / scale, along)
    sizes = np.linalg.norm(strengths, axis=-1)
    kept = sizes > cutoff * sizes.max()
    positions = np.argwhere(kept) * spacing + np.array(_arrays.vector("origin", origin))
    return positions, strengths[kept] * (scale * spacing**3)
