"""The results of an adjoint."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _arrays, _cuda

# The shapes of the rows, in the order of the arguments of each nbc_adjoint_ function.
_ROW_SHAPES: dict[str, dict[str, tuple[int, ...]]] = {
    "sources": {"positions": (3,), "strengths": (3,)},
    "segments": {"starts": (3,), "ends": (3,), "currents": ()},
    "field": {"field": (3,)},
}

# For each of those, the shape that its rows form, and what makes arrays where it was given.
Places = dict[str, tuple[tuple[int, ...], _cuda.Allocator]]


@dataclass(frozen=True, eq=False)
class Derivatives:
    """What Solver.adjoint() returns: a loss's derivatives with respect to the arrays named.

    Each has the shape of its array. Those that were not asked for are None.
    """

    positions: Any = None
    strengths: Any = None
    starts: Any = None
    ends: Any = None
    currents: Any = None
    field: Any = None


def allocate(by: str | Iterable[str] | None, places: Places, dtype: str) -> Derivatives:
    kinds = {name: kind for kind, rows in _ROW_SHAPES.items() for name in rows}
    if by is None:
        by = [name for name, kind in kinds.items() if kind != "field" and places[kind][0] != (0,)]
    arrays = {}
    for name in (str(word).strip() for word in (by.split(",") if isinstance(by, str) else by)):
        if name not in kinds:
            raise ValueError(f"there are derivatives by {', '.join(kinds)}, but none by {name}")
        shape, allocator = places[kinds[name]]
        arrays[name] = allocator((*shape, *_ROW_SHAPES[kinds[name]][name]), dtype)
    return Derivatives(**arrays)


def seeds(shape: tuple[int, ...], **given: object) -> list[_arrays.View]:
    found = []
    for name, value in given.items():
        view, rows = (_arrays.NONE, shape) if value is None else _arrays.points(name, value)
        if rows != shape:
            raise ValueError(f"{name} must have shape {(*shape, 3)}, not {(*rows, 3)}")
        found.append(view)
    return found


def views(out: Derivatives, places: Places) -> dict[str, list[_arrays.View]]:
    """The arguments of each function that has something to fill."""
    if not isinstance(out, Derivatives):
        raise ValueError("out must be like nbody_curl.Derivatives(positions=array)")
    found = {
        kind: [
            _arrays.NONE
            if (array := getattr(out, name)) is None
            else _arrays.to_fill(f"out.{name}", array, row, places[kind][0])
            for name, row in rows.items()
        ]
        for kind, rows in _ROW_SHAPES.items()
        if any(getattr(out, name) is not None for name in rows)
    }
    if not found:
        raise ValueError("no derivative is asked for")
    return found
