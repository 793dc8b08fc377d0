"""Solvers with small leaves, and their errors at every field point."""

import oracle
from nbody_curl import Solver


def solver_for(shape, backend="cpu", **options):
    usual = {"method": "fmm", "leaf_size": 16, "threads": 1, "kernel": "offset"}
    solver = Solver(backend=backend, **usual | options)
    shape.give_to(solver)
    return solver


def errors(solver, result):
    """{output: error} against the plain double-precision loop."""
    names = [name for name in oracle.OUTPUTS if getattr(result, name) is not None]
    reference = solver.evaluate_reference(names)
    return {name: oracle.error(getattr(result, name), getattr(reference, name)) for name in names}


def assert_real_tree(solver):
    assert solver.fact("method") == "fmm" and solver.fact("levels") > 2, solver.facts


def assert_meets(solver, tolerance, outputs="curl"):
    result = solver.evaluate(outputs)
    assert_real_tree(solver)
    found = errors(solver, result)
    assert all(error <= tolerance for error in found.values()), (found, solver.facts)
    return result
