"""The CUDA back end against KeOps, torch.compile and the textbook kernel."""

from bench.gpu_races import ALL_PEERS, KEOPS_ALONE, against_peers, latency, need_gpu
from bench.workload import Cube

# N, kernel, precision, and the least ratio to KeOps.
RACES = (
    (2**18, "offset", "single", 1.25),
    (2**18, "rosenhead", "single", 1.4),
    (2**15, "offset", "single", 1.8),
    (2**18, "offset", "double", 1.3),
    (2**18, "rosenhead", "double", None),
)


def measure(section, settings):
    need_gpu("cuda", settings)
    for row in RACES:
        cube = Cube(settings, *row[:3])
        against_peers(section, "cuda", cube, ALL_PEERS, row[3], judge_overhead=row is RACES[0])

    cube = Cube(settings, 2**18, "gaussian-erf", "single", rich=True)
    rate = against_peers(section, "cuda", cube, KEOPS_ALONE, 1)["interactions_per_second"]
    section.target(str(cube), rate, "interactions/s", at_least=4e11)

    title, microseconds, skipped = latency(section, settings, "cuda")
    section.target(title, microseconds, "us", under=150, skipped=skipped)
