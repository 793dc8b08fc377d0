"""What the CUDA and OpenCL sections share."""

import statistics
from functools import partial

import nbody_curl
from bench import ours
from bench.peers import keops, textbook, torch_compile
from bench.section import OURS, UnavailableError
from bench.workload import Cube

ALL_PEERS = {"KeOps": keops.enter, "torch.compile": torch_compile.enter, "textbook": textbook.enter}
PLAIN = "no tensor cores"
GPU_BACKENDS = ("cuda", "opencl")
KEOPS_ALONE = {"KeOps": keops.enter}
# torch.compile is left out of the largest sums: it never leads at 2^18, and is slow to compile.
LEADING_PEERS = KEOPS_ALONE | {"textbook": textbook.enter}


def need_gpu(backend, settings):
    """Toy sizes may run on any device, as they judge nothing."""
    if reason := nbody_curl.why_unavailable(backend):
        raise UnavailableError(reason)
    if not settings.quick and all(device.kind != "gpu" for device in nbody_curl.devices(backend)):
        raise UnavailableError(f"no {backend} device is a GPU")


def judged_devices(section):
    """The CPU, and the back ends that have a GPU. The others are noted in the section."""
    present = [
        name for name in GPU_BACKENDS if any(d.kind == "gpu" for d in nbody_curl.devices(name))
    ]
    if absent := [[name, "no device is a GPU"] for name in GPU_BACKENDS if name not in present]:
        section.table("Not measured:", ["Back end", "Reason"], absent)
    return [name for name in ("cpu", *present) if name in section.settings.backends]


def against_peers(section, backend, cube, peers, at_least, *, judge_overhead=False):
    """The direct sum by wall time. `at_least` is a target for the ratio to KeOps, or None."""
    makers = {OURS: partial(ours.by_wall_time, backend=backend), **peers}
    if backend == "cuda":
        makers[PLAIN] = partial(ours.by_wall_time, backend=backend, no_tensor_cores=True)
    records = section.race(str(cube), cube, makers)
    section.lead(str(cube), records, peers)
    if at_least:
        section.ratio_target(str(cube), records, "KeOps", at_least)
    if judge_overhead:
        overheads = []
        from_host = ours.by_device_time(cube, overheads, backend=backend)
        for _ in range(1 + section.settings.repeat):
            from_host.run()
        milliseconds = 1e3 * statistics.median(overheads[1:])
        section.target(f"compute minus device: {cube}", milliseconds, "ms", under=5)
    return records[OURS]


def against_a_peer(section, flow, name, enter, at_least, backend, rounds=3, **options):
    """By wall time, at the loosest tolerance whose measured error is no more than the peer's.

    With at_least None, the race has no target.
    """
    title = f"{backend}: {flow}, at the error of {name}"
    try:
        peer = enter(flow)
    except UnavailableError as reason:
        if at_least:
            section.target(title, None, f"x {name}", at_least=at_least, skipped=str(reason))
        return
    peer.run()
    theirs = flow.error(peer.result())
    for halvings in range(34):
        tolerance = min(1e-2, 8 * theirs) / 2**halvings
        entrant = ours.by_wall_time(flow, backend, method="fmm", tolerance=tolerance, **options)
        if flow.error(entrant.result()) <= theirs:
            break
    makers = {OURS: lambda _: entrant, name: lambda _: peer}
    records = section.race(title, flow, makers, rounds, warm_up=False)
    section.lead(title, records, [name])
    if at_least:
        section.ratio_target(title, records, name, at_least)


def latency(section, settings, backend):
    """Microseconds for a whole evaluation of 4096 points."""
    cube = Cube(settings, 4096, "offset", "single")
    makers = {OURS: partial(ours.by_whole_calls, settings=settings, backend=backend)}
    title = f"from host arrays: {cube}"
    record = section.race(title, cube, makers)[OURS]
    return title, None if record["skipped"] else 1e6 * record["median_seconds"], record["skipped"]
