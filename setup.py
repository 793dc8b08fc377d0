"""Has pip build the C libraries, by the project's own Autotools files, into the package.

NBC_CONFIGURE_FLAGS adds arguments for configure, as in "--without-cuda".
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent
PRODUCTS = shutil.ignore_patterns(
    ".*", "*.o", "*.lo", "*.la", "*.mod", "*.so.*", "config.status", "config.h", "autom4te.cache"
)


def version() -> str:
    configure = (SOURCE / "configure.ac").read_text()
    return next(re.finditer(r"AC_INIT\(\[\w+\], \[(.+?)\]", configure)).group(1)


def copy_source(target: Path) -> None:
    """A copy leaves the checkout alone, however it is configured and whatever its path holds."""
    target.mkdir()
    names = os.listdir(SOURCE)
    for name in set(names) - PRODUCTS(str(SOURCE), names):
        if (SOURCE / name).is_file():
            shutil.copy2(SOURCE / name, target)
        elif name in ("build-aux", "src") or (SOURCE / name / "local.mk").exists():
            shutil.copytree(SOURCE / name, target / name, ignore=PRODUCTS)


def build_libraries(scratch: Path) -> Path:
    """Returns the folder that holds them."""
    tree, stage = scratch / "tree", scratch / "stage"
    copy_source(tree)
    bootstrap = not (tree / "configure").exists()
    tools = ["make", "autoreconf", "automake", "libtoolize"] if bootstrap else ["make"]
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        raise SystemExit(
            f"building nbody_curl needs {', '.join(missing)}; on Debian or Ubuntu: "
            "apt-get install gcc make autoconf automake libtool"
        )
    flags = shlex.split(os.environ.get("NBC_CONFIGURE_FLAGS", ""))
    # With a system folder as libdir, libtool records no search path in the libraries.
    configure = ["sh", "configure", "--libdir=/usr/lib", "--without-hdf5", "--without-fortran"]
    commands = [["autoreconf", "--install"]] if bootstrap else []
    commands += [
        [*configure, "--disable-dependency-tracking", *flags],
        ["make", f"-j{len(os.sched_getaffinity(0))}"],
        ["make", "install-libLTLIBRARIES", f"DESTDIR={stage}"],
    ]
    for command in commands:
        subprocess.run(command, cwd=tree, check=True)
    return stage / "usr" / "lib"


class BuildLibraries(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        package = Path(self.get_ext_fullpath(self.extensions[0].name)).parent
        package.mkdir(parents=True, exist_ok=True)
        for stale in package.glob("libnbody_curl*"):
            stale.unlink()
        with tempfile.TemporaryDirectory() as scratch:
            for library in build_libraries(Path(scratch)).glob("libnbody_curl*.so.?"):
                shutil.copy(library, package)


setup(
    version=version(),
    # ctypes loads the library; naming it as an extension marks the wheel as for this platform.
    ext_modules=[Extension("nbody_curl.libnbody_curl", sources=[])],
    cmdclass={"build_ext": BuildLibraries},
    options={"build": {"build_base": "build-pip"}},
)
