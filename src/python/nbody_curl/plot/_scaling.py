"""The page of a set of JSON reports: its figures, and the tables beside them."""

from __future__ import annotations

from collections.abc import Sequence

from ._figures import (
    MOST_BARS,
    RATE,
    TITLES,
    against_block_size,
    against_norms,
    against_ranks,
    against_size,
    gigaflops,
    memory,
    phases,
)
from ._page import Page
from ._provenance import describe, listed, reports_of, sign
from ._reports import (
    NORMS,
    Run,
    Sweep,
    compute_time,
    fastest,
    group,
    label,
    merge_repeats,
    sweeps,
    whole_time,
)

SWEEP_FILES = {"strong": "speedup", "weak": "weak_speedup", "growing": "weak_sources_speedup"}


def figures(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def sweep_rows(sweep: Sweep) -> list[list[object]]:
    rows = [identity(run) for run in sweep.runs]
    for time in compute_time, whole_time:
        if time is whole_time and not sweep.has_whole_times:
            return [[*row, "", "", ""] for row in rows]
        results = zip(rows, sweep.runs, sweep.speedups(time), sweep.efficiencies(time))
        for row, run, speedup, efficiency in results:
            row += [figures(time(run)), f"{speedup:.2f}", f"{efficiency:.0%}"]
    return rows


def draw_sweeps(page: Page, runs: Sequence[Run], prefix: str) -> None:
    header = ["Run", "N", "M", "Ranks", "Nodes"]
    for time in "Compute", "Whole":
        header += [f"{time} (s)", "Speed-up", "Efficiency"]
    kinds = group_sweeps(runs)
    for kind, found in kinds.items():
        page.heading(TITLES[kind])
        if kind != "strong":
            page.text(
                "Speed-up is the work done in a second, over that on the fewest ranks. Work is "
                "counted in pairs for the direct sum, and otherwise in sources plus field points."
            )
        if any(sweep.runs[0].ranks > 1 for sweep in found):
            page.text(
                "The table's speed-up is over a sweep's fewest ranks. The picture's is that times "
                "their number, as if they had scaled ideally."
            )
        drawn = [run for sweep in found for run in sweep.runs]
        page.picture(prefix + SWEEP_FILES[kind], sign(against_ranks(found), drawn))
        page.table(header, [row for sweep in found for row in sweep_rows(sweep)])
    list_unmatched(page, runs, [sweep for found in kinds.values() for sweep in found])


def list_unmatched(page: Page, runs: Sequence[Run], found: Sequence[Sweep]) -> None:
    """A study of ranks must not lose points without a word."""

    def point(run: Run) -> tuple[object, ...]:
        return run.label, run.sources, run.field_points, run.ranks

    swept = {point(run) for sweep in found for run in sweep.runs}
    rows = [
        identity(run)
        for peers in group(runs, lambda run: run.settings["backend"]).values()
        if len({run.ranks for run in peers}) > 1
        for run in fastest(peers, point)
        if point(run) not in swept
    ]
    if rows:
        page.heading("Runs without a speed-up")
        page.text(
            "No run on another number of ranks has the same settings as these, and either the "
            "same problem or, to within 30%, the same share of it for each rank."
        )
        page.table(["Run", "N", "M", "Ranks", "Nodes"], rows)


def group_sweeps(runs: Sequence[Run]) -> dict[str, list[Sweep]]:
    kinds: dict[str, list[Sweep]] = {}
    for sweep in sweeps(runs):
        kinds.setdefault(sweep.kind, []).append(sweep)
    return kinds


def draw_speed(page: Page, runs: Sequence[Run], prefix: str) -> None:
    """The runs are all of solve, or all of advance."""
    is_sum = runs[0].steps is None
    page.heading("Time and rate" if is_sum else "Time of a step")
    page.text(
        f"The compute time is that of one {'evaluation' if is_sum else 'step'}. The whole time is "
        "that of a run, from before MPI starts to its report. Repeats are drawn as their median, "
        "with a bar from the least to the most. Of several block sizes, the fastest is drawn."
    )
    figure = against_size(
        runs, f"compute time of {'a sum' if is_sum else 'a step'} (s)", compute_time
    )
    page.picture("time" if is_sum else "step_time", sign(figure, runs))
    if rated := [run for run in runs if run.gflops]:
        page.picture("gigaflops", sign(against_size(rated, RATE, gigaflops), rated))
    draw_sweeps(page, runs, prefix)
    page.heading("Where the time goes")
    if (kinds := len({(run.label, run.ranks) for run in runs})) > MOST_BARS:
        page.text(f"Phases and memory are drawn for the first {MOST_BARS} of {kinds} kinds of run.")
    page.picture(f"{prefix}phases", sign(phases(runs), runs))
    if peaks := memory(runs):
        page.heading("Memory")
        page.picture(f"{prefix}memory", sign(peaks, runs))
    if blocks := against_block_size(runs):
        page.heading("Block size")
        page.picture("block_size", sign(blocks, [run for run in runs if run.block_size]))


def identity(run: Run) -> list[object]:
    return [run.label, run.sources, run.field_points, run.ranks, run.nodes]


def tabulate_norms(page: Page, runs: Sequence[Run]) -> None:
    def scientific(value: float | None) -> str:
        return "not finite" if value is None else f"{value:.3e}"

    def badness(run: Run) -> float:
        error = (run.errors or {})["normalized_l2"]
        return float("inf") if error is None else float(error)

    problems = group(runs, lambda run: (run.label, run.sources, run.field_points, run.ranks))
    worst = [max(problems[key], key=badness) for key in sorted(problems)]
    for place, norm in enumerate(("L2", "L-infinity")):
        page.heading(f"{norm} norms")
        page.text("For each problem and number of ranks, of the run with the largest error.")
        header = ["Run", "Ranks", "N", "M", "Points compared", *map(str.capitalize, NORMS)]
        rows = []
        for run in worst:
            errors = run.errors or {}
            values = [errors[name][place] for name in NORMS]
            values += [errors["normalized_l2"]] if norm == "L2" else []
            counts = run.ranks, run.sources, run.field_points, errors["points"]
            rows.append([run.label, *counts, *map(scientific, values)])
        page.table(header + ["Normalized"] * (norm == "L2"), rows)


def run_row(run: Run) -> list[object]:
    return [
        *identity(run),
        run.block_size or "",
        figures(run.compute) + (" a step" if run.steps else ""),
        figures(run.gflops),
        run.settings["device"],
        listed(run.hosts),
        figures(run.whole),
        figures(max(run.peak_bytes) / 1e6 if run.peak_bytes else None),
        figures((run.errors or {}).get("normalized_l2")),
        len(run.repeats),
        listed(report.facts["job_id"] for report in run.repeats),
    ]


def draw(page: Page, reports: list[Run]) -> None:
    runs: list[Run] = []
    for alike in group(reports, lambda run: run.steps is None).values():
        label(alike)
        runs += merge_repeats(alike)
    runs.sort(key=lambda run: (run.label, run.sources, run.ranks, run.block_size))
    describe(page, runs)
    timed = [
        run
        for run in runs
        if run.spread(compute_time)[0] > 0 and run.sources and run.field_points and run.steps != 0
    ]
    sums = [run for run in timed if run.steps is None]
    if sums:
        draw_speed(page, sums, "")
    if steps := [run for run in timed if run.steps]:
        draw_speed(page, steps, "step_" if sums else "")
    if compared := [run for run in runs if run.errors]:
        if figure := against_norms(compared):
            page.heading("Errors")
            page.picture("norms", sign(figure, compared))
        tabulate_norms(page, [run for run in reports_of(compared) if run.errors])
    page.heading("Runs")
    header = ["Run", "N", "M", "Ranks", "Nodes", "Block", "Seconds", "Gigaflops", "Device", "Hosts"]
    header += ["Whole (s)", "Most MB on a rank", "Normalized error", "Repeats", "Job"]
    page.table(header, map(run_row, runs))
    if warnings := [(run.path.name, warning) for run in reports for warning in run.warnings]:
        page.heading("Warnings")
        page.table(["Report", "Warning"], warnings)
