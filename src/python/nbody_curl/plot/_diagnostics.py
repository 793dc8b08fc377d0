"""diagnostics.csv: each quantity against time."""

from __future__ import annotations

import re
from pathlib import Path

from matplotlib.figure import Figure

from ._page import Page, panels, plain
from ._reading import Array

NAMES = {"strength": "total strength", "particles": "number of particles"}


def against_time(columns: dict[str, Array]) -> Figure:
    """A vector's components share a panel."""
    quantities: dict[str, list[str]] = {}
    for name in list(columns)[2:]:
        quantities.setdefault(re.sub(r"_[xyz]$", "", name), []).append(name)
    figure, every_axes = panels(len(quantities), 3, 4.6, 3.2)
    marker = "." if len(columns["time"]) < 30 else ""
    for axes, (quantity, names) in zip(every_axes, quantities.items()):
        for name in names:
            axes.plot(columns["time"], columns[name], marker=marker, label=name[-1])
        axes.set(xlabel="time", ylabel=plain(NAMES.get(quantity, quantity.replace("_", " "))))
        # An offset in the corner makes a conserved quantity look as if it were near zero.
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid(alpha=0.3)
        if len(names) > 1:
            axes.legend(title="component")
    return figure


def draw(page: Page, path: Path, columns: dict[str, Array]) -> None:
    page.heading(str(path))
    if not len(columns["time"]):
        page.text("It has no rows yet.")
        return
    page.picture(path.stem, against_time(columns))
    page.table(
        ["Quantity", "First", "Last", "Largest change"],
        [
            [name, f"{values[0]:.9g}", f"{values[-1]:.9g}", f"{abs(values - values[0]).max():.3g}"]
            for name, values in columns.items()
        ],
    )
