"""Survey propagation for satisfiability and colouring. docs/survey.md lists the options.

>>> found = surveys(random_formula(10_000, alpha=4.2, seed=1))
>>> found.converged, round(found.complexity / 10_000, 3)
(True, 0.007)
"""

from dataclasses import dataclass
from typing import Any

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
from cavity._html import attributes_html

__all__ = [
    "Formula",
    "Graph",
    "Surveys",
    "load_cnf",
    "load_col",
    "random_formula",
    "random_graph",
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


def surveys(problem: Any, colors: int | None = None, **options: Any) -> Surveys:
    """The surveys of a formula or, with `colors`, of a graph.

    The options are rule ("sp" or "bp"), max_iter, tol, damping and seed.
    """
    if colors is None:
        if isinstance(problem, Graph):
            raise InputError("the surveys of a graph need a number of colors")
        messages, biases, *summary = _core.formula_surveys(as_formula(problem)._core, options)
        return Surveys(messages, biases.reshape(-1, 3), *summary)
    count = as_count(colors, "colors")
    messages, biases, *summary = _core.graph_surveys(as_graph(problem)._core, count, options)
    return Surveys(messages.reshape(-1, 2, count), biases.reshape(-1, count + 1), *summary)
