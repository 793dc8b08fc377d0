"""The figures and tables of a set of JSON reports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._page import Page, panels, plain
from ._reports import NORMS, PHASES, Run, Sweep, counted, fastest, group, label, sweeps

MARKERS = "os^Dv<>PX*"
MOST_BARS = 32


def figures(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def doubling_axis(axes: Axes, name: str, values: Iterable[int]) -> None:
    ticks = sorted(set(values))
    axes.set_xscale("log", base=2)
    axes.set_xlabel(name)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    ticks = ticks[:: -(-len(ticks) // 9)]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.grid(alpha=0.3)


def curve(axes: Axes, x: Sequence[int], y: Sequence[float | None], name: str) -> None:
    turn = len(axes.lines)
    marker = MARKERS[(turn + turn // 10) % len(MARKERS)]
    axes.plot(x, y, marker=marker, color=f"C{turn}", label=plain(name))


def legend(axes: Axes) -> None:
    count = len(axes.get_legend_handles_labels()[0])
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncol": 1 + (count - 1) // 22}
    axes.legend(fontsize="small", frameon=False, **place)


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
            curves[name if shape == "M = 1 N" else f"{name}, {shape}"] = points
    return dict(sorted(curves.items(), key=lambda item: not item[1][0].one_core))


def against_size(runs: Sequence[Run], name: str, value: Callable[[Run], float | None]) -> Figure:
    figure, (axes,) = panels(1, 1, 9, 5)
    for title, points in size_curves(runs).items():
        curve(axes, [run.sources for run in points], [value(run) for run in points], title)
        if title == "one CPU core":
            axes.lines[-1].set(color="black", linestyle="--")
    doubling_axis(axes, "sources, N", (run.sources for run in runs))
    axes.set(yscale="log", ylabel=name)
    low, high = axes.get_ylim()
    if 3 * low < high < 100 * low:
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    legend(axes)
    return figure


def against_ranks(found: Sequence[Sweep]) -> Figure:
    figure, (speedup, efficiency) = panels(2, 2, 6, 4.5)
    for sweep in found:
        first, ranks = sweep.runs[0], [run.ranks for run in sweep.runs]
        name = f"{first.label}, N = {first.sources}"
        name += f", M = {first.field_points}" if first.field_points != first.sources else ""
        # A sweep that starts above one rank is credited with the ideal up to there.
        curve(speedup, ranks, [first.ranks * value for value in sweep.speedups()], name)
        curve(efficiency, ranks, [100 * value for value in sweep.efficiencies()], name)
    counts = sorted({run.ranks for sweep in found for run in sweep.runs})
    speedup.plot(counts, counts, ":", color="black")
    efficiency.plot(counts, [100] * len(counts), ":", color="black", label="ideal")
    for axes in (speedup, efficiency):
        doubling_axis(axes, "ranks", counts)
    speedup.set_yscale("log", base=2)
    speedup.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    speedup.set(ylabel="speed-up", title=f"{found[0].kind} scaling")
    efficiency.set(ylabel="efficiency (%)", ylim=(0, 1.05 * efficiency.get_ylim()[1]))
    legend(efficiency)
    return figure


def phases(runs: Sequence[Run]) -> Figure:
    """The largest problem of each kind. Each phase is its slowest rank's, so they can overlap."""
    shown = []
    for alike in group(runs, lambda run: run.label).values():
        largest = max(run.sources for run in alike)
        shown += fastest((run for run in alike if run.sources == largest), lambda run: run.ranks)
    shown = shown[:MOST_BARS]
    figure, (axes,) = panels(1, 1, 9, 1.8 + 0.35 * len(shown))
    totals = [sum(run.seconds.get(phase, 0) for phase in PHASES) for run in shown]
    starts = [0.0] * len(shown)
    for phase in PHASES:
        shares = [100 * run.seconds.get(phase, 0) / total for run, total in zip(shown, totals)]
        axes.barh(range(len(shown)), shares, left=starts, label=phase)
        starts = [start + share for start, share in zip(starts, shares)]
    names = [
        plain(f"{run.label}, N = {run.sources}, {counted(run.ranks, 'rank')}: {total:.3g} s")
        for run, total in zip(shown, totals)
    ]
    axes.set_yticks(range(len(shown)), names)
    axes.invert_yaxis()
    axes.set(xlabel="share of the time (%)", xlim=(0, 100))
    legend(axes)
    return figure


def against_block_size(runs: Sequence[Run]) -> Figure | None:
    """None unless some problem was run with several."""
    figure, (axes,) = panels(1, 1, 9, 5)
    blocked = [run for run in runs if run.block_size and run.gflops]
    problems = group(blocked, lambda run: (run.label, run.sources, run.field_points, run.ranks))
    for (name, sources, _, ranks), alike in problems.items():
        points = sorted(fastest(alike, lambda run: run.block_size), key=lambda run: run.block_size)
        if len(points) > 1:
            title = f"{name}, N = {sources}, {counted(ranks, 'rank')}"
            curve(axes, [run.block_size for run in points], [run.gflops for run in points], title)
    if not axes.lines:
        return None
    doubling_axis(axes, "threads in a block", (run.block_size for run in blocked))
    axes.set(ylabel="gigaflops", ylim=(0, None))
    legend(axes)
    return figure


def draw_speed(page: Page, runs: Sequence[Run]) -> None:
    page.heading("Time and rate")
    page.text(
        "Time is the reports' compute time. Where several runs fall on one point, "
        "as with block sizes, the fastest is drawn."
    )
    page.picture("time", against_size(runs, "seconds", lambda run: run.compute))
    if rated := [run for run in runs if run.gflops]:
        page.picture("gigaflops", against_size(rated, "gigaflops", lambda run: run.gflops))
    every_sweep = sweeps(runs)
    for kind, stem in (("strong", "speedup"), ("weak", "weak_speedup")):
        if found := [sweep for sweep in every_sweep if sweep.kind == kind]:
            page.heading(f"{kind.capitalize()} scaling")
            page.picture(stem, against_ranks(found))
            page.table(
                ["Run", "N", "M", "Ranks", "Nodes", "Seconds", "Speed-up", "Efficiency"],
                [
                    [*identity(run), figures(run.compute), f"{speedup:.2f}", f"{efficiency:.0%}"]
                    for sweep in found
                    for run, speedup, efficiency in zip(
                        sweep.runs, sweep.speedups(), sweep.efficiencies()
                    )
                ],
            )
    page.heading("Where the time goes")
    page.picture("phases", phases(runs))
    if figure := against_block_size(runs):
        page.heading("Block size")
        page.picture("block_size", figure)


def identity(run: Run) -> list[object]:
    return [run.label, run.sources, run.field_points, run.ranks, run.nodes]


def tabulate_norms(page: Page, runs: Sequence[Run]) -> None:
    def scientific(value: float | None) -> str:
        return "not finite" if value is None else f"{value:.3e}"

    def badness(run: Run) -> float:
        error = (run.errors or {})["normalized_l2"]
        return float("inf") if error is None else float(error)

    problems = group(runs, lambda run: (run.label, run.sources, run.field_points))
    worst = [max(problems[key], key=badness) for key in sorted(problems)]
    for place, norm in enumerate(("L2", "L-infinity")):
        page.heading(f"{norm} norms")
        page.text("For each problem, of the run with the largest error.")
        header = ["Run", "N", "M", "Points compared", *map(str.capitalize, NORMS)]
        rows = []
        for run in worst:
            errors = run.errors or {}
            values = [errors[name][place] for name in NORMS]
            values += [errors["normalized_l2"]] if norm == "L2" else []
            rows.append([*identity(run)[:3], errors["points"], *map(scientific, values)])
        page.table(header + ["Normalized"] * (norm == "L2"), rows)


def draw(page: Page, runs: list[Run]) -> None:
    label(runs)
    runs.sort(key=lambda run: (run.label, run.sources, run.ranks, run.block_size))
    sums = [run for run in runs if run.seconds_per_step is None]
    if timed := [run for run in sums if run.compute > 0 and run.sources and run.field_points]:
        draw_speed(page, timed)
    if compared := [run for run in sums if run.errors]:
        tabulate_norms(page, compared)
    page.heading("Runs")
    page.table(
        ["Run", "N", "M", "Ranks", "Nodes", "Block", "Seconds", "Gigaflops", "Device", "Hosts"],
        [
            [
                *identity(run),
                run.block_size or "",
                figures(run.compute)
                if run.seconds_per_step is None
                else f"{figures(run.seconds_per_step)} a step",
                figures(run.gflops),
                run.settings["device"],
                ", ".join(run.hosts[:4]) + (", ..." if len(run.hosts) > 4 else ""),
            ]
            for run in runs
        ],
    )
    if warnings := [(run.path.name, warning) for run in runs for warning in run.warnings]:
        page.heading("Warnings")
        page.table(["Report", "Warning"], warnings)
