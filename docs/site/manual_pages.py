"""A Sphinx extension: the site's contents, and the generated part of each page of docs/reference.

Hawkmoth reads the C headers and autodoc the Python package. Fortran and Julia are read here, as
their own tools make separate sites. A public name without a description is a warning, which
`make html` treats as an error.
"""

# mypy: disable-error-code="import-not-found"
# ruff: noqa: ANN401
from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbody_curl
from nbody_curl import _library
from sphinx.util import logging

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ["NBC_BUILD_DIR"]) / "nbody_curl"


def lacks_description(name: str) -> None:
    logging.getLogger(__name__).warning(f"{name} is public, but has no description")


def text_of(folder: str, pattern: str) -> str:
    return "\n".join(path.read_text() for path in sorted((SOURCE / folder).glob(pattern)))


# ---- Comments are plain text, so that they read well in the source and in help() ----


def inline(text: str) -> str:
    """Keeps `code`, links the C names, and escapes what reStructuredText would take for markup."""
    parts = re.split(r"(`[^`]*`)", text)
    for place in range(0, len(parts), 2):
        escaped = re.sub(r"[*|\\]|_(?!\w)", r"\\\g<0>", parts[place])
        parts[place] = re.sub(r"\bnbc_\w+\b(?!\.h)", r":c:func:`\g<0>`\\ ", escaped)
    return "".join(parts)


def as_rst(text: str) -> str:
    """`---- Title ----` is a heading, and indented lines are a table of terms or a formula."""
    blocks = []
    for is_indented, lines in itertools.groupby(text.splitlines(), lambda line: line[:1] == " "):
        block = textwrap.dedent("\n".join(lines))
        if not is_indented:
            heading = r"^---- (.*) ----$"
            blocks.append(re.sub(heading, r"\1\n" + 80 * "-", inline(block), flags=re.M))
        elif "\n" not in block and " = " in block:
            blocks.append(f"::\n\n   {block}")
        else:
            for entry in re.split(r"\n(?=\S)", block):
                term, *meaning = re.split(r"\s{2,}", entry)
                blocks.append(f"``{term}``\n   {inline(' '.join(meaning))}")
    return "\n\n".join(blocks) + "\n"


def on_c_comment(_app: Any, lines: list[str], *_: Any) -> None:
    lines[-1] = lines[-1].removeprefix(" * ")  # Hawkmoth leaves it on a line that ends the comment
    lines[:] = as_rst("\n".join(lines)).split("\n")


def on_docstring(_app: Any, _kind: str, name: str, _: Any, _options: Any, lines: list[str]) -> None:
    if not any(lines):
        lacks_description(name)
    lines[:] = as_rst("\n".join(lines)).split("\n")


def skip_fields(_app: Any, _kind: str, _name: str, member: Any, skip: bool, _: Any) -> bool:
    """A data class's own docstring describes its fields."""
    return skip or not (callable(member) or isinstance(member, property))


# ---- The pages, as MyST Markdown ----


def rst(text: str) -> str:
    return f"```{{eval-rst}}\n{text}\n```"


def c_page() -> Iterator[str]:
    yield rst(".. c:autodoc:: nbody_curl.h nbody_curl_mpi.h")


def check_c_functions(_app: Any, environment: Any) -> None:
    """Hawkmoth passes over a declaration without a comment in silence."""
    described = {entry[0] for entry in environment.domains["c"].get_objects()}
    declaration = r"^(?:NBC_API|static inline|typedef)\s[^;{]*?(nbc_\w+)\)?\("
    for name in re.findall(declaration, text_of("src/include", "*.h"), re.M):
        if name not in described:
            lacks_description(name)


def fortran_page() -> Iterator[str]:
    comment = r"((?: *!>.*\n)*)"
    for module in "solver", "stepper", "object":
        source = text_of("src/fortran", f"nbody_curl_{module}.f90").replace("&\n", "")
        [(about, kind, bindings)] = re.findall(
            comment + r" *type, public.* :: (\w+)\n((?s:.*?))end type", source
        )
        yield f"## `type({kind})`\n\n" + rst(as_rst(re.sub(" *!> ", "", about)))
        for about, names in re.findall(comment + r" *(?:generic|procedure) :: (.*)", bindings):
            name, specific = names.replace(",", "").split()[0], names.split()[-1]
            if name == "give_text":  # public only so that the parent type can defer to it
                continue
            if not about or ("," in names and "=>" not in names):
                lacks_description(f"{kind}%{names}")
            [(head, body)] = re.findall(
                rf"((?:subroutine|function) {specific}\(.*)\n((?:.* :: .*\n)+)", source
            )
            head = " ".join(re.sub(rf"{specific}\(self(, )?", f"{name}(", head).split())
            dummies = [
                re.sub(r", (target|contiguous)", "", line)
                for line in textwrap.dedent(body).splitlines()
                if ("intent(" in line and not line.endswith(":: self"))
                or head.endswith(f"result({line.split()[-1]})")
            ]
            yield f"### `{name}`\n\n" + rst(as_rst(re.sub(" *!> ", "", about)))
            yield "```fortran\n" + "\n    ".join([head, *dummies]) + "\n```"


def julia_page() -> Iterator[str]:
    """Its docstrings are Markdown already."""
    source = text_of("src/julia/NBodyCurl/src", "*.jl")
    docstring = r'(?:^"""\n((?:(?!""").*\n)*)"""\n|^"(.+)"\n)?'
    for name in re.findall(r"[\w!]+", " ".join(re.findall(r"^export (.*)", source, re.M))):
        definition = rf"^(?:function ({name}\((?s:.*?)\)(?:::\S+)?)$|(?:mutable )?struct {name}\b)"
        methods = re.findall(docstring + definition, source, re.M)
        about = [re.sub(r"\A    .*\n", "", long + short) for long, short, _ in methods]
        if not any(about):
            lacks_description(f"NBodyCurl.{name}")
        calls = "\n".join(call or long.split("\n")[0].strip() for long, _, call in methods)
        yield f"## `{name}`"
        yield from [f"```julia\n{calls}\n```"] if calls else []
        yield from about


def python_page() -> Iterator[str]:
    yield rst(".. py:module:: nbody_curl")
    for title, of_classes in ("Functions", False), ("Classes and exceptions", True):
        yield f"## {title}"
        for name in dict.fromkeys(["Solver", "Result", "Stepper", "State", *nbody_curl.__all__]):
            if isinstance(getattr(nbody_curl, name), type) == of_classes:
                signature = "()" if name == "Coils" else ""  # only read_coils makes one
                yield rst(f".. auto{'class' if of_classes else 'function'}:: {name}{signature}")
    for module in "nbody_curl.torch", "nbody_curl.jax":
        yield f"## `{module}`"
        yield rst(f".. automodule:: {module}\n   :no-members:")
        for name in "curl", "potential", "segments":
            yield rst(f".. autofunction:: {module}.{name}")


def options_page() -> Iterator[str]:
    choice = _library.core.nbc_describe_choice
    choice.restype = _library.core.nbc_describe.restype
    for title, table in ("The solver", "options"), ("The stepper", "stepper_options"):
        lines = [f"## {title}\n", "| Option | Meaning | Values | Default | Ranks |", "|---" * 5]
        for row, name in enumerate(_library.column(table, "name")):
            alias, about, kind, limits, default, ranks = (
                _library.column(table, field)[name].replace("\n", " ")
                for field in ("alias", "help", "type", "limits", "default", "ranks")
            )
            if not about:
                lacks_description(f"the option {name}")
            words = itertools.takewhile(bool, (choice(table.encode(), row, i) for i in range(99)))
            forms = {"flag": "`false`, `true`", "devices": "`I[,J,...]`"}
            forms |= {"periods": "`LX,LY,LZ`", "plane": "`AXIS=VALUE`"}
            values = ", ".join(f"`{word.decode()}`" for word in words) or limits or forms[kind]
            names = ", ".join(f"`{word}`" for word in (name, alias) if word)
            lines.append(f"| {names} | {about} | {values} | {default or 'none'} | {ranks} |")
        yield "\n".join(lines)


def commands_page() -> Iterator[str]:
    def help_of(*command: object) -> str:
        return subprocess.check_output([*map(str, command), "--help"], text=True)

    usage = re.findall(r"^  nbody_curl \[?(\w+)", help_of(PROGRAM).split("\n\n")[1], re.M)
    commands: dict[str, list[object]] = {f"nbody_curl {name}": [PROGRAM, name] for name in usage}
    commands["nbody_curl_plot"] = [sys.executable, SOURCE / "src/python/nbody_curl_plot"]
    commands["nbody_curl_submit"] = [SOURCE / "jobs/submit"]
    commands["nbody_curl_scaling"] = [sys.executable, SOURCE / "jobs/scaling"]
    for name, command in commands.items():
        yield f"## `{name}`\n\n```text\n{help_of(*command)}```"


def contents(readme: str) -> Iterator[str]:
    """The README's tables of pages are the one list of them. Sphinx warns of a page not in it."""
    for group in readme.split("\n## Manual\n")[1].split("\n### ")[1:]:
        pages = "\n".join(re.findall(r"^\| \[.*?\]\((\S+\.md)\)", group, re.M))
        yield f"```{{toctree}}\n:hidden:\n:caption: {group.splitlines()[0]}\n{pages}\n```"


def on_source(_app: Any, name: str, source: list[str]) -> None:
    if name == "README":
        source[0] = "\n\n".join([source[0], *contents(source[0])])
    elif name.startswith("docs/reference/"):
        source[0] = "\n\n".join([source[0], *globals()[f"{Path(name).name}_page"]()])


def write_index(app: Any, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app: Any) -> None:
    app.connect("source-read", on_source)
    app.connect("hawkmoth-process-docstring", on_c_comment)
    app.connect("autodoc-process-docstring", on_docstring)
    app.connect("autodoc-skip-member", skip_fields)
    app.connect("env-check-consistency", check_c_functions)
    app.connect("build-finished", write_index)
