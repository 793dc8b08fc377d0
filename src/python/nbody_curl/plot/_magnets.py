"""Coils files and mgrid files, with their fields in tesla."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ._field import ARROWS, arrows, color_bar, color_scale, magnitude
from ._page import Page, panels, plain
from ._reading import Array, InputError, reading

CELLS = 100  # along a side of a plane through the coils
MOST_PLANES, MOST_NAMED_GROUPS = 4, 10
OBLIQUE = np.array([[0.87, -0.5, 0], [0.25, 0.43, 0.87]])  # across and up the page


@dataclass
class Plane:
    """Points and B, each (up, across, 3), with the components in the order across, up, out."""

    title: str
    labels: tuple[str, str]
    points: Array
    field: Array


@dataclass
class Magnets:
    path: Path
    summary: str
    header: list[str]
    groups: list[list[str]]  # each starts with its number and name
    planes: list[Plane]
    wires: list[Array]  # for each group, (K, 2, 3); none for an mgrid file


def lattice(across: Array, up: Array) -> Array:
    return np.stack([*np.meshgrid(across, up), np.zeros((len(up), len(across)))], axis=-1)


def wires_of(segments: tuple[Array, ...], circles: tuple[Array, ...]) -> Array:
    """A coils file's circles are all about the z axis."""
    angle = np.linspace(0, 2 * np.pi, 181)
    spokes = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    rings = [center + radius * spokes for center, radius in zip(circles[0], circles[2])]
    ends = [segments[:2], *((ring[:-1], ring[1:]) for ring in rings)]
    return np.concatenate([np.stack(pair, axis=1) for pair in ends])


def read_coils(path: Path) -> Magnets:
    try:
        from .._coils_file import read_coils as parse
        from .._solver import Solver

        with reading(path):
            coils = parse(path)
    except (ImportError, RuntimeError) as error:
        raise InputError(f"cannot read the coils file {path}: {error}") from error
    wires = [wires_of(*coils.filaments_of(group)) for group in range(len(coils.groups))]
    points = np.concatenate(wires).reshape(-1, 3)
    low, high = points.min(axis=0), points.max(axis=0)
    middle, margin = (low + high) / 2, 0.1 * (high - low).max() or 1
    x, y, z = (np.linspace(a - margin, b + margin, CELLS) for a, b in zip(low, high))
    planes = []
    with Solver(backend="cpu") as solver:
        solver.set_coils(coils)
        for up, order in (y, [0, 1, 2]), (z, [0, 2, 1]):
            flat, out = lattice(x, up), order[2]
            level = middle[out] if abs(middle[out]) > 0.1 * margin else 0
            solver.set_field((flat + np.array([0, 0, level]))[..., order])
            title, labels = f"{'xyz'[out]} = {level:.4g} m", ("x (m)", f"{'xyz'[order[1]]} (m)")
            planes.append(Plane(title, labels, flat, solver.evaluate().curl[..., order]))
    groups = [
        [str(index + 1), name, f"{current:.9g}"]
        for index, (name, current) in enumerate(zip(coils.groups, coils.currents))
    ]
    summary = f"{len(coils.segments[0])} segments and {len(coils.circles[0])} circles."
    return Magnets(path, summary, ["Group", "Name", "First coil (A)"], groups, planes, wires)


def read_mgrid(path: Path) -> Magnets:
    import netCDF4

    with reading(path), netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        file.set_auto_chartostring(False)
        variables = file.variables
        count, periods = (int(variables[name][...]) for name in ("nextcur", "nfp"))
        total, nz, nr = variables["br_001"].shape
        r, z = (
            np.linspace(float(variables[f"{axis}min"][...]), float(variables[f"{axis}max"][...]), n)
            for axis, n in (("r", nr), ("z", nz))
        )
        is_raw = variables["mgrid_mode"][...].tobytes().upper().startswith(b"R")
        extcur = np.ones(count) if is_raw else variables["raw_coil_cur"][...].reshape(count)
        names = variables["coil_group"][...].reshape(count, -1)
        planes = []
        for k in sorted({total * i // MOST_PLANES for i in range(MOST_PLANES)}):
            field = np.zeros((nz, nr, 3))
            for group, current in enumerate(extcur):
                parts = [variables[f"b{letter}_{group + 1:03d}"][k] for letter in "rzp"]
                field += current * np.stack(parts, axis=-1)
            title = f"phi = {360 * k / (total * max(periods, 1)):.4g} degrees"
            planes.append(Plane(title, ("R (m)", "Z (m)"), lattice(r, z), field))
    groups = [
        [str(index + 1), name.tobytes().decode(errors="replace").strip("\0 "), f"{current:.9g}"]
        for index, (name, current) in enumerate(zip(names, extcur))
    ]
    summary = (
        f"A {'raw' if is_raw else 'scaled'} mgrid of {nr} x {nz} x {total} points in one of "
        f"{periods} periods. The field is drawn for these EXTCUR."
    )
    return Magnets(path, summary, ["Group", "Name", "EXTCUR"], groups, planes, [])


def read(path: Path) -> Magnets | None:
    """None unless the file's content is that of a coils file or an mgrid file."""
    with reading(path), path.open("rb") as file:
        start = file.read(1 << 16)
    if start.startswith(b"CDF") or (start.startswith(b"\x89HDF") and path.suffix == ".nc"):
        return read_mgrid(path)
    # Without its zero bytes, UTF-16 reads the same.
    if re.search(rb"(?im)(^|\r)\s*begin[ \t,]+filament", start.replace(b"\0", b"")):
        return read_coils(path)
    return None


def draw_wires(axes: Axes, magnets: Magnets) -> None:
    for index, (wires, group) in enumerate(zip(magnets.wires, magnets.groups)):
        label = plain(f"{group[0]}: {group[1]}")
        lines = LineCollection(wires @ OBLIQUE.T, color=f"C{index % 10}", linewidth=1, label=label)
        axes.add_collection(lines)
    axes.autoscale()
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    axes.set_title("the coils, by group")
    if len(magnets.groups) <= MOST_NAMED_GROUPS:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0.05), ncol=3, fontsize="small")


def draw_planes(figure: Figure, every_axes: list[Axes], planes: list[Plane]) -> None:
    sizes = [magnitude(plane.field, 2) for plane in planes]
    scale = color_scale(np.concatenate([size.ravel() for size in sizes]))
    for axes, plane, size in zip(every_axes, planes, sizes):
        across, up = plane.points[0, :, 0], plane.points[:, 0, 1]
        mesh = axes.pcolormesh(across, up, size, norm=scale, shading="nearest")
        rise, step = (-(-count // 20) for count in size.shape)
        few = (slice(rise // 2, None, rise), slice(step // 2, None, step))
        arrows(axes, plane.points[few].reshape(-1, 3), plane.field[few].reshape(-1, 3), (0, 1), "w")
        axes.set(title=plane.title, xlabel=plane.labels[0], ylabel=plane.labels[1], aspect="equal")
    color_bar(figure, mesh, every_axes, "B", "T")


def draw(page: Page, magnets: Magnets) -> None:
    page.heading(magnets.path.name)
    page.text(magnets.summary)
    page.table(magnets.header, magnets.groups)
    figure, every_axes = panels(len(magnets.planes) + bool(magnets.wires), 4, 4.8, 4.6)
    if magnets.wires:
        draw_wires(every_axes.pop(0), magnets)
    draw_planes(figure, every_axes, magnets.planes)
    figure.suptitle(plain(magnets.path.name))
    # In coils.w7x it is the ending that tells the machine.
    page.picture(magnets.path.name.removesuffix(".nc").replace(".", "_"), figure, ARROWS)
