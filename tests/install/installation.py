"""Installed copies of the project, and the commands that users run against them."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import build_lock
import pytest
from support import BUILD

# Nothing that points into the build, and nothing of the make that may be running us.
CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("NBC_LIBRARY", "PYTHONPATH", "MAKEFLAGS", "MFLAGS", "MAKELEVEL")
}


def run(*command, cwd=None, status=0, **variables):
    """Returns the standard output, or the standard error if a failure is expected."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**CLEAN_ENVIRONMENT, **variables},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done.stderr if status else done.stdout


def make_in_build(*arguments):
    return run("make", "-s", "--no-print-directory", *arguments, cwd=BUILD)


def configured(variable):
    return make_in_build(f"--eval=show: ; @echo '$({variable})'", "show").strip()


@dataclass
class Installation:
    prefix: Path
    variables: dict  # what running the installed program and package needs

    @property
    def libdir(self):
        return next(self.prefix.rglob("libnbody_curl.so")).parent

    def need(self, pattern, what):
        """A file that the build had, which must then be installed; else the test is skipped."""
        if not (BUILD / what).exists():
            pytest.skip(f"{what} was not built")
        return next(self.prefix.rglob(pattern))

    def run(self, *command, **keywords):
        return run(*command, cwd=self.prefix, **self.variables, **keywords)

    def python(self, *arguments):
        site = next(self.prefix.rglob("nbody_curl/__init__.py")).parent.parent
        return self.run(sys.executable, "-B", *arguments, PYTHONPATH=str(site))

    def compile(self, compiler, source, packages, folder):
        """Builds a user's program with only what pkg-config says."""
        for package in packages:
            self.need(f"{package}.pc", f"lib{package}.la")
        flags = self.run(
            "pkg-config",
            f"--define-variable=prefix={self.prefix}",
            *("--cflags", "--libs", *packages),
            PKG_CONFIG_PATH=str(self.libdir / "pkgconfig"),
        )
        program = folder / source.stem
        link = [*shlex.split(flags), "-lm", f"-Wl,-rpath,{self.libdir}", "-o", program]
        run(*shlex.split(compiler), source, *link, cwd=folder)
        return program


def staged(folder):
    """The build under test, as a packager installs it."""
    with build_lock.alone():
        make_in_build("install", f"DESTDIR={folder}")
    copy = Installation(folder / configured("prefix").lstrip("/"), {})
    copy.variables["LD_LIBRARY_PATH"] = os.pathsep.join(
        filter(None, [str(copy.libdir), os.environ.get("LD_LIBRARY_PATH")])
    )
    return copy
