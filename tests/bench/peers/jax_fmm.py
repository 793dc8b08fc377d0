"""jaxFMM's kernel-independent engine, at the sources. Its time leaves out its tree."""

import numpy as np
from bench.peers.common import Timed, curl_of, jax_on_a_gpu, need_module
from bench.section import Entrant

ORDER = 4
LEAF_SIZES = (64, 512)


def enter(workload):
    jax, engine = jax_on_a_gpu(), need_module("jaxfmm.kifmm")
    jax.config.update("jax_enable_x64", True)  # for its 64-bit keys; the arrays keep their type
    charges = [jax.numpy.asarray(component) for component in workload.strength.T]

    def compiled(leaf_size):
        tree = engine.setup(workload.position, p=ORDER, N_max=leaf_size)
        field_of = engine.compile_evaluator(tree, field=True)
        run = Timed(lambda: jax.block_until_ready([field_of(charge) for charge in charges]))
        run()
        return run(), leaf_size, run

    _, leaf_size, run = min(map(compiled, LEAF_SIZES))
    detail = f"kifmm, p = {ORDER}, leaves of {leaf_size}, tree not timed"
    return Entrant(run, lambda: {"curl": curl_of(-np.stack(run.value, axis=1))}, detail)
