"""What the figures of reports share: curves with error bars, axes that double, and legends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from matplotlib import ticker
from matplotlib.axes import Axes

from ._page import plain

MARKERS = "os^Dv<>PX*"


def doubling_axis(axes: Axes, name: str, values: Iterable[int]) -> None:
    ticks = sorted(set(values))
    axes.set_xscale("log", base=2)
    axes.set_xlabel(name)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    ticks = ticks[:: -(-len(ticks) // 9)]
    axes.set_xticks(
        ticks,
        [str(tick) for tick in ticks],
        rotation=30 * (sum(len(str(tick)) for tick in ticks) > 44),
    )
    axes.grid(alpha=0.3)


def logarithmic(axes: Axes, name: str) -> None:
    axes.set(yscale="log", ylabel=name)
    low, high = axes.get_ylim()
    if 3 * low < high < 100 * low:
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())


def curve(
    axes: Axes,
    x: Sequence[int],
    y: Sequence[float],
    name: str,
    spreads: Sequence[tuple[float, float]],
    **style: object,
) -> dict[str, object]:
    """A line, with a bar over each spread. Returns its style, for a companion to take up."""
    turn = sum(not line.get_label().startswith("_") for line in axes.lines)
    style = {"marker": MARKERS[(turn + turn // 10) % len(MARKERS)], "color": f"C{turn}", **style}
    axes.plot(x, y, label=plain(name), markersize=5, **style)
    bars = [(at, *ends) for at, ends in zip(x, spreads) if ends[0] != ends[1]]
    if bars:
        places, *ends = zip(*bars)
        axes.vlines(places, *ends, color=style["color"], linewidth=1)
        for end in ends:
            axes.scatter(places, end, marker="_", color=style["color"], linewidths=1)
    return style


def legend(axes: Axes, title: str | None = None) -> None:
    names = axes.get_legend_handles_labels()[1]
    count = len(names)
    if not title and any("M = " in name for name in names):
        title = "N sources, M field points"
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncol": 1 + (count - 1) // 22}
    axes.legend(title=title, title_fontsize="small", fontsize="small", frameon=False, **place)
