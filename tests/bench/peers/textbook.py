"""The textbook tiled CUDA kernel, compiled and launched by CuPy."""

from pathlib import Path

import numpy as np
from bench.peers.common import Timed, need_module, pair_flags
from bench.section import Entrant, UnavailableError

TILE = 256


def enter(workload):
    cupy = need_module("cupy")
    if not cupy.is_available():
        raise UnavailableError("CuPy sees no GPU")
    source = Path(__file__).with_suffix(".cu")
    options = (f"-I{source.parent}", *pair_flags(workload))
    kernel = cupy.RawKernel(source.read_text(), "textbook", options=options)
    rows = np.stack([workload.position, workload.strength], axis=1)
    sources = cupy.asarray(np.pad(rows, [(0, 0), (0, 0), (0, 1)]))
    field = cupy.asarray(workload.points)
    curl = cupy.empty_like(field)
    core = workload.position.dtype.type(workload.core_size)
    arguments = (np.int32(workload.count), sources, field, core, curl)
    blocks = (workload.count + TILE - 1) // TILE
    run = Timed(lambda: kernel((blocks,), (TILE,), arguments), cupy.cuda.Device().synchronize)
    return Entrant(run, lambda: {"curl": curl.get()}, f"CuPy {cupy.__version__}")
