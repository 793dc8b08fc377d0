"""The OpenCL back end against KeOps. On a machine with one GPU, they share the card."""

from bench.gpu_races import KEOPS_ALONE, against_peers, latency, need_gpu
from bench.workload import Cube


def measure(section, settings):
    need_gpu("opencl", settings)
    cube = Cube(settings, 2**18, "offset", "single")
    against_peers(section, "opencl", cube, KEOPS_ALONE, 1.05, judge_overhead=True)
    latency(section, settings, "opencl")
