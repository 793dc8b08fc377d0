"""Seeded inputs for the tests of the Python package."""

import subprocess
import sys

import numpy as np
from support import SOURCE


def cloud(sources=70, points=45, seed=1):
    """Positions, strengths and field points."""
    random = np.random.default_rng(seed)
    return [random.uniform(-1, 1, (count, 3)) for count in (sources, sources, points)]


def rings(count, heights):
    """Positions and strengths of unit rings about z."""
    angle = np.tile(np.linspace(0, 2 * np.pi, count, endpoint=False), len(heights))
    positions = np.c_[np.cos(angle), np.sin(angle), np.repeat(heights, count)]
    return positions, 2 * np.pi / count * np.c_[-np.sin(angle), np.cos(angle), 0 * angle]


def script(text):
    """The command that runs `text` with the package and the tests' modules importable."""
    folders = [str(SOURCE / folder) for folder in ("src/python", "tests", "tests/python")]
    return [sys.executable, "-c", f"import sys; sys.path[:0] = {folders!r}\n{text}"]


def output_of(command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
