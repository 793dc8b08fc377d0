"""Arrays of any layout and type on the host, and CUDA arrays where they are."""

import tracemalloc

import nbody_curl
import numpy as np
import oracle
import pytest
from nbody_curl import Result, Solver, _arrays, _cuda
from particles import cloud

X, W, POINTS = cloud()


def in_records(array):
    """Rows that are neither aligned nor a whole number of elements apart."""
    records = np.zeros(len(array), [("tag", "i1"), ("value", array.dtype, array.shape[1:])])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "list": lambda a: a.tolist(),
    "fortran": np.asfortranarray,
    "reversed": np.flip,
    "sliced": lambda a: np.repeat(np.repeat(a, 2, 0), 3, -1)[::2, ::3] if a.ndim > 1 else a[::-1],
    "records": in_records,
    "one row": lambda a: np.broadcast_to(a[:1], a.shape),
    "one value": lambda a: np.broadcast_to(a.flat[0], a.shape),
    "big-endian": lambda a: a.astype(">f8"),
    "long double": lambda a: a.astype(np.longdouble),
    "float32": lambda a: a.astype(np.float32),
    "float16": lambda a: a.astype(np.float16),
    "int16": lambda a: (a * 100).astype(np.int16),
    "uint64": lambda a: (abs(a) * 100).astype(np.uint64),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(layout):
    plain = [X, W, POINTS, np.linspace(0.1, 0.4, len(X))]
    for changed in range(len(plain)):
        x, w, points, cores = [layout(a) if i == changed else a for i, a in enumerate(plain)]
        velocity = nbody_curl.curl(x, w, points, "rosenhead", cores, backend="cpu")
        wanted = oracle.field(x, w, points, "rosenhead", cores)["curl"]
        assert oracle.error(velocity, wanted) < 1e-13


@pytest.mark.parametrize("stored, result", [("f2", "f4"), (">f4", "f4"), ("i2", "f8")])
def test_narrow_floats_mean_single_precision(stored, result):
    assert nbody_curl.curl((X * 9).astype(stored), W, backend="cpu").dtype == result


def test_nothing_to_sum_or_nowhere_to_sum_it():
    assert np.array_equal(nbody_curl.curl([], [], POINTS, backend="cpu"), np.zeros_like(POINTS))
    solver = Solver(backend="cpu")
    solver.set_sources(X, W)
    solver.set_field(np.empty((0, 3)))
    assert solver.evaluate("gradient").gradient.shape == (0, 3, 3)


def test_strided_floats_are_not_copied_in_python():
    table = np.ones((200_000, 6), order="F")
    solver = Solver(backend="cpu")
    tracemalloc.start()
    solver.set_sources(table[::-1, :3], table[:, 3:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 100


def test_the_callers_arrays_may_change_after_a_call():
    x, w = X.copy(), W.copy()
    solver = Solver(backend="cpu")
    solver.set_sources(x, w)
    x[:] = w[:] = np.nan
    assert oracle.error(solver.evaluate().curl, oracle.field(X, W)["curl"]) < 1e-13


def test_out_fills_views_and_nothing_between_them():
    table, gradient = np.full((len(X), 7), 9.0), np.empty((len(X), 3, 3), np.float32)
    out = Result(curl=table[:, 0:6:2], gradient=gradient[::-1])
    solver = Solver(backend="cpu")
    solver.set_sources(X, W)
    assert solver.evaluate(out=out) is out
    wanted = oracle.field(X, W)
    assert oracle.error(table[:, 0:6:2], wanted["curl"]) < 1e-13
    assert oracle.error(gradient[::-1], wanted["gradient"]) < 1e-7
    assert np.all(table[:, [1, 3, 5, 6]] == 9)


@pytest.mark.parametrize("shape", [(), (4, 5), (1, 1), (2, 1, 3), (3, 3), (4, 0)])
@pytest.mark.parametrize("layout", ["list", "fortran", "reversed"])
def test_results_take_the_shape_of_the_field_points(shape, layout):
    points = np.random.default_rng(3).random((*shape, 3))
    points = LAYOUTS[layout](points) if points.size else points
    flat = oracle.field(X, W, np.reshape(points, (-1, 3)))
    assert nbody_curl.curl(X, W, points, backend="cpu").shape == (*shape, 3)
    solver = Solver(backend="cpu")
    solver.set_sources(X, W)
    solver.set_field(points)
    names = ("curl", "gradient")
    out = Result(curl=np.zeros((*shape, 6))[..., ::2], gradient=np.zeros((*shape, 3, 3)))
    for result in (
        solver.evaluate(names),
        solver.evaluate_reference(names),
        solver.evaluate(out=out),
    ):
        for name, row in zip(names, [(3,), (3, 3)]):
            assert getattr(result, name).shape == shape + row
            assert np.allclose(getattr(result, name), flat[name].reshape(shape + row), 1e-11, 1e-12)


def test_shapes_that_would_scramble_the_points_are_refused():
    solver = Solver(backend="cpu")
    solver.set_sources(X, W)
    for shape, words in [((3, 4, 5), "x, y and z last"), ((6,), "last"), ((3, 5), "transpose")]:
        with pytest.raises(ValueError, match=words):
            solver.set_field(np.ones(shape))
    solver.set_field(np.ones((4, 5, 3)))
    with pytest.raises(ValueError, match=r"shape \(4, 5, 3\)"):
        solver.evaluate(out=Result(np.empty((5, 4, 3))))
    with pytest.raises(ValueError, match="evenly spaced"):
        solver.evaluate(out=Result(np.empty((4, 6, 3))[:, :5]))


class Described:
    """Says where a CUDA array would be. Nothing may look there."""

    def __init__(self, **changes):
        usual = {"shape": (5, 3), "typestr": "<f4", "data": (4096, False), "version": 3}
        self.__cuda_array_interface__ = {**usual, **changes}


def test_a_cuda_array_is_described_where_it_is():
    view = _arrays.to_read("positions", Described(strides=(4, 20), stream=77))
    fields = [getattr(view.array, name) for name, _ in view.array._fields_]
    assert (fields, view.rows, view.stream) == ([4096, 1, 1, 1, 5], 5, 77)


def test_a_grid_on_cuda_is_described_as_rows():
    view, shape = _arrays.points("field", Described(shape=(4, 5, 3), strides=(20, 4, 80)))
    assert (view.rows, shape) == (20, (4, 5))
    assert (view.array.row_stride, view.array.column_stride) == (1, 20)
    with pytest.raises(ValueError, match="evenly spaced"):
        _arrays.points("field", Described(shape=(4, 5, 3), strides=(72, 12, 4)))


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"typestr": "<f2"}, "float32 or float64"),
        ({"strides": (0, 0)}, "evenly spaced"),
        ({"mask": Described()}, "unmasked"),
        ({"shape": (3, 5)}, "transpose"),
        ({"stream": 8}, "different CUDA streams"),
    ],
)
def test_cuda_arrays_that_cannot_be_used_are_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        Solver().set_sources(Described(**changes), Described(stream=7))


@pytest.mark.parametrize(
    "attributes", [{"ptr": 77}, {"cuda_stream": 77}, {"__cuda_stream__": lambda self: (0, 77)}]
)
def test_the_streams_of_other_packages(attributes):
    assert _cuda.stream_handle(type("Stream", (), attributes)()) == 77


@pytest.mark.parametrize("name", ["cupy", "torch"])
@pytest.mark.parametrize("named_stream", [False, True])
def test_results_stay_on_the_gpu(need_backend, name, named_stream):
    need_backend("cuda")
    package = pytest.importorskip(name)
    stream = package.cuda.Stream(**({"non_blocking": True} if name == "cupy" else {}))
    on_gpu = {"device": "cuda"} if name == "torch" else {}
    with package.cuda.stream(stream) if name == "torch" else stream:
        x = package.asarray(X.T.copy(), **on_gpu).T
        w = package.asarray(W / 2, **on_gpu) * 2
        velocity = nbody_curl.curl(x, w, backend="cuda", stream=stream if named_stream else None)
    assert type(velocity) is type(x) and velocity.device == x.device
    assert oracle.error(velocity.tolist(), oracle.field(X, W)["curl"]) < 1e-13
