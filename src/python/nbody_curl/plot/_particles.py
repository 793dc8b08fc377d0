"""Particles: one file of them, or the snapshots of a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from ._field import ARROWS, color_bar, color_scale, draw_points, magnitude
from ._page import SIGNATURE, Page, panels, plain
from ._reading import Array, Hdf5File, sample, vectors

MOST_PARTICLES = 5000
MOST_FRAMES = 100
MOST_TRACKS = 16
MOMENTS = 6
DEPTH = 0.25  # how far the third axis leans into the picture


@dataclass
class Snapshot:
    path: Path
    step: int
    time: float
    count: int
    quantity: str  # strength or velocity
    position: Array
    values: Array
    ids: list[float] | None = None


def read(path: Path, file: Hdf5File) -> Snapshot:
    if "sources" not in file:
        raise ValueError("it has neither /result nor /sources")
    position = vectors(file, "/sources/position")
    quantity = "strength" if "/sources/strength" in file else "velocity"
    values = vectors(file, f"/sources/{quantity}", like=position)
    step, time = (np.asarray(file.attrs.get(name, 0)).item() for name in ("step", "time"))
    points = sample(position, MOST_PARTICLES)
    if not np.isfinite(points).all():
        raise ValueError("/sources/position holds a value that is not finite")
    there = sample(values, MOST_PARTICLES)
    ids = sample(file["/sources/id"], MOST_PARTICLES).tolist() if "/sources/id" in file else None
    return Snapshot(path, int(step), float(time), len(position), quantity, points, there, ids)


def keeps_particles(snapshots: Sequence[Snapshot]) -> bool:
    """Whether a row is the same particle throughout. Remeshing may keep their count, but no id."""
    first = snapshots[0]
    return all(
        snapshot.count == first.count and snapshot.ids == first.ids for snapshot in snapshots
    )


def evenly(snapshots: Sequence[Snapshot], most: int) -> list[Snapshot]:
    places = np.linspace(0, len(snapshots) - 1, min(most, len(snapshots)))
    return [snapshots[round(place)] for place in places]


class View:
    """One oblique view of a whole run, with its longest extent across the page."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        low = np.min([snapshot.position.min(axis=0) for snapshot in snapshots], axis=0)
        high = np.max([snapshot.position.max(axis=0) for snapshot in snapshots], axis=0)
        extent = high - low
        self.across = int(np.argmax(extent)) if extent.max() > 1.2 * extent[0] else 0
        self.up, self.depth = sorted({0, 1, 2} - {self.across}, key=lambda axis: -extent[axis])
        self.middle = (low + high)[self.depth] / 2
        seen = np.concatenate([self.project(snapshot.position) for snapshot in snapshots])
        margin = 0.04 * extent.max() or 1.0
        self.limits = np.array([seen.min(axis=0) - margin, seen.max(axis=0) + margin]).T
        width, height = np.ptp(self.limits, axis=1)
        self.shape = max(0.25, min(1.0, float(height / width)))
        self.area = min(14.0, max(2.0, 3000 / len(snapshots[0].position)))

    @property
    def key(self) -> str:
        across, depth = "xyz"[self.across], "xyz"[self.depth]
        return f"The view is oblique: a step in {depth} shows as {DEPTH} of a step in {across}."

    def project(self, position: Array) -> Array:
        lean = DEPTH * (position[..., self.depth] - self.middle)
        return np.stack([position[..., self.across] + lean, position[..., self.up]], axis=-1)

    def frame(self, axes: Axes) -> None:
        axes.set(xlim=self.limits[0], ylim=self.limits[1], aspect="equal")
        axes.set(xlabel="xyz"[self.across], ylabel="xyz"[self.up])

    def dots(self, axes: Axes, snapshot: Snapshot, **style: object) -> PathCollection:
        return axes.scatter(*self.project(snapshot.position).T, s=self.area, linewidths=0, **style)


def caption(snapshot: Snapshot) -> str:
    return f"step {snapshot.step}, time {snapshot.time:.6g}"


def moments(snapshots: Sequence[Snapshot], view: View) -> Figure:
    shown = evenly(snapshots, MOMENTS)
    figure, every_axes = panels(len(shown), 3 if view.shape > 0.7 else 2, 5, 1 + 4 * view.shape)
    scale = color_scale(np.concatenate([magnitude(snapshot.values) for snapshot in shown]))
    for axes, snapshot in zip(every_axes, shown):
        dots = view.dots(axes, snapshot, c=magnitude(snapshot.values), norm=scale)
        view.frame(axes)
        axes.set_title(caption(snapshot))
    color_bar(figure, dots, every_axes, shown[0].quantity)
    return figure


def origin_colors(snapshots: Sequence[Snapshot], view: View) -> dict[str, object]:
    """A particle keeps the colour of where it started, which tells rings and layers apart."""
    return {"c": snapshots[0].position[:, view.across], "cmap": "coolwarm"}


def tracks(snapshots: Sequence[Snapshot], view: View) -> Figure:
    figure, (axes,) = panels(1, 1, 9, 0.9 + 7 * view.shape)
    paths = np.array([sample(snapshot.position, MOST_TRACKS) for snapshot in snapshots])
    axes.plot(*np.moveaxis(view.project(paths), -1, 0), color="0.8", linewidth=0.5, zorder=0)
    shown = evenly(snapshots, MOMENTS)
    for snapshot in shown:
        view.dots(axes, snapshot, **origin_colors(snapshots, view))
    view.frame(axes)
    times = ", ".join(f"{snapshot.time:.4g}" for snapshot in shown)
    axes.set_title(f"times {times}; coloured by {'xyz'[view.across]} at the start, blue to red")
    return figure


def animation(page: Page, snapshots: Sequence[Snapshot], view: View) -> None:
    from PIL import Image  # matplotlib depends on it

    figure, (axes,) = panels(1, 1, 6.4, 1 + 5 * view.shape)
    is_kept = keeps_particles(snapshots)
    color = f"{'xyz'[view.across]} at the start, blue to red"
    color = color if is_kept else f"|{snapshots[0].quantity}|, purple to yellow"
    page.sign(figure, f"{view.key} Colour is {color}.")
    canvas = FigureCanvasAgg(figure)
    dots = view.dots(axes, snapshots[0], animated=True, **origin_colors(snapshots, view))
    if not is_kept:
        dots.set_cmap("viridis")
        dots.set_norm(color_scale(np.concatenate([magnitude(each.values) for each in snapshots])))
    title = axes.set_title(caption(snapshots[0]), animated=True)
    view.frame(axes)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    frames = []
    for snapshot in evenly(snapshots, MOST_FRAMES):
        canvas.restore_region(background)
        dots.set_offsets(view.project(snapshot.position))
        if not is_kept:
            dots.set_array(magnitude(snapshot.values))
        title.set_text(caption(snapshot))
        axes.draw_artist(dots)
        axes.draw_artist(title)
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())[..., :3]))
    milliseconds = max(50, min(500, 5000 // len(frames)))
    frames[0].save(
        page.show("animation", ".gif"),
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=milliseconds,
        loop=0,
        comment=SIGNATURE,
    )


def draw(page: Page, snapshots: list[Snapshot], *, animate: bool) -> None:
    snapshots.sort(key=lambda snapshot: snapshot.step)
    snapshots = [snapshot for snapshot in snapshots if snapshot.count] or snapshots[:1]
    first, last = snapshots[0], snapshots[-1]
    is_kept = keeps_particles(snapshots)
    if not is_kept and any(snapshot.ids is None for snapshot in snapshots):
        for snapshot in snapshots:  # they are not of one run
            draw(page, [snapshot], animate=False)
        return
    page.heading(first.path.name if first is last else f"Snapshots in {first.path.parent}")
    page.text(f"{first.count} particles, of which {len(first.position)} are drawn.")
    if not first.count:
        return
    if first is last:
        figure = draw_points(first.position, first.values, first.quantity)
        figure.suptitle(plain(f"{first.path.name}: {caption(first)}"))
        page.picture(first.path.stem, figure, ARROWS)
        return
    page.text(f"{len(snapshots)} snapshots, from {caption(first)} to {caption(last)}.")
    view = View(snapshots)
    page.picture("snapshots", moments(snapshots, view), view.key)
    if is_kept:
        page.picture("tracks", tracks(snapshots, view), f"{view.key} Grey lines are paths.")
    else:
        page.text(f"The particles change, and end as {last.count}, so no tracks are drawn.")
    if animate:
        animation(page, snapshots, view)
