"""The sums in NumPy, straight from their formulas: they share nothing with the product."""

import math

import numpy as np

KERNELS = ("offset", "singular", "rosenhead", "winckelmans", "gaussian-erf")
OUTPUTS = ("curl", "potential", "gradient")


def _gaussian(rho, core):
    """phi, k and k'/rho as Boys functions: by their series inside the core, else from erf."""
    half = 0.5 * (rho / core) ** 2
    inner = np.minimum(half, 4.0)
    term = np.full_like(inner, 1 / 5)
    boys2 = term.copy()
    for n in range(1, 40):
        term = term * 2 * inner / (2 * n + 5)
        boys2 += term
    decay = np.exp(-half)
    boys2 *= decay
    boys1 = (2 * half * boys2 + decay) / 3
    boys0 = 2 * half * boys1 + decay
    peak = math.sqrt(2 / math.pi) / core
    phi = np.vectorize(math.erf, otypes=[float])(np.sqrt(half)) / rho
    k = (phi - peak * decay) / rho**2
    slope = (peak * decay / core**2 - 3 * k) / rho**2
    series = (peak * boys0, peak * boys1 / core**2, -peak * boys2 / core**4)
    return [np.where(half < 4, a, b) for a, b in zip(series, (phi, k, slope))]


def radial(kernel, rho, core):
    """phi, k and k'/rho, with the conventions for coincident points."""
    rho, core = np.broadcast_arrays(rho, 0.0 if kernel == "singular" else core)
    with np.errstate(all="ignore"):
        q, c2 = rho**2 + core**2, core**2
        if kernel == "offset":
            phi = 1 / (rho + core)
            k = phi**2 / rho
            parts = [phi, k, -k * (1 / rho + 2 * phi) / rho]
        elif kernel == "winckelmans":
            parts = [(q + c2 / 2) / q**1.5, (q + 1.5 * c2) / q**2.5, -(3 * q + 7.5 * c2) / q**3.5]
        else:
            parts = [q**-0.5, q**-1.5, -3 * q**-2.5]
        if kernel == "gaussian-erf":
            parts = [np.where(core > 0, a, b) for a, b in zip(_gaussian(rho, core), parts)]
    return [np.where(np.isfinite(part), part, 0.0) for part in parts]


def field(position, strength, points=None, kernel="offset", core_size=0.0):
    """{output: array} at the points, or at the sources."""
    position, strength, core = (np.asarray(a, float) for a in (position, strength, core_size))
    points = position if points is None else np.asarray(points, float)
    d = points[:, None, :] - position[None, :, :]
    phi, k, slope = radial(kernel, np.linalg.norm(d, axis=2), core)
    swirl = np.cross(strength[None], d)
    turn = np.cross((k @ strength)[:, None, :], np.eye(3)).transpose(0, 2, 1)
    sums = {
        "curl": np.einsum("mn,mna->ma", k, swirl),
        "potential": phi @ strength,
        "gradient": np.einsum("mna,mnb->mab", slope[..., None] * swirl, d) + turn,
    }
    return {name: value / (4 * math.pi) for name, value in sums.items()}


def error(result, reference):
    """The normalized L2 error."""
    result, reference = np.asarray(result, float), np.asarray(reference, float)
    assert result.shape == reference.shape
    return np.linalg.norm(result - reference) / np.linalg.norm(reference)
