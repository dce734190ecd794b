"""The default method on a budget, against reference answers, and each method on each kind of model.

`python -m bench anytime [--jobs N] PART...` runs some of: uai, wide, unseen, bounds, methods, modes,
counting, coverage, limits.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import cavity
from bench._common import (
    chosen_parts,
    has_data,
    in_fresh_process,
    peak_bytes,
    print_table,
    reset_peak,
)
from bench._competition_models import layer_edges, pedigree, scene, spin_model, torus_edges
from bench._models import (
    Problem,
    grid_edges,
    marginal_error,
    pairwise,
    problems,
    random_edges,
    uai_2014_problems,
)

LIMITS: dict[str, Any] = {"memory_limit": "16M", "time_limit": 10}
SEEDS = (0, 1, 2)
Row = Sequence[object]
Map = Callable[[Callable[[Any], Row], Iterable[Any]], Iterator[Row]]


def uai(each: Map) -> Iterator[Row]:
    def row(problem: Problem) -> Row:
        result = problem.infer("auto", **LIMITS)
        errors = problem.error(problem.infer("bp", time_limit=1)), problem.error(result)
        return problem.name, *errors, result.exact, result.seconds, result.details or ""

    rows: list[Any] = list(each(row, uai_2014_problems()))
    yield from rows
    _, bp, own, exact, seconds, _ = zip(*rows, strict=True)
    yield (
        "mean",
        statistics.fmean(bp),
        statistics.fmean(own),
        f"{sum(exact)} of {len(rows)}",
        np.mean(seconds),
        "",
    )


def wide(each: Map) -> Iterator[Row]:
    def row(problem: Problem) -> Row:
        results = [problem.infer("auto", seed=seed, **LIMITS) for seed in SEEDS]
        errors = map(problem.error, [problem.infer("bp", time_limit=1), *results])
        methods = ", ".join(dict.fromkeys(result.method for result in results))
        return problem.name, *errors, max(result.seconds for result in results), methods

    rows: list[Any] = list(each(row, problems("wide")))
    yield from rows
    yield "mean", *np.mean([row[1:-1] for row in rows], axis=0), ""


def bounds(each: Map) -> Iterator[Row]:
    """With too little of everything for most exact answers."""

    def row(problem: Problem) -> Row:
        log_z, best = problem.reference("exact", "log_z"), problem.reference("map", "log_value")
        starved: dict[str, Any] = {"memory_limit": "1M", "work_limit": 0.05}
        total: Any = problem.infer("auto", "log-z", **starved)
        found: Any = problem.infer("auto", "map", **starved)
        figures = (
            (total.log_z_lower, log_z, -1),
            (total.log_z, log_z, 0),
            (total.log_z_upper, log_z, 1),
            (found.log_value, best, -1),
            (found.log_value_upper, best, 1),
        )
        gaps = [np.nan if figure is None else figure - truth for figure, truth, _ in figures]
        if any(side * gap < -1e-9 for gap, (_, _, side) in zip(gaps, figures, strict=True)):
            sys.exit(f"a bound on {problem.name} is on the wrong side")
        cells = ("" if np.isnan(gap) else round(gap, 2) + 0 for gap in gaps)
        return problem.name, total.exact and found.exact, *cells

    yield from ((name, *gaps) for name, is_exact, *gaps in each(row, problems("uai")) if not is_exact)


UNSEEN: dict[str, Callable[[], cavity.FactorGraph]] = {
    "Spin glass, 23×23": lambda: spin_model(grid_edges(23), (-5, 5), 1),
    "Spin glass, 13×13 torus": lambda: spin_model(torus_edges(13), (-10, 10), 1),
    "Two layers of 25 spins": lambda: spin_model(layer_edges(25), (-0.8, 0.8), 0.5),
    "Scene, 16 labels": lambda: scene(60, 16, neighbours=5, seed=10),
    "Scene, 11 labels": lambda: scene(60, 11, neighbours=6, seed=11),
    "Pedigree of 32, 7 loci": lambda: pedigree(4, 8, loci=7, seed=12),
    "Pedigree of 40, 6 loci": lambda: pedigree(5, 8, loci=6, seed=13),
    "Pedigree of 40, 7 loci": lambda: pedigree(4, 10, loci=7, seed=14),
}


def exact_marginals(model: cavity.FactorGraph) -> list[Any]:
    return list(cavity.infer(model, method="exact", memory_limit="256M", work_limit=300).marginals.values())


def unseen(each: Map) -> Iterator[Row]:
    def row(name: str) -> Row:
        model = UNSEEN[name]()
        expected = exact_marginals(model)
        run = partial(cavity.infer, model, threads=1)
        results = (
            run(method="bp"),
            run(memory_limit="16M", work_limit=10),
            run(memory_limit="2M", work_limit=1),
        )
        return name, *(describe(result, expected, named=result is not results[0]) for result in results)

    return each(row, UNSEEN)


def describe(result: cavity.Result, expected: Any, *, named: bool) -> str:
    """The error, with a star if it did not converge."""
    error = f"{marginal_error(result, expected):.2g}{'' if result.converged else '*'}"
    return error if not named else "exact" if result.exact else f"{error} ({result.method})"


GENERATED: dict[str, Callable[[], cavity.FactorGraph]] = {
    "Weak spin glass, 20×20": lambda: spin_model(grid_edges(20), (-0.5, 0.5), 0.5),
    "Strong spin glass, 20×20": lambda: spin_model(grid_edges(20), (-4, 4), 0.5),
    "Ferromagnet, 20×20": lambda: spin_model(grid_edges(20), (0, 1.2), 0.1),
    "Potts glass, 10×10, 4 states": lambda: spin_model(grid_edges(10), (-1, 1), 0.5, 4),
    "Random graph, 110 spins": lambda: spin_model(random_edges(110, 4), (-1.5, 1.5), 0.3),
    "Complete graph, 25 spins": lambda: spin_model(np.transpose(np.triu_indices(25, 1)), (-0.8, 0.8), 0.3),
    "Two layers of 23 spins": lambda: spin_model(layer_edges(23), (-1, 1), 0.5),
}
PUBLISHED = ("Grids_18", "linkage_11", "linkage_13", "ObjectDetection_14", "DBN_11")
METHODS = ("bp", "gbp", "trw", "mean-field", "importance", "gibbs", "auto")


def methods(each: Map) -> Iterator[Row]:
    def row(name: str) -> Row:
        expected: Any
        if name in GENERATED:
            model, evidence = GENERATED[name](), None
            expected = exact_marginals(model)
        else:
            problem = next(problem for folder in ("uai", "wide") for problem in problems(folder, name))
            model, evidence, expected = problem.model, problem.evidence, problem.marginals()
        run = partial(cavity.infer, model, evidence, memory_limit="3M", work_limit=0.5, threads=1)
        return name, *(describe(run(method=method), expected, named=method == "auto") for method in METHODS)

    return each(row, [*GENERATED, *PUBLISHED])


def magnets(
    edges: np.ndarray, coupling: float, states: int, parts: int = 1
) -> tuple[cavity.FactorGraph, np.ndarray, np.ndarray]:
    """Copies of a Potts model, each with a field on its middle variable and a weak bond to the next.

    Also gives those variables and their marginals, which by symmetry are those of the chain that they form.
    """
    size = edges.max() + 1
    fields = np.random.default_rng(0).uniform(1, 4, (parts, states))
    model, chain = cavity.FactorGraph(), cavity.FactorGraph()
    model.add_variables(parts * size, states)
    middles = np.arange(parts) * size + edges[len(edges) // 4, 0]
    for graph, variables in (model, middles), (chain, chain.add_variables(parts, states)):
        graph.add_factors(variables, fields)
        graph.add_factors(np.c_[variables[:-1], variables[1:]], 1 + np.eye(states))
    copies = np.concatenate([edges + part * size for part in range(parts)])
    model.add_factors(copies, coupling * np.eye(states), log=True)
    return model, middles, cavity.infer(chain).marginals.array


def cube_edges(side: int) -> np.ndarray:
    sites = np.arange(side**3).reshape(side, side, side)
    faces = (np.moveaxis(sites, axis, 0) for axis in range(3))
    return np.concatenate([np.c_[face[:-1].ravel(), face[1:].ravel()] for face in faces])


MAGNETS: dict[str, Callable[[], tuple[cavity.FactorGraph, np.ndarray, np.ndarray]]] = {
    "Ferromagnet, 150×150": lambda: magnets(grid_edges(150), 1.2, 2),
    "Antiferromagnet, 150×150": lambda: magnets(grid_edges(150), -1.2, 2),
    "Potts model, 100×100, 10 states": lambda: magnets(grid_edges(100), 2.2, 10),
    "Ferromagnet, 25×25×25": lambda: magnets(cube_edges(25), 0.9, 2),
    "Random graph, 20,000 spins": lambda: magnets(random_edges(20_000, 8), 1, 2),
    "12 joined grids of 40×40, 3 states": lambda: magnets(grid_edges(40), 2, 3, parts=12),
    "One mode, 500×500": lambda: magnets(grid_edges(500), 0.5, 2),
}


def modes(_: Map) -> Iterator[Row]:
    for name, build in MAGNETS.items():
        model, variables, expected = build()
        cells: list[object] = []
        for method in ("bp", "auto"):
            start = time.process_time()
            result = cavity.infer(model, method=method, threads=1)
            cells += [np.abs(result.marginals.array[variables] - expected).max(), time.process_time() - start]
        yield name, *cells


COUNTS = {"2bitmax_6": 29.316, "log-1": 20.751, "log-3": 11.447, "logistics.a": 14.577}


def counting(each: Map) -> Iterator[Row]:
    def row(name: str) -> Row:
        model = next(problems("map", name)).model
        run = partial(cavity.infer, model, task="log-z", work_limit=10, threads=1)
        results: list[Any] = [run(seed=seed) for seed in SEEDS]
        return (
            name,
            str(COUNTS[name]),
            *(f"{r.log_z / np.log(10):.2f}{'' if r.converged else '*'}" for r in results),
        )

    return each(row, COUNTS)


COVERED: dict[str, Callable[[], cavity.FactorGraph]] = {
    "Two layers of 18 spins": lambda: spin_model(layer_edges(18), (-1.4, 1.4), 0.5),
    "Spin glass, 16×16": lambda: spin_model(grid_edges(16), (-4, 4), 0.5),
    "Ferromagnet, 16×16": lambda: spin_model(grid_edges(16), (0, 1.2), 0.1),
    "Scene, 8 labels": lambda: scene(40, 8, neighbours=5, seed=2),
    "Pedigree of 32, 5 loci": lambda: pedigree(4, 8, loci=5, seed=3),
}
COVERED_PUBLISHED = ("DBN_11", "CSP_12", "ObjectDetection_11", "linkage_16")


def coverage(each: Map) -> Iterator[Row]:
    def row(name: str) -> Row:
        model, evidence = COVERED[name]() if name in COVERED else None, {}
        if model is None:
            problem = next(problems("uai", name))
            model, evidence = problem.model, problem.evidence
        truth: Any = cavity.infer(model, evidence, method="exact", threads=1)
        run = partial(cavity.infer, model, evidence, method="importance", threads=1)
        runs: list[Any] = [run(work_limit=work, seed=seed) for work in (0.1, 0.3) for seed in range(100, 120)]
        runs = [found for found in runs if found.converged]
        errors = np.array([flat(found.standard_errors) for found in runs])
        misses = np.abs([flat(found.marginals) - flat(truth.marginals) for found in runs])
        scores = misses[errors > 0] / errors[errors > 0]
        of_log_z = np.array([abs(found.log_z - truth.log_z) / found.log_z_standard_error for found in runs])
        shares = (f"{np.mean(holds):.1%}" for holds in (scores < 2, scores < 3, of_log_z < 2))
        return name, len(runs), *shares, round(max(scores.max(), of_log_z.max()), 1)

    return each(row, [*COVERED, *COVERED_PUBLISHED])


def flat(rows: Any) -> np.ndarray:
    return np.concatenate(list(rows.values()))


def limited_run(side: int, task: str, method: str, options: dict[str, Any]) -> Row:
    model = pairwise(grid_edges(side), 2)
    before, start = reset_peak(), time.perf_counter()
    result = cavity.infer(model, None, task, method, threads=1, **options)
    return time.perf_counter() - start, (peak_bytes() - before) / 2**20, result.method


def limits(_: Map) -> Iterator[Row]:
    given = {"memory_limit": "16M", "time_limit": 2}
    jobs = [(side, task, "auto", given) for side in (24, 40, 100, 1024) for task in ("marginals", "map")]
    jobs += [(40, "marginals", "gibbs", given), (1024, "marginals", "auto", {"time_limit": 0.5})]
    jobs += [(side, "marginals", method, {}) for side in (100, 1024) for method in ("bp", "auto")]
    for side, task, method, options in jobs:
        measured = in_fresh_process(limited_run, side, task, method, options)
        yield f"{side}×{side}", task, method, ", ".join(map(str, options.values())), *measured


PARTS: dict[str, tuple[Callable[[Map], Iterator[Row]], str, list[str]]] = {
    "uai": (uai, "UAI 2014 within 16 MiB and 10 s", ["Model", "BP", "Default", "Exact", "Seconds", "By"]),
    "wide": (
        wide,
        "Wide models within 16 MiB and 10 s",
        ["Model", "BP", *(f"Seed {seed}" for seed in SEEDS), "Most seconds", "Method"],
    ),
    "unseen": (
        unseen,
        "Errors on generated models; * is not converged",
        ["Model", "BP", "16 MiB and 10 s of work", "2 MiB and 1 s of work"],
    ),
    "bounds": (
        bounds,
        "Less the reference answer, within 1 MiB and 0.05 s of work",
        ["Model", "log Z lower", "log Z", "log Z upper", "MAP value", "MAP upper"],
    ),
    "methods": (methods, "Errors within 3 MiB and 0.5 s of work; * is not converged", ["Model", *METHODS]),
    "modes": (
        modes,
        "Large models with several modes: the largest error where symmetry gives the answer",
        ["Model", "BP", "Seconds", "Default", "Seconds"],
    ),
    "counting": (
        counting,
        "log₁₀ Z after 10 s of work; * is not converged",
        ["Model", "Exact", *(f"Seed {seed}" for seed in SEEDS)],
    ),
    "coverage": (
        coverage,
        "Converged runs of importance sampling, of 40, against their standard errors",
        ["Model", "Converged", "Marginals within 2", "Within 3", "log Z within 2", "Furthest"],
    ),
    "limits": (
        limits,
        "Spin glasses on grids",
        ["Grid", "Task", "Method", "Limits", "Seconds", "MiB", "Ran"],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--jobs", type=int, default=1, help="models to run at a time, on one thread each")
    arguments = parser.parse_args()
    parts = chosen_parts(PARTS, arguments.parts)
    if not has_data("anytime"):
        return
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for rows, title, header in parts.values():
            print_table(title, header, rows(pool.map))


if __name__ == "__main__":
    main()
