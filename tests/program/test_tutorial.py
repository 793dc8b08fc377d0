"""docs/tutorial.md, in one shell, from where the build and Python's modules are in place."""

import os
import re
import sys

import numpy as np
import pytest
from launching import launch
from support import BUILD, SOURCE

pytest.importorskip("matplotlib")


@pytest.mark.skipif(not (BUILD / "nbody_curl_plot").exists(), reason="configure found no Python")
def test_the_tutorial_gives_what_it_says(tmp_path):
    page = (SOURCE / "docs/tutorial.md").read_text()
    # Drawing takes most of the time. tests/plot draws a run's folder, with its diagnostics.
    lighter = {"every 10": "every 70", "_plot flow ": "_plot flow/step_000[02]00.h5 "}
    for old, new in lighter.items():
        assert old in page
        page = page.replace(old, new)
    work = tmp_path / "build/tutorial"
    work.mkdir(parents=True)
    (tmp_path / "src").symlink_to(SOURCE / "src")
    for name in "nbody_curl", "nbody_curl_plot", ".libs":
        (tmp_path / "build" / name).symlink_to(BUILD / name)
    python = tmp_path / "build/python3"  # stands in for the page's virtual environment
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (work / "ring.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])

    # The page must set these variables itself.
    commands = ["unset PYTHONPATH NBC_LIBRARY", *re.findall(r"^    (.*)", page, re.M)]
    # Looking for OpenCL's GPUs, and waking threads, would take longer than these sums.
    quick = {"OCL_ICD_VENDORS": os.devnull, "OMP_NUM_THREADS": "1"}
    done = launch(["bash", "-ec", "\n".join(commands)], quick, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr

    table, printed = re.findall(r"```text\n(.*?)```", page, re.S)
    assert printed in done.stdout
    assert float(re.search(r"normalized L2 error +(\S+)", done.stdout)[1]) < 1e-13
    shown = np.loadtxt(table.splitlines(), delimiter=",", skiprows=1)
    found = np.loadtxt(work / "axis.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(found, shown, atol=1e-6)
    np.testing.assert_allclose(found[:, 5], 0.5 / (1 + found[:, 2] ** 2) ** 1.5)

    named = re.findall(r"`([\w/]+\.(?:png|gif|xmf|csv))`", page)
    assert [name for name in named if not (work / name).exists()] == ["pictures/diagnostics.png"]
    run = np.genfromtxt(work / "flow/diagnostics.csv", delimiter=",", names=True)
    np.testing.assert_allclose(run["impulse_z"], 2 * np.pi, rtol=1e-4)
    assert np.ptp(run["energy"]) < 1e-4 * run["energy"][0]
