"""advance under MPI."""

import numpy as np
import pytest
import stepping_oracle
from advancing import (
    EVERY_OPTION,
    GAUSSIAN,
    TINY_PIECES,
    advance,
    assert_refused,
    assert_same_state,
    boxes,
    command,
    report_of,
    run_each,
    snapshot,
    vortices,
    write,
)
from stepping_oracle import assert_close

SIZES = (20, 3, 0, 9, 9, 9, 1, 9)


def shares(report):
    return [place["field_points"] for place in report["placement"]]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (vortices(50), [17, 17, 16]),
        (vortices(2, dtype=np.float32), [1, 1, 0]),
        (vortices(sizes=[50]), [17, 17, 16]),
        (vortices(sizes=SIZES), [20, 40, 0]),
        (boxes(SIZES), [20, 21, 19]),
        (boxes([50]), [17, 17, 16]),
        (boxes([1, 1], dtype=np.float32), [1, 1, 0]),
    ],
)
def test_the_same_bits_on_other_ranks(tmp_path, data, expected):
    source, parts = write(tmp_path / "in.h5", data, **GAUSSIAN), tmp_path / "parts"
    words = ["--save-every", 2]
    words += [*EVERY_OPTION, "--reproducible"] if "sources/strength" in data else []
    advance(source, tmp_path / "whole", *words, steps=6)
    assert shares(advance(source, parts, *words, steps=2, ranks=3, env=TINY_PIECES)) == expected
    advance(source, parts, "--resume", steps=4, ranks=2)
    advance(source, parts, "--resume", steps=6)
    assert_same_state(snapshot(tmp_path / "whole", 6), snapshot(parts, 6))
    for name in ("diagnostics.csv", "series.xmf"):
        assert (parts / name).read_text() == (tmp_path / "whole" / name).read_text()


@pytest.mark.parametrize("distribute", ["replicate", "ring"])
def test_one_system_over_ranks(tmp_path, distribute):
    source, parts = write(tmp_path / "in.h5", vortices(50), **GAUSSIAN), tmp_path / "parts"
    words = ["--distribute", distribute, "--relaxation", 0.3, "--max-drift", 0]
    advance(source, tmp_path / "whole", *words, ranks=3)
    advance(source, parts, *words, steps=2, ranks=3)
    assert advance(source, parts, "--resume", ranks=3)["distribute"] == distribute
    assert_same_state(snapshot(tmp_path / "whole", 4), snapshot(parts, 4))
    expected = stepping_oracle.vortex(vortices(50), 0.05, 4, **GAUSSIAN, relaxation=0.3)
    assert_close(snapshot(parts, 4), expected, 1e-13)


@pytest.mark.parametrize(
    "data", [vortices(50), vortices(sizes=SIZES), boxes(SIZES)], ids=["one", "many", "ballistic"]
)
def test_unlike_ranks_balanced_by_speed(tmp_path, backend, data):
    source, directory = write(tmp_path / "in.h5", data, **GAUSSIAN), tmp_path / "run"
    report = report_of(
        run_each(
            command(source, directory, "--balance", "speed", "--json", "-"),
            command(source, directory, "--launch", "per-system", "--copy-back", backend=backend),
        )
    )
    assert [place["backend"] for place in report["placement"]] == ["cpu", backend]
    assert (report["balance"], sum(shares(report))) == ("speed", len(data["sources/position"]))
    if "sources/strength" in data:
        expected = stepping_oracle.vortex(data, 0.05, 4, **GAUSSIAN)
    else:
        expected = stepping_oracle.ballistic(data, 0.05, 4)
    assert_close(snapshot(directory, 4), expected, 1e-12)


def test_ranks_must_agree_on_the_physics(tmp_path):
    words = command(write(tmp_path / "in.h5", vortices(), **GAUSSIAN), tmp_path / "run")
    assert_refused(run_each(words, [*words, "--relaxation", 0.3]), 2, "disagree on --relaxation")
