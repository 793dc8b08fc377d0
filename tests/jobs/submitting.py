"""Runs the job scripts as a user would, with nothing of a real cluster in their environment."""

import json
import os
import subprocess

import pytest
from support import PROGRAM, SOURCE

JOBS = SOURCE / "jobs"
PATIENCE = 600  # seconds
SCHEDULER_PREFIXES = ("SLURM_", "SBATCH_", "SRUN_", "SQUEUE_", "PBS_", "NBC_", "CUDA_VISIBLE")

needs_program = pytest.mark.skipif(not PROGRAM.exists(), reason="the program was not built")


def run(*command, cwd=None, status=0, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(SCHEDULER_PREFIXES)}
    variables = {"NBC_PROGRAM": PROGRAM, **variables}
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**inherited, **{name: str(value) for name, value in variables.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def stand_ins(folder, **texts):
    """A PATH on which these commands are shell scripts of ours."""
    for name, text in texts.items():
        script(folder / "bin" / name, text)
    return f"{folder / 'bin'}:{os.environ['PATH']}"


def report(path):
    return json.loads(path.read_text())


def hosts(path):
    return [place["host"] for place in report(path)["placement"]]
