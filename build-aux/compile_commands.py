#!/usr/bin/env python3
"""Writes compile_commands.json from a dry run of make. `make compile_commands.json` calls it.

A file has an entry for each way in which it is compiled, such as once for each instruction set.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

SOURCE_ROOTS = ("src", "cuda", "cl", "tests", "docs")
SUFFIXES = (".c", ".cc", ".cu")


def dry_run(make: str, sources: list[str], targets: list[str]) -> str:
    """What make would run if every source had changed. -B would also redo the makefiles."""
    changed = [f"--what-if={source}" for source in sources]
    command = [*shlex.split(make), "--dry-run", "V=1", *changed, *targets]
    # The caller's -j would need its job server.
    environment = {**os.environ, "MAKEFLAGS": ""}
    return subprocess.check_output(command, env=environment, text=True)


def compilations(recipes: str) -> Iterator[tuple[str, ...]]:
    """Each compiler's command line without its output files, and with the source last."""
    # Automake looks for a source with `test -f 'FILE' || echo 'SRCDIR/'`FILE.
    recipes = re.sub(r"`test -f '[^']*' \|\| echo '([^']*)'`", r"\1", recipes)
    for command in re.split(r"&&|;|\n", recipes.replace("\\\n", " ")):
        # clang cannot read nvcc's flags. The stand-in's build has the same files as plain C++.
        if " -c " not in command or "nvcc-wrapper" in command:
            continue
        command = command.rpartition("--mode=compile")[2]
        words = shlex.split(re.sub(r" (-(o|MT|MF) \S+|-(c|MD|MMD|MP))(?= |$)", "", command))
        if words[-1].endswith(SUFFIXES):
            yield (*words[:-1], "-c", os.path.normpath(words[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--make", required=True)
    parser.add_argument("--srcdir", required=True, type=Path)
    parser.add_argument("--default", required=True, help="for C files that make does not compile")
    parser.add_argument("targets", nargs="+")
    arguments = parser.parse_args()

    sources = [
        str(path)
        for top in SOURCE_ROOTS
        for path in (arguments.srcdir / top).rglob("*")
        if path.suffix in SUFFIXES
    ]
    commands = set(compilations(dry_run(arguments.make, sources, arguments.targets)))
    if not commands:
        raise SystemExit("compile_commands.py: make's dry run showed no compilation")
    for source in set(sources) - {command[-1] for command in commands}:
        if source.endswith(".c"):
            commands.add((*shlex.split(arguments.default), "-c", source))

    entries = [
        {"directory": os.getcwd(), "file": command[-1], "arguments": command}
        for command in sorted(commands)
    ]
    # By renaming, as an editor or clang-tidy may be reading the old one.
    partial = Path(f"compile_commands.{os.getpid()}.tmp")
    partial.write_text(json.dumps(entries, indent=1) + "\n")
    partial.replace("compile_commands.json")


if __name__ == "__main__":
    main()
