"""Survey propagation for satisfiability and colouring. docs/survey.md lists the options.

>>> solve_sat([[1, 2], [-1, 2], [-2, -1]]).literals.tolist()
[-1, 2]
>>> color([(0, 1), (1, 2), (2, 0)], colors=2).status
'uncolorable'
>>> found = surveys(random_formula(10_000, alpha=4.2, seed=1))
>>> found.converged, round(found.complexity / 10_000, 3)
(True, 0.007)
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cavity import _core
from cavity._arrays import as_count
from cavity._constraints import (
    Formula,
    Graph,
    as_formula,
    as_graph,
    load_cnf,
    load_col,
    random_formula,
    random_graph,
)
from cavity._core import InputError
from cavity._display.html import attributes_html
from cavity._display.plots import axes

__all__ = [
    "Coloring",
    "Decimation",
    "Formula",
    "GeneralisedSurveys",
    "Graph",
    "History",
    "SatResult",
    "Surveys",
    "color",
    "generalised_surveys",
    "load_cnf",
    "load_col",
    "random_formula",
    "random_graph",
    "solve_sat",
    "surveys",
]


@dataclass(frozen=True, eq=False)
class Surveys:
    """A fixed point of survey propagation.

    For a formula, `surveys[e]` is the chance that the clause of `formula.literals[e]` warns that variable.
    For a graph, `surveys[e, d, c]` is the chance that vertex `graph.edges[e, d]`, without edge e, is frozen
    to colour c. A row of `biases` has the share of clusters in which a variable is frozen to each value
    (false and true, or the colours) and, last, in which it is free. `complexity` is Σ, the logarithm of the
    number of clusters, and `frozen` the mean chance that a variable is frozen.
    """

    surveys: NDArray[np.float64]
    biases: NDArray[np.float64]
    complexity: float
    frozen: float
    converged: bool
    iterations: int

    _repr_html_ = attributes_html("converged", "iterations", "complexity", "frozen", "biases", "surveys")


class History(NamedTuple):
    """Along a decimation: the sweeps so far, the variables fixed, Σ of the rest, and their frozen share."""

    sweeps: NDArray[np.int64]
    fixed: NDArray[np.int64]
    complexity: NDArray[np.float64]
    frozen: NDArray[np.float64]

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draws Σ against the variables fixed, and returns the axes. `style` goes to matplotlib."""
        ax = axes(ax)
        ax.plot(self.fixed, self.complexity, **style)
        ax.set(xlabel="variables fixed", ylabel="complexity Σ")
        ax.grid(visible=True, alpha=0.25)
        return ax


@dataclass(frozen=True, eq=False)
class Decimation:
    """One run of "sp", "bsp", "bp" or "reweighted-bp" on the `variables` that simplification had left.

    `ending` is "trivial", "unconverged", "contradiction", "no-clusters" or "out-of-time".
    """

    history: History
    method: str
    fraction: float
    backtrack: float
    ending: str
    variables: int
    fixed: int
    released: int
    steps: int
    sweeps: int

    def plot(self, ax: Any = None) -> Any:
        """Draws `history` with a legend, and returns the axes."""
        ax = self.history.plot(ax, label=f"{self.method}, fraction {self.fraction:.2g}: {self.ending}")
        if self.method.endswith("bp"):
            ax.set_ylabel("entropy")
        ax.legend()
        return ax

    _repr_html_ = attributes_html("method", "ending", "variables", "fixed", "released", "steps", "sweeps")


@dataclass(frozen=True, eq=False)
class _Search:
    status: str
    engine: str
    seconds: float
    decimations: tuple[Decimation, ...] = field(repr=False)

    @property
    def history(self) -> History:
        """The course of the last decimation by surveys or, failing that, by beliefs. Empty if none ran."""
        return self._plotted()[-1].history if self.decimations else _history(np.empty((0, 4)))

    def plot(self, ax: Any = None) -> Any:
        """Draws Σ along each decimation, and returns the axes."""
        if not self.decimations:
            raise InputError(f"no decimation was run (engine: {self.engine}); ask for one with method='bsp'")
        for decimation in self._plotted():
            ax = decimation.plot(ax)
        return ax

    def _plotted(self) -> list[Decimation]:
        return [run for run in self.decimations if run.method.endswith("sp")] or list(self.decimations)


@dataclass(frozen=True, eq=False)
class SatResult(_Search):
    """`status` is "satisfiable", "unsatisfiable" (proved) or "unknown", and `engine` says who answered.

    `assignment[v - 1]` is the value of variable v. It has been checked, and is None unless `solved`.
    """

    assignment: NDArray[np.bool_] | None

    _repr_html_ = attributes_html("status", "engine", "seconds", "assignment")

    @property
    def solved(self) -> bool:
        return self.status == "satisfiable"

    @property
    def literals(self) -> NDArray[np.int64] | None:
        """The assignment as the DIMACS literals that are true."""
        if self.assignment is None:
            return None
        return np.where(self.assignment, 1, -1) * np.arange(1, len(self.assignment) + 1)


@dataclass(frozen=True, eq=False)
class Coloring(_Search):
    """`status` is "colorable", "uncolorable" (proved) or "unknown", and `engine` says who answered.

    `colors` has one for each vertex, from 0. Unless `solved` it is the best colouring met, in which the ends
    of `conflicts` edges agree.
    """

    colors: NDArray[np.int32]
    conflicts: int

    _repr_html_ = attributes_html("status", "engine", "seconds", "conflicts", "colors")

    @property
    def solved(self) -> bool:
        return self.status == "colorable"


def solve_sat(clauses: Any, **options: Any) -> SatResult:
    """Seeks a satisfying assignment. `clauses` is a `Formula`, its clauses, or the path of a .cnf file.

    The options are method, time_limit, attempts, fraction, backtrack and seed.
    """
    status, engine, seconds, runs, values, _ = _core.solve_sat(as_formula(clauses)._core, options)
    assignment = values.astype(bool) if status == "satisfiable" else None
    return SatResult(status, engine, seconds, _decimations(runs), assignment)


def color(edges: Any, colors: int = 3, **options: Any) -> Coloring:
    """Seeks a proper colouring. `edges` is a `Graph`, its edges, or the path of a .col file.

    The options are those of `solve_sat`.
    """
    count = as_count(colors, "colors")
    status, engine, seconds, runs, values, conflicts = _core.color(as_graph(edges)._core, count, options)
    return Coloring(status, engine, seconds, _decimations(runs), values.astype(np.int32), conflicts)


def surveys(problem: Any, colors: int | None = None, **options: Any) -> Surveys:
    """The surveys of a formula or, with `colors`, of a graph.

    The options are rule ("sp" or "bp"), max_iter, tol, damping and seed.
    """
    arguments = _survey_arguments(problem, colors)
    find: Any = _core.surveys
    return Surveys(*_shaped(find(*arguments, options), *arguments[1:]))


@dataclass(frozen=True, eq=False)
class GeneralisedSurveys(Surveys):
    """Surveys from regions. `complexity` estimates the logarithm of the number of covers, or is `exact`.

    `loops` counts the short loops that the regions account for, and `loops_left_out` those that did not fit.
    """

    exact: bool
    loops: int
    loops_left_out: int

    _repr_html_ = attributes_html(
        "converged", "iterations", "exact", "complexity", "frozen", "loops", "loops_left_out", "biases"
    )


def generalised_surveys(problem: Any, colors: int | None = None, **options: Any) -> GeneralisedSurveys:
    """Like `surveys`, with regions for the short loops. docs/generalised-surveys.md lists the options.

    >>> found = generalised_surveys([[1, -2], [-1, 2]])
    >>> found.exact, np.exp(found.complexity).round(6).item()
    (True, 3.0)
    """
    arguments = _survey_arguments(problem, colors)
    find: Any = _core.generalised_surveys
    plain, regions = find(*arguments, options)
    return GeneralisedSurveys(*_shaped(plain, *arguments[1:]), *regions)


def _survey_arguments(problem: Any, colors: int | None) -> tuple[Any, ...]:
    if colors is not None:
        return as_graph(problem)._core, as_count(colors, "colors")
    if isinstance(problem, Graph):
        raise InputError("the surveys of a graph need a number of colors")
    return (as_formula(problem)._core,)


def _shaped(fields: tuple[Any, ...], colors: int | None = None) -> tuple[Any, ...]:
    messages, biases, *summary = fields
    if colors is None:
        return messages, biases.reshape(-1, 3), *summary
    return messages.reshape(-1, 2, colors), biases.reshape(-1, colors + 1), *summary


def _history(rows: NDArray[np.float64]) -> History:
    return History(rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64), rows[:, 2], rows[:, 3])


def _decimations(runs: list[Any]) -> tuple[Decimation, ...]:
    return tuple(Decimation(_history(rows), *summary) for rows, *summary in runs)
