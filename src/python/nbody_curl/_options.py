"""Python values as the text that nbc_set_option reads. The library judges names and values."""

# ruff: noqa: ANN401
from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Union

import numpy as np

from ._library import column

Option = Union[str, float, Sequence[float], "np.generic", None]


def is_number(value: object) -> bool:
    return isinstance(value, (float, numbers.Real, np.bool_)) or getattr(value, "ndim", None) == 0


def given(table: str, keywords: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    """The options to set: `others`, and the `keywords` that the table has. None is left out."""
    named = {name: keywords[name] for name in column(table, "type") if name in keywords}
    return {name: value for name, value in {**named, **others}.items() if value is not None}


def documented(table: str, docstring: str | None) -> str:
    """A class's docstring, followed by the table's options with their defaults and help."""
    lines = [(docstring or "").rstrip(), "", "    Options, with their defaults:"]
    for name, default in column(table, "default").items():
        lines.append(f"      {name} ({default or 'none'})")
        lines += [f"          {line}" for line in column(table, "help")[name].splitlines()]
    return "\n".join(lines)


def as_text(name: str, value: Any) -> str:
    if value is None:
        return "auto"
    if type(value) is float:  # the usual case, which need not wait for the abstract classes' tests
        return repr(value)
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    is_list = column("options", "type").get(name) in ("devices", "periods")
    if is_list and isinstance(value, (Sequence, np.ndarray)):
        return ",".join(as_text(f"an entry of {name}", entry) for entry in value)
    hint = ": give per-source cores to set_sources" if name in ("core_size", "epsilon") else ""
    raise ValueError(f"{name} takes text or one number, not a {type(value).__name__}{hint}")


def either_core(core_size: Any, epsilon: Any) -> Any:
    """The core size, under whichever of its two names it was given."""
    if epsilon is None:
        return core_size
    if core_size is not None and not (is_number(core_size) and core_size == 0):
        raise ValueError("epsilon is another name for core_size: give only one of them")
    return epsilon
