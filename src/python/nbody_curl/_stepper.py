"""Time stepping on a solver's device."""

from __future__ import annotations

import ctypes
import math
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _arrays, _cuda, _options, _outside
from ._arrays import ArrayLike
from ._errors import SolverWarning
from ._handle import to_c
from ._library import column, core
from ._options import Option
from ._solver import Solver

# A run's history is the facts that a stepper also takes as options.
_HISTORY = [
    name for name in column("stepper_facts", "type") if name in column("stepper_options", "type")
]


@dataclass(frozen=True, eq=False)
class State:
    """A copy of a stepper's particles.

    It has positions (N, 3), with strengths (N, 3) and core_size (N), or else velocities (N, 3).
    They are float64. Vortices also have ids (N) and static (N), on the host, and there are the
    tracers (T, 3). `history` is what Stepper() takes in order to go on with the same run.
    """

    positions: Any
    strengths: Any = None
    core_size: Any = None
    velocities: Any = None
    history: Mapping[str, float] = field(default_factory=dict)
    ids: Any = None
    static: Any = None
    tracers: Any = None


class Stepper:
    """Moves particles through time, on the solver's device and with its options and systems.

    The vortex model moves the solver's sources, and the ballistic one those of set_ballistic().
    The keywords are the stepper's options in nbody_curl.h, with the free stream as one vector.
    Those that are None keep their default. `history` is that of the state() which the particles
    come from, and overrides `step`.
    """

    __doc__ = _options.documented("stepper_options", __doc__)

    def __init__(
        self,
        solver: Solver,
        *,
        model: str | None = None,
        formulation: str | None = None,
        relaxation: float | None = None,
        viscosity: float | None = None,
        freestream: Sequence[float] | None = None,
        remesh: float | str | None = None,
        remesh_every: int | None = None,
        remesh_cutoff: float | None = None,
        max_drift: float | None = None,
        launch: str | None = None,
        copy_back: bool | None = None,
        step: int | None = None,
        history: Mapping[str, float] | None = None,
        **options: Option,
    ) -> None:
        if not isinstance(solver, Solver):
            raise ValueError(f"a stepper needs a Solver, not a {type(solver).__name__}")
        self._solver, self._handle = solver, solver._handle
        self._is_vortex = True
        self._ballistic_allocator: _cuda.Allocator = np.empty
        self._tracer_allocator: _cuda.Allocator = np.empty
        self._outside: object = None
        pointer = ctypes.c_void_p()
        with self._handle.lock:
            self._handle.call(core.nbc_stepper_create, ctypes.byref(pointer))
            self._pointer = pointer.value or 0
            self._handle.steppers.add(self._pointer)
        self._finalizer = weakref.finalize(
            self, self._handle.dropped_steppers.append, self._pointer
        )
        self.set_options(freestream=freestream)
        self.set_options(**_options.given("stepper_options", locals(), options))
        self.set_options(**(history or {}))

    def __reduce__(self) -> str:
        raise TypeError("a stepper cannot be copied or pickled: save its state() instead")

    def _own(self, function: Callable[..., int]) -> Callable[..., int]:
        """A function of this stepper, as one that the solver's handle can call."""
        return lambda _solver, *arguments: function(self._pointer, *arguments)

    def _number(self, name: str) -> float:
        return self._handle.number(self._own(core.nbc_stepper_get_number), to_c(name))

    def set_options(self, **options: Option | Sequence[float]) -> None:
        """Changes options, in the order given."""
        for name, value in options.items():
            if name == "freestream":
                x, y, z = _arrays.vector(name, (0, 0, 0) if value is None else value)
                self.set_options(freestream_x=x, freestream_y=y, freestream_z=z)
                continue
            text = _options.as_text(name, value)
            self._handle.call(self._own(core.nbc_stepper_set_option), to_c(name), to_c(text))
            if name.strip().lower() == "model":
                self._is_vortex = text.strip().lower() == "vortex"

    def set_ballistic(self, positions: ArrayLike, velocities: ArrayLike) -> None:
        """Gives the ballistic model its particles; both arrays are (N, 3)."""
        position = _arrays.to_read("positions", positions)
        velocity = _arrays.to_read("velocities", velocities, rows=position.rows)
        give = self._own(core.nbc_stepper_set_ballistic)
        self._solver._pass(give, [position.rows], position, velocity)
        self._ballistic_allocator = position.allocator()

    def set_boxes(
        self, half_width: ArrayLike | None = None, acceleration: ArrayLike | None = None
    ) -> None:
        """Gives each of the solver's S systems a box, for the ballistic model.

        half_width is (S) and acceleration (S, 3), also where S is 1. None means 1 and 0.
        """
        widths, pulls, rows = _arrays.NONE, _arrays.NONE, None
        if half_width is not None:
            widths = _arrays.to_read("half_width", half_width, ())
            rows = widths.rows
        if acceleration is not None:
            pulls = _arrays.to_read("acceleration", acceleration, rows=rows)
            rows = pulls.rows
        self._solver._pass(self._own(core.nbc_stepper_set_boxes), [rows or 0], widths, pulls)

    def add(
        self,
        positions: ArrayLike,
        strengths: ArrayLike,
        core_size: ArrayLike | None = None,
        *,
        static: bool = False,
    ) -> npt.NDArray[np.int64]:
        """Appends particles, and returns their ids. Static ones act, but neither move nor change.

        core_size is (N), one number, or None for the solver's. Under MPI all ranks must call it.
        """
        position = _arrays.to_read("positions", positions)
        strength = _arrays.to_read("strengths", strengths, rows=position.rows)
        cores = _arrays.NONE
        if core_size is not None:
            cores = _arrays.per_row("core_size", core_size, position.rows)
        if not isinstance(static, (bool, np.bool_)):
            raise ValueError("static is True or False for all that one call adds")
        first = ctypes.c_int64()

        def add(_solver: int, *arguments: object) -> int:
            return int(core.nbc_stepper_add(self._pointer, *arguments, int(static), first))

        with self._handle.lock:
            self._solver._pass(add, [position.rows], position, strength, cores)
            self._recount()
        return np.arange(position.rows, dtype=np.int64) + first.value

    def remove(self, mask: ArrayLike) -> None:
        """Removes the particles where `mask`, (N), is true. Under MPI all ranks must call it."""
        with self._handle.lock:
            rows = np.flatnonzero(_arrays.mask("mask", mask, self.count)).astype(np.int64)
            self._handle.call(self._own(core.nbc_stepper_remove), rows.size, rows.ctypes.data)
            self._recount()

    def set_ids(self, ids: ArrayLike, static: ArrayLike | None = None) -> None:
        """Gives the solver's sources ids, (N), and says which of them are static."""
        numbers = _arrays.integers("ids", ids)
        flags = np.zeros(numbers.size, np.int32)
        if static is not None:
            flags[:] = _arrays.mask("static", static, numbers.size)
        give = self._own(core.nbc_stepper_set_ids)
        self._handle.call(give, numbers.size, numbers.ctypes.data, flags.ctypes.data)

    def set_tracers(self, positions: ArrayLike) -> None:
        """Sets the tracers, (T, 3): passive points that the flow carries along."""
        position = _arrays.to_read("positions", positions)
        self._solver._pass(self._own(core.nbc_stepper_set_tracers), [position.rows], position)
        self._tracer_allocator = position.allocator()

    def set_outside(self, function: _outside.Outside | None) -> None:
        """Adds an outside velocity to the flow.

        function(positions, time) returns the velocity (N, 3) and its gradient (N, 3, 3).
        Either may be broadcast. gradient[i, a, b] is dU_a/dx_b. None removes it.
        """
        callback = _outside.callback(function, self._handle.raised)
        with self._handle.lock:
            self._handle.call(self._own(core.nbc_stepper_set_outside), callback, None)
            self._outside = callback  # kept alive for the library

    def _recount(self) -> None:
        if self._is_vortex:
            self._solver._sources = self.count, self._solver._sources[1]

    @property
    def count(self) -> int:
        """How many particles this rank has."""
        return int(self._number("particles"))

    def advance(self, dt: float, steps: int = 1) -> None:
        """Takes `steps` steps. If it raises, the state is that after the last whole step.

        A drift beyond max_drift raises ToleranceError. Zero steps test for it at once.
        """
        if not _options.is_number(dt):
            raise ValueError(f"dt must be a number, not {dt!r}")
        count = int(_arrays.integers("steps", [steps])[0])
        with self._handle.lock:
            try:
                self._handle.call(self._own(core.nbc_stepper_advance), float(dt), count)
            finally:
                self._recount()
            for text in self._solver.warnings:
                warnings.warn(text, SolverWarning, stacklevel=2)

    @property
    def step(self) -> int:
        """The number of the current step."""
        return int(self._number("step"))

    def _wake(self, rows: int) -> dict[str, Any]:
        ids, static = np.empty(rows, np.int64), np.empty(rows, np.int32)
        get_ids = self._own(core.nbc_stepper_get_ids)
        self._handle.call(get_ids, rows, ids.ctypes.data, static.ctypes.data)
        count = int(self._number("tracers"))
        tracers = self._tracer_allocator((count, 3), "float64")
        view = _arrays.to_fill("tracers", tracers, (3,), count)
        self._solver._pass(self._own(core.nbc_stepper_get_tracers), [count], view)
        return {"ids": ids, "static": static != 0, "tracers": tracers}

    def state(self) -> State:
        """A copy of this rank's particles: all that a run needs in order to go on."""
        with self._handle.lock:
            rows = int(self._number("particles"))
            numbers = {name: self._number(name) for name in _HISTORY}
            allocate = self._solver._sources[1] if self._is_vortex else self._ballistic_allocator
            shapes = {"positions": (3,), "strengths": (3,), "core_size": ()}
            if not self._is_vortex:
                shapes = {"positions": (3,), "velocities": (3,)}
            arrays = {name: allocate((rows, *row), "float64") for name, row in shapes.items()}
            views = [_arrays.to_fill(name, arrays[name], row, rows) for name, row in shapes.items()]
            views += [_arrays.NONE] * (3 - len(views))
            self._solver._pass(self._own(core.nbc_stepper_get_state), [rows], *views)
            if self._is_vortex:
                arrays |= self._wake(rows)
        history = {name: value for name, value in numbers.items() if not math.isnan(value)}
        history["began_single"] = bool(numbers["began_single"])
        return State(**arrays, history=history)

    def diagnostics(self) -> dict[str, Any]:
        """Returns a dict of sums over all ranks' particles.

        They are strength, impulse and angular_impulse (three each), energy, enstrophy, particles
        and helicity, and for gaussian-erf flow_energy and flow_enstrophy; or in the ballistic
        model, kinetic_energy.
        """
        sums = (ctypes.c_double * 15)()
        self._handle.call(self._own(core.nbc_stepper_diagnostics), len(sums), sums)
        if not self._is_vortex:
            return {"kinetic_energy": sums[0]}
        vectors = zip(("strength", "impulse", "angular_impulse"), np.reshape(sums[:9], (3, 3)))
        names = ("energy", "enstrophy", "particles", "helicity", "flow_energy", "flow_enstrophy")
        scalars = dict(zip(names[: 4 if math.isnan(sums[13]) else 6], sums[9:]))
        return {**dict(vectors), **scalars, "particles": int(scalars["particles"])}
