"""Survey propagation on fresh random problems, beside CaDiCaL and local search alone, in CPU seconds."""

import argparse
import json
import os
import secrets
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench._common import PROGRAM, chosen_parts, print_table, reset_peak, run_quietly
from cavity import survey

Row = tuple[object, ...]


class Ensemble(NamedTuple):
    """k-SAT with `density` clauses a variable, or k-colouring with that mean degree."""

    kind: str
    k: int
    size: int
    density: float

    def __str__(self) -> str:
        name = "α" if self.kind == "SAT" else "degree"
        return f"{self.k}-{self.kind}, N = {self.size:,}, {name} = {self.density}"

    def draw(self, seed: int) -> survey.Formula | survey.Graph:
        if self.kind == "SAT":
            return survey.random_formula(self.size, self.density, self.k, seed=seed)
        return survey.random_graph(self.size, self.density, seed=seed)


class Run(NamedTuple):
    solved: bool
    seconds: float
    megabytes: float


def run_program(ensemble: Ensemble, seed: int) -> Run:
    """The whole process with no option, reading and printing included. Its answer is checked again."""
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, "problem"), Path(folder, "answer.json")
        if ensemble.kind == "SAT":
            made = ["formula", "--variables", ensemble.size, "--alpha", ensemble.density, "--k", ensemble.k]
            command = ["sat", path]
        else:
            made = ["graph", "--vertices", ensemble.size, "--degree", ensemble.density]
            command = ["color", path, "--colors", ensemble.k]
        run_quietly(PROGRAM, "generate", *made, "--seed", seed, "-o", path)
        words = [str(word) for word in (PROGRAM, *command, "--format", "json", "-o", output)]
        reset_peak()  # A child starts with its parent's peak.
        _, _, usage = os.wait4(os.posix_spawn(PROGRAM, words, os.environ), 0)
        answer = json.loads(output.read_text())
    if answer["solved"]:
        check(ensemble, seed, answer)
    return Run(answer["solved"], usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def check(ensemble: Ensemble, seed: int, answer: dict[str, list[int]]) -> None:
    problem = ensemble.draw(seed)
    if isinstance(problem, survey.Formula):
        literals = problem.literals.reshape(-1, ensemble.k)
        assert (np.array(answer["assignment"], np.int32)[abs(literals) - 1] == literals).any(axis=1).all()
    else:
        ends = np.array(answer["colors"])[problem.edges]
        assert (ends[:, 0] != ends[:, 1]).all() and ends.min() >= 0 and ends.max() < ensemble.k


def solved_rows(ensembles: list[tuple[Ensemble, int]], first_seed: int, scale: float) -> Iterator[Row]:
    for ensemble, count in ensembles:
        runs = [run_program(ensemble, first_seed + i) for i in range(max(round(count * scale), 1))]
        seconds = [run.seconds for run in runs]
        solved = f"{sum(run.solved for run in runs)} of {len(runs)}"
        yield ensemble, solved, statistics.median(seconds), max(seconds), max(run.megabytes for run in runs)


def print_solved(ensembles: list[tuple[Ensemble, int]], first_seed: int, scale: float) -> None:
    print_table(
        "The program with no option",
        ["Problem", "Solved", "Median, s", "Longest, s", "Peak memory, MB"],
        solved_rows(ensembles, first_seed, scale),
    )


def scaling(first_seed: int, scale: float) -> None:
    print_solved(
        [(Ensemble("SAT", 3, 10**5, 4.2), 10), (Ensemble("SAT", 3, 10**6, 4.2), 2)], first_seed, scale
    )


def hard(first_seed: int, scale: float) -> None:
    ensembles = (
        Ensemble("SAT", 4, 50_000, 9.7),
        Ensemble("colouring", 3, 10**5, 4.55),
        Ensemble("SAT", 3, 10**5, 4.25),
    )
    print_solved([(ensemble, 8) for ensemble in ensembles], first_seed, scale)


def engine_cell(ensemble: Ensemble, method: str, seeds: range, limit: float) -> str:
    seconds = []
    for seed in seeds:
        problem, start = ensemble.draw(seed), time.process_time()
        options = {"method": method, "time_limit": limit}
        if isinstance(problem, survey.Formula):
            found = survey.solve_sat(problem, **options)
        else:
            found = survey.color(problem, ensemble.k, **options)
        if found.status != "unknown":
            seconds.append(time.process_time() - start)
    return f"{len(seconds)}" + (f" in {statistics.median(seconds):.2g} s" if seconds else "")


def engines(first_seed: int, scale: float) -> None:
    limit, seeds = 2, range(first_seed, first_seed + max(round(4 * scale), 1))
    ensembles = [
        *(Ensemble("SAT", 3, size, 4.2) for size in (200, 1000, 10**4, 10**5)),
        *(Ensemble("SAT", 3, 10**5, alpha) for alpha in (3.5, 4.0)),
        Ensemble("colouring", 3, 10**4, 4.55),
    ]
    methods = "complete", "local-search", "auto"
    print_table(
        f"Answers of {len(seeds)} within {limit} s, and their median time",
        ["Problem", "CaDiCaL", "Local search", "Default"],
        ((e, *(engine_cell(e, method, seeds, limit) for method in methods)) for e in ensembles),
    )


def complexity_rows(first_seed: int, scale: float) -> Iterator[Row]:
    def mean_complexity(ensemble: Ensemble) -> float:
        colors = None if ensemble.kind == "SAT" else ensemble.k
        seeds = range(first_seed, first_seed + max(round(2 * scale), 1))
        found = (survey.surveys(ensemble.draw(seed), colors, tol=3e-3) for seed in seeds)
        return statistics.mean(surveys.complexity for surveys in found) / ensemble.size

    # Σ by population dynamics, and the published threshold.
    for ensemble, expected, threshold in (
        (Ensemble("SAT", 3, 200_000, 4.2), 0.0058, 4.267),
        (Ensemble("SAT", 4, 100_000, 9.5), 0.0226, 9.931),
        (Ensemble("colouring", 3, 200_000, 4.6), 0.0084, 4.687),
        (Ensemble("colouring", 4, 100_000, 8.6), 0.028, 8.901),
        (Ensemble("colouring", 5, 100_000, 13.2), 0.039, 13.669),
    ):
        step = round(0.004 * threshold, 3)
        below, above = (mean_complexity(ensemble._replace(density=threshold + d)) for d in (-step, step))
        root = threshold - step + 2 * step * below / (below - above)
        found = f"{mean_complexity(ensemble):.4f}"
        yield ensemble, found, expected, f"{below:+.4f}, {above:+.4f}", f"{root:.3f}", f"{threshold}"


def complexity(first_seed: int, scale: float) -> None:
    print_table(
        "Complexity per variable",
        ["Problem", "Σ", "Expected", "Σ at the threshold ∓ 0.4%", "Σ = 0 at", "Threshold"],
        complexity_rows(first_seed, scale),
    )


def generalised_rows(first_seed: int) -> Iterator[Row]:
    for ensemble in Ensemble("SAT", 3, 1000, 4.2), Ensemble("SAT", 3, 10**4, 4.2):
        formula = ensemble.draw(first_seed)
        for name, find in ("plain", survey.surveys), ("loops of 4", survey.generalised_surveys):
            start = time.process_time()
            found = find(formula)
            seconds = time.process_time() - start
            yield ensemble, name, found.complexity / ensemble.size, found.converged, found.iterations, seconds


def generalised(first_seed: int, scale: float) -> None:
    print_table(
        "Plain and generalised surveys",
        ["Problem", "Regions", "Σ", "Converged", "Sweeps", "Seconds"],
        generalised_rows(first_seed),
    )


TABLES = {table.__name__: table for table in (scaling, hard, engines, complexity, generalised)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every count of problems")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**9), help="the first; fresh by default"
    )
    arguments = parser.parse_args()
    tables = chosen_parts(TABLES, arguments.tables)
    print(f"Seeds from {arguments.seed}")
    for table in tables.values():
        table(arguments.seed, arguments.scale)


if __name__ == "__main__":
    main()
