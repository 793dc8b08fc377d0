"""A Python function as the outside velocity of a stepper."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from ._dlpack import on_host
from ._library import VelocityFunction

Outside = Callable[[npt.NDArray[np.float64], float], tuple[npt.ArrayLike, npt.ArrayLike]]


def callback(function: Outside | None, raised: list[BaseException]) -> Any:  # noqa: ANN401
    """What the library calls. An exception stops the step, and is put in `raised`."""
    if function is None:
        return VelocityFunction()

    def fill(_context: int, time: float, count: int, *pointers: Any) -> int:  # noqa: ANN401
        position, velocity, gradient = pointers
        try:
            answer = function(np.ctypeslib.as_array(position, (count, 3)).copy(), time)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise ValueError("the outside function must return (velocity, gradient)")
            np.ctypeslib.as_array(velocity, (count, 3))[...] = on_host("velocity", answer[0])
            if gradient:
                np.ctypeslib.as_array(gradient, (count, 3, 3))[...] = on_host("gradient", answer[1])
        except BaseException as error:
            raised.append(error)
            return 1
        return 0

    return VelocityFunction(fill)
