"""Belief propagation against PGMax, and its scaling, memory and loading. Arguments choose among the parts."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import cavity
from bench import _models
from bench._common import (
    DATA,
    PROGRAM,
    ROOT,
    best_seconds,
    chosen_parts,
    in_fresh_process,
    peak_bytes,
    print_table,
    reset_peak,
    run_quietly,
)

CHECKED_SWEEPS = 10
Row = tuple[object, ...]


def pgmax_python() -> Path:
    """PGMax needs an older jax than the other peers allow."""
    folder = ROOT / "build" / "pgmax"
    if not (folder / "installed").exists():
        run_quietly(sys.executable, "-m", "venv", folder)
        run_quietly(folder / "bin" / "pip", "install", "pgmax==0.6.1", "jax==0.4.30", "jaxlib==0.4.30")
        (folder / "installed").touch()
    return folder / "bin" / "python"


def run_pgmax(job: dict[str, Any]) -> dict[str, Any]:
    core = {min(os.sched_getaffinity(0))}
    with tempfile.TemporaryDirectory() as folder:
        given, answered = Path(folder, "job"), Path(folder, "answer")
        given.write_bytes(pickle.dumps(job))
        subprocess.run(
            [pgmax_python(), ROOT / "bench" / "_pgmax_peer.py", given, answered],
            env={
                **os.environ,
                "JAX_PLATFORMS": "cpu",
                "TF_CPP_MIN_LOG_LEVEL": "3",
                "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
            },
            preexec_fn=lambda: os.sched_setaffinity(0, core),
            check=True,
        )
        return pickle.loads(answered.read_bytes())


def compare(
    name: str, model: cavity.FactorGraph, evidence: dict[str, Any], sweeps: int, checked: int = CHECKED_SWEEPS
) -> Row:
    """Both sides start from a compiled model; our time includes reading out the beliefs."""
    groups = _models.factors_by_shape(model, evidence)
    messages = sum(scopes.size for scopes, _ in groups if scopes.shape[1] > 1)
    plain = [(scopes.tolist(), tables.tolist()) for scopes, tables in groups]
    peer = run_pgmax(
        {
            "cardinalities": model.cardinalities.tolist(),
            "groups": plain,
            "checked_sweeps": checked,
            "timed_sweeps": sweeps,
        }
    )
    beliefs = cavity.infer(model, evidence, method="bp", max_iter=checked, tol=0).marginals.array
    engine = cavity.BeliefPropagation(model, max_iter=sweeps, tol=0, threads=1)
    seconds = best_seconds(lambda: engine.run(evidence), 10)
    nanoseconds = 1e9 / (sweeps * messages)
    difference = float(np.abs(beliefs - np.array(peer["beliefs"])).max())
    return (
        name,
        sweeps,
        seconds * nanoseconds,
        peer["seconds"] * nanoseconds,
        peer["seconds"] / seconds,
        difference,
    )


def sweeps() -> Iterator[Row]:
    yield compare("256² Ising", _models.pairwise(_models.grid_edges(256), 2), {}, 200)
    yield compare("128² Potts, 16 labels", _models.pairwise(_models.grid_edges(128), 16), {}, 50)
    yield compare("random graph, 2 states", _models.pairwise(_models.random_edges(50_000, 4), 2), {}, 200)
    yield compare(
        "random graph, 5 states", _models.pairwise(_models.random_edges(20_000, 4), 5, potts=False), {}, 100
    )
    if DATA.is_dir():
        for name in ("Grids_15", "DBN_11", "Promedus_11", "linkage_16", "ObjectDetection_11"):
            problem = next(_models.problems("uai", name))
            yield compare(name, problem.model, problem.evidence, 200)


def convergence() -> Iterator[Row]:
    for problem in _models.uai_2014_problems():
        result = problem.infer("bp")
        yield problem.name, "yes" if result.converged else "no", result.iterations, 1e3 * result.seconds


def grid_memory(side: int) -> float:
    edges = _models.grid_edges(side)
    model = _models.pairwise(edges, 2)
    before = reset_peak()
    cavity.infer(model, method="bp", max_iter=3, tol=0, threads=1)
    return (peak_bytes() - before) / edges.size


def chain_cost(length: int) -> tuple[float, int]:
    model = _models.pairwise(np.c_[np.arange(length - 1), np.arange(1, length)], 2)
    before = reset_peak()
    seconds = best_seconds(lambda: cavity.infer(model, threads=1), 3)
    return seconds, peak_bytes() - before


def scaling() -> Iterator[Row]:
    grid = _models.pairwise(_models.grid_edges(1024), 2)
    engines = [cavity.BeliefPropagation(grid, max_iter=200, tol=0, threads=threads) for threads in (1, 2)]
    one, two = (best_seconds(engine.run) for engine in engines)
    yield "1024² Ising, 200 sweeps on one thread, s", one
    yield "The same on two threads, speed-up", one / two
    yield "Its peak bytes a message: plan, run and result", in_fresh_process(grid_memory, 1024)
    short, long = (in_fresh_process(chain_cost, length) for length in (10**6, 10**7))
    yield "Chain of 10⁶ binary variables, s", short[0]
    yield "Chain of 10⁷ against 10⁶, time", long[0] / short[0]
    yield "Chain of 10⁷ against 10⁶, memory", long[1] / short[1]


def loading() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.uai")
        for name, side, states in (("512² Ising", 512, 2), ("128² Potts", 128, 16)):
            _models.pairwise(_models.grid_edges(side), states).save(path)
            # The competition's files have six digits; more would flatter a rate in bytes.
            lines = (
                " ".join(f"{float(word):.6g}" if "." in word else word for word in line.split())
                for line in path.read_text().splitlines()
            )
            path.write_text("\n".join(lines))
            seconds = best_seconds(
                lambda: cavity.infer(cavity.load(path), task="log-z", method="bp", max_iter=1, threads=1)
            )
            yield f"Load, compile and sweep once, {name}, MB/s", path.stat().st_size / seconds / 1e6
    if DATA.is_dir():
        version = best_seconds(lambda: run_quietly(PROGRAM, "--version"), 100)
        asia = best_seconds(lambda: run_quietly(PROGRAM, "infer", DATA / "pgm" / "bif" / "asia.bif"), 100)
        yield "`cavity --version`, ms", 1e3 * version
        yield "`cavity infer asia.bif`, ms more", 1e3 * (asia - version)


PARTS = {
    "sweeps": (sweeps, ["Model", "Sweeps", "cavity, ns a message", "PGMax", "Ratio", "Beliefs differ by"]),
    "convergence": (convergence, ["Model", "Converged", "Sweeps", "ms"]),
    "scaling": (scaling, ["Measure", "Value"]),
    "loading": (loading, ["Measure", "Value"]),
}

if __name__ == "__main__":
    for part, (rows, header) in chosen_parts(PARTS, sys.argv[1:]).items():
        print_table(part.capitalize(), header, rows())
