"""Ranks of the program: measured on this machine's cores and GPU, and modelled for many GPUs."""

import json
import math
import os
import statistics
import subprocess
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
    count = TOY_COUNT if settings.quick else 2**17 if cores >= 8 else 2**16
    most = 2 if settings.quick else max(2, min(cores, 16))
    problem = cube(count, count)

    def on_cpu(*options, **layout):
        return lambda workload: enter(workload, "--backend", "cpu", *options, **layout)

    times = {}
    for ranks in sorted({most, *(ranks for ranks in (1, 2, 4, 8) if ranks < most)}):
        title = f"N = {count}, CPU ranks: {ranks}"
        makers = {OURS: on_cpu(ranks=ranks)}
        if ranks == most:
            makers |= {
                COPIES: on_cpu(copies=ranks),
                "ring": on_cpu("--distribute", "ring", ranks=ranks),
            }
        records = section.race(title, problem, makers, 3 if ranks == most else 1, warm_up=False)
        times[ranks] = records[OURS]["median_seconds"]
    section.table(
        f"Measured at N = {count}, on {cores} cores:",
        ["Ranks", "Seconds", "Speed-up"],
        [[str(ranks), f"{time:.3g}", f"{times[1] / time:.2f}"] for ranks, time in times.items()],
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
    title = f"N = {count}, 16 ranks on one device"
    shared = section.race(title, cube(count, count), makers, 1, warm_up=False)
    section.target(SHARING_TITLE, shared[OURS]["error"], "normalized L2", under=1e-6)

    rows, rates = [], {}
    for ranks in gpu_counts:
        share = cube(count, -(-count // ranks))
        entrant = enter(share, *options, "--repeat", "9", phase="device")
        title = f"N = {count}, one rank's share of {ranks}"
        records = section.race(title, share, {OURS: lambda _, e=entrant: e}, 1, warm_up=False)
        device, compute = (entrant.result()[0]["seconds"][phase] for phase in ("device", "compute"))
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
    whole, part = (
        enter(
            cube(count, points), *options, "--repeat", "9", "--no-tensor-cores", phase="device"
        ).run()
        for points in (count, count // 16)
    )
    title = f"{SHARE_TITLE}, with no tensor cores"
    section.target(title, whole / 16 / part, "x the whole problem's", at_least=0.9)


def report_of(*command):
    done = subprocess.run([*map(str, command)], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def unlike_devices(section, count, backend):
    threads = max(1, len(os.sched_getaffinity(0)) // 2)
    rank = ["-np", 1, PROGRAM, "-n", count, "--check", 32, "--balance", "speed", "--json", "-"]
    command = [*MPIRUN, *rank, "--backend", backend, ":", *rank, "--backend", "cpu"]
    places = report_of(*command, "--threads", threads)["placement"]
    rows = [[p["backend"], str(p["field_points"]), f"{p['compute']:.3g}"] for p in places]
    section.table(f"--balance speed at N = {count}:", ["Back end", "Field points", "Seconds"], rows)
    first, last = sorted(place["compute"] for place in places)
    section.target("--balance speed", 100 * (1 - first / last), "% apart", under=10)


def start_up(section, counts):
    """What the model behind `fastest` is fitted to."""
    rows = []
    for count in counts:
        rows.append([str(count)])
        for backend in "cpu", "cuda", "fastest":
            report = report_of(PROGRAM, "-n", count, "--backend", backend, "--json", "-")
            setup, compute = report["seconds"]["setup"], report["seconds"]["compute"]
            rows[-1].append(f"{setup:.3f} + {compute:.3f} on {report['placement'][0]['backend']}")
    section.table("Seconds of setup + compute in one run:", ["N", "cpu", "cuda", "fastest"], rows)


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
    unlike_devices(section, TOY_COUNT if settings.quick else 3 * 10**6, "cuda")
    start_up(section, [TOY_COUNT] if settings.quick else [2**15, 2**16, 2**17, 2**18])
