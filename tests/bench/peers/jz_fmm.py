"""jz-fmm at the sources: one sort and one tree, then a pass for each component of the strength."""

import math
from dataclasses import replace

import numpy as np
from bench.peers.common import Timed, curl_of, jax_on_a_gpu, need_module
from bench.section import Entrant

SOFTENING = 1e-9  # it has no singular kernel; this is far below the closest pair's distance
LEAF_SIZE = 64  # the fastest of 16 to 128 on an H100; other orders and angles gain nothing


def enter(workload):
    jax = jax_on_a_gpu()
    jzfmm, data = need_module("jzfmm"), need_module("jztree.data")
    config = jzfmm.FMMConfig(kernel=jzfmm.PlummerKernel(softening=SOFTENING))
    config = replace(config, tree=replace(config.tree, max_leaf_size=LEAF_SIZE))
    method = jzfmm.fmm.fast_multipole_method

    @jax.jit
    def slopes_of(position, strength):
        rows = jax.numpy.arange(len(position), dtype="int32")
        given = data.ParticleData(pos=position, mass=strength[:, 0], vel=strength, id=rows)
        ordered, tree = method(given, config, result="partz_tree")
        slopes = [
            method(
                data.PosMass(pos=ordered.pos, mass=charge), config, tree, "locz", 1 / (4 * math.pi)
            ).force()
            for charge in ordered.vel.T
        ]
        return ordered.id, jax.numpy.stack(slopes, axis=1)

    def result():
        rows, slopes = map(np.asarray, run.value)
        return {"curl": curl_of(slopes[np.argsort(rows)])}

    arrays = [jax.numpy.asarray(array) for array in (workload.position, workload.strength)]
    run = Timed(lambda: jax.block_until_ready(slopes_of(*arrays)))
    return Entrant(
        run, result, f"p = {config.p}, theta = {config.opening.theta}, leaves of {LEAF_SIZE}"
    )
