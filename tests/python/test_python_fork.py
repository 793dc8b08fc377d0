"""A process that is forked after a sum gives the answer or raises; it never hangs."""

import pytest
from particles import output_of, script

# Each case runs in a process of its own, so that pytest's is never forked.
START = """
import multiprocessing, nbody_curl, oracle
from particles import cloud
x, w, _ = cloud(1500)
wanted = oracle.field(x, w)["curl"]

def outcome(function):
    try:
        return "right" if oracle.error(function(), wanted) < 1e-6 else "wrong"
    except RuntimeError as error:
        return str(error)

def in_child(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(outcome, [function]).get(60)

def anew():
    return nbody_curl.curl(x, w, **options)

def inherited():
    with solver:
        return solver.evaluate().curl

def with_new_sources():
    solver.set_sources(x, w)
    return inherited()

def on_any_device():
    return nbody_curl.curl(x, w, threads=2)
"""
FORKS = """
solver = nbody_curl.Solver(**options)
solver.set_sources(x, w)
solver.evaluate()
children = anew, inherited, with_new_sources, on_any_device
print(*map(in_child, children), outcome(inherited), sep="\\n")
"""


def outcomes(**options):
    """In a child: of a new solver, the parent's as it is and with new sources, and one left to
    choose. Then in the parent."""
    return output_of(script(f"{START}options = {options!r}{FORKS}")).splitlines()


@pytest.mark.parametrize("options", [{}, {"method": "fmm", "tolerance": 1e-7}])
def test_a_child_sums_on_threads_of_its_own(options):
    assert outcomes(backend="cpu", threads=3, **options) == ["right"] * 5


@pytest.mark.parametrize("runtime", ["OpenCL", "CUDA"])
@pytest.mark.parametrize("options", [{}, {"method": "fmm", "tolerance": 1e-6}])
def test_a_child_is_refused_the_runtime_that_its_parent_started(runtime, options, need_backend):
    need_backend(runtime.lower())
    *refused, on_any_device, in_parent = outcomes(backend=runtime.lower(), **options)
    assert len(refused) == 3
    for message in refused:
        assert f"forked after {runtime} had started" in message and "spawn" in message
    assert (on_any_device, in_parent) == ("right", "right")
