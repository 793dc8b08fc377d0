"""OpenCL on other systems than ours: no ICD loader, another compiler, and small buffers."""

import json
import os
import re
import shutil

import pytest
from particles import output_of, script
from support import BUILD, LIBRARY

PRELUDE = """
import nbody_curl, numpy as np, oracle
from particles import cloud
x, w, _ = cloud()
"""


def lines_of(text, *launcher, **variables):
    return output_of([*launcher, *script(PRELUDE + text)], env=os.environ | variables).splitlines()


def test_the_loader_is_opened_only_when_opencl_is_asked_for(need_backend):
    need_backend("opencl")
    text = """
nbody_curl.curl(x, w, backend="cpu")
print("libOpenCL" in open("/proc/self/maps").read())
nbody_curl.why_unavailable("opencl")
print("libOpenCL" in open("/proc/self/maps").read())
"""
    assert lines_of(text) == ["False", "True"]


@pytest.mark.parametrize(
    "stand_in, words",
    [(os.devnull, "loader cannot be loaded"), (LIBRARY, "OpenCL 1.2 or later is needed")],
    ids=["no library", "another library"],
)
def test_without_a_loader_opencl_says_why_and_auto_goes_on(need_backend, tmp_path, stand_in, words):
    need_backend("opencl")
    (tmp_path / "libOpenCL.so.1").symlink_to(stand_in)
    text = """
try:
    nbody_curl.curl(x, w, backend="opencl")
except RuntimeError as error:
    print(error)
solver = nbody_curl.Solver(backend="auto")
solver.set_sources(x, w)
print(oracle.error(solver.evaluate().curl, oracle.field(x, w)["curl"]))
print(solver.fact("backend"))
"""
    reason, error, chosen = lines_of(text, LD_LIBRARY_PATH=str(tmp_path), CUDA_VISIBLE_DEVICES="")
    assert "opencl back end is not available" in reason and words in reason
    assert float(error) < 1e-13 and chosen == "cpu"


def test_a_preloaded_runtime_takes_the_calls(need_backend):
    """Otherwise the race check would run on the usual driver, and find nothing."""
    need_backend("opencl")
    if not shutil.which("oclgrind"):
        pytest.skip("no oclgrind")
    assert "Oclgrind" in "".join(lines_of("print(nbody_curl.devices())", "oclgrind"))


@pytest.mark.parametrize("is_double", [0, 1])
def test_clang_compiles_the_text_for_nvidia_cards(need_backend, is_double):
    """PoCL's CUDA driver reports NVIDIA as the vendor, and builds with Clang."""
    need_backend("opencl")
    if not shutil.which("clang"):
        pytest.skip("no clang")
    macros = {"DOUBLE": is_double, "HAS_DOUBLE": 1, "ON_GPU": 1, "NVIDIA": 1}
    macros |= {"LAW": 0, "MODE": 0, "NARROW": 0}
    command = ["clang", "-cl-std=CL1.2", "--target=nvptx64-nvidia-nvcl", "-w", "-O1", "-S", "-o-"]
    command.append("-D__OPENCL_VERSION__=120")  # which a driver defines, and Clang does not
    command += [f"-DNBC_{name}={value}" for name, value in macros.items()]
    lines = re.findall(r'^ *(".*"),$', (BUILD / "cl/sum_text.h").read_text(), re.MULTILINE)
    text = "".join(json.loads(line.replace("\\?", "?")) for line in lines)
    ptx = output_of([*command, "-xcl", "-"], input=text)
    assert f".approx.ftz.f{64 if is_double else 32}" in ptx


@pytest.mark.slow
def test_a_stepper_up_to_the_largest_buffer_and_beyond(need_backend):
    """Under this limit PoCL allows 2^28 bytes, and a saved state takes 24 for each tracer."""
    need_backend("opencl")
    text = """
solver = nbody_curl.Solver(backend="opencl", kernel="winckelmans", memory_limit="64M")
solver.set_sources([[0, 0, 0]], [[0, 0, 0]], 1)
stepper = nbody_curl.Stepper(solver, freestream=(1, 1, 1))
most = (2**28 - 56) // 24
for count in most + 1, most:
    stepper.set_tracers(np.zeros((count, 3)))
    try:
        stepper.advance(0.25)
        print(abs(stepper.state().tracers - 0.25).max())
    except RuntimeError as error:
        print(error)
"""
    if not os.path.exists("/etc/OpenCL/vendors/pocl.icd"):
        pytest.skip("no PoCL")
    refusal, error = lines_of(text, POCL_MEMORY_LIMIT="1", OCL_ICD_VENDORS="pocl.icd")
    assert f"exceeds the {2**28}" in refusal and "more ranks" in refusal
    assert "memory limit" not in refusal and "memory_limit" not in refusal
    assert float(error) < 1e-15
