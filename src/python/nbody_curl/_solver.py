"""The solver, and the one-call sum built on it."""

# ruff: noqa: ANN401
from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _cuda, _derivatives, _dlpack, _library, _options, _result
from ._arrays import ArrayLike, View
from ._derivatives import Derivatives
from ._errors import SolverWarning, ToleranceError
from ._handle import Handle, from_c, to_c
from ._library import core
from ._options import Option
from ._result import Result

if TYPE_CHECKING:
    from ._coils import Coils

_FACT_TYPES = _library.column("facts", "type")
# Rounding a result to float32 costs up to 6e-8, which must be a small part of the tolerance.
_TIGHTEST_FOR_FLOAT32 = 1e-6


class Solver:
    """Holds options, sources, field points and a device, so that repeated sums are cheap.

    It copies the arrays that it is given. Use it in a `with` block, or call close().

    The keywords are the options of nbody_curl.h, and any others go to the library as they are.
    Those that are None keep their default. Besides them:

      comm      an mpi4py communicator: each rank then gives its share of the sources and its own
                field points, and making, evaluating and closing the solver are collective
      stream    the CUDA stream in whose order device arrays are used; by default their own
      progress  called during a long sum with the fraction done; it may raise to stop the sum

    Bad input raises ValueError, a failing or absent device RuntimeError. The solver stays usable.
    """

    __doc__ = _options.documented("options", __doc__)

    def __init__(
        self,
        *,
        backend: str | None = None,
        device: int | str | Sequence[int] | None = None,
        precision: str | None = None,
        kernel: str | None = None,
        core_size: float | None = None,
        epsilon: float | None = None,
        scale: float | None = None,
        magnetic: bool | None = None,
        periodic: str | Sequence[float] | None = None,
        wall: str | None = None,
        method: str | None = None,
        tolerance: float | None = None,
        leaf_size: int | None = None,
        block_size: int | None = None,
        no_tensor_cores: bool | None = None,
        threads: int | None = None,
        distribute: str | None = None,
        reproducible: bool | None = None,
        memory_limit: float | str | None = None,
        evaluations: int | None = None,
        comm: object = None,
        stream: object = None,
        progress: Callable[[float], object] | None = None,
        **options: Option,
    ) -> None:
        if progress is not None and not callable(progress):
            raise ValueError("progress must be a function of the fraction done")
        self._handle = Handle(progress)
        # The count of the sources and the shape of the field points (None: at the sources). Each
        # comes with the allocator that puts results where those arrays were.
        self._sources: tuple[int, _cuda.Allocator] = (0, np.empty)
        self._field: tuple[tuple[int, ...], _cuda.Allocator] | None = None
        self._segments: tuple[int, _cuda.Allocator] = (0, np.empty)
        self._coils: Coils | None = None
        self._share = slice(None)  # of the filaments of coils, which every rank has whole
        self._library_stream: int | None = None  # what nbc_set_stream was last given
        self.set_stream(stream)
        core_size = _options.either_core(core_size, epsilon)
        self.set_options(**_options.given("options", locals(), options))
        if comm is not None:
            self._join(comm)

    def __enter__(self) -> Solver:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the device and the memory now, not when the solver is collected."""
        self._handle.close()

    def _join(self, comm: Any) -> None:
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
            raise ValueError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
        if not mpi.Is_initialized() or mpi.Is_finalized():
            raise ValueError("comm was given, but MPI is not running")
        self._handle.call(_library.mpi().nbc_mpi_set_fortran_communicator, comm.py2f())
        self._handle.on_mpi.set()
        self._share = slice(comm.rank, None, comm.size)

    def set_options(self, **options: Option) -> None:
        """Changes options, in the order given. None means "auto"."""
        for name, value in options.items():
            self._handle.call(core.nbc_set_option, to_c(name), to_c(_options.as_text(name, value)))

    def set_stream(self, stream: object) -> None:
        """Sets the CUDA stream: CuPy's, torch's, or an integer handle. None: the arrays' own."""
        self._stream_handle = None if stream is None else _cuda.stream_handle(stream)
        self._stream = stream  # kept alive, as its handle is valid no longer than it is

    def _pass(self, function: Callable[..., int], counts: Sequence[int], *views: View) -> None:
        """Calls function(solver, *counts, *arrays) in the order of the right stream."""
        with self._handle.lock:
            stream = _arrays.stream_after(views, self._stream_handle)
            if stream != self._library_stream:
                self._library_stream = None  # in case Ctrl-C comes before it is noted
                self._handle.call(core.nbc_set_stream, stream)
                self._library_stream = stream
            self._handle.call(function, *counts, *[view.array for view in views])

    def set_sources(
        self,
        positions: ArrayLike,
        strengths: ArrayLike,
        core_size: ArrayLike | None = None,
        *,
        epsilon: ArrayLike | None = None,
    ) -> None:
        """Sets the particles, whose positions and strengths are (N, 3).

        core_size (alias: epsilon) is (N), or one number, which sets the option of that name.
        """
        core_given = _options.either_core(core_size, epsilon)
        position = _arrays.to_read("positions", positions)
        strength = _arrays.to_read("strengths", strengths, rows=position.rows)
        cores = _arrays.NONE
        one_core = _options.is_number(core_given)
        if one_core and not 0 <= float(core_given) < np.inf:
            raise ValueError(f"core_size must be a finite number, 0 or more, not {core_given}")
        if core_given is not None and not one_core:
            cores = _arrays.to_read("core_size", core_given, (), position.rows)
        with self._handle.lock:
            self._pass(core.nbc_set_sources, [position.rows], position, strength, cores)
            if one_core:
                self.set_options(core_size=core_given)
            self._sources = position.rows, position.allocator()

    def set_strengths(self, strengths: ArrayLike) -> None:
        """Replaces the particles' strengths, (N, 3)."""
        strength = _arrays.to_read("strengths", strengths)
        self._pass(core.nbc_set_strengths, [strength.rows], strength)

    def set_segments(
        self,
        start: ArrayLike,
        end: ArrayLike,
        strength: ArrayLike,
        core_size: ArrayLike | None = None,
    ) -> None:
        """Sets the straight filaments, from start to end, (K, 3) each.

        strength and the wire radius core_size are (K), or one number for all.
        """
        first = _arrays.to_read("start", start)
        last = _arrays.to_read("end", end, rows=first.rows)
        current = _arrays.per_row("strength", strength, first.rows)
        wire = _arrays.NONE
        if core_size is not None:
            wire = _arrays.per_row("core_size", core_size, first.rows)
        with self._handle.lock:
            self._pass(core.nbc_set_segments, [first.rows], first, last, current, wire)
            self._segments = first.rows, first.allocator()
            self._coils = None

    def set_circles(
        self, center: ArrayLike, normal: ArrayLike, radius: ArrayLike, strength: ArrayLike
    ) -> None:
        """Sets thin circular filaments, right-handed about their normals.

        center and normal are (C, 3). radius and strength are (C), or one number for all.
        """
        middle = _arrays.to_read("center", center)
        axis = _arrays.to_read("normal", normal, rows=middle.rows)
        size = _arrays.per_row("radius", radius, middle.rows)
        current = _arrays.per_row("strength", strength, middle.rows)
        self._pass(core.nbc_set_circles, [middle.rows], middle, axis, size, current)
        self._coils = None

    def set_coils(self, coils: Coils) -> None:
        """Replaces all filaments with the coils that read_coils() gave.

        It sets the option `magnetic`, so results are in tesla. With a communicator, every rank
        gives the same coils.
        """
        with self._handle.lock:
            self.set_segments(*(array[self._share] for array in coils.segments))
            self.set_circles(*(array[self._share] for array in coils.circles))
            self.set_options(magnetic=True)
            self._coils = coils

    def set_currents(self, currents: ArrayLike) -> None:
        """Changes the currents of set_coils(): one for each group, that of its first coil."""
        with self._handle.lock:
            if self._coils is None:
                raise ValueError("set_coils must come before set_currents")
            self.set_coils(
                self._coils.with_currents(np.asarray(_dlpack.on_host("currents", currents)))
            )

    def set_field(self, points: ArrayLike | None) -> None:
        """Sets the field points, (..., 3), whose shape the results take. None: at the sources."""
        with self._handle.lock:
            if points is None:
                self._handle.call(core.nbc_set_field_at_sources)
                self._field = None
            else:
                field, shape = _arrays.points("field", points)
                self._pass(core.nbc_set_field, [field.rows], field)
                self._field = shape, field.allocator()

    def set_systems(self, sizes: ArrayLike | None) -> None:
        """Divides the particles into consecutive independent systems. None undoes it."""
        size = _arrays.integers("sizes", [] if sizes is None else sizes)
        self._handle.call(core.nbc_set_systems, size.size, size.ctypes.data)

    def prepare(self, outputs: str | Iterable[str] = "curl") -> None:
        """Starts the device and builds kernels now, so that the first evaluation need not."""
        self._handle.call(core.nbc_prepare, _result.flags(*_result.output_names(outputs)))

    def evaluate(
        self, outputs: str | Iterable[str] | None = None, *, out: Result | None = None
    ) -> Result:
        """Runs the sum, and returns a Result.

        `outputs` names some of curl (the default), potential, gradient, vorticity, q_criterion.
        New arrays are in the `result_precision`, or float64 for a tolerance under 1e-6, and on the
        GPU if the field points were given as a CuPy or torch array there. A JAX array, on the CPU
        or a GPU, gives JAX arrays on the same device.
        With `out`, its arrays are filled instead.
        """
        filled = None if out is None else _result.names_in(out)
        names = _result.output_names((filled or "curl") if outputs is None else outputs)
        if filled is not None and set(filled) != set(names):
            raise ValueError(f"out has arrays for {filled}, but the outputs are {names}")
        with self._handle.lock:
            self._handle.call(core.nbc_prepare, _result.flags(*names))
            rows = int(self.fact("field_points"))
            shape, allocator = self._field or ((rows,), self._sources[1])
            if math.prod(shape) != rows:  # Ctrl-C cut set_field short; the library fills `rows`
                shape = (rows,)
            is_new = out is None
            if out is None:
                is_tight = 0 < float(self.fact("tolerance")) < _TIGHTEST_FOR_FLOAT32
                is_double = is_tight or self.fact("result_precision") == "double"
                dtype = "float64" if is_double else "float32"
                out = _result.allocate(names, shape, dtype, allocator)
            try:
                self._pass(core.nbc_evaluate, [], *_result.views(out, shape, is_new=is_new))
            except ToleranceError as error:
                error.result = out
                raise
            for text in self.warnings:
                warnings.warn(text, SolverWarning, stacklevel=2)
        return out

    def evaluate_reference(
        self, outputs: str | Iterable[str] = "curl", *, rows: ArrayLike | None = None
    ) -> Result:
        """Runs the sum by a plain double-precision loop, at all field points or those in `rows`."""
        names = _result.output_names(outputs)
        chosen = None if rows is None else _arrays.integers("rows", rows)
        with self._handle.lock:
            shape = self._field[0] if self._field else (self._sources[0],)
            if chosen is not None:
                shape = chosen.shape
            result = _result.allocate(names, shape, "float64", np.empty)
            arrays = [view.array for view in _result.views(result, shape, is_new=True)]
            address = None if chosen is None else chosen.ctypes.data
            self._handle.call(core.nbc_evaluate_reference, math.prod(shape), address, *arrays)
        return result

    def adjoint(
        self,
        curl: ArrayLike | None = None,
        potential: ArrayLike | None = None,
        *,
        by: str | Iterable[str] | None = None,
        out: Derivatives | None = None,
    ) -> Derivatives:
        """Returns the Derivatives of a scalar loss with respect to the solver's data.

        `curl` and `potential` are the loss's derivatives with respect to those outputs.
        `by` names some of positions, strengths, starts, ends, currents and field. By default they
        are those of the particles and segments that were set; under MPI, give every rank the same.
        With `out` instead, its arrays are filled.
        """
        with self._handle.lock:
            sources = (self._sources[0],), self._sources[1]
            segments = (self._segments[0],), self._segments[1]
            places = {"sources": sources, "segments": segments, "field": self._field or sources}
            is_new = out is None
            if out is None:
                if by is None and self._handle.on_mpi.is_set():
                    raise ValueError("under MPI, give every rank the same `by`")
                self.prepare()
                dtype = "float64" if self.fact("result_precision") == "double" else "float32"
                out = _derivatives.allocate(by, places, dtype)
            elif by is not None:
                raise ValueError("give `by` or `out`, not both")
            shape = places["field"][0]
            seeds = _derivatives.seeds(shape, curl=curl, potential=potential)
            for kind, views in _derivatives.views(out, places, is_new=is_new).items():
                self._pass(getattr(core, f"nbc_adjoint_{kind}"), [], *seeds, *views)
        return out

    def measure_rate(self) -> float:
        """Measures this device's interactions a second, as last prepared, to share out work."""
        return self._handle.number(core.nbc_measure_rate)

    def fact(self, name: str) -> str | float:
        """One value that describes the last prepare() or evaluate(); see nbc_get_text."""
        if _FACT_TYPES.get(name) == "text":
            return self._handle.text(core.nbc_get_text, to_c(name))
        value = self._handle.number(core.nbc_get_number, to_c(name))
        return int(value) if _FACT_TYPES.get(name) == "integer" else value

    @property
    def facts(self) -> dict[str, str | float]:
        """The facts of the last sum, by name: what ran, where, how accurately, and how long."""
        known = _library.column("facts", "known")
        with self._handle.lock:
            return {name: self.fact(name) for name in known if known[name] == "prepared"}

    @property
    def warnings(self) -> list[str]:
        """The warnings of the last prepare() or evaluate(). The latter also issues them."""
        with self._handle.lock:
            texts: list[str] = []
            while text := self._handle.invoke(core.nbc_warning, len(texts)):
                texts.append(from_c(text))
            return texts


def curl(
    positions: ArrayLike,
    strengths: ArrayLike,
    field: ArrayLike | None = None,
    kernel: str | None = None,
    core_size: ArrayLike = 0.0,
    *,
    epsilon: ArrayLike | None = None,
    systems: ArrayLike | None = None,
    **options: Any,
) -> Any:
    """Returns the velocity or magnetic field of particles, in one call.

    positions and strengths are (N, 3). The result has the shape of `field`, the field points
    (..., 3), which default to the particles. `systems` is as in Solver.set_systems().
    core_size is one number, or one for each source. `options` are those of Solver.
    """
    with Solver(kernel=kernel, **options) as solver:
        solver.set_sources(positions, strengths, core_size, epsilon=epsilon)
        solver.set_field(field)
        solver.set_systems(systems)
        return solver.evaluate().curl
