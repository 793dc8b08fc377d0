"""The direct sum on tensor cores: at its best, and beside the plain loop at every size."""

from functools import partial

from bench import ours
from bench.gpu_races import LEADING_PEERS, PLAIN, against_peers, need_gpu
from bench.section import OURS
from bench.workload import Cube

RATES = {"offset": 2.0e12, "rosenhead": 2.3e12, "singular": 2.3e12}


def by_size(section, settings, precision):
    makers = {
        OURS: partial(ours.by_wall_time, backend="cuda"),
        PLAIN: partial(ours.by_wall_time, backend="cuda", no_tensor_cores=True),
    }
    counts = [512, 600] if settings.quick else [2**power for power in range(12, 20)]
    rates, gains = {name: [] for name in makers}, []
    for count in counts:
        cube = Cube(settings, count, "offset", precision)
        records = section.race(f"by size: {cube}", cube, makers)
        for name, record in records.items():
            rates[name].append(record["interactions_per_second"])
        if "tensor cores" in records[OURS]["detail"]:  # else both ran the same loop
            gains.append(rates[OURS][-1] / rates[PLAIN][-1])
    title, skipped = f"{precision}, at the worst size", None if gains else "no size took them"
    section.target(title, min(gains, default=None), f"x {PLAIN}", at_least=1, skipped=skipped)
    return {f"{precision}, {name}": (counts, row) for name, row in rates.items()}


def measure(section, settings):
    need_gpu("cuda", settings)
    for kernel, at_least in RATES.items():
        cube = Cube(settings, 2**20, kernel, "single")
        peers = LEADING_PEERS if kernel != "singular" else {}
        rate = against_peers(section, "cuda", cube, peers, None)["interactions_per_second"]
        section.target(str(cube), rate, "interactions/s", at_least=at_least)
    curves = by_size(section, settings, "single") | by_size(section, settings, "double")
    section.figure("sizes", "sources and field points", "interactions a second", curves)
