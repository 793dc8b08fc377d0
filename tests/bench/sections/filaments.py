"""Segments and circles in double precision: on one core beside their peers, and on a GPU."""

from functools import partial

from bench import ours
from bench.gpu_races import judged_devices
from bench.peers import magnets
from bench.section import OURS
from bench.workload import Filaments

PEERS = {"magpylib": magnets.enter_magpylib, "cfsem": magnets.enter_cfsem}


def measure(section, settings):
    backends = judged_devices(section)
    for kind in "segments", "circles":
        for backend in backends:
            wires = Filaments(settings, kind, 2**11 if backend == "cpu" else 2**17)
            title = f"{backend}: {wires}"
            makers = {OURS: partial(ours.by_device_time, backend=backend, threads=1)}
            records = section.race(title, wires, makers | PEERS if backend == "cpu" else makers)
            for peer in list(records)[1:]:
                section.ratio_target(title, records, peer, 1)
            if backend != "cpu" and kind == "segments":
                rate = records[OURS]["interactions_per_second"]
                section.target(title, rate, "interactions/s", at_least=1e11)
