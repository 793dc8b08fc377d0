"""What the library's statuses and warnings become."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class ToleranceError(RuntimeError):
    """The tolerance could not be met. `result` holds the best attempt."""

    result: Result | None = None


class CancelledError(RuntimeError):
    """Another rank stopped the evaluation."""


class SolverWarning(UserWarning):
    """The sum is done as asked, but that may not be what was meant."""


BY_STATUS: dict[int, type[Exception]] = {
    1: RuntimeError,
    2: ValueError,
    3: ToleranceError,
    4: CancelledError,
}
