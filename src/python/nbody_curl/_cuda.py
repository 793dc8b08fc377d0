"""What __cuda_array_interface__ leaves to each package: streams, and making new arrays.

Neither CuPy nor torch is imported here: whoever holds such an array has done that.
"""

# ruff: noqa: ANN401
from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

# Makes an array of a shape and of the type "float32" or "float64".
Allocator = Callable[[tuple[int, ...], str], Any]

LEGACY_STREAM = 1  # cudaStreamLegacy


def _package_of(value: object, package: str, array_class: str) -> Any:
    module = sys.modules.get(package)
    return module if module and isinstance(value, getattr(module, array_class)) else None


def allocator_like(value: Any) -> Allocator | None:
    """Allocates in the same package and on the same device, without keeping `value` alive."""
    if torch := _package_of(value, "torch", "Tensor"):
        place = value.device
        return lambda shape, dtype: torch.empty(shape, dtype=getattr(torch, dtype), device=place)
    if cupy := _package_of(value, "cupy", "ndarray"):
        index = value.device.id

        def allocate(shape: tuple[int, ...], dtype: str) -> object:
            with cupy.cuda.Device(index):
                return cupy.empty(shape, dtype)

        return allocate
    return None


def stream_of(value: Any, interface: dict[str, Any]) -> int | None:
    """The stream on which work on this array may be pending."""
    if torch := _package_of(value, "torch", "Tensor"):  # its interface names no stream
        return stream_handle(torch.cuda.current_stream(value.device))
    return interface.get("stream")


def wait_for_producer(value: Any, stream: int) -> bool:
    """Puts the work on an array that names no stream before `stream`, if its package can."""
    if hasattr(value, "block_until_ready"):  # JAX, which may not even have queued the work yet
        value.block_until_ready()
    elif hasattr(value, "__dlpack__"):  # the export makes the consumer's stream wait
        value.__dlpack__(stream=stream)
    else:
        return False
    return True


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of a CuPy, torch or cuda.core stream, or of a plain integer."""
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or isinstance(handle, bool) or handle < 0:
        raise ValueError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return handle or LEGACY_STREAM
