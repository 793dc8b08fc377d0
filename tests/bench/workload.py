"""The sum that every entrant of a race does."""

import functools
import math

import nbody_curl
import numpy as np
import oracle

from fmm import shapes

SAMPLE = 512
TOY_COUNT = 600


class Cube:
    """N sources and N separate field points in the unit cube, with strengths in [-1, 1]."""

    sample = SAMPLE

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
        self.core_size = cores.astype(self.dtype) if rich else 1e-6 * (kernel != "singular")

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

    @property
    def points(self):
        return self.position if self.field is None else self.field

    def give_to(self, solver):
        solver.set_sources(self.position, self.strength, self.core_size)
        solver.set_field(self.field)

    @functools.cached_property
    def reference(self):
        # The tolerance counts only with periods, whose reference is some 500 times inside it.
        with nbody_curl.Solver(kernel=self.kernel, backend="cpu", tolerance=1e-5) as solver:
            self.give_to(solver)
            return solver.evaluate_reference(
                self.outputs, rows=np.arange(min(self.sample, self.count))
            )

    def error(self, result):
        """The worst normalized L2 error of any output, at a sample; None if it is not finite."""
        errors = [
            float(oracle.error(result[name][: self.sample], getattr(self.reference, name)))
            for name in self.outputs
        ]
        return max(errors) if all(map(math.isfinite, errors)) else None


def system_sizes(total, size):
    """The last system takes what is left."""
    return np.diff([*range(0, total, size), total])


class Systems(Cube):
    """The cube's sources as independent systems."""

    def __init__(self, settings, count, size):
        super().__init__(settings, count, "offset", "single")
        self.field, self.sizes = None, system_sizes(self.count, size)
        self.interactions = int((self.sizes**2).sum())

    def __str__(self):
        return f"{super().__str__()}, in systems of {self.sizes[0]}"

    def describe(self):
        return super().describe() | {"systems": len(self.sizes)}

    def give_to(self, solver):
        super().give_to(solver)
        solver.set_systems(self.sizes)


class Flow(Cube):
    """A shape of tests/fmm with coherent strengths, in random order."""

    def __init__(
        self,
        settings,
        shape,
        count,
        *,
        kernel="offset",
        core_size=1e-6,
        outputs=("curl",),
        precision="single",
        toy_count=4 * TOY_COUNT,
    ):
        self.count = toy_count if settings.quick else count
        self.shape, self.kernel, self.precision, self.outputs = shape, kernel, precision, outputs
        self.core_size, self.rich = 0.0 if kernel == "singular" else core_size, False
        self.interactions = self.count**2
        made = shapes.make(shape, self.count).as_type("f4" if precision == "single" else "f8")
        order = slice(None) if shape == "cube" else np.random.default_rng(1).permutation(self.count)
        self.position, self.strength = made.position[order], made.strength[order]
        self.field = made.field

    def __str__(self):
        return f"{self.shape}, {self.kernel}, N = {self.count}, {' and '.join(self.outputs)}"

    def describe(self):
        return super().describe() | {"case": self.shape}


class Box(Flow):
    """Particles with a smooth field of strengths, evaluated where they are."""

    sample = 128

    def __init__(
        self,
        settings,
        count,
        *,
        shape="box",
        kernel="singular",
        core_size=0.0,
        outputs=("curl",),
        precision="single",
        sides=(1, 1, 1),
        boundaries=None,
        outlier=None,
        far=None,
        wide=0,
    ):
        """Two core sizes are the ends of a log-uniform spread. An outlier is at that distance.
        `far` is a share of the particles, a distance and the width of the box that they move to.
        So many `wide` cores are as large as the box."""
        self.count = 2 * TOY_COUNT if settings.quick else count
        self.shape, self.kernel, self.precision, self.outputs = shape, kernel, precision, outputs
        self.field, self.boundaries, self.rich = None, boundaries or {}, np.ndim(core_size) > 0
        self.interactions = self.count**2
        dtype, random = "f4" if precision == "single" else "f8", np.random.default_rng(1)
        if shape == "box":
            inner = random.random((self.count, 3), dtype)
            position, strength = (
                inner * np.array(sides, dtype),
                np.sin(6 * inner[:, ::-1]) / self.count,
            )
        else:
            made = shapes.make(shape.split()[-1], self.count)
            order, size = random.permutation(self.count), 0.1 if shape == "thin ring" else 1
            position, strength = size * made.position[order], made.strength[order]
        if outlier:
            position[-1] = outlier
        if far:
            moved = position[: int(far[0] * self.count)]
            moved[:] = far[1] + far[2] * moved
        self.position, self.strength = (
            np.ascontiguousarray(a, dtype) for a in (position, strength)
        )
        self.core_size = core_size
        if self.rich:
            self.core_size = np.exp(random.uniform(*np.log(core_size), self.count)).astype(dtype)
        if wide:
            self.core_size, self.rich = np.full(self.count, self.core_size, dtype), True
            self.core_size[:wide] = 1
        notes = [f"core {core_size}"] * bool(core_size) + ["float64"] * (dtype == "f8")
        notes += [f"sides {sides}"] * (sides != (1, 1, 1)) + ["an outlier"] * bool(outlier)
        notes += [f"far {far}"] * bool(far) + [f"{wide} wide cores"] * bool(wide)
        self.notes = notes + list(self.boundaries)

    def __str__(self):
        return ", ".join([super().__str__(), *self.notes])

    def give_to(self, solver):
        solver.set_options(**self.boundaries)
        super().give_to(solver)


class WindingPack(Cube):
    """The turns of a coil as closed polygons, evaluated at the middles of their segments."""

    sample, kind = 32, "segments"

    def __init__(self, settings, across, around, precision):
        """It has across^2 turns, each of `around` segments."""
        across, around = (3, 100) if settings.quick else (across, around)
        self.count, self.precision = across**2 * around, precision
        self.kernel, self.outputs, self.interactions = "offset", ("curl",), self.count**2
        spread = np.linspace(0, 0.3, across)
        radius, height, angle = np.meshgrid(
            1 + spread, spread, np.linspace(0, 2 * np.pi, around + 1), indexing="ij"
        )
        corners = np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=-1)
        corners = corners.astype("f4" if precision == "single" else "f8")
        order = np.random.default_rng(1).permutation(self.count)
        self.first, self.second = (
            c.reshape(-1, 3)[order] for c in (corners[:, :, :-1], corners[:, :, 1:])
        )
        self.field, self.current = (self.first + self.second) / 2, np.ones_like(self.first[:, 0])

    def __str__(self):
        return f"a winding pack of {self.count} segments, {self.precision}"

    def describe(self):
        return {"case": "winding pack", "points": self.count, "precision": self.precision}

    def give_to(self, solver):
        solver.set_segments(self.first, self.second, self.current)
        solver.set_field(self.field)


class Wing(Box):
    """The box, with a hundred segments as long as it is."""

    def __init__(self, settings, count):
        super().__init__(settings, count)
        self.first, self.second = np.random.default_rng(2).random((2, 100, 3), "f4")
        self.first[:, 0], self.second[:, 0] = 0, 1
        self.notes.append("100 long segments")

    def give_to(self, solver):
        super().give_to(solver)
        solver.set_segments(self.first, self.second, 1e-5)


class HugeFlow(Flow):
    """The cube, made in float32 and checked at fewer points, to spare the host."""

    sample = 32

    def __init__(self, settings, count):
        super().__init__(settings, "cube", TOY_COUNT)
        self.count = self.count if settings.quick else count
        self.interactions = self.count**2
        self.position, self.field = np.random.default_rng(1).random((2, self.count, 3), "f4")
        self.strength = shapes.swirl(self.position)


class Filaments(Cube):
    """Short segments, or circles about z, and as many field points in the unit cube."""

    def __init__(self, settings, kind, count):
        super().__init__(settings, count, "offset", "double")
        self.kind, self.first, self.current = kind, self.position, self.strength[:, 0].copy()
        if kind == "circles" and self.count > 2**11:
            self.sample = 8  # the reference integrates each circle by quadrature
        self.radius = np.linspace(0.1, 0.5, self.count)
        upward = np.tile([0.0, 0.0, 1.0], (self.count, 1))
        self.second = self.position + self.strength / 10 if kind == "segments" else upward

    def __str__(self):
        return f"{self.count} {self.kind} and field points, double"

    def describe(self):
        return {"case": self.kind, "points": self.count, "precision": self.precision}

    def give_to(self, solver):
        if self.kind == "segments":
            solver.set_segments(self.first, self.second, self.current)
        else:
            solver.set_circles(self.first, self.second, self.radius, self.current)
        solver.set_field(self.field)
