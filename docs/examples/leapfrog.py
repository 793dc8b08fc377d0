"""Two vortex rings pass through each other: one solver, evaluated at every Runge-Kutta stage."""

import nbody_curl
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
COUNT, DT = 128, 0.05

angle = np.tile(np.linspace(0, 2 * np.pi, COUNT, endpoint=False), 2)
positions = np.column_stack([np.cos(angle), np.sin(angle), np.repeat([0, 1], COUNT)])
strengths = 2 * np.pi / COUNT * np.column_stack([-np.sin(angle), np.cos(angle), 0 * angle])
solver = nbody_curl.Solver(kernel="winckelmans", core_size=0.1)


def rate(state: Array) -> Array:
    """Particles move with the flow, whose gradient stretches their strengths."""
    solver.set_sources(state[0], state[1])
    flow = solver.evaluate(outputs=("curl", "gradient"))
    return np.stack([flow.curl, np.einsum("iab,ib->ia", flow.gradient, state[1])])


state = np.stack([positions, strengths])
for step in range(1, 201):
    k1 = rate(state)
    k2 = rate(state + DT / 2 * k1)
    k3 = rate(state + DT / 2 * k2)
    state = state + DT / 6 * (k1 + 2 * k2 + 2 * k3 + rate(state + DT * k3))
    if step % 40 == 0:
        rings = [f"R = {x:.5f}, z = {z:.5f}" for x, _, z in state[0, ::COUNT]]
        print(f"t = {step * DT:4.1f}:", ";  ".join(rings))
