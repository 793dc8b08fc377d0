"""The sum that every entrant of a race does."""

import functools
import math

import nbody_curl
import numpy as np
import oracle

SAMPLE = 512
TOY_COUNT = 600


class Cube:
    """N sources and N separate field points in the unit cube, with strengths in [-1, 1]."""

    def __init__(self, settings, count, kernel, precision, *, rich=False):
        """`rich` asks for the gradient too, and gives each source a core near the mean spacing."""
        self.count = TOY_COUNT if settings.quick else count
        self.kernel, self.precision, self.rich = kernel, precision, rich
        self.dtype = np.dtype("float32" if precision == "single" else "float64")
        self.outputs = ("curl", "gradient") if rich else ("curl",)
        self.interactions = self.count**2
        random = np.random.default_rng(1)
        self.position, self.field = random.random((2, self.count, 3)).astype(self.dtype)
        self.strength = random.uniform(-1, 1, (self.count, 3)).astype(self.dtype)
        cores = random.uniform(1, 2, self.count) / self.count ** (1 / 3)
        self.core_size = cores.astype(self.dtype) if rich else 1e-6

    def __str__(self):
        extras = ", gradient, per-source cores" if self.rich else ""
        return f"{self.kernel}, {self.precision}, N = {self.count}{extras}"

    def describe(self):
        return {
            "case": "cube",
            "points": self.count,
            "kernel": self.kernel,
            "precision": self.precision,
            "outputs": self.outputs,
            "core_size": None if self.rich else self.core_size,
        }

    def give_to(self, solver):
        solver.set_sources(self.position, self.strength, self.core_size)
        solver.set_field(self.field)

    @functools.cached_property
    def reference(self):
        with nbody_curl.Solver(kernel=self.kernel, backend="cpu") as solver:
            self.give_to(solver)
            return solver.evaluate_reference(self.outputs, rows=np.arange(SAMPLE))

    def error(self, result):
        """The worst normalized L2 error of any output, at a sample; None if it is not finite."""
        errors = [
            float(oracle.error(result[name][:SAMPLE], getattr(self.reference, name)))
            for name in self.outputs
        ]
        return max(errors) if all(map(math.isfinite, errors)) else None
