"""Arrays that offer only DLPack, and JAX's results for JAX's arrays."""

import ctypes
import struct
import weakref

import nbody_curl
import numpy as np
import oracle
import pytest
from advance import stepping_oracle
from nbody_curl import Result, Solver, Stepper, _arrays
from particles import cloud

X, W, POINTS = cloud()
WANTED = oracle.field(X, W, POINTS)
CPU, CUDA, ROCM = 1, 2, 10


class Only:
    """Hides all of an array but its own package's DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Versioned:
    """A producer of DLPack 1, which older NumPys are not, laid out from dlpack.h."""

    NAME = b"dltensor_versioned"

    def __init__(self, array, device=CPU, flags=0, major=1, kind=None, copies_to_host=False):
        self.array, self.device, self.flags, self.major = array, device, flags, major
        self.kind = kind or {"i": 0, "f": 2, "b": 6}[array.dtype.kind]
        self.copies_to_host, self.streams, self.kept = copies_to_host, [], []

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        self.streams.append(stream)
        array, offset = self.array, 24
        device = dl_device[0] if dl_device and self.copies_to_host else self.device
        shape, strides = np.array(array.shape), np.array(array.strides) // array.itemsize
        managed = ctypes.create_string_buffer(
            struct.pack("IIPPQ", self.major, 0, 0, 0, self.flags)
            + struct.pack("Piii", array.ctypes.data - offset, device, 0, array.ndim)
            + struct.pack("BBH", self.kind, 8 * array.itemsize, 1)
            + struct.pack("PPQ", shape.ctypes.data, strides.ctypes.data, offset)
        )
        self.kept += [shape, strides, managed]
        new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return new(("PyCapsule_New", ctypes.pythonapi))(managed, self.NAME, None)


def solver_of(x=X, w=W, points=POINTS, **options):
    solver = Solver(**{"backend": "cpu", **options})
    solver.set_sources(x, w)
    solver.set_field(points)
    return solver


@pytest.mark.parametrize("offer", [Only, Versioned])
@pytest.mark.parametrize(
    "layout",
    [np.copy, np.asfortranarray, np.flip, lambda a: (a * 1000).astype("i2")],
    ids=["packed", "fortran", "reversed", "int16"],
)
def test_host_arrays(offer, layout):
    x, w, points = map(layout, (X, W, POINTS))
    found = nbody_curl.curl(offer(x), offer(w), offer(points.reshape(9, 5, 3)), backend="cpu")
    assert oracle.error(found, oracle.field(x, w, points)["curl"].reshape(9, 5, 3)) < 1e-13


def test_empty_arrays():
    nothing = Only(np.empty((0, 3)))
    assert np.array_equal(solver_of(nothing, nothing).evaluate().curl, np.zeros_like(POINTS))


def test_sizes_and_masks():
    solver = solver_of(points=None)
    solver.set_systems(Only(np.array([30, 40])))
    assert oracle.error(solver.evaluate().curl[:30], oracle.field(X[:30], W[:30])["curl"]) < 1e-13
    stepper = Stepper(solver_of(points=None, kernel="winckelmans", core_size=0.2))
    stepper.remove(Versioned(X[:, 0] < 0))
    assert np.array_equal(stepper.state().positions, X[X[:, 0] >= 0])


def test_an_export_lives_as_long_as_its_view_and_no_longer():
    array = X.copy()
    watch, view = weakref.ref(array), _arrays.to_read("positions", Only(array))
    assert view.array.data == array.ctypes.data
    view = view._replace(converted_from=None)
    del array
    assert watch() is not None
    del view
    assert watch() is None


def test_out_is_filled_in_place():
    table = np.full((len(POINTS), 6), 9.0)
    solver_of().evaluate(out=Result(Versioned(table[:, ::2])))
    assert oracle.error(table[:, ::2], WANTED["curl"]) < 1e-13 and np.all(table[:, 1::2] == 9)


def test_an_out_that_is_not_known_to_be_writable_is_left_alone():
    array = np.zeros_like(POINTS)
    unversioned = Only(array)
    unversioned.__dlpack__ = lambda: array.__dlpack__()
    for out in Versioned(array, flags=1), unversioned:
        with pytest.raises(ValueError, match="read-only"):
            solver_of().evaluate(out=Result(out))
    assert not array.any()


def test_another_device_s_array_is_copied_by_its_package():
    solver = solver_of(Versioned(X, ROCM, copies_to_host=True))
    assert oracle.error(solver.evaluate().curl, WANTED["curl"]) < 1e-13


@pytest.mark.parametrize(
    "array, words",
    [
        (Versioned(X, ROCM), "copy it to the host"),
        (Versioned(X, major=2), "version 2"),
        (Versioned(X.astype("f2"), kind=4), "float32 or float64"),
        (Only(X.astype(complex)), "real numbers"),
        (Versioned(X.astype("f2"), CUDA), "float32 or float64"),
    ],
    ids=["device", "version", "bfloat16", "complex", "float16 on CUDA"],
)
def test_refusals(array, words):
    with pytest.raises(ValueError, match=f"positions .*{words}"):
        solver_of(array)


def test_a_cuda_array_is_described_where_it_is_and_waited_for():
    array = np.asfortranarray(X, "f4")
    producer = Versioned(array, CUDA)
    view = _arrays.to_read("positions", producer)
    fields = [getattr(view.array, name) for name, _ in view.array._fields_]
    assert (fields, view.rows) == ([array.ctypes.data, 1, 1, 1, len(X)], len(X))
    assert _arrays.stream_after((view,), 77) == 77 == producer.streams[-1]


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_dlpack_on_the_gpu(need_backend, name):
    """The arrays are computed on a stream that nothing else waits for."""
    need_backend("cuda")
    package = pytest.importorskip(name)
    stream = package.cuda.Stream(**({"non_blocking": True} if name == "cupy" else {}))
    on_gpu = {"device": "cuda"} if name == "torch" else {}
    with package.cuda.stream(stream) if name == "torch" else stream:
        x = package.asarray(X.T.copy(), **on_gpu).T
        w, points = package.asarray(W / 2, **on_gpu) * 2, package.asarray(POINTS, **on_gpu)
        solver = solver_of(Only(x), Only(w), Only(points), backend="cuda")
        assert oracle.error(solver.evaluate().curl, WANTED["curl"]) < 1e-13


def test_torch_on_the_host():
    torch = pytest.importorskip("torch")
    x = torch.tensor(X.T.copy()).T
    found = solver_of(Only(x), Only(torch.tensor(W))).evaluate().curl
    assert oracle.error(found, WANTED["curl"]) < 1e-13


class Jax:
    """JAX in its default mode, without float64, and a back end that can read that device."""

    def __init__(self, jax, backend):
        self.jax, self.backend, self.device = jax, backend, jax.devices(backend)[0]
        self.host = [array.astype("f4") for array in (X, W, POINTS)]
        self.arrays = jax.device_put(self.host, self.device)
        self.wanted = oracle.field(*(array.astype(float) for array in self.host))

    def solver(self, **options):
        return solver_of(*self.arrays, backend=self.backend, **options)

    def error(self, found, wanted, dtype):
        assert isinstance(found, self.jax.Array)
        assert (found.devices(), found.dtype) == ({self.device}, dtype)
        return oracle.error(found, wanted)


@pytest.fixture(params=["cpu", "cuda"])
def on(request, need_backend, monkeypatch):
    need_backend(request.param)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax", "0.10")
    if request.param == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    with jax.enable_x64(False):
        yield Jax(jax, request.param)


def test_jax_results_are_jax_arrays_that_stay_as_they_are(on):
    solver = on.solver()
    first = solver.evaluate(["curl", "potential", "gradient"])
    solver.set_strengths(-on.arrays[1])
    second = solver.evaluate()
    for name, wanted in on.wanted.items():
        assert on.error(getattr(first, name), wanted, "f4") < 2e-6
    assert on.error(second.curl + second.curl, -2 * on.wanted["curl"], "f4") < 2e-6
    assert on.error(first.vorticity, Result(**on.wanted).vorticity, "f4") < 2e-6
    assert not on.jax.numpy.zeros(POINTS.shape, "f4", device=on.device).any()


def test_jax_gets_double_precision_where_it_is_asked_for(on):
    found = on.solver(precision="double").evaluate().curl
    assert on.error(found, on.wanted["curl"], "f8") < 1e-13
    assert on.error(2 * found, 2 * on.wanted["curl"], "f4") < 1e-7


def test_jax_results_follow_the_field_points(on):
    solver = on.solver()
    solver.set_field(on.host[2])
    assert isinstance(solver.evaluate().curl, np.ndarray)
    solver.set_field(on.arrays[2].reshape(9, 5, 3))
    assert on.error(solver.evaluate().curl, on.wanted["curl"].reshape(9, 5, 3), "f4") < 2e-6
    solver.set_field(on.arrays[2][:0])
    assert solver.evaluate().curl.shape == (0, 3)


def test_jax_constants_may_be_summed_within_a_jit(on):
    found = on.jax.jit(lambda factor: factor * on.solver().evaluate().curl)(2)
    assert oracle.error(found, 2 * on.wanted["curl"]) < 2e-6


def test_jax_arrays_are_never_overwritten(on):
    with pytest.raises(ValueError, match="read-only"):
        on.solver().evaluate(out=Result(on.arrays[2]))


def test_jax_arrays_through_dlpack_alone(on):
    found = nbody_curl.curl(*map(Only, on.arrays), backend=on.backend, precision="double")
    assert oracle.error(found, on.wanted["curl"]) < 1e-13


def test_jax_derivatives_and_states(on):
    seed = on.host[2].astype(float)
    found = on.solver(precision="double").adjoint(on.arrays[2], by="field").field
    assert on.error(found, np.einsum("ia,iab->ib", seed, on.wanted["gradient"]), "f8") < 1e-13

    stepper = Stepper(on.solver(kernel="winckelmans", core_size=0.5, precision="double"))
    stepper.advance(0.01)
    data = {"sources/position": on.host[0], "sources/strength": on.host[1]}
    data["sources/core_size"] = np.full(len(X), 0.5)
    wanted = stepping_oracle.vortex(data, 0.01, 1, "winckelmans")["sources/position"]
    assert on.error(stepper.state().positions, wanted, "f8") < 1e-13
