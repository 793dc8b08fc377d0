"""What the peers share."""

import importlib
import os
import time

import numpy as np
from bench.section import UnavailableError


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UnavailableError(f"cannot import {name}: {error}") from error


def torch_on_a_gpu():
    torch = need_module("torch")
    if not torch.cuda.is_available():
        raise UnavailableError("torch sees no GPU")
    return torch


def jax_on_a_gpu():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or it takes most of the card
    jax = need_module("jax")
    if jax.default_backend() != "gpu":
        raise UnavailableError("JAX sees no gpu")
    return jax


def pair_flags(workload):
    """The definitions that plain_pair.h takes."""
    return [
        f"-DSINGLE={int(workload.precision == 'single')}",
        f"-DROSENHEAD={('offset', 'rosenhead').index(workload.kernel)}",
    ]


def curl_of(slopes):
    """From slopes[i, a, b] = dA_a/dx_b."""
    return np.stack(
        [slopes[:, b, a] - slopes[:, a, b] for a, b in ((1, 2), (2, 0), (0, 1))], axis=1
    )


class Timed:
    """Calling it gives the seconds that `work` took, from an idle device to an idle device."""

    def __init__(self, work, wait=lambda: None):
        self.work, self.wait, self.value = work, wait, None

    def __call__(self):
        self.wait()
        start = time.perf_counter()
        self.value = self.work()
        self.wait()
        return time.perf_counter() - start
