"""Finds and loads the C libraries, and declares what nbody_curl.h declares."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

_FILE_NAME = "libnbody_curl.so.0"


class Array(ctypes.Structure):
    """nbc_array. With no arguments, nbc_none()."""

    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("memory", c_int32),
        ("row_stride", c_int64),
        ("column_stride", c_int64),
    )


ProgressFunction = ctypes.CFUNCTYPE(c_int, ctypes.py_object, c_double)
VelocityFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_double, c_int64, *3 * [POINTER(c_double)])

# Functions that take a solver or a stepper and return a status, with their other arguments.
_SOLVER_FUNCTIONS: dict[str, list[Any]] = {
    "nbc_set_option": [c_char_p, c_char_p],
    "nbc_set_progress": [ProgressFunction, ctypes.py_object],
    "nbc_set_stream": [c_void_p],
    "nbc_set_sources": [c_int64, Array, Array, Array],
    "nbc_set_strengths": [c_int64, Array],
    "nbc_set_segments": [c_int64, Array, Array, Array, Array],
    "nbc_set_circles": [c_int64, Array, Array, Array, Array],
    "nbc_set_field": [c_int64, Array],
    "nbc_set_field_at_sources": [],
    "nbc_set_systems": [c_int64, c_void_p],
    "nbc_prepare": [c_int],
    "nbc_evaluate": [Array, Array, Array],
    "nbc_evaluate_reference": [c_int64, c_void_p, Array, Array, Array],
    "nbc_adjoint_sources": 4 * [Array],
    "nbc_adjoint_segments": 5 * [Array],
    "nbc_adjoint_field": 3 * [Array],
    "nbc_measure_rate": [POINTER(c_double)],
    "nbc_get_text": [c_char_p, POINTER(c_char_p)],
    "nbc_get_number": [c_char_p, POINTER(c_double)],
    "nbc_device_count": [c_char_p, POINTER(c_int)],
    "nbc_device_text": [c_char_p, c_int, c_char_p, POINTER(c_char_p)],
    "nbc_stepper_create": [POINTER(c_void_p)],
    "nbc_stepper_set_option": [c_char_p, c_char_p],
    "nbc_stepper_set_ballistic": [c_int64, Array, Array],
    "nbc_stepper_set_boxes": [c_int64, Array, Array],
    "nbc_stepper_advance": [c_double, c_int64],
    "nbc_stepper_get_state": [c_int64, Array, Array, Array],
    "nbc_stepper_add": [c_int64, Array, Array, Array, c_int, POINTER(c_int64)],
    "nbc_stepper_remove": [c_int64, c_void_p],
    "nbc_stepper_set_ids": [c_int64, c_void_p, c_void_p],
    "nbc_stepper_get_ids": [c_int64, c_void_p, c_void_p],
    "nbc_stepper_set_tracers": [c_int64, Array],
    "nbc_stepper_get_tracers": [c_int64, Array],
    "nbc_stepper_set_outside": [VelocityFunction, c_void_p],
    "nbc_stepper_get_number": [c_char_p, POINTER(c_double)],
    "nbc_stepper_diagnostics": [c_int, POINTER(c_double)],
}
_OTHER_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "nbc_version": (c_char_p, []),
    "nbc_create": (c_int, [POINTER(c_void_p)]),
    "nbc_destroy": (None, [c_void_p]),
    "nbc_stepper_destroy": (None, [c_void_p]),
    "nbc_message": (c_char_p, [c_void_p]),
    "nbc_describe": (c_char_p, [c_char_p, c_int, c_char_p]),
    "nbc_warning": (c_char_p, [c_void_p, c_int]),
}


def _locate() -> str:
    if chosen := os.environ.get("NBC_LIBRARY"):
        return chosen
    package = Path(__file__).resolve().parent
    folders = [package]
    if (note := package / "libdir.txt").exists():  # written by make install
        folders.append(Path(os.fsdecode(note.read_bytes().rstrip(b"\n"))))
    for folder in folders:
        if (folder / _FILE_NAME).exists():
            return str(folder / _FILE_NAME)
    return _FILE_NAME  # left to the dynamic loader's search


def _load(path: str) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(path)
        for name, arguments in _SOLVER_FUNCTIONS.items():
            library_function = getattr(library, name)
            library_function.argtypes = [c_void_p, *arguments]
        for name, (result, arguments) in _OTHER_FUNCTIONS.items():
            library_function = getattr(library, name)
            library_function.restype, library_function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot load the nbody_curl library ({error}): install it with `pip install .` or "
            "`make install`, or set NBC_LIBRARY to the path of libnbody_curl.so"
        ) from error
    return library


PATH = _locate()
core = _load(PATH)


@functools.cache
def column(table: str, field: str) -> dict[str, str]:
    """One field of one of the library's tables, by the rows' names; "" where a row lacks it."""

    def text(row: int, wanted: str) -> str:
        return (core.nbc_describe(table.encode(), row, wanted.encode()) or b"").decode()

    names = itertools.takewhile(bool, (text(row, "name") for row in itertools.count()))
    return {name: text(row, field) for row, name in enumerate(names)}


@functools.cache
def mpi() -> ctypes.CDLL:
    """The MPI add-on, which lies beside the core library where MPI was found."""
    folder, name = os.path.split(PATH)
    try:
        library = ctypes.CDLL(os.path.join(folder, name.replace("nbody_curl", "nbody_curl_mpi")))
    except OSError as error:
        raise RuntimeError(
            f"a communicator needs the MPI library ({error}): build nbody_curl from source, "
            "with the mpicc that mpi4py was built with on PATH"
        ) from error
    library.nbc_mpi_set_fortran_communicator.argtypes = [c_void_p, c_int]
    return library
