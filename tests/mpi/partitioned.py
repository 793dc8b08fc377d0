"""The fast method over ranks, against one rank and the oracle: partitioned.py CASE BACKEND

Every rank makes the whole problem and gives the solver its rows of it."""

import os
import re
import signal
import sys
import warnings
from dataclasses import replace

import ewald
import hard_inputs
import mixtures
import numpy as np
import oracle
import pytest
import shapes
from mpi4py import MPI
from nbody_curl import Solver, Stepper

WORLD = MPI.COMM_WORLD
KERNELS = ("offset", "singular", "rosenhead", "winckelmans", "gaussian-erf")


def own_rows(count, way):
    """Even, all on the last rank, or of random lengths with rank 1 empty."""
    weights = np.random.default_rng(count).random(WORLD.size) * (np.arange(WORLD.size) != 1)
    weights = (np.ones(WORLD.size), np.arange(WORLD.size) == WORLD.size - 1, weights)[way % 3]
    ends = np.round(count * np.cumsum([0, *weights]) / np.sum(weights)).astype(int)
    return slice(ends[WORLD.rank], ends[WORLD.rank + 1])


def dealt(shape, way):
    """This rank's part, and which of the field points those are."""
    rows = own_rows(len(shape.position), way)
    points = rows if shape.field is None else own_rows(len(shape.field), way + way // 3)
    cores = shape.core_size[rows] if np.ndim(shape.core_size) else shape.core_size
    field = None if shape.field is None else shape.field[points]
    return shapes.Shape(shape.position[rows], shape.strength[rows], cores, field), points


def solve(shape, outputs, **options):
    with Solver(threads=1, **options) as solver:
        shape.give_to(solver)
        result = solver.evaluate(outputs)
        return {name: getattr(result, name) for name in outputs}, solver.facts


def gathered(rows):
    return np.concatenate(WORLD.allgather(rows))


def same_as_one_rank(backend):
    """Only the order of some additions differs, so the check draws the same sample too."""
    names = list(shapes.SHAPES) if backend == "cpu" else ["cube", "clumps", "wake"]
    for turn, name in enumerate(names):
        variant = turn if backend == "cpu" else 0  # PoCL compiles each
        shape = shapes.make(name, 2500, own_cores=variant % 4 == 3)
        outputs = oracle.OUTPUTS if variant % 2 else ("curl",)
        options = {"backend": backend, "kernel": KERNELS[variant % 5], "method": "fmm"}
        options |= {"tolerance": 1e-2, "precision": "double", "leaf_size": 16 * (turn % 3 < 2)}
        wanted, alone = solve(shape, outputs, **options)
        found, facts = solve(dealt(shape, turn)[0], outputs, comm=WORLD, **options)
        assert (facts["method"], facts["order"]) == (alone["method"], alone["order"]), name
        for output in outputs:
            assert oracle.error(gathered(found[output]), wanted[output]) < 1e-12, (name, output)
            fact = f"sampled_error_{output}"
            assert abs(facts[fact] - alone[fact]) <= 1e-2 * alone[fact] + 1e-13, (
                name,
                facts,
                alone,
            )


def hidden_errors(backend):
    """A few probes hold the error, and other ranks hold the sources that cause it."""
    for seed in 43, 45, 47, 53, 62, 94:
        case = hard_inputs.make(seed)
        outputs, options = case.outputs.split(","), case.options | {"backend": backend}
        found, facts = solve(
            dealt(case.shape, seed)[0], outputs, comm=WORLD, **options | {"method": "fmm"}
        )
        whole = replace(case.shape, field=case.shape.field[dealt(case.shape, seed)[1]])
        exact = {"method": "direct", "tolerance": 0, "precision": "double"}
        wanted, _ = solve(whole, outputs, **options | exact)
        for name in outputs:
            error = oracle.error(gathered(found[name]), gathered(wanted[name]))
            assert error <= facts["tolerance"], (seed, name, error)


def divided(backend):
    """Outliers and filaments come from some ranks only, with and without a wall."""
    for turn, name in enumerate([*mixtures.OF_PARTS, "odd_cores", "halo"]):
        whole = mixtures.make(name, 1600)
        own = whole.changed(lambda array, way=turn: array[own_rows(len(array), way)])
        options = {"backend": backend, "kernel": "offset", "method": "fmm", "tolerance": 1e-3}
        options |= {
            "leaf_size": mixtures.LEAF_SIZE,
            "wall": "z=-0.5" if name in ("wing", "wire", "halo") else "none",
        }
        found, facts = solve(own, oracle.OUTPUTS, comm=WORLD, **options)
        with Solver(**options | {"backend": "cpu"}) as solver:
            whole.give_to(solver)
            count = WORLD.allreduce(len(found["curl"]))
            rows = np.arange(count)[own_rows(count, turn)]
            wanted = solver.evaluate_reference(oracle.OUTPUTS, rows=rows)
        assert facts["method"] == "fmm" and 2 < WORLD.allreduce(facts["levels"], MPI.MAX) < 12, name
        for output in oracle.OUTPUTS:
            error = oracle.error(gathered(found[output]), gathered(getattr(wanted, output)))
            assert error < 1e-3, (name, output, error)


def periodic(backend):
    """A rank's neighbours may be its own images, and every rank needs all of the top grid."""
    for turn, periods in enumerate([(1, 1, 1), (1, 1.3, 8), (0, 1, 0), (1, 0, 0.5)]):
        shape = shapes.make("cube", 1500, own_cores=turn == 1)
        shape = replace(
            shape, position=shape.position * [1, 1.3, 3], field=shape.field if turn % 2 else None
        )
        options = {"backend": backend, "kernel": "gaussian-erf", "periodic": periods}
        options |= {"tolerance": 1e-2, "precision": "double", "leaf_size": 8}
        options |= {"method": "direct"} if turn == 3 else {}
        wanted, alone = solve(shape, oracle.OUTPUTS, **options)
        found, facts = solve(dealt(shape, turn)[0], oracle.OUTPUTS, comm=WORLD, **options)
        assert facts["order"] == alone["order"]
        assert facts["net_strength_z"] == pytest.approx(alone["net_strength_z"], 1e-12)
        assert 0.5 < facts["sampled_error_curl"] / alone["sampled_error_curl"] < 2
        for output in oracle.OUTPUTS:
            assert oracle.error(gathered(found[output]), wanted[output]) < 1e-12, (periods, output)
        if turn == 0:
            exact = ewald.ewald(shape.position, shape.strength, shape.position[:9], periods, 0.02)
            assert oracle.error(gathered(found["curl"])[:9], exact["curl"]) < 1e-2


def migration(backend):
    """So many that the cuts rest on a sample. Their order is random, and the flow mixes them."""
    flow = shapes.make("cube", 140_000)
    flow = replace(flow, strength=flow.strength / 140_000, field=None).as_type("f4")
    options = {"backend": backend, "kernel": "rosenhead", "method": "fmm", "tolerance": 0.1}

    def advance(legs, comm=WORLD):
        with Solver(comm=comm, **options) as solver:
            (dealt(flow, 0)[0] if comm else flow).give_to(solver)
            stepper = Stepper(solver, max_drift=0)
            for steps in legs:
                stepper.advance(0.2, steps)
            state = stepper.state()
            return np.c_[state.positions, state.strengths], solver.fact("bytes_sent")

    unbroken, sent_in_two_steps = advance([2])
    in_legs, sent_in_two_calls = advance([1, 1])
    assert np.array_equal(unbroken, in_legs)
    # The second call sends three quarters of the particles home and out again, at 64 bytes each.
    assert WORLD.allreduce(sent_in_two_calls - sent_in_two_steps) > 140_000 * 80
    together = gathered(unbroken)
    if WORLD.rank == 0:
        start = np.c_[flow.position, flow.strength]
        alone = advance([2], None)[0]
        for part in np.s_[:, :3], np.s_[:, 3:]:
            assert oracle.error((together - start)[part], (alone - start)[part]) < 1e-4


def memory(backend):
    """Each rank makes do with what one rank could not even keep its rows in, however they lie."""
    options = {"backend": backend, "kernel": "rosenhead", "method": "fmm", "tolerance": 1e-2}
    for name in "cube", "wake", "clumps":
        shape = shapes.make(name, 200_000).as_type("f4")
        with pytest.raises(RuntimeError, match="such ranks") as refusal:
            solve(shape, ["curl"], memory_limit="1M", **options)
        limit = 0.5 * float(re.search(r"at least (\S+) bytes", str(refusal.value))[1])
        _, facts = solve(dealt(shape, 0)[0], ["curl"], comm=WORLD, memory_limit=limit, **options)
        assert facts["method"] == "fmm" and facts["sampled_error_curl"] < 1e-2


def killed(backend):
    """The others are then waiting for its results."""

    def progress(_):
        if WORLD.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)

    options = {"backend": backend, "kernel": "rosenhead", "method": "fmm", "progress": progress}
    print("started", flush=True)
    solve(dealt(shapes.make("cube", 50_000), 0)[0], ["curl"], comm=WORLD, **options)
    print("survived", flush=True)


def long_message(backend):
    """Rank 0 brings all the sources, and so sends half of them: 64 bytes each."""
    count = 34_500_000 * (WORLD.rank == 0)
    position = np.random.default_rng(1).random((count, 3))
    field = np.array([[3.0, 1, 2], [-2, -3, -1]])[[WORLD.rank]]
    with Solver(
        comm=WORLD,
        backend=backend,
        kernel="singular",
        method="fmm",
        tolerance=1e-2,
        precision="double",
    ) as solver:
        solver.set_sources(position, position)
        solver.set_field(field)
        found = solver.evaluate().curl
        assert solver.fact("method") == "fmm"
        assert WORLD.rank > 0 or solver.fact("bytes_sent") > 2**30
        assert oracle.error(found, solver.evaluate_reference().curl) < 1e-2


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](sys.argv[2])
