"""What nbody_curl.torch and nbody_curl.jax share: a sum as a function of named arrays."""

# ruff: noqa: ANN401
from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _options
from ._derivatives import Derivatives
from ._result import Result
from ._solver import Solver

Arrays = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Sum:
    """Its arrays are named as their Derivatives are, and may include core_size."""

    output: str
    systems: Any
    options: dict[str, Any]

    def _solver(self, arrays: Arrays, stream: Any) -> Solver:
        solver = Solver(**({"stream": stream} | self.options))
        cores = arrays.get("core_size")
        if "positions" in arrays:
            solver.set_sources(arrays["positions"], arrays["strengths"], cores)
        else:
            solver.set_segments(arrays["starts"], arrays["ends"], arrays["currents"], cores)
        solver.set_field(arrays.get("field"))
        solver.set_systems(self.systems)
        return solver

    def forward(self, arrays: Arrays, out: Any, stream: object = None) -> None:
        with self._solver(arrays, stream) as solver:
            solver.evaluate(out=Result(**{self.output: out}))

    def backward(self, arrays: Arrays, seed: Any, out: Arrays, stream: object = None) -> None:
        with self._solver(arrays, stream) as solver:
            solver.adjoint(**{self.output: seed}, out=Derivatives(**out))


def refuse_core_size(differentiated: list[str]) -> None:
    if "core_size" in differentiated:
        raise NotImplementedError("there is no derivative by core_size: give it as a constant")


def refuse_complex(name: str, array: Any) -> None:
    if "complex" in str(array.dtype):
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")


def result_shape(arrays: Arrays) -> tuple[int, ...]:
    return tuple(arrays["field" if "field" in arrays else "positions"].shape)


def result_dtype(total: Sum, arrays: Arrays) -> str:
    places = [arrays[name] for name in ("positions", "starts", "ends", "field") if name in arrays]
    has_doubles = any("float64" in str(array.dtype) for array in places)
    return "float64" if has_doubles or total.options.get("precision") == "double" else "float32"


class Functions:
    """The public functions of a package, over its way to apply a Sum to arrays."""

    def __init__(self, apply: Callable[[Sum, Arrays], Any]) -> None:
        self._apply = apply

    def _sum(self, output: str, arrays: Arrays, options: dict[str, Any]) -> Any:
        cores = _options.either_core(arrays.pop("core_size"), options.pop("epsilon", None))
        if "positions" in arrays and _options.is_number(cores):
            options["core_size"] = cores
        else:
            arrays["core_size"] = cores
        systems = options.pop("systems", None)
        for name, value in options.items():
            parts = value if isinstance(value, Sequence) else [value]
            if any(hasattr(part, "requires_grad") or hasattr(part, "aval") for part in parts):
                raise NotImplementedError(f"there is no derivative by {name}: give it as a number")
        given = {name: array for name, array in arrays.items() if array is not None}
        return self._apply(Sum(output, systems, options), given)

    def curl(
        self,
        positions: Any,
        strengths: Any,
        field: Any = None,
        kernel: str | None = None,
        core_size: Any = None,
        **options: Any,
    ) -> Any:
        """As nbody_curl.curl, and differentiable by the positions, strengths and field points."""
        arrays = {"positions": positions, "strengths": strengths, "field": field}
        return self._sum("curl", arrays | {"core_size": core_size}, options | {"kernel": kernel})

    def potential(
        self,
        positions: Any,
        strengths: Any,
        field: Any = None,
        kernel: str | None = None,
        core_size: Any = None,
        **options: Any,
    ) -> Any:
        """The vector potential, with the arguments and the derivatives of curl()."""
        arrays = {"positions": positions, "strengths": strengths, "field": field}
        return self._sum(
            "potential", arrays | {"core_size": core_size}, options | {"kernel": kernel}
        )

    def segments(
        self,
        starts: Any,
        ends: Any,
        currents: Any,
        field: Any,
        core_size: Any = None,
        output: str = "curl",
        **options: Any,
    ) -> Any:
        """The curl or the potential of segments, differentiable by the first four arguments."""
        if output not in ("curl", "potential"):
            raise ValueError(f"output must be curl or potential, not {output!r}")
        if field is None:
            raise ValueError("segments need field points")
        arrays = {"starts": starts, "ends": ends, "currents": currents, "field": field}
        return self._sum(output, arrays | {"core_size": core_size}, options)
