"""Writes inputs/coils.torus, a small made-up coil set: python3 make_coils.py > coils.torus"""

import math

PERIODS = 3
POINTS = 32


def print_row(x: float, y: float, z: float, current: float, group: str = "") -> None:
    print(f"{x:10.6f} {y:10.6f} {z:10.6f} {current:9.1f} {group}".rstrip())


def print_modular_coil(phi: float, current: float, group: str) -> None:
    """A loop of radius 0.4 around the ring R = 1, bent out of its plane."""
    for point in range(POINTS + 1):
        theta = 2 * math.pi * (point % POINTS) / POINTS
        radius = 1 + 0.4 * math.cos(theta)
        angle = phi + 0.1 * math.sin(2 * theta - PERIODS * phi)
        place = radius * math.cos(angle), radius * math.sin(angle), 0.4 * math.sin(theta)
        if point < POINTS:
            print_row(*place, current)
        else:
            print_row(*place, 0, group)


print("! Six bent coils around a torus, and a pair of circles for a vertical field.")
print(f"periods {PERIODS}\nbegin filament\nmirror NIL")
for coil in range(2 * PERIODS):
    print_modular_coil(math.pi * (coil + 0.5) / PERIODS, 1e5, "1 modular")
for height in (-0.6, 0.6):
    print_row(1.6, 0, height, -2e4, "2 vertical")
print("end")
