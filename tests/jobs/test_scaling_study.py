"""jobs/scaling: what it plans, runs, leaves alone and rejects."""

import re
import sys

import pytest
from submitting import JOBS, needs_program, report, run, stand_ins


def scaling(folder, options, **keywords):
    return run(sys.executable, JOBS / "scaling", "-o", folder, *options.split(), **keywords)


def planned(folder, options):
    return re.findall(r"^# (.*)", scaling(folder, f"--dry-run {options}").stdout, re.MULTILINE)


def test_a_dry_run_plans_and_writes_nothing(tmp_path):
    assert planned(tmp_path / "study", "--ranks 2,8 --sizes 10,...,40") == [
        *(f"cuda-nodes1-ranks2-cores1-n{n}-m{n}" for n in (10, 20, 40)),
        *(f"cuda-nodes2-ranks8-cores1-n{n}-m{n}" for n in (10, 20, 40)),
        *(f"cpu-nodes1-ranks1-cores1-n{n}-m{n}" for n in (10, 20, 40)),
    ]
    options = "--nodes 2 --sizes 10 --weak --backends opencl,cpu --block-sizes 64,128 --no-baseline"
    assert planned(tmp_path / "study", options) == [
        "opencl-nodes2-ranks8-cores1-n10-m80-block64",
        "opencl-nodes2-ranks8-cores1-n10-m80-block128",
        "cpu-nodes2-ranks32-cores1-n10-m320",
    ]
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--ranks 0 --sizes 1", "positive"),
        ("--ranks 1 --sizes 1,...", "each side"),
        ("--ranks 1 --sizes 1 --backends metal", "metal"),
        ("--ranks 1 --sizes 1 -- --json x", "sets --json itself"),
    ],
)
def test_refusals(tmp_path, options, complaint):
    assert complaint in scaling(tmp_path, f"--dry-run {options}", status=2).stderr


@needs_program
def test_a_local_study_is_run_drawn_and_not_redone(tmp_path):
    pytest.importorskip("matplotlib")
    options = "--scheduler local --ranks 1,2 --sizes 200 --repeat 1 --backends cpu"
    scaling(tmp_path, f"{options} -- --kernel rosenhead")
    one, two = sorted(tmp_path.glob("reports/*.json"))
    assert [(report(p)["ranks"], report(p)["kernel"]) for p in (one, two)] == [
        (1, "rosenhead"),
        (2, "rosenhead"),
    ]
    assert "speedup.png" in (tmp_path / "summary.md").read_text()

    kept = one.read_bytes()
    two.write_text("{")
    scaling(tmp_path, f"{options} --no-plot -- --kernel rosenhead")
    assert one.read_bytes() == kept and report(two)["ranks"] == 2
    assert "other options" in scaling(tmp_path, options, status=2).stderr


@needs_program
def test_a_run_on_the_wrong_ranks_is_rejected(tmp_path):
    """As from the launcher of another MPI, whose ranks each think that they are alone."""
    path = stand_ins(tmp_path, mpirun='[[ $1 == --version ]] || exec "${@:5}"')
    options = "--scheduler local --ranks 2 --sizes 50 --no-baseline"
    done = scaling(tmp_path, options, PATH=path, status=1)
    assert "it ran on 1 rank(s)" in done.stderr
    assert [file.suffix for file in tmp_path.glob("[lr]*/*ranks2*")].count(".json") == 0


def test_pbs_points_in_the_queue_are_not_submitted_twice(tmp_path):
    table = "Job id Name User Time Use S Queue\n1.ser a me 0 R q\n2.ser a me 0 C q"
    qsub = 'cat >/dev/null; echo "$*" >>"$0.calls"; echo "$(grep -c . "$0.calls").server.site"'
    path = stand_ins(tmp_path, qsub=qsub, qstat=f'echo "{table}"')
    options = "--scheduler pbs --ranks 1,2 --sizes 50 --no-baseline"
    for _ in range(2):
        scaling(tmp_path, options, PATH=path)
    calls = (tmp_path / "bin/qsub.calls").read_text().splitlines()
    assert len(calls) == 5 and "mpiprocs=2" in calls[3]
    assert "depend=afterany:1.server.site:2.server.site" in calls[2]
    assert "depend=afterany:1.server.site:4.server.site" in calls[4]
