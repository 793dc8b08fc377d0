"""Segments and circles, summed directly and by the tree: beside their peers, and on a GPU."""

from functools import partial

from bench import ours
from bench.gpu_races import judged_devices
from bench.peers import magnets
from bench.section import OURS
from bench.workload import Box, Filaments, WindingPack, Wing

PEERS = {"magpylib": magnets.enter_magpylib, "cfsem": magnets.enter_cfsem}


def waited(section, backend, workload, tolerance):
    title = f"{backend}: {workload}, at {tolerance:g}"
    makers = {OURS: partial(ours.by_wall_time, backend=backend, tolerance=tolerance)}
    return title, section.race(title, workload, makers)[OURS]["median_seconds"]


def pack_on_one_core(section, pack):
    """For an error of 1e-4, cfsem's direct sum is faster here than its tree. It takes minutes."""
    title = f"cpu: {pack}, at 0.0001, on one core"
    makers = {
        OURS: partial(ours.by_wall_time, backend="cpu", tolerance=1e-4, threads=1),
        "cfsem": magnets.enter_cfsem,
    }
    section.ratio_target(title, section.race(title, pack, makers, 1, warm_up=False), "cfsem", 10)


def by_the_tree(section, settings, backend):
    count = 2 * 10**5 if backend == "cpu" else 10**6
    alone = waited(section, backend, Box(settings, count), 1e-3)[1]
    title, seconds = waited(section, backend, Wing(settings, count), 1e-3)
    section.target(title, seconds / alone, "x the particles alone", under=1.2)
    if backend == "cpu":
        pack_on_one_core(section, WindingPack(settings, 12, 1200, "double"))
        return
    for precision, tolerance, most in ("single", 1e-3, 25), ("double", 1e-6, 180):
        title, seconds = waited(
            section, backend, WindingPack(settings, 20, 2500, precision), tolerance
        )
        section.target(title, 1e3 * seconds, "ms", under=most)


def measure(section, settings):
    backends = judged_devices(section)
    for backend in backends:
        by_the_tree(section, settings, backend)
    for kind in "segments", "circles":
        for backend in backends:
            wires = Filaments(settings, kind, 2**11 if backend == "cpu" else 2**17)
            title = f"{backend}: {wires}"
            makers = {OURS: partial(ours.by_wall_time, backend=backend, threads=1)}
            records = section.race(title, wires, makers | PEERS if backend == "cpu" else makers)
            for peer in list(records)[1:]:
                section.ratio_target(title, records, peer, 1)
            if backend != "cpu" and kind == "segments":
                rate = records[OURS]["interactions_per_second"]
                section.target(title, rate, "interactions/s", at_least=1e11)
