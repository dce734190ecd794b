"""Every feature through C++, Python and the command line, at three sizes, on shapes that nobody tuned for.

python -m bench sweep [PART | WORDS OF A ROW'S NAME]...
"""

import contextlib
import ctypes
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from bench._common import PROGRAM, peak_bytes, print_table, reset_peak
from bench._sweep_jobs import PARTS, Job, Row
from cavity import _core

NARROWER_TARGETS = ("AVX2", "SSE4")
MOST_GROWTH, MOST_OVERHEAD, LONG_CALL = 15, 1.2, 0.1

# A child's peak memory starts from its parent's, so the program needs a small parent.
LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], {}), 0)
print(time.perf_counter() - start, 1024 * usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


class Run(NamedTuple):
    seconds: float = math.nan
    engine: float = math.nan
    """The seconds that the library reports for its own work."""
    memory: float = math.nan


class Timing(NamedTuple):
    engine: float
    python: float
    program: float
    memory: float


def fastest(once: Callable[[], Run]) -> Run:
    """Three runs, and up to five in a fifth of a second. The first may wait for memory from the system."""
    runs = [once() for _ in range(3)]
    while sum(run.seconds for run in runs) < 0.2 and len(runs) < 5:
        runs.append(once())
    return min(runs)._replace(memory=runs[0].memory)


def in_python(call: Callable[[], object]) -> Run:
    before, start = reset_peak(), time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    engine = getattr(result, "seconds", math.nan)
    return Run(seconds, engine if isinstance(engine, float) else math.nan, peak_bytes() - before)


def in_program(arguments: list[object]) -> Run:
    command = [sys.executable, "-IS", "-c", LAUNCHER, PROGRAM, *map(str, arguments), "--threads=1"]
    with Path("printed").open("w+b") as printed:
        messages = subprocess.run(
            command, stdout=printed, stderr=subprocess.PIPE, text=True, check=True
        ).stderr
        printed.seek(0)
        reported = re.search(rb'"seconds": ([-+.e\d]+)', printed.read())
    seconds, memory, status = map(float, messages.split()[-3:])
    if status not in (0, 3, 10, 20):
        sys.exit(f"cavity {' '.join(map(str, arguments))} failed: {messages}")
    return Run(seconds, float(reported[1]) if reported else math.nan, memory)


def time_job(job: Job) -> Timing:
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise the job's memory could hide in what the last one freed.
    python = fastest(partial(in_python, partial(job.call, 1)))
    program = fastest(partial(in_program, job.command())) if job.command else Run(memory=python.memory)
    engine = program.engine if math.isnan(python.engine) else python.engine
    engine = job.native() if job.native else engine
    return Timing(engine, python.seconds, program.seconds, program.memory)


def time_variants(job: Job) -> Iterator[float]:
    """On two threads, on the narrower targets, and the peer's."""
    yield fastest(partial(in_python, partial(job.call, 2))).seconds
    for target in NARROWER_TARGETS:
        is_supported = _core.limit_vector_target(target)
        yield fastest(partial(in_python, partial(job.call, 1))).seconds if is_supported else math.nan
    _core.limit_vector_target("")
    yield fastest(partial(in_python, job.peer)).seconds if job.peer else math.nan


def shown(*numbers: float) -> str:
    return " / ".join(
        "–" if math.isnan(x) else f"{x:,.0f}" if x >= 100 else f"{x:.2g}" if x < 10 else f"{x:.0f}"
        for x in numbers
    )


def measure(row: Row, gaps: list[tuple[float, str, str]]) -> list[str]:
    *tiny_sizes, size = map(int, row.sizes)
    tiny = [time_job(row.make(n)) for n in tiny_sizes]
    job = row.make(size)
    usual = time_job(job)
    variants = time_variants(job)
    two_threads, *narrower, peer = (seconds / usual.python for seconds in variants)
    large = time_job(row.make(10 * size))
    growth = Timing(*(after / max(before, 1e-9) for before, after in zip(usual, large, strict=True)))
    limits = {
        "the peer's time": (1 / peer, 1),
        "one thread's time on two": (two_threads, MOST_OVERHEAD),
        "the time of C++ from Python": (
            large.python / large.engine * (large.engine > LONG_CALL),
            MOST_OVERHEAD,
        ),
        "the time for ten times the input": (growth.python * row.is_linear, MOST_GROWTH),
        "the memory for ten times the input": (
            growth.memory * row.is_linear * (usual.memory > 1e6),
            MOST_GROWTH,
        ),
    }
    gaps += [(x / most, row.name, f"{x:.3g} times {what}") for what, (x, most) in limits.items() if x > most]
    return [
        *(row.name, shown(*(1e3 * each.python for each in tiny)), shown(1e3 * tiny[-1].program), shown(size)),
        *(shown(*(1e3 * seconds for seconds in each[:3]), each.memory / 1e6) for each in (usual, large)),
        *(shown(two_threads), shown(*narrower), shown(peer)),
    ]


def main() -> None:
    words = sys.argv[1:] or list(PARTS)
    chosen = {
        part: [
            row
            for row in rows
            if any(word == part or (word not in PARTS and word in row.name) for word in words)
        ]
        for part, rows in PARTS.items()
    }
    if not any(chosen.values()):
        sys.exit(f"no row's name has those words, and the parts are {', '.join(PARTS)}")
    header = ["Feature", "Tiny: Python", "Program", "Size", "Usual: C++ / Python / program / MB", "Ten times"]
    header += ["Two threads", " / ".join(NARROWER_TARGETS), "Peer"]
    gaps: list[tuple[float, str, str]] = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        for part, rows in chosen.items():
            if rows:
                print_table(f"{part}, in ms", header, (measure(row, gaps) for row in rows))
    print_table(
        "Gaps, the worst first", ["Feature", "Takes"], (gap[1:] for gap in sorted(gaps, reverse=True))
    )


if __name__ == "__main__":
    main()
