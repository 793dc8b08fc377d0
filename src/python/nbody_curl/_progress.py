"""Progress reports, and the Ctrl-C that stops a sum."""

from __future__ import annotations

import types
from collections.abc import Callable, Generator

from ._library import ProgressFunction

# Python runs a pending signal handler as soon as it enters a function, before any `try` in it, and
# ctypes would then drop the KeyboardInterrupt. A generator resumes inside its `try`. So the
# library's callback is `send`, and its context is a watch().
CALLBACK = ProgressFunction(types.GeneratorType.send)


def watch(
    report: Callable[[float], object] | None, raised: list[BaseException]
) -> Generator[int, float, None]:
    """Is sent the fraction done, and asks to stop once it has put an exception in `raised`."""
    while True:
        try:
            fraction = yield len(raised)
            while True:
                if report is not None and not raised:
                    report(fraction)
                fraction = yield len(raised)
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
