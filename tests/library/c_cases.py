"""Turns the cases of a C test program into pytest's."""

import os
import subprocess

import pytest
from support import BUILD

TIME_LIMIT = 900  # only ever reached by a hang


def case_names(program):
    """What to parametrize by. Without the program there is one test, which then fails."""
    if not (BUILD / program).exists():
        return ["not_built"]
    listing = subprocess.run(
        [BUILD / program, "--list"], capture_output=True, text=True, check=True
    )
    return listing.stdout.split()


def run_cases(program, arguments, launcher=(), **environment):
    """Fails if any case does, and skips if none ran."""
    assert (BUILD / program).exists(), f"run 'make check-programs' in {BUILD}"
    done = subprocess.run(
        [*launcher, BUILD / program, *arguments],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    verdicts = [line for line in done.stdout.splitlines() if line.startswith(("PASS", "SKIP"))]
    assert verdicts, done.stdout + done.stderr
    if all(line.startswith("SKIP") for line in verdicts):
        pytest.skip(verdicts[0].partition(": ")[2])
    return done
