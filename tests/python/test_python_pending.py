"""CUDA arrays that are still being computed, and whose package names no stream."""

import numpy as np
import oracle
import pytest
from nbody_curl import Result, Solver, Stepper, _cuda
from nbody_curl._library import Array
from particles import cloud


class Silent:
    """Describes a CUDA array as JAX does. Nothing may look there."""

    def __init__(self, events, stream=None):
        self.events = events
        usual = {"shape": (5, 3), "typestr": "<f4", "data": (4096, False), "version": 2}
        self.__cuda_array_interface__ = usual | ({"stream": stream} if stream else {})


class Blocking(Silent):
    def block_until_ready(self):
        self.events.append("ready")


class Exporting(Silent):
    def __dlpack__(self, *, stream):
        self.events.append(f"before {stream}")


def watched(events, **options):
    """A solver that notes when CUDA arrays would reach the library, and keeps them from it."""
    solver = Solver(backend="cpu", **options)
    solver.set_sources(*cloud(5)[:2])
    call = solver._handle.call

    def note(function, *arguments):
        if any(isinstance(argument, Array) and argument.memory for argument in arguments):
            events.append("used")
        else:
            call(function, *arguments)

    solver._handle.call = note
    return solver


USES = {
    "positions": lambda solver, array: solver.set_sources(array, np.ones((5, 3))),
    "strengths": lambda solver, array: solver.set_strengths(array),
    "field": lambda solver, array: solver.set_field(array),
    "segments": lambda solver, array: solver.set_segments(np.ones((5, 3)), array, 1),
    "output": lambda solver, array: solver.evaluate(out=Result(array)),
    "stepper": lambda solver, array: Stepper(solver).set_ballistic(np.ones((5, 3)), array),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize(
    "kind, stream, wait",
    [
        (Blocking, None, "ready"),
        (Blocking, 77, "ready"),
        (Exporting, None, f"before {_cuda.LEGACY_STREAM}"),
        (Exporting, 77, "before 77"),
    ],
)
def test_the_producer_is_waited_for_first(use, kind, stream, wait):
    events = []
    use(watched(events, stream=stream), kind(events))
    assert events == [wait, "used"]


def test_the_producer_comes_before_the_stream_of_another_array():
    events = []
    watched(events).set_sources(Exporting(events), Exporting(events, stream=9))
    assert events == ["before 9", "used"]


def test_an_array_that_cannot_be_waited_for_needs_its_stream_named():
    events = []
    with pytest.raises(ValueError, match=r"names no CUDA stream.*`stream`"):
        watched(events).set_field(Silent(events))
    watched(events, stream=0).set_field(Silent(events))
    assert events == ["used"]


class OnlyDLPack:
    """A JAX array as a package without block_until_ready would offer it."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__cuda_array_interface__ = array.__cuda_array_interface__


@pytest.mark.parametrize("offer", [lambda array: array, OnlyDLPack], ids=["jax", "dlpack"])
@pytest.mark.parametrize("late", range(3), ids=["positions", "strengths", "field"])
def test_jax_arrays_still_being_computed_on_the_gpu(need_backend, monkeypatch, late, offer):
    need_backend("cuda")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")

    @jax.jit
    def slowly(array, matrix):
        """The array itself, after products that are all queued at once and take far longer."""
        for _ in range(30):
            matrix = jax.numpy.tanh(jax.numpy.matmul(matrix, matrix, precision="highest"))
        return jax.numpy.where(matrix.sum() >= 0, array, 0)

    ones = jax.numpy.ones((8192, 8192), "float32")
    with Solver(backend="cuda", precision="double") as solver:
        for seed in range(3):  # the first round also compiles, which gives the work time to end
            arrays = [array.astype(np.float32) for array in cloud(seed=seed)]
            wanted = oracle.field(*(array.astype(float) for array in arrays))["curl"]
            given = jax.block_until_ready([jax.numpy.asarray(array) for array in arrays])
            given[late] = offer(slowly(given[late], ones))
            solver.set_sources(*given[:2])
            solver.set_field(given[2])
            assert oracle.error(solver.evaluate().curl, wanted) < 1e-13
