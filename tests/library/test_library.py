"""Each case of the C tests, on each back end."""

import os
import platform
import shutil
import subprocess

import pytest
from library import c_cases
from library.c_cases import case_names, run_cases

PROGRAM = "tests/library/test_library"
LOCALE_CASE = "locale_with_a_decimal_comma"

# The C program reads this too, and then tries larger sizes and every OpenCL variant.
IS_WIDENED = bool(os.environ.get("NBC_TEST_SLOW"))
MARKS = [pytest.mark.slow] if IS_WIDENED else []
CASES = [pytest.param(name, marks=MARKS) for name in case_names(PROGRAM) if name != LOCALE_CASE]


@pytest.mark.parametrize("case", CASES)
def test_case(case, backend, monkeypatch):
    if IS_WIDENED:  # one case has PoCL compile 140 variants, at several seconds each
        monkeypatch.setattr(c_cases, "TIME_LIMIT", 3600)
    done = run_cases(PROGRAM, [backend, case])
    assert done.stdout == f"PASS {case}\n", "the library must not print"


@pytest.mark.parametrize("instruction_set", ["baseline", "avx2", "avx512"])
def test_capped_instruction_set(instruction_set):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has several instruction sets")
    run_cases(PROGRAM, ["cpu", "--small"], NBC_CPU_ISA=instruction_set)


def test_locale_with_a_decimal_comma(backend, tmp_path):
    if not shutil.which("localedef"):
        pytest.skip("localedef is not installed")
    source = tmp_path / "comma"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # It warns of the categories left out, and so exits 1. The case skips if no locale came of it.
    subprocess.run(["localedef", "-c", "-i", source, tmp_path / "de_DE"], capture_output=True)
    run_cases(PROGRAM, [backend, LOCALE_CASE], LOCPATH=str(tmp_path))
