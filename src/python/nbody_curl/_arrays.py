"""Describes callers' arrays to the library, copying only what nbc_array cannot describe."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Protocol, Union

import numpy as np
import numpy.typing as npt

from . import _cuda, _dlpack
from ._library import Array


class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


class DLPackArray(Protocol):
    def __dlpack__(self) -> object: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...


ArrayLike = Union[npt.ArrayLike, CudaArray, DLPackArray]

_TYPES: dict[np.dtype[Any], int] = {np.dtype(np.float32): 1, np.dtype(np.float64): 2}
_TYPES_AND_SIZES = {dtype.str: (code, dtype.itemsize) for dtype, code in _TYPES.items()}
_HOST, _CUDA = 0, 1


class View(NamedTuple):
    """An array as the library sees it. It is valid while `owner` lives."""

    array: Array
    rows: int = 0
    owner: object = None
    stream: int | None = None
    converted_from: object = None  # the caller's array, if `owner` is NumPy's form of it

    def allocator(self) -> _cuda.Allocator:
        """Makes arrays where this one is; NumPy's if its package is not one that we know."""
        if self.array.memory == _CUDA:
            return _cuda.allocator_like(self.owner) or np.empty
        return _cuda.host_allocator_like(self.converted_from) or np.empty


NONE = View(Array())


def _as_numpy(name: str, value: object, kinds: str, wanted: str) -> npt.NDArray[Any]:
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise ValueError(f"{name} has masked values: fill or drop them")
    value = _dlpack.on_host(name, value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not an array of {wanted}: {error}") from error
    if array.size and array.dtype.kind not in kinds:
        raise ValueError(f"{name} must hold {wanted}, not {array.dtype}")
    return array


def _count_rows(name: str, shape: tuple[int, ...], row: tuple[int, ...], rows: int | None) -> int:
    if shape == (0,) and not rows:  # as from []
        return 0
    if shape and shape[1:] == row and rows in (None, shape[0]):
        return shape[0]
    wanted = ", ".join(map(str, ("N" if rows is None else rows, *row)))
    transposed = len(shape) == 2 and shape[:1] == row and rows in (None, shape[1])
    hint = ": pass its transpose" if transposed else ""
    raise ValueError(f"{name} must have shape ({wanted}), not {shape}{hint}")


def _element_strides(interface: dict[str, Any], size: int) -> tuple[int, int] | None:
    """nbc_array's row and column strides, if it can describe this layout."""
    strides = interface.get("strides")
    if interface["data"][0] % size:
        return None
    if strides is None or not math.prod(interface["shape"]):
        return 0, 0
    if any(stride % size for stride in strides):
        return None
    if len(strides) == 3 and strides[1] != 3 * strides[2]:
        return None
    if not any(strides):  # one value repeated, which the library would take for packed rows
        return None
    return strides[0] // size, strides[-1] // size


def _describe(interface: dict[str, Any], memory: int) -> Array | None:
    code, size = _TYPES_AND_SIZES.get(interface["typestr"], (0, 0))
    if code and interface.get("strides") is None and interface["data"][0] % size == 0:
        return Array(interface["data"][0], code, memory)  # the usual array: packed and aligned
    dtype = np.dtype(interface["typestr"])
    strides = _element_strides(interface, dtype.itemsize) if dtype in _TYPES else None
    return Array(interface["data"][0], _TYPES[dtype], memory, *strides) if strides else None


def _in_place(name: str, value: object, interface: dict[str, Any], memory: int, rows: int) -> View:
    array = _describe(interface, memory)
    if array is None or interface.get("mask") is not None:
        raise ValueError(
            f"{name} is used where it is, so it must be float32 or float64, unmasked, with "
            "evenly spaced rows and columns: pass a contiguous array of one of those types"
        )
    return View(array, rows, value, _cuda.stream_of(value, interface) if memory == _CUDA else None)


def _as_rows(name: str, interface: dict[str, Any], axes: int) -> dict[str, Any]:
    """The same memory, with its first `axes` axes as one."""
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if axes == 1 and strides is None:
        return interface
    merged = {**interface, "shape": (math.prod(shape[:axes]), *shape[axes:])}
    if strides is None or not math.prod(shape):
        return {**merged, "strides": None}
    long_axes = [axis for axis in range(axes) if shape[axis] > 1]
    step = strides[long_axes[-1]] if long_axes else strides[0] * shape[0]
    if any(strides[axis] != step * math.prod(shape[axis + 1 : axes]) for axis in long_axes):
        raise ValueError(
            f"{name} is used where it is, so its rows must be evenly spaced: "
            "pass a contiguous array"
        )
    return {**merged, "strides": (step, *strides[axes:])}


def _with_cuda_interface(name: str, value: object) -> tuple[object, dict[str, Any] | None]:
    """The array, or its DLPack export, and its interface. Packages build that anew when asked."""
    if interface := getattr(value, "__cuda_array_interface__", None):
        return value, interface
    value = _dlpack.on_cuda(name, value)
    return value, getattr(value, "__cuda_array_interface__", None)


def to_read(name: str, value: object, row: tuple[int, ...] = (3,), rows: int | None = None) -> View:
    """An input whose rows have the shape `row`; `rows` of them, if that is given."""
    value, interface = _with_cuda_interface(name, value)
    if interface:
        rows = _count_rows(name, tuple(interface["shape"]), row, rows)
        return _in_place(name, value, interface, _CUDA, rows)
    host = _as_numpy(name, value, "biuf", "real numbers")
    rows = _count_rows(name, host.shape, row, rows)
    if array := _describe(host.__array_interface__, _HOST):
        return View(array, rows, host, converted_from=value)
    narrow = host.dtype.kind == "f" and host.dtype.itemsize <= 4
    host = np.array(host, np.float32 if narrow else np.float64, order="C")
    return _in_place(name, host, host.__array_interface__, _HOST, rows)._replace(
        converted_from=value
    )


def _shape_of_points(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) == 2 or shape == (0,):
        return (_count_rows(name, shape, (3,), None),)
    if shape[-1:] != (3,):
        raise ValueError(f"{name} must have shape (..., 3), with x, y and z last, not {shape}")
    return shape[:-1]


def points(name: str, value: object) -> tuple[View, tuple[int, ...]]:
    """An input of shape (..., 3) as rows in C order, and the shape that they form."""
    value, interface = _with_cuda_interface(name, value)
    if interface:
        shape = _shape_of_points(name, tuple(interface["shape"]))
        merged = _as_rows(name, interface, len(shape))
        return _in_place(name, value, merged, _CUDA, math.prod(shape)), shape
    host = _as_numpy(name, value, "biuf", "real numbers")
    shape = _shape_of_points(name, host.shape)
    return to_read(name, host.reshape(-1, 3))._replace(converted_from=value), shape


def per_row(name: str, value: object, rows: int) -> View:
    """An input of one number for each row, or one for all."""
    if np.isscalar(value) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = np.full(rows, value)
    return to_read(name, value, (), rows)


def to_fill(
    name: str,
    value: object,
    row: tuple[int, ...],
    rows: int | tuple[int, ...],
    *,
    is_new: bool = False,
) -> View:
    """An output, which is never copied. `rows` is their number, or the shape that they form.

    One that an allocator has just made is filled even if its package calls it read-only, as JAX
    does: nobody has seen its values yet.
    """
    value, interface = _with_cuda_interface(name, value)
    if interface:
        memory = _CUDA
    elif isinstance(value := _dlpack.in_place_on_host(name, value), np.ndarray):
        interface, memory = value.__array_interface__, _HOST
    else:
        raise ValueError(
            f"{name} must be a NumPy, CUDA or DLPack array, not a {type(value).__name__}"
        )
    if isinstance(rows, tuple):
        if tuple(interface["shape"]) != rows + row:
            raise ValueError(f"{name} must have shape {rows + row}, not {interface['shape']}")
        interface, rows = _as_rows(name, interface, len(rows)), math.prod(rows)
    else:
        _count_rows(name, tuple(interface["shape"]), row, rows)
    is_read_only = interface["data"][1] and not is_new
    if is_read_only or (rows > 1 and 0 in (interface.get("strides") or ())):
        raise ValueError(f"{name} is read-only or broadcast, so it cannot take a result")
    return _in_place(name, value, interface, memory, rows)


def integers(name: str, value: object) -> npt.NDArray[np.int64]:
    """A list of whole numbers, packed on the host."""
    array = _as_numpy(name, value, "iu", "integers")
    _count_rows(name, array.shape, (), None)
    return np.array(array, np.int64, order="C")


def mask(name: str, value: object, rows: int) -> npt.NDArray[np.bool_]:
    """A flag for each row, on the host."""
    if hasattr(value, "__cuda_array_interface__"):  # CuPy and torch copy only when asked
        fetch = getattr(value, "get", None) or getattr(value, "cpu", None)
        value = fetch() if fetch else value
    array = _as_numpy(name, value, "b", "booleans")
    _count_rows(name, array.shape, (), rows)
    return array.astype(bool)


def vector(name: str, value: object) -> list[float]:
    """Three finite numbers on the host."""
    array = _as_numpy(name, value, "iuf", "real numbers")
    _count_rows(name, array.shape, (), 3)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return [float(component) for component in array]


def _common_stream(views: tuple[View, ...]) -> int:
    common = None
    for view in views:
        if common is None:
            common = view.stream
        elif view.stream not in (None, common):
            raise ValueError(
                "the arrays are on different CUDA streams: make one wait for the others, "
                "and give it to the solver as `stream`"
            )
    return _cuda.LEGACY_STREAM if common is None else common


def stream_after(views: tuple[View, ...], chosen: int | None) -> int:
    """A stream in whose order the arrays are ready: the user's `chosen` one, or else their own."""
    stream = chosen or _common_stream(views)
    for view in views:
        if view.stream is not None or view.array.memory != _CUDA:
            continue
        owner: Any = view.owner
        # From version 3 of the interface on, an array that names no stream has no work pending.
        is_vouched_for = chosen or owner.__cuda_array_interface__.get("version", 0) >= 3
        if not _cuda.wait_for_producer(owner, stream) and not is_vouched_for:
            raise ValueError(
                f"a {type(owner).__name__} names no CUDA stream and has no __dlpack__, so it may "
                "still be being computed: give the solver its stream as `stream` (0 is the default "
                "stream)"
            )
    return stream
