"""Many small systems, ballistic and interacting; and vortex steps."""

import statistics
from functools import partial

import nbody_curl
import numpy as np
import oracle
from advance import stepping_oracle
from bench import ours
from bench.gpu_races import GPU_BACKENDS, judged_devices
from bench.peers.common import Timed
from bench.section import OURS, Entrant, crossover
from bench.workload import SAMPLE, Cube, Systems, system_sizes

TOTAL, SIZES, STEPS = 100_000, (10, 40, 70, 100, 1000, 10_000, 100_000), 100
DT = 1 / 64
NATIVE = "cpu, per-system"


class Box:
    """Its numbers have so few bits that every step is exact, and the right error is zero."""

    def __init__(self, total, size, steps):
        self.sizes, self.steps, self.interactions = system_sizes(total, size), steps, total
        numbers = np.random.default_rng(1).integers(-1024, 1025, (2, total, 3))
        self.position, self.velocity = (numbers / 1024).astype("f4")

    def describe(self):
        return {"case": "box", "points": self.interactions, "systems": len(self.sizes)}

    def error(self, result):
        positions, steps = result
        start = {
            "sources/position": self.position[:SAMPLE],
            "sources/velocity": self.velocity[:SAMPLE],
        }
        wanted = stepping_oracle.ballistic(start, DT, steps)["sources/position"]
        return float(oracle.error(positions[:SAMPLE], wanted))


def by_mean_step(box, solver, name, **options):
    solver.set_systems(box.sizes)
    stepper = nbody_curl.Stepper(solver, model="ballistic", **options)

    # Thousands of launches a step need no long mean, and would take minutes.
    is_slow = options["launch"] == "per-system" and len(box.sizes) >= 1000
    timed = max(1, box.steps // 20) if is_slow else box.steps

    def mean_of(steps):
        stepper.set_ballistic(box.position, box.velocity)
        stepper.advance(DT, 0)
        return Timed(partial(stepper.advance, DT, steps))() / steps

    mean_of(1)
    return Entrant(partial(mean_of, timed), lambda: (stepper.state().positions, timed), name)


def ballistic_entrants():
    devices = {}
    for device in nbody_curl.devices():
        label = f"opencl {device.kind}" if device.backend == "opencl" else device.backend
        devices.setdefault(label, device)
    return {
        f"{label}, {launch}{', copy-back' * copy_back}": partial(
            by_mean_step,
            solver=nbody_curl.Solver(backend=device.backend, device=device.index),
            name=device.name,
            launch=launch,
            copy_back=copy_back,
        )
        for label, device in devices.items()
        for launch in ("per-system", "batched")
        for copy_back in ((False, True) if device.kind == "gpu" else (False,))
    }


def thesis_table(section, settings):
    total, sizes, steps = (200, (10, 70, 200), 3) if settings.quick else (TOTAL, SIZES, STEPS)
    makers = ballistic_entrants()
    times = {name: [] for name in makers}
    for size in sizes:
        title = f"{total} particles in systems of {size}"
        rounds = 1 if size < 1000 else 3
        for name, record in section.race(
            title, Box(total, size, steps), makers, rounds, warm_up=False
        ).items():
            times[name].append(1e3 * record["median_seconds"])
    section.table(
        "Milliseconds a step, by the size of a system:",
        ["", *map(str, sizes)],
        [[name, *(f"{value:.3g}" for value in row)] for name, row in times.items()],
    )
    crossings = {
        f"{name} passes {NATIVE}": crossover(sizes, row, times[NATIVE])
        for name, row in times.items()
        if "per-system" in name and name != NATIVE
    }
    curves = {name: (sizes, row) for name, row in times.items()}
    section.figure("systems", "particles in a system", "ms a step", curves, crossings)
    for backend in GPU_BACKENDS:
        label = "opencl gpu" if backend == "opencl" else backend
        batched, single = times.get(f"{label}, batched"), times.get(f"{label}, per-system")
        skipped = None if batched else f"no {backend} device is a GPU"
        title = f"{backend}: batched systems of {sizes[0]}"
        cost, gain = (batched[0] / batched[-1], single[0] / batched[0]) if batched else (None, None)
        section.target(title, cost, "x the time of one system", under=1.5, skipped=skipped)
        section.target(title, gain, "x per-system", at_least=1000, skipped=skipped)


def interacting_systems(section, settings, backend):
    def rate(workload):
        makers = {OURS: partial(ours.by_device_time, backend=backend)}
        return section.race(f"{backend}: {workload}", workload, makers)[OURS][
            "interactions_per_second"
        ]

    total, large = (2**17, 2**15) if backend == "cpu" else (2**20, 2**18)
    whole = rate(Cube(settings, large, "offset", "single"))
    sizes = (70, 256) if settings.quick else (10, 40, 70, 100, 256, 1000, 10_000)
    shares = {size: rate(Systems(settings, total, size)) / whole for size in sizes}
    section.table(
        f"{backend}: the rate within systems of each size, over that of one large direct sum:",
        list(map(str, sizes)),
        [[f"{share:.3g}" for share in shares.values()]],
    )
    if backend != "cpu":
        section.target(f"{backend}: systems of 256", shares[256], "x the large sum", at_least=0.4)


def vortex_step(section, settings, backend):
    cube = Cube(settings, 2**14 if backend == "cpu" else 2**17, "gaussian-erf", "single", rich=True)
    cube.field, cube.strength = None, cube.strength / cube.count
    evaluation = ours.by_device_time(cube, backend=backend).run
    solver = nbody_curl.Solver(backend=backend, kernel=cube.kernel)
    cube.give_to(solver)
    step = Timed(partial(nbody_curl.Stepper(solver).advance, 1e-3))
    step()
    cost = statistics.median(step() / (3 * evaluation()) for _ in range(settings.repeat))
    title = f"{backend}: a vortex step of {cube.count} particles"
    section.target(title, cost, "x its three evaluations", under=1.1)


def measure(section, settings):
    thesis_table(section, settings)
    for backend in judged_devices(section):
        interacting_systems(section, settings, backend)
        vortex_step(section, settings, backend)
