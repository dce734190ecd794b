"""What the families share: paths, the choice of parts, timing, memory and tables."""

import gzip
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from cavity import _core

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
PROGRAM = ROOT / "build" / "cavity"

Part = TypeVar("Part")


def chosen_parts(parts: Mapping[str, Part], names: Sequence[str]) -> dict[str, Part]:
    """Those named on the command line, or all."""
    if unknown := [name for name in names if name not in parts]:
        sys.exit(f"unknown part '{unknown[0]}'; the choices are {', '.join(parts)}")
    return {name: parts[name] for name in names or parts}


def has_data(what: str) -> bool:
    """Says so if the real inputs that `what` needs are absent."""
    if not DATA.is_dir():
        print(f"{what}: skipped, since there is no ../shared/data")
    return DATA.is_dir()


def read_unzipped(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "unknown")
    return f"{name}, {os.cpu_count()} cores, vector target {_core.vector_target()}"


def best_seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest time of several runs; by default, wall time."""

    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(repeats))


def peak_bytes() -> int:
    """This process's peak resident memory since it started, or since `reset_peak`."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def reset_peak() -> int:
    """Lowers the peak to the memory now resident, and returns that."""
    Path("/proc/self/clear_refs").write_text("5")
    return peak_bytes()


def in_fresh_process(work: Callable[..., Any], *arguments: object) -> Any:
    """For measuring memory: the work finds no heap that an earlier run freed."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def run_quietly(*command: object) -> None:
    subprocess.run([str(part) for part in command], stdout=subprocess.DEVNULL, check=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
