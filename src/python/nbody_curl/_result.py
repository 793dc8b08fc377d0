"""The outputs of an evaluation."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _arrays, _cuda, _library

# The shape of each output's rows, in the order of nbc_evaluate's arguments and of their flags.
_ROW_SHAPES = {
    name: tuple(map(int, shape.split(",")))
    for name, shape in _library.column("outputs", "shape").items()
}

_OF_THE_GRADIENT = ("vorticity", "q_criterion")


@dataclass(frozen=True, eq=False)
class Result:
    """The outputs of a sum at M field points.

    curl and potential are (M, 3), and gradient is (M, 3, 3) with [i, a, b] = dV_a/dx_b.
    Field points of another shape than (M, 3) give that shape in M's place, without its last axis.
    Outputs that were not asked for are None.
    """

    curl: Any = None
    potential: Any = None
    gradient: Any = None

    @property
    def vorticity(self) -> Any:  # noqa: ANN401
        """The curl of V, (M, 3), from the gradient."""
        if self.gradient is None:
            return None
        return self.gradient[..., [2, 0, 1], [1, 2, 0]] - self.gradient[..., [1, 2, 0], [2, 0, 1]]

    @property
    def q_criterion(self) -> Any:  # noqa: ANN401
        """The Q-criterion -trace(G G)/2, (M), from the gradient G."""
        if self.gradient is None:
            return None
        return -(self.gradient * self.gradient.swapaxes(-1, -2)).sum((-1, -2)) / 2


def output_names(outputs: str | Iterable[str]) -> list[str]:
    if isinstance(outputs, str):
        outputs = outputs.split(",")
    listed = outputs if isinstance(outputs, (tuple, list, Iterable)) else [outputs]
    return list(_checked_names(*map(str, listed)))


@functools.lru_cache
def _checked_names(*given: str) -> tuple[str, ...]:
    names = [name.strip().lower() for name in given]
    known = [*_ROW_SHAPES, *_OF_THE_GRADIENT]
    if not names or not all(name in known for name in names):
        raise ValueError(f"outputs must be some of {', '.join(known)}, not {names}")
    return tuple("gradient" if name in _OF_THE_GRADIENT else name for name in names)


def names_in(result: Result) -> list[str]:
    if not isinstance(result, Result):
        raise ValueError("out must be a Result, as in out=nbody_curl.Result(curl=array)")
    return [name for name in _ROW_SHAPES if getattr(result, name) is not None]


@functools.lru_cache
def flags(*names: str) -> int:
    return sum(1 << bit for bit, name in enumerate(_ROW_SHAPES) if name in names)


def allocate(
    names: list[str], shape: tuple[int, ...], dtype: str, allocator: _cuda.Allocator
) -> Result:
    return Result(**{name: allocator((*shape, *_ROW_SHAPES[name]), dtype) for name in names})


def views(result: Result, shape: tuple[int, ...], *, is_new: bool) -> list[_arrays.View]:
    return [
        _arrays.NONE
        if (array := getattr(result, name)) is None
        else _arrays.to_fill(f"out.{name}", array, row, shape, is_new=is_new)
        for name, row in _ROW_SHAPES.items()
    ]
