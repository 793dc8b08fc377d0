"""The output folder: pictures, and the Markdown page that shows them."""

from __future__ import annotations

import io
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._reading import InputError

# Near the start of every file, so that a later run knows which it may replace.
SIGNATURE = "Written by nbody_curl_plot, which may replace it."


def is_foreign(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return bool(start) and SIGNATURE.encode() not in start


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
        self.lines = ["# nbody_curl", "", f"<!-- {SIGNATURE} -->", ""]
        self.files: dict[str, io.BytesIO] = {}
        self.origin = ""  # of the data in the pictures that follow

    def heading(self, text: str) -> None:
        self.lines += [f"## {escaped(text)}", ""]

    def text(self, text: str) -> None:
        self.lines += [escaped(text), ""]

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        first, *rest = (f"| {' | '.join(map(escaped, row))} |" for row in [header, *rows])
        self.lines += [first, "|---" * len(header) + "|", *rest, ""]

    def show(self, stem: str, suffix: str) -> io.BytesIO:
        """Links a picture, numbered if its plain name is taken. Returns the file to fill."""
        name, number = stem + suffix, 1
        while name in self.files:
            number += 1
            name = f"{stem}-{number}{suffix}"
        self.files[name] = io.BytesIO()
        self.lines += [f"![{escaped(stem)}]({quote(name)})", ""]
        return self.files[name]

    def sign(self, figure: Figure, key: str = "") -> None:
        """Writes at the foot where the data is from, and a `key` on how to read the picture."""
        width = int(14 * figure.get_figwidth())
        if text := plain("\n".join(textwrap.wrap(key, width) + textwrap.wrap(self.origin, width))):
            figure.supxlabel(text, x=0.01, ha="left", fontsize="small", color="0.3")

    def picture(self, stem: str, figure: Figure, key: str = "") -> None:
        self.sign(figure, key)
        file = self.show(stem, ".png")
        figure.savefig(file, format="png", bbox_inches="tight", metadata={"Comment": SIGNATURE})

    def finish(self, *, force: bool) -> Path:
        """Writes all the files, or none if one would replace a file of the user's."""
        text = "\n".join(self.lines).encode(errors="replace")
        self.files["summary.md"] = io.BytesIO(text)
        for path in (self.folder / name for name in self.files):
            if not force and is_foreign(path):
                raise InputError(
                    f"{path} would be replaced, but nbody_curl_plot did not write it; "
                    "choose another folder, or give --force"
                )
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, file in self.files.items():
            temporary = self.folder / f".{os.getpid()}.{name}"
            try:
                temporary.write_bytes(file.getvalue())
                temporary.replace(self.folder / name)
            finally:
                temporary.unlink(missing_ok=True)
        return self.folder / "summary.md"
