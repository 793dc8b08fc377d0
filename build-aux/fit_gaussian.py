#!/usr/bin/env python3
"""Writes src/physics/gaussian_fit.h to standard output. Needs mpmath; format it with clang-format.

With q = rho^2 + 16 c^2, w = q^(-1/2) and y = 16 c^2 / q, the gaussian-erf kernel is
phi = w P0(y), k = w^3 P1(y) and k'/rho = -3 w^5 P2(y). Each P is a Boys function times a power of
y, and is replaced by its Chebyshev series, cut where the relative error allows.
"""

import mpmath as mp

SPREAD = 16  # NBC_GAUSSIAN_SPREAD
NODES = 48
# For each precision: the rho^2 / c^2 beyond which the kernel is `singular`, and the fit's error.
PRECISIONS = {"single": (40, 1.5e-7), "double": (82, 3e-15)}
NAMES = ("potential", "curl", "slope")


def exact(order: int, y: mp.mpf) -> mp.mpf:
    half_u2 = SPREAD * (1 / y - 1) / 2
    boys = mp.hyp1f1(order + 0.5, order + 1.5, -half_u2) / (2 * order + 1)
    return mp.sqrt(2 / mp.pi) * boys * (SPREAD / y) ** (order + 0.5) / (1, 1, 3)[order]


def fit(order: int, lowest: mp.mpf, error: float) -> list[mp.mpf]:
    """Coefficients of 1, x, x^2, ..., where x runs from -1 to 1 as y does from `lowest` to 1."""
    angles = [mp.pi * (j + 0.5) / NODES for j in range(NODES)]
    values = [exact(order, lowest + (1 - lowest) * (1 + mp.cos(t)) / 2) for t in angles]
    powers = [mp.mpf(0)] * NODES
    for degree in range(NODES):
        weight = mp.fsum(v * mp.cos(degree * t) for v, t in zip(values, angles)) / NODES
        for power, term in enumerate(chebyshev(degree)):
            powers[power] += (2 if degree else 1) * weight * term
        fitted = [mp.polyval(powers[::-1], mp.cos(t)) for t in angles]
        if max(abs(f / v - 1) for f, v in zip(fitted, values)) < error:
            break
    return powers[: degree + 1]


def chebyshev(degree: int) -> list[int]:
    current, following = [1], [0, 1]
    for _ in range(degree):
        step = [2 * a - b for a, b in zip([0, *following], [*current, 0, 0])]
        current, following = following, step
    return current


def main() -> None:
    mp.mp.dps = 40
    print("/* Written by build-aux/fit_gaussian.py, which explains the fits. Do not edit. */")
    print("#ifndef NBC_PHYSICS_GAUSSIAN_FIT_H\n#define NBC_PHYSICS_GAUSSIAN_FIT_H\n")
    print('#include "physics/vector.h"\n')
    reaches = [f"REAL({reach / SPREAD})" for reach, _ in PRECISIONS.values()]
    print(f"#define GAUSSIAN_REACH (NBC_DOUBLE ? {reaches[1]} : {reaches[0]})")
    for precision, (reach, error) in PRECISIONS.items():
        lowest = mp.mpf(SPREAD) / (SPREAD + reach)
        digits = 17 if precision == "double" else 9
        slope, shift = (mp.nstr(v / (1 - lowest), digits) for v in (2, -1 - lowest))
        for order, name in enumerate(NAMES):
            *rest, top = (mp.nstr(c, digits) for c in fit(order, lowest, error))
            print(f"\n/* Relative error under {error}. */")
            print(f"DEVICE_FUNCTION real gaussian_{name}_{precision}(real y) {{")
            print(f"const real x = madd(y, REAL({slope}), REAL({shift}));\nreal p = REAL({top});")
            for coefficient in reversed(rest):
                print(f"p = madd(p, x, REAL({coefficient}));")
            print("return p;\n}")
    print("\n#endif")


if __name__ == "__main__":
    main()
