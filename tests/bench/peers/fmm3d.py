"""FMM3D on one core, with a set of charges for each component of the strength."""

import os
from unittest import mock

import numpy as np
from bench.peers.common import Timed, curl_of, need_module
from bench.section import Entrant


def enter(workload):
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):  # its OpenMP reads this on loading
        fmm3dpy = need_module("fmm3dpy")
    sources, charges, targets = (
        np.asfortranarray(array.T)
        for array in (workload.position, workload.strength, workload.field)
    )
    run = Timed(
        lambda: fmm3dpy.lfmm3d(
            eps=1e-3, sources=sources, charges=charges, targets=targets, pgt=2, nd=3
        )
    )
    return Entrant(
        run, lambda: {"curl": curl_of(run.value.gradtarg.transpose(2, 0, 1))}, "eps 1e-3"
    )
