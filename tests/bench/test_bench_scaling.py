"""The scaling section at toy sizes: its structure, errors and model, never its speeds."""

import importlib.util
from types import SimpleNamespace

import pytest
from bench import report
from bench.section import OURS, Section
from bench.sections import scaling
from bench.test_bench import run_bench
from support import PROGRAM

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="the program was not built")
SETTINGS = SimpleNamespace(repeat=1, quick=True)


def test_quick_run():
    section = Section("scaling", SETTINGS)
    scaling.measure(section, SETTINGS)
    entrants = section.record["races"][1]["entrants"]
    assert list(entrants) == [OURS, scaling.COPIES, "ring"]
    assert all(0 < entrant["error"] < 1e-6 for entrant in entrants.values())
    for target in section.record["targets"]:
        assert (target["value"] is None) == bool(target["skipped"])
    page = report.markdown({**report.heading(SETTINGS), "sections": [section.record]})
    assert "| Ranks | Seconds | Speed-up |" in page


@pytest.mark.slow
def test_after_a_peer_that_starts_mpi(tmp_path, monkeypatch):
    if not importlib.util.find_spec("mpi4py"):
        pytest.skip("needs mpi4py")
    (tmp_path / "simsopt.py").write_text("from mpi4py import MPI")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = run_bench(tmp_path, "coils", "scaling", "--quick", "--repeat", "1")
    assert done.returncode == 0, done.stderr
    assert "| Ranks | Seconds | Speed-up |" in done.stdout


def test_the_gpu_part_with_a_cpu_for_its_device():
    section = Section("scaling", SETTINGS)
    scaling.on_one_device(section, 320, "cpu", [1, 16])
    assert 0 < section.record["targets"][0]["value"] < 1e-6
    share = section.record["races"][-1]["entrants"][OURS]
    assert share["interactions_per_second"] * share["median_seconds"] == pytest.approx(320 * 20)
    assert [row[0] for row in section.record["tables"][0]["rows"]] == ["1", "16"]


def test_unlike_devices_with_a_cpu_for_both():
    section = Section("scaling", SETTINGS)
    scaling.unlike_devices(section, 320, "cpu")
    assert sum(int(row[1]) for row in section.record["tables"][0]["rows"]) == 320


def test_the_network_model():
    assert scaling.network_seconds(10**6, 1) == 0
    assert scaling.network_seconds(10**6, 4) == pytest.approx(16e-6 + 54e6 / 12.5e9)
