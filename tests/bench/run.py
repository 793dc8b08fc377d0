#!/usr/bin/env python3
"""Runs nbody_curl beside its peers, and writes results.json, results.md and plots."""

import argparse
import importlib
import json
import multiprocessing
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

# Each is a module in sections/ with a function measure(section, settings).
SECTIONS = (
    "cpu",
    "cuda",
    "tensor",
    "opencl",
    "filaments",
    "coils",
    "stellarators",
    "scaling",
    "stepping",
    "fmm",
    "flows",
    "boundaries",
    "partition",
)
PARTS = ("strong", "weak", "memory", "replay", "job")
SHAPES = ("cube", "wake", "clumps")


def some_of(known):
    def parse(text):
        if unknown := [name for name in text.split(",") if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return text.split(",")

    return {"type": parse, "default": known, "help": f"some of {','.join(known)} (default: all)"}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("-o", "--output", type=Path, required=True, help="folder for the results")
    parser.add_argument("--repeat", type=int, default=7, help="timed rounds (default: 7)")
    parser.add_argument("--quick", action="store_true", help="toy sizes, which judge no target")
    parser.add_argument("--backends", **some_of(("cpu", "cuda", "opencl")))
    partition = parser.add_argument_group("the partition section")
    partition.add_argument("--parts", **some_of(PARTS))
    partition.add_argument("--shapes", **some_of(SHAPES))
    partition.add_argument(
        "--time-limit", type=float, default=300, help="seconds for each run (default: 300)"
    )
    settings = parser.parse_args()
    if unknown := sorted(set(settings.sections) - set(SECTIONS)):
        parser.error(f"there is no section called {unknown[0]}")
    if settings.repeat < 1:
        parser.error("--repeat must be at least 1")
    if not 0 < settings.time_limit < 1e9:
        parser.error("--time-limit must be a positive number of seconds")
    return settings


def use_the_build_tree():
    tests = Path(__file__).resolve().parent.parent
    sys.path[:1] = [str(tests), str(tests.parent / "src" / "python")]
    from support import LIBRARY

    if not Path(os.environ.setdefault("NBC_LIBRARY", str(LIBRARY))).exists():
        sys.exit(f"{os.environ['NBC_LIBRARY']} is missing: build first, or set NBC_BUILD_DIR")


def keep_mpi_out():
    """simsopt starts MPI where it can import it. Every child would then take itself for a rank of
    this process's job: mpirun would fail, and the program would be slow to start."""
    sys.modules["mpi4py.MPI"] = None


def run_section(name, settings, results):
    """Adds its record to the results on disk, even if it breaks off."""
    from bench import report
    from bench.section import Section, UnavailableError

    save = partial(report.write, results, settings.output)
    section, start = Section(name, settings, save), time.monotonic()
    results["sections"].append(section.record)
    try:
        importlib.import_module(f"bench.sections.{name}").measure(section, settings)
    except UnavailableError as reason:
        section.record["skipped"] = str(reason)
    finally:
        section.record["seconds"] = time.monotonic() - start
        save()


def main():
    settings = parse_arguments()
    use_the_build_tree()
    keep_mpi_out()
    from bench import report

    settings.output.mkdir(parents=True, exist_ok=True)
    results, failed = report.heading(settings), []
    report.write(results, settings.output)
    with tempfile.TemporaryDirectory() as folder:
        settings.scratch = Path(folder)
        for name in settings.sections or SECTIONS:
            # Each has a process, because peers change their own for good: simsopt, for one, moves
            # JAX to the CPU. Nor can a peer's crash then cost the other sections.
            child = multiprocessing.get_context("fork").Process(
                target=run_section, args=(name, settings, results)
            )
            child.start()
            child.join()
            if child.exitcode != 0:
                failed.append(name)
            results = json.loads((settings.output / "results.json").read_text(encoding="utf-8"))
    report.plot(results, settings.output)
    print(report.markdown(results))
    if failed:
        sys.exit(f"these sections broke off: {', '.join(failed)}")


if __name__ == "__main__":
    main()
