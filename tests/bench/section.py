"""Times entrants side by side, and holds the results against targets."""

import math
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

OURS = "nbody_curl"


class UnavailableError(Exception):
    """A device or a peer is absent. The text says why."""


@dataclass
class Entrant:
    run: Callable  # does the work once, and gives the seconds that count
    result: Callable  # {output: array} of the last run
    detail: str = ""


def crossover(xs, ours, theirs):
    """The x from which `ours` stays the lower, interpolated in logarithms; None if none is seen."""
    gaps = [math.log(a / b) for a, b in zip(ours, theirs)]
    last = max((i for i, gap in enumerate(gaps) if gap >= 0), default=None)
    if last in (None, len(xs) - 1):
        return None
    return xs[last] * (xs[last + 1] / xs[last]) ** (gaps[last] / (gaps[last] - gaps[last + 1]))


def speed_over(records, peer):
    """Our speed over the peer's: the median of the ratios within each round."""
    rounds = zip(records[peer]["seconds"], records[OURS]["seconds"])
    return statistics.median(theirs / ours for theirs, ours in rounds)


class Section:
    def __init__(self, name, settings, save=lambda: None):
        """`save` is called before each race, so that a run that is cut short keeps the rest."""
        self.settings, self.save = settings, save
        self.record = {"name": name, "skipped": None, "races": [], "targets": [], "tables": []}
        self.record["figures"], self.leads = [], []

    def race(self, title, workload, makers, most_rounds=None, *, warm_up=True):
        """`makers` maps names to functions from the workload to an Entrant.

        Each round runs every entrant once, starting with a different one, so that a drifting
        clock rate or a busy neighbour falls on all alike.
        """
        print(f"{self.record['name']}: {title}", file=sys.stderr, flush=True)
        self.save()
        entrants, records = {}, {}
        for name, make in makers.items():
            try:
                entrants[name] = make(workload)
                if warm_up:
                    entrants[name].run()
                records[name] = {"skipped": None, "detail": entrants[name].detail, "seconds": []}
            except UnavailableError as reason:
                records[name] = {"skipped": str(reason)}
        names = [name for name in records if not records[name]["skipped"]]
        for _ in range(min(self.settings.repeat, most_rounds or math.inf)):
            for name in names:
                records[name]["seconds"].append(entrants[name].run())
            names = names[1:] + names[:1]
        for name in names:
            record = records[name]
            record["median_seconds"] = statistics.median(record["seconds"])
            record["interactions_per_second"] = workload.interactions / record["median_seconds"]
            record["error"] = workload.error(entrants[name].result())
        race = {"title": title, "workload": workload.describe(), "entrants": records}
        self.record["races"].append(race)
        return records

    def table(self, caption, header, rows):
        """Figures derived from the races, as text."""
        self.record["tables"].append({"caption": caption, "header": header, "rows": rows})

    def figure(self, name, x_label, y_label, curves, crossings=None):
        """A log-log plot of {label: (xs, ys)}. `crossings` maps texts to an x, or None if never."""
        crossings = crossings or {}
        figure = {
            "name": name,
            "x": x_label,
            "y": y_label,
            "curves": curves,
            "crossings": crossings,
        }
        self.record["figures"].append(figure)
        if crossings:
            rows = [
                [text, f"{x:.3g}" if x else "not in this range"] for text, x in crossings.items()
            ]
            self.table("Crossovers:", ["", x_label], rows)

    def target(self, title, value, unit, *, at_least=None, under=None, skipped=None):
        judged = value is not None and not self.settings.quick
        self.record["targets"].append(
            {
                "title": title,
                "value": value,
                "unit": unit,
                "at_least": at_least,
                "under": under,
                "met": (value >= at_least if under is None else value < under) if judged else None,
                "skipped": skipped,
            }
        )

    def ratio_target(self, title, records, peer, at_least):
        skipped = records[OURS]["skipped"] or records[peer]["skipped"]
        ratio = None if skipped else speed_over(records, peer)
        self.target(title, ratio, f"x {peer}", at_least=at_least, skipped=skipped)

    def lead(self, title, records, peers):
        """Adds our speed over the fastest of the `peers` that ran to the section's table of leads."""
        ratios = [(speed_over(records, p), p) for p in peers if not records[p]["skipped"]]
        if not ratios:
            return
        if not self.leads:
            self.table("Beside the fastest peer:", ["Race", "Peer", "Our speed-up"], self.leads)
        ratio, peer = min(ratios)
        self.leads.append([title, peer, f"{ratio:.3g}"])
