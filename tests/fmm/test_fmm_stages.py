"""Each case of the C tests of the tree and the operators, on each back end."""

import pytest
from library.c_cases import case_names, run_cases

PROGRAM = "tests/fmm/test_stages"


@pytest.mark.parametrize("case", case_names(PROGRAM))
def test_stage(case, backend):
    run_cases(PROGRAM, [backend, case])
