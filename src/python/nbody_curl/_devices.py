"""The devices that this process can see."""

from __future__ import annotations

import contextlib
import ctypes
from dataclasses import dataclass

from ._handle import Handle, to_c
from ._library import core

_BACKENDS = ("cuda", "opencl", "cpu")


@dataclass(frozen=True)
class Device:
    """A device that devices() found.

    Its fields are:
      backend, index  what Solver(backend=..., device=...) takes
      name            the maker's name for it
      id              a UUID or PCI address; "" if unknown
      kind            gpu, cpu or other
      double          whether it has double precision
      memory          its size in bytes
    """

    backend: str
    index: int
    name: str
    id: str
    kind: str
    double: bool
    memory: int


def _count(handle: Handle, backend: str) -> int:
    count = ctypes.c_int()
    handle.call(core.nbc_device_count, to_c(backend), ctypes.byref(count))
    return count.value


def _describe(handle: Handle, backend: str, index: int) -> Device:
    name, identity, kind, double, memory = (
        handle.text(core.nbc_device_text, to_c(backend), index, to_c(fact))
        for fact in ("name", "id", "kind", "double", "memory")
    )
    return Device(backend, index, name, identity, kind, double == "true", int(memory))


def devices(backend: str | None = None) -> list[Device]:
    """The devices of one back end, or of all. why_unavailable() explains an empty list."""
    found = []
    with contextlib.closing(Handle()) as handle:
        for name in _BACKENDS if backend is None else (backend,):
            try:
                count = _count(handle, name)
            except RuntimeError:
                continue
            found += [_describe(handle, name, index) for index in range(count)]
    return found


def why_unavailable(backend: str) -> str | None:
    """Why "cuda", "opencl" or "cpu" has no device; None if it has one."""
    with contextlib.closing(Handle()) as handle:
        try:
            _count(handle, backend)
        except RuntimeError as error:
            return str(error)
    return None
