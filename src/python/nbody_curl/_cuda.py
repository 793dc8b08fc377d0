"""What the array interfaces leave to each package: CUDA streams, and making new arrays.

None of CuPy, torch and JAX is imported here: whoever holds such an array has done that.
"""

# ruff: noqa: ANN401
from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

# Makes an array of a shape and of the type "float32" or "float64".
Allocator = Callable[[tuple[int, ...], str], Any]

LEGACY_STREAM = 1  # cudaStreamLegacy


def _package_of(value: object, package: str, array_class: str) -> Any:
    module = sys.modules.get(package)
    return module if module and isinstance(value, getattr(module, array_class)) else None


def _jax_allocator(jax: Any, device: object) -> Allocator:
    def allocate(shape: tuple[int, ...], dtype: str) -> object:
        with contextlib.ExitStack() as modes:
            modes.enter_context(jax.ensure_compile_time_eval())  # real memory, also within a jit
            # JAX would round to float32 by default, and so miss a tolerance or spoil a saved state.
            if dtype == "float64" and not jax.config.jax_enable_x64:
                modes.enter_context(jax.enable_x64(True))
            return jax.numpy.zeros(shape, dtype, device=device).block_until_ready()

    return allocate


def host_allocator_like(value: Any) -> Allocator | None:
    """For a JAX array on the CPU. Other packages' host arrays get NumPy's results."""
    if jax := _package_of(value, "jax", "Array"):
        device = next(iter(value.devices()))
        return _jax_allocator(jax, device) if device.platform == "cpu" else None
    return None


def allocator_like(value: Any) -> Allocator | None:
    """Allocates in the same package and on the same GPU, without keeping `value` alive."""
    if jax := _package_of(value, "jax", "Array"):
        return _jax_allocator(jax, next(iter(value.devices())))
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
