"""Reads DLPack arrays, and describes them by NumPy's and CUDA's array interfaces."""

# ruff: noqa: ANN401
from __future__ import annotations

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any

import numpy as np
import numpy.typing as npt

# The numbers and structs are those of dlpack.h.
_CPU, _CUDA, _CUDA_PINNED, _ROCM_PINNED, _CUDA_MANAGED = 1, 2, 3, 11, 13
_ON_HOST, _ON_CUDA = (_CPU, _CUDA_PINNED, _ROCM_PINNED), (_CUDA, _CUDA_MANAGED)
_READ_ONLY = 1
_VERSION = (1, 0)
_TYPES = {
    (code, 8 * size): np.dtype(f"{kind}{size}")
    for code, kind, sizes in [
        (0, "i", (1, 2, 4, 8)),
        (1, "u", (1, 2, 4, 8)),
        (2, "f", (2, 4, 8)),
        (5, "c", (8, 16)),
        (6, "b", (1,)),
    ]
    for size in sizes
}


class _Tensor(ctypes.Structure):
    """DLTensor, which is also how a DLManagedTensor begins."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


# Prototypes of our own, as other packages set the types of ctypes.pythonapi's shared ones.
_name_of = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _export(value: Any, **request: object) -> object:
    try:
        return value.__dlpack__(max_version=_VERSION, **request)
    except TypeError:  # the protocol's way to find that a producer is older than DLPack 1.0
        return value.__dlpack__()


def _open(capsule: object) -> tuple[_Tensor, bool]:
    """The tensor, and whether it is read-only. So is one that cannot say, as NumPy also has it."""
    if _name_of(capsule) != b"dltensor_versioned":
        return _Tensor.from_address(_address_in(capsule, b"dltensor")), True
    managed = _Versioned.from_address(_address_in(capsule, b"dltensor_versioned"))
    if managed.major != _VERSION[0]:
        raise BufferError(f"it has version {managed.major}, and only {_VERSION[0]} is known")
    return managed.tensor, bool(managed.flags & _READ_ONLY)


def _interface(capsule: object, devices: tuple[int, ...]) -> dict[str, Any]:
    tensor, is_read_only = _open(capsule)
    if tensor.device_type not in devices:
        raise BufferError(f"it is on a device of type {tensor.device_type}; copy it to the host")
    dtype = _TYPES.get((tensor.code, tensor.bits))
    if dtype is None or tensor.lanes != 1:
        raise BufferError("NumPy has no type like its own; convert it to float32 or float64")
    axes = range(tensor.ndim)
    strides = tuple(tensor.strides[a] * dtype.itemsize for a in axes) if tensor.strides else None
    return {
        "shape": tuple(tensor.shape[a] for a in axes),
        "strides": strides,
        "typestr": dtype.str,
        "data": ((tensor.data or 0) + tensor.byte_offset, is_read_only),
        "version": 3,
    }


class _Borrowed:
    """Holds the capsule unconsumed, so that its own destructor frees the export in the end."""

    def __init__(self, name: str, value: Any, devices: tuple[int, ...], **request: object) -> None:
        try:
            self._capsule = _export(value, **request)
            self.interface = _interface(self._capsule, devices)
        except BufferError as error:
            raise ValueError(f"{name} cannot be taken through DLPack: {error}") from error


class _OnHost(_Borrowed):
    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self.interface


class _OnCuda(_Borrowed):
    """It names no stream, so __dlpack__ is called again once the solver's stream is known."""

    def __init__(self, name: str, value: Any) -> None:
        super().__init__(name, value, _ON_CUDA, copy=False)
        self.__cuda_array_interface__ = self.interface
        self.__dlpack__ = value.__dlpack__


def _device_type(value: Any) -> int | None:
    """None for what DLPack cannot export. Its package may still convert it to NumPy."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    try:
        return int(value.__dlpack_device__()[0])
    except (BufferError, TypeError):
        return None


def _as_numpy(name: str, value: object, **request: object) -> npt.NDArray[Any]:
    borrowed = _OnHost(name, value, _ON_HOST, **request)
    if not math.prod(borrowed.interface["shape"]):  # its address may be null, which NumPy misreads
        return np.empty(borrowed.interface["shape"], borrowed.interface["typestr"])
    return np.asarray(borrowed)


def on_cuda(name: str, value: object) -> Any:
    """`value`, with a __cuda_array_interface__ if only DLPack tells that it is on a CUDA device."""
    if hasattr(value, "__cuda_array_interface__") or _device_type(value) not in _ON_CUDA:
        return value
    return _OnCuda(name, value)


def on_host(name: str, value: object) -> Any:
    """`value` as np.asarray can take it. One on a device is copied, if its package will do that."""
    # A package's own conversion knows what DLPack cannot tell, such as masks and lazy negations.
    if hasattr(value, "__array__") or (device := _device_type(value)) is None:
        return value
    return _as_numpy(name, value, dl_device=None if device in _ON_HOST else (_CPU, 0))


def in_place_on_host(name: str, value: object) -> Any:
    """`value` as a NumPy array in the same memory, if it is a DLPack array on the host."""
    return _as_numpy(name, value, copy=False) if _device_type(value) in _ON_HOST else value
