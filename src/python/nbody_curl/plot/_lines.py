"""What nbody_curl trace wrote: a Poincaré section, and the lines from three sides."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ._page import Page, panels
from ._reading import Array, Hdf5File, vectors

MOST_LINE_POINTS = 200000
MOST_CROSSINGS = 2000000


@dataclass
class Lines:
    path: Path
    points: Array
    numbers: Array  # of the line that each point is on
    crossings: Array
    crossing_numbers: Array
    axis: tuple[float, float] | None


def some_lines(file: Hdf5File, group: str, most: int) -> tuple[Array, Array]:
    """Whole lines at even intervals, with about `most` points between them."""
    points, numbers = vectors(file, f"/{group}/position")[:], file[f"{group}/line"][:]
    is_kept = numbers % max(1, -(-len(numbers) // most)) == 0
    return points[is_kept], numbers[is_kept]


def read(path: Path, file: Hdf5File) -> Lines:
    axis = (file.attrs["axis_r"], file.attrs["axis_z"]) if "axis_r" in file.attrs else None
    return Lines(
        path,
        *some_lines(file, "lines", MOST_LINE_POINTS),
        *some_lines(file, "crossings", MOST_CROSSINGS),
        axis,
    )


def colours(numbers: Array) -> list[str]:
    return [f"C{place}" for place in range(len(np.unique(numbers)))]


def section(lines: Lines) -> Figure:
    figure, (axes,) = panels(1, 1, 6, 6)
    size = float(np.clip(300 / np.sqrt(len(lines.crossings)), 0.5, 5))
    for number, colour in zip(np.unique(lines.crossing_numbers), colours(lines.crossing_numbers)):
        r, _, z = lines.crossings[lines.crossing_numbers == number].T
        axes.plot(r, z, ".", color=colour, markersize=size)
    if lines.axis:
        axes.plot(*lines.axis, "k+", markersize=10, label="magnetic axis")
        axes.legend()
    axes.set(xlabel="R", ylabel="Z", title=r"Poincaré section at $\phi$ = 0, coloured by line")
    axes.set_aspect("equal", "datalim")
    return figure


def projections(lines: Lines) -> Figure:
    figure, every_axes = panels(3, 3, 4.6, 4.6)
    paths = np.split(lines.points, np.flatnonzero(np.diff(lines.numbers)) + 1)
    for axes, pair in zip(every_axes, ([0, 1], [0, 2], [1, 2])):
        seen = [path[:, pair] for path in paths]
        axes.add_collection(LineCollection(seen, colors=colours(lines.numbers), linewidths=0.5))
        axes.autoscale()
        axes.set(xlabel="xyz"[pair[0]], ylabel="xyz"[pair[1]])
        axes.set_aspect("equal", "datalim")
    figure.suptitle("Field lines from three sides, coloured by line")
    return figure


def draw(page: Page, lines: Lines) -> None:
    page.heading(str(lines.path))
    if len(lines.crossings):
        page.picture(f"{lines.path.stem}-section", section(lines))
    else:
        page.text("No line crosses phi = 0.")
    if len(lines.points):
        page.picture(f"{lines.path.stem}-lines", projections(lines))
