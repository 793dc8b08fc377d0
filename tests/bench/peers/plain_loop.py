"""A plain C loop, with everything that the compiler can do for it."""

import ctypes
import platform
from pathlib import Path

import numpy as np
from bench.compiler import address, load_c
from bench.peers.common import Timed, pair_flags
from bench.section import Entrant

FLAGS = ("-O3", "-march=native", "-ffast-math", "-fopenmp")


def flag_choices():
    """On Intel, -march=native keeps to 256-bit vectors though there are wider ones."""
    if platform.machine() != "x86_64":
        return [FLAGS]
    return [(*FLAGS, f"-mprefer-vector-width={bits}") for bits in (256, 512)]


def enter(workload, settings, threads):
    source = Path(__file__).with_suffix(".c")
    sources = np.hstack([workload.position, workload.strength]).T.copy()
    curl = np.full_like(workload.field, np.nan)
    count, core = ctypes.c_long(workload.count), ctypes.c_double(workload.core_size)

    def build(flags):
        all_flags = [*flags, *pair_flags(workload)]
        code = load_c(source, settings.scratch, all_flags, ["-fopenmp", "-lm"])
        return Timed(
            lambda: code.plain_loop(
                count, address(sources), address(workload.field), core, threads, address(curl)
            )
        )

    builds = {flags: build(flags) for flags in flag_choices()}
    best = min(builds, key=lambda flags: min(builds[flags]() for _ in range(3)))
    curl.fill(np.nan)  # so that the error is the chosen build's
    return Entrant(builds[best], lambda: {"curl": curl}, " ".join(best))
