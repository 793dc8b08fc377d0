"""The output folder: pictures, and the Markdown page that shows them."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def plain(text: str) -> str:
    """Keeps matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def escaped(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$])", r"\\\1", " ".join(str(text).split()))


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `count` axes, each of that size in inches."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(columns * width, rows * height), dpi=100, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


class Page:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines = ["# nbody_curl", ""]
        self.names: set[str] = set()

    def heading(self, text: str) -> None:
        self.lines += [f"## {escaped(text)}", ""]

    def text(self, text: str) -> None:
        self.lines += [escaped(text), ""]

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        first, *rest = (f"| {' | '.join(map(escaped, row))} |" for row in [header, *rows])
        self.lines += [first, "|---" * len(header) + "|", *rest, ""]

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        temporary = self.folder / f".{os.getpid()}.{name}"
        try:
            yield temporary
            temporary.replace(self.folder / name)
        finally:
            temporary.unlink(missing_ok=True)

    def show(self, stem: str, suffix: str) -> str:
        """Links a picture. Returns its file name, numbered if the plain one is taken."""
        name, number = stem + suffix, 1
        while name in self.names:
            number += 1
            name = f"{stem}-{number}{suffix}"
        self.names.add(name)
        self.lines += [f"![{escaped(stem)}]({quote(name)})", ""]
        return name

    def picture(self, stem: str, figure: Figure) -> None:
        with self.writing(self.show(stem, ".png")) as path:
            figure.savefig(path, bbox_inches="tight")

    def finish(self) -> Path:
        with self.writing("summary.md") as path:
            path.write_text("\n".join(self.lines), encoding="utf-8", errors="replace")
        return self.folder / "summary.md"
