"""Both models in NumPy, from their formulas, over the oracle's sums."""

import numpy as np
import oracle


def sums(position, strength, core, kernel, sizes):
    ends = np.cumsum([len(position)] if sizes is None else sizes)[:-1]
    systems = zip(*(np.split(array, ends) for array in (position, strength, core)))
    fields = [oracle.field(x, w, None, kernel, c) for x, w, c in systems if len(x)]
    return {name: np.concatenate([field[name] for field in fields]) for name in oracle.OUTPUTS}


def vorticity(gradient):
    twist = gradient - gradient.transpose(0, 2, 1)
    return np.stack([twist[:, 2, 1], twist[:, 0, 2], twist[:, 1, 0]], axis=1)


def length(vectors):
    return np.linalg.norm(vectors, axis=1, keepdims=True)


def quotient(above, below):
    return np.divide(above, below, out=np.zeros_like(above), where=below != 0)


def vortex(
    data,
    dt,
    steps,
    kernel,
    core_size=None,
    formulation="classic",
    relaxation=0,
    viscosity=0,
    freestream=(0, 0, 0),
):
    """The datasets after so many steps."""
    sizes = data.get("systems/size")
    core = np.broadcast_to(data.get("sources/core_size", core_size), len(data["sources/position"]))
    state = np.column_stack([data["sources/position"], data["sources/strength"], core])
    state = state.astype(float)

    def rate(state):
        x, w, c = state[:, :3], state[:, 3:6], state[:, 6]
        field = sums(x, w, c, kernel, sizes)
        stretching = np.einsum("nb,nba->na", w, field["gradient"])
        z = quotient((stretching * w).sum(axis=1, keepdims=True), 5 * length(w) ** 2)
        z *= formulation == "reformulated"
        return np.column_stack([field["curl"] + freestream, stretching - 3 * z * w, -c * z[:, 0]])

    for _ in range(steps):
        # The Butcher form of the scheme, which shares no coefficient with the low-storage one.
        first = rate(state)
        second = rate(state + dt * first / 3)
        third = rate(state + dt * (-3 / 16 * first + 15 / 16 * second))
        state = state + dt * (first / 6 + 3 / 10 * second + 8 / 15 * third)
        x, w, c = state[:, :3], state[:, 3:6], state[:, 6]
        if relaxation:
            local = vorticity(sums(x, w, c, kernel, sizes)["gradient"])
            turned = (1 - relaxation) * w + relaxation * length(w) * quotient(local, length(local))
            w[:] = np.where(length(local) > 0, turned, w)
        c[:] = np.sqrt(c**2 + 2 * viscosity * dt)
    return {
        "sources/position": state[:, :3],
        "sources/strength": state[:, 3:6],
        "sources/core_size": state[:, 6],
    }


def vortex_diagnostics(data, kernel):
    """In the order of the columns."""
    x, w, c = (
        data[f"sources/{name}"].astype(float) for name in ("position", "strength", "core_size")
    )
    field = sums(x, w, c, kernel, data.get("systems/size"))
    return [
        *w.sum(axis=0),
        *np.cross(x, w).sum(axis=0) / 2,
        *np.cross(x, np.cross(x, w)).sum(axis=0) / 3,
        (w * field["potential"]).sum() / 2,
        (w * vorticity(field["gradient"])).sum() / 2,
    ]


def ballistic(data, dt, steps):
    x, v = (data[f"sources/{name}"].astype(float) for name in ("position", "velocity"))
    sizes = data.get("systems/size", [len(x)])
    wall = np.repeat(data.get("systems/half_width", np.ones(len(sizes))), sizes)[:, None]
    pull = np.repeat(data.get("systems/acceleration", np.zeros((len(sizes), 3))), sizes, axis=0)
    for _ in range(steps):
        v = v + pull * dt
        x = x + v * dt
        v = np.where(np.abs(x) > wall, -v, v)
        x = np.clip(x, -wall, wall)
    return {"sources/position": x, "sources/velocity": v}


def assert_close(result, expected, tolerance):
    for name, value in expected.items():
        assert oracle.error(result[name], value) < tolerance, name
