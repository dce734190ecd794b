"""Generated and real discrete models for the benchmarks."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import cavity
from bench._common import DATA


def grid_edges(side: int) -> np.ndarray:
    """Each site's edge to the right, then its edge down."""
    sites = np.arange(side * side).reshape(side, side)
    edges = np.r_[
        np.c_[sites[:, :-1].ravel(), sites[:, 1:].ravel()], np.c_[sites[:-1].ravel(), sites[1:].ravel()]
    ]
    return edges[np.argsort(edges[:, 0], kind="stable")]


def random_edges(variables: int, degree: int) -> np.ndarray:
    rng = np.random.default_rng(2)
    first = rng.integers(variables, size=variables * degree // 2)
    edges = np.c_[first, (first + rng.integers(1, variables, size=len(first))) % variables]
    return rng.permutation(np.unique(np.sort(edges), axis=0))


def pairwise(edges: np.ndarray, states: int, *, potts: bool = True) -> cavity.FactorGraph:
    """Random fields and couplings, as a plain table for each factor. Two Potts states make a spin glass."""
    rng = np.random.default_rng(1)
    model = cavity.FactorGraph()
    variables = model.add_variables(edges.max() + 1, states)
    model.add_factors(variables, np.exp(rng.normal(0, 0.5, (len(variables), states))))
    if potts:
        logs = rng.normal(0, 0.5, (len(edges), 1, 1)) * (2 * np.eye(states) - 1)
    else:
        logs = rng.normal(0, 0.5, (len(edges), states, states))
    model.add_factors(edges, np.exp(logs))
    return model


class Problem:
    """A UAI model with its evidence and whatever reference answers lie beside it."""

    def __init__(self, path: Path) -> None:
        self.name = path.name.split(".")[0]
        self.folder = path.parent
        self.model = cavity.load(path)
        evidence = self.folder / f"{self.name}.uai.evid"
        self.evidence = cavity.load_evidence(evidence, self.model) if evidence.exists() else {}

    def infer(self, method: str, task: str = "marginals", **options: Any) -> cavity.Result:
        return cavity.infer(self.model, self.evidence, task, method, threads=1, **options)

    def reference(self, kind: str, key: str) -> float:
        path = self.folder / f"{self.name}.{kind}.json"
        return float(json.loads(path.read_text())[key]) if path.exists() else float("nan")

    def marginals(self) -> list[list[float]] | None:
        """The computed ones, or else the published."""
        if (computed := self.folder / f"{self.name}.exact.json").exists():
            return list(json.loads(computed.read_text())["marginals"])
        if not (published := self.folder / f"{self.name}.uai.MAR").exists():
            return None
        numbers = iter(published.read_text().split()[2:])
        return [[float(next(numbers)) for _ in range(int(states))] for states in numbers]

    def error(self, result: cavity.Result) -> float:
        return marginal_error(result, self.marginals())


def marginal_error(result: cavity.Result, expected: Any) -> float:
    """Each variable's largest error, averaged."""
    return statistics.fmean(np.abs(result.marginals[i] - row).max() for i, row in enumerate(expected))


def problems(folder: str, prefix: str = "") -> Iterator[Problem]:
    paths = [
        *(DATA / "pgm" / folder).glob(f"{prefix}*.uai"),
        *(DATA / "pgm" / folder).glob(f"{prefix}*.uai.gz"),
    ]
    return map(Problem, sorted(paths))


def uai_2014_problems() -> Iterator[Problem]:
    return (
        problem
        for problem in problems("uai")
        if (problem.folder / f"{problem.name}.uai.evid").exists()
        and not problem.name.startswith(("pdb", "pedigree1"))
    )


def factors_by_shape(
    model: cavity.FactorGraph, evidence: dict[str, Any]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Scopes and log tables, evidence included, without the variables that have one state."""
    groups = defaultdict(list)
    states = model.cardinalities
    for factor in range(model.factor_count):
        scope = [variable for variable in model.scope(factor) if states[variable] > 1]
        table = model.potential(factor).to_table(log=True).reshape(states[scope])
        if scope:
            groups[table.shape].append((scope, table))
    for name, state in evidence.items():
        table = np.where(np.array(model.states(name)) == state, 0, -np.inf)
        groups[table.shape].append(([model.index(name)], table))
    return [tuple(map(np.array, zip(*group, strict=True))) for group in groups.values()]
