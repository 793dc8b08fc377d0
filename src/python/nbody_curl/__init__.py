"""Biot-Savart sums on CUDA, OpenCL and the CPU.

Use curl() for one sum, and a Solver to set up once and evaluate often.
"""

from ._devices import Device, devices, why_unavailable
from ._errors import CancelledError, SolverWarning, ToleranceError
from ._library import core as _core
from ._result import Result
from ._solver import Solver, curl

__version__: str = _core.nbc_version().decode()

__all__ = [
    "CancelledError",
    "Device",
    "Result",
    "Solver",
    "SolverWarning",
    "ToleranceError",
    "curl",
    "devices",
    "why_unavailable",
]
