"""The scripts replace nothing of the user's."""

import sys

from submitting import JOBS, needs_program, report, run


@needs_program
def test_a_log_replaces_only_a_log(tmp_path):
    submit = (JOBS / "submit", "--scheduler", "local", "--backend", "cpu", "--log")
    for name in "in.csv", "run.log":
        (tmp_path / name).write_text("0,0,0,0,0,1\n")
    assert "overwrite in.csv" in run(*submit, "in.csv", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "in.csv").read_text() == "0,0,0,0,0,1\n"
    run(*submit, "run.log", "--", "-n", 9, cwd=tmp_path)
    assert "normalized L2 error" in (tmp_path / "run.log").read_text()


STUDY = ("--scheduler", "local", "--ranks", 1, "--sizes", 9, "--backends", "cpu", "--no-plot")


def test_a_study_leaves_the_users_options_txt(tmp_path):
    (tmp_path / "options.txt").write_text("mine")
    done = run(sys.executable, JOBS / "scaling", "-o", tmp_path, *STUDY, status=2)
    assert "options.txt" in done.stderr and (tmp_path / "options.txt").read_text() == "mine"


@needs_program
def test_a_study_sets_aside_what_is_no_report(tmp_path):
    for name in "reports", "logs":
        (tmp_path / name).mkdir()
    point = "cpu-nodes1-ranks1-cores1-n9-m9"
    (tmp_path / "reports" / f"{point}.json").write_text("{")
    run(sys.executable, JOBS / "scaling", "-o", tmp_path, *STUDY)
    assert report(tmp_path / "reports" / f"{point}.json")["sources"] == 9
    assert (tmp_path / "logs" / f"{point}.rejected").read_text() == "{"
