"""What a vortex code waits for: whole calls on real flows, and inputs that might be far slower."""

import statistics
from functools import partial

import nbody_curl
import numpy as np
from bench import ours
from bench.gpu_races import KEOPS_ALONE, LEADING_PEERS, judged_devices
from bench.peers.common import Timed, UnavailableError, need_module
from bench.section import OURS
from bench.workload import Box

GAUSSIAN = {"kernel": "gaussian-erf", "core_size": 0.02, "outputs": ("curl", "gradient")}
UNLIKE = GAUSSIAN | {"core_size": (0.02, 0.08)}
# N, what differs from the plain box, and the most milliseconds on a GPU.
SUMS = (
    (10**6, {}, 6),
    (10**7, {}, 46),
    (10**6, GAUSSIAN, 19),
    (10**6, GAUSSIAN | {"precision": "double"}, 23),
    (10**6, UNLIKE, 150),
    (10**6, GAUSSIAN | {"core_size": 0.01, "shape": "wake"}, None),
)
STEPS = ((GAUSSIAN, 90), (UNLIKE, 600))
# What calls for it, and the steps that share its cost. A strain of 1 takes the most passes.
REMESHINGS = (
    ("in every step", {"strain": 0.1, "remesh_every": 1}, 1),
    ("in every third step, after a strain of 1", {"strain": 1}, 3),
)
DIRECT = (
    (2**18, GAUSSIAN | {"kernel": "rosenhead"}, 80),
    (2**18, GAUSSIAN, 100),
    (2**20, {"kernel": "rosenhead", "core_size": 0.02}, 452),
)
# What differs from the plain box, and the most that it may cost beside that.
CLIFFS = (
    ({"outlier": 1e7}, 1.5),
    ({"precision": "double"}, 1.25),
    ({"far": (0.5, 1e7, 1), "precision": "double"}, 2),
    ({"far": (0.05, 1e7, 1e7)}, 2),
    ({"kernel": "gaussian-erf", "core_size": 0.02, "wide": 3}, 3),
)


def waited(section, backend, box, most, **options):
    """Without options it is the direct sum, which has peers. The tree's are in the fmm section."""
    title = f"{backend}: {box}" + ("" if options else ", direct")
    has_peers = backend == "cuda" and not options
    peers = (KEOPS_ALONE if "gradient" in box.outputs else LEADING_PEERS) if has_peers else {}
    makers = {OURS: partial(ours.by_wall_time, backend=backend, **options), **peers}
    records = section.race(title, box, makers)
    section.lead(title, records, peers)
    seconds = records[OURS]["median_seconds"]
    if most:
        section.target(title, 1e3 * seconds, "ms", under=most)
    return seconds


def free_bytes(backend):
    """The library does not count its memory, so the driver is asked."""
    if backend != "cuda":
        raise UnavailableError("only a CUDA device tells its free memory")
    cupy = need_module("cupy")
    if not cupy.is_available():
        raise UnavailableError("CuPy sees no GPU")
    return cupy.cuda.Device().mem_info[0]


def vortex_step(section, settings, backend, changes, most):
    """The memory is what solver and stepper hold between steps, and give back when closed."""
    box = Box(settings, 10**6, **changes)
    held, skipped = None, None
    with nbody_curl.Solver(backend=backend, kernel=box.kernel, tolerance=1e-3) as solver:
        box.give_to(solver)
        stepper = nbody_curl.Stepper(solver, formulation="reformulated", relaxation=0.3)
        seconds = median_of(settings, Timed(partial(stepper.advance, 1e-3)))
        try:
            free = free_bytes(backend)
            solver.close()
            held = (free_bytes(backend) - free) / box.count
        except UnavailableError as error:
            skipped = str(error)
    section.target(f"{backend}: a vortex step of {box}", 1e3 * seconds, "ms", under=most)
    title = f"{backend}: memory in the steps of {box}"
    section.target(title, held, "bytes a particle", under=1000, skipped=skipped)


def median_of(settings, run):
    run()
    return statistics.median(run() for _ in range(settings.repeat))


def ratio_of(first, second):
    return first() / second()


def changing_particles(section, settings, backend):
    """Adding and removing 1000; and a step that remeshes, over one that does not."""
    box = Box(settings, 10**6, **GAUSSIAN)
    spacing = box.count ** (-1 / 3)
    box.core_size = spacing
    with nbody_curl.Solver(backend=backend, kernel=box.kernel, tolerance=1e-3) as solver:
        box.give_to(solver)
        stepper = nbody_curl.Stepper(solver, remesh=spacing, max_drift=0)
        added = np.arange(box.count + 1000) >= box.count

        def add_and_remove():
            stepper.add(np.zeros((1000, 3)), np.zeros((1000, 3)), spacing)
            stepper.remove(added)

        def step(**changes):
            stepper.set_options(**changes)
            stepper.advance(1e-3)

        seconds = median_of(settings, Timed(add_and_remove))
        section.target(
            f"{backend}: adding and removing 1000 of {box.count}", 1e3 * seconds, "ms", under=1
        )
        for title, changes, steps in REMESHINGS:
            remeshing = Timed(partial(step, **changes))
            plain = Timed(partial(step, strain=0, remesh_every=0))
            # In turns, because each remeshing adds particles.
            ratio = median_of(settings, partial(ratio_of, remeshing, plain))
            title = f"{backend}: remeshing {stepper.count} particles {title}"
            section.target(title, (ratio - 1) / steps, "x a step", under=0.35)


def cliffs(section, settings, backend):
    count = 2 * 10**5 if backend == "cpu" else 10**6
    plain = waited(section, backend, Box(settings, count), None, tolerance=1e-3)
    for changes, most in CLIFFS:
        box = Box(settings, count, **changes)
        cost = waited(section, backend, box, None, tolerance=1e-3) / plain
        section.target(f"{backend}: {box}", cost, "x the plain box", under=most)


def measure(section, settings):
    for backend in judged_devices(section):
        cliffs(section, settings, backend)
        if backend != "cuda" and not settings.quick:
            continue
        for count, changes, most in SUMS:
            waited(section, backend, Box(settings, count, **changes), most, tolerance=1e-3)
        for count, changes, most in DIRECT:
            waited(section, backend, Box(settings, count, **changes), most)
        for changes, most in STEPS:
            vortex_step(section, settings, backend, changes, most)
        changing_particles(section, settings, backend)
