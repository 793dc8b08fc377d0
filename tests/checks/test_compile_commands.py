"""`make compile_commands.json` has each way in which each C file is compiled."""

import json
import platform
import subprocess
from pathlib import Path

import pytest
from install.installation import configured, make_in_build
from support import BUILD, SOURCE

TOPS = ("src", "cl", "tests", "docs")


@pytest.fixture(scope="module")
def commands():
    """Lists of arguments, by the source's path in the tree."""
    if configured("PYTHON") == ":":
        pytest.skip("configure found no Python")
    make_in_build("compile_commands.json")
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve(strict=True)
        found.setdefault(source.relative_to(SOURCE), []).append(entry["arguments"])
    return found


def test_every_c_file_is_there(commands):
    wanted = {path.relative_to(SOURCE) for top in TOPS for path in (SOURCE / top).rglob("*.c")}
    assert wanted and wanted <= set(commands)


def test_the_cpu_kernels_are_there_for_each_instruction_set(commands):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has several instruction sets")
    wanted = {f"-DNBC_ISA={name}" for name in ("baseline", "avx2", "avx512")}
    assert any(wanted <= {word for way in ways for word in way} for ways in commands.values())


@pytest.mark.parametrize("source", ["tests/library/main.c", "docs/examples/ring.c"])
def test_a_command_runs_as_it_stands(commands, source):
    """make compiles the first file, and only a test compiles the second."""
    (arguments,) = commands[Path(source)]
    assert "-Wshadow" in arguments
    subprocess.run([*arguments, "-fsyntax-only"], cwd=BUILD, check=True)
