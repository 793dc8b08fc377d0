"""A result's field: along a line, on the planes of a grid, or at scattered points."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from ._page import Page, panels, plain
from ._reading import Array, Rows, sample

# Each output's title, symbol and unit; and those in a result that mu0 has scaled.
OUTPUTS = {
    "curl": ("V = curl A", "V", ""),
    "potential": ("vector potential", "A", ""),
    "gradient": ("gradient of V", "grad V", ""),
    "vorticity": ("vorticity", "curl V", ""),
    "q_criterion": ("Q-criterion", "Q", ""),
    "force": ("force on a unit length", "f", "N/m"),
}
MAGNETIC = {
    "curl": ("magnetic field", "B", "T"),
    "potential": ("vector potential", "A", "T m"),
    "gradient": ("gradient of B", "grad B", "T/m"),
    "vorticity": ("curl of B", "curl B", "T/m"),
    "q_criterion": ("Q-criterion of B", "Q", "T^2/m^2"),
}
ROW_SHAPES = {"gradient": (3, 3), "q_criterion": ()}  # of those that are no vectors
ARROWS = "Arrows show the direction; a short one points out of the plane."
MU0 = 4e-7 * np.pi
PLANES = ((0, 1), (0, 2), (1, 2))
MOST_ARROWS = 250
MOST_CELLS = 512  # along a side


@dataclass
class Field:
    """What will be drawn of one output: planes of a grid, else a sample of its points."""

    path: Path
    output: str
    count: int
    position: Array
    values: Array
    planes: list[tuple[Array, Array]]
    title: str
    name: str
    unit: str

    @property
    def length_unit(self) -> str:
        """A value in SI units implies lengths in metres. Any others are the user's own."""
        return "m" if self.unit else ""


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def run_length(position: Rows, stride: int, columns: list[int]) -> int:
    """Of every stride-th row, how many at the start agree in these coordinates."""
    low, high = 1, len(position) // stride
    while low < high:
        middle = (low + high) // 2
        if (position[middle * stride][columns] == position[0][columns]).all():
            low = middle + 1
        else:
            high = middle
    return low


def grid_planes(position: Rows, values: Rows) -> list[tuple[Array, Array]]:
    """The middle planes, if the points are a grid with x fastest. Only they are read."""
    nx = run_length(position, 1, [1, 2])
    ny = run_length(position, nx, [2])
    nz, rest = divmod(len(position), nx * ny)
    counts, strides = (nx, ny, nz), (1, nx, nx * ny)
    planes = []
    for across, up in PLANES:
        if rest or min(counts[across], counts[up]) < 2:
            continue
        normal = 3 - across - up
        step, rise = (-(-counts[axis] // MOST_CELLS) for axis in (across, up))
        middle = counts[normal] // 2 * strides[normal]
        lines = [
            slice(start, start + counts[across] * strides[across], step * strides[across])
            for start in range(middle, middle + counts[up] * strides[up], rise * strides[up])
        ]
        points = np.array([position[line] for line in lines], dtype=float)
        x, y, z = (points[..., axis] for axis in (across, up, normal))
        lattice = (x == x[0]).all() and (y == y[:, :1]).all() and (z == z[0, 0]).all()
        if not lattice or not all(
            abs(np.sign(np.diff(t)).sum()) == len(t) - 1 for t in (x[0], y[:, 0])
        ):
            return []
        planes.append((points, np.array([values[line] for line in lines], dtype=float)))
    return planes


def read(path: Path, output: str, position: Rows, values: Rows, scale: float = 1) -> Field:
    shape = (len(position), *ROW_SHAPES.get(output, (3,)))
    if values.shape != shape:
        raise ValueError(f"/result/{output} has shape {values.shape}, not {shape}")
    planes = grid_planes(position, values) if len(position) > 3 else []
    points, there = sample(position), sample(values)
    placed = np.isfinite(points).all(axis=1)
    words = (OUTPUTS | MAGNETIC if np.allclose(scale, MU0, atol=0) else OUTPUTS)[output]
    return Field(path, output, len(position), points[placed], there[placed], planes, *words)


def magnitude(values: Array, leading: int = 1) -> Array:
    """NaN where it is not finite."""
    size = np.hypot.reduce(values.reshape(*values.shape[:leading], -1), axis=-1)
    return np.where(np.isfinite(size), size, np.nan)


def color_scale(sizes: Array) -> colors.Normalize:
    """Logarithmic if the values span decades, and not set by the few that lie next to a source."""
    positive = sizes[sizes > 0]
    if not positive.size:
        return colors.Normalize(0, 1)
    low, high = np.percentile(positive, [2, 99.5])
    if high > 30 * low:
        return colors.LogNorm(max(low, 1e-6 * high), high, clip=True)
    return colors.Normalize(0, max(high, 1.5 * low))  # the top colour alone is faint on white


def shades(values: Array, leading: int = 1) -> Array:
    """What the colour shows: a scalar with its sign, or else the magnitude."""
    if values.ndim == leading:
        return np.where(np.isfinite(values), values, np.nan)
    return magnitude(values, leading)


def coloring(shown: Array, *, is_signed: bool) -> dict[str, object]:
    if not is_signed:
        return {"norm": color_scale(shown)}
    sizes = abs(shown[abs(shown) > 0])
    high = np.percentile(sizes, 99.5) if sizes.size else 1
    return {"norm": colors.Normalize(-high, high), "cmap": "coolwarm"}


def color_bar(
    figure: Figure, drawn: ScalarMappable, beside: list[Axes], name: str, unit: str = ""
) -> None:
    """A pointed end says that values lie beyond the scale."""
    low, high = drawn.get_clim()
    label = with_unit(name if low < 0 else f"|{name}|", unit)
    shown = [
        one.get_array() for axes in beside for one in axes.collections if one.norm is drawn.norm
    ]
    is_under = any(np.any(values < low) for values in shown)
    is_over = any(np.any(values > high) for values in shown)
    ends = [["neither", "max"], ["min", "both"]][is_under][is_over]
    bar = figure.colorbar(drawn, ax=beside, label=label, shrink=0.8, extend=ends)
    # Over so few decades, the powers of ten alone may give a single label.
    if isinstance(drawn.norm, colors.LogNorm) and high < 1000 * low:
        bar.locator = ticker.LogLocator(subs=(1, 2, 5))
        bar.formatter = ticker.StrMethodFormatter("{x:g}")


def name_axes(axes: Axes, across: int, up: int, points: Array, adjustable: str, unit: str) -> None:
    axes.set(xlabel=with_unit("xyz"[across], unit), ylabel=with_unit("xyz"[up], unit))
    width, height = (np.ptp(points[..., axis]) for axis in (across, up))
    if width < 8 * height and height < 8 * width:
        axes.set_aspect("equal", adjustable)


def arrows(axes: Axes, points: Array, values: Array, plane: tuple[int, int], color: str) -> None:
    """Of unit vectors, so that a short arrow points out of the plane. Draw the colours first."""
    size = magnitude(values)
    # Far below the colours' scale, as outside a vortex's core, a direction is only rounding.
    kept = size > 1e-6 * axes.collections[0].norm.vmax
    directions = values[kept] / size[kept, None]
    components = [array[:, axis] for array in (points[kept], directions) for axis in plane]
    axes.quiver(*components, color=color, pivot="middle", scale=24, width=0.003)


def draw_planes(field: Field, name: str) -> Figure:
    figure, every_axes = panels(len(field.planes), 3, 5.4, 4.6)
    sizes = [shades(values, 2) for _, values in field.planes]
    style = coloring(np.concatenate(sizes, axis=None), is_signed=field.values.ndim == 1)
    for axes, (points, values), size in zip(every_axes, field.planes, sizes):
        across, up = (
            int(np.argmax(other != points[0, 0])) for other in (points[0, 1], points[1, 0])
        )
        x, y = points[0, :, across], points[:, 0, up]
        mesh = axes.pcolormesh(x, y, size, shading="nearest", **style)
        if field.values.ndim == 2:
            rise, step = (-(-count // 20) for count in size.shape)
            few = (slice(rise // 2, None, rise), slice(step // 2, None, step))
            arrows(axes, points[few].reshape(-1, 3), values[few].reshape(-1, 3), (across, up), "w")
        name_axes(axes, across, up, points, "box", field.length_unit)
        normal = 3 - across - up
        axes.set_title(f"{'xyz'[normal]} = {points[0, 0, normal]:.4g} {field.length_unit}".strip())
    color_bar(figure, mesh, every_axes, name, field.unit)
    return figure


def draw_line(field: Field, name: str, axis: int) -> Figure:
    figure, (axes,) = panels(1, 1, 8, 4.5)
    order = np.argsort(field.position[:, axis])
    along, values = field.position[order, axis], field.values[order]
    marker = "o" if len(along) < 30 else ""
    if values.ndim == 2:
        axes.plot(along, magnitude(values), color="0.75", linewidth=4, marker=marker)
        axes.plot(along, values, marker=marker)
        axes.legend(["magnitude", *(f"{letter} component" for letter in "xyz")])
    else:
        axes.plot(along, shades(values), marker=marker)
    fixed = [
        f"{letter} = {value:.4g} {field.length_unit}".strip()
        for letter, value in zip("xyz", field.position[0])
        if letter != "xyz"[axis]
    ]
    axes.set(
        title=", ".join(fixed),
        xlabel=with_unit("xyz"[axis], field.length_unit),
        ylabel=with_unit(f"|{name}|" if values.ndim == 3 else name, field.unit),
    )
    axes.grid(alpha=0.3)
    return figure


def draw_points(
    position: Array, values: Array, name: str, unit: str = "", length_unit: str = ""
) -> Figure:
    """Three views, with the largest values on top."""
    figure, every_axes = panels(3, 3, 4.8, 4.4)
    size = shades(values)
    order, style = np.argsort(abs(size)), coloring(size, is_signed=values.ndim == 1)
    area = min(25.0, max(2.0, 20000 / len(position)))
    for axes, (across, up) in zip(every_axes, PLANES):
        x, y = position[order, across], position[order, up]
        dots = axes.scatter(x, y, s=area, c=size[order], linewidths=0, **style)
        if values.ndim == 2:
            few = sample(position, MOST_ARROWS // 3), sample(values, MOST_ARROWS // 3)
            arrows(axes, *few, (across, up), "black")
        name_axes(axes, across, up, position, "datalim", length_unit)
    color_bar(figure, dots, every_axes, name, unit)
    return figure


def draw(page: Page, field: Field) -> None:
    page.heading(f"{field.path.name}: {field.output}")
    if not len(field.position):
        page.text("There are no field points.")
        return
    name, spans = field.name, np.ptp(field.position, axis=0)
    is_line = not field.planes and np.count_nonzero(spans) <= 1
    if field.planes:
        figure, shown = draw_planes(field, name), "on a grid, whose middle planes are drawn"
    else:
        shown = f"of which {len(field.position)} are drawn"
        if is_line:
            figure = draw_line(field, name, int(np.argmax(spans)))
        else:
            figure = draw_points(field.position, field.values, name, field.unit, field.length_unit)
    figure.suptitle(plain(f"{field.path.name}: {field.title}"))
    page.text(f"{field.count} field points, {shown}.")
    if lost := np.count_nonzero(np.isnan(magnitude(field.values))):
        page.text(f"The value is not finite at {lost} of {len(field.values)} points looked at.")
    stem = field.path.stem + ("" if field.output == "curl" else f"_{field.output}")
    page.picture(stem, figure, ARROWS if field.values.ndim == 2 and not is_line else "")
