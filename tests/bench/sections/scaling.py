"""Ranks of the program: measured on this machine's cores and GPU, and modelled for many GPUs."""

import json
import math
import os
import statistics
import subprocess
from functools import partial
from types import SimpleNamespace

from bench.gpu_races import need_gpu
from bench.section import OURS, Entrant, UnavailableError
from bench.workload import TOY_COUNT
from support import PROGRAM

COPIES = "independent copies"
GPU_COUNTS = [2**power for power in range(11)]
LATENCY, BANDWIDTH = 2e-6, 12.5e9  # seconds a message and bytes a second: 100 Gbit/s
SHARING_TITLE = "error with 16 ranks on one GPU"
SHARE_TITLE = "rate of a 16th of the field points on one GPU"
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")  # containers too


def cube(sources, field_points):
    """The program's built-in case, which checks a sample of itself."""
    return SimpleNamespace(
        sources=sources,
        field_points=field_points,
        interactions=sources * field_points,
        describe=lambda: {"case": "cube", "points": sources, "precision": "single"},
        error=lambda reports: max(report["error"]["normalized_l2"] for report in reports),
    )


def enter(workload, *options, ranks=1, copies=1, phase="compute"):
    """Copies run at once, each on its part of the field points, and the slowest counts."""
    command = [*MPIRUN, "-np", ranks] if ranks > 1 else []
    command += [PROGRAM, "-n", workload.sources, "-m", -(-workload.field_points // copies)]
    command = [*map(str, command), "--threads", "1", "--json", "-", *options]
    reports = []

    def run():
        started = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(copies)]
        texts = [process.communicate()[0] for process in started]
        if any(process.returncode for process in started):
            raise RuntimeError(f"{' '.join(command)} failed; its message is above")
        reports[:] = map(json.loads, texts)
        return max(report["seconds"][phase] for report in reports)

    return Entrant(run, lambda: reports, f"{phase} time")


def on_cores(section, settings):
    cores = len(os.sched_getaffinity(0))
    count = TOY_COUNT if settings.quick else 2**18 if cores >= 8 else 2**16
    most = 2 if settings.quick else max(2, min(cores, 16))
    problem = cube(count, count)

    def on_cpu(*options, **layout):
        return lambda workload: enter(workload, "--backend", "cpu", *options, **layout)

    alone = section.race(f"N = {count}, 1 CPU rank", problem, {OURS: on_cpu()})[OURS]
    rows = []
    for ranks in sorted({most, *(ranks for ranks in (2, 4, 8) if ranks < most)}):
        title = f"N = {count}, {ranks} CPU ranks"
        makers = {OURS: on_cpu(ranks=ranks), COPIES: on_cpu(copies=ranks)}
        makers["ring"] = on_cpu("--distribute", "ring", ranks=ranks)
        records = section.race(title, problem, makers)
        speedups = (alone["median_seconds"] / each["median_seconds"] for each in records.values())
        rows.append([str(ranks), *(f"{speedup:.2f}" for speedup in speedups)])
    section.table(
        f"Measured: speed-up over one rank at N = {count}, on {cores} cores.",
        ["Ranks", "replicate", COPIES, "ring"],
        rows,
    )
    section.ratio_target(title, records, COPIES, 0.9)
    rounds = zip(records["ring"]["seconds"], records[OURS]["seconds"])
    slowdown = statistics.median(ring / replicate for ring, replicate in rounds)
    section.target(f"{title}, ring", slowdown, "x the time of replicate", under=1.1)


def network_seconds(count, ranks):
    """A model, for float32. Sources (24 bytes each) are broadcast by a scatter and an allgather;
    field points are scattered and results gathered (12 bytes each). Each of the four is a tree."""
    moved = (2 * 24 + 2 * 12) * count * (ranks - 1) / ranks
    return 4 * math.ceil(math.log2(ranks)) * LATENCY + moved / BANDWIDTH


def on_one_device(section, count, backend, gpu_counts):
    options = ["--backend", backend, "--device", "0"]
    makers = {OURS: lambda workload: enter(workload, *options, ranks=16)}
    shared = section.race(f"N = {count}, 16 ranks on one device", cube(count, count), makers)
    section.target(SHARING_TITLE, shared[OURS]["error"], "normalized L2", under=1e-6)

    def share(phase, workload):
        return enter(workload, *options, "--repeat", "5", phase=phase)

    rows, rates = [], {}
    for ranks in gpu_counts:
        makers = {OURS: partial(share, "device"), "with transfers": partial(share, "compute")}
        title = f"N = {count}, one rank's share of {ranks}"
        records = section.race(title, cube(count, -(-count // ranks)), makers)
        device, compute = (record["median_seconds"] for record in records.values())
        rates[ranks] = records[OURS]["interactions_per_second"]
        network = network_seconds(count, ranks)
        teraflops = 29e-12 * count**2 / (compute + network)
        values = (device, compute, network, compute + network, teraflops)
        rows.append([str(ranks), *(f"{value:.3g}" for value in values)])
    section.table(
        f"One rank's share at N = {count} was measured on one device. The rest is a model: "
        f"{LATENCY * 1e6:g} us a message, {BANDWIDTH / 1e9:g} GB/s, and no overlap.",
        [
            "GPUs",
            "device (s)",
            "compute (s)",
            "model: network (s)",
            "model: job (s)",
            "model: Tflop/s",
        ],
        rows,
    )
    section.target(SHARE_TITLE, rates[16] / rates[1], "x the whole problem's", at_least=0.9)


def measure(section, settings):
    if not PROGRAM.exists():
        raise UnavailableError("the program was not built")
    on_cores(section, settings)
    try:
        need_gpu("cuda", settings)
    except UnavailableError as reason:
        section.target(SHARING_TITLE, None, "normalized L2", under=1e-6, skipped=str(reason))
        section.target(
            SHARE_TITLE, None, "x the whole problem's", at_least=0.9, skipped=str(reason)
        )
        return
    count, gpu_counts = (TOY_COUNT, [1, 16]) if settings.quick else (2**18, GPU_COUNTS)
    on_one_device(section, count, "cuda", gpu_counts)
