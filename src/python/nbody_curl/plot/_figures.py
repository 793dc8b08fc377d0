"""The figures of a set of JSON reports."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._axes import curve, doubling_axis, legend, logarithmic
from ._page import panels, plain
from ._reports import OTHER, PHASES, Run, Sweep, compute_time, counted, fastest, group, whole_time

MOST_BARS = 32
RATE = "gigaflops, at 29 operations a pair"
TITLES = {
    "strong": "Strong scaling",
    "weak": "Weak scaling in the field points",
    "growing": "Weak scaling in sources and field points",
}
WHOLE = {"linestyle": "--", "markerfacecolor": "none"}


def size_curves(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """A curve for each rank count, of problems of one shape; a lone core comes first."""
    curves = {}
    for alike in group(runs, lambda run: (run.label, run.ranks, run.nodes)).values():
        first = alike[0]
        name = f"{first.label}, {counted(first.ranks, 'rank')}"
        name += f" on {first.nodes} nodes" if first.nodes > 1 else ""
        if all(run.one_core for run in alike):
            name = first.label.removesuffix(", 1 thread").replace("cpu", "one CPU core", 1)
        by_shape = group(alike, lambda run: f"M = {run.field_points / run.sources:g} N")
        by_count = group(alike, lambda run: f"M = {run.field_points}")
        for shape, points in min(by_shape, by_count, key=len).items():
            points = sorted(fastest(points, lambda run: run.sources), key=lambda run: run.sources)
            if len(points) == 1 and shape != "M = 1 N":  # M = 1000 reads better than M = 0.244141 N
                shape = f"M = {points[0].field_points}"
            curves[name if shape == "M = 1 N" else f"{name}, {shape}"] = points
    return dict(sorted(curves.items(), key=lambda item: not item[1][0].one_core))


def against_size(runs: Sequence[Run], name: str, value: Callable[[Run], float]) -> Figure:
    figure, (axes,) = panels(1, 1, 9, 5)
    for title, points in size_curves(runs).items():
        style: dict[str, object] = {}
        if title == "one CPU core":
            style = {"color": "black", "linestyle": "--"}
        spreads = [run.spread(value) for run in points]
        sizes = [run.sources for run in points]
        curve(axes, sizes, [value(run) for run in points], title, spreads, **style)
    noun = "sources" if runs[0].steps is None else "particles"
    doubling_axis(axes, f"{noun}, N", (run.sources for run in runs))
    logarithmic(axes, name)
    legend(axes)
    return figure


def sweep_name(sweep: Sweep) -> str:
    first = sweep.runs[0]
    if sweep.kind == "growing":
        return f"{first.label}, N = {first.sources // first.ranks} a rank"
    if sweep.kind == "weak":
        return f"{first.label}, N = {first.sources}, M = {first.field_points // first.ranks} a rank"
    points = f", M = {first.field_points}" if first.field_points != first.sources else ""
    return f"{first.label}, N = {first.sources}{points}"


def draw_sweep(axes: Axes, sweep: Sweep, scales: Sequence[float]) -> None:
    """Its speed-ups, each times its scale: from the compute time, and dashed from the whole."""
    ranks = [run.ranks for run in sweep.runs]
    name, style = sweep_name(sweep), dict[str, object]()
    for time in [compute_time, whole_time][: 1 + sweep.has_whole_times]:
        values = [scale * gain for scale, gain in zip(scales, sweep.speedups(time))]
        spreads = []
        for scale, run in zip(scales, sweep.runs):
            best, worst = (scale * sweep.gain(run, seconds, time) for seconds in run.spread(time))
            spreads.append((worst, best))
        style = curve(axes, ranks, values, name, spreads, **style) | WHOLE
        name = f"_{name}, whole"  # the underscore keeps it out of the legend


def against_ranks(found: Sequence[Sweep]) -> Figure:
    figure, (speedup, efficiency) = panels(2, 2, 6, 4.5)
    for sweep in found:
        # A sweep that starts above one rank is credited with the ideal up to there.
        first = sweep.runs[0].ranks
        draw_sweep(speedup, sweep, [first] * len(sweep.runs))
        draw_sweep(efficiency, sweep, [100 * first / run.ranks for run in sweep.runs])
    counts = sorted({run.ranks for sweep in found for run in sweep.runs})
    speedup.plot(counts, counts, ":", color="black")
    efficiency.plot([], [], color="0.4", label="from the compute time")
    if any(sweep.has_whole_times for sweep in found):
        efficiency.plot([], [], "--", color="0.4", label="from the whole time")
    efficiency.plot(counts, [100] * len(counts), ":", color="black", label="ideal")
    for axes in (speedup, efficiency):
        doubling_axis(axes, "ranks", counts)
    speedup.set_yscale("log", base=2)
    speedup.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    speedup.set(ylabel="speed-up", title=TITLES[found[0].kind])
    efficiency.set(ylabel="efficiency (%)", ylim=(0, 1.05 * efficiency.get_ylim()[1]))
    legend(efficiency)
    return figure


def largest(runs: Sequence[Run]) -> list[Run]:
    """The largest problem that each kind of run had on each number of ranks."""
    shown = []
    for alike in group(runs, lambda run: (run.label, run.ranks)).values():
        shown.append(max(alike, key=lambda run: (run.sources, run.field_points, -run.compute)))
    return sorted(shown, key=lambda run: (run.label, run.ranks))[:MOST_BARS]


def run_name(run: Run) -> str:
    return plain(f"{run.label}, N = {run.sources}, {counted(run.ranks, 'rank')}")


def phase_bars(axes: Axes, shown: Sequence[Run], names: Sequence[str]) -> None:
    """A group of bars for each phase, with one bar for each run."""
    width = 0.8 / len(shown)
    for turn, run in enumerate(shown):
        places = [place + (turn + 0.5) * width - 0.4 for place in range(len(names))]
        heights = [run.seconds.get(phase, 0) for phase in names]
        hatch = ["", "//", "..", "xx"][turn // 10]
        axes.bar(places, heights, width, label=run_name(run), color=f"C{turn}", hatch=hatch)
        if len(run.repeats) > 1:
            times = [[repeat.seconds.get(phase, 0) for repeat in run.repeats] for phase in names]
            axes.vlines(places, [*map(min, times)], [*map(max, times)], color="black", linewidth=1)
    axes.set_xticks(range(len(names)), names)
    axes.set(xlabel="phase", ylabel="time (s)")
    axes.grid(axis="y", alpha=0.3)
    legend(axes, "run")


def phases(runs: Sequence[Run]) -> Figure:
    """Each phase is its slowest rank's, so they can overlap."""
    shown = largest(runs)
    names = [*PHASES, OTHER]
    figure, (shares_axes, seconds_axes) = panels(2, 1, 11, max(3, 1.2 + 0.3 * len(shown)))
    totals = [sum(run.seconds.get(phase, 0) for phase in names) for run in shown]
    starts = [0.0] * len(shown)
    # Not the colours of the runs below, which would then mean two things.
    for phase, color in zip(names, colormaps["Set2"].colors):
        shares = [100 * run.seconds.get(phase, 0) / total for run, total in zip(shown, totals)]
        shares_axes.barh(range(len(shown)), shares, left=starts, label=phase, color=color)
        starts = [start + share for start, share in zip(starts, shares)]
    titles = [f"{run_name(run)}: {total:.3g} s" for run, total in zip(shown, totals)]
    shares_axes.set_yticks(range(len(shown)), titles)
    shares_axes.invert_yaxis()
    shares_axes.set(xlabel="share of the time (%)", xlim=(0, 100))
    legend(shares_axes, "phase")
    phase_bars(seconds_axes, shown, names)
    figure.set_figwidth(13)
    return figure


def memory(runs: Sequence[Run]) -> Figure | None:
    """None unless the reports say."""
    shown = largest([run for run in runs if run.peak_bytes])
    if not shown:
        return None
    figure, (axes,) = panels(1, 1, 9, 1.5 + 0.35 * len(shown))
    peaks = [[peak / 1e6 for peak in run.peak_bytes] for run in shown]
    axes.barh(range(len(shown)), [*map(max, peaks)], color="C0", alpha=0.4, label="the largest")
    rows = [row for row, ranks in enumerate(peaks) for _ in ranks]
    each = [peak for ranks in peaks for peak in ranks]
    axes.scatter(each, rows, marker="|", s=150, color="black", label="each rank")
    axes.set_yticks(range(len(shown)), [run_name(run) for run in shown])
    axes.invert_yaxis()
    axes.set(xlabel="peak host memory of a rank (MB)", xlim=(0, 1.05 * max(each)))
    legend(axes)
    return figure


def gigaflops(run: Run) -> float:
    return run.gflops or 0.0


def against_block_size(runs: Sequence[Run]) -> Figure | None:
    """None unless some problem was run with several."""
    figure, (axes,) = panels(1, 1, 9, 5)
    blocked = [run for run in runs if run.block_size and run.gflops]
    problems = group(blocked, lambda run: (run.label, run.sources, run.field_points, run.ranks))
    for alike in problems.values():
        points = sorted(fastest(alike, lambda run: run.block_size), key=lambda run: run.block_size)
        if len(points) > 1:
            first = points[0]
            title = f"{first.label}, N = {first.sources}, {counted(first.ranks, 'rank')}"
            sizes = [run.block_size for run in points]
            spreads = [run.spread(gigaflops) for run in points]
            curve(axes, sizes, [gigaflops(run) for run in points], title, spreads)
    if not axes.lines:
        return None
    doubling_axis(axes, "threads in a block", (run.block_size for run in blocked))
    axes.set(ylabel=RATE, ylim=(0, 1.05 * axes.get_ylim()[1]))
    legend(axes)
    return figure


def against_norms(runs: Sequence[Run]) -> Figure | None:
    """The errors by size and ranks. None unless they are of several sizes, and can be drawn."""

    def l2(run: Run) -> float:
        return float((run.errors or {}).get("normalized_l2") or 0)

    def largest_error(run: Run) -> float:
        errors = run.errors or {}
        scale = errors["reference"][1]
        return float((errors["difference"][1] or 0) / scale) if scale else 0

    drawn = [run for run in runs if l2(run) and largest_error(run)]
    if len({run.sources for run in drawn}) < 2:
        return None
    figure, both = panels(2, 2, 6, 4.5)
    for axes, value, norm in zip(both, (l2, largest_error), ("L2", "L-infinity")):
        for title, points in size_curves(drawn).items():
            curve(axes, [run.sources for run in points], [*map(value, points)], title, [])
        doubling_axis(axes, "sources, N", (run.sources for run in drawn))
        logarithmic(axes, f"normalized {norm} error")
    legend(both[1])
    return figure
