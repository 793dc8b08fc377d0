"""The fast multipole method: by size, shape and tolerance, against the direct sum and its peers."""

from functools import partial

import nbody_curl
from bench import ours
from bench.gpu_races import against_a_peer, judged_devices
from bench.peers import fmm3d, jax_fmm, jz_fmm
from bench.section import OURS, crossover
from bench.workload import Box, Flow, HugeFlow

# N, tolerance, the most milliseconds on a GPU, and what differs from the plain cube.
GAUSSIAN = {"kernel": "gaussian-erf", "core_size": 0.02, "outputs": ("curl", "gradient")}
GPU_ROWS = (
    (10**6, 1e-3, 15, {}),
    (10**6, 1e-5, 30, {}),
    (10**7, 1e-3, 130, {}),
    (10**6, 4e-3, 40, GAUSSIAN),
)
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10)


def fast(backend, tolerance, **options):
    return partial(
        ours.by_wall_time, backend=backend, method="fmm", tolerance=tolerance, **options
    )


def timed(section, backend, flow, tolerance, rounds=None):
    title = f"{backend}: {flow}, at {tolerance:g}"
    return section.race(title, flow, {OURS: fast(backend, tolerance)}, rounds)[OURS]


def gpu_table(section, settings, backend):
    for count, tolerance, most, changes in GPU_ROWS:
        flow = Flow(settings, "cube", count, **changes)
        milliseconds = 1e3 * timed(section, backend, flow, tolerance)["median_seconds"]
        section.target(f"{backend}: {flow}, at {tolerance:g}", milliseconds, "ms", under=most)


def largest(section, settings):
    flow = HugeFlow(settings, 10**8)
    title = f"cuda: {flow}, at 0.001, in the memory of an 80 GB card"
    error, skipped = None, None
    try:
        makers = {OURS: fast("cuda", 1e-3, memory_limit=0.8 * 80e9)}
        error = section.race(title, flow, makers, 1, warm_up=False)[OURS]["error"]
    except (RuntimeError, MemoryError) as failure:
        skipped = f"it does not fit: {failure}"
    section.target(title, error, "error", under=1e-3, skipped=skipped)


def sizes_and_shapes(section, settings, backend):
    def seconds(shape, count):
        flow = Flow(settings, shape, count)
        return timed(section, backend, flow, 1e-3)["median_seconds"]

    cube = seconds("cube", 10**6)
    for title, shape in ("a ring", "ring"), ("a helix", "wake"):
        section.target(f"{backend}: {title}", seconds(shape, 10**6) / cube, "x the cube", under=2)
    if backend == "cpu":
        growth = cube / seconds("cube", 10**5)
        section.target("cpu: ten times the points", growth, "x the time", under=15)
    with nbody_curl.Solver(backend=backend, method="fmm", tolerance=1e-5) as solver:
        Flow(settings, "cube", 10**6).give_to(solver)
        solver.evaluate()
        section.target(f"{backend}: set-up at 1e-5", solver.fact("seconds_setup"), "s", under=1)


def error_against_time(section, settings, backend):
    flow = Flow(settings, "cube", 10**5 if backend == "cpu" else 10**6)
    tolerances = TOLERANCES[:3] if settings.quick else TOLERANCES
    records = [timed(section, backend, flow, tolerance, rounds=1) for tolerance in tolerances]
    curve = [[record[key] for record in records] for key in ("median_seconds", "error")]
    section.figure(f"error_{backend}", "seconds", "normalized L2 error", {str(flow): curve})


def against_the_direct_sum(section, settings, backend):
    powers = (8, 9) if settings.quick else range(10, 17) if backend == "cpu" else range(13, 21)
    makers = {"direct": partial(ours.by_wall_time, backend=backend)}
    makers |= {f"fmm at {tolerance:g}": fast(backend, tolerance) for tolerance in (1e-3, 1e-5)}
    counts, times = [2**power for power in powers], {name: [] for name in makers}
    for count in counts:
        flow = Flow(settings, "cube", count, toy_count=count)
        for name, record in section.race(f"{backend}: {flow}", flow, makers).items():
            times[name].append(record["median_seconds"])
    crossings = {
        f"{backend}: {name} passes the direct sum": crossover(counts, row, times["direct"])
        for name, row in times.items()
        if name != "direct"
    }
    curves = {name: (counts, row) for name, row in times.items()}
    section.figure(f"crossover_{backend}", "points", "seconds", curves, crossings)


def measure(section, settings):
    backends = judged_devices(section)
    for backend in backends:
        if backend != "cpu":
            gpu_table(section, settings, backend)
        if backend == "opencl" and "cuda" in backends:
            continue  # it is the same card
        sizes_and_shapes(section, settings, backend)
        error_against_time(section, settings, backend)
        against_the_direct_sum(section, settings, backend)
        if backend == "cuda":
            largest(section, settings)
    flow = Flow(settings, "cube", 2 * 10**5, kernel="singular", precision="double")
    if "cpu" in backends:
        against_a_peer(section, flow, "FMM3D", fmm3d.enter, 2, "cpu", threads=1)
    if "cuda" in backends:
        for count in (10**6, 10**7):  # first, as jaxFMM switches JAX to 64 bits
            against_a_peer(section, Box(settings, count), "jz-fmm", jz_fmm.enter, 1, "cuda")
        against_a_peer(section, Box(settings, 10**6), "jaxFMM", jax_fmm.enter, 1, "cuda")
