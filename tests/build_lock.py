"""Keeps parallel tests off the build while one of them installs it.

For a moment, `make install` replaces the build's libraries with ones that it is still linking.
"""

import fcntl
from contextlib import contextmanager

held = None  # this worker's two lock files, during a test


def take(mode):
    """Whoever waits keeps the gate, so that new tests cannot starve an installation."""
    gate, build = held
    fcntl.flock(build, fcntl.LOCK_UN)
    fcntl.flock(gate, fcntl.LOCK_EX)
    fcntl.flock(build, mode)
    fcntl.flock(gate, fcntl.LOCK_UN)


@contextmanager
def shared(folder):
    global held
    with open(folder / "gate.lock", "a+") as gate, open(folder / "build.lock", "a+") as build:
        held = gate, build
        try:
            take(fcntl.LOCK_SH)
            yield
        finally:
            held = None
            fcntl.flock(build, fcntl.LOCK_UN)  # a child may outlive the test, with the file open


@contextmanager
def alone():
    if held:
        take(fcntl.LOCK_EX)
    try:
        yield
    finally:
        if held:
            take(fcntl.LOCK_SH)
