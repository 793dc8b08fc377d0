"""jaxFMM's kernel-independent engine, at the sources. Its time leaves out its tree."""

import os

import numpy as np
from bench.peers.common import Timed, curl_of, need_module
from bench.section import Entrant, UnavailableError

ORDER = 4


def enter(workload, platform="gpu"):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or it takes most of the card
    jax, engine = need_module("jax"), need_module("jaxfmm.kifmm")
    jax.config.update("jax_enable_x64", True)  # for its 64-bit keys; the arrays keep their type
    if jax.default_backend() != platform:
        raise UnavailableError(f"JAX sees no {platform}")
    field_of = engine.compile_evaluator(engine.setup(workload.position, p=ORDER), field=True)
    charges = [jax.numpy.asarray(component) for component in workload.strength.T]
    run = Timed(lambda: jax.block_until_ready([field_of(charge) for charge in charges]))
    detail = f"kifmm, p = {ORDER}, tree not timed"
    return Entrant(run, lambda: {"curl": curl_of(-np.stack(run.value, axis=1))}, detail)
