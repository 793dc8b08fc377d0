"""jobs/submit and the PBS scripts, with stand-ins for the schedulers' commands."""

import os
import shlex

import pytest
from submitting import JOBS, needs_program, report, run, script, stand_ins

SUBMIT = JOBS / "submit"
HOST = os.uname().nodename
RECORD = 'printf "%s\\n" "$@" >"$0.arguments"'


def sbatch_options(*arguments, **variables):
    return set(shlex.split(run(SUBMIT, "--dry-run", *arguments, **variables).stdout))


@pytest.mark.parametrize(
    ("options", "nodes", "per_node", "gpus"),
    [
        ("", 1, 4, 4),
        ("--nodes 3", 3, 4, 4),
        ("--ranks 2", 1, 2, 2),
        ("--ranks=6", 2, 3, 3),
        ("--nodes 2 --ranks 2", 2, 1, 1),
        ("--nodes 1 --ranks 16", 1, 16, 4),
        ("--ranks 8 --ranks-per-node 2", 4, 2, 2),
        ("--backend cpu --ranks 32", 2, 16, 0),
        ("--backend cpu --cores-per-rank 8 --nodes 2", 2, 2, 0),
    ],
)
def test_layouts(options, nodes, per_node, gpus):
    words = sbatch_options(*options.split())
    assert {f"--nodes={nodes}", f"--ntasks-per-node={per_node}"} <= words
    assert [word for word in words if "gpu:" in word] == [f"--gres=gpu:{gpus}"] * bool(gpus)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--nodes 0", "positive whole number"),
        ("--ranks x[0]", "positive whole number"),
        ("--nodes", "needs a value"),
        ("--nodes 4 --ranks 2", "empty"),
        ("--nodes 1 --ranks 17", "do not fit"),
        ("--backend metal", "metal"),
        ("--time 10", "HH:MM:SS"),
        ("--scheduler lsf", "lsf"),
        ("--scheduler local --nodes 2", "one node"),
        ("--script absent", "absent"),
        ("input.h5 --dry-run", "goes before"),
        ("-n 100", "put --"),
    ],
)
def test_refusals(options, complaint):
    assert complaint in run(SUBMIT, "--dry-run", *options.split(), status=2).stderr


def test_settings_come_from_options_then_the_environment_then_the_site(tmp_path):
    site = tmp_path / "site.sh"
    site.write_text("NBC_QUEUE=long NBC_ACCOUNT=ours NBC_TIME=09:00:00")
    words = sbatch_options("--time", "00:01:00", "advance", NBC_SITE=site, NBC_QUEUE="short")
    assert {"--partition=short", "--account=ours", "--time=00:01:00"} <= words
    assert str(JOBS / "advance.slurm") in words


@needs_program
@pytest.mark.parametrize(
    ("scheduler", "lines", "resources"),
    [
        ("pbs", 2, ["select=1:ncpus=4:mpiprocs=2:ompthreads=2", "place=scatter"]),
        ("torque", 4, ["nodes=1:ppn=4"]),
    ],
)
def test_pbs_job_runs_as_pbs_would_run_it(tmp_path, scheduler, lines, resources):
    path = stand_ins(tmp_path, qsub=f'{RECORD}; cat >"$0.job"; echo 7.server', module=RECORD)
    options = ["--scheduler", scheduler, "--backend", "cpu", "--ranks", 2, "--cores-per-rank", 2]
    name = "a $(b), 'c'.json"
    arguments = ["-n", 99, "--grid", "0:1:2,0:1:3,0:1:4", "--json", name]
    site = {"NBC_QUEUE": "long", "NBC_MODULES": "gcc hdf5"}
    done = run(SUBMIT, *options, "--", *arguments, cwd=tmp_path, PATH=path, **site)
    assert done.stdout == "7.server\n"
    assert {*resources, "long"} <= set((tmp_path / "bin/qsub.arguments").read_text().split())
    assert "#PBS -S /bin/bash" in (tmp_path / "bin/qsub.job").read_text()

    (tmp_path / "nodes").write_text(f"{HOST}\n" * lines)
    variables = {"PBS_O_WORKDIR": tmp_path, "PBS_NODEFILE": tmp_path / "nodes", "NBC_PROGRAM": ""}
    run("bash", tmp_path / "bin/qsub.job", cwd="/", PATH=path, **variables)
    found = report(tmp_path / name)
    assert (found["ranks"], found["field_points"], found["placement"][1]["threads"]) == (2, 24, 2)
    assert found["error"]["normalized_l2"] < 1e-6
    assert (tmp_path / "bin/module.arguments").read_text().split() == ["load", "gcc", "hdf5"]


@pytest.mark.parametrize(
    ("options", "resource"),
    [
        ("pbs --nodes 2", "select=2:ncpus=4:mpiprocs=4:ompthreads=1:ngpus=4"),
        ("pbs --exclusive", "place=scatter:excl"),
        ("torque --nodes 2", "nodes=2:ppn=4:gpus=4:exclusive_process"),
        ("torque --ranks-per-node 8", "nodes=1:ppn=8:gpus=4:shared"),
    ],
)
def test_pbs_resources(options, resource):
    assert resource in sbatch_options("--scheduler", *options.split())


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("mpirun (Open MPI) 5.0.3", "-np 4 --map-by ppr:2:node --bind-to none --hostfile nodes -x"),
        ("HYDRA build details", "-np 4 -ppn 2 -f nodes"),
    ],
)
def test_mpirun_is_told_the_nodes(tmp_path, version, expected):
    path = stand_ins(tmp_path, mpirun=f'echo "{version}"; {RECORD}')
    (tmp_path / "nodes").write_text("a\na\nb\nb\n")
    pbs = {"PBS_O_WORKDIR": tmp_path, "PBS_NODEFILE": "nodes"}
    run(JOBS / "pro.pbs", PATH=path, NBC_JOBS=JOBS, NBC_PROGRAM="true", **pbs)
    told = " ".join((tmp_path / "bin/mpirun.arguments").read_text().split())
    assert told.startswith(expected) and "--backend cuda" in told


def test_torque_ranks_see_the_gpus_given_on_their_host(tmp_path):
    (tmp_path / "nodes").write_text(f"{HOST}\n")
    (tmp_path / "gpus").write_text(f"other-gpu0\n{HOST}-gpu1\n{HOST}-gpu3\n")
    witness = script(tmp_path / "witness", 'echo "$CUDA_VISIBLE_DEVICES"')
    pbs = {"PBS_O_WORKDIR": tmp_path, "PBS_NODEFILE": "nodes", "PBS_GPUFILE": "gpus"}
    assert run(JOBS / "torque.pbs", NBC_JOBS=JOBS, NBC_PROGRAM=witness, **pbs).stdout == "1,3\n"


@pytest.mark.parametrize("name", ["srun.slurm", "mpirun.slurm", "advance.slurm", "pro.pbs"])
def test_a_script_run_outside_a_job_says_so(name):
    assert "jobs/submit" in run(JOBS / name, cwd=JOBS, status=2, PBS_O_WORKDIR=JOBS).stderr


@pytest.mark.parametrize(
    ("times", "status", "saves", "wall_time", "next_limit", "job_status"),
    [
        ("1-02:00:00 1-01:09:08", 75, True, "90488", "26:00:00", 0),
        ("2:00 1:40", 75, True, "76", "00:02:00", 0),
        ("UNLIMITED UNLIMITED", 0, True, None, None, 0),
        ("30:00 29:00", 1, True, "1680", None, 1),
        ("30:00 29:00", 75, False, "1680", None, 75),
    ],
)
def test_advance_goes_on_only_after_progress(
    tmp_path, times, status, saves, wall_time, next_limit, job_status
):
    srun = f"{RECORD}; {'mkdir run; touch run/step_000001.h5' if saves else ':'}; exit {status}"
    path = stand_ins(tmp_path, squeue=f"echo {times}", srun=srun, sbatch=f"{RECORD}; echo 8")
    slurm = {"SLURM_JOB_ID": 7, "SLURM_JOB_NUM_NODES": 2, "SLURM_NTASKS": 6, "SLURM_JOB_NAME": "a"}
    site = {"NBC_JOBS": JOBS, "NBC_PROGRAM": "true", "PATH": path}
    run(
        JOBS / "advance.slurm",
        "in.h5",
        "-o",
        "run",
        cwd=tmp_path,
        status=job_status,
        **slurm,
        **site,
    )
    told = (tmp_path / "bin/srun.arguments").read_text().split()
    assert "--resume" in told
    assert dict(zip(told, told[1:])).get("--wall-time") == wall_time
    assert (tmp_path / "bin/sbatch.arguments").exists() == bool(next_limit)
    if next_limit:
        asked = set((tmp_path / "bin/sbatch.arguments").read_text().split())
        assert {f"--time={next_limit}", "--ntasks-per-node=3", "--dependency=afterany:7"} <= asked
