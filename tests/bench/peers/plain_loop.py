"""A plain C loop, with everything that the compiler can do for it."""

import ctypes
from pathlib import Path

import numpy as np
from bench.compiler import address, load_c
from bench.peers.common import Timed, pair_flags
from bench.section import Entrant

FLAGS = ["-O3", "-march=native", "-ffast-math", "-fopenmp"]


def enter(workload, settings, threads):
    source = Path(__file__).with_suffix(".c")
    code = load_c(source, settings.scratch, FLAGS + pair_flags(workload), ["-fopenmp", "-lm"])
    sources = np.hstack([workload.position, workload.strength]).T.copy()
    curl = np.full_like(workload.field, np.nan)

    def work():
        count, core = ctypes.c_long(workload.count), ctypes.c_double(workload.core_size)
        code.plain_loop(
            count, address(sources), address(workload.field), core, threads, address(curl)
        )

    return Entrant(Timed(work), lambda: {"curl": curl}, " ".join(FLAGS))
