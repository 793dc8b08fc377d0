"""JSON reports, and which of them may be compared."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ._reading import reading

Key = TypeVar("Key", bound=Hashable)

# The phases that do not overlap: `device` is a part of `compute`.
PHASES = ("read", "setup", "distribute", "compute", "check", "gather", "write")
NORMS = ("reference", "result", "difference", "relative")


@dataclass
class Run:
    path: Path
    sources: int
    field_points: int
    ranks: int
    nodes: int
    block_size: int
    threads: int  # of a CPU rank; 0 for other back ends
    hosts: list[str]
    settings: dict[str, str]  # what must be alike along a curve, in a legend's words
    seconds: dict[str, float]
    gflops: float | None
    errors: dict[str, Any] | None
    seconds_per_step: float | None
    warnings: list[str]
    label: str = ""

    @property
    def compute(self) -> float:
        return self.seconds.get("compute", 0.0)

    @property
    def one_core(self) -> bool:
        return (self.ranks, self.threads) == (1, 1)


def number(value: float | None) -> float | None:
    return None if value is None else float(value)


def read_errors(error: dict[str, Any] | None) -> dict[str, Any] | None:
    if error is None:
        return None
    norms = {name: [number(error[name][norm]) for norm in ("l2", "linf")] for name in NORMS}
    return {"normalized_l2": number(error["normalized_l2"]), "points": error["points"], **norms}


def read(path: Path) -> Run:
    with reading(path):
        report = json.loads(path.read_text(encoding="utf-8"))
        if not isinstance(report, dict) or "placement" not in report:
            raise ValueError("it is not a report of nbody_curl --json")
        places = report["placement"]
        if int(report["ranks"]) < 1 or not places:
            raise ValueError("it lists no ranks")

        def of_ranks(key: str) -> str:
            return "+".join(sorted({str(place[key]) for place in places}))

        settings = {key: of_ranks(key) for key in ("backend", "device")}
        settings |= {key: str(report[key]) for key in ("method", "kernel", "precision")}
        settings |= {
            "tolerance": f"tolerance {report['tolerance']:g}" if report.get("tolerance") else "",
            "outputs": "+".join(report.get("outputs", ["curl"])),
            "distribute": str(report.get("distribute", "replicate")),
            "balance": f"balance {report.get('balance', 'even')}",
            "reproducible": "reproducible" if report.get("reproducible") else "",
            "systems": f"{report['systems']} systems" if report.get("systems") else "",
        }
        seconds = report.get("seconds") or {}
        return Run(
            path=path,
            sources=int(report["sources"]),
            field_points=int(report["field_points"]),
            ranks=int(report["ranks"]),
            nodes=int(report["nodes"]),
            block_size=int(report.get("block_size") or 0),
            threads=int(places[0].get("threads") or 0) if settings["backend"] == "cpu" else 0,
            hosts=list(dict.fromkeys(str(place["host"]) for place in places)),
            settings=settings,
            seconds={phase: float(value or 0) for phase, value in seconds.items()},
            gflops=number(report.get("gflops")),
            errors=read_errors(report.get("error")),
            seconds_per_step=number(report.get("seconds_per_step")),
            warnings=[str(warning) for warning in report.get("warnings", [])],
        )


def group(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    groups: dict[Key, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def fastest(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> list[Run]:
    return [min(alike, key=lambda run: run.compute) for alike in group(runs, key).values()]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def label(runs: Sequence[Run]) -> None:
    """Names each run by its back end, and by the settings in which the runs differ.

    Threads count only if they were varied on their own. Otherwise they just follow from the number
    of ranks, which share a node's cores.
    """
    by_backend = group(runs, lambda run: run.settings["backend"])
    for backend, peers in by_backend.items():
        twins = group(peers, lambda run: (run.ranks, run.nodes)).values()
        threads_vary = any(len({run.threads for run in alike}) > 1 for alike in twins)
        for run in peers:
            words = [backend]
            for key, value in run.settings.items():
                others = peers if key in ("backend", "device") else runs
                if value and any(other.settings[key] != value for other in others):
                    words.append(value)
            words += [counted(run.threads, "thread")] if threads_vary else []
            run.label = ", ".join(words)


@dataclass
class Sweep:
    """Runs that differ in their ranks, in rising order."""

    kind: str  # strong or weak
    runs: list[Run]

    def speedups(self) -> list[float]:
        """Work done in unit time, over that of the first run."""
        first = self.runs[0]
        return [
            run.field_points / first.field_points * first.compute / run.compute for run in self.runs
        ]

    def efficiencies(self) -> list[float]:
        first = self.runs[0].ranks
        return [speedup * first / run.ranks for speedup, run in zip(self.speedups(), self.runs)]


def sweeps(runs: Sequence[Run]) -> list[Sweep]:
    """Strong: the same problem. Weak: the same sources, and the same field points for each rank."""
    found = []
    for kind in ("strong", "weak"):
        groups: dict[tuple[str, int, float], list[Run]] = {}
        for run in runs:
            share = run.field_points / (run.ranks if kind == "weak" else 1)
            groups.setdefault((run.label, run.sources, share), []).append(run)
        for key in sorted(groups):
            points = fastest(groups[key], lambda run: run.ranks)
            if len(points) > 1:
                found.append(Sweep(kind, sorted(points, key=lambda run: run.ranks)))
    return found
