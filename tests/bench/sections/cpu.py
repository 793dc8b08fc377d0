"""The CPU back end against a plain loop, on one core and on all."""

import itertools
import os
from functools import partial

from bench import ours
from bench.peers import plain_loop
from bench.section import OURS
from bench.workload import Cube


def measure(section, settings):
    for threads, precision, kernel in itertools.product(
        sorted({1, len(os.sched_getaffinity(0))}), ("single", "double"), ("offset", "rosenhead")
    ):
        cube = Cube(settings, 2**14 if threads < 4 else 2**16, kernel, precision)
        title = f"{cube}, {threads} {'core' if threads == 1 else 'cores'}"
        makers = {
            OURS: partial(ours.by_wall_time, backend="cpu", threads=threads),
            "plain loop": partial(plain_loop.enter, settings=settings, threads=threads),
        }
        section.ratio_target(title, section.race(title, cube, makers), "plain loop", 1.1)
