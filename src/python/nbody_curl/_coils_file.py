"""Reads a coils file, by the program's own reader in libnbody_curl_coils."""

from __future__ import annotations

import ctypes
import functools
import os
import warnings
from pathlib import Path

import numpy as np

from . import _library
from ._coils import Array, Coils, Filaments, Grid
from ._errors import BY_STATUS, SolverWarning

_Taker = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64)
_RULES = (None, "first", "rows")  # in the order of the C enumeration


@functools.cache
def _reader() -> ctypes.CDLL:
    folder, name = os.path.split(_library.PATH)
    try:
        library = ctypes.CDLL(os.path.join(folder, name.replace("nbody_curl", "nbody_curl_coils")))
    except OSError as error:
        raise RuntimeError(
            f"cannot load the reader of coils files ({error}): install nbody_curl again"
        ) from error
    text = ctypes.c_char_p
    library.nbc_coils_read.argtypes = [text, text, ctypes.c_int64, ctypes.c_int, _Taker]
    return library


def _parts(path: Path, rule: int) -> dict[str, bytes]:
    content = path.read_bytes()
    parts = {}

    def take(key: bytes, address: int, size: int) -> None:
        parts[key.decode()] = ctypes.string_at(address, size) if size else b""

    status = _reader().nbc_coils_read(os.fsencode(path), content, len(content), rule, _Taker(take))
    if status:
        message = parts["error"].decode(errors="replace")
        for word in _RULES:
            message = message.replace(f"--coil-current {word}", f'coil_current="{word}"')
        raise BY_STATUS[status](message)
    return parts


def read_coils(path: str | os.PathLike[str], *, coil_current: str | None = None) -> Coils:
    """Reads a MAKEGRID coils file exactly as the program does, for Solver.set_coils().

    Where the rows of a coil differ in current, coil_current is "first" for the first row's
    throughout, or "rows" for each row's on its own segment.
    """
    if coil_current not in _RULES:
        raise ValueError(f'coil_current must be "first" or "rows", not {coil_current!r}')
    parts = _parts(Path(path), _RULES.index(coil_current))

    def text(key: str) -> str:
        return parts[key].decode(errors="replace")

    def numbers(key: str) -> Array:
        return np.frombuffer(parts[key])

    def filaments(kind: str, counts: Array, *shape: Array) -> Filaments:
        group = np.repeat(np.arange(len(counts)), counts.astype(int))
        return Filaments(shape, numbers(f"/{kind}/strength"), numbers(f"/{kind}/pattern"), group)

    if text("warning"):
        warnings.warn(f"{path}: {text('warning')}", SolverWarning, stacklevel=2)
    periods, count, is_scaled = map(int, numbers("counts"))
    groups = np.array([numbers(f"group {index}") for index in range(count)])
    currents, patterns = groups[:, :2], groups[:, 2:4]
    start, end, center, normal = (
        numbers(key).reshape(-1, 3)
        for key in ("/segments/start", "/segments/end", "/circles/center", "/circles/normal")
    )
    return Coils(
        periods,
        tuple(text(f"name {index}") for index in range(count)),
        currents,
        patterns,
        filaments("segments", groups[:, 4], start, end),
        filaments("circles", groups[:, 5], center, normal, numbers("/circles/radius")),
        Grid(tuple(numbers("grid").tolist()), bool(is_scaled), text("grid's flaw")),
    )
