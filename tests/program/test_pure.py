"""Shares, placement warnings and progress, on rates, layouts and clocks that are made up."""

import itertools
import subprocess

import numpy as np
import pytest
from support import BUILD


def drive(*words):
    command = [BUILD / "tests" / "program" / "pure_driver", *map(str, words)]
    done = subprocess.run(command, capture_output=True, check=True, timeout=60)
    return (done.stdout + done.stderr).decode()


def shares(*words):
    start = [int(word) for word in drive(*words).split()]
    assert start[0] == 0
    return np.diff(start).tolist()


@pytest.mark.parametrize(
    ("items", "parts", "rates", "expected"),
    [
        (10, 4, [], [3, 3, 2, 2]),
        (2, 4, [], [1, 1, 0, 0]),
        (0, 2, [], [0, 0]),
        (2**40 + 1, 2, [], [2**39 + 1, 2**39]),
        (1000, 3, [1e12, 3e12, 4e12], [125, 375, 500]),
        (2**33, 2, [1, 127], [2**26, 127 * 2**26]),
        (10, 3, [1e12, 1e3, 1e12], [5, 0, 5]),
        (10, 2, [1, 0], [10, 0]),
        (10, 2, [0, 0], [5, 5]),
        (10, 2, ["nan", 1], [5, 5]),
        (10, 2, ["inf", 1], [5, 5]),
    ],
)
def test_field_points_follow_the_rates(items, parts, rates, expected):
    assert shares("items", items, parts, *rates) == expected


def test_systems_are_dealt_by_pairs_not_particles():
    assert shares("systems", 2, ":", 20, 10, 10, 10, 10) == [1, 4]
    assert shares("systems", 2, 1, 3, ":", *[10] * 8) == [2, 6]
    assert shares("systems", 3, ":", 0, 0) == [2, 0, 0]


@pytest.mark.parametrize("seed", range(20))
def test_no_split_of_systems_finishes_sooner(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(0, 50, random.integers(1, 9))
    rates = random.uniform(1, 10, 3)

    def finish(cuts):
        return max(sum(part**2) / rate for part, rate in zip(np.split(sizes, cuts), rates))

    counts = shares("systems", 3, *rates, ":", *sizes)
    assert sum(counts) == len(sizes) and min(counts) >= 0
    every = itertools.combinations_with_replacement(range(len(sizes) + 1), 2)
    assert finish(np.cumsum(counts)[:2]) == pytest.approx(min(map(finish, every)), rel=1e-12)


def gpu(node, identity, device, devices):
    return f"{node},cuda,{identity},{device},{devices},1,64,0"


def cpu(node, cores, node_cores, threads_given=0):
    return f"{node},cpu,,0,1,{cores},{node_cores},{threads_given}"


SOUND_LAYOUTS = {
    "a GPU each": [gpu(n, f"{n}{g}", g, 4) for n in range(4) for g in range(4)],
    "each sees only its own": [gpu(n, f"{n}{g}", 0, 1) for n in range(2) for g in range(4)],
    "the same without ids": [gpu(0, "", 0, 1)] * 4,
    "more ranks than GPUs": [gpu(0, r % 2, r % 2, 2) for r in range(5)],
    "sixteen on the only GPU": [gpu(0, "a", 0, 1)] * 16,
    "fewer ranks than GPUs": [gpu(0, g, g, 8) for g in range(2)],
    "like ids on other nodes": [gpu(n, "0000:3b:00", 0, 4) for n in range(2)],
    "CPU ranks beside a GPU": [gpu(0, "a", 0, 2), cpu(0, 8, 16), cpu(0, 8, 16)],
    "a rank for each core": [cpu(n, 1, 4) for _ in range(4) for n in range(2)],
    "one thread by choice": [cpu(0, 1, 64, threads_given=1)],
    "a job of one core": [cpu(0, 1, 1)],
}


@pytest.mark.parametrize("name", SOUND_LAYOUTS)
def test_sound_layouts_get_no_warning(name):
    assert drive("placement", *SOUND_LAYOUTS[name]) == ""


@pytest.mark.parametrize(
    ("layout", "phrase"),
    [
        ([gpu(0, "a", 0, 4)] * 4, "ranks 0 and 1 share a GPU on n0 while 3 of its 4 GPUs are idle"),
        (
            [gpu(0, "a", 0, 2), gpu(1, "", 1, 2), gpu(0, "b", 1, 2), gpu(1, "", 1, 2)],
            "ranks 1 and 3 share a GPU on n1 while 1 of its 2",
        ),
        (
            [gpu(0, g, 0, 1) for g in range(4)] + [gpu(1, "a", 0, 1)] * 4,
            "ranks 4 and 5 share a GPU on n1, which uses 1 where another node uses 4",
        ),
        ([cpu(0, 1, 16)] * 2, "rank 0 on n0 is bound to 1 core of 16"),
        ([cpu(0, 1, 2), cpu(0, 1, 2), cpu(1, 1, 2)], "rank 2 on n1 is bound to 1 core of 2"),
    ],
)
def test_wasteful_layouts_get_one_warning(layout, phrase):
    (warning,) = drive("placement", *layout).splitlines()
    assert phrase in warning


def test_a_short_run_shows_no_progress():
    assert drive("progress", "bar", 0.5, 0.4) == drive("progress", "log", 0.5, 4) == ""


def test_a_log_gets_ever_fewer_lines():
    moments = [word for t in range(100, 10000, 100) for word in (t / 10000, t)]
    lines = drive("progress", "log", *moments).split("\n")[:-1]
    assert lines[0] == "nbody_curl: sum: 1% done, about 2 h 45 min left"
    assert lines[-1] == "nbody_curl: sum: 98% done, about 3 min 21 s left"
    assert len(lines) == 19


def test_a_terminal_gets_a_bar_that_is_wiped():
    _, first, second, wiped, _ = drive("progress", "bar", 0.25, 2, 0.26, 2.1, 0.5, 4).split("\r")
    assert first.rstrip() == f"sum [{'#' * 7}{'.' * 23}] 25%, 6 s left"
    assert second.rstrip() == f"sum [{'#' * 15}{'.' * 15}] 50%, 4 s left"
    assert wiped == " " * len(second)
