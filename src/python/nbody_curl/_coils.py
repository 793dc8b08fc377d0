"""The coils of a MAKEGRID file, in groups that each have a current."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _mgrid, _result
from ._result import Result
from ._solver import Solver

Array = NDArray[Any]
_SCALES = ("first", "largest")  # the columns of a table of the groups' currents


@dataclass(frozen=True, eq=False)
class Filaments:
    """Segments or circles. `pattern` is what a group's scaling starts from."""

    shape: tuple[Array, ...]
    current: Array
    pattern: Array
    group: Array

    def scaled(self, factors: Array) -> Filaments:
        current = self.pattern * factors[self.group]
        current.flags.writeable = False
        return replace(self, current=current)

    def rows(self, chosen: Array | slice) -> tuple[Array, ...]:
        return tuple(array[chosen] for array in (*self.shape, self.current))


@dataclass(frozen=True)
class Grid:
    """Of the file's namelist: RMIN, RMAX, IR, ZMIN, ZMAX, JZ and KP, unless it has a flaw."""

    numbers: tuple[float, ...]
    is_scaled: bool
    flaw: str


@dataclass(frozen=True, eq=False)
class Coils:
    """The coils that read_coils() gives. They never change; with_currents() makes a copy.

    Its fields are:
      periods  the number of field periods
      groups   the names of the groups of coils, in order of first appearance
    """

    periods: int
    groups: tuple[str, ...]
    _currents: Array = field(repr=False)
    _patterns: Array = field(repr=False)
    _segments: Filaments = field(repr=False)
    _circles: Filaments = field(repr=False)
    _grid: Grid = field(repr=False)

    @property
    def currents(self) -> Array:
        """The current of each group's first coil, in amperes."""
        view = self._currents[:, 0]
        view.flags.writeable = False
        return view

    @property
    def segments(self) -> tuple[Array, ...]:
        """The arrays start, end and current, as Solver.set_segments() takes them."""
        return self._segments.rows(slice(None))

    @property
    def circles(self) -> tuple[Array, ...]:
        """The arrays center, normal, radius and current, as Solver.set_circles() takes them."""
        return self._circles.rows(slice(None))

    def filaments_of(self, group: int) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        """The segments and the circles of one group, counting from 0."""
        group = range(len(self.groups))[group]
        segments, circles = self._segments, self._circles
        return segments.rows(segments.group == group), circles.rows(circles.group == group)

    def with_currents(self, currents: ArrayLike) -> Coils:
        """The same coils, with each group scaled so that its first coil carries its current."""
        wanted = np.asarray(currents, dtype=float)
        if wanted.shape != (len(self.groups),) or not np.isfinite(wanted).all():
            raise ValueError(
                f"currents must be {len(self.groups)} finite numbers, one for each group of coils, "
                f"not {currents!r}"
            )
        return self._carrying(wanted, "first")

    def _carrying(self, currents: Array, scale: str) -> Coils:
        given = self._patterns[:, _SCALES.index(scale)]
        for index in np.flatnonzero((given == 0) & (currents != 0)):
            raise ValueError(
                f"the first coil of the group {self.groups[index]!r} has no current to scale, "
                "though others have; give it one in the file"
            )
        factors = currents / np.where(given == 0, 1, given)
        return replace(
            self,
            _currents=self._patterns * factors[:, None],
            _segments=self._segments.scaled(factors),
            _circles=self._circles.scaled(factors),
        )

    def _each_field(
        self, points: ArrayLike, outputs: str | Iterable[str], options: dict[str, Any]
    ) -> Iterator[Result]:
        if options.get("comm") is not None:
            raise ValueError(
                "comm cannot go with the groups' fields; give each rank its own points"
            )
        names = _result.output_names(outputs)
        with Solver(**{"magnetic": True, **options}) as solver:
            solver.set_field(np.asarray(points))
            for group in range(len(self.groups)):
                segments, circles = self.filaments_of(group)
                solver.set_segments(*segments)
                solver.set_circles(*circles)
                yield solver.evaluate(names)

    def group_fields(
        self,
        points: ArrayLike,
        outputs: str | Iterable[str] = "curl",
        **options: Any,  # noqa: ANN401
    ) -> Result:
        """Each group's field for one ampere in its first coil, with the groups as the first axis.

        np.tensordot(currents, result.curl, 1) is then B in tesla. `options` are those of Solver.
        """
        unit = self.with_currents(np.ones(len(self.groups)))
        each = list(unit._each_field(points, outputs, options))
        names = _result.names_in(each[0])
        return Result(**{name: np.stack([getattr(one, name) for one in each]) for name in names})

    def write_mgrid(
        self,
        path: str | os.PathLike[str],
        r: Sequence[float] | None = None,
        z: Sequence[float] | None = None,
        planes: int | None = None,
        *,
        mode: str | None = None,
        scale: str | None = None,
        potential: bool = True,
        force: bool = False,
        **options: Any,  # noqa: ANN401
    ) -> Array:
        """Writes the file that VMEC reads, and gives the EXTCUR that stands for these currents.

        r and z are each (first, last, count). Without them and `planes`, the grid and the mode are
        those of the file's &MGRID_NLI. mode is "raw" (the default) or "scaled", and scale "first"
        or "largest", as in the program. Only `force` replaces a file that is no earlier mgrid.
        """
        if r is None and z is None and planes is None:
            if self._grid.flaw:
                raise ValueError(f"{self._grid.flaw}; mend that, or give r, z and planes")
            numbers = self._grid.numbers
            mode = mode or ("scaled" if self._grid.is_scaled else "raw")
        elif r is None or z is None or planes is None or len(r) != 3 or len(z) != 3:
            raise ValueError("give r=(first, last, count), z likewise, and planes; or none of them")
        else:
            numbers = (*r, *z, planes)
        if mode not in (None, "raw", "scaled") or scale not in (None, *_SCALES):
            raise ValueError('mode must be "raw" or "scaled", and scale "first" or "largest"')
        is_scaled, ones = mode == "scaled", np.ones(len(self.groups))
        differing = np.flatnonzero(self._patterns[:, 0] != self._patterns[:, 1])
        if is_scaled and not scale and differing.size:
            name = self.groups[differing[0]]
            raise ValueError(
                f"the first coil of the group {name!r} is not its strongest; say "
                'which EXTCUR stands for, with scale="first" (as VMEC++) or "largest" (as MAKEGRID)'
            )
        currents = self._currents[:, _SCALES.index(scale or "first")].copy()
        summed = self._carrying(ones, scale or "first") if is_scaled else self
        layout = _mgrid.Layout(numbers, self.periods, self.groups, currents, is_scaled)
        outputs = ["curl", "potential"] if potential else ["curl"]
        fields = summed._each_field(layout.points(), outputs, options)
        _mgrid.write(Path(path), layout, outputs, fields, force=force)
        return currents if is_scaled else ones
